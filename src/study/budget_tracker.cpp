#include "study/budget_tracker.hpp"

#include <fmt/core.h>

#include <array>

namespace ztune {
namespace {

/// A shorter gap between jobs is ztune's overhead and not a pause, so it counts as used time.
constexpr Duration min_idle_gap = std::chrono::seconds(10);
/// A clear gain is nearly always confirmed within four jobs, and often within two.
constexpr std::array reserve_sizes{4, 2};
/// The reserve is at most a quarter of the budget.
constexpr int budget_per_reserved_job = 4;

void merge_interval(std::map<Time, Time>& spans, Time begin, Time end) {
    for (auto after = spans.upper_bound(end + min_idle_gap);
         after != spans.begin() && std::prev(after)->second + min_idle_gap >= begin;) {
        begin = std::min(begin, std::prev(after)->first);
        end = std::max(end, std::prev(after)->second);
        spans.erase(std::prev(after));
    }
    spans[begin] = end;
}

} // namespace

void BudgetTracker::add(const Run& ended) {
    if (!counts(ended)) {
        return;
    }
    // A cluster reports the end by its own clock, which may be behind this machine's.
    const Time finished =
        std::max(ended.finished.value_or(Time()), ended.submitted + ended.run_time(Time()));
    merge_interval(busy_, ended.submitted, finished);
    gpu_hours_ += ended.gpu_hours(finished);
    if (ended.state == RunState::complete && ended.repeat == 0) {
        ++complete_runs_;
        complete_time_ += finished - ended.submitted;
        complete_gpu_hours_ += ended.gpu_hours(finished);
    }
}

Duration BudgetTracker::busy_time(Time since, Time now) const {
    std::map<Time, Time> spans = busy_;
    merge_interval(spans, since, now);
    Duration time{};
    for (const auto& [begin, end] : spans) {
        time += end - begin;
    }
    return time;
}

int BudgetTracker::jobs_to_reserve() const {
    const Budget& budget = spec_->budget;
    const int runs = std::max(complete_runs_, 1);
    const auto fits = [&](int jobs) {
        return (!budget.time || *budget.time >= complete_time_ / runs * jobs) &&
               (!budget.gpu_hours || *budget.gpu_hours >= complete_gpu_hours_ / runs * jobs);
    };
    for (const int jobs : reserve_sizes) {
        if (spec_->confirm_auto && fits(jobs * budget_per_reserved_job)) {
            return jobs;
        }
    }
    return 0;
}

BudgetTracker::Decision BudgetTracker::check(const std::vector<const Run*>& active_runs, Time now,
                                             int jobs) const {
    const Budget& budget = spec_->budget;
    const int runs = std::max(complete_runs_, 1);
    const double mean_gpu_hours = complete_gpu_hours_ / runs;
    Time since = now;
    double used = gpu_hours_;
    double expected = gpu_hours_ + (mean_gpu_hours * jobs);
    for (const Run* const run : active_runs) {
        since = std::min(since, run->submitted);
        used += run->gpu_hours(now);
        expected += std::max(run->gpu_hours(now), mean_gpu_hours);
    }
    const Duration time = budget.time ? busy_time(since, now) : Duration();
    const auto time_reason = [&](std::string_view problem) {
        return fmt::format("the budget of {} {}", format_duration(budget.time.value_or(time)),
                           problem);
    };
    const auto gpu_reason = [&](std::string_view problem) {
        return fmt::format("the budget of {:g} GPU-hours {}", budget.gpu_hours.value_or(0),
                           problem);
    };
    if (budget.time && time >= *budget.time) {
        return {time_reason("is spent"), true};
    }
    if (budget.gpu_hours && used >= *budget.gpu_hours) {
        return {gpu_reason("is spent"), true};
    }
    if (budget.time && time + (complete_time_ / runs * jobs) > *budget.time) {
        return {time_reason("has no room for another trial"), false};
    }
    if (budget.gpu_hours && expected > *budget.gpu_hours) {
        return {gpu_reason("has no room for another trial"), false};
    }
    return {};
}

} // namespace ztune
