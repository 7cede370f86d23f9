#include "spec/fingerprint.hpp"

#include "spec/names.hpp"
#include "spec/pattern.hpp"

namespace ztune {
namespace {

std::string unit_fingerprint(const std::string& text) {
    const auto unit = parse_unit(text);
    return unit ? unit->fingerprint() : "";
}

/// Returns the unit that readings are converted to, or an empty string if they are not converted.
std::string unit_conversion(const MetricPattern& pattern, const std::string& name,
                            const ReadingUnits& units) {
    if (compile_pattern(pattern.regex).unit) {
        return "";
    }
    const auto seen = units.find(name);
    if (seen == units.end()) {
        return unit_fingerprint(pattern.unit);
    }
    if (!seen->second.empty()) {
        return unit_fingerprint(pattern.unit.empty() ? seen->second : pattern.unit);
    }
    // The logs have no units, but a factor or size in `unit` changes what a suffix like `G` means.
    const auto unit = parse_unit(pattern.unit);
    return unit && (unit->is_factor() || unit->measure == Unit::size) ? unit->fingerprint() : "";
}

Json pattern_fingerprint(const MetricPattern& pattern, const std::string& name,
                         const ReadingUnits& units) {
    return Json::object({{"regex", pattern.regex},
                         {"multiline", pattern.multiline},
                         {"take", static_cast<int>(pattern.aggregation)},
                         {"skip", pattern.skip},
                         {"stop_after", pattern.stop_after},
                         {"min_readings", std::max<std::int64_t>(pattern.min_readings, 1)},
                         {"unit", unit_conversion(pattern, name, units)}});
}

Json templates_fingerprint(const std::vector<Template>& values) {
    return map_to_json(values, &Template::canonical_form);
}

Json rules_fingerprint(const std::vector<OptionRule>& rules) {
    Json json = Json::object();
    for (const OptionRule& rule : rules) {
        json.member(rule.option) = templates_fingerprint(rule.values);
    }
    return json;
}

Json patch_fingerprint(const Patch& patch) {
    Json json = Json::object({{"env", Json::object()}, {"fields", patch.fields}});
    for (const auto& [name, value] : patch.env) {
        json.member("env").member(name) = Json::array({value.canonical_form()});
    }
    json.member("exec") = patch.exec.value_or(Hook{}).argv;
    for (const CommandRules& rules : patch.command) {
        json.member("command").push(
            Json::object({{"program", rules.program},
                          {"set", rules_fingerprint(rules.set)},
                          {"launcher", rules_fingerprint(rules.launcher)},
                          {"remove", rules.remove},
                          {"append", templates_fingerprint(rules.append)}}));
    }
    return json;
}

} // namespace

Json spec_fingerprint(const Spec& spec, const ReadingUnits& units) {
    const Objective& goal = spec.objective;
    Json objective =
        goal.pattern ? pattern_fingerprint(*goal.pattern, "reading", units) : Json::object();
    objective.member("source") = goal.duration ? "duration" : "log";
    objective.member("exec") = goal.exec.value_or(Hook{}).argv;
    if (goal.exec && goal.value.text() == "reading") {
        objective.member("unit") = unit_fingerprint(goal.unit);
    }
    objective.member("value") = goal.value.text();
    objective.member("direction") = name_of(goal.direction);
    Json metrics = Json::object();
    for (const Metric& metric : spec.metrics) {
        metrics.member(metric.name) = pattern_fingerprint(metric.pattern, metric.name, units);
    }

    return Json::object({{"parameters", parameter_names(spec)},
                         {"patch", patch_fingerprint(spec.patch)},
                         {"objective", objective},
                         {"metrics", metrics},
                         {"container", spec.traits.container},
                         {"replicas", spec.patch.replicas},
                         {"logs", static_cast<int>(spec.logs)}});
}

} // namespace ztune
