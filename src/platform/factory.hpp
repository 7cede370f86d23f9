#pragma once

#include "core/base_job.hpp"
#include "platform/backend.hpp"
#include "spec/spec.hpp"

#include <memory>

namespace ztune {

// The one place that knows which back ends there are.

/// Reads the job that the spec names. Throws `BaseJobMissing`, another `Error` or `Unavailable`.
BaseJob load_base_job(const Spec& spec);

/// What every trial's job is made from.
struct JobTemplate {
    /// The base job with the changes that make it fit to be a trial.
    Json job;
    std::unique_ptr<JobFormat> format;
    /// What the user should know about those changes, and about the job.
    Strings notes;
    Strings warnings;
};

JobTemplate make_job_template(const Spec& spec, const BaseJob& base);

/// Of the streams of one job's saved logs, those of its program, in rank order.
Strings rank_streams(const BaseJob& base, const std::string& job, const Strings& streams);

/// The text as a part of a job's name that every back end takes.
std::string dns_label(std::string_view text, std::size_t longest);

/// Where a job finds the files of its `Submission`.
std::filesystem::path files_folder(const Spec& spec, const BaseJob& base,
                                   const std::filesystem::path& jobs_folder,
                                   const std::string& job);

/// Throws `Error` unless a patched job, or one from `patch.exec`, has its back end's shape.
void check_job(const Spec& spec, const Json& job);

/// Makes a patched job one of its own under this name, and throws `Error` unless its back end can
/// take it.
void finalize_job(const Spec& spec, const BaseJob& base, const std::string& name, Json& job);

/// A job's own limit on its time under a batch scheduler.
struct JobWalltime {
    std::optional<Duration> time;
    /// `walltime: auto` may ask for less.
    bool may_shorten = false;
};

JobWalltime job_walltime(const Spec& spec, const Json& job);

/// Throws `Error` where every trial of a stored base job would now fail, or `Unavailable`.
void check_can_run(const Spec& spec, const BaseJob& base);

/// Returns the present time by the clock of the process that submitted a job which still runs, if
/// the back end can tell.
std::optional<Time> submitter_time(const Spec& spec, const std::filesystem::path& jobs_folder,
                                   const std::string& job);

/// `jobs_folder` is for a back end that keeps its jobs' state in files.
std::unique_ptr<Backend> open_backend(const Spec& spec, const BaseJob& base,
                                      const std::string& study_id,
                                      const std::filesystem::path& jobs_folder);

} // namespace ztune
