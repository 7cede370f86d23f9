#include "report/live/eta.hpp"

#include "analysis/confirmation/confirmation.hpp"

#include <cmath>
#include <ranges>

namespace ztune {
namespace {

/// All plain numbers of time in this file are in seconds.
using SecondsList = std::vector<double>;

/// Only recent runs are used for the estimate, because a search drifts to faster or slower trials.
constexpr std::size_t min_recent_runs = 30;
/// As in `BudgetTracker`, a shorter gap between jobs still counts against `budget.time`.
constexpr Duration min_pause = std::chrono::seconds(10);
constexpr int planned_leaders = 3;
/// `confirm: auto` needs at least one run of the leading trial and one of the baseline.
constexpr int min_auto_jobs = 2;
constexpr double max_eta_seconds = 3e9;

double seconds_since_submit(const Run& run, Time now) {
    return std::max(to_seconds(run.finished.value_or(now) - run.submitted), 0.0);
}

struct RecentDurations {
    /// The durations of the recent runs, including their time in the queue.
    SecondsList all;
    SecondsList complete;
    double gpu_hours = 0;
};

RecentDurations recent_durations(const StudySnapshot& snapshot, Time now) {
    const std::size_t wanted =
        std::max(min_recent_runs, 3 * static_cast<std::size_t>(snapshot.parallelism));
    RecentDurations recent;
    SecondsList gpu_hours;
    for (const Trial* const trial : std::views::reverse(snapshot.trials)) {
        const Run& run = trial->run();
        if (run.state == RunState::complete && recent.complete.size() < wanted) {
            recent.complete.push_back(seconds_since_submit(run, now));
        }
        if (trial->has_result() && recent.all.size() < wanted) {
            recent.all.push_back(seconds_since_submit(run, now));
            gpu_hours.push_back(run.gpu_hours(now));
        }
    }
    recent.gpu_hours = mean_of(gpu_hours);
    return recent;
}

/// Estimates how much longer a run will take, from the mean of the runs that took longer than
/// `elapsed`. A run that has outlasted them all is expected to need as long as it is overdue.
double remaining_seconds(double elapsed, const SecondsList& lengths) {
    SecondsList longer;
    std::ranges::copy_if(lengths, std::back_inserter(longer),
                         [&](double length) { return length > elapsed; });
    return longer.empty() ? elapsed - std::ranges::max(lengths) : mean_of(longer) - elapsed;
}

/// Returns how long a slot is idle per run, for example while sampling and cleaning up.
double idle_seconds_per_run(const StudySnapshot& snapshot, Time since, Time now) {
    std::vector<Time> starts;
    for (const Trial* const trial : snapshot.trials) {
        if (trial->run().submitted >= since) {
            starts.push_back(trial->run().submitted);
        }
    }
    const auto slots = static_cast<std::size_t>(snapshot.parallelism);
    if (starts.size() <= slots) {
        return 0;
    }
    std::ranges::sort(starts);
    const std::size_t count = std::min(starts.size() - slots, std::max(min_recent_runs, 3 * slots));
    const Time from = starts[starts.size() - 1 - count];
    Duration idle = snapshot.parallelism * (starts.back() - from);
    for (const Trial* const trial : snapshot.trials) {
        for (const Run& run : trial->runs) {
            idle -= std::max(std::min(run.finished.value_or(now), starts.back()) -
                                 std::max(run.submitted, from),
                             Duration());
        }
    }
    return std::max(to_seconds(idle), 0.0) / static_cast<double>(count);
}

/// Returns how many more runs of this length finish by `time`. `slots` holds the time at which each
/// slot becomes free.
double runs_finished_by(double time, const SecondsList& slots, double length) {
    double runs = 0;
    for (const double free_time : slots) {
        runs += std::max(std::floor((time - free_time) / length), 0.0);
    }
    return runs;
}

/// Returns the earliest time by which `runs` more runs can finish, found by bisection.
double finish_time(double runs, const SecondsList& slots, double length) {
    double early = std::ranges::max(slots);
    double late = early + (runs * length);
    while (late - early > 1e-6 * std::max(late, 1.0)) {
        const double middle = (early + late) / 2;
        (runs_finished_by(middle, slots, length) >= runs ? late : early) = middle;
    }
    return late;
}

struct BudgetSpent {
    double time = 0;
    double gpu_hours = 0;
};

BudgetSpent budget_spent(const Spec& spec, const StudySnapshot& snapshot, Time now) {
    BudgetSpent spent;
    std::vector<std::pair<Time, Time>> spans;
    for (const Trial* const trial : snapshot.trials) {
        for (const Run& run : trial->runs) {
            if (run.repeat == 0 || spec.confirm_auto) {
                spans.emplace_back(run.submitted, run.finished.value_or(now));
                spent.gpu_hours += run.gpu_hours(now);
            }
        }
    }
    std::ranges::sort(spans);
    Time counted;
    for (const auto& [begin, end] : spans) {
        counted = begin > counted + min_pause ? begin : counted;
        spent.time += std::max(to_seconds(end - counted), 0.0);
        counted = std::max(counted, end);
    }
    return spent;
}

/// The unfinished work of either the trials or the repeats.
struct PendingWork {
    /// The time from now until each slot is free.
    SecondsList slot_free_times;
    /// The expected total durations of the runs in progress.
    SecondsList durations;
    double gpu_hours = 0;
    double waiting = 0;
};

PendingWork pending_work(const StudySnapshot& snapshot, const SecondsList& lengths, int slots,
                         bool repeats, Time now) {
    PendingWork pending;
    for (const RunActivity& one : snapshot.activities) {
        if (one.run->ended() || (one.run->repeat > 0) != repeats) {
            continue;
        }
        if (one.over_quota) {
            ++pending.waiting;
            continue;
        }
        const double elapsed = seconds_since_submit(*one.run, now);
        pending.slot_free_times.push_back(remaining_seconds(elapsed, lengths));
        pending.durations.push_back(elapsed + pending.slot_free_times.back());
        pending.gpu_hours += one.run->gpus * pending.slot_free_times.back() / 3600;
    }
    pending.slot_free_times.resize(
        std::max(pending.slot_free_times.size(), static_cast<std::size_t>(slots)));
    return pending;
}

double time_for_trials(const Budget& budget, const StudySnapshot& snapshot,
                       const RecentDurations& recent, const BudgetSpent& spent, double idle_seconds,
                       Time now) {
    PendingWork pending = pending_work(snapshot, recent.all, snapshot.parallelism, false, now);
    // Fast runs finish first and would bias the mean, so the runs in progress count too.
    pending.durations.insert(pending.durations.end(), recent.all.begin(), recent.all.end());
    const double length = std::max(mean_of(pending.durations) + idle_seconds, 1e-3);
    double runs = snapshot.to_start;
    if (budget.gpu_hours && recent.gpu_hours > 0) {
        const double gpu_hours_left = *budget.gpu_hours - spent.gpu_hours - pending.gpu_hours;
        runs = std::clamp(std::floor(gpu_hours_left / recent.gpu_hours), 0.0, runs);
    }
    const double max_seconds =
        budget.time ? std::max(to_seconds(*budget.time) - spent.time, 0.0) : max_eta_seconds;
    runs = std::min(runs + pending.waiting,
                    runs_finished_by(max_seconds, pending.slot_free_times, length));
    return std::min(finish_time(runs, pending.slot_free_times, length), max_seconds);
}

double time_for_repeats(const StudySnapshot& snapshot, const RepeatCount& repeats,
                        const RecentDurations& recent, double idle_seconds, Time now) {
    // Two runs of one trial never overlap.
    const int slots = std::clamp(repeats.finalists, 1, snapshot.parallelism);
    const PendingWork pending = pending_work(snapshot, recent.complete, slots, true, now);
    return finish_time(repeats.to_start + pending.waiting, pending.slot_free_times,
                       std::max(mean_of(recent.complete) + idle_seconds, 1e-3));
}

Duration clamped_duration(double seconds) {
    return std::chrono::round<Duration>(
        std::chrono::duration<double>(std::clamp(seconds, 0.0, max_eta_seconds)));
}

int repeats_started(const Trial& trial) {
    return static_cast<int>(std::ranges::count_if(trial.runs, [&](const Run& run) {
        return run.repeat > 0 && run.state != RunState::cancelled &&
               &run == trial.last_attempt(run.repeat);
    }));
}

bool is_searching(const StudySnapshot& snapshot) {
    return snapshot.to_start > 0 ||
           std::ranges::any_of(snapshot.activities,
                               [](const RunActivity& one) { return !one.trial->has_result(); });
}

RepeatCount count_auto_repeats(const Spec& spec, const StudySnapshot& snapshot) {
    if (is_searching(snapshot)) {
        const bool has_leader =
            snapshot.best != nullptr && !snapshot.best->baseline && snapshot.trials.at(0)->baseline;
        const int jobs = has_leader ? min_auto_jobs : 0;
        return {jobs, jobs, jobs, false};
    }
    int started = 0;
    for (const Trial* const trial : snapshot.trials) {
        started += repeats_started(*trial);
    }
    const auto next = confirmation_state(spec, snapshot.trials).next;
    const int to_start = next ? next->jobs_needed : 0;
    const int limit =
        std::min(Confirmation::max_auto_jobs, static_cast<int>(snapshot.trials.size()));
    return {started + to_start, to_start, min_auto_jobs, true, std::max(limit, started + to_start)};
}

} // namespace

RepeatCount count_repeats(const Spec& spec, const StudySnapshot& snapshot) {
    if (spec.confirm_auto) {
        return count_auto_repeats(spec, snapshot);
    }
    if (spec.confirm == 0) {
        return {};
    }
    if (is_searching(snapshot)) {
        const bool baseline = !snapshot.trials.empty() && snapshot.trials[0]->baseline;
        const int finalists = std::min(snapshot.planned, planned_leaders + (baseline ? 1 : 0));
        return {spec.confirm * finalists, spec.confirm * finalists, finalists, false};
    }
    const Confirmation confirmation = confirmation_state(spec, snapshot.trials);
    std::vector<const Trial*> contenders;
    int rounds = spec.confirm;
    int earliest = std::numeric_limits<int>::max();
    for (const Confirmation::Finalist& one : confirmation.finalists) {
        const Run& last = one.trial->runs.back();
        if (one.trial->baseline || !one.rejected_in_repeat) {
            contenders.push_back(one.trial);
            rounds = std::min(rounds, repeats_started(*one.trial));
            earliest =
                std::min(earliest, last.repeat - (last.state == RunState::cancelled ? 1 : 0));
        }
    }
    const auto finalists = static_cast<int>(contenders.size());
    const auto ahead = std::ranges::count_if(contenders, [&](const Trial* trial) {
        return trial->runs.back().repeat > earliest &&
               trial->runs.back().state != RunState::cancelled;
    });
    const int to_start = ((spec.confirm - rounds) * finalists) - static_cast<int>(ahead);
    return {spec.confirm * finalists, confirmation.next ? std::max(to_start, 1) : 0, finalists,
            true};
}

Eta estimate_eta(const Spec& spec, const StudySnapshot& snapshot, const RepeatCount& repeats,
                 Time since, Time now) {
    const Budget& budget = spec.budget;
    const BudgetSpent spent =
        budget.time || budget.gpu_hours ? budget_spent(spec, snapshot, now) : BudgetSpent{};
    Eta eta;
    eta.budget_used = std::max(budget.time ? spent.time / to_seconds(*budget.time) : 0,
                               budget.gpu_hours ? spent.gpu_hours / *budget.gpu_hours : 0);
    // Failures are quick, and say nothing of how long a trial takes.
    if (const RecentDurations recent = recent_durations(snapshot, now); !recent.complete.empty()) {
        const double idle_seconds = idle_seconds_per_run(snapshot, since, now);
        double left = time_for_trials(budget, snapshot, recent, spent, idle_seconds, now) +
                      time_for_repeats(snapshot, repeats, recent, idle_seconds, now);
        if (budget.time && spec.confirm_auto) {
            left = std::min(left, to_seconds(*budget.time) - spent.time);
        }
        eta.remaining = clamped_duration(left);
        eta.is_upper_bound = snapshot.to_start > 0 && (budget.target || budget.patience);
    } else if (budget.time && spec.confirm == 0) {
        eta.remaining = clamped_duration(to_seconds(*budget.time) - spent.time);
        eta.is_upper_bound = true;
    }
    return eta;
}

} // namespace ztune
