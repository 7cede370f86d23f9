#include "patch/script_env_check.hpp"

#include "patch/wrappers.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/regex.hpp"

namespace ztune {
namespace {

using shell::Invocation;
using shell::ProgramKind;

constexpr int max_script_depth = 4;
constexpr std::size_t max_script_bytes = std::size_t{1} << 20U;

/// Whether a script names the variable anywhere but in a comment or in a message for the log.
bool mentions_variable(const std::string& script, const std::string& name) {
    return std::ranges::any_of(split(script, "\n"), [&](const std::string& line) {
        return has(split(line, " \t\r=,:;'\"${}()"), name) &&
               !matches(R"(^\s*(#|(echo|printf) [^>|;&]*$))", line);
    });
}

/// Checks whether one variable can reach a program. Code that cannot be read is assumed to pass the
/// variable on.
class EnvReachability {
public:
    explicit EnvReachability(std::string name) : name_(std::move(name)) {}

    /// `file` names the script file, or is empty for the job's command, which is already edited.
    bool reaches_program(const ProcessSpec& process, const shell::Trace& trace,
                         const std::string& file, fs::path folder, int depth) {
        bool blocked = false;
        for (const Invocation& command : trace.invocations) {
            if (command.first_word() == "cd" && !command.in_substitution) {
                // An unknown target is usually the script's folder, and that is usually the current
                // one.
                const std::string& target = command.fields.back().text;
                folder /= has(target, shell::unknown_text) ? "." : target;
            }
            const bool is_program = command.layout.kind != ProgramKind::utility;
            if (is_program && expands_variable(command.fields, name_)) {
                return true;
            }
            if (command.starts_shell) {
                continue;
            }
            if ((!file.empty() && is_dropped(process, trace, command, file)) ||
                is_dropped_in_script(command, folder, depth)) {
                blocked = true;
            } else if (is_program) {
                return true;
            }
        }
        return !blocked;
    }

    /// Describes the last command that was found to drop the variable.
    [[nodiscard]] const std::string& dropped_at() const { return dropped_at_; }

private:
    bool is_dropped(const ProcessSpec& process, const shell::Trace& trace,
                    const Invocation& command, const std::string& file) {
        return std::ranges::any_of(trace.invocations, [&](const Invocation& outer) {
            const bool dropped = (&outer == &command || command.id.starts_with(outer.id + "/")) &&
                                 drops_variable(process, trace, outer, name_);
            if (dropped) {
                // The rest of the command is not shown, since it may hold credentials.
                const auto& prefixes = outer.layout.prefixes;
                dropped_at_ = fmt::format("in {}, the command that starts with '{}'", file,
                                          prefixes.empty() ? outer.first_word() : prefixes[0].name);
            }
            return dropped;
        });
    }

    bool is_dropped_in_script(const Invocation& command, const fs::path& folder, int depth) {
        const std::string& file = command.program().text;
        std::error_code ignored;
        const bool is_script = command.layout.runs == shell::Runs::script_file;
        if ((!is_script && !contains(file, "/")) || !command.layout.containers.empty() ||
            depth == max_script_depth || !fs::is_regular_file(folder / file, ignored)) {
            return false;
        }
        ProcessSpec script;
        script.is_script = true;
        script.command = {read_file(folder / file, max_script_bytes)};
        if (!is_script && !shell::has_shell_shebang(script.command[0])) {
            return false;
        }
        // Trust a script that names the variable or reads variables from a file.
        return !mentions_variable(script.command[0], name_) &&
               !contains(script.command[0], "--env-file") &&
               !reaches_program(script, shell::trace_process(script), file, folder, depth + 1);
    }

    std::string name_;
    std::string dropped_at_;
};

} // namespace

void check_script_files(const ProcessSpec& process, const fs::path& folder,
                        const Strings& variables) {
    std::optional<shell::Trace> trace;
    for (const std::string& name : variables) {
        EnvReachability search(name);
        const auto is_alias = [&](const ProcessSpec::EnvVar& one) {
            return one.name.ends_with("ENV_" + name);
        };
        try {
            if (!trace) {
                trace = shell::trace_process(process);
            }
            if (std::ranges::any_of(process.env, is_alias) ||
                search.reaches_program(process, *trace, "", folder, 0)) {
                continue;
            }
        } catch (const Error&) {
            continue; // A script that cannot be read or parsed is not checked.
        }
        fail("{0} keeps the variable {1} from the program, and ztune does not edit script files; "
             "pass it on there, as with 'docker run -e {1}' or 'env {1}=\"${1}\"', or move that "
             "command into job.local.command",
             search.dropped_at(), name);
    }
}

} // namespace ztune
