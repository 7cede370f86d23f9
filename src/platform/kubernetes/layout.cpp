#include "platform/kubernetes/layout.hpp"

#include "platform/kubernetes/train_job.hpp"

#include <numeric>

namespace ztune::kube {
namespace {

std::size_t count_or(const Json& field, std::int64_t fallback) {
    return static_cast<std::size_t>(
        std::clamp<std::int64_t>(field.integer().value_or(fallback), 0, 1'000'000));
}

/// Returns the pod group for `copies` batch Jobs with this spec.
PodGroup group_of_jobs(const Json& spec, std::size_t copies) {
    PodGroup group;
    const std::size_t parallelism = count_or(spec["parallelism"], 1);
    group.completions =
        copies * count_or(spec["completions"], static_cast<std::int64_t>(parallelism));
    group.parallelism = std::min(copies * parallelism, group.completions);
    group.required_pods = group.completions;
    return group;
}

PodLayout replica_types_layout(const JobKind& kind, const Json& job) {
    PodLayout layout;
    for (const ReplicaSpec& replica : replicas_of(kind, job)) {
        const auto found = std::ranges::find(kind.roles, lower(replica.role), &JobKind::Role::name);
        const JobKind::Role role = found != kind.roles.end() ? *found : JobKind::Role{};
        const std::size_t count = count_or(job.at(replica.pointer)["replicas"], role.default_count);
        PodGroup group{
            lower(replica.role), role.purpose, count, count, 0, role.uses_batch_job ? 1U : 0U, 0};
        if (layout.groups.empty()) {
            const bool all = role.is_leader || kind.all_workers_field.empty() ||
                             !job.at(kind.all_workers_field).text().empty();
            group.required_pods = all ? count : 1;
        }
        layout.groups.push_back(std::move(group));
    }
    return layout;
}

/// `others` is the purpose of the replicated jobs that the success policy leaves out.
PodLayout job_set_layout(const Json& spec, PodPurpose others) {
    PodLayout layout;
    layout.any_success_suffices = spec["successPolicy"]["operator"].text() == "Any";
    const Strings targets = spec["successPolicy"]["targetReplicatedJobs"].texts();
    for (const Json& item : spec["replicatedJobs"].items()) {
        const std::size_t copies = count_or(item["replicas"], 1);
        PodGroup group = group_of_jobs(item["template"]["spec"], copies);
        group.role = item["name"].text();
        group.job_count = copies;
        if (group.role.ends_with("-initializer") || ancestor_step(item).ends_with("-initializer")) {
            group.purpose = PodPurpose::initializer;
        } else if (!targets.empty() && !has(targets, group.role)) {
            group.purpose = ancestor_step(item) == "trainer" ? PodPurpose::peer : others;
        }
        group.required_pods = group.purpose == PodPurpose::rank ? group.completions : 0;
        // A replicated job can depend only on earlier ones.
        for (const Json& dependency : item["dependsOn"].items()) {
            const auto first =
                std::ranges::find(layout.groups, dependency["name"].text(), &PodGroup::role);
            if (first != layout.groups.end() && first->purpose != PodPurpose::initializer) {
                const bool ends_first = dependency["status"].text() == "Complete";
                first->purpose = ends_first ? PodPurpose::rank : first->purpose;
                group.stage = std::max(group.stage, first->stage + (ends_first ? 1 : 0));
            }
        }
        layout.groups.push_back(std::move(group));
    }
    std::ranges::stable_sort(layout.groups, {}, &PodGroup::purpose);
    return layout;
}

template <typename Count>
std::size_t sum_over_groups(const std::vector<PodGroup>& groups, Count count) {
    return std::transform_reduce(groups.begin(), groups.end(), std::size_t{0}, std::plus(), count);
}

} // namespace

std::size_t PodLayout::initial_pod_count() const {
    return sum_over_groups(
        groups, [](const PodGroup& one) { return one.gates_start() ? one.parallelism : 0; });
}

std::size_t PodLayout::rank_count() const {
    return sum_over_groups(groups, [](const PodGroup& one) {
        return one.purpose == PodPurpose::rank ? one.completions : 0;
    });
}

std::size_t PodLayout::required_pod_count() const {
    return sum_over_groups(groups, [](const PodGroup& one) { return one.required_pods; });
}

PodLayout layout_of(const JobKind& kind, const Json& job, const std::vector<const Json*>& pods) {
    if (kind.shape == JobKind::Shape::single) {
        return {{group_of_jobs(job["spec"], 1)}, false};
    }
    if (kind.shape == JobKind::Shape::replica_types) {
        return replica_types_layout(kind, job);
    }
    if (kind.shape == JobKind::Shape::replicated_jobs) {
        return job_set_layout(job["spec"], PodPurpose::peer);
    }
    Strings roles;
    for (const Json* const pod : pods) {
        roles.push_back((*pod)["metadata"]["labels"][kind.role_label].text());
    }
    return job_set_layout(job_set_of(job, roles), PodPurpose::server);
}

} // namespace ztune::kube
