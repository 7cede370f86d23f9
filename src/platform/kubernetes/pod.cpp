#include "platform/kubernetes/pod.hpp"

#include "platform/kubernetes/format.hpp"
#include "util/numbers.hpp"

#include <map>
#include <numeric>

namespace ztune::kube {
namespace {

void read_main_container(const Json& status, Pod& pod) {
    const Json& json = *pod.json;
    const Json& ended = status["state"]["terminated"];
    pod.started =
        parse_time((ended.is_null() ? status["state"]["running"] : ended)["startedAt"].text());
    if (status["restartCount"].integer() > 0) { // the first start time is no longer available
        pod.started = parse_time(json["status"]["startTime"].text());
    }
    if (pod.started == Time()) { // a container that could not start has this date
        pod.started.reset();
    }
    const bool error = ended["exitCode"].integer().value_or(0) != 0;
    const std::string& policy = json["spec"]["restartPolicy"].text();
    if (pod.terminated || !(policy == "Always" || (policy == "OnFailure" && error))) {
        pod.finished = parse_time(ended["finishedAt"].text());
        pod.crashed = error;
    }
}

bool has_crashed(const Json& status) {
    return terminated_state(status)["exitCode"].integer().value_or(0) != 0;
}

/// Records the first crash of a pod whose restarts cannot be turned off. Later runs are ignored.
void read_first_crash(Pod& pod) {
    const Json& json = *pod.json;
    for (const Json& status : json["status"]["containerStatuses"].items()) {
        if (status["name"].text() == pod.container &&
            (has_crashed(status) || status["restartCount"].integer() > 0)) {
            pod.crashed = true;
            pod.restarted = !status["state"].has("terminated") && has_crashed(status);
            pod.awaits_first_restart = !pod.restarted && status["restartCount"].integer() == 0;
            pod.finished = parse_time(terminated_state(status)["finishedAt"].text());
            const auto started = parse_time(terminated_state(status)["startedAt"].text());
            pod.started = started > Time() ? started : pod.started;
        }
    }
    for (const Json& container : json["spec"]["initContainers"].items()) {
        for (const Json& status : json["status"]["initContainerStatuses"].items()) {
            pod.crashed = pod.crashed || (status["name"] == container["name"] &&
                                          !container.has("restartPolicy") && has_crashed(status));
        }
    }
}

std::int64_t replica_index(const JobKind& kind, const Json& json) {
    const Json& metadata = json["metadata"];
    const Json& labels = metadata["labels"];
    std::string index =
        (labels.has(kind.index_label) ? labels : metadata["annotations"])[kind.index_label].text();
    const std::string& name = metadata["name"].text();
    if (index.empty() && labels[kind.role_label].text() == "worker" &&
        kind.shape == JobKind::Shape::replica_types) { // the training operator's MPIJob
        index = name.substr(name.rfind('-') + 1);
    }
    constexpr std::int64_t per_job = 1'000'000;
    return (job_index_of(json) * per_job) +
           std::clamp<std::int64_t>(parse_integer(index).value_or(0), 0, per_job - 1);
}

/// Vendors use the same prefixes for a GPU's memory and time, which must not be counted as GPUs.
bool is_gpu_resource(std::string_view resource) {
    if (resource.starts_with("gpu.intel.com/")) {
        return !in_word_list(base_name(resource), "millicores memory.max tiles") &&
               !resource.ends_with("monitoring");
    }
    return resource.ends_with("/gpu") || resource == "nvidia.com/gpu.shared" ||
           resource.starts_with("nvidia.com/mig-");
}

std::int64_t container_gpus(const Json& container) {
    std::map<std::string, std::int64_t> counts;
    for (const std::string_view list : {"requests", "limits"}) {
        for (const auto& [resource, amount] : container["resources"][list].members()) {
            if (is_gpu_resource(resource)) {
                counts[resource] =
                    std::clamp<std::int64_t>(parse_integer(amount.text()).value_or(0), 0, 10'000);
            }
        }
    }
    return std::accumulate(counts.begin(), counts.end(), std::int64_t{0},
                           [](std::int64_t sum, const auto& one) { return sum + one.second; });
}

/// An init container releases its GPUs to the later containers, unless it is a sidecar.
std::int64_t pod_gpus(const Json& spec) {
    std::int64_t held = 0;
    std::int64_t peak = 0;
    for (const Json& container : spec["initContainers"].items()) {
        const std::int64_t gpus = container_gpus(container);
        peak = std::max(peak, held + gpus);
        held += container["restartPolicy"].text() == "Always" ? gpus : 0;
    }
    for (const Json& container : spec["containers"].items()) {
        held += container_gpus(container);
    }
    return std::max(peak, held);
}

} // namespace

const Json& terminated_state(const Json& container_status) {
    const Json& now = container_status["state"]["terminated"];
    const Json& before = container_status["lastState"]["terminated"];
    return now["exitCode"].integer().value_or(0) != 0 || before.is_null() ? now : before;
}

std::optional<Time> deletion_time(const Json& pod) {
    const Json& metadata = pod["metadata"];
    // The timestamp is the end of the grace period.
    const auto end = parse_time(metadata["deletionTimestamp"].text());
    const std::chrono::seconds grace(std::clamp<std::int64_t>(
        metadata["deletionGracePeriodSeconds"].integer().value_or(0), 0, 1'000'000'000));
    return end ? std::optional(*end - grace) : std::nullopt;
}

bool is_node_unreachable(const Json& pod) {
    // The node controller changes only `Ready`, and leaves the kubelet's other conditions.
    return true_condition(pod, "ContainersReady") != nullptr &&
           true_condition(pod, "Ready") == nullptr && pod["spec"]["readinessGates"].items().empty();
}

std::int64_t job_index_of(const Json& pod) {
    const Json& label = pod["metadata"]["labels"]["jobset.sigs.k8s.io/job-index"];
    return std::clamp<std::int64_t>(parse_integer(label.text()).value_or(0), 0, 1'000'000);
}

const Json* true_condition(const Json& object, std::string_view type) {
    for (const Json& condition : object["status"]["conditions"].items()) {
        if (condition["type"].text() == type && condition["status"].text() == "True") {
            return &condition;
        }
    }
    return nullptr;
}

std::vector<Json> container_statuses(const Json& pod) {
    std::vector<Json> all = pod["status"]["initContainerStatuses"].items();
    const std::vector<Json>& ordinary = pod["status"]["containerStatuses"].items();
    all.insert(all.end(), ordinary.begin(), ordinary.end());
    return all;
}

Pod read_pod(const JobKind& kind, const PodLayout& layout, const Json& json,
             const std::string& wanted) {
    const Json& metadata = json["metadata"];
    const Json& labels = metadata["labels"];
    Pod pod;
    pod.json = &json;
    pod.name = metadata["name"].text();
    pod.uid = metadata["uid"].text();
    pod.container = main_container(kind, json, wanted);
    if (pod.container.empty()) { // a webhook added a sidecar, which comes after the job's own
        pod.container = json.at("/spec/containers/0/name").text();
    }
    const auto group =
        std::ranges::find(layout.groups, labels[kind.role_label].text(), &PodGroup::role);
    const std::int64_t index = replica_index(kind, json);
    pod.sort_key = {group - layout.groups.begin(), index, metadata["creationTimestamp"].text(),
                    pod.name};
    if (group != layout.groups.end()) {
        pod.group = &*group;
        pod.is_required =
            group->required_pods > 0 && (group->required_pods == group->completions || index == 0);
    }
    pod.failed = json["status"]["phase"].text() == "Failed";
    pod.terminated = pod.failed || json["status"]["phase"].text() == "Succeeded";
    for (const Json& status : json["status"]["containerStatuses"].items()) {
        if (status["name"].text() == pod.container) {
            read_main_container(status, pod);
        } else if (!status["state"].has("terminated")) {
            pod.running_sidecars.push_back(status["name"].text());
        }
    }
    if (kind.always_restarts) {
        read_first_crash(pod);
    }
    if (!pod.finished || pod.terminated) {
        pod.running_sidecars.clear();
    }
    if (const auto deleted = deletion_time(json)) {
        pod.deleted_early = !pod.finished || *pod.finished >= *deleted;
    }
    pod.node_unreachable = is_node_unreachable(json);
    return pod;
}

int count_gpus(const PodLayout& layout, const std::vector<Pod>& pods) {
    std::map<int, std::int64_t> by_stage{{0, 0}};
    for (const PodGroup& group : layout.groups) {
        std::size_t remaining = group.parallelism;
        for (const Pod& pod : pods) {
            const Json& spec = (*pod.json)["spec"];
            if (pod.group == &group && remaining > 0 && (pod.started || spec.has("nodeName"))) {
                by_stage[group.purpose == PodPurpose::initializer ? -1 : group.stage] +=
                    pod_gpus(spec);
                --remaining;
            }
        }
    }
    const auto most = std::ranges::max_element(by_stage, {}, [](auto one) { return one.second; });
    return static_cast<int>(std::min<std::int64_t>(most->second, 1'000'000));
}

} // namespace ztune::kube
