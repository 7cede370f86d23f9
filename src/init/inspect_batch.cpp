// What `init` makes of a script for Slurm or PBS.
#include "init/inspected_job.hpp"
#include "init/yaml_quoting.hpp"
#include "io/process.hpp"
#include "platform/batch/base_job.hpp"
#include "util/unicode.hpp"

#include <fcntl.h>

namespace ztune::init {
namespace {

using BatchKind = BatchSettings::Kind;

bool is_installed(BatchKind kind) {
    try {
        find_program(batch::scheduler_of(kind).submit_program(), {});
        return true;
    } catch (const Error&) {
        return false;
    }
}

/// By its directives, or else its extension.
std::optional<BatchKind> detect_scheduler(const fs::path& file, std::string_view text) {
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
        return is_installed(BatchKind::pbs) && !is_installed(BatchKind::slurm) ? BatchKind::pbs
                                                                               : BatchKind::slurm;
    }
    const std::string extension = slurm || pbs ? "" : lower(file.extension().string());
    if (slurm || one_of(extension, {".sbatch", ".slurm"})) {
        return BatchKind::slurm;
    }
    return pbs || one_of(extension, {".pbs", ".qsub"}) ? std::optional(BatchKind::pbs)
                                                       : std::nullopt;
}

std::string batch_job_section(const BatchSettings& settings, const InitContext& surroundings) {
    std::error_code ignored;
    const std::string script = fs::exists(settings.script, ignored)
                                   ? path_relative_to_spec(settings.script, surroundings)
                                   : settings.script_as_written;
    const std::string workdir = settings.ssh.empty()
                                    ? path_relative_to_spec(settings.workdir, surroundings)
                                    : settings.workdir;
    return fmt::format(
        "job:\n  {}:\n    script: {}\n{}{}"
        "    # walltime: auto  # asks for the time that finished trials predict, to start sooner\n",
        settings.kind == BatchKind::slurm ? "slurm" : "pbs", yaml_string(script),
        settings.ssh.empty() ? "" : "    ssh: " + yaml_string(settings.ssh) + "\n",
        workdir == "." ? "" : "    workdir: " + yaml_string(workdir) + "\n");
}

} // namespace

std::optional<InspectedJob> inspect_batch_script(const std::string& file, const std::string& ssh,
                                                 const std::string& workdir,
                                                 const InitContext& surroundings) {
    constexpr std::size_t top_size = std::size_t{256} << 10U;
    BatchSettings settings;
    settings.script = file;
    settings.script_as_written = file;
    settings.ssh = ssh;
    settings.workdir = workdir.empty() ? "." : workdir;
    std::string bytes;
    if (std::error_code ignored; fs::is_regular_file(file, ignored)) {
        bytes = File(file, O_RDONLY).read(top_size);
    } else if (!ssh.empty() && !file.empty() && !fs::exists(file, ignored)) {
        bytes = batch::read_script(settings);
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
    InspectedJob subject;
    subject.name = settings.script.stem();
    subject.job_section = batch_job_section(settings, surroundings);
    subject.base = {batch::job_from_script(settings, batch::read_script(settings)), Json::object(),
                    true};
    subject.spec.job = settings;
    if (ssh.empty() && !is_installed(*kind)) {
        subject.warnings.push_back(fmt::format(
            "this machine has no {}: run the study on a login node, or draft it again with --ssh "
            "HOST --workdir DIR",
            batch::scheduler_of(*kind).submit_program()));
    }
    return subject;
}

} // namespace ztune::init
