#include "backend/kubernetes/format.hpp"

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
Strings container_pointers(const Json& job, const Replica& replica) {
    Strings pointers;
    for (const std::string_view list : {"containers", "initContainers"}) {
        const std::string pointer = fmt::format("{}/template/spec/{}", replica.pointer, list);
        for (std::size_t i = 0; i < job.at(pointer).items().size(); ++i) {
            pointers.push_back(pointer_to(pointer, std::to_string(i)));
        }
    }
    return pointers;
}

Strings words_of(const Json& container, std::string_view key, const std::string& label) {
    const Json& list = container[key];
    const bool nested = std::ranges::any_of(
        list.items(), [](const Json& item) { return item.is_array() || item.is_object(); });
    if (nested || !(list.is_array() || list.is_null())) {
        fail("the {} of {} must be a list of words", key, label);
    }
    return list.texts();
}

Slot slot_of(const Json& container, const Replica& replica) {
    Slot slot;
    slot.role = lower(replica.role);
    slot.label = fmt::format("the container '{}'{}", container["name"].text(),
                             replica.role.empty() ? "" : " of " + replica.role);
    slot.command = words_of(container, "command", slot.label);
    slot.args = words_of(container, "args", slot.label);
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

void store_list(Json& container, std::string_view key, Json list) {
    if (list.items().empty()) {
        container.erase(key);
    } else {
        container.member(key) = std::move(list);
    }
}

void store_slot(const Slot& slot, Json& container) {
    Json env = Json::array();
    for (std::size_t i = 0; i < slot.env.size(); ++i) {
        const Slot::Variable& variable = slot.env[i];
        if (!variable.removed) {
            env.push(variable.text
                         ? Json::object({{"name", variable.name}, {"value", variable.text}})
                         : container["env"].items().at(i));
        }
    }
    store_list(container, "command", slot.command);
    store_list(container, "args", slot.args);
    store_list(container, "env", std::move(env));
}

} // namespace

std::string main_container(const Kind& kind, const Json& pod, const std::string& wanted) {
    const Strings names = container_names(pod);
    const std::string& for_kubectl =
        pod["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"].text();
    for (const std::string& name :
         {wanted, kind.container, names.size() == 1 ? names[0] : "", for_kubectl}) {
        if (!name.empty() && has(names, name)) {
            return name;
        }
    }
    return "";
}

std::vector<Slot> Format::slots(const Json& job) const {
    std::vector<Slot> slots;
    const std::vector<Replica> replicas = replicas_of(*kind_, job);
    if (replicas.empty()) {
        fail("the {} has no replicas under {}", kind_->name, kind_->replica_specs);
    }
    for (const Replica& replica : replicas) {
        const Json& pod = job.at(replica.pointer)["template"];
        const Strings names = container_names(pod);
        const std::string owner = replica.role.empty() ? "the job" : "the job's " + replica.role;
        const std::string main = main_container(*kind_, pod, container_);
        if (names.empty()) {
            fail("{} has no containers under {}/template/spec", owner, replica.pointer);
        }
        if (!container_.empty() && main != container_) {
            fail("job.kubernetes.container: {} has no container '{}'; it has {}", owner, container_,
                 join(names, ", "));
        }
        if (main.empty()) {
            fail("{} has the containers {}; name the one to tune as job.kubernetes.container",
                 owner, join(names, ", "));
        }
        for (const std::string& pointer : container_pointers(job, replica)) {
            Slot& slot = slots.emplace_back(slot_of(job.at(pointer), replica));
            slot.main = job.at(pointer)["name"].text() == main;
            slot.reserved = kind_->reserved_env;
        }
    }
    return slots;
}

void Format::store(const std::vector<Slot>& slots, Json& job) const {
    auto slot = slots.begin();
    for (const Replica& replica : replicas_of(*kind_, job)) {
        for (const std::string& pointer : container_pointers(job, replica)) {
            store_slot(*slot++, job.make(pointer));
        }
    }
}

} // namespace ztune::kube
