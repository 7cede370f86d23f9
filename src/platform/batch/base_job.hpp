#pragma once

#include "core/base_job.hpp"
#include "platform/batch/job_folder.hpp"

namespace ztune::batch {

/// The script's bytes, from this machine or else the login host. Throws as `load_base_job` does.
std::string read_script(const BatchSettings& settings);

/// The job of a script's bytes. Throws `Error` if it cannot be a trial.
Json job_from_script(const BatchSettings& settings, std::string_view bytes);

/// Throws `Error` if a stored job's folder or its scheduler is not there, or `Unavailable`.
void check_cluster(const BatchSettings& settings, const BaseJob& base);

JobFolders job_folders(const BatchSettings& settings, const BaseJob& base);

/// For the job's owner to submit. The warnings tell what must go on the command line.
std::string export_script(const BatchSettings& settings, const Json& job, Strings& warnings);

} // namespace ztune::batch
