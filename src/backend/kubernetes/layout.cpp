#include "backend/kubernetes/layout.hpp"

#include "backend/kubernetes/train_job.hpp"

#include <numeric>

namespace ztune::kube {
namespace {

std::size_t count_in(const Json& field, std::int64_t usual) {
    return static_cast<std::size_t>(
        std::clamp<std::int64_t>(field.integer().value_or(usual), 0, 1'000'000));
}

/// For `copies` of a batch Job with this spec.
Group group_of_jobs(const Json& spec, std::size_t copies) {
    Group group;
    const std::size_t at_once = count_in(spec["parallelism"], 1);
    group.in_all = copies * count_in(spec["completions"], static_cast<std::int64_t>(at_once));
    group.at_once = std::min(copies * at_once, group.in_all);
    group.deciders = group.in_all;
    return group;
}

Layout of_replica_types(const Kind& kind, const Json& job) {
    Layout layout;
    for (const Replica& replica : replicas_of(kind, job)) {
        const auto found = std::ranges::find(kind.roles, lower(replica.role), &Kind::Role::name);
        const Kind::Role role = found != kind.roles.end() ? *found : Kind::Role{};
        const std::size_t count = count_in(job.at(replica.pointer)["replicas"], role.usual_count);
        Group group{lower(replica.role), role.part, count, count, 0, role.in_a_job ? 1U : 0U, 0};
        if (layout.groups.empty()) {
            const bool all = role.leads || kind.all_workers_field.empty() ||
                             !job.at(kind.all_workers_field).text().empty();
            group.deciders = all ? count : 1;
        }
        layout.groups.push_back(std::move(group));
    }
    return layout;
}

/// `others` is the part of those that a success policy leaves out.
Layout of_job_set(const Json& spec, Part others) {
    Layout layout;
    layout.any_decides = spec["successPolicy"]["operator"].text() == "Any";
    const Strings targets = spec["successPolicy"]["targetReplicatedJobs"].texts();
    for (const Json& item : spec["replicatedJobs"].items()) {
        const std::size_t copies = count_in(item["replicas"], 1);
        Group group = group_of_jobs(item["template"]["spec"], copies);
        group.role = item["name"].text();
        group.jobs = copies;
        if (group.role.ends_with("-initializer") || step_of(item).ends_with("-initializer")) {
            group.part = Part::initializer;
        } else if (!targets.empty() && !has(targets, group.role)) {
            group.part = step_of(item) == "trainer" ? Part::peer : others;
        }
        group.deciders = group.part == Part::rank ? group.in_all : 0;
        // A job can depend only on those before it.
        for (const Json& need : item["dependsOn"].items()) {
            const auto first = std::ranges::find(layout.groups, need["name"].text(), &Group::role);
            if (first != layout.groups.end() && first->part != Part::initializer) {
                const bool ends_first = need["status"].text() == "Complete";
                first->part = ends_first ? Part::rank : first->part;
                group.stage = std::max(group.stage, first->stage + (ends_first ? 1 : 0));
            }
        }
        layout.groups.push_back(std::move(group));
    }
    std::ranges::stable_sort(layout.groups, {}, &Group::part);
    return layout;
}

template <typename Count> std::size_t total(const std::vector<Group>& groups, Count count) {
    return std::transform_reduce(groups.begin(), groups.end(), std::size_t{0}, std::plus(), count);
}

} // namespace

std::size_t Layout::at_once() const {
    return total(groups, [](const Group& one) { return one.opens() ? one.at_once : 0; });
}

std::size_t Layout::ranks() const {
    return total(groups, [](const Group& one) { return one.part == Part::rank ? one.in_all : 0; });
}

std::size_t Layout::deciders() const {
    return total(groups, [](const Group& one) { return one.deciders; });
}

Layout layout_of(const Kind& kind, const Json& job, const std::vector<const Json*>& pods) {
    if (kind.shape == Kind::Shape::single) {
        return {{group_of_jobs(job["spec"], 1)}, false};
    }
    if (kind.shape == Kind::Shape::replica_types) {
        return of_replica_types(kind, job);
    }
    if (kind.shape == Kind::Shape::replicated_jobs) {
        return of_job_set(job["spec"], Part::peer);
    }
    Strings roles;
    for (const Json* const pod : pods) {
        roles.push_back((*pod)["metadata"]["labels"][kind.role_label].text());
    }
    return of_job_set(job_set_of(job, roles), Part::server);
}

} // namespace ztune::kube
