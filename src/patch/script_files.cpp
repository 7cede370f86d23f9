#include "patch/script_files.hpp"

#include "patch/variable_uses.hpp"
#include "patch/wrappers.hpp"
#include "util/error.hpp"
#include "util/files.hpp"

namespace ztune {
namespace {

using shell::Invocation;
using shell::Rank;

constexpr int deepest = 4;
constexpr std::size_t largest_script = std::size_t{1} << 20U;

/// Looks for a way by which one variable could reach a program. Whatever cannot be read counts as
/// one.
class Search {
public:
    Search(fs::path folder, std::string name)
        : folder_(std::move(folder)), name_(std::move(name)) {}

    /// `file` is the slot's script file, or empty for the job's own command, which is already
    /// edited.
    bool reaches_a_program(const Slot& slot, const std::string& file, int depth) {
        const shell::Trace trace = shell::trace_slot(slot);
        bool blocked = false;
        for (const Invocation& command : trace.invocations) {
            const bool is_program = command.layout.rank != Rank::utility;
            if (is_program && expands_variable(command.fields, name_)) {
                return true;
            }
            if (command.followed) {
                continue;
            }
            if ((!file.empty() && is_dropped(slot, trace, command, file)) ||
                is_dropped_in_script(command, depth)) {
                blocked = true;
            } else if (is_program) {
                return true;
            }
        }
        return !blocked;
    }

    /// Says where the variable was last found to be dropped.
    [[nodiscard]] const std::string& obstacle() const { return obstacle_; }

private:
    bool is_dropped(const Slot& slot, const shell::Trace& trace, const Invocation& command,
                    const std::string& file) {
        return std::ranges::any_of(trace.invocations, [&](const Invocation& outer) {
            const bool dropped = (&outer == &command || command.id.starts_with(outer.id + "/")) &&
                                 drops_variable(slot, trace, outer, name_);
            if (dropped) {
                // The rest of the command is not shown, since it may hold credentials.
                const auto& stages = outer.layout.stages;
                obstacle_ = fmt::format("in {}, the command that starts with '{}'", file,
                                        stages.empty() ? outer.fields[0].text : stages[0].name);
            }
            return dropped;
        });
    }

    bool is_dropped_in_script(const Invocation& command, int depth) {
        const std::string& file = command.fields[command.layout.program].text;
        std::error_code ignored;
        if (command.layout.runs != shell::Layout::Runs::script_file ||
            !command.layout.containers.empty() || depth == deepest ||
            !fs::is_regular_file(folder_ / file, ignored)) {
            return false;
        }
        Slot script;
        script.script = true;
        script.command = {read_file(folder_ / file, largest_script)};
        // A script that names the variable, or takes variables from a file, is trusted to pass it
        // on.
        return !has(split(script.command[0], " \t\r\n=,:;'\"${}()"), name_) &&
               !contains(script.command[0], "--env-file") &&
               !reaches_a_program(script, file, depth + 1);
    }

    fs::path folder_;
    std::string name_;
    std::string obstacle_;
};

} // namespace

void check_script_files(const Slot& slot, const fs::path& folder, const Strings& variables) {
    for (const std::string& name : variables) {
        Search search(folder, name);
        const auto is_alias = [&](const Slot::Variable& one) {
            return one.name.ends_with("ENV_" + name);
        };
        try {
            if (std::ranges::any_of(slot.env, is_alias) || search.reaches_a_program(slot, "", 0)) {
                continue;
            }
        } catch (const Error&) {
            continue; // a script that cannot be read or parsed shows nothing
        }
        fail("{0} keeps the variable {1} from the program, and ztune does not edit script files; "
             "pass "
             "it on there, as with 'docker run -e {1}' or 'env {1}=\"${1}\"', or move that command "
             "into job.local.command",
             search.obstacle(), name);
    }
}

} // namespace ztune
