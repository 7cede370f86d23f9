#include "platform/kubernetes/pod_names.hpp"

#include "platform/kubernetes/layout.hpp"
#include "util/numbers.hpp"

#include <set>
#include <tuple>

namespace ztune::kube {

Strings rank_pod_names(const Json& job, const std::string& job_name, const Strings& pods) {
    const std::vector<PodGroup> groups = layout_of(kind_of(job), job).groups;
    std::set<std::tuple<std::size_t, std::vector<std::int64_t>, std::string>> ranked;
    for (const std::string& pod : pods) {
        // One role's name can be the start of another's.
        std::size_t group = groups.size();
        std::size_t matched = std::min(job_name.size(), pod.size());
        for (std::size_t i = 0; i < groups.size(); ++i) {
            const std::string start = job_name + "-" + groups[i].role;
            if (pod.starts_with(start) && start.size() > matched) {
                group = i;
                matched = start.size();
            }
        }
        std::vector<std::int64_t> indices;
        for (const std::string& part : split(pod.substr(matched), "-")) {
            indices.push_back(parse_integer(part).value_or(0));
        }
        const PodPurpose part = group < groups.size() ? groups[group].purpose : PodPurpose::rank;
        if (part == PodPurpose::rank || part == PodPurpose::peer) {
            ranked.emplace(group, indices, pod);
        }
    }
    Strings names;
    for (const auto& entry : ranked) {
        names.push_back(std::get<2>(entry));
    }
    return names;
}

} // namespace ztune::kube
