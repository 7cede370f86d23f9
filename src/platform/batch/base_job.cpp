
#include "platform/batch/format.hpp"
#include "platform/batch/platform.hpp"
#include "util/unicode.hpp"

namespace ztune::batch {
namespace {

/// Slurm's own limit is 4 MiB.
constexpr std::size_t max_script_size = std::size_t{1} << 20U;

std::string on_host_suffix(const BatchSettings& settings) {
    return settings.ssh.empty() ? "" : " on " + settings.ssh;
}

/// Returns a folder's absolute path on the login host. Throws `Error` if it is not a folder.
std::string resolve_folder(const BatchSettings& settings, std::string_view folder,
                           std::string_view key = "workdir") {
    const bool from_home = folder == "~" || folder.starts_with("~/");
    const ShellResult reply = settings.shell().run_sync(
        fmt::format("CDPATH= cd -- {}{} >/dev/null && pwd", from_home ? "\"$HOME\"/" : "",
                    shell_word(folder.substr(from_home ? 1 : 0))));
    if (reply.exit_code != 0 || !reply.output.starts_with('/')) {
        fail("{}.{}: {} is not a folder{}", settings.key(), key, folder, on_host_suffix(settings));
    }
    return reply.output.substr(0, reply.output.size() - 1);
}

/// The database stores only UTF-8. Replacing invalid bytes is harmless in a comment, but would
/// change a command.
void check_encoding(std::string_view text) {
    int number = 0;
    for (const std::string& line : split_fields(text, '\n')) {
        ++number;
        if (const std::string code =
                trim(line).starts_with('#') ? "" : line.substr(0, line.find(" # "));
            valid_utf8(code) != code) {
            fail("line {} is not UTF-8 text; save the script as UTF-8", number);
        }
    }
}

/// PBS runs a script that names no interpreter in the user's login shell.
void check_login_shell(const BatchSettings& settings) {
    const ShellResult reply = settings.shell().run_sync(
        R"sh(getent passwd "$(id -un)" 2>/dev/null | cut -d : -f 7 | grep . || echo "${SHELL-}")sh");
    for (const std::string& shell : split(reply.output, "\n")) {
        if (in_word_list(base_name(shell), "csh tcsh bsd-csh fish nu xonsh elvish")) {
            fail("{} has no #! line, so PBS would run it in your login shell{}, {}. ztune edits "
                 "only scripts for sh, bash, ksh and zsh. If it is one, add the first line "
                 "#!/bin/bash; "
                 "otherwise write one that starts it",
                 settings.script_as_written, on_host_suffix(settings), shell);
        }
    }
}

} // namespace

std::string read_script(const BatchSettings& settings) {
    if (std::error_code ignored; fs::exists(settings.script, ignored)) {
        return read_file(settings.script, max_script_size);
    }
    if (settings.ssh.empty()) {
        throw BaseJobMissing(fmt::format("{}.script: {} does not exist", settings.key(),
                                         display_path(settings.script)));
    }
    const std::string workdir = resolve_folder(settings, settings.workdir);
    const std::string& path = settings.script_as_written;
    const bool from_home = path.starts_with("~/");
    const ShellResult reply = settings.shell().run_sync(
        fmt::format("cd {} && head -c {} <{}{}", shell_word(workdir), max_script_size + 1,
                    from_home ? "\"$HOME\"" : "", shell_word(path.substr(from_home ? 1 : 0))));
    if (reply.exit_code != 0) {
        throw BaseJobMissing(fmt::format("{}.script: there is no {}, and {} cannot be read in {}{}",
                                         settings.key(), display_path(settings.script), path,
                                         workdir, on_host_suffix(settings)));
    }
    if (reply.output.size() > max_script_size) {
        fail("{} is larger than the limit of {} MiB", path, max_script_size >> 20U);
    }
    return reply.output;
}

Json job_from_script(const BatchSettings& settings, std::string_view bytes) {
    const std::string text = decode_text_file(bytes);
    const Json job = Json::object({{"script", valid_utf8(text)},
                                   {"args", settings.args},
                                   {"options", settings.options},
                                   {"env", Json::object()}});
    try {
        check_job(settings.kind, job);
        check_encoding(text);
    } catch (const Error& error) {
        fail("{}: {}", settings.script_as_written, error.what());
    }
    return job;
}

BaseJob BatchPlatform::load_base_job() const {
    const std::string workdir = resolve_folder(settings_, settings_.workdir);
    const std::string jobs_root = settings_.jobs_dir.empty()
                                      ? workdir
                                      : resolve_folder(settings_, settings_.jobs_dir, "jobs_dir");
    return {job_from_script(settings_, read_script(settings_)),
            Json::object({{"workdir", workdir},
                          {"home", jobs_root},
                          {"cluster", settings_.ssh + ":" + jobs_root}}),
            true};
}

void BatchPlatform::check_can_run(const BaseJob& base) const {
    resolve_folder(settings_, base.location["workdir"].text());
    resolve_folder(settings_, base.location["home"].text(), "jobs_dir");
    const std::string program = scheduler_of(settings_.kind).submit_program();
    if (settings_.shell().run_sync("command -v " + program).exit_code != 0) {
        fail("there is no {} on PATH{}; run ztune on a login node, or name one as {}.ssh", program,
             on_host_suffix(settings_), settings_.key());
    }
    if (settings_.kind == SchedulerKind::pbs && interpreter_of(settings_.kind, base.job).empty()) {
        check_login_shell(settings_);
    }
}

PreflightResult BatchPlatform::preflight(const Spec& /*spec*/, const BaseJob& base,
                                         const std::string& /*study_id*/, const JobRef& job,
                                         const Submission& submission) const {
    check_can_run(base);
    LoginShell& shell = settings_.shell();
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
                ? "the PBS server responds, but PBS cannot test a job without running it"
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

JobFolders job_folders(const BatchSettings& settings, const BaseJob& base) {
    return {settings.kind, base.location["workdir"].text(), base.location["home"].text()};
}

} // namespace ztune::batch
