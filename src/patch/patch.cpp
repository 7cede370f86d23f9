#include "patch/patch.hpp"

#include "patch/command_rules.hpp"
#include "patch/container_env.hpp"
#include "patch/environment.hpp"
#include "patch/placeholders.hpp"
#include "util/error.hpp"

namespace ztune {
namespace {

bool uses_absent_parameter(const Json& value, const Scope& scope) {
    const auto uses_absent = [&](const Json& part) { return uses_absent_parameter(part, scope); };
    return (value.is_string() && Template::parse(value.text()).uses_inactive_parameter(scope)) ||
           std::ranges::any_of(value.items(), uses_absent) ||
           std::ranges::any_of(value.members(), uses_absent, &Json::Member::value);
}

void set_fields(const Json& fields, const Scope& scope, Placeholders& placeholders, Json& job) {
    for (const auto& [pointer, written] : fields.members()) {
        try {
            if (uses_absent_parameter(written, scope)) {
                continue;
            }
            Json value = placeholders.insert(written, scope);
            if (value.is_null() || placeholders.is_null(value)) {
                job.erase_at(pointer);
            } else {
                job.ensure(pointer) = std::move(value);
            }
        } catch (const Error& error) {
            fail("patch.fields cannot set {}: {}", pointer, error.what());
        }
    }
}

std::vector<ProcessSpec*> processes_to_patch(std::vector<ProcessSpec>& processes,
                                             const Strings& replicas) {
    std::vector<ProcessSpec*> chosen;
    Strings roles;
    for (ProcessSpec& process : processes) {
        if (process.is_main && (replicas.empty() || has(replicas, process.role))) {
            chosen.push_back(&process);
        }
        if (process.is_main && !process.role.empty()) {
            roles.push_back(process.role);
        }
    }
    for (const std::string& replica : replicas) {
        if (!has(roles, replica)) {
            fail("replicas: the job has no replica type '{}'{}", replica,
                 did_you_mean(replica, roles));
        }
    }
    return chosen;
}

void apply_env_rules(const Patch& patch, const Scope& scope, ProcessSpec& process) {
    const auto has_rule = [&](const std::string& name) {
        return std::ranges::any_of(patch.env, [&](const auto& rule) { return rule.first == name; });
    };
    const bool has_aliases = sets_container_aliases(process);
    std::vector<EnvSetting> variables;
    for (const auto& [name, rule] : patch.env) {
        if (rule.uses_inactive_parameter(scope)) {
            continue;
        }
        const EnvSetting variable{name, rule.evaluate(scope), !rule.names().empty()};
        for (const std::string& alias : container_aliases(name)) {
            if (has_aliases && sets_variable(process, alias) && !has_rule(alias)) {
                variables.push_back({alias, variable.value, variable.tuned});
            }
        }
        variables.push_back(variable);
    }
    set_variables(process, variables);
}

/// Fills the templates of a process, and passes each templated variable through to the program.
void fill_templates(Placeholders& placeholders, const Patch& patch, ProcessSpec& process) {
    const auto variables = placeholders.templated_env(process);
    placeholders.fill(process);
    std::vector<EnvSetting> passed;
    for (const auto& [name, text] : variables) {
        if (process.is_main &&
            std::ranges::count(patch.env, name, &std::pair<std::string, Template>::first) == 0) {
            passed.push_back({name, Value::from_text(text), true});
        }
    }
    forward_variables(process, passed);
}

/// Throws `Error` if one block of rules undoes another, as when two programs share a variable. It
/// applies each block again, which changes nothing unless there is such a conflict.
void check_rule_conflicts(const Patch& patch, const Scope& scope,
                          const std::vector<ProcessSpec*>& processes, const std::string& workdir) {
    for (CommandRules rules : patch.command) {
        rules.remove.clear();
        rules.append.clear();
        std::vector<ProcessSpec> copies;
        std::ranges::transform(processes, std::back_inserter(copies),
                               [](const ProcessSpec* process) { return *process; });
        Strings ignored;
        apply_command_rules(rules, scope, processes_to_patch(copies, {}), !patch.replicas.empty(),
                            workdir, ignored);
        if (!std::ranges::equal(copies, processes, [](const ProcessSpec& a, const ProcessSpec* b) {
                return a == *b;
            })) {
            fail("patch.command: another block undoes the one for '{}', since their programs share "
                 "a variable or an option; give each its own",
                 rules.program);
        }
    }
}

} // namespace

PatchResult apply_patch(const Patch& patch, const JobFormat& format, const Json& base,
                        bool templated, const Scope& scope) {
    const std::string workdir = base["workdir"].text();
    Placeholders placeholders(workdir);
    PatchResult result{templated ? placeholders.insert(base, scope) : base, {}};
    set_fields(patch.fields, scope, placeholders, result.job);

    std::vector<ProcessSpec> processes = format.processes(result.job);
    for (ProcessSpec& process : processes) {
        try {
            fill_templates(placeholders, patch, process);
        } catch (const Error& error) {
            fail("cannot fill the templates in {}: {}", process.label, error.what());
        }
    }
    const std::vector<ProcessSpec*> chosen = processes_to_patch(processes, patch.replicas);
    for (ProcessSpec* const process : chosen) {
        apply_env_rules(patch, scope, *process);
    }
    for (const CommandRules& rules : patch.command) {
        apply_command_rules(rules, scope, chosen, !patch.replicas.empty(), workdir,
                            result.warnings);
    }
    if (patch.command.size() > 1) {
        check_rule_conflicts(patch, scope, chosen, workdir);
    }
    format.set_processes(processes, result.job);
    placeholders.fill(result.job);
    return result;
}

} // namespace ztune
