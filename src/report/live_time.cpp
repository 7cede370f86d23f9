#include "report/live_time.hpp"

#include "study/confirmation.hpp"

#include <cmath>
#include <numeric>

#include <ranges>

namespace ztune {
namespace {

/// In seconds, as are all times here.
using Times = std::vector<double>;

/// A search drifts towards quicker or slower trials, so only the latest count.
constexpr std::size_t fewest_recent = 30;
/// As `Spending` has it: a shorter time with no job counts against `budget.time`.
constexpr Duration shortest_pause = std::chrono::seconds(10);
constexpr int most_leaders = 3;
/// `confirm: auto` needs at least one run each of the leader and the baseline.
constexpr int fewest_auto_jobs = 2;
constexpr double longest = 3e9;

double mean(const Times& times) {
    return std::accumulate(times.begin(), times.end(), 0.0) /
           static_cast<double>(std::max<std::size_t>(times.size(), 1));
}

double length_of(const Run& run, Time now) {
    return std::max(to_seconds(run.finished.value_or(now) - run.submitted), 0.0);
}

struct Pace {
    /// How long the latest runs took, queueing included.
    Times all;
    Times complete;
    double gpu_hours = 0;
};

Pace pace_of(const Glance& glance, Time now) {
    const std::size_t wanted = std::max(fewest_recent, 3 * static_cast<std::size_t>(glance.lanes));
    Pace pace;
    Times gpu_hours;
    for (const Trial* const trial : std::views::reverse(glance.trials)) {
        const Run& run = trial->run();
        if (run.state == State::complete && pace.complete.size() < wanted) {
            pace.complete.push_back(length_of(run, now));
        }
        if (trial->has_result() && pace.all.size() < wanted) {
            pace.all.push_back(length_of(run, now));
            gpu_hours.push_back(run.gpu_hours(now));
        }
    }
    pace.gpu_hours = mean(gpu_hours);
    return pace;
}

/// A run will be like those that took longer than it has so far. One that has outlasted them all
/// is given as long again as it is overdue.
double rest_of(double so_far, const Times& lengths) {
    Times longer;
    std::ranges::copy_if(lengths, std::back_inserter(longer),
                         [&](double length) { return length > so_far; });
    return longer.empty() ? so_far - std::ranges::max(lengths) : mean(longer) - so_far;
}

/// How long a lane stands empty for each run: the sampler's time, and that of cleaning up.
double gap_of(const Glance& glance, Time since, Time now) {
    std::vector<Time> starts;
    for (const Trial* const trial : glance.trials) {
        if (trial->run().submitted >= since) {
            starts.push_back(trial->run().submitted);
        }
    }
    const auto lanes = static_cast<std::size_t>(glance.lanes);
    if (starts.size() <= lanes) {
        return 0;
    }
    std::ranges::sort(starts);
    const std::size_t count = std::min(starts.size() - lanes, std::max(fewest_recent, 3 * lanes));
    const Time from = starts[starts.size() - 1 - count];
    Duration idle = glance.lanes * (starts.back() - from);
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
double runs_by(double time, const Times& lanes, double length) {
    double runs = 0;
    for (const double free : lanes) {
        runs += std::max(std::floor((time - free) / length), 0.0);
    }
    return runs;
}

double end_of(double runs, const Times& lanes, double length) {
    double early = std::ranges::max(lanes);
    double late = early + (runs * length);
    while (late - early > 1e-6 * std::max(late, 1.0)) {
        const double middle = (early + late) / 2;
        (runs_by(middle, lanes, length) >= runs ? late : early) = middle;
    }
    return late;
}

struct Spent {
    double time = 0;
    double gpu_hours = 0;
};

Spent spent_of(const Spec& spec, const Glance& glance, Time now) {
    Spent spent;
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
        counted = begin > counted + shortest_pause ? begin : counted;
        spent.time += std::max(to_seconds(end - counted), 0.0);
        counted = std::max(counted, end);
    }
    return spent;
}

/// What is under way, of the trials or of the repeats, and what is to follow.
struct Queue {
    /// When each lane is free.
    Times lanes;
    /// How long the runs that are out will have taken.
    Times lengths;
    double gpu_hours = 0;
    double waiting = 0;
};

Queue queue_of(const Glance& glance, const Times& lengths, int lanes, bool repeats, Time now) {
    Queue queue;
    for (const Activity& one : glance.activities) {
        if (one.run->ended() || (one.run->repeat > 0) != repeats) {
            continue;
        }
        if (one.held) {
            ++queue.waiting;
            continue;
        }
        const double so_far = length_of(*one.run, now);
        queue.lanes.push_back(rest_of(so_far, lengths));
        queue.lengths.push_back(so_far + queue.lanes.back());
        queue.gpu_hours += one.run->gpus * queue.lanes.back() / 3600;
    }
    queue.lanes.resize(std::max(queue.lanes.size(), static_cast<std::size_t>(lanes)));
    return queue;
}

double time_for_trials(const Budget& budget, const Glance& glance, const Pace& pace,
                       const Spent& spent, double gap, Time now) {
    Queue queue = queue_of(glance, pace.all, glance.lanes, false, now);
    // The quick ones end first, so those that are still out count too.
    queue.lengths.insert(queue.lengths.end(), pace.all.begin(), pace.all.end());
    const double length = std::max(mean(queue.lengths) + gap, 1e-3);
    double runs = glance.to_start;
    if (budget.gpu_hours && pace.gpu_hours > 0) {
        const double room = *budget.gpu_hours - spent.gpu_hours - queue.gpu_hours;
        runs = std::clamp(std::floor(room / pace.gpu_hours), 0.0, runs);
    }
    const double most =
        budget.time ? std::max(to_seconds(*budget.time) - spent.time, 0.0) : longest;
    runs = std::min(runs + queue.waiting, runs_by(most, queue.lanes, length));
    return std::min(end_of(runs, queue.lanes, length), most);
}

double time_for_repeats(const Glance& glance, const RepeatCount& repeats, const Pace& pace,
                        double gap, Time now) {
    // Two runs of one trial never overlap.
    const int lanes = std::clamp(repeats.finalists, 1, glance.lanes);
    const Queue queue = queue_of(glance, pace.complete, lanes, true, now);
    return end_of(repeats.to_start + queue.waiting, queue.lanes,
                  std::max(mean(pace.complete) + gap, 1e-3));
}

Duration from_seconds(double seconds) {
    return std::chrono::round<Duration>(
        std::chrono::duration<double>(std::clamp(seconds, 0.0, longest)));
}

int repeats_started(const Trial& trial) {
    return static_cast<int>(std::ranges::count_if(trial.runs, [&](const Run& run) {
        return run.repeat > 0 && run.state != State::cancelled && &run == trial.last_of(run.repeat);
    }));
}

bool is_searching(const Glance& glance) {
    return glance.to_start > 0 || std::ranges::any_of(glance.activities, [](const Activity& one) {
               return !one.trial->has_result();
           });
}

RepeatCount count_auto_repeats(const Spec& spec, const Glance& glance) {
    if (is_searching(glance)) {
        const bool has_leader =
            glance.best != nullptr && !glance.best->baseline && glance.trials.at(0)->baseline;
        const int jobs = has_leader ? fewest_auto_jobs : 0;
        return {jobs, jobs, jobs, false};
    }
    int started = 0;
    for (const Trial* const trial : glance.trials) {
        started += repeats_started(*trial);
    }
    const auto next = confirmation_of(spec, glance.trials).next;
    const int to_start = next ? next->jobs_needed : 0;
    const int limit =
        std::min(Confirmation::most_auto_jobs, static_cast<int>(glance.trials.size()));
    return {started + to_start, to_start, fewest_auto_jobs, true,
            std::max(limit, started + to_start)};
}

} // namespace

RepeatCount count_repeats(const Spec& spec, const Glance& glance) {
    if (spec.confirm_auto) {
        return count_auto_repeats(spec, glance);
    }
    if (spec.confirm == 0) {
        return {};
    }
    if (is_searching(glance)) {
        const bool baseline = !glance.trials.empty() && glance.trials[0]->baseline;
        const int finalists = std::min(glance.planned, most_leaders + (baseline ? 1 : 0));
        return {spec.confirm * finalists, spec.confirm * finalists, finalists, false};
    }
    const Confirmation confirmation = confirmation_of(spec, glance.trials);
    std::vector<const Trial*> in;
    int rounds = spec.confirm;
    int earliest = std::numeric_limits<int>::max();
    for (const Confirmation::Finalist& one : confirmation.finalists) {
        const Run& last = one.trial->runs.back();
        if (one.trial->baseline || !one.flawed_in_repeat) {
            in.push_back(one.trial);
            rounds = std::min(rounds, repeats_started(*one.trial));
            earliest = std::min(earliest, last.repeat - (last.state == State::cancelled ? 1 : 0));
        }
    }
    const auto finalists = static_cast<int>(in.size());
    const auto ahead = std::ranges::count_if(in, [&](const Trial* trial) {
        return trial->runs.back().repeat > earliest && trial->runs.back().state != State::cancelled;
    });
    const int to_start = ((spec.confirm - rounds) * finalists) - static_cast<int>(ahead);
    return {spec.confirm * finalists, confirmation.next ? std::max(to_start, 1) : 0, finalists,
            true};
}

Outlook outlook_of(const Spec& spec, const Glance& glance, const RepeatCount& repeats, Time since,
                   Time now) {
    const Budget& budget = spec.budget;
    const Spent spent = budget.time || budget.gpu_hours ? spent_of(spec, glance, now) : Spent{};
    Outlook outlook;
    outlook.spent = std::max(budget.time ? spent.time / to_seconds(*budget.time) : 0,
                             budget.gpu_hours ? spent.gpu_hours / *budget.gpu_hours : 0);
    // Failures are quick, and say nothing of how long a trial takes.
    if (const Pace pace = pace_of(glance, now); !pace.complete.empty()) {
        const double gap = gap_of(glance, since, now);
        double left = time_for_trials(budget, glance, pace, spent, gap, now) +
                      time_for_repeats(glance, repeats, pace, gap, now);
        if (budget.time && spec.confirm_auto) {
            left = std::min(left, to_seconds(*budget.time) - spent.time);
        }
        outlook.left = from_seconds(left);
        outlook.at_most = glance.to_start > 0 && (budget.target || budget.patience);
    } else if (budget.time && spec.confirm == 0) {
        outlook.left = from_seconds(to_seconds(*budget.time) - spent.time);
        outlook.at_most = true;
    }
    return outlook;
}

} // namespace ztune
