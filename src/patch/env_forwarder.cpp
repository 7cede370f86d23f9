#include "patch/env_forwarder.hpp"

#include "patch/container_env.hpp"
#include "patch/wrappers.hpp"
#include "util/error.hpp"

#include <utility>

namespace ztune {
namespace {

using shell::ContainerCommand;
using shell::Field;
using shell::Prefix;

/// The variables that ztune sets itself. Their values are not secret.
constexpr std::string_view ztune_variables = "PYTHONUNBUFFERED CUDA_VISIBLE_DEVICES";
/// The prefixes of variables that are meant for a container tool, and not for the program in it.
constexpr std::string_view tool_prefixes =
    "DOCKER PODMAN CONTAINERS COMPOSE APPTAINER APPTAINERENV SINGULARITY SINGULARITYENV";
/// These variables describe the host, so they are passed into a container only if tuned.
constexpr std::string_view host_variables = "PATH HOME";
/// sudo drops these variables, and all that start with `LD_`, even with `--preserve-env`.
constexpr std::string_view dropped_by_sudo =
    "PATH TMPDIR PYTHONPATH PYTHONHOME PYTHONUSERBASE GLIBC_TUNABLES JAVA_TOOL_OPTIONS";

constexpr std::string_view open_mpi_options =
    "-x --mca -mca --map-by --oversubscribe --allow-run-as-root --tag-output --report-bindings "
    "--npernode -npernode";
/// MPICH, Intel MPI and MVAPICH share one launcher, which passes all variables on by default.
constexpr std::string_view mpich_options =
    "-genv -genvall -genvlist -genvnone -env -envall -envlist -envnone -ppn -hosts";
constexpr std::string_view mpich_markers =
    "mpich i_mpi_ intelmpi intel-mpi intel/mpi oneapi mvapich";

} // namespace

void EnvForwarder::env(const Prefix& prefix) {
    bool cleared = false;
    for (std::size_t at = prefix.begin; at < prefix.end; ++at) {
        cleared = cleared || in_word_list(word(at), "- -i -iu -iv --ignore-environment") ||
                  word(at).starts_with("-iu");
        if (one_of(word(at), {"-u" + name_, "--unset=" + name_})) {
            editor_->erase(field(at));
        } else if (word(at) == name_ && in_word_list(word(at - 1), "-u --unset")) {
            editor_->erase(field(at - 1));
            editor_->erase(field(at), true);
        }
    }
    if (cleared && !assigns_variable(prefix)) {
        insert_assignment(last_option(prefix));
    }
}

void EnvForwarder::sudo(const Prefix& prefix) {
    // Prefer giving the value to the container, since sudo may forbid setting variables.
    const bool starts_container = shell::is_container_tool(word(prefix.end));
    if (assigns_variable(prefix) || (starts_container && is_non_secret() && !is_tool_variable())) {
        dropped_ = !assigns_variable(prefix);
        return;
    }
    const bool can_keep = !name_.starts_with("LD_") && !in_word_list(name_, dropped_by_sudo);
    const bool keeps = std::ranges::any_of(command_->options_of(prefix), [&](const Field& option) {
        const std::string& text = option.text;
        return text == "--preserve-env" ||
               (text.starts_with("--preserve-env=") && has(split(text, "=,"), name_)) ||
               (shell::is_option(text) && text[1] != '-' &&
                contains(text.substr(0, text.find('u')), "E"));
    });
    if (can_keep && keeps) {
        return;
    }
    if (can_keep && !is_non_secret()) {
        editor_->insert_after(field(prefix.begin - 1), {"--preserve-env=" + name_});
    } else {
        insert_assignment(prefix.options_end - 1);
    }
}

void EnvForwarder::su(const Prefix& prefix) {
    if (has_option(prefix, "- -l --login") || word(prefix.end) == "-lc") {
        editor_->insert_after(field(prefix.begin - 1), {"--whitelist-environment=" + name_});
    }
}

void EnvForwarder::srun(const Prefix& prefix) {
    extend_lists(prefix, "--export");
}

void EnvForwarder::mpi(const Prefix& prefix) {
    if (assigns_variable(prefix)) {
        return;
    }
    if (has_option(prefix, mpich_options) || prefix.name == "mpiexec.hydra") {
        if (!extend_lists(prefix, "-genvlist -envlist") &&
            has_option(prefix, "-genvnone -envnone")) {
            editor_->insert_after(field(prefix.begin - 1),
                                  {"-genv", name_, variable_->value.text()});
        }
    } else if (has_option(prefix, open_mpi_options) ||
               (prefix.name != "mpiexec" && !mentions_mpich())) {
        editor_->insert_after(field(prefix.begin - 1), {"-x", name_});
    } else if (is_non_secret()) {
        // The MPI implementations have no common option for this, but each can start `env`.
        insert_assignment(prefix.end - (word(prefix.end) == "--" ? 0 : 1), {"env"});
    }
}

void EnvForwarder::docker(const Prefix& prefix) {
    const ContainerCommand& container = find_container(prefix);
    if (needs_no_edit(container) || renumbers_gpus(container)) {
        return;
    }
    const bool named =
        std::ranges::count(container.variables, name_, &ContainerCommand::EnvOption::name) > 0;
    if (std::exchange(dropped_, false)) {
        insert_assignment(prefix.end - 1, {"-e"});
    } else if (!named) {
        // A variable that seems to hold more options may hold the image, so insert before it.
        editor_->insert_after(field((container.unknown_options ? prefix.begin : prefix.end) - 1),
                              {"-e", name_});
    }
}

void EnvForwarder::apptainer(const Prefix& prefix) {
    const ContainerCommand& container = find_container(prefix);
    if (needs_no_edit(container)) {
        return;
    }
    const std::string& text = variable_->value.text();
    const bool lost = std::exchange(dropped_, false);
    const bool cleared =
        lost ||
        std::ranges::any_of(split("--cleanenv -e --containall -C --compat --oci", " "),
                            [&](const std::string& option) { return container.has_flag(option); });
    if (contains_any(text, "$`") && !container.has_flag("--no-eval") &&
        !container.has_flag("--compat")) {
        if (cleared) {
            fail("{} would expand the $ or ` in the value of {}; give it the option --no-eval",
                 container.tool, name_);
        }
    } else if (lost || (cleared && is_non_secret() && !contains_any(text, ",\"")) ||
               !container.option_value("--env-file").empty()) {
        editor_->insert_after(field(prefix.end - 1), {"--env", apptainer_assignment(name_, text)});
    } else if (const std::string alias = upper(container.tool) + "ENV_" + name_;
               !has(*aliases_, alias)) {
        aliases_->push_back(alias);
    }
}

bool EnvForwarder::has_option(const Prefix& prefix, std::string_view names) const {
    return std::ranges::any_of(command_->options_of(prefix),
                               [&](const Field& one) { return in_word_list(one.text, names); });
}

std::size_t EnvForwarder::last_option(const Prefix& prefix) const {
    return prefix.options_end - (in_word_list(word(prefix.options_end), "- --") ? 0 : 1);
}

const ContainerCommand& EnvForwarder::find_container(const Prefix& prefix) const {
    return *std::ranges::find(command_->layout.containers, prefix.begin, &ContainerCommand::begin);
}

bool EnvForwarder::is_non_secret() const {
    return variable_->tuned || in_word_list(name_, ztune_variables);
}

bool EnvForwarder::is_tool_variable() const {
    return in_word_list(name_.substr(0, name_.find('_')), tool_prefixes);
}

bool EnvForwarder::mentions_mpich() const {
    const std::string text = lower(process_->searchable_text());
    return std::ranges::any_of(split(mpich_markers, " "),
                               [&](const std::string& marker) { return contains(text, marker); });
}

bool EnvForwarder::assigns_variable(const Prefix& prefix) const {
    for (std::size_t at = prefix.begin; at < prefix.end; ++at) {
        if (word(at).starts_with(name_ + "=") || word(at).starts_with("--env=" + name_ + "=") ||
            (word(at) == name_ && in_word_list(word(at - 1), "-x -genv -env"))) {
            return true;
        }
    }
    return false;
}

bool EnvForwarder::needs_no_edit(const ContainerCommand& container) const {
    return is_tool_variable() || (!variable_->tuned && in_word_list(name_, host_variables)) ||
           std::ranges::any_of(container.variables, [&](const ContainerCommand::EnvOption& one) {
               return one.assigned && one.name == name_;
           });
}

bool EnvForwarder::renumbers_gpus(const ContainerCommand& container) const {
    if (name_ != "CUDA_VISIBLE_DEVICES") {
        return false;
    }
    const auto container_options =
        std::span(command_->fields).subspan(container.begin, container.end - container.begin);
    const std::string_view gpus = container.option_value("--gpus");
    if (expands_variable(container_options, name_)) {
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

void EnvForwarder::insert_assignment(std::size_t after, Strings leading) {
    Field end = field(after);
    if (is_non_secret() || end.kind != Field::Kind::word || !is_identifier(name_)) {
        leading.push_back(name_ + "=" + variable_->value.text());
        editor_->insert_after(end, leading);
    } else {
        leading.push_back(fmt::format(R"({0}="${0}")", name_));
        end.range.begin = end.range.end;
        editor_->replace_raw(end, " " + join(leading, " "));
    }
}

bool EnvForwarder::extend_lists(const Prefix& prefix, std::string_view names) {
    bool found = false;
    for (std::size_t at = prefix.begin; at < prefix.end; ++at) {
        const std::string option = word(at).substr(0, word(at).find('='));
        const bool attached = option != word(at);
        if (in_word_list(option, names) && (attached || at + 1 < prefix.end)) {
            extend_list(field(attached ? at : at + 1), attached ? option.size() + 1 : 0);
            found = true;
        }
    }
    return found;
}

void EnvForwarder::extend_list(const Field& list, std::size_t offset) {
    bool passes = false;
    for (std::size_t begin = offset, end = 0; begin < list.text.size(); begin = end + 1) {
        end = std::min(list.text.find(',', begin), list.text.size());
        const std::string item = list.text.substr(begin, end - begin);
        const bool replaced =
            in_word_list(upper(item), "NONE NIL") || item.starts_with(name_ + "=");
        if (replaced) {
            editor_->replace(subfield(list, begin, end), name_);
        }
        passes = passes || replaced || item == name_ || upper(item) == "ALL";
    }
    if (!passes) {
        editor_->replace(list, "," + name_, list.text.size());
    }
}

} // namespace ztune
