#include "patch/command.hpp"

#include "patch/options.hpp"
#include "patch/target.hpp"
#include "util/error.hpp"

#include <set>

namespace ztune {
namespace {

using shell::Rank;

std::vector<Value> present_values(const std::vector<Template>& templates, const Scope& scope) {
    std::vector<Value> values;
    for (const Template& one : templates) {
        if (Value value = one.evaluate(scope); !value.is_null()) {
            values.push_back(std::move(value));
        }
    }
    return values;
}

Setting setting_of(const OptionRule& rule, const Scope& scope) {
    return {rule.option, present_values(rule.values, scope), rule.list};
}

/// The command whose launcher takes the option: this one, or the one that starts its script, as
/// in `srun -n 2 sh -c TEXT`.
const shell::Invocation* launching(const shell::Trace& trace, const shell::Invocation& command,
                                   const std::string& option) {
    const auto has_launcher = [](const shell::Invocation& one) {
        return std::ranges::any_of(one.layout.stages, &shell::Stage::launcher);
    };
    for (const shell::Invocation& outer : trace.invocations) {
        if (outer.followed && command.id.starts_with(outer.id + "/") && has_launcher(outer) &&
            !holds_option(command.fields, option) &&
            (!has_launcher(command) || holds_option(outer.fields, option))) {
            return &outer;
        }
    }
    return &command;
}

void edit(const CommandRules& rules, const Scope& scope, const shell::Trace& trace,
          const Target& target, Slot& slot, std::set<std::string>& removed, Strings& warnings) {
    Strings appended;
    for (const Value& value : present_values(rules.append, scope)) {
        appended.push_back(value.text());
    }
    shell::Editor editor;
    for (const shell::Invocation* const command : target.invocations) {
        for (const OptionRule& rule : rules.launcher) {
            OptionEditor(*launching(trace, *command, rule.option), rules.program, editor, warnings)
                .set_for_launcher(setting_of(rule, scope));
        }
        OptionEditor options(*command, rules.program, editor, warnings);
        for (const std::string& option : rules.remove) {
            if (options.remove(option)) {
                removed.insert(option);
            }
        }
        for (const OptionRule& rule : rules.set) {
            options.set(setting_of(rule, scope));
        }
        options.append(appended);
    }
    editor.apply(slot);
}

std::string why_nothing(const CommandRules& rules, const Slot& slot, const shell::Trace& trace) {
    if (slot.command.empty() && slot.args.empty()) {
        return "it has no command or args: its image's own command runs, and the job does not "
               "show it; write that command into the job, or use patch.env";
    }
    if (rules.program.empty()) {
        return "its script runs no command";
    }
    return fmt::format("no command has the words '{}' of patch.command.program; it runs:{}",
                       rules.program, list_commands(trace));
}

bool runs_program(const Target& target, const CommandRules& rules) {
    return !target.invocations.empty() && (target.rank != Rank::utility || !rules.program.empty());
}

template <typename Step> void within(const Slot& slot, Step step) {
    try {
        step();
    } catch (const Error& error) {
        fail("patch.command cannot edit {}: {}", slot.label, error.what());
    }
}

} // namespace

void apply_command_rules(const CommandRules& rules, const Scope& scope,
                         const std::vector<Slot*>& slots, bool every, Strings& warnings) {
    std::vector<shell::Trace> traces(slots.size());
    std::vector<Target> targets(slots.size());
    for (std::size_t i = 0; i < slots.size(); ++i) {
        within(*slots[i], [&] { traces[i] = shell::trace_slot(*slots[i]); });
        targets[i] = find_target(traces[i], rules);
    }
    // A replica that only waits (`sleep`, `sshd`) is left alone when another runs the program.
    const bool any_runs = std::ranges::any_of(
        targets, [&](const Target& target) { return runs_program(target, rules); });
    std::set<std::string> removed;
    for (std::size_t i = 0; i < slots.size(); ++i) {
        const Target& target = targets[i];
        const bool absent = target.invocations.empty();
        if (any_runs && !every && !runs_program(target, rules)) {
            if (slots[i]->command.empty() && slots[i]->args.empty()) {
                warnings.push_back(fmt::format("patch.command does not reach {}, which runs its "
                                               "image's own command",
                                               slots[i]->label));
            }
            continue;
        }
        within(*slots[i], [&] {
            if (absent || !target.doubt.empty()) {
                throw Error(absent ? why_nothing(rules, *slots[i], traces[i]) : target.doubt);
            }
            edit(rules, scope, traces[i], target, *slots[i], removed, warnings);
        });
        if (!target.warning.empty()) {
            warnings.push_back(target.warning);
        }
    }
    for (const std::string& option : rules.remove) {
        if (!removed.contains(option)) {
            fail("patch.command.remove: the command has no option {}", option);
        }
    }
}

} // namespace ztune
