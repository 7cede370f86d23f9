// Turns the command or script that `ztune init` was given into a local job.
#include "patch/secret_extractor.hpp"
#include "patch/shell/trace.hpp"
#include "platform/job_fields.hpp"
#include "platform/local/platform.hpp"
#include "spec/yaml_quoting.hpp"
#include "util/regex.hpp"
#include "util/unicode.hpp"
#include "util/yaml.hpp"

namespace ztune::local {
namespace {

/// Linux limits one argument to 128 KiB, and edits can make the script longer.
constexpr std::size_t max_script_size = std::size_t{120} << 10U;

/// Matches bash syntax that dash, which is `sh` on Debian, does not support.
constexpr const char* bash_syntax =
    R"((?:^|[\s;&|(])(?:source|declare|pushd|shopt|time|\[\[)\s|pipefail|[<>=]\(|&>|\|&|<<<|\$')";

/// The job's command is `shell`, then `script`, then `argv0` unless that is empty. If `shell` is
/// empty, the command is just the text of `script`, which runs with `sh -c`.
InspectedJob make_local_job(const Strings& shell, const std::string& script,
                            const std::string& argv0, const Json& env, const InitRequest& request) {
    if (script.size() > max_script_size) {
        fail("it is longer than the limit of {} KiB", max_script_size >> 10U);
    }
    InspectedJob job;
    LocalSettings settings;
    settings.workdir = request.folder;
    job.job_section = "job:\n  local:\n    command:";
    if (shell.empty()) {
        settings.command = escape_templates(script);
        job.job_section += " " + yaml_block(settings.command.text(), 6) + "\n";
    } else {
        Strings words = shell;
        words.push_back(script);
        words.insert(words.end(), argv0.empty() ? 0 : 1, argv0);
        job.job_section += "\n";
        for (const std::string& word : words) {
            settings.command.push(escape_templates(word));
            job.job_section += "    - " + yaml_block(escape_templates(word), 6) + "\n";
        }
    }
    job.job_section += env.members().empty() ? "" : "    env:\n";
    for (const auto& [name, value] : env.members()) {
        const std::string text = escape_templates(value.text());
        settings.env.member(name) = text;
        job.job_section += fmt::format("      {}: {}\n", yaml_string(name), yaml_scalar(text));
    }
    if (const std::string workdir = request.path_in_spec("."); workdir != ".") {
        job.job_section += "    workdir: " + yaml_string(workdir) + "\n";
    }
    set_platform(job.spec, settings);
    job.base = job.spec.platform->load_base_job();
    return job;
}

/// Joins the words into one line if it is short, and otherwise wraps them before options.
std::string wrap_command(const Strings& words) {
    constexpr std::size_t width = 85;
    const bool fits = join(words, " ").size() <= width;
    std::string text;
    for (std::size_t i = 0; i < words.size(); ++i) {
        const std::size_t column = text.size() - (text.rfind('\n') + 1);
        const std::size_t length =
            words[i].size() + (i + 1 < words.size() ? words[i + 1].size() : 0);
        const bool breaks = !fits && column + length > width &&
                            (shell::is_option(words[i]) || contains(words[i], "="));
        if (i > 0) {
            text += breaks ? " \\\n  " : " ";
        }
        text += words[i];
    }
    return text;
}

/// Returns the shell and options in a script's `#!` line, or bash if there is no such line.
Strings shebang_shell(const std::string& script, const std::string& file) {
    if (!script.starts_with("#!")) {
        return {"bash"};
    }
    Strings words = interpreter_words(script.substr(2, script.find('\n') - 2));
    if (words.empty() || !shell::is_shell_name(base_name(words[0]))) {
        fail("it is not a script for sh, bash, ksh or zsh; give the command that runs it: ztune "
             "init -- {} {}",
             excerpt(join(words, " "), 40), file);
    }
    std::erase_if(words, [](const std::string& word) { return word == "-" || word == "--"; });
    return words;
}

InspectedJob inspect_script(const std::string& file, const std::string& text,
                            const InitRequest& request) {
    std::string script(trim(text));
    if (script.empty()) {
        fail("it is empty");
    }
    Strings shell = shebang_shell(script, file);
    shell.emplace_back("-c");
    // A script run with `-c` has no BASH_SOURCE, but its `$0` is set to the file's name.
    for (const std::string_view variable : {"${BASH_SOURCE[0]", "${BASH_SOURCE"}) {
        for (const std::string_view end : {"}", "%", "#", ":"}) {
            script =
                replace_all(script, std::string(variable).append(end), "${0" + std::string(end));
        }
    }
    script = replace_all(script, "$BASH_SOURCE", "$0");
    Json env = Json::object();
    for (const std::string_view name : {"SLURM_SUBMIT_DIR", "PBS_O_WORKDIR"}) {
        if (contains(script, name)) {
            env.member(name) = request.folder.string();
        }
    }
    SecretExtractor secrets(request.environment);
    InspectedJob job = make_local_job(shell, secrets.replace_secrets(script), file, env, request);
    job.name = fs::path(file).stem();
    job.warnings = secrets.warnings();
    job.notes.push_back(fmt::format("The command is a copy of {}, so that its options can be "
                                    "edited; later changes to the file do not reach it.",
                                    file));
    return job;
}

bool runs_training_program(const std::string& text) {
    ProcessSpec process;
    process.is_script = true;
    process.command = {text};
    try {
        return std::ranges::any_of(
            shell::trace_process(process).invocations,
            [](const auto& command) { return command.layout.kind == shell::ProgramKind::trainer; });
    } catch (const Error&) {
        return false;
    }
}

InspectedJob inspect_command(const Strings& words, const InitRequest& request) {
    for (const std::string& word : words) {
        if (valid_utf8(word) != word) {
            fail("the command is not UTF-8 text, which is all that a spec can hold");
        }
    }
    SecretExtractor secrets(request.environment);
    Json env = Json::object();
    Strings prefix;
    std::string script;
    const bool is_text = words.size() == 1 && contains_any(words[0], " \t\n;|&") &&
                         !fs::exists(request.folder / words[0].substr(0, 200));
    if (is_text) {
        script = trim(words[0]);
    } else {
        auto word = words.begin();
        for (; word != words.end() && shell::assigned_name(*word); ++word) {
            const std::string name = word->substr(0, word->find('='));
            const std::string value = word->substr(name.size() + 1);
            if (is_secret(name, value)) {
                prefix.push_back(name + "=\"" + secrets.expansion_for(name, value) + '"');
            } else {
                env.member(name) = value;
            }
        }
        if (word != words.end() && !word->empty()) {
            std::ranges::move(secrets.quote_words({word, words.end()}), std::back_inserter(prefix));
            script = wrap_command(prefix);
        }
    }
    if (script.empty()) {
        fail("no program follows '--'; for example, write: ztune init -- python3 train.py --lr "
             "0.001");
    }
    try {
        const bool bash = is_text ? matches(bash_syntax, script) : script.starts_with("time ");
        InspectedJob job = make_local_job(bash ? Strings{"bash", "-c"} : Strings{},
                                          secrets.replace_secrets(script), "", env, request);
        job.warnings = secrets.warnings();
        return job;
    } catch (const Error& error) {
        fail("the command: {}", error.what());
    }
}

} // namespace

std::optional<InspectedJob> inspect(const InitRequest& request) {
    const std::string& file = request.source;
    if (file.empty()) {
        return inspect_command(request.command, request);
    }
    const std::string text = read_yaml_text(file);
    if (lower(fs::path(file).extension().string()) == ".py") {
        fail("{0} is a program; give the command that runs it: ztune init -- python3 {0}", file);
    }
    if (!looks_like_script(file, text) && !runs_training_program(text)) {
        fail("{0} is neither a manifest nor a shell script; a command goes after '--', and a log "
             "after '--log'",
             file);
    }
    try {
        return inspect_script(file, text, request);
    } catch (const Error& error) {
        fail("{}: {}", file, error.what());
    }
}

} // namespace ztune::local
