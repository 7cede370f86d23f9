#include "spec/parts.hpp"
#include "spec/pattern.hpp"

namespace ztune {
namespace {

using Rule = StopEarly::Rule;

constexpr std::int64_t most_steps = 1'000'000'000'000;
constexpr std::int64_t largest_factor = 1000;

void read_rule(const Yaml& node, const Mistakes& mistakes, Spec& spec) {
    StopEarly& early = spec.stop_early;
    early.rule = static_cast<Rule>(to_word(node, {"none", "median", "asha", "slower"}));
    const Objective& objective = spec.objective;
    if (early.follows_curves() && !objective.reading && !mistakes.mention("objective")) {
        fail("this rule compares readings during the run, so it needs objective.regex{}",
             objective.duration ? "; for 'source: duration' use slower" : "");
    }
    if (early.rule == Rule::slower && objective.direction == Direction::maximize &&
        objective.value.text() == "reading") {
        fail("slower is for an objective that is a time to minimize; use median or asha");
    }
}

void read_settings(const Section& section, Spec& spec) {
    StopEarly& early = spec.stop_early;
    const std::size_t mistakes = section.mistakes().count();
    section.require("rule", "median, asha or slower",
                    [&](const Yaml& node) { read_rule(node, section.mistakes(), spec); });
    const bool has_rule = section.mistakes().count() == mistakes && early.rule != Rule::none;
    const auto read = [&](std::string_view key, bool applies, const Section::Reader& reader) {
        section.read(key, [&](const Yaml& node) {
            if (has_rule && !applies) {
                fail("the rule {} has no such setting", lower(section.find("rule")->text));
            }
            reader(node);
        });
    };
    read("start", early.follows_curves(), [&](const Yaml& node) {
        early.start = to_integer(node, 1, most_steps);
        const std::int64_t last = spec.objective.stop_after();
        // With the group `step`, `start` counts the log's own steps and not readings.
        const auto& reading = spec.objective.reading;
        if (reading && !reading->regex.empty() && compile_pattern(reading->regex).step_group) {
            return;
        }
        if (last > 0 && early.start >= last) {
            fail("objective.stop_after ends each trial by then, at reading {}", last);
        }
    });
    read("factor", early.rule == Rule::asha,
         [&](const Yaml& node) { early.factor = to_integer(node, 2, largest_factor); });
    read("min_trials", early.rule == Rule::median,
         [&](const Yaml& node) { early.min_trials = to_integer(node, 1, Spec::most_trials); });
    read("margin", early.rule == Rule::slower, [&](const Yaml& node) {
        early.margin = to_number(node).number();
        if (early.margin < 0) {
            fail("it is a share of the best time, such as 0.1, and cannot be negative");
        }
    });
}

void read_budget(const Section& section, Spec& spec) {
    Budget& budget = spec.budget;
    section.read("time", [&](const Yaml& node) { budget.time = to_duration(node); });
    section.read("gpu_hours", [&](const Yaml& node) {
        budget.gpu_hours = to_number(node).number();
        if (*budget.gpu_hours <= 0) {
            fail("it must be above zero");
        }
        const auto* const local = std::get_if<LocalSettings>(&spec.job);
        if (local != nullptr && local->gpus.empty() && !section.mistakes().mention("job")) {
            fail("a local job's GPUs are counted from job.local.gpus; list them there");
        }
    });
    section.read("target", [&](const Yaml& node) { budget.target = to_number(node).number(); });
    section.read("patience", [&](const Yaml& node) {
        budget.patience = static_cast<int>(to_integer(node, 1, Spec::most_trials));
    });
}

} // namespace

std::int64_t StopEarly::milestone_after(std::int64_t step) const {
    std::int64_t rung = start;
    while (rule == Rule::asha && rung <= step) {
        rung *= factor;
    }
    const std::int64_t next = step + std::max<std::int64_t>(1, step / 8);
    return rung > step ? std::min(next, rung) : next;
}

void read_stopping(const Section& top, Spec& spec) {
    top.read("stop_early", [&](const Yaml& node) {
        if (node.is_map() && !node.entries.empty()) {
            read_settings(Section(node, "stop_early",
                                  {"rule", "start", "factor", "min_trials", "margin"},
                                  top.mistakes()),
                          spec);
        } else if (!node.is_map()) {
            read_rule(node, top.mistakes(), spec);
        }
    });
    top.read("budget", [&](const Yaml& node) {
        read_budget(
            Section(node, "budget", {"time", "gpu_hours", "target", "patience"}, top.mistakes()),
            spec);
    });
}

} // namespace ztune
