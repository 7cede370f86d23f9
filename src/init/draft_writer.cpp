// Formats a draft as YAML.
#include "init/draft.hpp"
#include "spec/yaml_quoting.hpp"
#include "util/numbers.hpp"

namespace ztune::init {
namespace {

std::string aggregation_name(const MetricPattern& pattern) {
    return aggregation_names().at(static_cast<std::size_t>(pattern.aggregation));
}

std::string comment_paragraph(const std::string& text) {
    constexpr std::size_t width = 100;
    std::string lines = "#";
    for (const std::string& word : split(comment_text(text), " ")) {
        const std::size_t column = lines.size() - (lines.rfind('\n') + 1);
        lines += (column > 1 && column + 1 + word.size() > width ? "\n# " : " ") + word;
    }
    return lines + "\n";
}

std::string yaml_line(std::size_t indent, bool active, const std::string& text,
                      const std::string& remark = "") {
    return fmt::format("{}{}{}{}\n", std::string(indent, ' '), active ? "" : "# ", text,
                       remark.empty() ? "" : "  # " + comment_text(remark));
}

std::vector<DraftRule> active_first(std::vector<DraftRule> rules) {
    std::ranges::stable_partition(rules, &DraftRule::active);
    return rules;
}

std::string parameters_section(const Draft& draft) {
    std::string text =
        "parameters:  # trial 0 runs the defaults, which are the job's current values\n";
    bool has_hint = false;
    for (const DraftRule& rule : active_first(draft.rules)) {
        if (rule.parameter.empty()) {
            continue;
        }
        if (!rule.active && !has_hint) {
            text += "  # To tune one of these too, uncomment it here and under patch:\n";
            has_hint = true;
        }
        text += yaml_line(2, rule.active, rule.parameter + ": " + rule.tunable.range, rule.remark);
    }
    return text;
}

/// Formats the rules for one target. The heading is never commented out, so the user can enable a
/// rule by uncommenting one line.
std::string rules_section(const Draft& draft, PatchTarget target, std::size_t indent,
                          const std::string& heading) {
    std::string text;
    for (const DraftRule& rule : active_first(draft.rules)) {
        if (rule.target == target) {
            text += yaml_line(indent + 2, rule.active, yaml_string(rule.key) + ": " + rule.value,
                              rule.parameter.empty() ? rule.remark : "");
        }
    }
    return text.empty() ? "" : yaml_line(indent, true, heading + ":") + text;
}

std::string patch_section(const Draft& draft) {
    std::string command = rules_section(draft, PatchTarget::option, 4, "set") +
                          rules_section(draft, PatchTarget::launcher, 4, "launcher");
    if (!command.empty() && !draft.program.empty()) {
        command.insert(0, yaml_line(4, true, "program: " + yaml_string(draft.program)));
    }
    return "patch:\n" + rules_section(draft, PatchTarget::field, 2, "fields") +
           rules_section(draft, PatchTarget::env, 2, "env") +
           (command.empty() ? "" : "  command:\n" + command);
}

Strings objective_entries(const ObjectiveCandidate& candidate) {
    const MetricPattern& pattern = candidate.pattern;
    Strings entries{pattern.regex.empty() ? "source: duration"
                                          : "regex: " + yaml_string(pattern.regex)};
    if (pattern.multiline) {
        entries.emplace_back("multiline: true");
    }
    if (pattern.aggregation != Aggregation::last) {
        entries.push_back("take: " + aggregation_name(pattern));
    }
    if (pattern.skip > 0) {
        entries.push_back(fmt::format("skip: {}", pattern.skip));
    }
    if (!candidate.expression.empty()) {
        entries.push_back("value: " + candidate.expression);
    }
    entries.push_back(fmt::format("direction: {}", name_of(candidate.direction)));
    return entries;
}

std::string objective_remark(const ObjectiveCandidate& candidate) {
    if (!candidate.value) {
        return candidate.pattern.regex.empty() ? "the job's run time" : "";
    }
    const std::int64_t kept = candidate.reading_count - candidate.pattern.skip;
    const bool unknown = candidate.kind == ObjectiveCandidate::Kind::unknown && candidate.uncertain;
    return fmt::format(
        "reads {}{}{}", round_to_digits(*candidate.value, 10),
        kept > 1 ? fmt::format(", the {} of {}", aggregation_name(candidate.pattern), kept) : "",
        unknown ? "; check the direction" : "");
}

std::string objective_section(const Draft& draft) {
    constexpr std::int64_t enough_readings = 50;
    std::string text = "objective:\n";
    std::string remark = objective_remark(draft.objective);
    for (const std::string& entry : objective_entries(draft.objective)) {
        text += yaml_line(2, true, entry,
                          entry.starts_with("value") ? "counts samples instead of steps" : remark);
        remark.clear();
    }
    if (draft.objective.pattern.aggregation == Aggregation::median) {
        text += yaml_line(2, false, fmt::format("stop_after: {}", enough_readings),
                          "ends each trial once it has this many readings");
    }
    text +=
        draft.other_objectives.empty() ? "" : "# Other objectives that you could use instead:\n";
    for (const ObjectiveCandidate& other : draft.other_objectives) {
        text += yaml_line(0, false, "objective: {" + join(objective_entries(other), ", ") + "}",
                          objective_remark(other));
    }
    return text;
}

} // namespace

std::string format_draft(const Draft& draft) {
    std::string text = "# Drafted by ztune init. Try it with 'ztune check', then 'ztune run'. All "
                       "keys: man ztune-spec\n";
    for (const std::string& warning : draft.warnings) {
        text += comment_paragraph("Warning: " + warning + ".");
    }
    for (const std::string& note : draft.notes) {
        text += comment_paragraph(note);
    }
    text += draft.name.empty() ? "" : "name: " + yaml_string(draft.name) + "\n";
    return text + draft.job + parameters_section(draft) + patch_section(draft) +
           objective_section(draft) + fmt::format("trials: {}\n", draft.trials);
}

} // namespace ztune::init
