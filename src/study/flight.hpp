#pragma once

#include "study/glance.hpp"
#include "study/hook_patching.hpp"
#include "study/hook_reading.hpp"
#include "study/patience.hpp"

namespace ztune {

/// The back end refused the study's first job, so the spec is at fault and not the point.
class FirstJobRefused : public Error {
public:
    using Error::Error;
};

/// Takes one run from its stored row to its cleaning up. It writes before it acts and can repeat
/// any step, so a run that a killed process left behind takes the same path as a new one.
class Flight {
public:
    /// Both must outlive this. `index` is that of the run in the trial's. Only a `fresh` run is
    /// known not to have been submitted.
    Flight(Workshop& shop, Trial& trial, std::size_t index, bool fresh);

    /// Makes the next request, or does a bounded part of its own work, if that is due.
    void advance(Time now);
    void handle(const Event& event, Time now);
    /// The run is cancelled, unless its job turns out to have ended.
    void cancel(Time now);
    /// Notes how far its logs are saved.
    void checkpoint(Time now);

    /// When `advance` has something to do, unless an answer is awaited.
    [[nodiscard]] std::optional<Time> due() const;
    [[nodiscard]] Trial& trial() const { return *trial_; }
    [[nodiscard]] Run& run() const { return trial_->runs.at(index_); }
    /// Whether its job may hold resources, and so counts against `parallel`.
    [[nodiscard]] bool occupies() const;
    /// Whether its run is as the back end has it, and not as an earlier process left it.
    [[nodiscard]] bool is_current() const { return current_; }
    [[nodiscard]] Activity activity(Time now) const;

    /// A quota had no room for its job, which is therefore not out, or is being withdrawn.
    [[nodiscard]] bool lacks_room() const { return step_ == Step::withdraw || step_ == Step::hold; }
    /// From when on it should try again before any new trial does; nothing unless it can.
    [[nodiscard]] std::optional<Time> rested() const;
    /// Submits it again.
    void release(Time now);

private:
    enum class Step : std::uint8_t { find, submit, withdraw, hold, watch, collect, read, clean };
    /// Why ztune ends a job that could go on.
    enum class Cut : std::uint8_t { none, cancelled, pruned, enough };

    void go(Step step);
    [[nodiscard]] Activity::Stage stage() const;
    void save() { shop_->ledger.commit(*trial_); }
    [[nodiscard]] JobRef ref() const {
        return {run().job, run().job_id, trial_->number, run().witness, shop_->origin};
    }

    // Until its job is accepted: flight_start.cpp
    void submit(Time now);
    /// False while `patch.exec` runs.
    bool prepare();
    /// Settles the time limit that its job asks for.
    void book(Submission& submission);
    void fail_to_start(const std::string& message, Time now);
    void withdraw(const std::string& why, Time now);
    void hold(Time now);
    void tell_why(const std::string& waiting, Time now);

    // While its job is out: flight.cpp
    [[nodiscard]] std::optional<Failure> overdue(const JobStatus& status, Time now) const;
    void take_note(const JobStatus& status, Time now);
    void follow_readings();
    /// Brings the run's curve up to date with the stream that gives the objective, which it
    /// returns.
    LogReader* follow_leader(const std::vector<Stream>& streams);
    [[nodiscard]] std::optional<Time> checkpoint_due() const;
    /// Whether to do without the rest of a log, which only keeps a job from being stopped.
    bool is_in_the_way(const Fault& fault);

    // Once it is over: flight_end.cpp
    void end(JobStatus status, Cut cut);
    void collect();
    /// Goes on with the logs as they are saved.
    void finish_collecting(const Collected& collected, Time now);
    /// A job that ztune ends is complete if its saved log has the readings of `stop_after`. It is
    /// lost if it was ended for those readings and the saved log lacks them.
    void check_enough_readings(JobStatus& status);
    void read(Time now);
    void note_outcome(const JobStatus& status);
    /// Whether its value would decide the answer, but comes from a log with a gap.
    [[nodiscard]] bool needs_whole_run() const;
    /// Commits the run's result, together with the trial's next run if it is to have one.
    void record(const JobStatus& status, Time now);
    void clean(Time now);

    void on(const Accepted& accepted, Time now);
    void on(const Absent& absent, Time now);
    void on(const Fault& fault, Time now);
    void on(const JobStatus& status, Time now);
    void on(const LogBytes& piece, Time now);
    void on(const Collected& collected, Time now);
    void on(const Done& done, Time now);

    Workshop* shop_;
    Trial* trial_;
    std::size_t index_;
    RunLogs logs_;
    std::optional<Time> due_ = Time();
    Patience patience_;
    Step step_;
    bool current_;
    /// This process knew its job before it ended.
    bool watched_;
    bool cancelling_ = false;
    Cut cut_ = Cut::none;
    /// What the request to clean up leaves.
    Remains after_cleaning_ = Remains::kept;

    std::optional<Submission> submission_;
    /// Whether `submission_` has had all its edits.
    bool prepared_ = false;
    std::optional<HookPatching> patching_;
    /// Why a quota last had no room for it, and how often and when that was so.
    std::string no_room_;
    int refusals_ = 0;
    /// The scheduler's words, where it refused the job with a guessed time limit.
    std::string guess_refused_;
    Time held_since_;
    /// Before it was last submitted. An outage is no wait in the queue.
    Duration waited_for_quota_{};
    std::optional<Time> told_why_;
    std::string told_words_;

    /// The job's last status; from `Step::collect` on, how it ended.
    std::optional<JobStatus> status_;
    /// When its logs' positions were last noted.
    Time checkpoint_;
    bool perishable_ = false;
    bool log_failed_ = false;
    /// The stream that the run's curve comes from.
    std::optional<std::string> leader_;
    /// Why it is to be pruned, unless it turns out to have ended.
    std::string hopeless_;

    std::optional<std::vector<LogFindings>> findings_;
    std::optional<HookReading> reading_;
};

} // namespace ztune
