#include "report/shared_text.hpp"

#include "metrics/objective.hpp"
#include "report/metric_changes.hpp"
#include "util/files.hpp"
#include "util/masking.hpp"
#include "util/numbers.hpp"
#include "util/unicode.hpp"

#include <cmath>

namespace ztune {
namespace {

bool is_important(const Insights::ParameterImportance& one) {
    return one.share >= Insights::min_importance;
}

std::string value_cell(const Value* value) {
    return value != nullptr ? safe_for_display(value->text()) : "-";
}

/// Returns why a later attempt replaced this run.
std::string rerun_line(const Trial& trial, const Run& run) {
    std::string_view why = "had a gap in its log";
    if (run.failure && run.retried) {
        why = "failed";
    } else if (run.failure) {
        why = exceeded_auto_walltime(trial, run) ? "hit its estimated time limit" : "was lost";
    }
    return fmt::format("was rerun because attempt {} {}: {}", run.attempt, why,
                       safe_for_display(run.message()));
}

} // namespace

std::string run_label(const Trial& trial, const Run& run) {
    return fmt::format("trial {}", trial.number) +
           (run.repeat > 0 ? fmt::format(", repeat {}", run.repeat) : "");
}

std::string study_status_text(const StudySummary& summary) {
    Strings counts;
    for (const RunState state : {RunState::complete, RunState::pruned, RunState::failed,
                                 RunState::cancelled, RunState::running, RunState::queued}) {
        if (summary.count(state) > 0) {
            counts.push_back(fmt::format("{} {}", summary.count(state), name_of(state)));
        }
    }
    return fmt::format(
        "{}: {}{}", summary.state,
        summary.end_reason.empty()
            ? fmt::format("{} of {} trials started", summary.trials.size(), summary.planned_trials)
            : safe_for_display(summary.end_reason),
        counts.empty() ? "" : " (" + join(counts, ", ") + ")");
}

std::string heading_line(const StudySummary& summary) {
    return fmt::format("Study {} is {}.", safe_for_display(summary.study),
                       study_status_text(summary));
}

std::string best_result_line(const StudySummary& summary) {
    if (summary.best) {
        const Trial& best = summary.best_trial();
        const Objective& objective = summary.spec.objective;
        return fmt::format(
            "Best: {} (trial {}, {}{})",
            format_with_unit(summary.reported_value(best), summary.unit, summary.digits),
            best.number, name_of(objective.direction),
            has_custom_name(objective) ? " " + safe_for_display(objective.name) : "");
    }
    if (summary.confirmed) {
        return "Every leading trial failed or was disqualified when it ran again.";
    }
    if (std::ranges::any_of(summary.trials, [](const Trial& trial) {
            return trial.run().value && !trial.run().has_reliable_value();
        })) {
        return "No trial has a reliable value.";
    }
    return summary.count(RunState::complete) > 0
               ? fmt::format("No trial stayed within the bounds of the metrics{}.",
                             summary.spec.constraints.empty() ? "" : " and the constraints")
               : "No trial has succeeded.";
}

Strings best_outputs(const StudySummary& summary) {
    Strings paths = summary.best ? summary.best_trial().run().outputs : Strings{};
    std::ranges::transform(paths, paths.begin(), safe_for_display);
    return paths;
}

std::string cost_line(const StudySummary& summary) {
    const GpuCost& cost = summary.cost;
    if (cost.gpu_hours <= 0) {
        return "";
    }
    const auto hours = [](double count) {
        return fmt::format("{:.{}f}", count, count < 1 ? 4 : 1);
    };
    return fmt::format("GPU-hours: {} spent{}.", hours(cost.gpu_hours),
                       cost.gpu_hours_saved > 0 ? ", and about " + hours(cost.gpu_hours_saved) +
                                                      " saved by stopping early"
                                                : "");
}

std::string queue_line(const StudySummary& summary) {
    const JobTimes& times = summary.times;
    const bool has_queue = times.requested || summary.spec.traits.has_queue;
    return has_queue && times.used + times.queued > Duration::zero()
               ? fmt::format("Jobs ran for {} and were queued for {}.", format_duration(times.used),
                             format_duration(times.queued))
               : "";
}

std::string time_request_line(const StudySummary& summary) {
    const JobTimes& times = summary.times;
    const Duration requested = times.requested.value_or(Duration());
    if (requested <= Duration::zero()) {
        return "";
    }
    const double share = to_seconds(times.used_of_requested) / to_seconds(requested);
    std::string line =
        fmt::format("Of the {} that they requested, they used {} ({}).", format_duration(requested),
                    format_duration(times.used_of_requested),
                    share < 0.001 ? "under 0.1%" : format_percent(share));
    if (times.walltime_reruns == 0) {
        return line;
    }
    return fmt::format("{} {} {} run again.", line, times.walltime_reruns,
                       times.walltime_reruns == 1
                           ? "job hit its estimated time limit and was"
                           : "jobs hit their estimated time limits and were");
}

std::string node_effect_line(const NodeEffect& effect) {
    const double size = round_to_digits(std::abs(effect.change) * (effect.relative ? 100 : 1), 2);
    const std::string change = fmt::format("about {:g}{} {}", size, effect.relative ? "%" : "",
                                           effect.change > 0 ? "worse" : "better");
    const std::string node = excerpt(effect.node);
    if (effect.kind == NodeEffect::Kind::node) {
        return fmt::format("The {} values from node {} are {} than their parameters explain, so "
                           "the ranking may be wrong. Run the jobs only on nodes of the same kind.",
                           effect.jobs, node, change);
    }
    return fmt::format(
        "Trials that overlapped on node {}{} are {} than their parameters explain. On average, "
        "these {} jobs shared their node with {:.1f} others, and the remaining jobs with {:.1f}. "
        "Lower parallel, or give each job a node of its own.",
        node, effect.nodes > 1 ? fmt::format(" and {} more", effect.nodes - 1) : "", change,
        effect.jobs, effect.neighbours, effect.other_neighbours);
}

std::string importance_line(const StudySummary& summary, const Insights& insights) {
    constexpr std::size_t max_names = 10;
    if (!summary.best || summary.spec.space.size() == 1 || insights.identical_values) {
        return "";
    }
    Strings names;
    for (const Insights::ParameterImportance& one : insights.importances) {
        if (!is_important(one) && one.parameter != insights.failure_parameter) {
            names.push_back(one.parameter);
        }
    }
    if (names.empty()) {
        return insights.importance_caveat;
    }
    return fmt::format("Little or no effect was seen from {}.{}{}",
                       names.size() > max_names
                           ? fmt::format("the other {} parameters", names.size())
                           : join(names, ", "),
                       insights.importance_caveat.empty() ? "" : " ", insights.importance_caveat);
}

std::string run_problem(const Spec& spec, const Trial& trial, const Run& run,
                        const fs::path& logs) {
    if (run.failure) {
        const std::string log = display_path(logs / log_file_name(trial.number, run));
        return safe_for_display(fmt::format("{}: {}{}", name_of(run.failure->reason),
                                            run.failure->message,
                                            run.has_log ? " (" + log + ")" : ""));
    }
    const std::string reason = run.value ? spec.ranking().exclusion_reason(trial, run) : "";
    return reason.empty() ? "" : "cannot be the best: " + safe_for_display(reason);
}

Strings problem_lines(const StudySummary& summary) {
    Strings lines;
    for (const Trial& trial : summary.trials) {
        for (const Run& run : trial.runs) {
            const std::string label = run_label(trial, run) + ": ";
            const std::string line = run_problem(summary.spec, trial, run, summary.logs);
            const bool has_gap = run.value && !run.has_reliable_value();
            // Gaps are listed under the caveats, and a repeat's broken bound in the finalist table.
            const bool reported_elsewhere =
                has_gap || (run.value && run.repeat > 0 && summary.find_finalist(trial) != nullptr);
            if ((run.failure || has_gap) && &run != trial.last_attempt(run.repeat)) {
                lines.push_back(label + rerun_line(trial, run));
            } else if (!line.empty() && !reported_elsewhere) {
                lines.push_back(label + line);
            }
            if ((run.value || run.state == RunState::pruned) && !run.prune_reason.empty()) {
                lines.push_back(label + (run.value ? "" : "pruned: ") +
                                safe_for_display(replace_all(run.prune_reason, "\n", "; ")));
            }
        }
    }
    return lines;
}

TextTable best_params_table(const StudySummary& summary) {
    TextTable table{{"parameter", "best"}};
    if (summary.baseline) {
        table[0].emplace_back("baseline");
    }
    for (const auto& [name, value] : summary.best_trial().point.values) {
        table.push_back({safe_for_display(name), safe_for_display(value.text())});
        if (summary.baseline) {
            table.back().push_back(value_cell(summary.baseline_trial().point.find(name)));
        }
    }
    return table;
}

TextTable metric_table(const StudySummary& summary) {
    const bool compared = summary.baseline && summary.baseline != summary.best;
    TextTable table{{"metric", "best", "baseline", "change"}};
    for (const MetricChange& one : metric_changes(summary)) {
        table.push_back({safe_for_display(one.metric->name),
                         format_with_unit(one.best, one.unit, one.digits),
                         format_with_unit(one.baseline, one.unit, one.digits),
                         one.brief.empty() ? "-" : one.brief});
    }
    for (Strings& row : table) {
        row.resize(compared ? 4 : 2);
    }
    return table;
}

TextTable importance_table(const Insights& insights) {
    TextTable table{{"parameter", "importance"}};
    for (const Insights::ParameterImportance& one : insights.importances) {
        if (is_important(one) && insights.importances.size() > 1) {
            table.push_back({one.parameter, fmt::format("{:.0f}%", one.share * 100)});
        }
    }
    return table;
}

TextTable finalist_table(const StudySummary& summary) {
    if (!summary.confirmed) {
        return {};
    }
    const auto text_of = [&](double value) { return format_value(value, summary.digits); };
    TextTable table{{summary.confirmed->settled_by_trials ? "trials like" : "run again",
                     column_title("mean", summary.unit), "values", ""}};
    for (const FinalistSummary& one : summary.confirmed->finalists) {
        Strings values;
        std::ranges::transform(one.values, std::back_inserter(values), text_of);
        table.push_back({fmt::format("trial {}", one.trial),
                         one.values.empty() ? "-" : text_of(mean_of(one.values)),
                         excerpt(join(values, " "), 200),
                         one.disqualification.empty()
                             ? ""
                             : "cannot be the best: " + safe_for_display(one.disqualification)});
    }
    return table;
}

TextTable trial_table(const StudySummary& summary) {
    TextTable table{{"trial", "state", column_title(summary.spec.objective.name, summary.unit)}};
    for (const Parameter& parameter : summary.spec.space) {
        table[0].push_back(safe_for_display(parameter.name));
    }
    for (const Metric& metric : summary.spec.metrics) {
        table[0].push_back(column_title(metric.name, metric_unit(metric, summary.units)));
    }
    for (const Trial& trial : summary.trials) {
        const Run& run = trial.run();
        const bool counts = summary.disqualification(trial).empty();
        Strings row{std::to_string(trial.number),
                    std::string(counts ? name_of(run.state) : "disqualified"),
                    format_value(run.value, summary.digits)};
        std::ranges::transform(parameter_values(summary.spec.space, trial.point),
                               std::back_inserter(row), value_cell);
        for (const Metric& metric : summary.spec.metrics) {
            row.push_back(format_value(metric_value_in(run.metrics, metric.name)));
        }
        table.push_back(std::move(row));
    }
    return table;
}

} // namespace ztune
