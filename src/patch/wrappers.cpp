#include "patch/wrappers.hpp"

#include "patch/variable_passer.hpp"
#include "patch/variable_uses.hpp"
#include "util/error.hpp"

#include <array>

namespace ztune {
namespace {

using shell::Field;
using shell::Stage;

struct Wrapper {
    std::string_view names;
    /// Null for a program that runs a command elsewhere and has no way to pass a variable.
    void (VariablePasser::*pass)(const Stage&) = nullptr;
    /// For such a program, the options that take a value.
    std::string_view valued;
};

/// The programs that can keep a variable from the command that they run.
constexpr std::array wrappers{
    Wrapper{"env", &VariablePasser::env, ""},
    Wrapper{"sudo", &VariablePasser::sudo, ""},
    Wrapper{"su runuser", &VariablePasser::su, ""},
    Wrapper{"srun", &VariablePasser::srun, ""},
    Wrapper{"mpirun mpiexec mpiexec.hydra orterun", &VariablePasser::mpi, ""},
    Wrapper{"docker podman nvidia-docker nerdctl docker-compose podman-compose",
            &VariablePasser::docker, ""},
    Wrapper{"apptainer singularity", &VariablePasser::apptainer, ""},
    Wrapper{"ssh", nullptr, "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"},
    Wrapper{"kubectl oc", nullptr, "-n --namespace -c --container --context --kubeconfig"},
};

const Wrapper* find_wrapper(std::string_view word) {
    const auto* const found = std::ranges::find_if(
        wrappers, [&](const Wrapper& one) { return listed(base_name(word), one.names); });
    return found != wrappers.end() ? found : nullptr;
}

void refuse_remote_program(const shell::Trace& trace, const shell::Invocation& command,
                           const VariableSetting& variable) {
    const shell::Fields& fields = command.fields;
    const std::string& program = fields[command.layout.program].text;
    const Wrapper* const wrapper = find_wrapper(program);
    if (wrapper == nullptr || wrapper->pass != nullptr) {
        return;
    }
    // The remote command follows `--`, or else the options and the host.
    std::size_t at = command.layout.program + 1;
    while (at < fields.size() && shell::is_option(fields[at].text)) {
        at += listed(fields[at].text, wrapper->valued) ? 2U : 1U;
    }
    const auto dashes = std::ranges::find(fields, "--", &Field::text);
    at = dashes != fields.end() ? std::max(at, static_cast<std::size_t>(dashes - fields.begin()))
                                : at;
    if ((dashes != fields.end() || base_name(program) == "ssh") &&
        remote_program_lacks(trace, command, at + 1, variable)) {
        fail("'{0}' does not pass the variable {1} to the program that it runs; put env "
             "{1}=\"${1}\" "
             "before that program, outside any single quotes",
             base_name(program), variable.name);
    }
}

void pass_through(VariablePasser passer, const shell::Trace& trace,
                  const shell::Invocation& command, const VariableSetting& variable) {
    for (const Stage& stage : command.layout.stages) {
        const Wrapper* const wrapper = find_wrapper(stage.name);
        if (wrapper != nullptr && wrapper->pass != nullptr &&
            may_read_variable(trace, command, variable.name)) {
            (passer.*wrapper->pass)(stage);
        }
    }
    if (variable.tuned) {
        refuse_remote_program(trace, command, variable);
    }
}

} // namespace

bool may_hold_variables_back(const Slot& slot) {
    return std::ranges::any_of(
        split(all_text(slot), " \t\n;&|()'\"`={}"),
        [](const std::string& word) { return find_wrapper(word) != nullptr; });
}

bool is_wrapper(std::string_view word) {
    return find_wrapper(word) != nullptr;
}

bool has_wrapper(const shell::Invocation& command) {
    return find_wrapper(command.fields[command.layout.program].text) != nullptr ||
           std::ranges::any_of(command.layout.stages, [](const Stage& stage) {
               return find_wrapper(stage.name) != nullptr;
           });
}

void pass_through_wrappers(const Slot& slot, const shell::Trace& trace,
                           const shell::Invocation& command, const VariableSetting& variable,
                           shell::Editor& editor, Strings& aliases) {
    if (!variable.value.is_null()) {
        pass_through(VariablePasser(slot, command, variable, editor, aliases), trace, command,
                     variable);
    }
}

bool drops_variable(const Slot& slot, const shell::Trace& trace, shell::Invocation command,
                    const std::string& name) {
    // An MPI launcher passes all variables to the processes on its own machine.
    std::erase_if(command.layout.stages, [](const Stage& stage) {
        const Wrapper* const wrapper = find_wrapper(stage.name);
        return wrapper != nullptr && wrapper->pass == &VariablePasser::mpi;
    });
    const VariableSetting variable{name, Value::of_integer(1), true};
    shell::Editor editor;
    Strings aliases;
    Slot edited = slot;
    try {
        pass_through(VariablePasser(slot, command, variable, editor, aliases), trace, command,
                     variable);
        editor.apply(edited);
    } catch (const Error&) {
        return true;
    }
    return edited != slot;
}

} // namespace ztune
