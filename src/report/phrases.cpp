#include "report/phrases.hpp"

#include "report/columns.hpp"
#include "study/standings.hpp"
#include "util/files.hpp"
#include "util/numbers.hpp"
#include "util/unicode.hpp"

#include <cmath>

namespace ztune {
namespace {

bool matters(const Insights::Importance& one) {
    return one.share >= Insights::least_share;
}

std::string cell_of(const Value* value) {
    return value != nullptr ? printable(value->text()) : "-";
}

std::string better_or_worse(double share) {
    return percent(std::abs(share)) + (share >= 0 ? " better" : " worse");
}

std::string confirmed_gain(const Confirmed& confirmed, const std::string& against, bool worse) {
    if (!confirmed.gain) {
        return "No gain over " + against +
               ", is confirmed: it gave no new values, or breaks a constraint.";
    }
    const Gain& gain = *confirmed.gain;
    const std::string interval =
        gain.interval ? fmt::format("; {:.0f}% interval {} to {}", Gain::confidence * 100,
                                    percent(gain.interval->first), percent(gain.interval->second))
                      : "";
    const std::string word = worse ? "worse" : "better";
    const std::string size = gain.share ? better_or_worse(*gain.share) : word;
    if (gain.real || worse) {
        return fmt::format("That is {} than {}{}.", size, against, interval);
    }
    const bool once = std::ranges::all_of(
        confirmed.finalists, [](const Confirmed::Finalist& one) { return one.values.size() < 2; });
    return fmt::format("{} {}: it measured {}{}.",
                       once ? "One repeat cannot tell a gain from the noise; set confirm to 3 or "
                              "more. Compare"
                            : "That is within the noise of",
                       against, size, interval);
}

} // namespace

std::string shown(const std::optional<double>& value) {
    if (!value) {
        return "-";
    }
    return fmt::format("{:.{}g}", *value, std::abs(*value) >= 1e4 ? 12 : 7);
}

std::string percent(double share) {
    return fmt::format("{:.1f}%", share * 100);
}

std::string label_of(const Trial& trial, const Run& run) {
    return fmt::format("trial {}", trial.number) +
           (run.repeat > 0 ? fmt::format(", repeat {}", run.repeat) : "");
}

std::string standing_of(const Summary& summary) {
    Strings counts;
    for (const State state : {State::complete, State::pruned, State::failed, State::cancelled,
                              State::running, State::queued}) {
        if (summary.count(state) > 0) {
            counts.push_back(fmt::format("{} {}", summary.count(state), name_of(state)));
        }
    }
    return fmt::format(
        "{}: {}{}", summary.state,
        summary.ending.empty()
            ? fmt::format("{} of {} trials begun", summary.trials.size(), summary.planned_trials)
            : printable(summary.ending),
        counts.empty() ? "" : " (" + join(counts, ", ") + ")");
}

std::string heading_line(const Summary& summary) {
    return fmt::format("Study {} is {}.", printable(summary.study), standing_of(summary));
}

std::string answer_line(const Summary& summary) {
    if (summary.best) {
        const Trial& best = summary.trials[*summary.best];
        return fmt::format("Best: {} (trial {}, {})", shown(summary.value_of(best)), best.number,
                           name_of(summary.spec.objective.direction));
    }
    if (summary.confirmed) {
        return "No trial held up when it was run again.";
    }
    return summary.count(State::complete) > 0
               ? fmt::format("No trial kept within the bounds of the metrics{}.",
                             summary.spec.constraints.empty() ? "" : " and the constraints")
               : "No trial has succeeded.";
}

std::string gain_line(const Summary& summary) {
    if (!summary.best) {
        return "";
    }
    if (summary.confirmed && !summary.confirmed->has_winner) {
        return "No leader held up when it was run again. This is the best of the rest, and is not "
               "confirmed.";
    }
    if (!summary.baseline) {
        return summary.trials[0].baseline
                   ? "There is no gain to report, as the baseline (trial 0) has no value."
                   : "There is no baseline: give every parameter a default to see the gain.";
    }
    const Spec& spec = summary.spec;
    const Trial& baseline = summary.trials[*summary.baseline];
    const auto loss = [&](const Trial& trial) {
        return loss_of(spec, summary.value_of(trial).value_or(0));
    };
    if (summary.baseline == summary.best) {
        const bool barred = std::ranges::any_of(summary.trials, [&](const Trial& trial) {
            return trial.run().value && !can_win(spec, trial) && loss(trial) < loss(baseline);
        });
        return fmt::format("That is the baseline: no trial improved on the defaults{}.",
                           barred ? " within the bounds and constraints" : "");
    }
    const std::string against = fmt::format("the baseline, {} (trial {})",
                                            shown(summary.value_of(baseline)), baseline.number);
    const std::string flaw = objection(spec, baseline, baseline.run());
    const std::string why =
        flaw.empty() ? "" : " The baseline cannot win: " + printable(flaw) + ".";
    if (summary.confirmed) {
        const bool worse = loss(summary.trials[*summary.best]) > loss(baseline);
        return confirmed_gain(*summary.confirmed, against, worse) + why;
    }
    return (summary.improvement
                ? fmt::format("That is {} than {}.", better_or_worse(*summary.improvement), against)
                : "Compare " + against + ".") +
           why;
}

std::string noise_line(const Summary& summary) {
    if (!summary.best || summary.confirmed) {
        return "";
    }
    if (summary.spec.confirm > 0 && summary.ending.empty()) {
        return "That is not confirmed yet.";
    }
    if (summary.improvement.value_or(0) <= 0) {
        return "";
    }
    return fmt::format("The gain has not been checked against noise{}.",
                       summary.spec.confirm > 0 ? "" : ": add 'confirm: 3' to the spec for that");
}

std::string cost_line(const Summary& summary) {
    const Cost& cost = summary.cost;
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

std::string queue_line(const Summary& summary) {
    const Times& times = summary.times;
    const bool has_queue =
        times.requested || !std::holds_alternative<LocalSettings>(summary.spec.job);
    return has_queue && times.used + times.queued > Duration::zero()
               ? fmt::format("Jobs ran for {} and were queued for {}.", format_duration(times.used),
                             format_duration(times.queued))
               : "";
}

std::string request_line(const Summary& summary) {
    const Times& times = summary.times;
    const Duration requested = times.requested.value_or(Duration());
    if (requested <= Duration::zero()) {
        return "";
    }
    const double share = to_seconds(times.used_of_requested) / to_seconds(requested);
    std::string line = fmt::format(
        "Of the {} that they requested, they used {} ({}).", format_duration(requested),
        format_duration(times.used_of_requested), share < 0.001 ? "under 0.1%" : percent(share));
    if (times.short_guesses == 0) {
        return line;
    }
    return fmt::format("{} {} {} run again.", line, times.short_guesses,
                       times.short_guesses == 1 ? "job hit its guessed time limit and was"
                                                : "jobs hit their guessed time limits and were");
}

std::string node_line(const NodeEffect& effect) {
    const double size = round_to_digits(std::abs(effect.change) * (effect.relative ? 100 : 1), 2);
    const std::string change = fmt::format("about {:g}{} {}", size, effect.relative ? "%" : "",
                                           effect.change > 0 ? "worse" : "better");
    const std::string node = excerpt(effect.node);
    if (effect.kind == NodeEffect::Kind::node) {
        return fmt::format("The {} values from node {} are {} than their parameters explain, so "
                           "the ranking is in doubt: keep the jobs to nodes that are alike.",
                           effect.jobs, node, change);
    }
    return fmt::format(
        "Trials that overlapped on node {}{} are {} than their parameters explain: {} ran beside "
        "{:.1f} others on average, and the rest beside {:.1f}. Lower parallel, or give each job a "
        "node of its own.",
        node, effect.nodes > 1 ? fmt::format(" and {} more", effect.nodes - 1) : "", change,
        effect.jobs, effect.neighbours, effect.usual_neighbours);
}

Strings node_lines(const Insights& insights) {
    Strings lines;
    std::ranges::transform(insights.node_effects, std::back_inserter(lines), node_line);
    return lines;
}

std::string importance_line(const Summary& summary, const Insights& insights) {
    constexpr std::size_t most_names = 10;
    if (!summary.best || summary.spec.space.size() == 1) {
        return "";
    }
    Strings names;
    for (const Insights::Importance& one : insights.importances) {
        if (!matters(one) && one.parameter != insights.fails_by) {
            names.push_back(one.parameter);
        }
    }
    if (names.empty()) {
        return insights.caveat;
    }
    return fmt::format("Little or no effect was seen from {}.{}{}",
                       names.size() > most_names
                           ? fmt::format("the other {} parameters", names.size())
                           : join(names, ", "),
                       insights.caveat.empty() ? "" : " ", insights.caveat);
}

std::string trouble(const Spec& spec, const Trial& trial, const Run& run, const fs::path& logs) {
    if (run.failure) {
        const std::string log = display_path(logs / log_file_name(trial.number, run));
        return printable(fmt::format("{}: {}{}", name_of(run.failure->reason), run.failure->message,
                                     run.has_log ? " (" + log + ")" : ""));
    }
    const std::string bound = run.value ? objection(spec, trial, run) : "";
    return bound.empty() ? "" : "cannot be the best: " + printable(bound);
}

Strings trouble_lines(const Summary& summary) {
    Strings lines;
    for (const Trial& trial : summary.trials) {
        for (const Run& run : trial.runs) {
            const std::string label = label_of(trial, run) + ": ";
            const std::string line = trouble(summary.spec, trial, run, summary.logs);
            if (run.failure && &run != trial.last_of(run.repeat)) {
                lines.push_back(fmt::format("{}run again, as attempt {} {}: {}", label, run.attempt,
                                            outran_guess(trial, run) ? "hit its guessed time limit"
                                                                     : "was lost",
                                            printable(run.failure->message)));
            } else if (!line.empty()) {
                lines.push_back(label + line);
            }
            if ((run.value || run.state == State::pruned) && !run.message().empty()) {
                lines.push_back(label + (run.value ? "" : "pruned: ") + printable(run.message()));
            }
        }
    }
    return lines;
}

Table settings_table(const Summary& summary) {
    Table table{{"parameter", "best"}};
    if (summary.baseline) {
        table[0].emplace_back("baseline");
    }
    for (const auto& [name, value] : summary.trials.at(summary.best.value_or(0)).point.values) {
        table.push_back({printable(name), printable(value.text())});
        if (summary.baseline) {
            table.back().push_back(cell_of(summary.trials[*summary.baseline].point.find(name)));
        }
    }
    return table;
}

Table importance_table(const Insights& insights) {
    Table table{{"parameter", "importance"}};
    for (const Insights::Importance& one : insights.importances) {
        if (matters(one) && insights.importances.size() > 1) {
            table.push_back({one.parameter, fmt::format("{:.0f}%", one.share * 100)});
        }
    }
    return table;
}

Table finalist_table(const Confirmed& confirmed) {
    Table table{{"run again", "mean", "values", ""}};
    for (const Confirmed::Finalist& one : confirmed.finalists) {
        Strings values;
        std::ranges::transform(one.values, std::back_inserter(values), shown);
        table.push_back({fmt::format("trial {}", one.trial),
                         one.values.empty() ? "-" : shown(mean_of(one.values)),
                         excerpt(join(values, " "), 200),
                         one.flaw.empty() ? "" : "cannot be the best: " + printable(one.flaw)});
    }
    return table;
}

Table trial_table(const Summary& summary) {
    Table table{{"trial", "state", "value"}};
    for (const Parameter& parameter : summary.spec.space) {
        table[0].push_back(printable(parameter.name));
    }
    for (const Metric& metric : summary.spec.metrics) {
        table[0].push_back(printable(metric.name));
    }
    for (const Trial& trial : summary.trials) {
        const Run& run = trial.run();
        Strings row{std::to_string(trial.number), std::string(name_of(run.state)),
                    shown(run.value)};
        std::ranges::transform(values_in(summary.spec.space, trial.point), std::back_inserter(row),
                               cell_of);
        for (const Metric& metric : summary.spec.metrics) {
            const auto found = run.metrics.find(metric.name);
            row.push_back(shown(found != run.metrics.end() ? found->second : std::nullopt));
        }
        table.push_back(std::move(row));
    }
    return table;
}

} // namespace ztune
