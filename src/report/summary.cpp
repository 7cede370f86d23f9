#include "report/summary.hpp"

#include "analysis/confirmation/confirmation.hpp"
#include "metrics/objective.hpp"
#include "platform/registry.hpp"
#include "report/number_text.hpp"

#include <fcntl.h>

#include <cmath>
#include <numeric>

namespace ztune {
namespace {

/// Estimates how long a pruned run would have taken, as the mean duration of the complete runs that
/// took longer than `so_far`. `complete` must be in ascending order.
double expected_full_seconds(double so_far, const std::vector<double>& complete) {
    const auto longer = std::ranges::upper_bound(complete, so_far);
    return longer == complete.end() ? so_far
                                    : std::accumulate(longer, complete.end(), 0.0) /
                                          static_cast<double>(complete.end() - longer);
}

/// A run that has not ended counts until `now`.
GpuCost compute_gpu_cost(const std::vector<Trial>& trials, Time now) {
    GpuCost cost;
    std::vector<double> complete;
    for (const Trial& trial : trials) {
        for (const Run& run : trial.runs) {
            cost.gpu_hours += run.gpu_hours(now);
        }
        if (trial.run().state == RunState::complete) {
            complete.push_back(to_seconds(trial.run().run_time(now)));
        }
    }
    std::ranges::sort(complete);
    for (const Trial& trial : trials) {
        if (const Run& run = trial.run(); run.state == RunState::pruned && run.gpus > 0) {
            const double so_far = to_seconds(run.run_time(now));
            cost.gpu_hours_saved +=
                run.gpus * (expected_full_seconds(so_far, complete) - so_far) / 3600;
        }
    }
    return cost;
}

/// A run that has not ended counts until `now`.
JobTimes sum_job_times(const std::vector<Trial>& trials, Time now) {
    JobTimes times;
    for (const Trial& trial : trials) {
        for (const Run& run : trial.runs) {
            times.used += run.run_time(now);
            if (run.started || !run.job_id.empty()) {
                const Time until = run.started.value_or(run.finished.value_or(now));
                times.queued += std::max(until - run.submitted, Duration::zero());
            }
            if (run.started && run.resources.time) {
                times.requested = times.requested.value_or(Duration()) + *run.resources.time;
                times.used_of_requested += run.run_time(now);
            }
            times.walltime_reruns += static_cast<int>(exceeded_auto_walltime(trial, run));
        }
    }
    return times;
}

Metrics mean_metrics(const Confirmation::Finalist& finalist) {
    Metrics means = finalist.trial->run().metrics;
    for (auto& [name, mean] : means) {
        Repeats values;
        for (const Run* const run : finalist.runs) {
            if (const auto value = metric_value_in(run->metrics, name)) {
                values.push_back(*value);
            }
        }
        mean = values.empty() ? mean : mean_of(values);
    }
    return means;
}

std::string repeat_disqualification(const Spec& spec, const Trial& trial) {
    const Confirmation::Finalist finalist = make_finalist(spec, trial, {});
    return finalist.rejected_in_repeat ? finalist.rejection : "";
}

template <typename Predicate>
std::optional<std::size_t> best_by_first_runs(const StudySummary& summary, Predicate may_win) {
    const std::vector<Trial>& all = summary.trials;
    std::optional<std::size_t> best;
    for (std::size_t i = 0; i < all.size(); ++i) {
        if (summary.spec.ranking().beats(all[i], best ? &all[*best] : nullptr) && may_win(all[i])) {
            best = i;
        }
    }
    return best;
}

void apply_confirmation(StudySummary& summary) {
    const Confirmation confirmation =
        confirmation_state(summary.spec, trial_pointers(summary.trials));
    if (!confirmation.complete) {
        summary.awaits_confirmation = !confirmation.finalists.empty();
        if (summary.spec.confirm_auto) {
            summary.best = best_by_first_runs(summary, [&](const Trial& trial) {
                return repeat_disqualification(summary.spec, trial).empty();
            });
        }
        return;
    }
    ConfirmSummary confirmed{
        {}, confirmation.has_winner, confirmation.gain, confirmation.settled_by_trials};
    for (const Confirmation::Finalist& one : confirmation.finalists) {
        std::vector<int> repeats(one.runs.size());
        std::ranges::transform(one.runs, repeats.begin(), &Run::repeat);
        confirmed.finalists.push_back(
            {one.trial->number, one.values, std::move(repeats), mean_metrics(one), one.rejection});
    }
    const Trial* const best = confirmation.best;
    summary.best = best != nullptr
                       ? std::optional(static_cast<std::size_t>(best - summary.trials.data()))
                       : std::nullopt;
    summary.confirmed = std::move(confirmed);
}

std::optional<double> compute_improvement(const StudySummary& summary, const SpecSource& source) {
    if (!summary.best || !summary.baseline) {
        return std::nullopt;
    }
    const double before = summary.reported_value(summary.baseline_trial()).value_or(0);
    const double after = summary.reported_value(summary.best_trial()).value_or(0);
    const Ranking ranking = summary.spec.ranking();
    const double share = (ranking.loss(before) - ranking.loss(after)) / std::abs(before);
    const bool significant =
        summary.confirmed && summary.confirmed->gain.value_or(Gain{}).significant;
    // A study created before `confirm: auto` existed reports its raw gain until its repeats end.
    const bool needs_proof =
        summary.spec.confirm > 0 && (summary.confirmed || source.confirms_by_default);
    const bool unproven = !significant && (summary.spec.confirm_auto || (needs_proof && share > 0));
    return std::isfinite(share) && !unproven ? std::optional(share) : std::nullopt;
}

int summary_digits(const StudySummary& summary) {
    std::vector<double> values = leading_values(summary.spec, trial_pointers(summary.trials));
    std::vector<double> means;
    const ConfirmSummary confirmed = summary.confirmed.value_or(ConfirmSummary{});
    for (const FinalistSummary& one : confirmed.finalists) {
        if (!one.values.empty()) {
            means.push_back(mean_of(one.values));
        }
    }
    return std::max(distinguishing_digits(std::move(values)),
                    distinguishing_digits(std::move(means)));
}

/// Returns the trial's finalist if its means replace the trial's own values, or else null.
const FinalistSummary* repeated_finalist(const StudySummary& summary, const Trial& trial) {
    const FinalistSummary* const one = summary.find_finalist(trial);
    const bool has_winner = summary.confirmed && summary.confirmed->has_winner;
    return has_winner && one != nullptr && !one->values.empty() ? one : nullptr;
}

} // namespace

const FinalistSummary* StudySummary::find_finalist(const Trial& trial) const {
    if (!confirmed) {
        return nullptr;
    }
    const auto found =
        std::ranges::find(confirmed->finalists, trial.number, &FinalistSummary::trial);
    return found == confirmed->finalists.end() ? nullptr : &*found;
}

std::optional<double> StudySummary::reported_value(const Trial& trial) const {
    const FinalistSummary* const one = repeated_finalist(*this, trial);
    return one != nullptr ? mean_of(one->values) : trial.run().value;
}

const Metrics& StudySummary::reported_metrics(const Trial& trial) const {
    const FinalistSummary* const one = repeated_finalist(*this, trial);
    return one != nullptr ? one->metrics : trial.run().metrics;
}

std::string StudySummary::disqualification(const Trial& trial) const {
    if (!trial.run().value || (best && &trial == &trials[*best])) {
        return "";
    }
    const std::string reason = spec.ranking().exclusion_reason(trial, trial.run());
    return reason.empty() ? repeat_disqualification(spec, trial) : reason;
}

std::vector<const Value*> parameter_values(const SearchSpace& space, const Point& point) {
    std::vector<const Value*> values;
    values.reserve(space.size());
    auto next = point.values.begin();
    for (const Parameter& parameter : space) {
        const bool is_next = next != point.values.end() && next->first == parameter.name;
        values.push_back(is_next ? &(next++)->second : point.find(parameter.name));
    }
    return values;
}

int StudySummary::count(RunState wanted) const {
    return static_cast<int>(
        std::ranges::count(trials, wanted, [](const Trial& trial) { return trial.run().state; }));
}

std::optional<std::string> StudySummary::log_path(const Trial& trial, const Run& run) const {
    const fs::path path = logs / log_file_name(trial.number, run);
    const bool growing = run.state == RunState::running && fs::exists(path);
    return run.has_log || growing ? std::optional(display_path(path)) : std::nullopt;
}

std::optional<File> StudySummary::open_log(const Trial& trial, const Run& run) const {
    const fs::path path = logs / log_file_name(trial.number, run);
    try {
        return fs::is_regular_file(path) && log_path(trial, run) ? File::try_open(path, O_RDONLY)
                                                                 : std::nullopt;
    } catch (const std::runtime_error&) {
        return std::nullopt;
    }
}

bool exceeded_auto_walltime(const Trial& trial, const Run& run) {
    return run.resources.estimated && run.failed_by(FailureReason::timeout) &&
           &run != trial.last_attempt(run.repeat);
}

StudySummary summarize(const StudyRecord& study, std::vector<Trial> trials, const fs::path& logs,
                       bool running) {
    StudySummary summary;
    summary.study = study.name;
    summary.state = running ? "running" : "paused";
    if (!study.stop_reason.empty()) {
        summary.state = "finished";
    }
    summary.end_reason = study.stop_reason;
    summary.seed = study.seed;
    summary.planned_trials = study.trials;
    summary.spec = parse_spec(study.source);
    summary.trials = std::move(trials);
    summary.logs = logs;
    summary.units = reading_units(summary.trials);
    summary.unit = objective_unit(summary.spec, summary.units);
    summary.best = best_by_first_runs(summary, [](const Trial& /*trial*/) { return true; });

    const std::vector<Trial>& all = summary.trials;
    for (std::size_t i = 0; i < all.size(); ++i) {
        if (all[i].baseline && all[i].run().value) {
            summary.baseline = i;
        }
    }
    const Time now = running ? current_time() : Time();
    summary.cost = compute_gpu_cost(all, now);
    summary.times = sum_job_times(all, now);
    apply_confirmation(summary);
    summary.improvement = compute_improvement(summary, study.source);
    summary.digits = summary_digits(summary);
    return summary;
}

} // namespace ztune
