#pragma once

#include "analysis/confirmation/confirmation.hpp"
#include "study/async_sampler.hpp"
#include "study/budget_tracker.hpp"
#include "study/event_loop.hpp"
#include "study/quota_limiter.hpp"
#include "study/run/run_controller.hpp"
#include "study/stop_criteria.hpp"

#include <deque>
#include <functional>
#include <set>

namespace ztune {

/// A script or config file has changed since the baseline ran, so no more jobs may start. The study
/// throws this after it has collected its active jobs.
class InputChanged : public Error {
public:
    using Error::Error;
};

/// Decides which trials run, and gives each active run a `RunController`.
class Study : public StateMachine {
public:
    /// Is called for each run that gives its trial, or a repeat of the trial, a result. `best` is
    /// the best trial so far, or null.
    using Listener = std::function<void(const Trial& trial, const Run& run, const Trial* best)>;

    /// Continues from whatever the store holds.
    Study(StudyDeps deps, Listener listener);

    /// Starts trials in the free slots, and sends the requests that are due.
    void advance(Time now) override;
    void handle_event(const Event& event, Time now) override;

    /// Makes the study start nothing more, and cancel the jobs that have not ended.
    void cancel() override { context_.halt = std::max(context_.halt, HaltMode::cancel); }
    void checkpoint(Time now) override;

    [[nodiscard]] bool is_done() const override;
    [[nodiscard]] Duration idle_time(Time now) const override;
    /// Returns why the study has finished. It is empty for an unfinished study, even a halted one.
    [[nodiscard]] std::string final_stop_reason() const;
    [[nodiscard]] int parallelism() const { return context_.parallelism(); }
    /// Returns how many trials have started.
    [[nodiscard]] std::size_t trial_count() const { return trials_.size(); }
    /// Returns whether the back end has ever accepted one of the study's jobs.
    [[nodiscard]] bool has_accepted_job() const { return context_.accepted_trial != nullptr; }
    [[nodiscard]] StudySnapshot snapshot(Time now) const;

private:
    /// Returns why no more trials may start, or an empty string if they may.
    [[nodiscard]] std::string stop_reason() const;
    [[nodiscard]] bool has_free_slot() const;
    /// Returns how many jobs count against a quota.
    [[nodiscard]] std::int64_t submitted_jobs() const;
    /// Returns the run that `confirm` needs next, once every trial has a result.
    [[nodiscard]] std::optional<Confirmation::Repeat> next_repeat() const;
    /// Checks the budget, and cancels the runs that the study no longer needs.
    void enforce_limits(Time now);
    /// Starts or resumes one more run. Returns false if none can start now.
    bool start_next_job(Time now);
    /// Starts a retried or cancelled trial if one is waiting, and otherwise a new one. Returns
    /// false while the sampler is still working, or if it has no point left.
    bool start_trial(Time now);
    void start_run(Trial& trial, int repeat, Time now);
    /// Creates a controller for the trial's first run that is not cleaned up. A trial has only one
    /// controller at a time, so its jobs never overlap.
    void activate_trial(Trial& trial, bool is_new);
    /// Calls `act`, and then handles what happened to the run: a full quota, a result or a cleanup.
    void step_run(RunController& controller, Time now, const std::function<void()>& act);
    void on_run_ended(RunController& controller);
    void warn_if_identical(const Trial& latest, const Run& run) const;

    StudyContext context_;
    Listener listener_;
    std::deque<Trial> trials_;
    AsyncSampler sampler_;
    StopCriteria criteria_;
    BudgetTracker budget_;
    BudgetTracker::Decision budget_decision_;
    /// How many more repeats of `confirm: auto` fit in the budget, counted up to two.
    int repeats_in_budget_ = 2;
    QuotaLimiter quota_;
    /// The runs that are not cleaned up yet, by job name.
    std::map<std::string, RunController> controllers_;
    /// The numbers of the cancelled trials, which run again before any new trial.
    std::set<int> cancelled_;
    /// The numbers of the trials that `--retry` asked for, which run before all others.
    std::set<int> retry_requests_;
    /// For faults that concern the back end and not one job.
    RetryPolicy retry_policy_;
    /// Cancelled trials that are no longer in the space. They do not count against `trials`.
    int dropped_trials_ = 0;
    /// Why a halting study gave up on a job. It is thrown once the other jobs are stopped.
    std::string cancel_error_;
    /// Names the changed file that keeps new jobs from starting.
    std::string changed_input_;
    bool space_exhausted_ = false;
    bool awaits_point_ = false;
};

} // namespace ztune
