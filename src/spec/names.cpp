#include "spec/names.hpp"

#include "util/error.hpp"

#include <set>

namespace ztune {

Strings parameter_names(const Spec& spec) {
    Strings names;
    for (const auto& [name, location] : spec.parameter_locations) {
        names.push_back(name);
    }
    return names;
}

void check_known_names(const Strings& used, const Strings& known) {
    for (const std::string& name : used) {
        if (!has(known, name)) {
            fail("unknown name '{}'{}", name, did_you_mean(name, known));
        }
    }
}

void check_template_names(const Strings& used, const Spec& spec) {
    Strings known = parameter_names(spec);
    for (const auto& [name, value] : trial_scope({}, "", 0, 0, "").values) {
        known.push_back(name);
    }
    for (const FileRule& file : spec.patch.files) {
        known.push_back("files." + file.name);
    }
    check_known_names(used, known);
}

Strings names_unused_by_job(Strings unused, const Spec& spec, const Json& base_job) {
    if (spec.patch.exec) {
        return {};
    }
    std::set<std::string> used;
    const auto use = [&](const Strings& names) { used.insert(names.begin(), names.end()); };
    use(template_names(base_job));
    use(template_names(spec.patch.fields));
    for (const auto& [name, value] : spec.patch.env) {
        use(value.names());
    }
    for (const CommandRules& rules : spec.patch.command) {
        std::ranges::for_each(rules.append, use, &Template::names);
        for (const auto* const options : {&rules.set, &rules.launcher}) {
            for (const OptionRule& rule : *options) {
                std::ranges::for_each(rule.values, use, &Template::names);
            }
        }
    }
    std::erase_if(unused, [&](const std::string& name) { return used.contains(name); });
    return unused;
}

std::string unused_message(const std::string& parameter) {
    return fmt::format(
        "nothing uses the parameter '{0}'; pass it to the job as ${{{{ {0} }}}} under "
        "patch, or remove it",
        parameter);
}

void check_parameters_are_used(const Spec& spec, const Json& base_job) {
    Strings lines;
    for (const std::string& name : names_unused_by_job(parameter_names(spec), spec, base_job)) {
        const bool is_switch = std::ranges::any_of(spec.space, [&](const Parameter& one) {
            return std::ranges::count(one.when, name, &Condition::parent) > 0;
        });
        if (!is_switch && !has(spec.objective.value.names(), name)) {
            lines.push_back(spec.parameter_locations.at(name) + ": " + unused_message(name));
        }
    }
    if (!lines.empty()) {
        throw Error(join(lines, "\n"));
    }
}

} // namespace ztune
