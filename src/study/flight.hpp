#pragma once

#include "store/store.hpp"
#include "study/job_maker.hpp"
#include "study/patience.hpp"
#include "study/run_logs.hpp"

namespace ztune {

/// What all the runs of a study share.
struct Workshop {
    const Spec* spec = nullptr;
    const StudyRecord* study = nullptr;
    const JobMaker* maker = nullptr;
    Store* store = nullptr;
    Backend* backend = nullptr;
    fs::path logs;
    /// The back end has answered this process.
    bool answered = false;
    /// The back end has accepted one of the study's jobs.
    bool accepted = false;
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
    /// Both must outlive this. Only a `fresh` run is known not to have been submitted.
    Flight(Workshop& shop, Trial& trial, bool fresh);

    /// Makes the next request, if one is due.
    void advance(Time now);
    void handle(const Event& event, Time now);

    /// When `advance` has something to do, unless an answer is awaited.
    [[nodiscard]] std::optional<Time> due() const { return due_; }
    [[nodiscard]] const Trial& trial() const { return *trial_; }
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
    void save();
    [[nodiscard]] JobRef ref() const { return {run().job, run().job_id, trial_->number}; }
    [[nodiscard]] Run& run() const { return trial_->run(); }

    void on(const Accepted& accepted, Time now);
    void on(const Absent& absent, Time now);
    void on(const Fault& fault, Time now);
    void on(const JobStatus& status, Time now);
    void on(const LogBytes& piece, Time now);
    void on(const Collected& collected, Time now);
    void on(const Done& done, Time now);

    Workshop* shop_;
    Trial* trial_;
    RunLogs logs_;
    Step step_;
    std::optional<Time> due_ = Time();
    Patience patience_;
    /// How the job ended, once it has.
    std::optional<JobStatus> end_;
    /// When its logs' positions were last committed.
    Time checkpoint_;
    bool told_why_ = false;
    Strings warnings_;
};

} // namespace ztune
