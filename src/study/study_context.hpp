#pragma once

#include "study/job_builder.hpp"
#include "study/study_pruner.hpp"
#include "study/trial_writer.hpp"
#include "study/walltime_estimator.hpp"

#include <functional>

namespace ztune {

/// A study that halts starts nothing, and cancels the jobs that have not ended.
enum class HaltMode : std::uint8_t {
    none,
    cancel,
    stop, ///< it also removes every job, whatever `cleanup` says
};

/// What a study is given to run with. All must outlive it.
struct StudyDeps {
    const Spec* spec = nullptr;
    const StudyRecord* study = nullptr;
    /// Null where it only halts.
    const JobBuilder* builder = nullptr;
    Store* store = nullptr;
    Backend* backend = nullptr;
    std::filesystem::path logs;
    HaltMode halt = HaltMode::none;
    /// Points are worked out on another thread.
    bool threaded = true;
    /// Returns a message that names a script or config file which has changed since the baseline
    /// ran, or nothing. No job starts while it returns one. It may be unset.
    std::function<std::string()> changed_input = {}; // NOLINT(readability-redundant-member-init)
    /// Follows the study's id in the names of new jobs. See `new_name_suffix`.
    std::string name_suffix = {}; // NOLINT(readability-redundant-member-init)
    /// Returns the entries of `job.local.gpus` that the jobs of a lost database hold. It may be
    /// unset.
    std::function<Strings()> gpus_taken = {}; // NOLINT(readability-redundant-member-init)
};

/// What all the runs of a study share.
struct StudyContext : StudyDeps {
    explicit StudyContext(StudyDeps equipment);

    /// The `JobRef::origin` of the study's jobs.
    std::string origin;
    TrialWriter writer;
    StudyPruner pruner;
    WalltimeEstimator walltime;
    ReadingUnits units;
    /// The entries of `job.local.gpus` that jobs have, by job.
    std::map<std::string, std::string> assigned_gpus;
    int hooks_running = 0;
    /// The back end has answered this process.
    bool backend_reached = false;
    /// A trial whose job the back end has accepted, if there is one.
    const Trial* accepted_trial = nullptr;
    /// The best trial so far, if there is one.
    const Trial* best = nullptr;

    /// Someone is probably waiting, and should soon hear of an outage.
    [[nodiscard]] bool should_fail_fast() const {
        return !backend_reached || halt != HaltMode::none;
    }
    /// How many jobs may be under way.
    [[nodiscard]] int parallelism() const;
    /// The trial's next attempt at a repeat, not yet stored.
    [[nodiscard]] Run next_run(const Trial& trial, int repeat, Time now) const;
    /// Gives the run its `devices`, if it needs any and has none. False while none are free.
    bool assign_gpus(Run& run);
};

} // namespace ztune
