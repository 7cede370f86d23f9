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

/// The containers first, then the init containers.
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

ProcessSpec container_slot(const Json& container, const std::string& role,
                           const std::string& label) {
    ProcessSpec slot;
    slot.role = lower(role);
    slot.label = label;
    slot.command = string_list_at(container, "command", slot.label);
    slot.args = string_list_at(container, "args", slot.label);
    slot.expands_dollars = true;
    if (!container["env"].is_array() && !container["env"].is_null()) {
        fail("the env of {} must be a list of names and values", slot.label);
    }
    for (const Json& entry : container["env"].items()) {
        slot.env.push_back(
            {entry["name"].text(),
             entry["valueFrom"].is_null() ? std::optional(entry["value"].text()) : std::nullopt,
             false});
    }
    return slot;
}

void store_slot(const ProcessSpec& slot, Json& container) {
    Json env = Json::array();
    for (std::size_t i = 0; i < slot.env.size(); ++i) {
        const ProcessSpec::EnvVar& variable = slot.env[i];
        if (!variable.removed) {
            env.push(variable.text
                         ? Json::object({{"name", variable.name}, {"value", variable.text}})
                         : container["env"].items().at(i));
        }
    }
    set_or_erase(container, "command", slot.command);
    set_or_erase(container, "args", slot.args);
    set_or_erase(container, "env", std::move(env));
}

PodPurpose purpose_of(const PodLayout& layout, const ReplicaSpec& replica) {
    const auto group = std::ranges::find(layout.groups, lower(replica.role), &PodGroup::role);
    return group != layout.groups.end() ? group->purpose : PodPurpose::rank;
}

ProcessSpec trainer_slot(const JobKind& kind, const Json& job, const std::string& wanted) {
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
    ProcessSpec slot = container_slot(trainer, kind.default_container, label);
    slot.reserved_env = kind.reserved_env;
    return slot;
}

void store_trainer(const JobKind& kind, ProcessSpec slot, Json& job) {
    const Json before = job["spec"]["trainer"];
    // The controller completes only this exact command, so new words go into the args.
    if (const Strings& fixed = kind.completed_command;
        before["command"].texts() == fixed && slot.command.size() > fixed.size() &&
        std::equal(fixed.begin(), fixed.end(), slot.command.begin())) {
        slot.args.insert(slot.args.begin(), slot.command.begin() + std::ssize(fixed),
                         slot.command.end());
        slot.command = fixed;
    }
    Json trainer = before;
    store_slot(slot, trainer);
    // Without the field, the runtime's words would be back.
    if (before.has("args") && !trainer.has("args")) {
        trainer.member("args") = Json::array();
    }
    if (!trainer.is_null()) {
        job.ensure("/spec/trainer") = std::move(trainer);
    }
}

/// The name of a replica's main container. Where `optional`, it need not have the one `wanted`.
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
        return {trainer_slot(*kind_, job, container_)};
    }
    const std::vector<ReplicaSpec> replicas = replicas_of(*kind_, job);
    if (replicas.empty()) {
        fail("the {} has no replicas under {}", kind_->name, kind_->replica_specs);
    }
    // Without a conventional name, each replica type names its containers as it likes.
    const bool found_in_one =
        kind_->default_container.empty() &&
        std::ranges::any_of(replicas, [&](const ReplicaSpec& replica) {
            return has(container_names(job.at(replica.pointer)["template"]), container_);
        });
    const PodLayout layout = layout_of(*kind_, job);
    std::vector<ProcessSpec> slots;
    for (const ReplicaSpec& replica : replicas) {
        const PodPurpose part = purpose_of(layout, replica);
        const std::string main = choose_container(*kind_, job, replica, container_,
                                                  found_in_one || part == PodPurpose::initializer);
        for (const std::string& pointer : container_pointers(job, replica)) {
            const std::string& name = job.at(pointer)["name"].text();
            ProcessSpec& slot = slots.emplace_back(
                container_slot(job.at(pointer), replica.role,
                               fmt::format("the container '{}'{}", name,
                                           replica.role.empty() ? "" : " of " + replica.role)));
            slot.is_main = name == main && part != PodPurpose::initializer;
            slot.reserved_env = kind_->reserved_env;
            if (slot.is_main && part == PodPurpose::server && slot.command.empty() &&
                slot.args.empty()) {
                slot.command = kind_->server_command;
            }
        }
    }
    return slots;
}

void KubernetesFormat::set_processes(const std::vector<ProcessSpec>& slots, Json& job) const {
    if (kind_->shape == JobKind::Shape::runtime) {
        store_trainer(*kind_, slots.at(0), job);
    }
    auto slot = slots.begin();
    for (const ReplicaSpec& replica : replicas_of(*kind_, job)) {
        for (const std::string& pointer : container_pointers(job, replica)) {
            Json& container = job.ensure(pointer);
            const bool left_to_operator =
                slot->command == kind_->server_command && container["command"].items().empty();
            store_slot(*slot++, container);
            if (left_to_operator) {
                container.erase("command");
            }
        }
    }
}

} // namespace ztune::kube
