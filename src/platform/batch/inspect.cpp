// Recognises a Slurm or PBS script that `ztune init` was given.
#include "io/process.hpp"
#include "platform/batch/platform.hpp"
#include "spec/yaml_quoting.hpp"
#include "util/unicode.hpp"

#include <fcntl.h>

namespace ztune::batch {
namespace {

bool is_installed(SchedulerKind kind) {
    try {
        find_program(scheduler_of(kind).submit_program(), {});
        return true;
    } catch (const Error&) {
        return false;
    }
}

/// Returns the scheduler that a script is for, judging by its directives or else its extension.
std::optional<SchedulerKind> detect_scheduler(const fs::path& file, std::string_view text) {
    bool slurm = false;
    bool pbs = false;
    for (const std::string& line : split(text, "\n")) {
        slurm = slurm || line.starts_with("#SBATCH");
        pbs = pbs || trim(line).starts_with("#PBS");
        if (!trim(line).empty() && !is_any(trim(line)[0], "#:")) {
            break;
        }
    }
    if (slurm && pbs) {
        return is_installed(SchedulerKind::pbs) && !is_installed(SchedulerKind::slurm)
                   ? SchedulerKind::pbs
                   : SchedulerKind::slurm;
    }
    const std::string extension = slurm || pbs ? "" : lower(file.extension().string());
    if (slurm || one_of(extension, {".sbatch", ".slurm"})) {
        return SchedulerKind::slurm;
    }
    return pbs || one_of(extension, {".pbs", ".qsub"}) ? std::optional(SchedulerKind::pbs)
                                                       : std::nullopt;
}

std::string batch_job_section(const BatchSettings& settings, const InitRequest& request) {
    std::error_code ignored;
    const std::string script = fs::exists(settings.script, ignored)
                                   ? request.path_in_spec(settings.script)
                                   : settings.script_as_written;
    const std::string workdir =
        settings.ssh.empty() ? request.path_in_spec(settings.workdir) : settings.workdir;
    return fmt::format(
        "job:\n  {}:\n    script: {}\n{}{}"
        "    # walltime: auto  # asks for the time that finished trials predict, to start sooner\n",
        settings.kind == SchedulerKind::slurm ? "slurm" : "pbs", yaml_string(script),
        settings.ssh.empty() ? "" : "    ssh: " + yaml_string(settings.ssh) + "\n",
        workdir == "." ? "" : "    workdir: " + yaml_string(workdir) + "\n");
}

} // namespace

std::optional<InspectedJob> inspect(const InitRequest& request) {
    const std::string& file = request.source;
    const std::string& ssh = request.options["ssh"].text();
    const std::string& workdir = request.options["workdir"].text();
    constexpr std::size_t max_header_size = std::size_t{256} << 10U;
    BatchSettings settings;
    settings.script = file;
    settings.script_as_written = file;
    settings.ssh = ssh;
    settings.workdir = workdir.empty() ? "." : workdir;
    std::string bytes;
    if (std::error_code ignored; fs::is_regular_file(file, ignored)) {
        bytes = File(file, O_RDONLY).read(max_header_size);
    } else if (!ssh.empty() && !file.empty() && !fs::exists(file, ignored)) {
        bytes = read_script(settings);
    }
    const auto kind =
        bytes.empty() ? std::nullopt : detect_scheduler(file, decode_text_file(bytes));
    if (!kind) {
        if (!ssh.empty() || !workdir.empty()) {
            fail("--ssh and --workdir are for a script with #SBATCH or #PBS lines");
        }
        return std::nullopt;
    }
    settings.kind = *kind;
    InspectedJob job;
    job.name = settings.script.stem();
    job.job_section = batch_job_section(settings, request);
    job.base = {job_from_script(settings, read_script(settings)), Json::object(), true};
    set_platform(job.spec, settings);
    if (ssh.empty() && !is_installed(*kind)) {
        job.warnings.push_back(fmt::format(
            "this machine has no {}: run the study on a login node, or draft it again with --ssh "
            "HOST --workdir DIR",
            scheduler_of(*kind).submit_program()));
    }
    return job;
}

} // namespace ztune::batch
