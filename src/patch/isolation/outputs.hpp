#pragma once

#include "patch/isolation/run_settings.hpp"

namespace ztune::isolation {

/// A folder or file that the job writes, and that is not inside another output.
struct OutputPath {
    std::string resolved;
    /// The index of the first `JobValue` that writes the path.
    std::size_t value_index = 0;
    /// The text that makes the path unique to the run: `-ztune-JOB`, or `/ztune-JOB` if the new
    /// folder must be inside the old one.
    std::string suffix;
    /// The length of a file's extension, before which the suffix goes.
    std::size_t extension = 0;
    /// Whether the output contains the job's working folder. Paths below the output then do not
    /// count as part of it, since every relative path would.
    bool contains_cwd = false;

    [[nodiscard]] bool covers(const std::string& path) const {
        return contains_cwd ? path == resolved : is_under(path, resolved);
    }

    /// Returns the run's version of a resolved path in this output.
    [[nodiscard]] std::string moved_path(std::string path) const {
        return path.insert(resolved.size() - extension, suffix);
    }
};

/// What a command does with a path.
enum class PathAccess : std::uint8_t {
    unknown,
    reads,
    writes,
    /// The command creates or removes the path, but puts nothing there.
    prepares,
    /// The command prints, lists or tests the path.
    inspects,
};

struct PathWrite {
    std::size_t value_index = 0;
    std::string resolved;
};

/// All the paths that a job writes, and the outputs among them that must be isolated.
struct JobWrites {
    /// One entry for each of the scan's values.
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

/// Replaces an output with its parent folder, if the job removes that folder or a later program
/// reads all of it. Throws `Error` if a removal cannot be isolated.
void widen_outputs(const JobScan& scan, const RunSettings& run, JobWrites& writes);

/// Whether a setting with this role and value is a path that the command writes. `has_output` says
/// that another of its settings is known to be an output.
bool is_written(SettingRole role, std::string_view name, std::string_view value,
                const JobCommand* command, bool has_output);

/// Whether the first command has ended, or runs in the background, when the second one starts.
bool runs_before(const JobCommand* first, const JobCommand* second);

} // namespace ztune::isolation
