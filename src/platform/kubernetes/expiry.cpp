#include "platform/kubernetes/expiry.hpp"

#include "platform/kubernetes/clone.hpp"
#include "platform/kubernetes/deadline.hpp"
#include "platform/kubernetes/root_cause.hpp"

namespace ztune::kube {
namespace {

using Timer = TimerExpiry::Timer;

/// JAX waits this long for the other ranks, and PyTorch waits longer. An earlier crash therefore
/// has another cause.
constexpr Duration min_peer_wait = std::chrono::minutes(5);

std::optional<Time> parse_timestamp(const Json& field) {
    const auto time = parse_time(field.text());
    return time > Time() ? time : std::nullopt;
}

/// The kubelet reports DeadlineExceeded only after the containers have stopped. Other ranks can
/// crash during that grace period, so a pod also counts as expired once its deadline has passed.
std::optional<TimerExpiry> pod_deadline_expiry(const JobKind& kind, const Json& job,
                                               const Json& pod, Time now) {
    const Json& status = pod["status"];
    const auto length = parse_seconds(pod["spec"]["activeDeadlineSeconds"]);
    const auto start = parse_timestamp(status["startTime"]);
    if (!length || !start) {
        return std::nullopt;
    }
    const Time at = *start + *length;
    const bool over = one_of(status["phase"].text(), {"Failed", "Succeeded"});
    const bool expired = status["reason"].text() == "DeadlineExceeded" ||
                         (!over && now >= at && !is_node_unreachable(pod));
    const auto limit = time_limit_of(job);
    const bool for_limit = limit && length > limit;
    const auto deleted = deletion_time(pod);
    // A job that may restart its pods can survive a pod deadline that came from the base job.
    if (!expired || (deleted && *deleted < at) || (!for_limit && !satisfies_overrides(kind, job))) {
        return std::nullopt;
    }
    return TimerExpiry{for_limit ? Timer::time_limit : Timer::base_deadline, at, *length, &pod};
}

std::optional<TimerExpiry> job_deadline_expiry(const JobKind& kind, const Json& job) {
    const Json* const failed = true_condition(job, "Failed");
    if (failed == nullptr || (*failed)["reason"].text() != "DeadlineExceeded" ||
        !time_limit_of(job) || kind.deadline_field.empty()) {
        return std::nullopt;
    }
    const auto at = parse_timestamp((*failed)["lastTransitionTime"]);
    const auto length = parse_seconds(job.at(kind.deadline_field));
    return at && length ? std::optional(TimerExpiry{Timer::time_limit, *at, *length, nullptr})
                        : std::nullopt;
}

/// Returns whether a leader pod had started its containers by `time`.
bool leader_had_started(const std::vector<const Json*>& pods, Time time) {
    return std::ranges::any_of(pods, [&](const Json* pod) {
        return (*pod)["metadata"]["labels"]["training.kubeflow.org/job-role"].text() == "master" &&
               std::ranges::any_of(
                   (*pod)["status"]["containerStatuses"].items(), [&](const Json& container) {
                       const Json& state = container["state"];
                       const auto start = parse_timestamp(
                           state[state.has("running") ? "running" : "terminated"]["startedAt"]);
                       return start && *start <= time;
                   });
    });
}

/// Detects a pod that timed out waiting for a slow leader. If the leader ran for most of the wait,
/// its name does not resolve, which is an ordinary failure.
std::optional<TimerExpiry> leader_wait_expiry(const JobKind& kind, const Json& pod,
                                              const std::vector<const Json*>& pods) {
    for (const Json& container : pod["status"]["initContainerStatuses"].items()) {
        const Json& ended = container["state"]["terminated"];
        const auto start = parse_timestamp(ended["startedAt"]);
        const auto end = parse_timestamp(ended["finishedAt"]);
        if (container["name"].text() == kind.leader_wait_container && start && end &&
            ended["exitCode"].integer() == 1 && pod["status"]["phase"].text() == "Failed" &&
            !deletion_time(pod) && !leader_had_started(pods, *start + ((*end - *start) / 2))) {
            return TimerExpiry{Timer::leader_wait, *end, *end - *start, &pod};
        }
    }
    return std::nullopt;
}

/// Restores a container's state to just before `time`, and returns whether the container has ended
/// since. The kubelet shows a container that never started as terminated, without timestamps.
bool rewind_container(Json& container, Time time) {
    const Json state = container["state"];
    const bool ended = state.has("terminated");
    const auto start = parse_timestamp(state[ended ? "terminated" : "running"]["startedAt"]);
    const auto end = parse_timestamp(state["terminated"]["finishedAt"]);
    if (state.has("waiting") || (end && *end < time)) {
        return false;
    }
    Json& before = container.member("state") = Json::object();
    if (start && *start < time) {
        before.ensure("/running/startedAt") = format_time(*start);
    }
    return ended;
}

Json rewind_pod(Json pod, Time time) {
    Json& status = pod.member("status");
    bool was_active = status["reason"].text() == "DeadlineExceeded";
    for (const std::string_view list : {"initContainerStatuses", "containerStatuses"}) {
        // A pod that failed in an init container keeps its other containers waiting.
        for (Json& container : status.member(list).items()) {
            was_active = rewind_container(container, time) || was_active;
        }
    }
    if (was_active) {
        status.member("phase") = "Running";
        status.erase("reason");
    }
    if (deletion_time(pod) >= time) {
        pod.erase_at("/metadata/deletionTimestamp");
    }
    return pod;
}

} // namespace

std::optional<TimerExpiry> first_expiry(const JobKind& kind, const Json& job,
                                        const std::vector<const Json*>& pods, Time now) {
    std::optional<TimerExpiry> first = job_deadline_expiry(kind, job);
    for (const Json* const pod : pods) {
        for (const auto& one :
             {pod_deadline_expiry(kind, job, *pod, now), leader_wait_expiry(kind, *pod, pods)}) {
            if (one && (!first || one->at < first->at)) {
                first = one;
            }
        }
    }
    return first;
}

std::optional<TimerExpiry> peer_wait_expiry(const JobKind& kind, const Json& job,
                                            const std::vector<const Json*>& pods,
                                            const std::string& container) {
    const PodLayout layout = layout_of(kind, job, pods);
    std::vector<Pod> peers;
    std::optional<TimerExpiry> first;
    for (const Json* const json : pods) {
        Pod pod = read_pod(kind, layout, *json, container);
        if (pod.is(PodPurpose::initializer)) {
            continue;
        }
        if (pod.crashed && pod.started && pod.finished && (!first || *pod.finished < first->at)) {
            const auto cause = pod.deleted_early ? std::nullopt : root_cause({&pod, 1});
            if (cause && cause->reason == FailureReason::exit_code) {
                first = TimerExpiry{Timer::peer_wait, *pod.finished, *pod.finished - *pod.started,
                                    json};
            }
        }
        peers.push_back(std::move(pod));
    }
    if (!first || first->length < min_peer_wait) {
        return std::nullopt;
    }
    // A missing pod may have run, so only an existing pod that had not started proves a wait.
    const auto started = static_cast<std::size_t>(std::ranges::count_if(
        peers, [&](const Pod& pod) { return pod.started && *pod.started < first->at; }));
    return started < std::min(peers.size(), layout.initial_pod_count()) ? first : std::nullopt;
}

JobObjects rewind_job(Time time, const JobKind& kind, const Json& job,
                      const std::vector<const Json*>& pods) {
    JobObjects before{job, {}};
    bool succeeded_later = false;
    for (const Json* const pod : pods) {
        before.pods.push_back(rewind_pod(*pod, time));
        succeeded_later = succeeded_later || ((*pod)["status"]["phase"].text() == "Succeeded" &&
                                              before.pods.back()["status"]["phase"] != "Succeeded");
    }
    std::erase_if(before.job.ensure("/status/conditions").items(), [&](const Json& condition) {
        const std::string& type = condition["type"].text();
        const auto since = parse_timestamp(condition["lastTransitionTime"]);
        return (in_word_list(type, "Failed FailureTarget") && (!since || *since >= time)) ||
               (type == kind.success_condition && succeeded_later);
    });
    return before;
}

} // namespace ztune::kube
