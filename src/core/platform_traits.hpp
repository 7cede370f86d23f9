#pragma once

#include "util/json.hpp"
#include "util/time.hpp"

#include <filesystem>
#include <optional>

namespace ztune {

/// Plain facts about the back end that a spec's `job` section chooses. Code outside `platform/`
/// reads these, and never asks which back end it has.
struct PlatformTraits {
    /// The variable that tells a job which entry of `gpu_pool` it may use.
    static constexpr std::string_view gpus_variable = "CUDA_VISIBLE_DEVICES";

    /// The section's path for messages, such as `job.slurm`.
    std::string section;

    /// The spec's own text is the whole base job, so loading that job contacts nothing. Such a job
    /// keeps its variables in a map named `env`.
    bool job_is_in_spec = false;
    /// The base job comes from a file, whose templates are known only once it is read.
    bool job_is_in_file = false;
    /// The job is a manifest for a remote service, and has its own file system and network.
    /// Otherwise it is a command or script that shares both with other jobs.
    bool job_is_manifest = false;
    /// The parts of the section that may hold templates, if `job_is_in_spec`.
    Json templates;
    /// The manifest's path, if the base job is a manifest in a file.
    std::filesystem::path manifest_file;
    /// The container that the spec patches, if the section names one.
    std::string container;
    /// The config files of `patch.files` can be sent with a job.
    bool accepts_files = true;
    /// The service can pass values to the program through fields that its command does not show.
    bool has_hyperparameters = false;

    /// Jobs are processes on this machine, and keep their state in folders beside the database.
    /// Such a job names its working folder in `workdir`.
    bool runs_on_this_machine = false;
    /// The host whose file system the jobs use, if ztune reaches it through ssh.
    std::string ssh_host;
    /// The folder in which jobs are submitted, if this machine has that folder.
    std::filesystem::path local_workdir;
    /// The spec gives that folder as a relative path, so it moves with the spec.
    bool workdir_follows_spec = false;

    /// Jobs may wait in a queue before they start.
    bool has_queue = true;
    /// The back end reports times in whole seconds only.
    bool has_whole_second_clock = false;
    /// The service keeps a record of every ended job, so `ztune stop` removes none.
    bool keeps_ended_jobs = false;
    /// The time limit that every job asks for in place of its own, if the section gives one.
    std::optional<Duration> walltime;

    /// ztune can tell how many GPUs a job holds.
    bool counts_gpus = true;
    /// The devices that ztune itself assigns to jobs. An entry is one id or several with commas.
    Strings gpu_pool;
};

} // namespace ztune
