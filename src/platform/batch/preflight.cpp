#include "platform/batch/base_job.hpp"
#include "platform/batch/platform.hpp"
#include "util/unicode.hpp"

namespace ztune::batch {

PreflightResult BatchPlatform::preflight(const Spec& /*spec*/, const BaseJob& base,
                                         const std::string& /*study_id*/, const JobRef& job,
                                         const Submission& submission) const {
    check_cluster(settings_, base);
    LoginShell& shell = LoginShell::for_host(settings_.ssh);
    const Scheduler& scheduler = scheduler_of(settings_.kind);
    const JobFolders folders = job_folders(settings_, base);
    const std::string& workdir = base.location["workdir"].text();
    PreflightResult result;
    if (shell.run_sync("test -w " + shell_word(folders.root())).exit_code == 0) {
        result.passed.push_back(
            fmt::format("jobs keep their files in {}, which the nodes must share", folders.root()));
    } else {
        result.errors.push_back(
            fmt::format("cannot write in {}; name another folder as {}.jobs_dir", folders.root(),
                        settings_.key()));
    }

    const std::string dry_run = scheduler.dry_run_script(
        submission.job["options"].texts(), folders.submit_options(job.name, submission));
    const ShellResult reply = shell.run_sync(
        dry_run.empty()
            ? fmt::format("zt_where={}\n{}",
                          scheduler.destination(JobOptions(settings_.kind, submission.job)),
                          scheduler.find_script(job.name))
            : fmt::format("cd {} && printf %s {} | (\n{}\n)", shell_word(workdir),
                          shell_word(folders.job_script(job.name, submission)), dry_run));
    if (reply.exit_code == 0) {
        result.passed.push_back(
            dry_run.empty()
                ? "the PBS server answers; it has no way to try a job without running it"
                : "sbatch --test-only accepts trial 0: " +
                      excerpt(join(split(reply.output, "\n"), "; "), 300));
        return result;
    }
    const Fault fault = scheduler.to_fault(reply);
    if (fault.kind == Fault::Kind::over_quota) {
        result.warnings.push_back("trials would wait for now: " + fault.message);
    } else if (fault.kind == Fault::Kind::rejected) {
        result.errors.push_back("the scheduler refuses trial 0: " + fault.message);
    } else {
        throw Unavailable(fault.message);
    }
    return result;
}

} // namespace ztune::batch
