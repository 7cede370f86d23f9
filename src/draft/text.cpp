// How a draft is laid out as YAML.
#include "draft/draft.hpp"
#include "draft/quoting.hpp"
#include "util/numbers.hpp"

#include <array>

namespace ztune::draft {
namespace {

constexpr std::array takes{"last", "first", "min", "max", "mean", "median", "harmonic_mean"};

std::string paragraph(const std::string& text) {
    constexpr std::size_t width = 100;
    std::string lines = "#";
    for (const std::string& word : split(comment_text(text), " ")) {
        const std::size_t column = lines.size() - (lines.rfind('\n') + 1);
        lines += (column > 1 && column + 1 + word.size() > width ? "\n# " : " ") + word;
    }
    return lines + "\n";
}

std::string line(std::size_t indent, bool active, const std::string& text,
                 const std::string& remark = "") {
    return fmt::format("{}{}{}{}\n", std::string(indent, ' '), active ? "" : "# ", text,
                       remark.empty() ? "" : "  # " + comment_text(remark));
}

/// The active ones first.
std::vector<Rule> in_order(std::vector<Rule> rules) {
    std::ranges::stable_partition(rules, &Rule::active);
    return rules;
}

std::string parameters_section(const Draft& draft) {
    std::string text = "parameters:  # trial 0 runs the defaults, which are the job's own values\n";
    bool told = false;
    for (const Rule& rule : in_order(draft.rules)) {
        if (rule.parameter.empty()) {
            continue;
        }
        if (!rule.active && !told) {
            text += "  # To tune one of these too, uncomment it here and under patch:\n";
            told = true;
        }
        text += line(2, rule.active, rule.parameter + ": " + rule.knob.range, rule.remark);
    }
    return text;
}

/// Its heading is active even if no rule is, so that one line is enough to uncomment.
std::string rules_under(const Draft& draft, Place place, std::size_t indent,
                        const std::string& heading) {
    std::string text;
    for (const Rule& rule : in_order(draft.rules)) {
        if (rule.place == place) {
            text += line(indent + 2, rule.active, yaml_text(rule.key) + ": " + rule.value,
                         rule.parameter.empty() ? rule.remark : "");
        }
    }
    return text.empty() ? "" : line(indent, true, heading + ":") + text;
}

std::string patch_section(const Draft& draft) {
    std::string command = rules_under(draft, Place::option, 4, "set") +
                          rules_under(draft, Place::launcher, 4, "launcher");
    if (!command.empty() && !draft.program.empty()) {
        command.insert(0, line(4, true, "program: " + yaml_text(draft.program)));
    }
    return "patch:\n" + rules_under(draft, Place::field, 2, "fields") +
           rules_under(draft, Place::env, 2, "env") +
           (command.empty() ? "" : "  command:\n" + command);
}

Strings entries_of(const Proposal& proposal) {
    const Reading& reading = proposal.reading;
    Strings entries{reading.regex.empty() ? "source: duration"
                                          : "regex: " + yaml_text(reading.regex)};
    if (reading.multiline) {
        entries.emplace_back("multiline: true");
    }
    if (reading.take != Take::last) {
        entries.push_back(
            fmt::format("take: {}", takes.at(static_cast<std::size_t>(reading.take))));
    }
    if (reading.skip > 0) {
        entries.push_back(fmt::format("skip: {}", reading.skip));
    }
    if (!proposal.expression.empty()) {
        entries.push_back("value: " + proposal.expression);
    }
    entries.push_back(fmt::format("direction: {}", name_of(proposal.direction)));
    return entries;
}

std::string what_it_reads(const Proposal& proposal) {
    if (!proposal.value) {
        return proposal.reading.regex.empty() ? "the job's run time" : "";
    }
    const std::int64_t kept = proposal.readings - proposal.reading.skip;
    return fmt::format(
        "reads {}{}{}", round_to_digits(*proposal.value, 10),
        kept > 1 ? fmt::format(", the {} of {}",
                               takes.at(static_cast<std::size_t>(proposal.reading.take)), kept)
                 : "",
        proposal.kind == Proposal::Kind::unknown && proposal.doubtful ? "; check the direction"
                                                                      : "");
}

std::string objective_section(const Draft& draft) {
    constexpr std::int64_t enough_readings = 50;
    std::string text = "objective:\n";
    std::string remark = what_it_reads(draft.objective);
    for (const std::string& entry : entries_of(draft.objective)) {
        text += line(2, true, entry, entry.starts_with("value") ? "samples, not steps" : remark);
        remark.clear();
    }
    if (draft.objective.reading.take == Take::median) {
        text += line(2, false, fmt::format("stop_after: {}", enough_readings),
                     "ends each trial once it has this many readings");
    }
    text += draft.others.empty() ? "" : "# Or, in its place:\n";
    for (const Proposal& other : draft.others) {
        text += line(0, false, "objective: {" + join(entries_of(other), ", ") + "}",
                     what_it_reads(other));
    }
    return text;
}

} // namespace

std::string spec_text(const Draft& draft) {
    std::string text =
        "# Drafted by ztune init. Try it with 'ztune check', then 'ztune run'. Every "
        "key: man ztune-spec\n";
    for (const std::string& warning : draft.warnings) {
        text += paragraph("Warning: " + warning + ".");
    }
    for (const std::string& note : draft.notes) {
        text += paragraph(note);
    }
    text += draft.name.empty() ? "" : "name: " + yaml_text(draft.name) + "\n";
    return text + draft.job + parameters_section(draft) + patch_section(draft) +
           objective_section(draft) + fmt::format("trials: {}\n", draft.trials);
}

} // namespace ztune::draft
