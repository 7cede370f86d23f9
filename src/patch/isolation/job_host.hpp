#pragma once

#include "patch/job_format.hpp"

#include <functional>
#include <map>

namespace ztune::isolation {

/// Describes which of a job's files other jobs can see. URLs are always shared.
struct SharedStorage {
    bool all_shared = true;
    /// The shared mount points, unless `all_shared` is set. A `*` matches any one folder.
    Strings mounts;
    /// Whether a relative path may be in a shared mount, because the starting folder is unknown.
    bool may_start_in_mount = true;

    /// Whether no other job can see any of this job's files.
    [[nodiscard]] bool is_private() const { return !all_shared && mounts.empty(); }
};

/// What ztune knows about the machine on which a job runs.
struct JobHost {
    SharedStorage storage;
    /// The folder in which the job starts. It is absolute, `~`, or empty if it is not known.
    std::string start_dir;
    /// The folder from which a batch job is submitted.
    std::string submit_dir;
    /// Whether this machine has the job's file system.
    bool has_local_files = false;
    /// Whether the job itself runs on this machine.
    bool runs_locally = false;
    /// The variables that the job inherits.
    std::map<std::string, std::string> environment;
    /// Returns the text of one of the job's files, if it can be read. It may be unset.
    std::function<std::optional<std::string>(const std::string& path)> read_file;
};

/// The parts of a job that isolation edits.
struct JobParts {
    std::vector<ProcessSpec> processes;
    /// The config files that ztune has rendered for it, by name.
    std::map<std::string, std::string> files;

    bool operator==(const JobParts&) const = default;
};

} // namespace ztune::isolation
