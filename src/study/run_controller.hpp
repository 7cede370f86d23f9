#pragma once

#include "study/objective_hook.hpp"
#include "study/patch_hook.hpp"
#include "study/retry_policy.hpp"
#include "study/study_snapshot.hpp"

namespace ztune {

/// The back end refused the study's first job, so the spec is at fault and not the point.
class FirstJobRejected : public Error {
public:
    using Error::Error;
};

/// Takes one run from its stored row to its cleaning up. It writes before it acts and can repeat
/// any step, so a run that a killed process left behind takes the same path as a new one.
class RunController {
public:
    /// Both must outlive this. `index` is that of the run in the trial's. Only a `fresh` run is
    /// known not to have been submitted.
    RunController(StudyContext& shop, Trial& trial, std::size_t index, bool fresh);

    /// Makes the next request, or does a bounded part of its own work, if that is due.
    void advance(Time now);
    void handle_event(const Event& event, Time now);
    /// The run is cancelled, unless its job turns out to have ended.
    void cancel(Time now);
    /// Notes how far its logs are saved.
    void checkpoint(Time now);

    /// When `advance` has something to do, unless an answer is awaited.
    [[nodiscard]] std::optional<Time> due() const;
    [[nodiscard]] Trial& trial() const { return *trial_; }
    [[nodiscard]] Run& run() const { return trial_->runs.at(index_); }
    /// Whether its job may hold resources, and so counts against `parallel`.
    [[nodiscard]] bool occupies_slot() const;
    /// Whether its run is as the back end has it, and not as an earlier process left it.
    [[nodiscard]] bool is_up_to_date() const { return up_to_date_; }
    [[nodiscard]] RunActivity activity(Time now) const;

    /// A quota had no room for its job, which is therefore not out, or is being withdrawn.
    [[nodiscard]] bool is_over_quota() const {
        return step_ == Step::withdraw || step_ == Step::wait_for_quota;
    }
    /// From when on it should try again before any new trial does; nothing unless it can.
    [[nodiscard]] std::optional<Time> resubmit_time() const;
    /// Submits it again.
    void resubmit(Time now);

private:
    enum class Step : std::uint8_t {
        find,
        submit,
        withdraw,
        wait_for_quota,
        watch,
        collect,
        evaluate,
        clean_up
    };
    /// Why ztune ends a job that could go on.
    enum class StopCause : std::uint8_t { none, cancelled, pruned, stop_after };

    void go_to(Step step);
    [[nodiscard]] RunActivity::Stage stage() const;
    void save() { context_->writer.commit(*trial_); }
    [[nodiscard]] JobRef job_ref() const {
        return {run().job, run().job_id, trial_->number, run().backend_state, context_->origin};
    }

    // Until its job is accepted: flight_start.cpp
    void submit(Time now);
    /// False while `patch.exec` runs.
    bool prepare_submission();
    /// Settles the time limit that its job asks for.
    void choose_walltime(Submission& submission);
    void fail_to_start(const std::string& message, Time now);
    void withdraw(const std::string& why, Time now);
    void wait_for_quota(Time now);
    void log_wait_reason(const std::string& waiting, Time now);

    // While its job is out: flight.cpp
    [[nodiscard]] std::optional<Failure> check_timeouts(const JobStatus& status, Time now) const;
    void record_status(const JobStatus& status, Time now);
    void check_readings();
    /// Brings the run's curve up to date with the stream that gives the objective, which it
    /// returns.
    LogReader* update_curve(const std::vector<LogStream>& streams);
    [[nodiscard]] std::optional<Time> checkpoint_due() const;
    /// Whether to do without the rest of a log, which only keeps a job from being stopped.
    bool should_skip_log(const Fault& fault);

    // Once it is over: flight_end.cpp
    void begin_collecting(JobStatus status, StopCause cut);
    void collect();
    /// Goes on with the logs as they are saved.
    void finish_collecting(const Collected& collected, Time now);
    /// A job that ztune ends is complete if its saved log has the readings of `stop_after`. It is
    /// lost if it was ended for those readings and the saved log lacks them.
    void check_enough_readings(JobStatus& status);
    void evaluate(Time now);
    void record_outcome(const JobStatus& status);
    /// Whether its value would decide the answer, but comes from a log with a gap.
    [[nodiscard]] bool needs_rerun_for_gap() const;
    /// Commits the run's result, together with the trial's next run if it is to have one.
    void commit_result(const JobStatus& status, Time now);
    void clean_up(Time now);

    void on_event(const Accepted& accepted, Time now);
    void on_event(const NotFound& absent, Time now);
    void on_event(const Fault& fault, Time now);
    void on_event(const JobStatus& status, Time now);
    void on_event(const LogBytes& piece, Time now);
    void on_event(const Collected& collected, Time now);
    void on_event(const Done& done, Time now);

    StudyContext* context_;
    Trial* trial_;
    std::size_t index_;
    RunLogs logs_;
    std::optional<Time> due_ = Time();
    RetryPolicy retry_;
    Step step_;
    bool up_to_date_;
    /// This process knew its job before it ended.
    bool seen_active_;
    bool cancelling_ = false;
    StopCause stop_cause_ = StopCause::none;
    /// What the request to clean up leaves.
    CleanupState next_cleanup_state_ = CleanupState::kept;

    std::optional<Submission> submission_;
    /// Whether `submission_` has had all its edits.
    bool prepared_ = false;
    std::optional<PatchHook> patch_hook_;
    /// Why a quota last had no room for it, and how often and when that was so.
    std::string quota_message_;
    int quota_rejections_ = 0;
    /// The scheduler's words, where it refused the job with a guessed time limit.
    std::string walltime_rejection_;
    Time quota_wait_start_;
    /// Before it was last submitted. An outage is no wait in the queue.
    Duration waited_for_quota_{};
    std::optional<Time> wait_logged_at_;
    std::string logged_wait_reason_;

    /// The job's last status; from `Step::collect` on, how it ended.
    std::optional<JobStatus> status_;
    /// When its logs' positions were last noted.
    Time last_checkpoint_;
    bool log_may_rotate_ = false;
    bool log_failed_ = false;
    /// The stream that the run's curve comes from.
    std::optional<std::string> objective_stream_;
    /// Why it is to be pruned, unless it turns out to have ended.
    std::string prune_reason_;

    std::optional<std::vector<ParsedLog>> findings_;
    std::optional<ObjectiveHook> objective_hook_;
};

} // namespace ztune
