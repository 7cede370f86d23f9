#include "backend/batch/preflight.hpp"

#include "backend/batch/base_job.hpp"
#include "util/unicode.hpp"

namespace ztune::batch {

Preflight preflight(const BatchSettings& settings, const BaseJob& base, const JobRef& job,
                    const Submission& submission) {
    check_site(settings, base);
    LoginShell& shell = LoginShell::on(settings.ssh);
    const Scheduler& scheduler = scheduler_of(settings.kind);
    const JobFolders folders = folders_of(settings, base);
    const std::string& workdir = base.place["workdir"].text();
    Preflight result;
    if (shell.call("test -w " + word(folders.home())).code == 0) {
        result.passed.push_back(
            fmt::format("jobs keep their files in {}, which the nodes must share", folders.home()));
    } else {
        result.errors.push_back(
            fmt::format("cannot write in {}; name another folder as {}.jobs_dir", folders.home(),
                        settings.key()));
    }

    const std::string dry_run =
        scheduler.dry_run(submission.job["options"].texts(), folders.order(job.name, submission));
    const Reply reply = shell.call(
        dry_run.empty() ? fmt::format("zt_where={}\n{}",
                                      scheduler.destination(Asked(settings.kind, submission.job)),
                                      scheduler.find(job.name))
                        : fmt::format("cd {} && printf %s {} | (\n{}\n)", word(workdir),
                                      word(folders.script(job.name, submission)), dry_run));
    if (reply.code == 0) {
        result.passed.push_back(
            dry_run.empty()
                ? "the PBS server answers; it has no way to try a job without running it"
                : "sbatch --test-only accepts trial 0: " +
                      excerpt(join(split(reply.output, "\n"), "; "), 300));
        return result;
    }
    const Fault fault = scheduler.fault_of(reply);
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
