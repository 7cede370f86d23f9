#include "patch/isolation/scan.hpp"

#include "patch/isolation/config_settings.hpp"
#include "patch/shell/path.hpp"
#include "util/error.hpp"
#include "util/matching.hpp"

namespace ztune::isolation {
namespace {

using Kind = Mention::Kind;
using shell::Invocation;

/// Whether a `cd`, or a command that starts a container, decides where a later command runs.
bool governs(const Invocation& earlier, std::size_t step, const Invocation& later) {
    if (earlier.followed) {
        return std::ranges::count(later.path, std::optional(step), &shell::Frame::starter) > 0;
    }
    return !earlier.path.empty() &&
           shell::passes_through(
               later.path,
               earlier.path[shell::process_level(earlier.path, earlier.path.size() - 1)].node);
}

void read_source(Command& command, const Site& site) {
    const shell::Layout& layout = command.invocation->layout;
    const shell::Fields& fields = command.invocation->fields;
    const std::string& program = command.program();
    const bool is_module =
        layout.program > 0 && listed(fields[layout.program - 1].text, "-m --module");
    const bool is_file = layout.runs == shell::Layout::Runs::script_file ||
                         program.ends_with(".py") || contains(program, "/");
    if (!site.read_file || !(is_module || is_file) || contains_any(program, " \n")) {
        return;
    }
    const std::string path = command.location.key(
        is_module ? cells_of(replace_all(program, ".", "/") + ".py") : fields[layout.program].cells,
        site);
    if (auto text = is_known(path) ? site.read_file(path) : std::nullopt) {
        command.source = std::move(*text);
        command.source_path = path;
    }
}

void describe(Command& command, const Site& site) {
    const bool is_sourced = command.invocation->layout.runs == shell::Layout::Runs::script_file;
    if (!command.is_program() && !is_sourced) {
        return;
    }
    read_source(command, site);
    const std::string line = command.line();
    command.trainer = find_trainer(line, command.source);
    // The program's name, and its subcommand if it has one.
    const std::string name = lower(captured(R"(^(\S+(?: [a-z_-]+(?= |$))?))", line));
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

/// A script that cannot be parsed still has its variables.
shell::Trace trace_of(const Slot& slot, bool& parsed) {
    try {
        return shell::trace_slot(slot, shell::Operands::record);
    } catch (const Error&) {
        Slot blank = slot;
        std::ranges::fill(blank.command, "true");
        std::ranges::fill(blank.args, "true");
        parsed = false;
        return shell::trace_slot(blank, shell::Operands::record);
    }
}

bool is_key(std::string_view word) {
    return !word.empty() &&
           std::ranges::all_of(word, [](char c) { return is_name_char(c) || is_any(c, "+.@-"); });
}

/// Whether the word is the name of the one after it, as `--out` and detectron2's `OUTPUT_DIR` are.
bool is_name(const std::string& word) {
    return shell::is_option(word) ? !contains(word, "=") && word != "--"
                                  : is_key(word) && word == upper(word) && contains(word, "_");
}

} // namespace

Scan::Scan(const Job& job, const Site& site) : site_(&site), start_(Location::start_of(site)) {
    for (std::size_t slot = 0; slot < job.slots.size(); ++slot) {
        bool parsed = true;
        traces_.push_back(trace_of(job.slots[slot], parsed));
        if (!parsed) {
            unparsed_.push_back(slot);
        }
        first_command_.push_back(commands_.size());
        add_commands(slot);
        bool is_isolated = job.slots[slot].main;
        for (std::size_t i = first_command_[slot]; i < commands_.size(); ++i) {
            commands_[i].precedes_main = commands_[i].trains && !job.slots[slot].main;
            is_isolated = is_isolated || commands_[i].trains;
        }
        if (is_isolated) {
            isolated_.push_back(slot);
        }
        add_operands(slot);
        for (std::size_t i = first_command_[slot]; i < commands_.size(); ++i) {
            add_launcher_options(commands_[i]);
            add_arguments(commands_[i]);
        }
    }
    for (const auto& [name, text] : job.files) {
        add_config(job, name, text);
    }
}

void Scan::add_commands(std::size_t slot) {
    std::vector<std::pair<const Command*, Location>> moves;
    for (const Invocation& invocation : traces_[slot].invocations) {
        Command& command = commands_.emplace_back();
        command.invocation = &invocation;
        command.slot = slot;
        command.step = commands_.size() - 1 - first_command_[slot];
        const auto move = std::ranges::find_if(moves.rbegin(), moves.rend(), [&](const auto& one) {
            return governs(*one.first->invocation, one.first->step, invocation);
        });
        command.location = move != moves.rend() ? move->second : start_;
        for (const shell::Container& container : invocation.layout.containers) {
            command.location = command.location.entering(container, invocation.fields, *site_);
        }
        describe(command, *site_);
        if (invocation.followed) {
            Location inner = command.location;
            // In `bash -c TEXT run.sh`, the text takes itself for that file.
            if (const std::size_t name = invocation.layout.program + 1;
                name < invocation.fields.size() &&
                contains_any(invocation.fields[name].text, "/.")) {
                const std::string script = inner.inside(invocation.fields[name].cells, *site_);
                inner.script_folder = script.substr(0, script.rfind('/'));
            }
            moves.emplace_back(&command, std::move(inner));
        } else if (listed(command.program(), "cd pushd popd")) {
            Location inner = command.location;
            const bool returns =
                invocation.fields.size() == 1 || invocation.fields.back().text == "-";
            inner.folder = returns && move != moves.rend()
                               ? move->first->location.folder
                               : inner.inside(invocation.fields.back().cells, *site_);
            moves.emplace_back(&command, std::move(inner));
        }
    }
}

Mention& Scan::add(Kind kind, std::string name, std::span<const shell::Cell> cells,
                   const Command* command) {
    Mention& mention = mentions_.emplace_back();
    mention.kind = kind;
    mention.role =
        role_for(command != nullptr ? command->trainer : nullptr, name, kind == Kind::variable);
    mention.name = std::move(name);
    mention.cells = {cells.begin(), cells.end()};
    mention.text = shell::text_of(mention.cells);
    mention.slot = command != nullptr ? command->slot : first_command_.size() - 1;
    mention.command = command;
    return mention;
}

void Scan::add_options(const Command& command, std::size_t begin, std::size_t end, Kind kind) {
    const shell::Fields& fields = command.invocation->fields;
    for (std::size_t at = begin; at < end; ++at) {
        const std::string& word = fields[at].text;
        const std::span<const shell::Cell> cells(fields[at].cells);
        const std::string option =
            at > begin && is_name(fields[at - 1].text) && !shell::is_option(word)
                ? fields[at - 1].text
                : "";
        const std::string key = contains(word, "=") ? word.substr(0, word.find('=')) : "";
        if (is_key(key) && role_of(option, false) != Role::output) {
            // Before the program, `NAME=value` sets a variable, as with `env` or `docker run -e`.
            const bool is_variable = kind == Kind::launcher_option && is_identifier(key);
            add(is_variable ? Kind::variable : kind, key, cells.subspan(key.size() + 1), &command)
                .exported = is_variable;
        } else if (!shell::is_option(word)) {
            add(kind, option, cells, &command);
        } else if (at + 1 == end || shell::is_option(fields[at + 1].text) ||
                   (role_of(word, false) == Role::side_effect &&
                    contains(fields[at + 1].text, "="))) {
            add(kind, word, {}, &command).is_switch = true;
        } else {
            continue;
        }
        mentions_.back().field = at;
    }
}

void Scan::add_launcher_options(const Command& command) {
    for (const shell::Stage& stage : command.invocation->layout.stages) {
        add_options(command, stage.begin, stage.end, Kind::launcher_option);
    }
}

void Scan::add_arguments(const Command& command) {
    const Invocation& invocation = *command.invocation;
    const std::size_t program = invocation.layout.program;
    // A shell's text is followed, and the word after it only names the script.
    const bool has_text = invocation.layout.runs == shell::Layout::Runs::shell_text;
    add_options(command, program + (has_text ? 2 : 1), invocation.fields.size(), Kind::argument);
    if (!invocation.followed) {
        add(Kind::other, "", invocation.fields[program].cells, &command).field = program;
        if (!add_here_document(command)) {
            add(Kind::other, "", invocation.input, &command);
        }
    }
}

/// Returns false unless the command writes its here-document to a config file.
bool Scan::add_here_document(const Command& command) {
    const shell::Cells& input = command.invocation->input;
    if (input.empty() || !listed(command.program(), "cat tee")) {
        return false;
    }
    const auto target = std::ranges::find_if(mentions_, [&](const Mention& one) {
        return one.command == &command && one.kind != Kind::variable &&
               looks_like_config_file(one.text) && !one.text.ends_with(".sh") &&
               !one.text.ends_with(".py");
    });
    if (target == mentions_.end()) {
        return false;
    }
    const std::string file(base_name(target->text));
    const std::string text = shell::text_of(input);
    for (const auto& [key, value, offset] : config_settings(file, text)) {
        if (offset && text.substr(std::min(*offset, text.size())).starts_with(value)) {
            Mention& mention =
                add(Kind::config, key, std::span(input).subspan(*offset, value.size()),
                    receiver(command.slot, command.step));
            mention.file = file;
            mention.is_in_script = true;
        }
    }
    return true;
}

/// Returns the command that most likely uses a variable which is set before the step `from`.
const Command* Scan::receiver(std::size_t slot, std::size_t from) const {
    const std::size_t count = traces_[slot].invocations.size();
    const Command* program = nullptr;
    for (std::size_t step = from; step < count; ++step) {
        const Command& command = commands_[first_command_[slot] + step];
        if (command.trains) {
            return &command;
        }
        if (program == nullptr && command.is_program() && !command.invocation->captured) {
            program = &command;
        }
    }
    return program != nullptr || count == 0
               ? program
               : &commands_[first_command_[slot] + std::min(from, count - 1)];
}

void Scan::add_operands(std::size_t slot) {
    const std::size_t count = traces_[slot].invocations.size();
    for (const shell::Operand& operand :
         traces_[slot].operands.value_or(std::vector<shell::Operand>())) {
        if (!operand.variable.empty()) {
            add(Kind::variable, operand.variable, operand.cells, receiver(slot, operand.position))
                .exported = operand.exported;
        } else if (count > 0) {
            std::size_t step = std::min(operand.position, count - 1);
            // The commands of a word's substitutions come before the one that it belongs to.
            while (step + 1 < count && traces_[slot].invocations[step].captured &&
                   traces_[slot].invocations[step].path.back().node != operand.node) {
                ++step;
            }
            add(Kind::other, "", operand.cells, &commands_[first_command_[slot] + step])
                .redirection = operand.redirection;
        }
    }
}

void Scan::add_config(const Job& job, const std::string& name, const std::string& text) {
    const auto main = std::ranges::find_if(job.slots, &Slot::main);
    const auto slot = static_cast<std::size_t>(main - job.slots.begin());
    const auto named = std::ranges::find_if(mentions_, [&](const Mention& mention) {
        return mention.kind == Kind::argument && mention.command->is_program() &&
               job.slots[mention.slot].main && base_name(mention.text) == name;
    });
    const Command* reader = main != job.slots.end() ? receiver(slot, 0) : nullptr;
    reader = named != mentions_.end() ? named->command : reader;
    for (const auto& [key, value, offset] : config_settings(name, text)) {
        Mention& mention = add(Kind::config, key, cells_of(value), reader);
        mention.slot = reader != nullptr ? reader->slot : slot;
        mention.file = name;
        mention.offset = offset;
    }
}

std::string Scan::key_of(const Mention& mention) const {
    return location_of(mention).key(mention.path(), *site_);
}

std::string Scan::key_of(const Mention& mention, Span part) const {
    return location_of(mention).key(
        std::span(mention.cells).subspan(part.begin, part.end - part.begin), *site_);
}

} // namespace ztune::isolation
