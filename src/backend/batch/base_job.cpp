#include "backend/batch/base_job.hpp"

#include "backend/batch/format.hpp"
#include "util/unicode.hpp"

namespace ztune::batch {
namespace {

/// Slurm's own limit is 4 MiB.
constexpr std::size_t largest_script = std::size_t{1} << 20U;

std::string where(const BatchSettings& settings) {
    return settings.ssh.empty() ? "" : " on " + settings.ssh;
}

/// The folder's absolute path.
std::string enter(const BatchSettings& settings, std::string_view folder,
                  std::string_view key = "workdir") {
    const bool from_home = folder == "~" || folder.starts_with("~/");
    const Reply reply =
        LoginShell::on(settings.ssh)
            .call(fmt::format("CDPATH= cd -- {}{} >/dev/null && pwd", from_home ? "\"$HOME\"/" : "",
                              word(folder.substr(from_home ? 1 : 0))));
    if (reply.code != 0 || !reply.output.starts_with('/')) {
        fail("{}.{}: {} is not a folder{}", settings.key(), key, folder, where(settings));
    }
    return reply.output.substr(0, reply.output.size() - 1);
}

/// The database holds only UTF-8, and a command must not change on its way there. A comment may.
void check_encoding(std::string_view text) {
    int number = 0;
    for (const std::string& line : fields_of(text, '\n')) {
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
    const Reply reply =
        LoginShell::on(settings.ssh)
            .call(
                R"sh(getent passwd "$(id -un)" 2>/dev/null | cut -d : -f 7 | grep . || echo "${SHELL-}")sh");
    for (const std::string& shell : split(reply.output, "\n")) {
        if (listed(base_name(shell), "csh tcsh bsd-csh fish nu xonsh elvish")) {
            fail("{} has no #! line, so PBS would run it in your login shell{}, {}. ztune edits "
                 "only scripts for sh, bash, ksh and zsh. If it is one, add the first line "
                 "#!/bin/bash; "
                 "otherwise write one that starts it",
                 settings.script_as_written, where(settings), shell);
        }
    }
}

} // namespace

std::string read_script(const BatchSettings& settings) {
    if (std::error_code ignored; fs::exists(settings.script, ignored)) {
        return read_file(settings.script, largest_script);
    }
    if (settings.ssh.empty()) {
        throw BaseJobMissing(fmt::format("{}.script: {} does not exist", settings.key(),
                                         display_path(settings.script)));
    }
    const std::string workdir = enter(settings, settings.workdir);
    const std::string& path = settings.script_as_written;
    const bool from_home = path.starts_with("~/");
    const Reply reply =
        LoginShell::on(settings.ssh)
            .call(fmt::format("cd {} && head -c {} <{}{}", word(workdir), largest_script + 1,
                              from_home ? "\"$HOME\"" : "", word(path.substr(from_home ? 1 : 0))));
    if (reply.code != 0) {
        throw BaseJobMissing(fmt::format("{}.script: there is no {}, and {} cannot be read in {}{}",
                                         settings.key(), display_path(settings.script), path,
                                         workdir, where(settings)));
    }
    if (reply.output.size() > largest_script) {
        fail("{} is larger than the limit of {} MiB", path, largest_script >> 20U);
    }
    return reply.output;
}

Json job_of(const BatchSettings& settings, std::string_view bytes) {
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

BaseJob load_base_job(const BatchSettings& settings) {
    const std::string workdir = enter(settings, settings.workdir);
    const std::string home =
        settings.jobs_dir.empty() ? workdir : enter(settings, settings.jobs_dir, "jobs_dir");
    return {job_of(settings, read_script(settings)),
            Json::object(
                {{"workdir", workdir}, {"home", home}, {"cluster", settings.ssh + ":" + home}}),
            true};
}

void check_site(const BatchSettings& settings, const BaseJob& base) {
    enter(settings, base.place["workdir"].text());
    enter(settings, base.place["home"].text(), "jobs_dir");
    const std::string program = scheduler_of(settings.kind).submitter();
    if (LoginShell::on(settings.ssh).call("command -v " + program).code != 0) {
        fail("there is no {} on PATH{}; run ztune on a login node, or name one as {}.ssh", program,
             where(settings), settings.key());
    }
    if (settings.kind == Kind::pbs && interpreter_of(settings.kind, base.job).empty()) {
        check_login_shell(settings);
    }
}

JobFolders folders_of(const BatchSettings& settings, const BaseJob& base) {
    return {settings.kind, base.place["workdir"].text(), base.place["home"].text()};
}

std::string script_for_owner(const BatchSettings& settings, const Json& job, Strings& warnings) {
    Strings command = job["options"].texts();
    const Strings args = job["args"].texts();
    if (!command.empty() || !args.empty()) {
        command.insert(command.begin(), scheduler_of(settings.kind).submitter());
        // qsub passes arguments only to a program that is named after `--`.
        const bool as_program = settings.kind == Kind::pbs && !args.empty();
        command.insert(command.end(), as_program ? 1 : 0, "--");
        command.emplace_back("SCRIPT");
        command.insert(command.end(), args.begin(), args.end());
        warnings.push_back("submit it as: " + words(command));
    }
    return script_text(settings.kind, job);
}

} // namespace ztune::batch
