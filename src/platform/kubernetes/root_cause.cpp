#include "platform/kubernetes/root_cause.hpp"

#include <fmt/core.h>

namespace ztune::kube {
namespace {

/// A failure with its priority and time. The lowest pair is the root cause.
using RankedCause = std::pair<std::pair<int, std::string>, Failure>;

/// The kubelet also evicts a pod that exceeds its own storage limit, which is not a disruption.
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

/// The kubelet restarts a native sidecar for ever. The fourth crash comes after about 30 s.
constexpr std::int64_t crash_loop_restarts = 3;
/// While the program runs, a sidecar counts as healthy if it runs this long between crashes.
constexpr Duration min_healthy_run = std::chrono::minutes(5);

bool is_native_sidecar(const Pod& pod, const Json& status) {
    return std::ranges::any_of((*pod.json)["spec"]["initContainers"].items(),
                               [&](const Json& container) {
                                   return container["name"] == status["name"] &&
                                          container["restartPolicy"].text() == "Always";
                               });
}

bool is_error_exit(const Json& terminated) {
    return terminated["exitCode"].integer().value_or(0) != 0 &&
           !in_word_list(terminated["reason"].text(), "Unknown ContainerStatusUnknown");
}

bool is_crash_looping(const Pod& pod, const Json& status) {
    const Json& terminated = terminated_state(status);
    if (pod.terminated || pod.finished || status["state"].has("running") || terminated.is_null() ||
        status["restartCount"].integer() < crash_loop_restarts) {
        return false;
    }
    const auto start = parse_time(terminated["startedAt"].text());
    const auto end = parse_time(terminated["finishedAt"].text());
    return !pod.started ||
           (is_error_exit(terminated) && start && end && *end - *start < min_healthy_run);
}

FailedHelper make_failed_helper(const Pod& pod, const Json& status, bool is_sidecar) {
    const Json& terminated = terminated_state(status);
    const std::string& name = status["name"].text();
    const bool oom = terminated["reason"].text() == "OOMKilled";
    const std::string how = oom ? "ran out of memory (OOMKilled)"
                                : "ended with exit code " + terminated["exitCode"].text();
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
    // The condition alone only announces a disruption, unless the kubelet set it. A program that
    // the kubelet stops may exit with 0, which leaves the pod Succeeded.
    const Json* evidence = true_condition(*pod.json, "DisruptionTarget");
    const bool by_kubelet =
        evidence != nullptr && (*evidence)["reason"].text() == "TerminationByKubelet";
    evidence =
        pod.deleted_early || pod.failed || (by_kubelet && pod.terminated) ? evidence : nullptr;
    // The kubelet sets a reason, such as OutOfcpu or Terminated, when it rejects or stops a pod.
    const std::string& reason = status["reason"].text();
    if (pod.terminated && !reason.empty() && reason != "DeadlineExceeded") {
        evidence = &status;
    }
    if (evidence == nullptr || exceeded_storage_limit(status)) {
        return std::nullopt;
    }
    const std::string& why = (*evidence)["reason"].text();
    std::string_view what = contains(why, "Evict") ? "evicted" : "stopped by the cluster";
    what = contains(why, "Preempt") ? "preempted" : what;
    return Failure{FailureReason::lost, fmt::format("pod {} was {} ({}): {}", pod.name, what, why,
                                                    (*evidence)["message"].text())};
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
