#pragma once

#include "core/base_job.hpp"
#include "patch/isolation/isolation.hpp"
#include "platform/backend.hpp"
#include "platform/input_reader.hpp"
#include "spec/spec.hpp"
#include "util/files.hpp"

#include <set>

namespace ztune {

/// The job from which every trial's job is made.
struct JobTemplate {
    /// The base job with the changes that every trial needs.
    Json job;
    std::unique_ptr<JobFormat> format;
    /// What the user should know about those changes and about the job.
    Strings notes;
    Strings warnings;
};

/// A job as its owner wrote and ran it, before ztune changed anything.
struct SourceJob {
    struct Log {
        /// The name of the pod or node that wrote the log.
        std::string stream;
        std::string text;
    };

    /// The job with its annotations, namespace and status.
    Json job;
    /// The logs in rank order. A large job has only its first and last few.
    std::vector<Log> logs;
    std::string no_logs_reason;
    /// The job succeeded, so its logs hold everything that a trial's logs would.
    bool succeeded = false;
};

/// What a back end found out about a trial without running it. Each string is one finding.
struct PreflightResult {
    Strings passed;
    Strings warnings;
    Strings errors;
    /// Manifests that grant the least permissions that the spec needs, if it needs any.
    std::string rbac_manifests;
};

/// An active job whose database was deleted, moved or replaced, so that no database lists it.
struct Orphan {
    JobRef job;
    std::string study_id;
    /// The entry of `PlatformTraits::gpu_pool` that the job holds, if any.
    std::string gpu_ids = {}; // NOLINT(readability-redundant-member-init)
};

struct OrphanQuery {
    /// The `JobRef::origin` of the jobs to look for.
    std::string origin;
    /// The names of the jobs that the database lists.
    std::set<std::string> known_jobs;
    fs::path jobs_folder;
};

/// The time limit that a job asks a batch scheduler for.
struct JobWalltime {
    std::optional<Duration> time;
    /// `walltime: auto` may ask for less.
    bool may_shorten = false;
};

/// Everything that ztune does with one `job` section of a spec, apart from running jobs, which is
/// the work of the `Backend` that it opens. A back end must implement the pure virtual methods. The
/// others have defaults for a back end that lacks the feature.
///
/// A method throws `Error` for a problem that the user must fix, and `Unavailable` if the service
/// cannot be reached. `jobs_folder` is a folder beside the database in which a back end may keep
/// its jobs' state.
class Platform : NonCopyable {
public:
    virtual ~Platform() = default;

    // The base job

    /// Reads the job that the section names. Throws `BaseJobMissing` if there is no such job.
    [[nodiscard]] virtual BaseJob load_base_job() const = 0;
    /// Reads the same job as its owner ran it, with its logs.
    [[nodiscard]] virtual SourceJob read_source_job() const {
        return {{}, {}, "this job has no log that ztune can find"};
    }
    /// Returns the settings that choose the base job. If they differ, so do the jobs.
    [[nodiscard]] virtual Strings identity() const { return {}; }
    /// Removes or rewrites the fields in which two base jobs may differ and still run the same way.
    virtual void make_comparable(Json& /*job*/) const {}
    /// Returns the files that the section names, each with a description. ztune never overwrites
    /// them.
    [[nodiscard]] virtual std::vector<std::pair<fs::path, std::string>> named_files() const {
        return {};
    }

    // A trial's job

    [[nodiscard]] virtual JobTemplate make_job_template(const Spec& spec,
                                                        const BaseJob& base) const = 0;
    /// Checks that a job which `patch.exec` printed has the shape that the back end needs.
    virtual void check_job(const Json& /*job*/) const {}
    /// Gives a patched job its name and checks that the back end can accept it.
    virtual void finalize_job(const BaseJob& /*base*/, const std::string& /*name*/,
                              Json& /*job*/) const {}
    /// Returns the folder in which a job finds `Submission::files`.
    [[nodiscard]] virtual fs::path files_folder(const BaseJob& /*base*/,
                                                const fs::path& jobs_folder,
                                                const std::string& job_name) const {
        return jobs_folder / job_name / "files";
    }
    [[nodiscard]] virtual JobWalltime walltime(const Json& /*job*/) const { return {}; }
    /// Returns a patched base job and its files in the form that the back end's own tools accept.
    virtual std::string export_job(const BaseJob& base, const std::string& name,
                                   const Submission& submission, Strings& warnings) const = 0;

    // What a job reads and writes

    /// Returns where jobs find their scripts and config files. This contacts nothing.
    [[nodiscard]] virtual InputLocation input_location(const BaseJob& /*base*/) const { return {}; }
    /// Describes where a job runs, for isolation. The result refers to `job` and `inputs`.
    [[nodiscard]] virtual isolation::JobHost
    job_host(const Json& /*job*/, const std::string& /*name*/, InputCache& /*inputs*/) const {
        return {};
    }
    /// Returns the environment variables that a job gets from outside its own description.
    [[nodiscard]] virtual std::map<std::string, std::string>
    inherited_variables(const Json& /*job*/, InputCache& /*inputs*/) const {
        return {};
    }
    /// Returns the values that a job passes outside its command and environment, as SageMaker
    /// passes hyperparameters. The result maps each value's JSON pointer to `[name, value]`.
    [[nodiscard]] virtual Json hyperparameters(const Json& /*job*/) const { return Json::object(); }
    /// Gives a run its own paths in the fields through which the service writes for the job.
    virtual void isolate_fields(const isolation::RunSettings& /*run*/, Json& /*job*/,
                                isolation::IsolationResult& /*result*/) const {}

    // Running jobs

    /// Checks whether the back end would accept the job, and changes nothing.
    [[nodiscard]] virtual PreflightResult preflight(const Spec& spec, const BaseJob& base,
                                                    const std::string& study_id, const JobRef& job,
                                                    const Submission& submission) const = 0;
    /// Throws if every trial of a stored base job would now fail, as when its folder is gone.
    virtual void check_can_run(const BaseJob& /*base*/) const {}
    /// `spec` must outlive the result.
    [[nodiscard]] virtual std::unique_ptr<Backend>
    open_backend(const Spec& spec, const BaseJob& base, const std::string& study_id,
                 const fs::path& jobs_folder) const = 0;
    /// Returns the saved log streams that belong to the job's program, in rank order.
    [[nodiscard]] virtual Strings rank_streams(const BaseJob& /*base*/,
                                               const std::string& /*job_name*/,
                                               const Strings& streams) const {
        return streams;
    }

    // Jobs of a database that was lost, moved or copied

    /// Returns the `JobRef::origin` that marks the jobs which this database starts.
    [[nodiscard]] virtual std::string database_origin(const fs::path& database) const;
    [[nodiscard]] virtual std::vector<Orphan> find_orphans(const BaseJob& base,
                                                           const OrphanQuery& query) const = 0;
    /// Returns the present time by the clock of the process that submitted a running job, if the
    /// job's folder records that clock.
    [[nodiscard]] virtual std::optional<Time> submitter_time(const fs::path& /*job_folder*/) const {
        return {};
    }
    /// Returns whether a job's folder records that the job has ended.
    [[nodiscard]] virtual bool has_end_record(const fs::path& /*job_folder*/) const {
        return false;
    }
    /// Deletes a job's folder without touching the job.
    virtual void erase_job_folder(const fs::path& /*job_folder*/) const {}

protected:
    /// Returns a short origin that any service accepts as a label.
    static std::string hashed_origin(const std::string& host, const fs::path& database);
};

/// Converts text to a part of a job name that every back end accepts.
std::string dns_label(std::string_view text, std::size_t max_length);

/// Returns the name of the job that `ztune best` prints.
std::string exported_job_name(const BaseJob& base, const std::string& study_name);

} // namespace ztune
