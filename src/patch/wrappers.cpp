#include "patch/wrappers.hpp"

#include "patch/env_forwarder.hpp"
#include "util/error.hpp"

#include <array>

namespace ztune {
namespace {

using shell::Field;
using shell::Invocation;
using shell::Prefix;
using shell::ProgramKind;
using shell::SourceChar;

struct EnvWrapper {
    std::string_view names;
    /// Null for a program that runs a command elsewhere and has no way to pass a variable.
    void (EnvForwarder::*pass)(const Prefix&) = nullptr;
    /// For a remote program, the options that take a value.
    std::string_view value_options;
};

/// The programs that can stop a variable from reaching the command that they run.
constexpr std::array env_wrappers{
    EnvWrapper{"env", &EnvForwarder::env, ""},
    EnvWrapper{"sudo", &EnvForwarder::sudo, ""},
    EnvWrapper{"su runuser", &EnvForwarder::su, ""},
    EnvWrapper{"srun", &EnvForwarder::srun, ""},
    EnvWrapper{"mpirun mpiexec mpiexec.hydra orterun", &EnvForwarder::mpi, ""},
    EnvWrapper{"docker podman nvidia-docker nerdctl docker-compose podman-compose",
               &EnvForwarder::docker, ""},
    EnvWrapper{"apptainer singularity", &EnvForwarder::apptainer, ""},
    EnvWrapper{"ssh", nullptr, "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"},
    EnvWrapper{"kubectl oc", nullptr, "-n --namespace -c --container --context --kubeconfig"},
};

const EnvWrapper* find_wrapper(std::string_view word) {
    const auto* const found = std::ranges::find_if(env_wrappers, [&](const EnvWrapper& one) {
        return in_word_list(base_name(word), one.names);
    });
    return found != env_wrappers.end() ? found : nullptr;
}

/// Whether the text contains `name`, other than as part of a longer name.
bool contains_identifier(std::string_view text, const std::string& name) {
    for (std::size_t at = text.find(name); at != std::string_view::npos;
         at = text.find(name, at + 1)) {
        const std::string_view rest = text.substr(at + name.size());
        if ((at == 0 || (!is_name_char(text[at - 1]) && text[at - 1] != '-')) &&
            (rest.empty() || !is_name_char(rest[0]))) {
            return true;
        }
    }
    return false;
}

bool came_from_variable(const SourceChar& character, const std::string& name) {
    for (const shell::VariableUse* use = character.use; use != nullptr; use = use->inner) {
        if (contains_identifier(use->range.text(), name)) {
            return true;
        }
    }
    const shell::SourceText* const source = character.range.source;
    return (character.c == shell::unknown_text &&
            contains_identifier(character.range.text(), name)) ||
           (source != nullptr && character.range.begin < source->chars.size() &&
            came_from_variable(source->chars[character.range.begin], name));
}

bool any_from_variable(const shell::SourceChars& chars, const std::string& name) {
    return std::ranges::any_of(
        chars, [&](const SourceChar& character) { return came_from_variable(character, name); });
}

ProgramKind top_program_kind(const shell::Trace& trace) {
    ProgramKind best = ProgramKind::utility;
    for (const Invocation& command : trace.invocations) {
        best = command.starts_shell || command.in_substitution
                   ? best
                   : std::max(best, command.layout.kind);
    }
    return best;
}

ProgramKind script_program_kind(const std::string& script) {
    ProcessSpec process;
    process.is_script = true;
    process.command = {script};
    try {
        return top_program_kind(shell::trace_process(process));
    } catch (const Error&) {
        return ProgramKind::other;
    }
}

/// Whether the command runs a program that may read the variable. Utilities do not count, and nor
/// do services or helpers that run beside the main program.
bool may_read_variable(const shell::Trace& trace, const Invocation& command,
                       const std::string& name) {
    const shell::CommandLayout& layout = command.layout;
    const bool detached =
        std::ranges::any_of(layout.containers, [](const shell::ContainerCommand& one) {
            return one.has_flag("-d --detach");
        });
    if (!command.starts_shell && layout.runs == shell::Runs::nothing) {
        // An image's default command is the job's program, unless it only runs as a service.
        return !layout.containers.empty() && (!(detached || command.in_substitution) ||
                                              top_program_kind(trace) == ProgramKind::utility);
    }
    if (command.starts_shell && (contains_identifier(command.program().text, name) ||
                                 contains_identifier(shell::text_of(command.input), name))) {
        return true;
    }
    const ProgramKind min_kind = detached || command.in_substitution
                                     ? std::max(ProgramKind::other, top_program_kind(trace))
                                     : ProgramKind::other;
    return std::ranges::any_of(trace.invocations, [&](const Invocation& one) {
        const bool prints_it = one.program().text == "printenv";
        return !one.starts_shell &&
               (one.id == command.id || one.id.starts_with(command.id + "/")) &&
               (one.layout.kind >= min_kind || prints_it);
    });
}

/// Whether a command such as `ssh`, which passes no variables on, runs the job's program without
/// giving it the variable's value. The remote command starts at the field `first`.
bool remote_lacks_variable(const shell::Trace& trace, const Invocation& command, std::size_t first,
                           const EnvSetting& variable) {
    const Strings words =
        shell::texts_of(std::span(command.fields).subspan(std::min(first, command.fields.size())));
    const std::string script = join(words, " ") + "\n" + shell::text_of(command.input);
    const auto sends_it = [&](const Field& field) {
        return contains(lower(field.text), "sendenv") &&
               contains_identifier(field.text, variable.name);
    };
    return !expands_variable(command.fields, variable.name) &&
           !any_from_variable(command.input, variable.name) &&
           !contains(script, variable.name + "=" + variable.value.text()) &&
           std::ranges::none_of(command.fields, sends_it) &&
           script_program_kind(script) >= std::max(ProgramKind::other, top_program_kind(trace));
}

void check_remote_program(const shell::Trace& trace, const Invocation& command,
                          const EnvSetting& variable) {
    const shell::Fields& fields = command.fields;
    const std::string& program = command.program().text;
    const EnvWrapper* const wrapper = find_wrapper(program);
    if (wrapper == nullptr || wrapper->pass != nullptr) {
        return;
    }
    // The remote command follows `--`, or else the options and the host.
    std::size_t at = command.layout.program + 1;
    while (at < fields.size() && shell::is_option(fields[at].text)) {
        at += in_word_list(fields[at].text, wrapper->value_options) ? 2U : 1U;
    }
    const auto dashes = std::ranges::find(fields, "--", &Field::text);
    at = dashes != fields.end() ? std::max(at, static_cast<std::size_t>(dashes - fields.begin()))
                                : at;
    if ((dashes != fields.end() || base_name(program) == "ssh") &&
        remote_lacks_variable(trace, command, at + 1, variable)) {
        fail("'{0}' does not pass the variable {1} to the program that it runs; put env "
             "{1}=\"${1}\" before that program, outside any single quotes",
             base_name(program), variable.name);
    }
}

} // namespace

bool expands_variable(std::span<const shell::Field> fields, const std::string& name) {
    return std::ranges::any_of(
        fields, [&](const Field& field) { return any_from_variable(field.chars, name); });
}

bool may_drop_variables(const ProcessSpec& process) {
    return std::ranges::any_of(split(process.searchable_text(), " \t\n;&|()'\"`={}"), is_wrapper);
}

bool is_wrapper(std::string_view word) {
    return find_wrapper(word) != nullptr;
}

bool has_wrapper(const Invocation& command) {
    return is_wrapper(command.program().text) ||
           std::ranges::any_of(command.layout.prefixes, is_wrapper, &Prefix::name);
}

void forward_through_wrappers(const ProcessSpec& process, const shell::Trace& trace,
                              const Invocation& command, const EnvSetting& variable,
                              shell::Editor& editor, Strings& aliases) {
    if (variable.value.is_null()) {
        return;
    }
    EnvForwarder forwarder(process, command, variable, editor, aliases);
    for (const Prefix& prefix : command.layout.prefixes) {
        const EnvWrapper* const wrapper = find_wrapper(prefix.name);
        if (wrapper != nullptr && wrapper->pass != nullptr &&
            may_read_variable(trace, command, variable.name)) {
            (forwarder.*wrapper->pass)(prefix);
        }
    }
    if (variable.tuned) {
        check_remote_program(trace, command, variable);
    }
}

bool drops_variable(const ProcessSpec& process, const shell::Trace& trace, Invocation command,
                    const std::string& name) {
    // An MPI launcher passes all variables to the processes on its own machine.
    std::erase_if(command.layout.prefixes, [](const Prefix& prefix) {
        const EnvWrapper* const wrapper = find_wrapper(prefix.name);
        return wrapper != nullptr && wrapper->pass == &EnvForwarder::mpi;
    });
    const EnvSetting variable{name, Value::from_integer(1), true};
    shell::Editor editor;
    Strings aliases;
    ProcessSpec edited = process;
    try {
        forward_through_wrappers(process, trace, command, variable, editor, aliases);
        editor.apply(edited);
    } catch (const Error&) {
        return true;
    }
    return edited != process;
}

} // namespace ztune
