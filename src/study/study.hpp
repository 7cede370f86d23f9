#pragma once

#include "study/async_sampler.hpp"
#include "study/budget_tracker.hpp"
#include "study/confirmation.hpp"
#include "study/quota_limiter.hpp"
#include "study/run_controller.hpp"
#include "study/stop_criteria.hpp"
#include "util/non_copyable.hpp"

#include <deque>
#include <functional>
#include <set>

namespace ztune {

/// A script or config file has changed since the baseline ran, so no further job may start. It is
/// thrown once the jobs that were under way have been collected.
class InputChanged : public Error {
public:
    using Error::Error;
};

/// Decides which trials run. It reads no clock and never waits: time and events are passed in.
class Study : NonCopyable {
public:
    /// Told of each run that gives its trial, or a repeat of it, a result; and of the best trial
    /// so far, which may be null.
    using Listener = std::function<void(const Trial& trial, const Run& run, const Trial* best)>;

    /// Goes on from whatever the store holds.
    Study(StudyDeps equipment, Listener listener);

    /// Starts the trials that there is room for, and makes the requests that are due.
    void advance(Time now);
    void handle_event(const Event& event, Time now);

    /// From now on it starts nothing, and cancels the jobs that have not ended.
    void cancel() { context_.halt = std::max(context_.halt, HaltMode::cancel); }
    /// Stores all that it knows, as the process is about to end.
    void checkpoint(Time now);

    /// Whether there is nothing left to do.
    [[nodiscard]] bool is_done() const;
    /// How long `advance` can wait if no event comes.
    [[nodiscard]] Duration idle_time(Time now) const;
    /// Why the study has finished; empty while it has not, even if it has halted.
    [[nodiscard]] std::string final_stop_reason() const;
    /// How many jobs may be under way.
    [[nodiscard]] int parallelism() const { return context_.parallelism(); }
    /// How many trials have begun.
    [[nodiscard]] std::size_t trial_count() const { return trials_.size(); }
    /// Whether any of its jobs was ever accepted.
    [[nodiscard]] bool has_begun() const { return context_.accepted_trial != nullptr; }
    [[nodiscard]] StudySnapshot snapshot(Time now) const;

private:
    /// Why no more trials start; empty while they do.
    [[nodiscard]] std::string stop_reason() const;
    /// Whether `parallel` allows another run.
    [[nodiscard]] bool has_free_slot() const;
    /// How many jobs count against a quota.
    [[nodiscard]] std::int64_t submitted_jobs() const;
    /// The run that `confirm` calls for next, once every trial has its result.
    [[nodiscard]] std::optional<Confirmation::Repeat> next_repeat() const;
    /// Sees what is left of the budget, and cancels the runs that the study has no use for.
    void enforce_limits(Time now);
    /// Submits one more job, if there is one to submit.
    bool start_next_job(Time now);
    /// False while its point is being worked out, or where there is none.
    bool start_trial(Time now);
    void start_run(Trial& trial, int repeat, Time now);
    /// Gives the trial's first run that is not cleaned up a flight, so that two never overlap.
    void activate_trial(Trial& trial, bool fresh);
    /// Lets a flight act, and takes note of a result that it reaches.
    void step_run(RunController& flight, Time now, const std::function<void()>& act);
    void on_run_ended(RunController& flight);
    void warn_if_identical(const Trial& latest, const Run& run) const;

    StudyContext context_;
    Listener listener_;
    std::deque<Trial> trials_;
    AsyncSampler sampler_;
    StopCriteria criteria_;
    BudgetTracker budget_;
    BudgetTracker::Decision budget_decision_;
    /// How many more repeats of `confirm: auto` the budget has room for, counted up to two.
    int repeats_in_budget_ = 2;
    QuotaLimiter quota_;
    /// By job name.
    std::map<std::string, RunController> controllers_;
    /// The numbers of the trials that were cancelled, and run again before any new one.
    std::set<int> cancelled_;
    /// The numbers of those that `--retry` has asked for, which run before all others.
    std::set<int> retries_;
    RetryPolicy retry_policy_;
    /// Cancelled trials that are no longer in the space. They do not count against `trials`.
    int dropped_trials_ = 0;
    /// Why a halt had to give up on a job. It pauses the study once the others are stopped.
    std::string cancel_error_;
    /// Names the changed file that keeps new jobs from starting.
    std::string changed_input_;
    bool space_exhausted_ = false;
    bool awaits_point_ = false;
};

} // namespace ztune
