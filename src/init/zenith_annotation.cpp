// Converts the annotation with which ZenithTune, another tuner, is configured.
#include "init/draft.hpp"
#include "patch/secret_extractor.hpp"
#include "spec/pattern.hpp"
#include "spec/yaml_quoting.hpp"
#include "util/unicode.hpp"

namespace ztune::init {
namespace {

constexpr std::string_view zenith_annotation = "zenith-tune/optimization-config";

void warn_not_converted(const std::string& what, std::string_view why, Draft& draft) {
    draft.warnings.push_back(
        fmt::format("{} of the ZenithTune annotation is not converted: {}", what, why));
}

template <typename Step> bool try_convert(const std::string& what, Draft& draft, Step step) {
    try {
        step();
        return true;
    } catch (const Error& error) {
        warn_not_converted(what, error.what(), draft);
        return false;
    }
}

void warn_unknown_keys(const Yaml& map, const std::string& path, std::string_view known,
                       Draft& draft) {
    for (const auto& [key, value] : map.entries) {
        if (!in_word_list(key.text, known)) {
            warn_not_converted(path + excerpt(key.text, 40), "ztune has no equivalent", draft);
        }
    }
}

/// Returns a choice as ZenithTune passes it to the job. Python reads YAML 1.1, so `yes` is `True`.
std::string choice_text(const Yaml& node) {
    const std::string text = to_text(node);
    if (!node.quoted && in_word_list(lower(text), "true yes on false no off")) {
        return in_word_list(lower(text), "true yes on") ? "'True'" : "'False'";
    }
    return yaml_scalar(text);
}

/// Returns a parameter's definition without the closing brace, so that a default can be appended.
std::string unclosed_range_text(const Yaml& variable) {
    const std::string type = normalize_keyword(variable["type"].text);
    if (type == "categorical") {
        Strings choices;
        for (const Yaml& choice : variable["choices"].items) {
            choices.push_back(choice.is_null() ? "None" : choice_text(choice));
        }
        return "{type: categorical, choices: [" + join(choices, ", ") + "]";
    }
    if (type != "float" && type != "int") {
        fail("its type is not float, int or categorical");
    }
    const std::vector<Yaml>& ends = variable["range"].items;
    if (ends.size() != 2) {
        fail("its range is not a list of two numbers");
    }
    std::string range = fmt::format("{{type: {}, low: {}, high: {}", type,
                                    yaml_scalar(to_text(ends[0])), yaml_scalar(to_text(ends[1])));
    if (in_word_list(normalize_keyword(variable["log"].text), "true yes on")) {
        range += ", log: true";
    }
    if (!variable["step"].is_null()) {
        range += ", step: " + yaml_scalar(to_text(variable["step"]));
    }
    return range;
}

/// Returns the spec parser's error for a parameter's definition, or an empty string if it is valid.
std::string range_error(const std::string& range) {
    try {
        parse_spec({"/spec", "job: {local: {command: '${{ p }}'}}\n"
                             "objective: {source: duration, direction: minimize}\n"
                             "parameters:\n  p: " +
                                 range});
        return "";
    } catch (const Error& error) {
        const std::string first = split(error.what(), "\n").at(0);
        const std::string_view path = "parameters.p.";
        const std::size_t at = first.find(path);
        return at == std::string::npos ? first : first.substr(at + path.size());
    }
}

DraftRule convert_variable(const Yaml& variable, const std::vector<Setting>& settings,
                           const Draft& draft) {
    if (!variable["name"].is_scalar()) {
        fail("it has no name");
    }
    const std::string name = to_text(variable["name"]);
    DraftRule rule;
    rule.target = PatchTarget::env;
    rule.key = variable["target_env"].is_null() ? upper(name) : to_text(variable["target_env"]);
    if (std::ranges::count(draft.rules, rule.key, &DraftRule::key) > 0) {
        fail("another variable sets the same environment variable");
    }
    rule.parameter = draft.unique_parameter_name(name);
    rule.value = "${{ " + rule.parameter + " }}";
    rule.active = rule.adds_setting = true;
    const std::string range = unclosed_range_text(variable);
    rule.tunable.range = range + "}";
    if (const std::string problem = range_error(rule.tunable.range); !problem.empty()) {
        throw Error(problem);
    }
    const Setting as_option{PatchTarget::option, rule.parameter, "1"};
    rule.tunable.role = suggest_tunable(as_option).value_or(Tunable{}).role;
    const auto current = std::ranges::find_if(settings, [&](const Setting& one) {
        return one.target == PatchTarget::env ? one.key == rule.key : has(one.variables, rule.key);
    });
    const std::string with_default =
        current == settings.end() ? "" : range + ", default: " + yaml_scalar(current->value) + "}";
    if (current != settings.end() && range_error(with_default).empty()) {
        rule.tunable.range = with_default;
    } else {
        rule.remark = "add a default to make trial 0 a baseline";
    }
    return rule;
}

ObjectiveCandidate convert_objective(const Yaml& objective, Draft& draft) {
    if (objective["regex"].text.empty()) {
        fail("it has no regex");
    }
    ObjectiveCandidate candidate;
    candidate.kind = ObjectiveCandidate::Kind::unknown;
    MetricPattern& pattern = candidate.pattern;
    pattern.regex = to_text(objective["regex"]);
    // ZenithTune uses the entire match if the regex has no group, and it matches across lines.
    if (Regex(pattern.regex).group_count() == 0) {
        pattern.regex = "(" + pattern.regex + ")";
    }
    pattern.multiline = contains(pattern.regex, "\\n") || contains(pattern.regex, "\n") ||
                        contains(pattern.regex, "(?s)");
    compile_pattern(pattern.regex);
    if (!objective["selector"].is_null()) {
        pattern.aggregation = static_cast<Aggregation>(to_keyword_index(
            objective["selector"], {"last", "first", "min", "max", "mean", "median"}));
    }
    if (objective["direction"].is_null()) {
        draft.warnings.emplace_back("the ZenithTune annotation has no direction; check 'minimize'");
    } else {
        candidate.direction = static_cast<Direction>(
            to_keyword_index(objective["direction"], {"minimize", "maximize"}));
    }
    warn_unknown_keys(objective, "objective.", "name regex direction selector", draft);
    return candidate;
}

std::string to_flow_yaml(const Yaml& node) {
    Strings parts;
    std::ranges::transform(node.items, std::back_inserter(parts), to_flow_yaml);
    for (const auto& [key, value] : node.entries) {
        if (is_secret(key.text == "value" ? node["name"].text : "", value.text)) {
            fail("it holds a credential");
        }
        parts.push_back(yaml_string(key.text) + ": " + to_flow_yaml(value));
    }
    if (node.is_list() || node.is_map()) {
        return node.is_list() ? "[" + join(parts, ", ") + "]" : "{" + join(parts, ", ") + "}";
    }
    if (is_secret("", node.text)) {
        fail("it holds a credential");
    }
    const Value value = to_value(node);
    return value.is_text() ? yaml_string(escape_templates(value.text())) : value.text();
}

/// Converts `custom_patches`, which merges maps and replaces all other values.
void add_field_rules(const Yaml& map, const std::string& pointer, Draft& draft) {
    for (const Yaml::Entry& entry : map.entries) {
        DraftRule rule;
        rule.target = PatchTarget::field;
        rule.key = child_pointer(pointer, entry.key.text);
        rule.active = rule.adds_setting = true;
        if (entry.value.is_map()) {
            add_field_rules(entry.value, rule.key, draft);
            continue;
        }
        try_convert("custom_patches " + excerpt(rule.key), draft, [&] {
            rule.value = to_flow_yaml(entry.value);
            draft.rules.push_back(rule);
        });
    }
}

/// Adds rules for the variables that ZenithTune sets in every trial. A rule is active only if the
/// job mentions its variable.
void add_trial_variables(const Json& job, const Strings& labels, Draft& draft) {
    const Json variables = Json::object({{"ZENITH_TUNE_ENABLED", "1"},
                                         {"ZENITH_TUNE_TRIAL_ID", "${{ trial.number }}"},
                                         {"ZENITH_TUNE_PARAMS_LABEL", join(labels, ",")}});
    const std::string text = job["spec"].dump();
    for (const auto& [name, value] : variables.members()) {
        DraftRule& rule = draft.rules.emplace_back();
        rule.target = PatchTarget::env;
        rule.key = name;
        rule.value = yaml_scalar(value.text());
        rule.adds_setting = true;
        rule.active = contains(text, name);
        rule.remark = rule.active ? "" : "if the program reads it";
    }
}

} // namespace

bool convert_annotation(const Json& job, const std::vector<Setting>& settings, Draft& draft) {
    const Json& annotations = job["metadata"]["annotations"];
    Yaml config;
    if (!annotations.has(zenith_annotation) || !try_convert("the text", draft, [&] {
            const auto documents = parse_yaml(annotations[zenith_annotation].text(), "annotation");
            if (documents.size() != 1 || !documents[0].is_map()) {
                fail("it is not a map with variables and an objective");
            }
            config = documents[0];
        })) {
        return false;
    }
    draft.notes.emplace_back("Converted from the job's ZenithTune annotation.");
    Strings labels;
    for (const Yaml& variable : config["variables"].items) {
        const std::string name = excerpt(variable["name"].text, 40);
        try_convert("the variable '" + name + "'", draft, [&] {
            draft.rules.push_back(convert_variable(variable, settings, draft));
            labels.push_back(escape_templates(name) + "=" + draft.rules.back().value);
            warn_unknown_keys(variable, name + ".", "name type range log step choices target_env",
                              draft);
        });
    }
    if (labels.empty()) {
        warn_not_converted("variables", "it lists none that can be used", draft);
    } else {
        add_trial_variables(job, labels, draft);
    }
    add_field_rules(config["custom_patches"], "", draft);
    if (!config["n_trials"].is_null()) {
        try_convert("n_trials", draft,
                    [&] { draft.trials = to_integer(config["n_trials"], 1, Spec::max_trials); });
    }
    if (!config["wait_resources"].is_null()) {
        warn_not_converted("wait_resources",
                           "trials always wait for resources, up to start_timeout", draft);
    }
    warn_unknown_keys(config, "", "variables objective n_trials wait_resources custom_patches",
                      draft);
    return try_convert("the objective", draft,
                       [&] { draft.objective = convert_objective(config["objective"], draft); });
}

} // namespace ztune::init
