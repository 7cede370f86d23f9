#include "patch/patch.hpp"

#include "patch/command.hpp"
#include "patch/container_env.hpp"
#include "patch/environment.hpp"
#include "patch/placeholders.hpp"
#include "util/error.hpp"

namespace ztune {
namespace {

bool lacks_a_parameter(const Json& value, const Scope& scope) {
    const auto lacks = [&](const Json& part) { return lacks_a_parameter(part, scope); };
    return (value.is_string() && Template::parse(value.text()).lacks_a_parameter(scope)) ||
           std::ranges::any_of(value.items(), lacks) ||
           std::ranges::any_of(value.members(), lacks, &Json::Member::value);
}

void set_fields(const Json& fields, const Scope& scope, Placeholders& placeholders, Json& job) {
    for (const auto& [pointer, written] : fields.members()) {
        try {
            if (lacks_a_parameter(written, scope)) {
                continue;
            }
            Json value = placeholders.insert(written, scope);
            if (value.is_null() || placeholders.is_null(value)) {
                job.erase_at(pointer);
            } else {
                job.make(pointer) = std::move(value);
            }
        } catch (const Error& error) {
            fail("patch.fields cannot set {}: {}", pointer, error.what());
        }
    }
}

std::vector<Slot*> slots_to_patch(std::vector<Slot>& slots, const Strings& replicas) {
    std::vector<Slot*> chosen;
    Strings roles;
    for (Slot& slot : slots) {
        if (slot.main && (replicas.empty() || has(replicas, slot.role))) {
            chosen.push_back(&slot);
        }
        if (slot.main && !slot.role.empty()) {
            roles.push_back(slot.role);
        }
    }
    for (const std::string& replica : replicas) {
        if (!has(roles, replica)) {
            fail("replicas: the job has no replica type '{}'{}", replica,
                 suggestion(replica, roles));
        }
    }
    return chosen;
}

void apply_env_rules(const Patch& patch, const Scope& scope, Slot& slot) {
    const auto has_rule = [&](const std::string& name) {
        return std::ranges::any_of(patch.env, [&](const auto& rule) { return rule.first == name; });
    };
    const bool has_aliases = sets_container_aliases(slot);
    std::vector<VariableSetting> variables;
    for (const auto& [name, rule] : patch.env) {
        if (rule.lacks_a_parameter(scope)) {
            continue;
        }
        const VariableSetting variable{name, rule.evaluate(scope), !rule.names().empty()};
        for (const std::string& alias : container_aliases(name)) {
            if (has_aliases && sets_variable(slot, alias) && !has_rule(alias)) {
                variables.push_back({alias, variable.value, variable.tuned});
            }
        }
        variables.push_back(variable);
    }
    set_variables(slot, variables);
}

/// Fills the slot's templates, and lets each variable that has one through to the program.
void fill_templates(Placeholders& placeholders, const Patch& patch, Slot& slot) {
    const auto variables = placeholders.variables(slot);
    placeholders.fill(slot);
    std::vector<VariableSetting> passed;
    for (const auto& [name, text] : variables) {
        if (slot.main &&
            std::ranges::count(patch.env, name, &std::pair<std::string, Template>::first) == 0) {
            passed.push_back({name, Value::of_text(text), true});
        }
    }
    pass_variables(slot, passed);
}

/// Two programs may share a variable, so that one block undoes another. Setting the same values
/// again then changes something.
void check_blocks_agree(const Patch& patch, const Scope& scope, const std::vector<Slot*>& slots,
                        const std::string& workdir) {
    for (CommandRules rules : patch.command) {
        rules.remove.clear();
        rules.append.clear();
        std::vector<Slot> copies;
        std::ranges::transform(slots, std::back_inserter(copies),
                               [](const Slot* slot) { return *slot; });
        Strings ignored;
        apply_command_rules(rules, scope, slots_to_patch(copies, {}), !patch.replicas.empty(),
                            workdir, ignored);
        if (!std::ranges::equal(copies, slots,
                                [](const Slot& a, const Slot* b) { return a == *b; })) {
            fail("patch.command: another block undoes the one for '{}', since their programs share "
                 "a variable or an option; give each its own",
                 rules.program);
        }
    }
}

} // namespace

Patched apply_patch(const Patch& patch, const JobFormat& format, const Json& base, bool templated,
                    const Scope& scope) {
    const std::string workdir = base["workdir"].text();
    Placeholders placeholders(workdir);
    Patched result{templated ? placeholders.insert(base, scope) : base, {}};
    set_fields(patch.fields, scope, placeholders, result.job);

    std::vector<Slot> slots = format.slots(result.job);
    for (Slot& slot : slots) {
        try {
            fill_templates(placeholders, patch, slot);
        } catch (const Error& error) {
            fail("cannot fill the templates in {}: {}", slot.label, error.what());
        }
    }
    const std::vector<Slot*> chosen = slots_to_patch(slots, patch.replicas);
    for (Slot* const slot : chosen) {
        apply_env_rules(patch, scope, *slot);
    }
    for (const CommandRules& rules : patch.command) {
        apply_command_rules(rules, scope, chosen, !patch.replicas.empty(), workdir,
                            result.warnings);
    }
    if (patch.command.size() > 1) {
        check_blocks_agree(patch, scope, chosen, workdir);
    }
    format.store(slots, result.job);
    placeholders.fill(result.job);
    return result;
}

} // namespace ztune
