#include "platform/batch/platform.hpp"

#include "platform/batch/format.hpp"
#include "util/environment.hpp"
#include "util/regex.hpp"

namespace ztune::batch {

Strings BatchPlatform::identity() const {
    return {settings_.script_as_written, settings_.args.dump(), settings_.options.dump(),
            settings_.ssh, settings_.workdir_as_written};
}

void BatchPlatform::make_comparable(Json& job) const {
    // A copy of the project in another folder still counts as the same job.
    job.member("workdir") = settings_.workdir_as_written;
    job.member("scheduler") = settings_.key();
}

std::vector<std::pair<fs::path, std::string>> BatchPlatform::named_files() const {
    return {{settings_.script, "the base job"}};
}

JobTemplate BatchPlatform::make_job_template(const Spec& /*spec*/, const BaseJob& base) const {
    JobTemplate result{base.job, std::make_unique<BatchFormat>(settings_.kind), {}, {}};
    const std::string option =
        scheduler_of(settings_.kind).time_dependent_option(JobOptions(settings_.kind, base.job));
    if (settings_.auto_walltime && !option.empty()) {
        result.warnings.push_back(fmt::format(
            "walltime: auto leaves the time limit as it is, since with {} the job could end early "
            "and seem complete",
            option));
    }
    if (Regex(R"((?m)^[^#\n]*\b(sbatch|qsub|scancel|qdel|scontrol +requeue) )")
            .search(base.job["script"].text())) {
        result.warnings.emplace_back(
            "the script seems to submit or end jobs itself; ztune reads and removes only the job "
            "that it submitted, and reruns a trial whose job was cancelled or requeued");
    }
    return result;
}

void BatchPlatform::check_job(const Json& job) const {
    batch::check_job(settings_.kind, job);
}

void BatchPlatform::finalize_job(const BaseJob& /*base*/, const std::string& /*name*/,
                                 Json& job) const {
    check_job(job);
}

fs::path BatchPlatform::files_folder(const BaseJob& base, const fs::path& /*jobs_folder*/,
                                     const std::string& job_name) const {
    return fs::path(job_folders(settings_, base).path(job_name)) / "files";
}

JobWalltime BatchPlatform::walltime(const Json& job) const {
    const Scheduler& scheduler = scheduler_of(settings_.kind);
    const JobOptions options(settings_.kind, job);
    return {settings_.walltime ? settings_.walltime : scheduler.time_limit(options),
            settings_.auto_walltime && scheduler.time_dependent_option(options).empty()};
}

std::string BatchPlatform::export_job(const BaseJob& /*base*/, const std::string& /*name*/,
                                      const Submission& submission, Strings& warnings) const {
    const Json& job = submission.job;
    Strings command = job["options"].texts();
    const Strings args = job["args"].texts();
    if (!command.empty() || !args.empty()) {
        command.insert(command.begin(), scheduler_of(settings_.kind).submit_program());
        // qsub passes arguments only to a program that is named after `--`.
        const bool as_program = settings_.kind == SchedulerKind::pbs && !args.empty();
        command.insert(command.end(), as_program ? 1 : 0, "--");
        command.emplace_back("SCRIPT");
        command.insert(command.end(), args.begin(), args.end());
        warnings.push_back("submit it as: " + shell_words(command));
    }
    return script_text(settings_.kind, job);
}

InputLocation BatchPlatform::input_location(const BaseJob& base) const {
    // PBS starts a job in the home folder, and Slurm starts it where it was submitted.
    const std::string start =
        settings_.kind == SchedulerKind::pbs
            ? "~"
            : JobOptions(settings_.kind, base.job).last_value("--chdir", "-D").value_or(".");
    return {settings_.ssh.empty() ? local_input_reader() : remote_input_reader(settings_.ssh),
            base.location["workdir"].text(), start};
}

isolation::JobHost BatchPlatform::job_host(const Json& /*job*/, const std::string& /*name*/,
                                           InputCache& inputs) const {
    return shared_file_system_host(inputs.location().workdir, inputs);
}

std::map<std::string, std::string>
BatchPlatform::inherited_variables(const Json& /*job*/, InputCache& /*inputs*/) const {
    return settings_.ssh.empty() ? environment_variables() : std::map<std::string, std::string>();
}

std::string BatchPlatform::database_origin(const fs::path& database) const {
    // The login nodes of a cluster share their files, so the host does not matter there.
    return settings_.ssh.empty() ? hashed_origin("", database)
                                 : Platform::database_origin(database);
}

} // namespace ztune::batch
