// Finds the script files that overwrite a variable which ztune sets for the job.
#include "patch/shell/node_path.hpp"
#include "study/inputs/shell_script.hpp"
#include "util/error.hpp"
#include "util/regex.hpp"

namespace ztune::inputs {
namespace {

using shell::Invocation;
using shell::Node;

// A trace lists commands and assignments separately. To learn their order, the value of each
// relevant assignment is replaced by a probe, which is a call of one of these made-up commands.
constexpr std::string_view overwrite_probe = "ztune_overwrites";
constexpr std::string_view use_probe = "ztune_uses";

/// Whether a command such as `A=1 program` runs something, so that its assignments end with it.
bool runs_something(const Node& command) {
    const auto first = std::ranges::find_if(command.words, [](const shell::Word& word) {
        return !shell::assigned_name(word.source_text());
    });
    return first != command.words.end() &&
           !in_word_list(first->source_text(), "export declare typeset readonly");
}

/// Returns the innermost subshell around a command, at whose end its assignments are lost, or null.
const Node* enclosing_subshell(const shell::NodePath& path) {
    const Node* scope = nullptr;
    for (std::size_t i = 1; i < path.size(); ++i) {
        const Node& parent = *path[i - 1].node;
        if (!shell::is_child(path, i) || parent.kind == Node::Kind::subshell || parent.background ||
            shell::is_piped(path, i)) {
            scope = path[i].node;
        }
    }
    return scope;
}

bool is_within(const Invocation& command, const Node* scope) {
    return scope == nullptr || shell::contains_node(command.path, scope);
}

/// Whether the command is in a branch, or depends on the status of a test or another program.
bool is_conditional(const Invocation& command) {
    for (std::size_t i = 1; i < command.path.size(); ++i) {
        const Node& parent = *command.path[i - 1].node;
        const Node* const node = command.path[i].node;
        if (parent.kind != Node::Kind::and_or || !shell::is_child(command.path, i)) {
            continue;
        }
        const bool follows_a_test =
            std::any_of(parent.children.data(), node, [](const Node& earlier) {
                return !matches(R"(^(cd|pushd|source|\.|export|set|module|conda|mkdir|echo)\s)",
                                earlier.source_text());
            });
        if (node->follows_or || follows_a_test) {
            return true;
        }
    }
    return !command.branches.empty();
}

/// Whether a `source` command depends only on a test that its file exists, as in
/// `[ -f .env ] && . .env`.
bool follows_test_for_file(const Invocation& command) {
    const shell::SourceRange& range = command.last_word.range;
    return command.branches.size() < 2 && range.source != nullptr &&
           matches(R"(\[ -[efrs] \S+ \]+[\s;]*(then|&&)\s+(set -a\W+)?(source|\.) +\S*$)",
                   std::string_view(range.source->text).substr(0, range.end));
}

/// Follows one variable through a job's scripts. Anything that cannot be analysed counts as a use.
class OverwriteSearch {
public:
    OverwriteSearch(InputFinder& finder, std::string name)
        : finder_(&finder), name_(std::move(name)) {}

    /// Returns the file that overwrites the job's value before any possible use, or empty.
    std::string overwriting_file(const ProcessSpec& process, const ShellContext& context) {
        const ShellScript script = analyze_script(process, context.variables);
        for (const shell::Assignment& assignment : script.trace.assignments) {
            used_ = used_ || (assignment.word && expands(assignment.word->range.text()));
        }
        scan(script.trace, {"", "", context, "", 0});
        return used_ || (printed_ && !reached_program_) ? "" : overwriting_file_;
    }

    /// Returns the names that the scanned script files assign or mention in their commands.
    [[nodiscard]] const std::set<std::string>& names_in_files() const { return names_in_files_; }

private:
    struct Script {
        /// The path and text are empty for the job's command, which already has the right value.
        std::string path;
        std::string_view text;
        ShellContext context;
        /// The file that had overwritten the variable when this script started, if any.
        std::string overwritten_by;
        int depth = 0;
    };

    /// A folder, or the name of an overwriting file, that holds until `scope` ends.
    struct Change {
        const Node* scope = nullptr;
        std::string value;
    };

    static std::string effective_value(const std::vector<Change>& changes,
                                       const Invocation& command) {
        std::string value;
        for (const Change& change : changes) {
            value = is_within(command, change.scope) ? change.value : value;
        }
        return value;
    }

    [[nodiscard]] bool expands(std::string_view text) const {
        return matches(R"((?s)(\$\{?[#!]?|\(\(.*|printenv +)\b)" + name_ + R"(\b)", text);
    }

    [[nodiscard]] bool expands(const Invocation& command) const {
        const auto in = [&](const std::vector<shell::Word>& words) {
            return std::ranges::any_of(
                words, [&](const shell::Word& word) { return expands(word.source_text()); });
        };
        return std::ranges::any_of(command.path, [&](const shell::PathStep& step) {
            const Node& node = *step.node;
            return in(node.words) || in(node.other_words) ||
                   (node.input && expands(node.input->source_text()));
        });
    }

    /// Whether a wrapper sets the variable, as in `env NAME=1` or `srun --export=ALL,NAME=1`.
    [[nodiscard]] bool is_set_by_wrapper(const Invocation& command) const {
        return std::ranges::any_of(std::span(command.fields).first(command.layout.program),
                                   [&](const shell::Field& field) {
                                       return matches("(^|[=,])" + name_ + "=", field.text);
                                   });
    }

    /// Whether the job's command may set the variable again after this command.
    [[nodiscard]] bool is_set_later(const shell::Trace& trace, const Invocation& command) const {
        const shell::SourceRange& here = command.last_word.range;
        return std::ranges::any_of(trace.assignments, [&](const shell::Assignment& assignment) {
            return assignment.name == name_ &&
                   (!assignment.word || assignment.word->range.source != here.source ||
                    assignment.word->range.begin > here.begin);
        });
    }

    /// Returns the file that has overwritten the variable when the script ends, if any.
    std::string scan(const shell::Trace& trace, Script script) {
        std::vector<Change> overwrites{{nullptr, script.overwritten_by}};
        std::vector<Change> folders{{nullptr, script.context.folders.at(0)}};
        const bool is_job_command = script.path.empty();
        if (!is_job_command) {
            record_names(trace);
        }
        for (const Invocation& command : trace.invocations) {
            const std::string& program = command.program().text;
            const shell::NodePath& path = command.path;
            script.context.folders = {effective_value(folders, command)};
            std::string overwritten_by = effective_value(overwrites, command);
            record_use(command, overwritten_by);
            if (is_set_by_wrapper(command)) {
                overwritten_by = script.path;
                if (command.starts_shell && !path.empty()) {
                    overwrites.push_back({path.back().node, overwritten_by});
                }
            }
            if (in_word_list(program, "cd pushd popd")) {
                folders.push_back({enclosing_subshell(path),
                                   script.context.absolute(command.fields.back().text)});
            } else if (program == overwrite_probe) {
                record_overwrite(command, script.path, overwrites);
            } else if (program == "unset") {
                if (has(shell::texts_of(command.fields), name_) && !is_conditional(command)) {
                    overwrites.push_back({enclosing_subshell(path), script.path});
                }
            } else if (!command.starts_shell && program != use_probe) {
                const std::string after = scan_command(command, script, overwritten_by);
                if (!after.empty() && !(is_job_command && is_set_later(trace, command))) {
                    overwrites.push_back({enclosing_subshell(path), after});
                }
            }
        }
        return effective_value(overwrites, Invocation{});
    }

    void record_names(const shell::Trace& trace) {
        for (const shell::Assignment& assignment : trace.assignments) {
            names_in_files_.insert(assignment.name);
        }
        for (const Invocation& command : trace.invocations) {
            for (const shell::Field& field : command.fields) {
                const Strings parts = split(field.text, "=,");
                names_in_files_.insert(parts.begin(), parts.end());
            }
        }
    }

    /// A probe runs in a substitution, inside the command that holds the assignment.
    static void record_overwrite(const Invocation& probe, const std::string& file,
                                 std::vector<Change>& overwrites) {
        shell::NodePath path = probe.path;
        while (path.back().via != shell::PathStep::Via::substitution) {
            path.pop_back();
        }
        path.pop_back();
        if (runs_something(*path.back().node)) {
            overwrites.push_back({path.back().node, file});
        } else if (!is_conditional(probe)) {
            overwrites.push_back({enclosing_subshell(path), file});
        }
    }

    void record_use(const Invocation& command, const std::string& overwritten_by) {
        if (command.first_word() != use_probe && !expands(command)) {
            return;
        }
        // Printing the value to the log does not count as a use, unless the script runs no program.
        const bool only_prints =
            in_word_list(command.first_word(), "echo printf") && !command.in_substitution &&
            std::ranges::all_of(command.path, [](const shell::PathStep& step) {
                const Node& node = *step.node;
                return node.other_words.empty() &&
                       (node.form != Node::Form::pipeline || node.children.size() == 1);
            });
        if (!overwritten_by.empty()) {
            overwriting_file_ = overwritten_by;
        } else if (only_prints) {
            printed_ = true;
        } else {
            used_ = true;
        }
    }

    /// Follows a command. If it sources a file, returns the file that has overwritten the variable.
    std::string scan_command(const Invocation& command, const Script& script,
                             const std::string& overwritten_by) {
        const shell::CommandLayout& layout = command.layout;
        const std::string& program = command.program().text;
        const bool is_script = layout.runs == shell::Runs::script_file;
        const auto file = layout.containers.empty() && (is_script || contains(program, "/")) &&
                                  script.depth < max_script_depth && ++scripts_ < max_scripts
                              ? finder_->locate(script.context, program)
                              : std::nullopt;
        if (file && (is_script || shell::has_shell_shebang(file->text))) {
            const std::string after = scan_file(command, {file->path, file->text, script.context,
                                                          overwritten_by, script.depth + 1});
            return command.sources_file() &&
                           (!is_conditional(command) || follows_test_for_file(command))
                       ? after
                       : "";
        }
        if (layout.kind != shell::ProgramKind::utility || !layout.containers.empty() ||
            in_word_list(program, "printenv env ssh xargs awk")) {
            used_ = used_ || overwritten_by.empty();
            reached_program_ = true;
            overwriting_file_ = overwritten_by;
        }
        return "";
    }

    std::string scan_file(const Invocation& command, Script script) {
        ProcessSpec process = script_process(script.text, script.path, {});
        script.context.variables["PWD"] = script.context.folders.at(0);
        const ShellScript plain = analyze_script(process, script.context.variables);
        if (!add_probes(plain.trace, process.command[2]) || !plain.was_parsed) {
            used_ = true;
        }
        process.args =
            shell::texts_of(std::span(command.fields).subspan(command.layout.program + 1));
        const ShellScript probed = analyze_script(process, script.context.variables);
        script.context.variables = plain.variables;
        return scan(probed.trace, std::move(script));
    }

    /// Puts probes into `text`. Returns false if the script may give the variable a value that its
    /// caller has chosen.
    bool add_probes(const shell::Trace& trace, std::string& text) const {
        std::map<std::size_t, std::pair<std::size_t, std::string>, std::greater<>> edits;
        for (const shell::Assignment& assignment : trace.assignments) {
            if (!assignment.word) {
                if (assignment.name == name_) {
                    return false;
                }
                continue;
            }
            const shell::SourceRange& range = assignment.word->range;
            const bool uses = expands(range.text());
            if (!uses && assignment.name != name_) {
                continue;
            }
            // An assignment in an inner script, such as that of an `eval`, gets no probe.
            const shell::SourceText* const parent = range.source->chars.at(0).range.source;
            if (parent == nullptr || !parent->chars.empty() ||
                (!uses && matches(R"(\$\{?([1-9@*]|OPTARG))", range.text()))) {
                return false;
            }
            text = range.source->text;
            edits[range.begin] = {
                range.end - range.begin,
                fmt::format("{}=$({})", assignment.name, uses ? use_probe : overwrite_probe)};
        }
        for (const auto& [begin, edit] : edits) {
            text.replace(begin, edit.first, edit.second);
        }
        return true;
    }

    InputFinder* finder_;
    std::string name_;
    int scripts_ = 0;
    bool used_ = false;
    bool printed_ = false;
    bool reached_program_ = false;
    std::string overwriting_file_;
    std::set<std::string> names_in_files_;
};

} // namespace

void check_variables_are_kept(const InputLocation& location, const ProcessSpec& process,
                              const Strings& variables) {
    if (!location.reader || location.reader->is_remote() || location.workdir.empty()) {
        return;
    }
    ShellContext context{{location.workdir}, {}, {}, false};
    if (const auto home = location.reader->inherited_variable("HOME")) {
        context.variables["HOME"] = *home;
    }
    context.folders = {context.absolute(location.start_dir)};
    context.variables["PWD"] = context.folders[0];
    add_job_variables(process, location.workdir, context.variables);
    FileCache cache(*location.reader);
    InputFinder finder(cache);
    // One search for a dummy variable lists all the names that the files could overwrite.
    OverwriteSearch name_search(finder, "ZTUNE_NO_VARIABLE");
    name_search.overwriting_file(process, context);
    for (const std::string& name : variables) {
        const auto is_alias = [&](const ProcessSpec::EnvVar& variable) {
            return variable.name.ends_with("ENV_" + name);
        };
        if (!name_search.names_in_files().contains(name) || !is_identifier(name) ||
            std::ranges::any_of(process.env, is_alias)) {
            continue;
        }
        if (const std::string file =
                OverwriteSearch(finder, name).overwriting_file(process, context);
            !file.empty()) {
            fail("{0} overwrites the variable {1}, so every trial would run with the same value, "
                 "and ztune does not edit script files; make it a default there, as in "
                 "{1}=\"${{{1}:-value}}\"",
                 location.reader->describe(file), name);
        }
    }
}

} // namespace ztune::inputs
