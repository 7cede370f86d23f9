#pragma once

#include "init/job_settings.hpp"
#include "init/secret_extractor.hpp"
#include "platform/factory.hpp"
#include "platform/source_job.hpp"

namespace ztune::init {

/// Where `init` runs.
struct InitContext {
    /// The current folder, and the one that the spec will be in. Both are absolute.
    std::filesystem::path folder;
    std::filesystem::path spec_folder;
    SecretExtractor::Environment environment;
};

/// As the spec must write it: relative where the spec stays in or below the current folder.
std::string path_relative_to_spec(const std::filesystem::path& path,
                                  const InitContext& surroundings);

/// The job that a spec is drafted for.
struct InspectedJob {
    /// For the study; empty for its program's.
    std::string name;
    /// The spec's `job` section, as text and as what it means.
    std::string job_section;
    Spec spec;
    BaseJob base;
    /// Empty unless it is on a cluster or in a manifest.
    SourceJob source;
    /// What the job sets outside its commands and variables.
    std::vector<Setting> fields;
    /// For comments in the spec. Warnings are said on stderr too.
    Strings notes;
    Strings warnings;
};

// These alone choose a back end. Each throws `Error` for what no spec can run.

/// The words after `--`: a command, perhaps after `NAME=value`s, or one text for a shell.
InspectedJob inspect_command(const Strings& words, const InitContext& surroundings);

/// Nothing unless `file` is a script for Slurm or PBS. `ssh` and `workdir` may be empty; with
/// `ssh`, the file may be on that host.
std::optional<InspectedJob> inspect_batch_script(const std::string& file, const std::string& ssh,
                                                 const std::string& workdir,
                                                 const InitContext& surroundings);

/// Nothing unless `source` is `SERVICE/NAME`, or `cloud` has a file. `cloud` has the flags' values.
/// May throw `Unavailable`.
std::optional<InspectedJob> inspect_cloud_job(const std::string& source, CloudSettings cloud,
                                              bool with_logs, const InitContext& surroundings);

/// A manifest, a script, or else a job on the cluster, as `NAME` or `KIND/NAME`. May throw
/// `Unavailable`.
InspectedJob inspect_source(const std::string& source, KubernetesSettings cluster, bool with_logs,
                            const InitContext& surroundings);

} // namespace ztune::init
