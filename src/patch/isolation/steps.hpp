#pragma once

#include "patch/isolation/outputs.hpp"

/// The steps that edit a job to isolate it, in the order in which they run.
namespace ztune::isolation {

/// Writes into the job the settings that its programs would otherwise take from their own defaults
/// or config files, where these name an output, a tracker's run or a switch that publishes. They
/// keep their values, and are then isolated like any other. Throws `Error` for one that cannot be
/// given from outside.
void add_default_settings(const JobScan& scan, const RunSettings& run, JobParts& job,
                          Changes& changes);

/// Turns publishing off, and gives the run a tracker run of its own. `scan` is of the job as it is,
/// and is kept so. Throws `Error` where that cannot be done.
void disable_side_effects(JobScan& scan, const RunSettings& run, JobParts& job, Changes& changes);

/// Gives the run its own port for each one that it listens on, if the request has ports. `scan` is
/// of the job as it is, and is kept so. Throws `Error` where that cannot be done.
void assign_ports(JobScan& scan, const RunSettings& run, JobParts& job, Changes& changes);

enum class Necessity : std::uint8_t {
    /// The mention must get its insertions, and must otherwise stay as it is.
    required,
    /// It is a variable or a script's argument. It gets its insertions if that suits all of its
    /// uses, since the uses that ztune cannot follow then move too.
    preferred,
    /// It may change along with a variable, or not.
    none,
};

/// What is to become of one mention when the job's outputs move.
struct PathEdit {
    struct Insertion {
        /// A place in the old text.
        std::size_t at = 0;
        std::string text;
    };

    std::string before;
    /// In the order of their places.
    std::vector<Insertion> insertions;
    Necessity necessity = Necessity::required;

    [[nodiscard]] std::string after() const;
};

/// Decides for each mention whether it follows an output to its new place. Throws `Error` for a
/// step that reads an output in a way that cannot follow.
std::vector<PathEdit> plan_paths(const JobScan& scan, const JobWrites& writes,
                                 const RunSettings& run);

/// Edits the job until each of its mentions is what the plan expects. Throws `Error` if that cannot
/// be done.
void apply_path_plan(const std::vector<PathEdit>& plan, const RunSettings& run, JobParts& job);

/// A job may rely on its output folder being there. This makes the run's own folder before the
/// job's first command, if the base job's exists. `scan` and `writes` are of the job as it was.
void make_missing_folders(const JobScan& scan, const JobWrites& writes, const RunSettings& run,
                          JobParts& job);

} // namespace ztune::isolation
