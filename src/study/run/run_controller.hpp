#pragma once

#include "study/hooks/objective_hook.hpp"
#include "study/hooks/patch_hook.hpp"
#include "study/retry_policy.hpp"
#include "study/study_snapshot.hpp"

namespace ztune {

/// The back end rejected the study's first job, which means that the spec is wrong.
class FirstJobRejected : public Error {
public:
    using Error::Error;
};

/// Takes one run from its row in the database to the cleanup of its job. It writes before it acts,
/// and every step is idempotent, so a run that a killed process left takes the usual path.
///
/// A new run starts in Submitting. A stored run starts in CleaningUp if it has ended, in Watching
/// if its job's id is known, and otherwise in Finding.
///
/// | state           | when                                                  | next state      |
/// |-----------------|-------------------------------------------------------|-----------------|
/// | Finding         | the job exists                                        | Watching        |
/// |                 | the job does not exist                                | Submitting      |
/// | Submitting      | the job is accepted                                   | Watching        |
/// |                 | a transient fault, or a rejected walltime estimate    | Finding         |
/// |                 | the quota is full                                     | WaitingForQuota |
/// |                 | the back end drops the submit of a cancelled run      | Submitting      |
/// |                 | the job cannot start, or the run is cancelled         | CleaningUp      |
/// | Watching        | the job has ended or timed out, or ztune must stop it | Collecting      |
/// |                 | a quota refuses the job's pods                        | Withdrawing     |
/// | Withdrawing     | the job is removed                                    | WaitingForQuota |
/// |                 | a transient fault                                     | Finding         |
/// | WaitingForQuota | the study resubmits or cancels the run                | Finding         |
/// |                 | `start_timeout` has passed                            | CleaningUp      |
/// | Collecting      | the logs are saved, or are given up                   | Evaluating      |
/// | Evaluating      | the result is committed                               | CleaningUp      |
/// | CleaningUp      | the job is removed or kept                            | (finished)      |
///
/// After any other transient fault, the state stays the same and its request is sent again.
class RunController {
public:
    /// `context` and `trial` must outlive this object. `index` is the run's position in
    /// `trial.runs`. `is_new` means that no process can have submitted the run yet.
    RunController(StudyContext& context, Trial& trial, std::size_t index, bool is_new);

    /// Sends the next request, or does a bounded amount of local work, if either is due.
    void advance(Time now);
    void handle_event(const Event& event, Time now);
    /// Cancels the run, unless its job turns out to have ended already.
    void cancel(Time now);
    /// Records how much of the logs is saved.
    void checkpoint(Time now);

    /// Returns when `advance` next has work, or nothing if the run only waits for an event.
    [[nodiscard]] std::optional<Time> due() const;
    [[nodiscard]] Trial& trial() const { return *trial_; }
    [[nodiscard]] Run& run() const { return trial_->runs.at(index_); }
    /// Returns whether the job may hold resources, and so counts against `parallel`.
    [[nodiscard]] bool occupies_slot() const;
    /// Returns false until the back end has confirmed what an earlier process stored for the run.
    [[nodiscard]] bool is_up_to_date() const { return up_to_date_; }
    [[nodiscard]] RunActivity activity(Time now) const;

    [[nodiscard]] bool is_over_quota() const {
        return is_in<Withdrawing>() || is_in<WaitingForQuota>();
    }
    /// For a run that waits for quota, returns the time from which it goes before new trials.
    [[nodiscard]] std::optional<Time> resubmit_time() const;
    void resubmit(Time now);

private:
    /// Why ztune stops a job that could keep running.
    enum class StopCause : std::uint8_t { none, cancelled, pruned, stop_after };

    struct JobEnding {
        JobStatus status;
        StopCause stop_cause = StopCause::none;
    };

    /// Asks the back end whether an earlier submit created the job.
    struct Finding {};
    struct Submitting {
        /// The job before its final edits, while `patch.exec` works on it.
        Submission draft;
        std::optional<PatchHook> patch_hook;
    };
    struct Watching {
        std::optional<JobStatus> last_status;
    };
    /// Removes a job whose pods do not fit in a quota.
    struct Withdrawing {};
    struct WaitingForQuota {
        Time since;
    };
    /// Downloads the rest of the job's logs.
    struct Collecting {
        JobEnding ending;
        int failed_requests = 0;
    };
    /// Turns the saved logs into the run's result.
    struct Evaluating {
        JobEnding ending;
        /// Set once the logs have been read to their ends.
        std::optional<std::vector<ParsedLog>> parsed_logs;
        std::optional<ObjectiveHook> objective_hook;
    };
    struct CleaningUp {
        /// Unset if this process did not see how the job ended.
        std::optional<JobStatus> final_status;
    };

    /// The run's history with quotas, over all of its submits.
    struct QuotaWait {
        int rejections = 0;
        std::string last_message;
        /// The time waited before the latest submit. It does not include outages.
        Duration earlier_waits{};
    };
    /// The last message that said why the job is waiting.
    struct WaitNote {
        Time logged_at;
        std::string reason;
    };

    template <typename State> [[nodiscard]] bool is_in() const {
        return std::holds_alternative<State>(state_);
    }
    /// Changes the state, and makes the new state's action due. This destroys the old state, so
    /// the caller, and its callers, must not use a reference into that state afterwards.
    template <typename State> State& enter() {
        due_ = Time();
        return state_.emplace<State>();
    }

    // These do the work of each state when it is due.
    void act(Finding& state, Time now);
    void act(Submitting& state, Time now);
    void act(Watching& state, Time now);
    void act(Withdrawing& state, Time now);
    void act(WaitingForQuota& state, Time now);
    void act(Collecting& state, Time now);
    void act(Evaluating& state, Time now);
    void act(CleaningUp& state, Time now);

    void on_event(const Accepted& accepted, Time now);
    void on_event(const NotFound& not_found, Time now);
    void on_event(const Fault& fault, Time now);
    void on_event(const JobStatus& status, Time now);
    void on_event(const LogBytes& piece, Time now);
    void on_event(const Collected& collected, Time now);
    void on_event(const Done& done, Time now);

    // Before the job is accepted (run_controller_submit.cpp).
    /// Returns the job with all of its edits, or nothing while `patch.exec` is running.
    std::optional<Submission> prepare_submission(Submitting& state);
    void choose_walltime(Submission& submission);
    void on_submit_fault(const Fault& fault, Time now);
    void fail_to_start(const std::string& message, Time now);
    void withdraw(const std::string& reason, Time now);
    void wait_for_quota(Time now);
    void log_wait_reason(const std::string& reason, Time now);

    // While the job is queued or running (run_controller.cpp).
    [[nodiscard]] RunActivity::Stage stage() const;
    [[nodiscard]] JobRef job_ref() const;
    [[nodiscard]] std::optional<Time> checkpoint_due() const;
    [[nodiscard]] std::optional<Failure> check_timeouts(const JobStatus& status, Time now) const;
    void record_status(const JobStatus& status, Time now);
    /// Applies `stop_after` and the pruner to the readings so far.
    void check_readings();
    /// Extends the run's curve from the objective's stream, and returns that stream's reader.
    LogReader* update_curve(const std::vector<LogStream>& streams);

    // Once the job has ended or must be stopped (run_controller_finish.cpp).
    void begin_collecting(JobStatus status, StopCause stop_cause);
    /// Returns whether to give up on the logs, because waiting for them keeps the job running.
    bool should_skip_logs(Collecting& state, const Fault& fault) const;
    void finish_collecting(JobEnding ending, const Collected& collected, Time now);
    /// A job that ztune stops is complete if its saved log has the readings that `stop_after` asks
    /// for. It is lost if ztune stopped it for those readings and the saved log lacks them.
    void check_enough_readings(JobEnding& ending);
    std::vector<ParsedLog> finish_parsing(JobEnding& ending);
    void record_outcome(const JobEnding& ending);
    /// Returns whether the value could decide the study's winner but comes from a log with a gap.
    [[nodiscard]] bool needs_rerun_for_gap() const;
    /// Commits the run's result together with the trial's next run, if the trial needs another.
    void commit_result(JobStatus status, Time now);
    [[nodiscard]] bool should_remove_job() const;

    StudyContext* context_;
    Trial* trial_;
    std::size_t index_;
    RunLogs logs_;

    std::variant<Finding, Submitting, Watching, Withdrawing, WaitingForQuota, Collecting,
                 Evaluating, CleaningUp>
        state_;
    /// When the state's action is due. It is unset while a request awaits its answer.
    std::optional<Time> due_ = Time();
    RetryPolicy retry_;
    bool cancelling_ = false;
    bool up_to_date_;
    /// This process knew the job before the job ended.
    bool seen_active_;

    /// The prepared job. It is kept until it is accepted, so a retry does not rerun `patch.exec`.
    std::optional<Submission> submission_;
    /// The scheduler's message, if it rejected the job's estimated time limit.
    std::optional<std::string> walltime_rejection_;
    QuotaWait quota_;
    std::optional<WaitNote> wait_note_;

    Time last_checkpoint_;
    bool log_may_rotate_ = false;
    /// The stream that the run's curve comes from.
    std::optional<std::string> objective_stream_;
    /// The pruner's reason to stop the job, or empty. It is ignored if the job has already ended.
    std::string prune_reason_;
};

} // namespace ztune
