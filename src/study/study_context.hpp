#pragma once

#include "study/jobs/job_builder.hpp"
#include "study/run/walltime_estimator.hpp"
#include "study/study_pruner.hpp"
#include "study/trial_writer.hpp"

#include <functional>

namespace ztune {

/// A halting study starts nothing, and cancels the jobs that have not ended.
enum class HaltMode : std::uint8_t {
    none,
    cancel,
    stop, ///< The study also removes every job, whatever `cleanup` says.
};

/// The dependencies of a study. The objects that they point to must outlive the study.
struct StudyDeps {
    const Spec* spec = nullptr;
    const StudyRecord* study = nullptr;
    /// Null if the study only halts.
    const JobBuilder* builder = nullptr;
    Store* store = nullptr;
    Backend* backend = nullptr;
    std::filesystem::path logs;
    HaltMode halt = HaltMode::none;
    /// The sampler runs on another thread.
    bool threaded = true;
    /// If set, returns a message that names a script or config file that has changed since the
    /// baseline ran, or an empty string. No job starts while it returns a message.
    std::function<std::string()> changed_input = {}; // NOLINT(readability-redundant-member-init)
    /// Follows the study's id in the names of new jobs. See `new_name_suffix`.
    std::string name_suffix = {}; // NOLINT(readability-redundant-member-init)
    /// If set, returns the entries of `job.local.gpus` that the jobs of a lost database hold.
    std::function<Strings()> gpus_taken = {}; // NOLINT(readability-redundant-member-init)
};

/// What all the runs of a study share.
struct StudyContext : StudyDeps {
    explicit StudyContext(StudyDeps deps);

    /// The `JobRef::origin` of the study's jobs.
    std::string origin;
    TrialWriter writer;
    StudyPruner pruner;
    WalltimeEstimator walltime;
    ReadingUnits units;
    /// The entry of `job.local.gpus` that each job holds, by job name.
    std::map<std::string, std::string> assigned_gpus;
    int hooks_running = 0;
    /// The back end has answered this process.
    bool backend_reached = false;
    /// A trial whose job the back end has accepted, if there is one.
    const Trial* accepted_trial = nullptr;
    /// The best trial so far, if there is one.
    const Trial* best = nullptr;

    /// Returns whether a user is probably waiting, and so should learn of an outage soon.
    [[nodiscard]] bool should_fail_fast() const {
        return !backend_reached || halt != HaltMode::none;
    }
    /// Returns how many jobs may be active at once.
    [[nodiscard]] int parallelism() const;
    /// Returns the trial's next attempt at a repeat, which is not stored yet.
    [[nodiscard]] Run next_run(const Trial& trial, int repeat, Time now) const;
    /// Sets the run's `devices` if it needs GPUs and has none. Returns false while none are free.
    bool assign_gpus(Run& run);
};

} // namespace ztune
