#include "platform/kubernetes/format.hpp"

#include "platform/job_fields.hpp"
#include "platform/kubernetes/layout.hpp"
#include "platform/kubernetes/train_job.hpp"
#include "util/error.hpp"

namespace ztune::kube {
namespace {

Strings container_names(const Json& pod) {
    Strings names;
    for (const Json& container : pod["spec"]["containers"].items()) {
        names.push_back(container["name"].text());
    }
    return names;
}

/// Returns pointers to the replica's containers, followed by its init containers.
Strings container_pointers(const Json& job, const ReplicaSpec& replica) {
    Strings pointers;
    for (const std::string_view list : {"containers", "initContainers"}) {
        const std::string pointer = fmt::format("{}/template/spec/{}", replica.pointer, list);
        for (std::size_t i = 0; i < job.at(pointer).items().size(); ++i) {
            pointers.push_back(child_pointer(pointer, std::to_string(i)));
        }
    }
    return pointers;
}

ProcessSpec container_process(const Json& container, const std::string& role,
                              const std::string& label) {
    ProcessSpec process;
    process.role = lower(role);
    process.label = label;
    process.command = string_list_at(container, "command", process.label);
    process.args = string_list_at(container, "args", process.label);
    process.expands_dollars = true;
    if (!container["env"].is_array() && !container["env"].is_null()) {
        fail("the env of {} must be a list of names and values", process.label);
    }
    for (const Json& entry : container["env"].items()) {
        process.env.push_back(
            {entry["name"].text(),
             entry["valueFrom"].is_null() ? std::optional(entry["value"].text()) : std::nullopt,
             false});
    }
    return process;
}

void store_process(const ProcessSpec& process, Json& container) {
    Json env = Json::array();
    for (std::size_t i = 0; i < process.env.size(); ++i) {
        const ProcessSpec::EnvVar& variable = process.env[i];
        if (!variable.removed) {
            env.push(variable.text
                         ? Json::object({{"name", variable.name}, {"value", variable.text}})
                         : container["env"].items().at(i));
        }
    }
    set_or_erase(container, "command", process.command);
    set_or_erase(container, "args", process.args);
    set_or_erase(container, "env", std::move(env));
}

PodPurpose purpose_of(const PodLayout& layout, const ReplicaSpec& replica) {
    const auto group = std::ranges::find(layout.groups, lower(replica.role), &PodGroup::role);
    return group != layout.groups.end() ? group->purpose : PodPurpose::rank;
}

ProcessSpec trainer_process(const JobKind& kind, const Json& job, const std::string& wanted) {
    if (!one_of(wanted, {"", kind.default_container})) {
        fail("job.kubernetes.container: a TrainJob can change only its container '{}', not '{}'",
             kind.default_container, wanted);
    }
    const Json& trainer = job["spec"]["trainer"];
    std::string label = "the TrainJob's spec.trainer";
    if (trainer["command"].is_null() && runtime_outline(job).is_null()) {
        label += fmt::format(" (its runtime '{}' may have a command, but could not be read)",
                             job.at("/spec/runtimeRef/name").text());
    }
    ProcessSpec process = container_process(trainer, kind.default_container, label);
    process.reserved_env = kind.reserved_env;
    return process;
}

void store_trainer(const JobKind& kind, ProcessSpec process, Json& job) {
    const Json before = job["spec"]["trainer"];
    // The controller extends only this exact command, so added words go into the args.
    if (const Strings& fixed = kind.completed_command;
        before["command"].texts() == fixed && process.command.size() > fixed.size() &&
        std::equal(fixed.begin(), fixed.end(), process.command.begin())) {
        process.args.insert(process.args.begin(), process.command.begin() + std::ssize(fixed),
                            process.command.end());
        process.command = fixed;
    }
    Json trainer = before;
    store_process(process, trainer);
    // Without an empty list, the job would inherit the runtime's args again.
    if (before.has("args") && !trainer.has("args")) {
        trainer.member("args") = Json::array();
    }
    if (!trainer.is_null()) {
        job.ensure("/spec/trainer") = std::move(trainer);
    }
}

/// Returns the name of a replica's main container. If `optional` is set, the replica may lack the
/// `wanted` container.
std::string choose_container(const JobKind& kind, const Json& job, const ReplicaSpec& replica,
                             const std::string& wanted, bool optional) {
    const Json& pod = job.at(replica.pointer)["template"];
    const Strings names = container_names(pod);
    const std::string owner = replica.role.empty() ? "the job" : "the job's " + replica.role;
    std::string main = main_container(kind, pod, wanted);
    if (names.empty()) {
        fail("{} has no containers under {}/template/spec", owner, replica.pointer);
    }
    if (!wanted.empty() && main != wanted && !optional) {
        fail("job.kubernetes.container: {} has no container '{}'; it has {}", owner, wanted,
             join(names, ", "));
    }
    if (main.empty() && !optional) {
        fail("{} has the containers {}; name the one to tune as job.kubernetes.container", owner,
             join(names, ", "));
    }
    return main;
}

} // namespace

std::string main_container(const JobKind& kind, const Json& pod, const std::string& wanted) {
    const Strings names = container_names(pod);
    const std::string first = names.empty() ? "" : names[0];
    const std::string& for_kubectl =
        pod["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"].text();
    for (const std::string& name : {wanted, kind.default_container, names.size() == 1 ? first : "",
                                    for_kubectl, kind.server_command.empty() ? "" : first}) {
        if (!name.empty() && has(names, name)) {
            return name;
        }
    }
    return "";
}

std::vector<ProcessSpec> KubernetesFormat::processes(const Json& job) const {
    if (kind_->shape == JobKind::Shape::runtime) {
        return {trainer_process(*kind_, job, container_)};
    }
    const std::vector<ReplicaSpec> replicas = replicas_of(*kind_, job);
    if (replicas.empty()) {
        fail("the {} has no replicas under {}", kind_->name, kind_->replica_specs);
    }
    // If the kind has no conventional container name, the configured container need only exist in
    // one replica type.
    const bool found_in_one =
        kind_->default_container.empty() &&
        std::ranges::any_of(replicas, [&](const ReplicaSpec& replica) {
            return has(container_names(job.at(replica.pointer)["template"]), container_);
        });
    const PodLayout layout = layout_of(*kind_, job);
    std::vector<ProcessSpec> result;
    for (const ReplicaSpec& replica : replicas) {
        const PodPurpose purpose = purpose_of(layout, replica);
        const std::string main = choose_container(
            *kind_, job, replica, container_, found_in_one || purpose == PodPurpose::initializer);
        for (const std::string& pointer : container_pointers(job, replica)) {
            const std::string& name = job.at(pointer)["name"].text();
            ProcessSpec& process = result.emplace_back(
                container_process(job.at(pointer), replica.role,
                                  fmt::format("the container '{}'{}", name,
                                              replica.role.empty() ? "" : " of " + replica.role)));
            process.is_main = name == main && purpose != PodPurpose::initializer;
            process.reserved_env = kind_->reserved_env;
            if (process.is_main && purpose == PodPurpose::server && process.command.empty() &&
                process.args.empty()) {
                process.command = kind_->server_command;
            }
        }
    }
    return result;
}

void KubernetesFormat::set_processes(const std::vector<ProcessSpec>& specs, Json& job) const {
    if (kind_->shape == JobKind::Shape::runtime) {
        store_trainer(*kind_, specs.at(0), job);
    }
    auto process = specs.begin();
    for (const ReplicaSpec& replica : replicas_of(*kind_, job)) {
        for (const std::string& pointer : container_pointers(job, replica)) {
            Json& container = job.ensure(pointer);
            const bool left_to_operator =
                process->command == kind_->server_command && container["command"].items().empty();
            store_process(*process++, container);
            if (left_to_operator) {
                container.erase("command");
            }
        }
    }
}

} // namespace ztune::kube
