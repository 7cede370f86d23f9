#include "patch/wrappers.hpp"

#include "patch/container_env.hpp"
#include "patch/variable_uses.hpp"
#include "util/error.hpp"

#include <array>

namespace ztune {
namespace {

using shell::Container;
using shell::Field;
using shell::Stage;

/// The variables that ztune sets itself. Their values are no secret.
constexpr std::string_view own_variables = "PYTHONUNBUFFERED CUDA_VISIBLE_DEVICES";
/// The prefixes of variables that are meant for a container tool, and not for the program in it.
constexpr std::string_view tool_prefixes =
    "DOCKER PODMAN CONTAINERS COMPOSE APPTAINER APPTAINERENV SINGULARITY SINGULARITYENV";
/// These describe the host, so an image keeps its own unless they are tuned.
constexpr std::string_view host_variables = "PATH HOME";
/// Besides those that start with `LD_`, sudo drops these even under `--preserve-env`.
constexpr std::string_view dropped_by_sudo =
    "PATH TMPDIR PYTHONPATH PYTHONHOME PYTHONUSERBASE GLIBC_TUNABLES JAVA_TOOL_OPTIONS";

constexpr std::string_view open_mpi_options =
    "-x --mca -mca --map-by --oversubscribe --allow-run-as-root --tag-output --report-bindings "
    "--npernode -npernode";
/// MPICH, Intel MPI and MVAPICH share one launcher, which passes all variables on by default.
constexpr std::string_view mpich_options =
    "-genv -genvall -genvlist -genvnone -env -envall -envlist -envnone -ppn -hosts";
constexpr std::string_view mpich_signs = "mpich i_mpi_ intelmpi intel-mpi intel/mpi oneapi mvapich";

std::string text_of(const Slot& slot) {
    std::string text = join(slot.command, " ") + " " + join(slot.args, " ");
    for (const Slot::Variable& variable : slot.env) {
        text += " " + variable.text.value_or("");
    }
    return text;
}

/// Passes one variable through the wrappers of one command. Each method is for one kind of wrapper,
/// and may assume that the wrappers before it have let the variable through.
class Passage {
public:
    Passage(const Slot& slot, const shell::Invocation& command, const VariableSetting& variable,
            shell::Editor& editor, Strings& aliases)
        : slot_(&slot), command_(&command), variable_(&variable), name_(variable.name),
          editor_(&editor), aliases_(&aliases) {}

    void env(const Stage& stage) {
        bool cleared = false;
        for (std::size_t at = stage.begin; at < stage.end; ++at) {
            cleared = cleared || listed(word(at), "- -i -iu -iv --ignore-environment") ||
                      word(at).starts_with("-iu");
            if (one_of(word(at), {"-u" + name_, "--unset=" + name_})) {
                editor_->erase(field(at));
            } else if (word(at) == name_ && listed(word(at - 1), "-u --unset")) {
                editor_->erase(field(at - 1));
                editor_->erase(field(at), true);
            }
        }
        if (cleared && !assigns(stage)) {
            insert_assignment(last_option(stage));
        }
    }

    void sudo(const Stage& stage) {
        // Where the container can be given the value, sudo needs no permission to set variables.
        const bool starts_container = shell::is_container_tool(word(stage.end));
        if (assigns(stage) || (starts_container && is_public() && !is_for_a_tool())) {
            lost_ = !assigns(stage);
            return;
        }
        const bool can_keep = !name_.starts_with("LD_") && !listed(name_, dropped_by_sudo);
        const bool keeps = std::ranges::any_of(options(stage), [&](const Field& option) {
            const std::string& text = option.text;
            return text == "--preserve-env" ||
                   (text.starts_with("--preserve-env=") && has(split(text, "=,"), name_)) ||
                   (shell::is_option(text) && text[1] != '-' &&
                    contains(text.substr(0, text.find('u')), "E"));
        });
        if (can_keep && keeps) {
            return;
        }
        if (can_keep && !is_public()) {
            editor_->insert_after(field(stage.begin - 1), {"--preserve-env=" + name_});
        } else {
            insert_assignment(stage.options_end - 1);
        }
    }

    void su(const Stage& stage) {
        if (has_option(stage, "- -l --login") || word(stage.end) == "-lc") {
            editor_->insert_after(field(stage.begin - 1), {"--whitelist-environment=" + name_});
        }
    }

    void srun(const Stage& stage) { extend_lists(stage, "--export"); }

    void mpi(const Stage& stage) {
        if (assigns(stage)) {
            return;
        }
        if (has_option(stage, mpich_options) || stage.name == "mpiexec.hydra") {
            if (!extend_lists(stage, "-genvlist -envlist") &&
                has_option(stage, "-genvnone -envnone")) {
                editor_->insert_after(field(stage.begin - 1),
                                      {"-genv", name_, variable_->value.text()});
            }
        } else if (has_option(stage, open_mpi_options) ||
                   (stage.name != "mpiexec" && !mentions_mpich())) {
            editor_->insert_after(field(stage.begin - 1), {"-x", name_});
        } else if (is_public()) {
            // The families share no option for this, but each can start `env`.
            insert_assignment(stage.end - (word(stage.end) == "--" ? 0 : 1), {"env"});
        }
    }

    void docker(const Stage& stage) {
        const Container& container = container_of(stage);
        if (stays_outside(container) || renumbers_gpus(container)) {
            return;
        }
        const bool named =
            std::ranges::count(container.variables, name_, &Container::Variable::name) > 0;
        if (std::exchange(lost_, false)) {
            insert_assignment(stage.end - 1, {"-e"});
        } else if (!named) {
            // What looks like more options in a variable may be the image.
            editor_->insert_after(field((container.unknown_options ? stage.begin : stage.end) - 1),
                                  {"-e", name_});
        }
    }

    /// Apptainer lets the image's own value win over an inherited one, so inheriting is not enough.
    void apptainer(const Stage& stage) {
        const Container& container = container_of(stage);
        if (stays_outside(container)) {
            return;
        }
        const std::string& text = variable_->value.text();
        const bool lost = std::exchange(lost_, false);
        const bool cleared =
            lost ||
            std::ranges::any_of(split("--cleanenv -e --containall -C --compat --oci", " "),
                                [&](const std::string& option) { return container.is_on(option); });
        if (contains_any(text, "$`") && !container.is_on("--no-eval") &&
            !container.is_on("--compat")) {
            if (cleared) {
                fail("{} would expand the $ or ` in the value of {}; give it the option --no-eval",
                     container.tool, name_);
            }
        } else if (lost || (cleared && is_public() && !contains_any(text, ",\"")) ||
                   !container.value_of("--env-file").empty()) {
            editor_->insert_after(field(stage.end - 1),
                                  {"--env", apptainer_assignment(name_, text)});
        } else if (const std::string alias = upper(container.tool) + "ENV_" + name_;
                   !has(*aliases_, alias)) {
            aliases_->push_back(alias);
        }
    }

private:
    [[nodiscard]] const Field& field(std::size_t at) const { return command_->fields[at]; }
    [[nodiscard]] std::string word(std::size_t at) const {
        return at < command_->fields.size() ? field(at).text : "";
    }
    [[nodiscard]] std::span<const Field> options(const Stage& stage) const {
        return std::span(command_->fields).subspan(stage.begin, stage.end - stage.begin);
    }
    [[nodiscard]] bool has_option(const Stage& stage, std::string_view names) const {
        return std::ranges::any_of(options(stage),
                                   [&](const Field& one) { return listed(one.text, names); });
    }
    /// The field after which `env` takes assignments.
    [[nodiscard]] std::size_t last_option(const Stage& stage) const {
        return stage.options_end - (listed(word(stage.options_end), "- --") ? 0 : 1);
    }
    [[nodiscard]] const Container& container_of(const Stage& stage) const {
        return *std::ranges::find(command_->layout.containers, stage.begin, &Container::begin);
    }

    /// Whether the value may stand among a process's arguments, which every user of a machine can
    /// read.
    [[nodiscard]] bool is_public() const {
        return variable_->tuned || listed(name_, own_variables);
    }
    [[nodiscard]] bool is_for_a_tool() const {
        return listed(name_.substr(0, name_.find('_')), tool_prefixes);
    }

    [[nodiscard]] bool mentions_mpich() const {
        const std::string text = lower(text_of(*slot_));
        return std::ranges::any_of(split(mpich_signs, " "),
                                   [&](const std::string& sign) { return contains(text, sign); });
    }

    /// Whether the wrapper has `NAME=1`, `--env=NAME=1`, `-x NAME` or `-genv NAME 1`.
    [[nodiscard]] bool assigns(const Stage& stage) const {
        for (std::size_t at = stage.begin; at < stage.end; ++at) {
            if (word(at).starts_with(name_ + "=") || word(at).starts_with("--env=" + name_ + "=") ||
                (word(at) == name_ && listed(word(at - 1), "-x -genv -env"))) {
                return true;
            }
        }
        return false;
    }

    /// Whether the container needs no edit, since it assigns the variable or is not meant to have
    /// it.
    [[nodiscard]] bool stays_outside(const Container& container) const {
        return is_for_a_tool() || (!variable_->tuned && listed(name_, host_variables)) ||
               std::ranges::any_of(container.variables, [&](const Container::Variable& one) {
                   return one.assigned && one.name == name_;
               });
    }

    /// A container that gets only some GPUs numbers them from 0, so the host's numbers would be
    /// wrong in it.
    [[nodiscard]] bool renumbers_gpus(const Container& container) const {
        if (name_ != "CUDA_VISIBLE_DEVICES") {
            return false;
        }
        const auto own =
            std::span(command_->fields).subspan(container.begin, container.end - container.begin);
        const std::string_view gpus = container.value_of("--gpus");
        if (expands_variable(own, name_)) {
            return true;
        }
        if (!variable_->tuned && !gpus.empty() && !contains(gpus, "all") &&
            !has(gpus, shell::unknown_text)) {
            fail("'--gpus {}' gives every trial the same GPUs; write --gpus all, or --gpus "
                 "device=$CUDA_VISIBLE_DEVICES",
                 gpus);
        }
        return false;
    }

    /// Adds `NAME=value` after a field, behind the words of `lead`. A script gets `NAME="$NAME"`
    /// for a value that may be secret.
    void insert_assignment(std::size_t after, Strings lead = {}) {
        Field end = field(after);
        if (is_public() || end.kind != Field::Kind::word || !is_identifier(name_)) {
            lead.push_back(name_ + "=" + variable_->value.text());
            editor_->insert_after(end, lead);
        } else {
            lead.push_back(fmt::format(R"({0}="${0}")", name_));
            end.place.begin = end.place.end;
            editor_->rewrite(end, " " + join(lead, " "));
        }
    }

    /// Adds the name to the value of each of these options, which lists the variables to pass on.
    /// Returns whether the wrapper has one.
    bool extend_lists(const Stage& stage, std::string_view names) {
        bool found = false;
        for (std::size_t at = stage.begin; at < stage.end; ++at) {
            const std::string option = word(at).substr(0, word(at).find('='));
            const bool attached = option != word(at);
            if (listed(option, names) && (attached || at + 1 < stage.end)) {
                extend_list(field(attached ? at : at + 1), attached ? option.size() + 1 : 0);
                found = true;
            }
        }
        return found;
    }

    void extend_list(const Field& list, std::size_t offset) {
        bool passes = false;
        for (std::size_t begin = offset, end = 0; begin < list.text.size(); begin = end + 1) {
            end = std::min(list.text.find(',', begin), list.text.size());
            const std::string item = list.text.substr(begin, end - begin);
            const bool replaced = listed(upper(item), "NONE NIL") || item.starts_with(name_ + "=");
            if (replaced) {
                editor_->replace(part_of(list, begin, end), name_);
            }
            passes = passes || replaced || item == name_ || upper(item) == "ALL";
        }
        if (!passes) {
            editor_->replace(list, "," + name_, list.text.size());
        }
    }

    const Slot* slot_;
    const shell::Invocation* command_;
    const VariableSetting* variable_;
    std::string name_;
    shell::Editor* editor_;
    Strings* aliases_;
    /// A `sudo` has dropped the variable, so the container after it must be given the value.
    bool lost_ = false;
};

struct Wrapper {
    std::string_view names;
    /// Null for a program that runs a command elsewhere and has no way to pass a variable.
    void (Passage::*pass)(const Stage&) = nullptr;
    /// For such a program, the options that take a value.
    std::string_view valued;
};

/// The programs that can keep a variable from the command that they run.
constexpr std::array wrappers{
    Wrapper{"env", &Passage::env, ""},
    Wrapper{"sudo", &Passage::sudo, ""},
    Wrapper{"su runuser", &Passage::su, ""},
    Wrapper{"srun", &Passage::srun, ""},
    Wrapper{"mpirun mpiexec mpiexec.hydra orterun", &Passage::mpi, ""},
    Wrapper{"docker podman nvidia-docker nerdctl docker-compose podman-compose", &Passage::docker,
            ""},
    Wrapper{"apptainer singularity", &Passage::apptainer, ""},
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

void pass_through(Passage passage, const shell::Trace& trace, const shell::Invocation& command,
                  const VariableSetting& variable) {
    for (const Stage& stage : command.layout.stages) {
        const Wrapper* const wrapper = find_wrapper(stage.name);
        if (wrapper != nullptr && wrapper->pass != nullptr &&
            may_read_variable(trace, command, variable.name)) {
            (passage.*wrapper->pass)(stage);
        }
    }
    if (variable.tuned) {
        refuse_remote_program(trace, command, variable);
    }
}

} // namespace

bool may_hold_variables_back(const Slot& slot) {
    return std::ranges::any_of(
        split(text_of(slot), " \t\n;&|()'\"`={}"),
        [](const std::string& word) { return find_wrapper(word) != nullptr; });
}

Strings pass_through_wrappers(const Slot& slot, const shell::Trace& trace,
                              const VariableSetting& variable, shell::Editor& editor) {
    Strings aliases;
    if (variable.value.is_null()) {
        return aliases;
    }
    for (const shell::Invocation& command : trace.invocations) {
        pass_through(Passage(slot, command, variable, editor, aliases), trace, command, variable);
    }
    return aliases;
}

bool drops_variable(const Slot& slot, const shell::Trace& trace, shell::Invocation command,
                    const std::string& name) {
    // An MPI launcher passes all variables to the processes on its own machine.
    std::erase_if(command.layout.stages, [](const Stage& stage) {
        const Wrapper* const wrapper = find_wrapper(stage.name);
        return wrapper != nullptr && wrapper->pass == &Passage::mpi;
    });
    const VariableSetting variable{name, Value::of_integer(1), true};
    shell::Editor editor;
    Strings aliases;
    Slot edited = slot;
    try {
        pass_through(Passage(slot, command, variable, editor, aliases), trace, command, variable);
        editor.apply(edited);
    } catch (const Error&) {
        return true;
    }
    return edited != slot;
}

} // namespace ztune
