#pragma once

#include "platform/backend.hpp"
#include "util/files.hpp"

#include <span>

namespace ztune::local {

/// Holds the folder's mark in each of a job's processes, so that they can be found with no
/// supervisor.
constexpr std::string_view job_marker_variable = "ZTUNE_JOB";

/// All that there is of a local job, shared by ztune and the job's supervisor.
class JobFolder {
public:
    /// The size limit for `definition_file`.
    static constexpr std::size_t max_definition_size = std::size_t{64} << 20U;

    explicit JobFolder(fs::path path) : path_(std::move(path)) {}

    [[nodiscard]] const fs::path& path() const { return path_; }
    /// What to run; written by ztune.
    [[nodiscard]] fs::path definition_file() const { return path_ / "job.json"; }
    /// Locked by the supervisor while it lives.
    [[nodiscard]] fs::path lock_file() const { return path_ / "lock"; }
    /// Made by the one supervisor that runs the job, and locked while any of the job's processes
    /// lives. Once it has started, it holds the process group and the time.
    [[nodiscard]] fs::path claim_file() const { return path_ / "claim"; }
    [[nodiscard]] fs::path log_file() const { return path_ / "log"; }
    [[nodiscard]] fs::path files_dir() const { return path_ / "files"; }

    /// It stays when the folder is moved, and differs in a copy.
    [[nodiscard]] std::string marker() const;

    /// Removes the folder, and the one above it if that is then empty.
    void erase() const;

    [[nodiscard]] bool is_owned_by_user() const;
    /// The database that last looked after the job; empty if that is not recorded.
    [[nodiscard]] fs::path database() const;
    void set_database(const fs::path& database) const;
    /// Returns the value that the job's definition gives to an environment variable.
    [[nodiscard]] std::string variable(std::string_view name) const;

    [[nodiscard]] std::optional<Duration> timeout() const;
    void set_timeout(std::optional<Duration> limit) const;

    [[nodiscard]] std::optional<pid_t> supervisor_pid() const;
    /// The supervisor locks this byte of its lock file while the disk is too full for the job's log
    /// or its end, as that takes no room.
    static constexpr std::int64_t full_disk_byte = 1;
    [[nodiscard]] bool waits_for_disk_space() const;
    /// The process group of a job that outlived its supervisor.
    [[nodiscard]] std::optional<pid_t> orphaned_group() const;
    [[nodiscard]] bool has_processes() const { return supervisor_pid() || orphaned_group(); }
    [[nodiscard]] bool has_end_record() const { return fs::exists(end_file()); }

    /// The member of the definition that lets the job be dated by the clock of the process that
    /// submitted it, whatever has happened to the system's clock since.
    static constexpr std::string_view boot_time_key = "boot_time";
    /// Returns this process's value for `clock_key`.
    static Json boot_time();
    /// Returns the present time by the submitter's clock. It holds only until the machine restarts.
    static std::optional<Time> time_from_definition(const Json& definition);
    /// The same for this job, while its supervisor lives.
    [[nodiscard]] std::optional<Time> submitter_time() const;

    static std::string start_record(pid_t group, Time started);
    void record_end(const JobStatus& status) const;
    /// Queued until its program has started.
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
