#include "platform/batch/format.hpp"

#include "patch/shell/command_layout.hpp"
#include "platform/batch/scheduler.hpp"
#include "platform/job_fields.hpp"
#include "util/unicode.hpp"

namespace ztune::batch {
namespace {

/// The position of SCRIPT in `bash -c SCRIPT NAME ARGS...`. A script with arguments is given this
/// form, so that the shell tracer can follow how it uses them.
constexpr std::size_t script_index = 2;

ProcessSpec word_list_process(const std::string& label, const Strings& words) {
    ProcessSpec process;
    process.label = label;
    process.is_main = false;
    process.command = {"scheduler"};
    process.args = words;
    return process;
}

void replace_line(std::string& text, std::size_t number, const std::string& line) {
    std::size_t at = 0;
    for (; number > 0; --number) {
        at = text.find('\n', at) + 1;
    }
    text.replace(at, text.find('\n', at) - at, line);
}

void check_interpreter(const Strings& interpreter) {
    const Strings words = interpreter_words(join(interpreter, " "));
    if (!words.empty() && !shell::is_shell_name(base_name(words[0]))) {
        fail("it is a script for {}, and ztune edits only those for sh, bash, ksh and zsh; write "
             "one that starts it",
             excerpt(words[0], 40));
    }
}

} // namespace

std::vector<ProcessSpec> BatchFormat::processes(const Json& job) const {
    const std::string& script = job["script"].text();
    ProcessSpec main;
    main.label = "the batch script";
    main.args = job["args"].texts();
    main.is_script = main.args.empty();
    main.command = main.is_script ? Strings{script} : Strings{"bash", "-c", script, "job.sh"};
    main.env = read_job_env(job);
    std::vector<ProcessSpec> specs{main, word_list_process("the options", job["options"].texts())};
    for (const ScriptHeader header = parse_header(kind_, script);
         const Directive& directive : header.directives) {
        specs.push_back(word_list_process(
            fmt::format("the directive in line {}", directive.line + 1), directive.words));
    }
    return specs;
}

void BatchFormat::set_processes(const std::vector<ProcessSpec>& specs, Json& job) const {
    const ProcessSpec& main = specs.at(0);
    std::string script = main.command.at(main.is_script ? 0 : script_index);
    // The shell editor treats a directive as a comment and fills its templates without quoting, so
    // each changed directive is written again with the scheduler's quoting.
    const ScriptHeader header = parse_header(kind_, job["script"].text());
    for (std::size_t i = 0; i < header.directives.size(); ++i) {
        if (const Strings& words = specs.at(i + 2).args; words != header.directives[i].words) {
            replace_line(script, header.directives[i].line, directive_line(kind_, words));
        }
    }
    job.member("script") = script;
    job.member("args") = main.args;
    job.member("options") = specs.at(1).args;
    write_job_env(main.env, job);
}

void check_job(SchedulerKind kind, const Json& job) {
    for (const auto& [key, value] : job.members()) {
        if (!one_of(key, {"script", "args", "options", "env"})) {
            fail("a batch job has only script, args, options and env, not '{}'", key);
        }
        if (one_of(key, {"args", "options"}) &&
            (!value.is_array() || std::ranges::any_of(value.items(), &Json::is_container))) {
            fail("{} must be a list of words", key);
        }
    }
    for (const auto& [name, value] : job["env"].members()) {
        if (!is_identifier(name) || value.is_container()) {
            fail("a script cannot export '{}': a name has only letters, digits and _, and a value "
                 "is text",
                 excerpt(name));
        }
    }
    const std::string& script = job["script"].text();
    if (trim(script).empty()) {
        fail("the script is empty");
    }
    if (contains(script, std::string_view("\0", 1))) {
        fail("the script is not a text file");
    }
    check_interpreter(interpreter_of(kind, job));
    scheduler_of(kind).check_options(JobOptions(kind, job));
}

Strings interpreter_of(SchedulerKind kind, const Json& job) {
    const Strings shebang = parse_header(kind, job["script"].text()).interpreter;
    const auto shells =
        kind == SchedulerKind::pbs ? JobOptions(kind, job).last_value("", "-S") : std::nullopt;
    return shebang.empty() && shells ? Strings{shells->substr(0, shells->find_first_of("@,"))}
                                     : shebang;
}

Strings exported_names(const Json& job) {
    Strings names;
    for (const ProcessSpec::EnvVar& variable : read_job_env(job)) {
        if (!variable.removed) {
            names.push_back(variable.name);
        }
    }
    return names;
}

std::string script_text(SchedulerKind kind, const Json& job, const std::string& prelude) {
    std::string lines = prelude;
    for (const auto& [name, text, removed] : read_job_env(job)) {
        lines += removed ? fmt::format("unset {}\n", name)
                         : fmt::format("export {}={}\n", name, shell_word(text.value_or("")));
    }
    lines += scheduler_of(kind).export_to_steps_script(JobOptions(kind, job), exported_names(job));
    std::string script = job["script"].text();
    script += script.ends_with('\n') ? "" : "\n";
    return script.insert(parse_header(kind, script).end, lines);
}

} // namespace ztune::batch
