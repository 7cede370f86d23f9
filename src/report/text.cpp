#include "report/writers.hpp"
#include "study/standings.hpp"
#include "util/files.hpp"
#include "util/unicode.hpp"

#include <cmath>

namespace ztune {
namespace {

using Table = std::vector<Strings>;

std::string shown(const std::optional<double>& value) {
    if (!value) {
        return "-";
    }
    return fmt::format("{:.{}g}", *value, std::abs(*value) >= 1e4 ? 12 : 7);
}

std::size_t width_of(std::string_view text) {
    return static_cast<std::size_t>(
        std::ranges::count_if(text, [](char c) { return !is_continuation(c); }));
}

std::string laid_out(Table table, std::string_view indent) {
    std::vector<std::size_t> widths;
    for (Strings& row : table) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t i = 0; i < row.size(); ++i) {
            row[i] = printable(row[i]);
            widths[i] = std::max(widths[i], width_of(row[i]));
        }
    }
    std::string text;
    for (const Strings& row : table) {
        std::string line(indent);
        for (std::size_t i = 0; i < row.size(); ++i) {
            line.append(row[i]).append(widths[i] - width_of(row[i]) + 2, ' ');
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    return text;
}

std::string value_in(const Trial& trial, const std::string& parameter) {
    const Value* const value = trial.point.find(parameter);
    return value != nullptr ? value->text() : "-";
}

std::string heading(const Summary& summary) {
    Strings counts;
    for (const State state : {State::complete, State::pruned, State::failed, State::cancelled,
                              State::running, State::queued}) {
        if (summary.count(state) > 0) {
            counts.push_back(fmt::format("{} {}", summary.count(state), name_of(state)));
        }
    }
    return fmt::format(
        "Study {} is {}: {}{}.\n", printable(summary.study), summary.state,
        summary.ending.empty()
            ? fmt::format("{} of {} trials begun", summary.trials.size(), summary.planned_trials)
            : summary.ending,
        counts.empty() ? "" : " (" + join(counts, ", ") + ")");
}

std::string confirmed_gain(const Confirmed& confirmed, const std::string& against) {
    if (!confirmed.gain) {
        return "No gain over " + against +
               ", is confirmed: it gave no new values, or breaks a constraint.";
    }
    const Gain& gain = *confirmed.gain;
    const std::string interval =
        gain.interval ? fmt::format("; {:.0f}% interval {:.1f}% to {:.1f}%", Gain::confidence * 100,
                                    gain.interval->first * 100, gain.interval->second * 100)
                      : "";
    const std::string size = gain.share ? fmt::format("{:.1f}% {}", std::abs(*gain.share) * 100,
                                                      *gain.share >= 0 ? "better" : "worse")
                                        : "better";
    if (gain.real || gain.share.value_or(0) < 0) {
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

std::string finalist_table(const Confirmed& confirmed) {
    Table table{{"run again", "mean", "values"}};
    for (const Confirmed::Finalist& one : confirmed.finalists) {
        Strings values;
        std::ranges::transform(one.values, std::back_inserter(values), shown);
        table.push_back({fmt::format("trial {}", one.trial),
                         one.values.empty() ? "-" : shown(mean_of(one.values)),
                         excerpt(join(values, " "), 200),
                         one.flaw.empty() ? "" : "cannot be the best: " + one.flaw});
    }
    return laid_out(table, "");
}

std::string gain(const Summary& summary, const Trial& best, const Trial* baseline) {
    if (summary.confirmed && !summary.confirmed->has_winner) {
        return "No leader held up when it was run again. This is the best of the rest, and is not "
               "confirmed.";
    }
    if (baseline == nullptr) {
        return summary.trials[0].baseline
                   ? "There is no gain to report, as the baseline (trial 0) has no value."
                   : "There is no baseline: give every parameter a default to see the gain.";
    }
    if (baseline == &best) {
        return "That is the baseline: no trial improved on the defaults.";
    }
    const std::string against = fmt::format("the baseline, {} (trial {})",
                                            shown(summary.value_of(*baseline)), baseline->number);
    if (summary.confirmed) {
        return confirmed_gain(*summary.confirmed, against);
    }
    if (!summary.improvement) {
        return "Compare " + against + ".";
    }
    return fmt::format("That is {:.1f}% {} than {}.", std::abs(*summary.improvement) * 100,
                       *summary.improvement >= 0 ? "better" : "worse", against);
}

std::string answer(const Summary& summary) {
    if (!summary.best && summary.confirmed) {
        return "No trial held up when it was run again.\n";
    }
    if (!summary.best) {
        return summary.count(State::complete) > 0
                   ? fmt::format("No trial kept within the bounds of the metrics{}.\n",
                                 summary.spec.constraints.empty() ? "" : " and the constraints")
                   : "No trial has succeeded.\n";
    }
    const Trial& best = summary.trials[*summary.best];
    const Trial* const baseline = summary.baseline ? &summary.trials[*summary.baseline] : nullptr;
    Table table;
    for (const auto& [name, value] : best.point.values) {
        table.push_back({name, value.text()});
        if (baseline != nullptr && value_in(*baseline, name) != value.text()) {
            table.back().push_back("(was " + value_in(*baseline, name) + ")");
        }
    }
    return fmt::format("Best: {} (trial {}, {})\n{}{}\n", shown(summary.value_of(best)),
                       best.number, name_of(summary.spec.objective.direction),
                       laid_out(table, "  "), gain(summary, best, baseline));
}

std::string cost_line(const Cost& cost) {
    const auto hours = [](double count) {
        return fmt::format("{:.{}f}", count, count < 1 ? 4 : 1);
    };
    return fmt::format("GPU-hours: {} spent{}.\n", hours(cost.gpu_hours),
                       cost.gpu_hours_saved > 0 ? ", and about " + hours(cost.gpu_hours_saved) +
                                                      " saved by stopping early"
                                                : "");
}

std::string trial_table(const Summary& summary) {
    Table table{{"trial", "state", "value"}};
    for (const Parameter& parameter : summary.spec.space) {
        table[0].push_back(parameter.name);
    }
    for (const Metric& metric : summary.spec.metrics) {
        table[0].push_back(metric.name);
    }
    for (const Trial& trial : summary.trials) {
        const Run& run = trial.run();
        Strings row{std::to_string(trial.number), std::string(name_of(run.state)),
                    shown(run.value)};
        for (const Parameter& parameter : summary.spec.space) {
            row.push_back(value_in(trial, parameter.name));
        }
        for (const Metric& metric : summary.spec.metrics) {
            const auto found = run.metrics.find(metric.name);
            row.push_back(shown(found != run.metrics.end() ? found->second : std::nullopt));
        }
        if (summary.best && &trial == &summary.trials[*summary.best]) {
            row.emplace_back("<- best");
        }
        table.push_back(std::move(row));
    }
    return laid_out(table, "");
}

std::string label_of(const Trial& trial, const Run& run) {
    return fmt::format("trial {}", trial.number) +
           (run.repeat > 0 ? fmt::format(", repeat {}", run.repeat) : "");
}

/// Why a run that has ended cannot be the best, if it cannot.
std::string trouble(const Spec& spec, const Trial& trial, const Run& run, const fs::path& logs) {
    if (run.failure) {
        const std::string log = display_path(logs / log_file_name(trial.number, run));
        return fmt::format("{}: {}{}", name_of(run.failure->reason), run.failure->message,
                           run.has_log ? " (" + log + ")" : "");
    }
    const std::string bound = run.value ? objection(spec, trial, run) : "";
    return bound.empty() ? "" : "cannot be the best: " + bound;
}

} // namespace

std::string write_text(const Summary& summary) {
    std::string text = heading(summary) + "\n" + answer(summary);
    if (summary.confirmed) {
        text += "\n" + finalist_table(*summary.confirmed);
    } else if (summary.spec.confirm > 0 && summary.best && summary.ending.empty()) {
        text += "That is not confirmed yet.\n";
    }
    if (summary.cost.gpu_hours > 0) {
        text += cost_line(summary.cost);
    }
    if (!summary.trials.empty()) {
        text += "\n" + trial_table(summary);
    }
    std::string troubles;
    for (const Trial& trial : summary.trials) {
        for (const Run& run : trial.runs) {
            const std::string line = trouble(summary.spec, trial, run, summary.logs);
            if (run.failure && &run != trial.last_of(run.repeat)) {
                troubles +=
                    fmt::format("{}: run again, as attempt {} was lost: {}\n", label_of(trial, run),
                                run.attempt, printable(run.failure->message));
            } else if (!line.empty()) {
                troubles += fmt::format("{}: {}\n", label_of(trial, run), printable(line));
            }
            if (run.value && !run.note.empty()) {
                troubles += fmt::format("{}: {}\n", label_of(trial, run), printable(run.note));
            }
        }
    }
    return troubles.empty() ? text : text + "\n" + troubles;
}

std::string progress_line(const Spec& spec, const Trial& trial, const Run& run, const Trial* best,
                          const fs::path& logs) {
    Strings parts{fmt::format("{}: {}", label_of(trial, run),
                              run.value ? shown(run.value) : std::string(name_of(run.state))),
                  trial.point.describe()};
    if (run.state == State::pruned) {
        parts.push_back(run.note);
    } else if (const std::string line = trouble(spec, trial, run, logs); !line.empty()) {
        parts.push_back(line);
    } else if (best == &trial && run.repeat == 0) {
        parts.emplace_back(trial.baseline ? "(baseline)" : "(best so far)");
    }
    return join(parts, "  ");
}

} // namespace ztune
