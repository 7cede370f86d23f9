#include "platform/kubernetes/pending_reason.hpp"

#include "platform/kubernetes/backend_state.hpp"
#include "platform/kubernetes/clone.hpp"

#include <fmt/core.h>

#include <map>
#include <ranges>

namespace ztune::kube {
namespace {

PendingQuery events_query(const Json& object) {
    return {"involvedObject.uid=" + object["metadata"]["uid"].text()};
}

/// Returns a query by name for a child of the job, because the child's uid is unknown.
PendingQuery child_events_query(const Json& job, std::string_view kind, const std::string& suffix) {
    return {fmt::format("involvedObject.kind={},involvedObject.name={}{}", kind,
                        job["metadata"]["name"].text(), suffix),
            parse_time(job["metadata"]["creationTimestamp"].text()).value_or(Time())};
}

PendingReason container_pending_reason(const Pod& pod, const Json& waiting) {
    const std::string& reason = waiting["reason"].text();
    const std::string& message = waiting["message"].text();
    const std::string description =
        fmt::format("pod {} cannot start: {}: {}", pod.name, reason, message);
    if (in_word_list(reason, "InvalidImageName ErrImageNeverPull")) {
        return {description, Severity::fatal};
    }
    if (!in_word_list(reason, "ErrImagePull ImagePullBackOff CreateContainerConfigError "
                              "CreateContainerError")) {
        return {};
    }
    const bool registry_is_busy =
        contains_any_phrase(message, {"qps exceeded", "toomanyrequests", "too many requests",
                                      "internal server error", "bad gateway", "service unavailable",
                                      "gateway timeout", "connection reset", "unexpected eof"});
    return {description, registry_is_busy ? Severity::normal : Severity::blocked,
            contains(reason, "Pull") ? std::vector{events_query(*pod.json)}
                                     : std::vector<PendingQuery>()};
}

PendingReason pod_pending_reason(const Pod& pod) {
    PendingReason pending;
    for (const Json& container : container_statuses(*pod.json)) {
        pending = container_pending_reason(pod, container["state"]["waiting"]);
        if (!pending.message.empty()) {
            return pending;
        }
    }
    for (const Json& condition : (*pod.json)["status"]["conditions"].items()) {
        const std::string& message = condition["message"].text();
        if (in_word_list(condition["reason"].text(), "Unschedulable SchedulingGated")) {
            const bool no_claim =
                contains(message, "persistentvolumeclaim \"") && contains(message, "\" not found");
            return {fmt::format("pod {} has no node: {}", pod.name, message),
                    no_claim ? Severity::blocked : Severity::normal};
        }
    }
    if (!pod.started && !pod.terminated) {
        pending = {fmt::format("pod {} has not started", pod.name),
                   Severity::normal,
                   {events_query(*pod.json)}};
    } else if (pod.is(PodPurpose::initializer) && !pod.terminated) {
        pending = {fmt::format("its initializer, pod {}, is still running", pod.name),
                   Severity::normal};
    }
    return pending;
}

/// Returns queries for the events of the controllers that should create a group's missing pods. The
/// result is empty if no pod is missing.
std::vector<PendingQuery> controller_queries(const JobKind& kind, const Json& job,
                                             const PodGroup& group, const std::vector<Pod>& pods) {
    std::map<std::int64_t, std::size_t> pods_per_job;
    for (const Pod& pod : pods) {
        pods_per_job[job_index_of(*pod.json)] += pod.group == &group ? 1 : 0;
    }
    const std::size_t jobs = std::max<std::size_t>(group.job_count, 1);
    for (std::int64_t index = 0; std::cmp_less(index, jobs); ++index) {
        if (pods_per_job[index] < group.parallelism / jobs) {
            std::vector<PendingQuery> queries;
            if (group.job_count > 0) {
                const std::string number = kind.roles.empty() ? fmt::format("-{}", index) : "";
                queries.push_back(child_events_query(job, "Job", "-" + group.role + number));
            }
            // An owner that cannot create its child reports this in an event on the owner.
            if (kind.shape == JobKind::Shape::runtime) {
                queries.push_back(child_events_query(job, "JobSet", ""));
            }
            queries.push_back(events_query(job));
            return queries;
        }
    }
    return {};
}

/// Returns nothing if the job has all the pods that it should have by now.
std::optional<PendingReason> missing_pods_reason(const JobKind& kind, const Json& job,
                                                 const PodLayout& layout,
                                                 const std::vector<Pod>& pods) {
    const bool suspended = is_suspended(kind, job) || true_condition(job, "Suspended") != nullptr;
    const auto present = std::ranges::count_if(
        pods, [](const Pod& pod) { return pod.group == nullptr || pod.group->gates_start(); });
    if (std::cmp_greater_equal(present, layout.initial_pod_count())) {
        return std::nullopt;
    }
    if (suspended) {
        return PendingReason{"it is suspended, as by a queue that has not admitted it",
                             Severity::normal, kueue_queries(job, is_suspended(kind, job))};
    }
    // The ranks may be created only after the initializers have ended or the servers are running.
    for (const PodGroup& group : layout.groups | std::views::reverse) {
        const auto queries = group.stage == 0 ? controller_queries(kind, job, group, pods)
                                              : std::vector<PendingQuery>();
        if (!queries.empty()) {
            return PendingReason{
                fmt::format("it has {} of its {} pods", present, layout.initial_pod_count()),
                Severity::normal, queries};
        }
        if (group.purpose != PodPurpose::rank && std::ranges::any_of(pods, [&](const Pod& pod) {
                return pod.group == &group && !pod_pending_reason(pod).message.empty();
            })) {
            break;
        }
    }
    return std::nullopt;
}

} // namespace

PendingReason find_pending_reason(const JobKind& kind, const Json& job, const PodLayout& layout,
                                  const std::vector<Pod>& pods) {
    PendingReason pending;
    for (const Pod& pod : pods) {
        const PendingReason of_pod = pod_pending_reason(pod);
        if (pending.message.empty() || of_pod.severity > pending.severity ||
            (of_pod.severity == pending.severity && !of_pod.message.empty() &&
             of_pod.queries.empty() && !pending.queries.empty())) {
            pending = of_pod;
        }
    }
    return pending.severity == Severity::normal
               ? missing_pods_reason(kind, job, layout, pods).value_or(pending)
               : pending;
}

std::vector<PendingQuery> kueue_queries(const Json& job, bool is_suspended) {
    std::vector<PendingQuery> queries{events_query(job)};
    queries[0].is_suspended = is_suspended;
    if (is_suspended && job["metadata"]["labels"].has(queue_label)) {
        queries.insert(queries.begin(),
                       {.selector = "kueue.x-k8s.io/job-uid=" + job["metadata"]["uid"].text(),
                        .is_for_workloads = true});
    }
    return queries;
}

} // namespace ztune::kube
