#include "platform/kubernetes/root_cause.hpp"

#include <fmt/core.h>

namespace ztune::kube {
namespace {

/// A failure, with how well it explains the job's: the lowest is the cause.
using RankedCause = std::pair<std::pair<int, std::string>, Failure>;

/// The kubelet also evicts a pod for going over a limit of its own on storage.
bool exceeded_storage_limit(const Json& status) {
    const std::string& message = status["message"].text();
    return status["reason"].text() == "Evicted" &&
           (contains(message, "exceeds the") || contains(message, "exceeded its local"));
}

void add_causes(const Pod& pod, std::vector<RankedCause>& causes) {
    const auto add = [&](int priority, const std::string& when, FailureReason reason,
                         const std::string& what) {
        causes.push_back({{priority, when}, {reason, fmt::format("pod {} {}", pod.name, what)}});
    };
    const Json& status = (*pod.json)["status"];
    if (const auto disruption = disruption_of(pod)) {
        causes.emplace_back(std::pair(1, ""), *disruption);
        return;
    }
    if (exceeded_storage_limit(status)) {
        add(0, "", FailureReason::exit_code, "was evicted: " + status["message"].text());
    } else if (status["reason"].text() == "DeadlineExceeded") {
        add(0, "", FailureReason::timeout, "passed its own deadline: " + status["message"].text());
    }
    for (const Json& container : container_statuses(*pod.json)) {
        const Json& now = container["state"]["terminated"];
        const Json& ended = now.is_null() || pod.crashed ? terminated_state(container) : now;
        const std::string& reason = ended["reason"].text();
        const std::string& when = ended["finishedAt"].text();
        const bool main = container["name"].text() == pod.container;
        const std::string which = main ? "" : " in its container " + container["name"].text();
        if (reason == "OOMKilled") {
            add(0, when, FailureReason::oom, "ran out of memory (OOMKilled)" + which);
        } else if (pod.deleted_early) {
            continue;
        } else if (in_word_list(reason, "Unknown ContainerStatusUnknown")) {
            add(main ? 1 : 5, when, FailureReason::lost,
                "was lost, as when its node restarts" + which);
        } else if (in_word_list(reason, "StartError ContainerCannotRun")) {
            add(2, when, FailureReason::cannot_start,
                "could not start: " + ended["message"].text());
        } else if (ended["exitCode"].integer().value_or(0) != 0) {
            add(main ? 3 : 4, when, FailureReason::exit_code,
                "ended with exit code " + ended["exitCode"].text() + which);
        }
    }
}

/// The kubelet restarts a native sidecar for ever. Its fourth crash comes after about half a
/// minute.
constexpr std::int64_t crash_loop_restarts = 3;
/// Beside a running program, a sidecar that works for this long between crashes does its job.
constexpr Duration min_healthy_run = std::chrono::minutes(5);

bool is_native_sidecar(const Pod& pod, const Json& status) {
    return std::ranges::any_of((*pod.json)["spec"]["initContainers"].items(),
                               [&](const Json& container) {
                                   return container["name"] == status["name"] &&
                                          container["restartPolicy"].text() == "Always";
                               });
}

bool is_error_exit(const Json& ending) {
    return ending["exitCode"].integer().value_or(0) != 0 &&
           !in_word_list(ending["reason"].text(), "Unknown ContainerStatusUnknown");
}

bool is_crash_looping(const Pod& pod, const Json& status) {
    const Json& ending = terminated_state(status);
    if (pod.terminated || pod.finished || status["state"].has("running") || ending.is_null() ||
        status["restartCount"].integer() < crash_loop_restarts) {
        return false;
    }
    const auto start = parse_time(ending["startedAt"].text());
    const auto end = parse_time(ending["finishedAt"].text());
    return !pod.started ||
           (is_error_exit(ending) && start && end && *end - *start < min_healthy_run);
}

FailedHelper make_failed_helper(const Pod& pod, const Json& status, bool is_sidecar) {
    const Json& ending = terminated_state(status);
    const std::string& name = status["name"].text();
    const bool oom = ending["reason"].text() == "OOMKilled";
    const std::string how =
        oom ? "ran out of memory (OOMKilled)" : "ended with exit code " + ending["exitCode"].text();
    const auto runs = status["restartCount"].integer().value_or(0) + 1;
    return {name,
            {oom ? FailureReason::oom : FailureReason::exit_code,
             fmt::format("pod {} {} in its {} {}{}", pod.name, how,
                         is_sidecar ? "sidecar" : "container", name,
                         runs > 1 ? fmt::format(", which has been started {} times", runs) : "")},
            status["state"].has("running"),
            is_sidecar};
}

} // namespace

std::optional<Failure> disruption_of(const Pod& pod) {
    const Json& status = (*pod.json)["status"];
    // The condition alone is only an intention, unless the kubelet has set it. A program that it
    // stops may exit with 0, which leaves the pod Succeeded.
    const Json* told = true_condition(*pod.json, "DisruptionTarget");
    const bool by_kubelet = told != nullptr && (*told)["reason"].text() == "TerminationByKubelet";
    told = pod.deleted_early || pod.failed || (by_kubelet && pod.terminated) ? told : nullptr;
    // The kubelet gives a pod a reason where it refuses or stops it: OutOfcpu, Terminated, ...
    const std::string& reason = status["reason"].text();
    if (pod.terminated && !reason.empty() && reason != "DeadlineExceeded") {
        told = &status;
    }
    if (told == nullptr || exceeded_storage_limit(status)) {
        return std::nullopt;
    }
    const std::string& why = (*told)["reason"].text();
    std::string_view what = contains(why, "Evict") ? "evicted" : "stopped by the cluster";
    what = contains(why, "Preempt") ? "preempted" : what;
    return Failure{FailureReason::lost, fmt::format("pod {} was {} ({}): {}", pod.name, what, why,
                                                    (*told)["message"].text())};
}

std::optional<Failure> root_cause(std::span<const Pod> pods) {
    std::vector<RankedCause> causes;
    for (const Pod& pod : pods) {
        add_causes(pod, causes);
    }
    const auto first = std::ranges::min_element(causes, {}, &RankedCause::first);
    return first == causes.end() ? std::nullopt : std::optional(first->second);
}

std::optional<FailedHelper> find_failed_helper(const Pod& pod) {
    if (pod.deleted_early) {
        return std::nullopt;
    }
    const Json& json = *pod.json;
    for (const Json& status : json["status"]["initContainerStatuses"].items()) {
        const bool sidecar = is_native_sidecar(pod, status);
        if (sidecar ? is_crash_looping(pod, status)
                    : !pod.started && is_error_exit(terminated_state(status))) {
            return make_failed_helper(pod, status, sidecar);
        }
    }
    // Without restarts, one container that ends with an error makes the whole pod fail.
    for (const Json& status : json["status"]["containerStatuses"].items()) {
        if (json["spec"]["restartPolicy"].text() == "Never" &&
            status["name"].text() != pod.container &&
            is_error_exit(status["state"]["terminated"])) {
            return make_failed_helper(pod, status, true);
        }
    }
    return std::nullopt;
}

} // namespace ztune::kube
