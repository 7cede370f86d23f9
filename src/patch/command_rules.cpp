#include "patch/command_rules.hpp"

#include "patch/arg_syntax.hpp"
#include "patch/options.hpp"
#include "patch/target_command.hpp"
#include "util/error.hpp"

#include <set>

namespace ztune {
namespace {

using shell::ProgramKind;

std::vector<Value> present_values(const std::vector<Template>& templates, const Scope& scope) {
    std::vector<Value> values;
    for (const Template& one : templates) {
        if (Value value = one.evaluate(scope); !value.is_null()) {
            values.push_back(std::move(value));
        }
    }
    return values;
}

/// A list among the values is replaced by its items, except for a Hydra key, whose lists can nest.
OptionSetting make_setting(const OptionRule& rule, const std::vector<Value>& values) {
    if (!rule.is_list && !values.empty() && values[0].is_list()) {
        return {rule.option, values[0].items(), true, true};
    }
    OptionSetting setting{rule.option, {}, rule.is_list};
    for (const Value& value : values) {
        const bool flattened = value.is_list() && rule.option.starts_with('-');
        std::ranges::copy(flattened ? value.items() : std::vector{value},
                          std::back_inserter(setting.values));
    }
    return setting;
}

/// Skips any rule that uses an inactive parameter.
std::vector<OptionSetting> evaluate_rules(const std::vector<OptionRule>& rules,
                                          const Scope& scope) {
    std::vector<OptionSetting> settings;
    for (const OptionRule& rule : rules) {
        if (std::ranges::none_of(rule.values, [&](const Template& one) {
                return one.uses_inactive_parameter(scope);
            })) {
            settings.push_back(make_setting(rule, present_values(rule.values, scope)));
        }
    }
    return settings;
}

bool is_option_or_setting(std::string_view text) {
    return shell::is_option(text) || contains(text, "=");
}

/// Returns the string literals that the word's leading expression may evaluate to. Literals that
/// are only compared are left out.
Strings possible_literals(const Template& word) {
    const std::string source = word.canonical_form().text();
    Strings texts;
    for (std::size_t at = 0; source.starts_with("${{ ") && at < source.size(); ++at) {
        if (source.compare(at, 2, "}}") == 0) {
            break;
        }
        if (is_any(source[at], "'\"")) {
            const std::size_t close = std::min(source.find(source[at], at + 1), source.size());
            const bool compared = is_any(source[at - 2], "=<>") ||
                                  (close + 2 < source.size() && is_any(source[close + 2], "=!<>"));
            if (!compared) {
                texts.push_back(source.substr(at + 1, close - at - 1));
            }
            at = close;
        }
    }
    return texts;
}

/// Whether the word is an option or a `key=value`, and not the value of the previous option. If the
/// word uses an inactive parameter, the literals in its expression decide.
bool is_standalone_arg(const Template& word, const Scope& scope) {
    return is_option_or_setting(word.render(scope, &Value::text)) ||
           (word.uses_inactive_parameter(scope) &&
            std::ranges::any_of(possible_literals(word), is_option_or_setting));
}

/// Adds the value of one `append` entry to `words`. Literal text from the spec is not reformatted.
void append_formatted(const Template& entry, const Value& value, const ArgParsers& parsers,
                      Strings& words) {
    const std::string before = words.empty() ? "" : words.back();
    const auto offset = override_value_offset(value.text(), before);
    if (entry.names().empty() || has(possible_literals(entry), value.text())) {
        words.push_back(value.text());
    } else if (parsers.argparse && is_dashed_value(value.text(), before)) {
        words.back() += "=" + value.text();
    } else if (parsers.hydra && offset && !entry.canonical_form().text().starts_with("${{")) {
        words.push_back(value.text().substr(0, *offset) +
                        format_hydra_value(value.text().substr(*offset)));
    } else {
        std::ranges::copy(option_words(value), std::back_inserter(words));
    }
}

/// Skips any word that uses an inactive parameter, along with the option whose value it would be.
Strings words_to_append(const std::vector<Template>& templates, const Scope& scope,
                        const ArgParsers& parsers) {
    Strings words;
    std::string dropped;
    bool awaits_value = false;
    for (const Template& one : templates) {
        const Value value = one.evaluate(scope);
        const bool standalone = is_standalone_arg(one, scope);
        if (!dropped.empty() && !standalone && !value.is_null()) {
            fail("append leaves out {0} where its value is absent, but '{1}' may belong to it; set "
                 "{0} under patch.command.set",
                 dropped, value.text());
        }
        if (awaits_value && !standalone && one.uses_inactive_parameter(scope)) {
            dropped = words.back();
            words.pop_back();
        } else if (!value.is_null()) {
            dropped.clear();
            append_formatted(one, value, parsers, words);
        }
        awaits_value = is_bare_option(value.text());
    }
    return words;
}

/// Returns the command whose launcher should get the option. That is `command` itself, or the
/// command that starts its script, as in `srun -n 2 sh -c TEXT`.
const shell::Invocation* find_launcher(const shell::Trace& trace, const shell::Invocation& command,
                                       const std::string& option) {
    const auto has_launcher = [](const shell::Invocation& one) {
        return std::ranges::any_of(one.layout.prefixes, &shell::Prefix::launcher);
    };
    for (const shell::Invocation& outer : trace.invocations) {
        if (outer.starts_shell && command.id.starts_with(outer.id + "/") && has_launcher(outer) &&
            !OptionIndex(command.fields).has_option(option) &&
            (!has_launcher(command) || OptionIndex(outer.fields).has_option(option))) {
            return &outer;
        }
    }
    return &command;
}

void edit_target(const CommandRules& rules, const Scope& scope, const shell::Trace& trace,
                 const TargetCommand& target, const std::string& workdir, ProcessSpec& process,
                 std::set<std::string>& removed, Strings& warnings) {
    shell::Editor editor;
    for (const shell::Invocation* const command : target.invocations) {
        const ArgParsers parsers = detect_parsers(*command, workdir);
        for (const OptionSetting& setting : evaluate_rules(rules.launcher, scope)) {
            const shell::Invocation& outer = *find_launcher(trace, *command, setting.option);
            OptionEditor(outer, rules.program, detect_parsers(outer, ""), editor, warnings)
                .set_for_launcher(setting);
        }
        OptionEditor options(*command, rules.program, parsers, editor, warnings);
        for (const std::string& option : rules.remove) {
            if (options.remove(option)) {
                removed.insert(option);
            }
        }
        for (const OptionSetting& setting : evaluate_rules(rules.set, scope)) {
            options.set(setting);
        }
        options.append(words_to_append(rules.append, scope, parsers));
    }
    editor.apply(process);
}

std::string no_target_message(const CommandRules& rules, const ProcessSpec& process,
                              const shell::Trace& trace) {
    if (process.command.empty() && process.args.empty()) {
        return "it has no command or args, so it runs its image's own command, which ztune cannot "
               "see; write that command into the job, or use patch.env";
    }
    if (rules.program.empty()) {
        return "its script runs no command";
    }
    return fmt::format("no command has the words '{}' of patch.command.program; it runs:{}",
                       rules.program, list_commands(trace));
}

bool runs_program(const TargetCommand& target, const CommandRules& rules) {
    return !target.invocations.empty() &&
           (target.kind != ProgramKind::utility || !rules.program.empty());
}

template <typename Step> void with_error_context(const ProcessSpec& process, Step step) {
    try {
        step();
    } catch (const Error& error) {
        fail("patch.command cannot edit {}: {}", process.label, error.what());
    }
}

} // namespace

void apply_command_rules(const CommandRules& rules, const Scope& scope,
                         const std::vector<ProcessSpec*>& processes, bool edit_all,
                         const std::string& workdir, Strings& warnings) {
    std::vector<shell::Trace> traces(processes.size());
    std::vector<TargetCommand> targets(processes.size());
    for (std::size_t i = 0; i < processes.size(); ++i) {
        with_error_context(*processes[i], [&] { traces[i] = shell::trace_process(*processes[i]); });
        targets[i] = find_target(traces[i], rules);
    }
    // A replica that only waits (`sleep`, `sshd`) is left alone when another runs the program.
    const bool any_runs = std::ranges::any_of(
        targets, [&](const TargetCommand& target) { return runs_program(target, rules); });
    std::set<std::string> removed;
    for (std::size_t i = 0; i < processes.size(); ++i) {
        const TargetCommand& target = targets[i];
        const bool absent = target.invocations.empty();
        if (any_runs && !edit_all && !runs_program(target, rules)) {
            if (processes[i]->command.empty() && processes[i]->args.empty()) {
                fail("patch.command cannot edit {}, which runs its image's own command; write that "
                     "command into the job, or list the replicas that train under 'replicas'",
                     processes[i]->label);
            }
            continue;
        }
        with_error_context(*processes[i], [&] {
            if (absent || !target.ambiguity.empty()) {
                throw Error(absent ? no_target_message(rules, *processes[i], traces[i])
                                   : target.ambiguity);
            }
            edit_target(rules, scope, traces[i], target, workdir, *processes[i], removed, warnings);
        });
    }
    for (const std::string& option : rules.remove) {
        if (!removed.contains(option)) {
            fail("patch.command.remove: the command has no option {}", option);
        }
    }
}

} // namespace ztune
