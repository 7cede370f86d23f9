#include "patch/wrappers.hpp"

#include "patch/env_forwarder.hpp"
#include "patch/variable_uses.hpp"
#include "util/error.hpp"

#include <array>

namespace ztune {
namespace {

using shell::Field;
using shell::Prefix;

struct EnvWrapper {
    std::string_view names;
    /// Null for a program that runs a command elsewhere and has no way to pass a variable.
    void (EnvForwarder::*pass)(const Prefix&) = nullptr;
    /// For such a program, the options that take a value.
    std::string_view value_options;
};

/// The programs that can keep a variable from the command that they run.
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

void check_remote_program(const shell::Trace& trace, const shell::Invocation& command,
                          const EnvSetting& variable) {
    const shell::Fields& fields = command.fields;
    const std::string& program = fields[command.layout.program].text;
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
             "{1}=\"${1}\" "
             "before that program, outside any single quotes",
             base_name(program), variable.name);
    }
}

void forward_variable(EnvForwarder passer, const shell::Trace& trace,
                      const shell::Invocation& command, const EnvSetting& variable) {
    for (const Prefix& stage : command.layout.prefixes) {
        const EnvWrapper* const wrapper = find_wrapper(stage.name);
        if (wrapper != nullptr && wrapper->pass != nullptr &&
            may_read_variable(trace, command, variable.name)) {
            (passer.*wrapper->pass)(stage);
        }
    }
    if (variable.tuned) {
        check_remote_program(trace, command, variable);
    }
}

} // namespace

bool may_drop_variables(const ProcessSpec& slot) {
    return std::ranges::any_of(
        split(searchable_text(slot), " \t\n;&|()'\"`={}"),
        [](const std::string& word) { return find_wrapper(word) != nullptr; });
}

bool is_wrapper(std::string_view word) {
    return find_wrapper(word) != nullptr;
}

bool has_wrapper(const shell::Invocation& command) {
    return find_wrapper(command.fields[command.layout.program].text) != nullptr ||
           std::ranges::any_of(command.layout.prefixes, [](const Prefix& stage) {
               return find_wrapper(stage.name) != nullptr;
           });
}

void forward_through_wrappers(const ProcessSpec& slot, const shell::Trace& trace,
                              const shell::Invocation& command, const EnvSetting& variable,
                              shell::Editor& editor, Strings& aliases) {
    if (!variable.value.is_null()) {
        forward_variable(EnvForwarder(slot, command, variable, editor, aliases), trace, command,
                         variable);
    }
}

bool drops_variable(const ProcessSpec& slot, const shell::Trace& trace, shell::Invocation command,
                    const std::string& name) {
    // An MPI launcher passes all variables to the processes on its own machine.
    std::erase_if(command.layout.prefixes, [](const Prefix& stage) {
        const EnvWrapper* const wrapper = find_wrapper(stage.name);
        return wrapper != nullptr && wrapper->pass == &EnvForwarder::mpi;
    });
    const EnvSetting variable{name, Value::from_integer(1), true};
    shell::Editor editor;
    Strings aliases;
    ProcessSpec edited = slot;
    try {
        forward_variable(EnvForwarder(slot, command, variable, editor, aliases), trace, command,
                         variable);
        editor.apply(edited);
    } catch (const Error&) {
        return true;
    }
    return edited != slot;
}

} // namespace ztune
