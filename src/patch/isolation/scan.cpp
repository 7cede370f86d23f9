#include "patch/isolation/scan.hpp"

#include "patch/isolation/config_settings.hpp"
#include "patch/shell/node_path.hpp"
#include "util/error.hpp"
#include "util/regex.hpp"

namespace ztune::isolation {
namespace {

using shell::Invocation;

/// Whether a `cd`, or a command that starts a container, decides where a later command runs.
bool sets_directory_for(const Invocation& earlier, std::size_t step, const Invocation& later) {
    if (earlier.starts_shell) {
        return std::ranges::count(later.path, std::optional(step), &shell::PathStep::started_by) >
               0;
    }
    return !earlier.path.empty() &&
           shell::contains_node(
               later.path,
               earlier.path[shell::process_level(earlier.path, earlier.path.size() - 1)].node);
}

void read_program_source(JobCommand& command, const JobHost& host) {
    const shell::CommandLayout& layout = command.invocation->layout;
    const shell::Fields& fields = command.invocation->fields;
    const std::string& program = command.program();
    const bool is_module =
        layout.program > 0 && in_word_list(fields[layout.program - 1].text, "-m --module");
    const bool is_file = layout.runs == shell::Runs::script_file || program.ends_with(".py") ||
                         contains(program, "/");
    if (!host.read_file || !(is_module || is_file) || contains_any(program, " \n")) {
        return;
    }
    const std::string path =
        command.paths.resolve(is_module ? literal_chars(replace_all(program, ".", "/") + ".py")
                                        : fields[layout.program].chars,
                              host);
    if (auto text = is_static_path(path) ? host.read_file(path) : std::nullopt) {
        command.source = std::move(*text);
        command.source_path = path;
    }
}

void classify_command(JobCommand& command, const JobHost& host) {
    const bool is_sourced = command.invocation->layout.runs == shell::Runs::script_file;
    if (!command.is_program() && !is_sourced) {
        return;
    }
    read_program_source(command, host);
    const std::string line = command.line();
    command.trainer = find_trainer(line, command.source);
    // The program's name, and its subcommand if it has one.
    const std::string name = lower(first_capture(R"(^(\S+(?: [a-z_-]+(?= |$))?))", line));
    const bool named_for_use =
        matches("eval|infer|predict|generat|serv|bench|test|chat|export|convert|scor|valid|sampl|"
                "demo|merge|quantiz|decod|analy",
                name);
    command.trains =
        matches("train|finetun|fine.tun|(?<![a-z])(fit|sft|dpo|ppo|grpo)(?![a-z])", name) ||
        (!named_for_use &&
         (matches(R"((?i)[ ._-](lr|learning.rate|epochs)[ =])", line) ||
          (command.trainer != nullptr && !command.trainer->output.settings.empty())));
    command.only_uses_model = named_for_use && !command.trains;
}

/// If the script cannot be parsed, traces only the variables and sets `parsed` to false.
shell::Trace trace_or_env_only(const ProcessSpec& process, bool& parsed) {
    try {
        return shell::trace_process(process, shell::OperandMode::record);
    } catch (const Error&) {
        ProcessSpec blank = process;
        std::ranges::fill(blank.command, "true");
        std::ranges::fill(blank.args, "true");
        parsed = false;
        return shell::trace_process(blank, shell::OperandMode::record);
    }
}

bool is_key(std::string_view word) {
    return !word.empty() &&
           std::ranges::all_of(word, [](char c) { return is_name_char(c) || is_any(c, "+.@-"); });
}

/// Whether the word names the value after it, as `--out` and detectron2's `OUTPUT_DIR` do.
bool is_setting_name(const std::string& word) {
    return shell::is_option(word) ? !contains(word, "=") && word != "--"
                                  : is_key(word) && word == upper(word) && contains(word, "_");
}

} // namespace

JobScan::JobScan(const JobParts& job, const JobHost& host)
    : host_(&host), start_(PathContext::initial(host)) {
    for (std::size_t process = 0; process < job.processes.size(); ++process) {
        bool parsed = true;
        traces_.push_back(trace_or_env_only(job.processes[process], parsed));
        if (!parsed) {
            unparsed_.push_back(process);
        }
        first_command_.push_back(commands_.size());
        add_commands(process);
        bool is_isolated = job.processes[process].is_main;
        for (std::size_t i = first_command_[process]; i < commands_.size(); ++i) {
            commands_[i].precedes_main = commands_[i].trains && !job.processes[process].is_main;
            is_isolated = is_isolated || commands_[i].trains;
        }
        if (is_isolated) {
            isolated_.push_back(process);
        }
        add_operands(process);
        for (std::size_t i = first_command_[process]; i < commands_.size(); ++i) {
            add_arguments(commands_[i]);
        }
    }
    for (const auto& [name, text] : job.files) {
        add_config(job, name, text);
    }
}

void JobScan::add_commands(std::size_t process) {
    std::vector<std::pair<const JobCommand*, PathContext>> directory_changes;
    for (const Invocation& invocation : traces_[process].invocations) {
        JobCommand& command = commands_.emplace_back();
        command.invocation = &invocation;
        command.process = process;
        command.step = commands_.size() - 1 - first_command_[process];
        const auto change = std::ranges::find_if(
            directory_changes.rbegin(), directory_changes.rend(), [&](const auto& one) {
                return sets_directory_for(*one.first->invocation, one.first->step, invocation);
            });
        command.paths = change != directory_changes.rend() ? change->second : start_;
        for (const shell::ContainerCommand& container : invocation.layout.containers) {
            command.paths = command.paths.enter_container(container, invocation.fields, *host_);
        }
        classify_command(command, *host_);
        if (invocation.starts_shell) {
            PathContext inner = command.paths;
            // In `bash -c TEXT run.sh`, the text sees `run.sh` as its `$0`.
            if (const std::size_t name = invocation.layout.program + 1;
                name < invocation.fields.size() &&
                contains_any(invocation.fields[name].text, "/.")) {
                const std::string script =
                    inner.resolve_inside(invocation.fields[name].chars, *host_);
                inner.script_dir = script.substr(0, script.rfind('/'));
            }
            directory_changes.emplace_back(&command, std::move(inner));
        } else if (in_word_list(command.program(), "cd pushd popd")) {
            PathContext inner = command.paths;
            const bool returns =
                invocation.fields.size() == 1 || invocation.fields.back().text == "-";
            inner.cwd = returns && change != directory_changes.rend()
                            ? change->first->paths.cwd
                            : inner.resolve_inside(invocation.fields.back().chars, *host_);
            directory_changes.emplace_back(&command, std::move(inner));
        }
    }
}

JobValue& JobScan::add(ValueKind kind, std::string name, std::span<const shell::SourceChar> chars,
                       const JobCommand* command) {
    JobValue& value = values_.emplace_back();
    value.kind = kind;
    value.role = classify_for_trainer(command != nullptr ? command->trainer : nullptr, name,
                                      kind == ValueKind::variable);
    value.name = std::move(name);
    value.chars = {chars.begin(), chars.end()};
    value.text = shell::text_of(value.chars);
    value.process = command != nullptr ? command->process : first_command_.size() - 1;
    value.command = command;
    return value;
}

void JobScan::add_options(const JobCommand& command, std::size_t begin, std::size_t end,
                          ValueKind kind) {
    const shell::Fields& fields = command.invocation->fields;
    for (std::size_t at = begin; at < end; ++at) {
        const std::string& word = fields[at].text;
        const std::span<const shell::SourceChar> chars(fields[at].chars);
        const std::string option =
            at > begin && is_setting_name(fields[at - 1].text) && !shell::is_option(word)
                ? fields[at - 1].text
                : "";
        const std::string key = contains(word, "=") ? word.substr(0, word.find('=')) : "";
        if (is_key(key) && classify_setting(option, false) != SettingRole::output) {
            // Before the program, `NAME=value` sets a variable, as with `env` or `docker run -e`.
            const bool is_variable = kind == ValueKind::launcher_option && is_identifier(key);
            add(is_variable ? ValueKind::variable : kind, key, chars.subspan(key.size() + 1),
                &command)
                .exported = is_variable;
        } else if (!shell::is_option(word)) {
            add(kind, option, chars, &command);
        } else if (at + 1 == end || shell::is_option(fields[at + 1].text) ||
                   (classify_setting(word, false) == SettingRole::side_effect &&
                    contains(fields[at + 1].text, "="))) {
            add(kind, word, {}, &command).is_switch = true;
        } else {
            continue;
        }
        values_.back().field = at;
    }
}

void JobScan::add_arguments(const JobCommand& command) {
    const Invocation& invocation = *command.invocation;
    for (const shell::Prefix& prefix : invocation.layout.prefixes) {
        add_options(command, prefix.begin, prefix.end, ValueKind::launcher_option);
    }
    const std::size_t program = invocation.layout.program;
    // The text after `sh -c` is traced separately, and the next word only sets `$0`.
    const bool has_text = invocation.layout.runs == shell::Runs::shell_text;
    add_options(command, program + (has_text ? 2 : 1), invocation.fields.size(),
                ValueKind::argument);
    if (!invocation.starts_shell) {
        add(ValueKind::other, "", invocation.fields[program].chars, &command).field = program;
        if (!add_heredoc(command)) {
            add(ValueKind::other, "", invocation.input, &command);
        }
    }
}

/// Adds the settings of a here-document that is written to a config file. Returns false if none is.
bool JobScan::add_heredoc(const JobCommand& command) {
    const shell::SourceChars& input = command.invocation->input;
    if (input.empty() || !in_word_list(command.program(), "cat tee")) {
        return false;
    }
    const auto target = std::ranges::find_if(values_, [&](const JobValue& one) {
        return one.command == &command && one.kind != ValueKind::variable &&
               looks_like_config_file(one.text) && !one.text.ends_with(".sh") &&
               !one.text.ends_with(".py");
    });
    if (target == values_.end()) {
        return false;
    }
    const std::string file(base_name(target->text));
    const std::string text = shell::text_of(input);
    for (const auto& [key, setting, offset] : parse_config_settings(file, text)) {
        // A value that is written with escapes has no position, so an edit of it is refused.
        const bool is_located =
            offset && text.substr(std::min(*offset, text.size())).starts_with(setting);
        const shell::SourceChars unlocated = literal_chars(setting);
        JobValue& value =
            add(ValueKind::config, key,
                is_located ? std::span(input).subspan(*offset, setting.size()) : unlocated,
                find_consumer(command.process, command.step));
        value.file = file;
        value.is_in_script = is_located;
    }
    return true;
}

/// Returns the command that most likely uses a variable which is set before the step `from`.
const JobCommand* JobScan::find_consumer(std::size_t process, std::size_t from) const {
    const std::size_t count = traces_[process].invocations.size();
    const JobCommand* program = nullptr;
    for (std::size_t step = from; step < count; ++step) {
        const JobCommand& command = commands_[first_command_[process] + step];
        if (command.trains) {
            return &command;
        }
        if (program == nullptr && command.is_program() && !command.invocation->in_substitution) {
            program = &command;
        }
    }
    return program != nullptr || count == 0
               ? program
               : &commands_[first_command_[process] + std::min(from, count - 1)];
}

void JobScan::add_operands(std::size_t process) {
    const std::size_t count = traces_[process].invocations.size();
    for (const shell::Operand& operand :
         traces_[process].operands.value_or(std::vector<shell::Operand>())) {
        if (!operand.variable.empty()) {
            add(ValueKind::variable, operand.variable, operand.chars,
                find_consumer(process, operand.position))
                .exported = operand.exported;
        } else if (count > 0) {
            std::size_t step = std::min(operand.position, count - 1);
            // The commands of a word's substitutions come before the one that it belongs to.
            while (step + 1 < count && traces_[process].invocations[step].in_substitution &&
                   traces_[process].invocations[step].path.back().node != operand.node) {
                ++step;
            }
            add(ValueKind::other, "", operand.chars, &commands_[first_command_[process] + step])
                .redirection = operand.redirection;
        }
    }
}

void JobScan::add_config(const JobParts& job, const std::string& name, const std::string& text) {
    const auto main = std::ranges::find_if(job.processes, &ProcessSpec::is_main);
    const auto process = static_cast<std::size_t>(main - job.processes.begin());
    const auto named = std::ranges::find_if(values_, [&](const JobValue& value) {
        return value.kind == ValueKind::argument && value.command->is_program() &&
               job.processes[value.process].is_main && base_name(value.text) == name;
    });
    const JobCommand* reader = main != job.processes.end() ? find_consumer(process, 0) : nullptr;
    reader = named != values_.end() ? named->command : reader;
    for (const auto& [key, setting, offset] : parse_config_settings(name, text)) {
        JobValue& value = add(ValueKind::config, key, literal_chars(setting), reader);
        value.process = reader != nullptr ? reader->process : process;
        value.file = name;
        value.offset = offset;
    }
}

std::string JobScan::resolve(const JobValue& value) const {
    return path_context(value).resolve(value.path(), *host_);
}

std::string JobScan::resolve(const JobValue& value, Span part) const {
    return path_context(value).resolve(
        std::span(value.chars).subspan(part.begin, part.end - part.begin), *host_);
}

} // namespace ztune::isolation
