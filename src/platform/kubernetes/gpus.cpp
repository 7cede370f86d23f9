#include "platform/kubernetes/gpus.hpp"

#include "util/numbers.hpp"

#include <map>
#include <numeric>

namespace ztune::kube {
namespace {

/// Vendors also count a GPU's memory and time, under names of the same prefix.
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

/// An init container hands its GPUs on, unless it is a sidecar.
std::int64_t pod_gpus(const Json& spec) {
    std::int64_t lasting = 0;
    std::int64_t peak = 0;
    for (const Json& container : spec["initContainers"].items()) {
        const std::int64_t own = container_gpus(container);
        peak = std::max(peak, lasting + own);
        lasting += container["restartPolicy"].text() == "Always" ? own : 0;
    }
    for (const Json& container : spec["containers"].items()) {
        lasting += container_gpus(container);
    }
    return std::max(peak, lasting);
}

} // namespace

int count_gpus(const PodLayout& layout, const std::vector<Pod>& pods) {
    std::map<int, std::int64_t> by_stage{{0, 0}};
    for (const PodGroup& group : layout.groups) {
        std::size_t places = group.parallelism;
        for (const Pod& pod : pods) {
            const Json& spec = (*pod.json)["spec"];
            if (pod.group == &group && places > 0 && (pod.started || spec.has("nodeName"))) {
                by_stage[group.purpose == PodPurpose::initializer ? -1 : group.stage] +=
                    pod_gpus(spec);
                --places;
            }
        }
    }
    const auto most = std::ranges::max_element(by_stage, {}, [](auto one) { return one.second; });
    return static_cast<int>(std::min<std::int64_t>(most->second, 1'000'000));
}

} // namespace ztune::kube
