#pragma once

#include "patch/isolation/run_settings.hpp"

namespace ztune::isolation {

/// A folder or a file that the job writes, and that does not lie in another one.
struct OutputPath {
    std::string resolved;
    /// The index of the first mention that writes it.
    std::size_t value_index = 0;
    /// What makes it the run's own: `-ztune-JOB`, or `/ztune-JOB` where the new folder must lie
    /// inside the old one.
    std::string suffix;
    /// The length of a file's extension, before which the suffix goes.
    std::size_t extension = 0;
    /// The job's working folder lies in it, so a relative path says nothing about belonging to it.
    bool contains_cwd = false;

    [[nodiscard]] bool covers(const std::string& path) const {
        return contains_cwd ? path == resolved : is_under(path, resolved);
    }

    /// Returns the run's own key for one that lies in this output.
    [[nodiscard]] std::string moved_path(std::string path) const {
        return path.insert(resolved.size() - extension, suffix);
    }
};

/// What a command does with a path.
enum class PathAccess : std::uint8_t {
    /// Nothing tells.
    unknown,
    reads,
    writes,
    /// It makes or removes the path, but puts nothing there.
    prepares,
    /// It prints, lists or tests the path.
    inspects,
};

struct PathWrite {
    std::size_t value_index = 0;
    std::string resolved;
};

/// What a job writes, and which of that must become the run's own.
struct JobWrites {
    /// One for each mention.
    std::vector<PathAccess> access;
    std::vector<PathWrite> all;
    std::vector<OutputPath> outputs;

    /// Returns the output that covers the resolved path, or null.
    [[nodiscard]] const OutputPath* find_output(const std::string& path) const {
        const auto found =
            std::ranges::find_if(outputs, [&](const OutputPath& one) { return one.covers(path); });
        return found != outputs.end() ? &*found : nullptr;
    }
};

JobWrites find_writes(const JobParts& job, const JobScan& scan, const RunSettings& run);

/// Where the job removes a folder that holds an output, or a later program reads that folder as a
/// whole, this makes the folder the output. Throws `Error` if a removal cannot be kept apart.
void widen_outputs(const JobScan& scan, const RunSettings& run, JobWrites& writes);

/// Whether a setting with this role and value is a path that the command writes. `has_output` says
/// that another of its settings is known to be an output.
bool is_written(SettingRole role, std::string_view name, std::string_view value,
                const JobCommand* command, bool has_output);

/// Whether the first command has ended, or runs in the background, when the second one starts.
bool runs_before(const JobCommand* first, const JobCommand* second);

} // namespace ztune::isolation
