#include "report/live/eta.hpp"

#include "study/confirmation.hpp"

#include <cmath>
#include <ranges>

namespace ztune {
namespace {

/// In seconds, as are all times here.
using SecondsList = std::vector<double>;

/// A search drifts towards quicker or slower trials, so only the latest count.
constexpr std::size_t min_recent_runs = 30;
/// As `BudgetTracker` has it: a shorter time with no job counts against `budget.time`.
constexpr Duration min_pause = std::chrono::seconds(10);
constexpr int planned_leaders = 3;
/// `confirm: auto` needs at least one run each of the leader and the baseline.
constexpr int min_auto_jobs = 2;
constexpr double max_eta_seconds = 3e9;

double seconds_since_submit(const Run& run, Time now) {
    return std::max(to_seconds(run.finished.value_or(now) - run.submitted), 0.0);
}

struct RecentDurations {
    /// How long the latest runs took, queueing included.
    SecondsList all;
    SecondsList complete;
    double gpu_hours = 0;
};

RecentDurations recent_durations(const StudySnapshot& glance, Time now) {
    const std::size_t wanted =
        std::max(min_recent_runs, 3 * static_cast<std::size_t>(glance.parallelism));
    RecentDurations pace;
    SecondsList gpu_hours;
    for (const Trial* const trial : std::views::reverse(glance.trials)) {
        const Run& run = trial->run();
        if (run.state == RunState::complete && pace.complete.size() < wanted) {
            pace.complete.push_back(seconds_since_submit(run, now));
        }
        if (trial->has_result() && pace.all.size() < wanted) {
            pace.all.push_back(seconds_since_submit(run, now));
            gpu_hours.push_back(run.gpu_hours(now));
        }
    }
    pace.gpu_hours = mean_of(gpu_hours);
    return pace;
}

/// A run will be like those that took longer than it has so far. One that has outlasted them all
/// is given as long again as it is overdue.
double remaining_seconds(double so_far, const SecondsList& lengths) {
    SecondsList longer;
    std::ranges::copy_if(lengths, std::back_inserter(longer),
                         [&](double length) { return length > so_far; });
    return longer.empty() ? so_far - std::ranges::max(lengths) : mean_of(longer) - so_far;
}

/// How long a lane stands empty for each run: the sampler's time, and that of cleaning up.
double idle_seconds_per_run(const StudySnapshot& glance, Time since, Time now) {
    std::vector<Time> starts;
    for (const Trial* const trial : glance.trials) {
        if (trial->run().submitted >= since) {
            starts.push_back(trial->run().submitted);
        }
    }
    const auto lanes = static_cast<std::size_t>(glance.parallelism);
    if (starts.size() <= lanes) {
        return 0;
    }
    std::ranges::sort(starts);
    const std::size_t count = std::min(starts.size() - lanes, std::max(min_recent_runs, 3 * lanes));
    const Time from = starts[starts.size() - 1 - count];
    Duration idle = glance.parallelism * (starts.back() - from);
    for (const Trial* const trial : glance.trials) {
        for (const Run& run : trial->runs) {
            idle -= std::max(std::min(run.finished.value_or(now), starts.back()) -
                                 std::max(run.submitted, from),
                             Duration());
        }
    }
    return std::max(to_seconds(idle), 0.0) / static_cast<double>(count);
}

/// How many more runs of this length end by `time`, on lanes that are free from then on.
double runs_finished_by(double time, const SecondsList& lanes, double length) {
    double runs = 0;
    for (const double free : lanes) {
        runs += std::max(std::floor((time - free) / length), 0.0);
    }
    return runs;
}

double finish_time(double runs, const SecondsList& lanes, double length) {
    double early = std::ranges::max(lanes);
    double late = early + (runs * length);
    while (late - early > 1e-6 * std::max(late, 1.0)) {
        const double middle = (early + late) / 2;
        (runs_finished_by(middle, lanes, length) >= runs ? late : early) = middle;
    }
    return late;
}

struct BudgetSpent {
    double time = 0;
    double gpu_hours = 0;
};

BudgetSpent budget_spent(const Spec& spec, const StudySnapshot& glance, Time now) {
    BudgetSpent spent;
    std::vector<std::pair<Time, Time>> spans;
    for (const Trial* const trial : glance.trials) {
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

/// What is under way, of the trials or of the repeats, and what is to follow.
struct PendingWork {
    /// When each lane is free.
    SecondsList slot_free_times;
    /// How long the runs that are out will have taken.
    SecondsList durations;
    double gpu_hours = 0;
    double waiting = 0;
};

PendingWork pending_work(const StudySnapshot& glance, const SecondsList& lengths, int lanes,
                         bool repeats, Time now) {
    PendingWork queue;
    for (const RunActivity& one : glance.activities) {
        if (one.run->ended() || (one.run->repeat > 0) != repeats) {
            continue;
        }
        if (one.over_quota) {
            ++queue.waiting;
            continue;
        }
        const double so_far = seconds_since_submit(*one.run, now);
        queue.slot_free_times.push_back(remaining_seconds(so_far, lengths));
        queue.durations.push_back(so_far + queue.slot_free_times.back());
        queue.gpu_hours += one.run->gpus * queue.slot_free_times.back() / 3600;
    }
    queue.slot_free_times.resize(
        std::max(queue.slot_free_times.size(), static_cast<std::size_t>(lanes)));
    return queue;
}

double time_for_trials(const Budget& budget, const StudySnapshot& glance,
                       const RecentDurations& pace, const BudgetSpent& spent, double gap,
                       Time now) {
    PendingWork queue = pending_work(glance, pace.all, glance.parallelism, false, now);
    // The quick ones end first, so those that are still out count too.
    queue.durations.insert(queue.durations.end(), pace.all.begin(), pace.all.end());
    const double length = std::max(mean_of(queue.durations) + gap, 1e-3);
    double runs = glance.to_start;
    if (budget.gpu_hours && pace.gpu_hours > 0) {
        const double room = *budget.gpu_hours - spent.gpu_hours - queue.gpu_hours;
        runs = std::clamp(std::floor(room / pace.gpu_hours), 0.0, runs);
    }
    const double most =
        budget.time ? std::max(to_seconds(*budget.time) - spent.time, 0.0) : max_eta_seconds;
    runs = std::min(runs + queue.waiting, runs_finished_by(most, queue.slot_free_times, length));
    return std::min(finish_time(runs, queue.slot_free_times, length), most);
}

double time_for_repeats(const StudySnapshot& glance, const RepeatCount& repeats,
                        const RecentDurations& pace, double gap, Time now) {
    // Two runs of one trial never overlap.
    const int lanes = std::clamp(repeats.finalists, 1, glance.parallelism);
    const PendingWork queue = pending_work(glance, pace.complete, lanes, true, now);
    return finish_time(repeats.to_start + queue.waiting, queue.slot_free_times,
                       std::max(mean_of(pace.complete) + gap, 1e-3));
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

bool is_searching(const StudySnapshot& glance) {
    return glance.to_start > 0 ||
           std::ranges::any_of(glance.activities,
                               [](const RunActivity& one) { return !one.trial->has_result(); });
}

RepeatCount count_auto_repeats(const Spec& spec, const StudySnapshot& glance) {
    if (is_searching(glance)) {
        const bool has_leader =
            glance.best != nullptr && !glance.best->baseline && glance.trials.at(0)->baseline;
        const int jobs = has_leader ? min_auto_jobs : 0;
        return {jobs, jobs, jobs, false};
    }
    int started = 0;
    for (const Trial* const trial : glance.trials) {
        started += repeats_started(*trial);
    }
    const auto next = confirmation_state(spec, glance.trials).next;
    const int to_start = next ? next->jobs_needed : 0;
    const int limit = std::min(Confirmation::max_auto_jobs, static_cast<int>(glance.trials.size()));
    return {started + to_start, to_start, min_auto_jobs, true, std::max(limit, started + to_start)};
}

} // namespace

RepeatCount count_repeats(const Spec& spec, const StudySnapshot& glance) {
    if (spec.confirm_auto) {
        return count_auto_repeats(spec, glance);
    }
    if (spec.confirm == 0) {
        return {};
    }
    if (is_searching(glance)) {
        const bool baseline = !glance.trials.empty() && glance.trials[0]->baseline;
        const int finalists = std::min(glance.planned, planned_leaders + (baseline ? 1 : 0));
        return {spec.confirm * finalists, spec.confirm * finalists, finalists, false};
    }
    const Confirmation confirmation = confirmation_state(spec, glance.trials);
    std::vector<const Trial*> in;
    int rounds = spec.confirm;
    int earliest = std::numeric_limits<int>::max();
    for (const Confirmation::Finalist& one : confirmation.finalists) {
        const Run& last = one.trial->runs.back();
        if (one.trial->baseline || !one.rejected_in_repeat) {
            in.push_back(one.trial);
            rounds = std::min(rounds, repeats_started(*one.trial));
            earliest =
                std::min(earliest, last.repeat - (last.state == RunState::cancelled ? 1 : 0));
        }
    }
    const auto finalists = static_cast<int>(in.size());
    const auto ahead = std::ranges::count_if(in, [&](const Trial* trial) {
        return trial->runs.back().repeat > earliest &&
               trial->runs.back().state != RunState::cancelled;
    });
    const int to_start = ((spec.confirm - rounds) * finalists) - static_cast<int>(ahead);
    return {spec.confirm * finalists, confirmation.next ? std::max(to_start, 1) : 0, finalists,
            true};
}

Eta estimate_eta(const Spec& spec, const StudySnapshot& glance, const RepeatCount& repeats,
                 Time since, Time now) {
    const Budget& budget = spec.budget;
    const BudgetSpent spent =
        budget.time || budget.gpu_hours ? budget_spent(spec, glance, now) : BudgetSpent{};
    Eta outlook;
    outlook.budget_used = std::max(budget.time ? spent.time / to_seconds(*budget.time) : 0,
                                   budget.gpu_hours ? spent.gpu_hours / *budget.gpu_hours : 0);
    // Failures are quick, and say nothing of how long a trial takes.
    if (const RecentDurations pace = recent_durations(glance, now); !pace.complete.empty()) {
        const double gap = idle_seconds_per_run(glance, since, now);
        double left = time_for_trials(budget, glance, pace, spent, gap, now) +
                      time_for_repeats(glance, repeats, pace, gap, now);
        if (budget.time && spec.confirm_auto) {
            left = std::min(left, to_seconds(*budget.time) - spent.time);
        }
        outlook.remaining = clamped_duration(left);
        outlook.is_upper_bound = glance.to_start > 0 && (budget.target || budget.patience);
    } else if (budget.time && spec.confirm == 0) {
        outlook.remaining = clamped_duration(to_seconds(*budget.time) - spent.time);
        outlook.is_upper_bound = true;
    }
    return outlook;
}

} // namespace ztune
