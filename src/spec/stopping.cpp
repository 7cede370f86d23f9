#include "spec/pattern.hpp"
#include "spec/readers.hpp"

namespace ztune {
namespace {

using PruningRule = StopEarly::Rule;

constexpr std::int64_t max_start_step = 1'000'000'000'000;
constexpr std::int64_t max_asha_factor = 1000;

void read_pruning_rule(const Yaml& node, const Diagnostics& diagnostics, Spec& spec) {
    StopEarly& early = spec.stop_early;
    early.rule =
        static_cast<PruningRule>(to_keyword_index(node, {"none", "median", "asha", "slower"}));
    const Objective& objective = spec.objective;
    if (early.uses_curves() && !objective.pattern && !diagnostics.any_mentions("objective")) {
        fail("this rule compares readings during the run, so it needs objective.regex{}",
             objective.duration ? "; for 'source: duration' use slower" : "");
    }
    if (early.rule == PruningRule::slower && objective.direction == Direction::maximize &&
        objective.value.text() == "reading") {
        fail("slower is for an objective that is a time to minimize; use median or asha");
    }
}

void read_pruning_settings(const SpecSection& section, Spec& spec) {
    StopEarly& early = spec.stop_early;
    const std::size_t errors_before = section.diagnostics().error_count();
    section.require("rule", "median, asha or slower", [&](const Yaml& node) {
        read_pruning_rule(node, section.diagnostics(), spec);
    });
    const bool has_rule =
        section.diagnostics().error_count() == errors_before && early.rule != PruningRule::none;
    const auto read = [&](std::string_view key, bool applies, const SpecSection::Reader& reader) {
        section.read(key, [&](const Yaml& node) {
            if (has_rule && !applies) {
                fail("the rule {} has no such setting", lower(section.find("rule")->text));
            }
            reader(node);
        });
    };
    read("start", early.uses_curves(), [&](const Yaml& node) {
        early.start = to_integer(node, 1, max_start_step);
        const std::int64_t last = spec.objective.stop_after();
        // If the regex has a `step` group, `start` counts the log's steps instead of readings.
        const auto& pattern = spec.objective.pattern;
        if (pattern && !pattern->regex.empty() && compile_pattern(pattern->regex).step_group) {
            return;
        }
        if (last > 0 && early.start >= last) {
            fail("it must be less than objective.stop_after, which ends each trial at reading {}",
                 last);
        }
    });
    read("factor", early.rule == PruningRule::asha,
         [&](const Yaml& node) { early.factor = to_integer(node, 2, max_asha_factor); });
    read("min_trials", early.rule == PruningRule::median,
         [&](const Yaml& node) { early.min_trials = to_integer(node, 1, Spec::max_trials); });
    read("margin", early.rule == PruningRule::slower, [&](const Yaml& node) {
        early.margin = to_number(node).number();
        if (early.margin < 0) {
            fail("it is a fraction of the best time, such as 0.1, and cannot be negative");
        }
    });
}

void read_budget(const SpecSection& section, Spec& spec) {
    Budget& budget = spec.budget;
    section.read("time", [&](const Yaml& node) { budget.time = to_duration(node); });
    section.read("gpu_hours", [&](const Yaml& node) {
        budget.gpu_hours = to_number(node).number();
        if (*budget.gpu_hours <= 0) {
            fail("it must be above zero");
        }
        if (!spec.traits.counts_gpus && !section.diagnostics().any_mentions("job")) {
            fail("a local job's GPUs are counted from job.local.gpus; list them there");
        }
    });
    section.read("target", [&](const Yaml& node) { budget.target = to_number(node).number(); });
    section.read("patience", [&](const Yaml& node) {
        budget.patience = static_cast<int>(to_integer(node, 1, Spec::max_trials));
    });
}

} // namespace

std::int64_t StopEarly::next_report_step(std::int64_t step) const {
    std::int64_t rung = start;
    while (rule == Rule::asha && rung <= step) {
        rung *= factor;
    }
    const std::int64_t next = step + std::max<std::int64_t>(1, step / 8);
    return rung > step ? std::min(next, rung) : next;
}

void read_stopping(const SpecSection& top, Spec& spec) {
    top.read("stop_early", [&](const Yaml& node) {
        if (node.is_map() && !node.entries.empty()) {
            read_pruning_settings(SpecSection(node, "stop_early",
                                              {"rule", "start", "factor", "min_trials", "margin"},
                                              top.diagnostics()),
                                  spec);
        } else if (!node.is_map()) {
            read_pruning_rule(node, top.diagnostics(), spec);
        }
    });
    top.read("budget", [&](const Yaml& node) {
        read_budget(SpecSection(node, "budget", {"time", "gpu_hours", "target", "patience"},
                                top.diagnostics()),
                    spec);
    });
}

} // namespace ztune
