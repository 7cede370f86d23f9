#pragma once

#include "platform/backend.hpp"
#include "util/files.hpp"

#include <span>

namespace ztune::local {

/// This variable holds `JobFolder::marker` in each of a job's processes, so that they can be found
/// even if the supervisor has died.
constexpr std::string_view job_marker_variable = "ZTUNE_JOB";

/// The folder that holds all the state of a local job. ztune and the job's supervisor share it.
class JobFolder {
public:
    /// The size limit for `definition_file`.
    static constexpr std::size_t max_definition_size = std::size_t{64} << 20U;

    explicit JobFolder(fs::path path) : path_(std::move(path)) {}

    [[nodiscard]] const fs::path& path() const { return path_; }
    /// The job to run, which ztune writes.
    [[nodiscard]] fs::path definition_file() const { return path_ / "job.json"; }
    /// The supervisor locks this file for as long as it runs.
    [[nodiscard]] fs::path lock_file() const { return path_ / "lock"; }
    /// The supervisor that creates this file runs the job. The file stays locked while any of the
    /// job's processes is alive, and records the job's process group and start time.
    [[nodiscard]] fs::path claim_file() const { return path_ / "claim"; }
    [[nodiscard]] fs::path log_file() const { return path_ / "log"; }
    [[nodiscard]] fs::path files_dir() const { return path_ / "files"; }

    /// Returns an identifier that stays the same if the folder is moved, and differs for a copy.
    [[nodiscard]] std::string marker() const;

    /// Removes the folder, and also its parent if that is then empty.
    void erase() const;

    [[nodiscard]] bool is_owned_by_user() const;
    /// Returns the database that last managed the job, or an empty path if none is recorded.
    [[nodiscard]] fs::path database() const;
    void set_database(const fs::path& database) const;
    /// Returns the value that the job's definition gives to an environment variable.
    [[nodiscard]] std::string variable(std::string_view name) const;

    [[nodiscard]] std::optional<Duration> timeout() const;
    void set_timeout(std::optional<Duration> limit) const;

    [[nodiscard]] std::optional<pid_t> supervisor_pid() const;
    /// The supervisor locks this byte of its lock file while the disk is too full for the job's log
    /// or end record. A lock is used because it needs no disk space.
    static constexpr std::int64_t full_disk_byte = 1;
    [[nodiscard]] bool waits_for_disk_space() const;
    /// Returns the process group of a job that outlived its supervisor.
    [[nodiscard]] std::optional<pid_t> orphaned_group() const;
    [[nodiscard]] bool has_processes() const { return supervisor_pid() || orphaned_group(); }
    [[nodiscard]] bool has_end_record() const { return fs::exists(end_file()); }

    /// The member of the definition that holds the submitter's boot time. With it, the job's times
    /// follow the submitter's clock even if the system clock has changed since.
    static constexpr std::string_view boot_time_key = "boot_time";
    /// Returns this process's value for `boot_time_key`.
    static Json boot_time();
    /// Returns the present time by the submitter's clock. It is valid until the machine restarts.
    static std::optional<Time> time_from_definition(const Json& definition);
    /// Returns `time_from_definition` for this job, or nothing if its supervisor is not running.
    [[nodiscard]] std::optional<Time> submitter_time() const;

    static std::string start_record(pid_t group, Time started);
    void record_end(const JobStatus& status) const;
    /// Returns the job's status. The job counts as queued until its program has started.
    [[nodiscard]] JobStatus status() const;

private:
    [[nodiscard]] fs::path end_file() const { return path_ / "end.json"; }

    fs::path path_;
};

/// The first argument that makes ztune act as a supervisor. The second is the job's folder.
constexpr std::string_view supervise_command = "__supervise";

/// If the arguments ask for a supervisor, runs the job in that folder, records how it ended, and
/// returns true. A job that another supervisor has claimed is not run again.
bool run_supervisor(std::span<char*> arguments);

} // namespace ztune::local
