#pragma once

#include "patch/isolation/outputs.hpp"

/// The steps that edit a job to isolate it, in the order in which they run.
namespace ztune::isolation {

/// Finds the outputs, tracker runs and publishing switches that the job's programs take from their
/// defaults or config files. Writes them into the job with the same values, so that the later steps
/// can isolate them. Throws `Error` for a setting that cannot be overridden.
void add_default_settings(const JobScan& scan, const RunSettings& run, JobParts& job,
                          Changes& changes);

/// Turns publishing off and starts a new tracker run. Keeps `scan` up to date with the job. Throws
/// `Error` if that cannot be done.
void disable_side_effects(JobScan& scan, const RunSettings& run, JobParts& job, Changes& changes);

/// If the run has been given ports, replaces each port that the job listens on with one of them.
/// Keeps `scan` up to date with the job. Throws `Error` if that cannot be done.
void assign_ports(JobScan& scan, const RunSettings& run, JobParts& job, Changes& changes);

enum class Necessity : std::uint8_t {
    /// The value must get its insertions, and must not change in any other way.
    required,
    /// The value is a variable or a script's argument. It gets its insertions if all its known uses
    /// allow that, because any uses that ztune cannot see then move too.
    preferred,
    /// The value may or may not change along with a variable.
    none,
};

/// The planned edit of one value when the job's outputs move.
struct PathEdit {
    struct Insertion {
        /// An offset in `before`.
        std::size_t at = 0;
        std::string text;
    };

    std::string before;
    /// Sorted by offset.
    std::vector<Insertion> insertions;
    Necessity necessity = Necessity::required;

    [[nodiscard]] std::string after() const;
};

/// Decides for each value whether it moves along with an output. Throws `Error` if a command reads
/// an output through a path that cannot be moved.
std::vector<PathEdit> plan_paths(const JobScan& scan, const JobWrites& writes,
                                 const RunSettings& run);

/// Edits the job until each value matches the plan. Throws `Error` if that cannot be done.
void apply_path_plan(const std::vector<PathEdit>& plan, const RunSettings& run, JobParts& job);

/// Makes the job first create each moved folder whose original exists, since the job may rely on
/// that folder. `scan` and `writes` describe the job before its paths moved.
void make_missing_folders(const JobScan& scan, const JobWrites& writes, const RunSettings& run,
                          JobParts& job);

} // namespace ztune::isolation
