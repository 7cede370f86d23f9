#include "patch/environment.hpp"

#include "patch/arg_syntax.hpp"
#include "patch/container_env.hpp"
#include "patch/shell/editor.hpp"
#include "patch/shell/trace.hpp"
#include "patch/wrappers.hpp"
#include "util/error.hpp"

#include <unordered_map>
#include <unordered_set>

namespace ztune {
namespace {

using shell::Field;
using shell::Fields;
using shell::Quote;
using EnvSettings = std::span<const EnvSetting>;

/// Each edit parses the entire script, so more variables than this are edited in batches.
constexpr std::size_t max_single_edits = 8;

/// A script that cannot affect the variable does not have to be parsable.
bool may_affect_variable(const ProcessSpec& process, const EnvSetting& variable) {
    const std::string text = process.command_text();
    const Strings markers =
        split("docker |podman |apptainer |singularity |sudo |env -|--export", "|");
    return contains(text, variable.name) || contains(text, "mpirun") || contains(text, "orterun") ||
           (variable.tuned && std::ranges::any_of(markers, [&](const std::string& marker) {
                return contains(text, marker);
            }));
}

void overwrite_assignment(const shell::Assignment& found, const EnvSetting& variable,
                          shell::Editor& editor) {
    const auto& [name, value, tuned] = variable;
    if (!found.word) {
        fail("the script computes {} itself, in a loop, an array, arithmetic or a read, and "
             "would overwrite it; change the script, or tune another variable",
             name);
    }
    if (!value.is_null()) {
        editor.replace_raw(*found.word, name + "=" + quoted(value.text(), Quote::bare));
    } else if (found.command) {
        editor.replace_raw(*found.command, "unset " + name);
    } else {
        editor.erase(*found.word);
    }
}

/// Edits `NAME=1`, `--env=NAME=1`, `-x NAME` or `-genv NAME 1`, if the field `at` is one of them.
void overwrite_option(const Fields& fields, std::size_t at, std::size_t end,
                      const EnvSetting& variable, shell::Editor& editor) {
    const auto& [name, value, tuned] = variable;
    const std::string& word = fields[at].text;
    const std::string& before = fields[at - 1].text;
    const bool assigns = before != "--export" &&
                         (word.starts_with(name + "=") || word.starts_with("--env=" + name + "="));
    const bool two_words = word == name && one_of(before, {"-genv", "-env"}) && at + 1 < end;
    if (!assigns && !two_words && (word != name || before != "-x")) {
        return;
    }
    if (value.is_null()) {
        const std::size_t first = in_word_list(before, "-x -e --env -genv -env") ? at - 1 : at;
        for (std::size_t i = first; i <= (two_words ? at + 1 : at); ++i) {
            editor.erase(fields[i]);
        }
    } else if (assigns) {
        editor.replace(fields[at], value.text(), word.find(name + "=") + name.size() + 1);
    } else if (two_words) {
        editor.replace(fields[at + 1], value.text());
    }
}

void overwrite_in_command(const shell::Invocation& command, const EnvSetting& variable,
                          shell::Editor& editor) {
    const Fields& fields = command.fields;
    for (const Field& field : fields) {
        if (fields[0].text == "unset" && field.text == variable.name && !variable.value.is_null()) {
            editor.replace(field, "ZTUNE_KEEPS_" + variable.name);
        }
    }
    for (const shell::Prefix& prefix : command.layout.prefixes) {
        for (std::size_t at = prefix.begin; !prefix.container && at < prefix.end; ++at) {
            overwrite_option(fields, at, prefix.end, variable, editor);
        }
    }
    for (const shell::ContainerCommand& container : command.layout.containers) {
        overwrite_in_container(fields, container, variable.name, variable.value, editor);
    }
}

/// Finds, by variable name, the assignments and commands of a script that may need an edit.
class VariableIndex {
public:
    explicit VariableIndex(const shell::Trace& trace) {
        for (const shell::Assignment& assignment : trace.assignments) {
            assignments_[assignment.name].push_back(&assignment);
        }
        for (const shell::Invocation& command : trace.invocations) {
            if (has_wrapper(command)) {
                wrapped_.push_back(&command);
            }
            for (const Field& field : command.fields) {
                const std::string word =
                    field.text.substr(field.text.starts_with("--env=") ? 6 : 0);
                add(word.substr(0, word.find('=')), command);
            }
            for (const shell::ContainerCommand& container : command.layout.containers) {
                for (const shell::ContainerCommand::EnvOption& variable : container.variables) {
                    add(variable.name, command);
                }
            }
        }
    }

    const auto& assignments(const std::string& name) { return assignments_[name]; }
    const auto& commands_using(const std::string& name) { return commands_[name]; }
    [[nodiscard]] const auto& wrapped_commands() const { return wrapped_; }

private:
    void add(const std::string& name, const shell::Invocation& command) {
        auto& commands = commands_[name];
        if (commands.empty() || commands.back() != &command) {
            commands.push_back(&command);
        }
    }

    std::unordered_map<std::string, std::vector<const shell::Assignment*>> assignments_;
    std::unordered_map<std::string, std::vector<const shell::Invocation*>> commands_;
    std::vector<const shell::Invocation*> wrapped_;
};

void edit_script(ProcessSpec& process, EnvSettings variables, bool assignments_too) {
    std::optional<shell::Trace> trace;
    try {
        trace = shell::trace_process(process);
    } catch (const Error&) {
        if (std::ranges::any_of(variables, [&](const EnvSetting& one) {
                return may_affect_variable(process, one);
            })) {
            throw;
        }
        return;
    }
    VariableIndex index(*trace);
    shell::Editor editor;
    std::vector<EnvSetting> aliases;
    for (const EnvSetting& variable : variables) {
        for (const shell::Assignment* const assignment : index.assignments(variable.name)) {
            if (assignments_too) {
                overwrite_assignment(*assignment, variable, editor);
            }
        }
        for (const shell::Invocation* const command : index.commands_using(variable.name)) {
            overwrite_in_command(*command, variable, editor);
        }
        Strings names;
        for (const shell::Invocation* const command : index.wrapped_commands()) {
            forward_through_wrappers(process, *trace, *command, variable, editor, names);
        }
        for (const std::string& name : names) {
            if (std::ranges::count(process.env, name, &ProcessSpec::EnvVar::name) == 0) {
                aliases.push_back({name, variable.value, variable.tuned});
            }
        }
    }
    editor.apply(process);
    set_variables(process, aliases);
}

/// Formats a negative number for argparse, in case the script has `--shift $SHIFT` or the like.
EnvSetting format_for_script(const ProcessSpec& process, EnvSetting variable) {
    const std::string text = without_negative_exponent(variable.value.text());
    if (text != variable.value.text() && contains(process.command_text(), variable.name)) {
        variable.value = Value::parse_scalar(text);
    }
    return variable;
}

void set_batch(ProcessSpec& process, EnvSettings settings) {
    std::vector<EnvSetting> variables;
    try {
        for (const EnvSetting& setting : settings) {
            if (has(process.reserved_env, setting.name)) {
                fail("the job's operator sets that variable itself; set the field that it comes "
                     "from with patch.fields");
            }
            variables.push_back(format_for_script(process, setting));
        }
        edit_script(process, variables, true);
    } catch (const Error& error) {
        fail("patch.env cannot set {} in {}: {}", settings[0].name, process.label, error.what());
    }
    std::unordered_multimap<std::string, std::size_t> positions;
    for (std::size_t i = 0; i < process.env.size(); ++i) {
        positions.emplace(process.env[i].name, i);
    }
    const Quote quote = shell::base_quoting(process);
    for (const auto& [name, value, tuned] : variables) {
        const ProcessSpec::EnvVar wanted{name, quoted(value.text(), quote), value.is_null()};
        const auto [first, last] = positions.equal_range(name);
        if (first == last) {
            process.env.push_back(wanted);
        }
        std::for_each(first, last, [&](const auto& entry) { process.env[entry.second] = wanted; });
    }
}

void forward_batch(ProcessSpec& process, EnvSettings variables) {
    edit_script(process, variables, false);
}

using EnvEdit = void (*)(ProcessSpec&, EnvSettings);

/// Edits all the variables at once. If that fails, as when two of them change the same word, each
/// half is edited separately. An error therefore always names a single variable.
void edit_bisecting(ProcessSpec& process, EnvSettings variables, EnvEdit edit) {
    if (variables.size() == 1) {
        edit(process, variables);
        return;
    }
    try {
        ProcessSpec edited = process;
        edit(edited, variables);
        process = std::move(edited);
    } catch (const Error&) {
        edit_bisecting(process, variables.first(variables.size() / 2), edit);
        edit_bisecting(process, variables.subspan(variables.size() / 2), edit);
    }
}

/// Whether setting the variable may change the script's commands, so that the next variable needs a
/// new trace. Removing a variable removes words, and a value may be a command line or a wrapper.
bool may_change_commands(const EnvSetting& variable, const std::string& script) {
    const std::string& text = variable.value.text();
    return (variable.value.is_null() || contains_any(text, " \t\n=") || is_wrapper(text)) &&
           contains(script, variable.name);
}

void edit_in_batches(ProcessSpec& process, EnvSettings variables, EnvEdit edit) {
    const bool singly = variables.size() <= max_single_edits;
    const std::string script = process.searchable_text();
    while (!variables.empty()) {
        std::unordered_set<std::string_view> names;
        for (const EnvSetting& variable : variables) {
            if (!names.insert(variable.name).second || singly ||
                may_change_commands(variable, script)) {
                break;
            }
        }
        edit_bisecting(process, variables.first(names.size()), edit);
        variables = variables.subspan(names.size());
    }
}

} // namespace

void set_variable(ProcessSpec& process, const EnvSetting& setting) {
    set_batch(process, {&setting, 1});
}

void set_variables(ProcessSpec& process, EnvSettings settings) {
    edit_in_batches(process, settings, set_batch);
}

void forward_variables(ProcessSpec& process, EnvSettings variables) {
    edit_in_batches(process, variables, forward_batch);
}

bool sets_container_aliases(const ProcessSpec& process) {
    std::string text = process.command_text();
    for (const ProcessSpec::EnvVar& variable : process.env) {
        text += " " + variable.name;
    }
    return std::ranges::any_of(container_aliases(""),
                               [&](const std::string& prefix) { return contains(text, prefix); });
}

bool sets_variable(const ProcessSpec& process, const std::string& name) {
    const auto variable = std::ranges::find(process.env, name, &ProcessSpec::EnvVar::name);
    return variable != process.env.end() ? !variable->removed
                                         : contains(process.command_text(), name + "=");
}

} // namespace ztune
