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

} // namespace ztune::kube
