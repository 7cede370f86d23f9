#pragma once

#include "store/store.hpp"
#include "study/job_maker.hpp"
#include "study/patience.hpp"
#include "study/run_logs.hpp"

namespace ztune {

/// A study that halts starts nothing, and cancels the jobs that have not ended.
enum class Halt : std::uint8_t {
    no,
    cancel,
    stop, ///< it also removes every job, whatever `cleanup` says
};

/// What all the runs of a study share.
struct Workshop {
    const Spec* spec = nullptr;
    const StudyRecord* study = nullptr;
    /// Null where it only halts.
    const JobMaker* maker = nullptr;
    Store* store = nullptr;
    Backend* backend = nullptr;
    fs::path logs;
    Halt halt = Halt::no;
    /// The back end has answered this process.
    bool answered = false;
    /// The back end has accepted one of the study's jobs.
    bool accepted = false;

    /// Someone is probably waiting, and should soon hear of an outage.
    [[nodiscard]] bool hurried() const { return !answered || halt != Halt::no; }
    /// The trial's next attempt at a repeat, not yet stored.
    [[nodiscard]] Run next_run(const Trial& trial, int repeat, Time now) const;
};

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

    /// Makes the next request, if one is due.
    void advance(Time now);
    void handle(const Event& event, Time now);
    /// The workshop has begun to halt.
    void halt();

    /// When `advance` has something to do, unless an answer is awaited.
    [[nodiscard]] std::optional<Time> due() const { return due_; }
    [[nodiscard]] Trial& trial() const { return *trial_; }
    [[nodiscard]] Run& run() const { return trial_->runs.at(index_); }
    /// Whether its job may hold resources, and so counts against `parallel`.
    [[nodiscard]] bool occupies() const;
    /// Warnings about its result, once.
    Strings take_warnings() { return std::exchange(warnings_, {}); }

private:
    enum class Step : std::uint8_t { find, submit, watch, collect, clean };

    void go(Step step);
    void submit(Time now);
    void clean();
    void fail_to_start(const std::string& message, Time now);
    void end(JobStatus status);
    /// Commits the run's result, together with the trial's next run if it is to have one.
    void record(const JobStatus& status, Time now);
    void tell_why(const std::string& waiting, Time now);
    /// Whether to do without the rest of a log, which only keeps a job from being stopped.
    bool is_in_the_way(const Fault& fault);
    [[nodiscard]] std::optional<Failure> overdue(const JobStatus& status, Time now) const;
    void save();
    [[nodiscard]] JobRef ref() const {
        return {run().job, run().job_id, trial_->number, run().witness};
    }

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
    Step step_;
    std::optional<Time> due_ = Time();
    Patience patience_;
    /// How the job ended, once it has.
    std::optional<JobStatus> end_;
    /// When its logs' positions were last committed.
    Time checkpoint_;
    std::optional<Time> told_why_;
    /// When it was last refused for want of room, unless another fault has come since: an outage
    /// is no wait in the queue.
    std::optional<Time> refused_for_quota_;
    Duration waited_for_quota_{};
    bool log_failed_ = false;
    /// It had not ended when the study halted.
    bool cancelled_ = false;
    /// What the request to clean up leaves.
    Remains after_cleaning_ = Remains::kept;
    Strings warnings_;
};

} // namespace ztune
