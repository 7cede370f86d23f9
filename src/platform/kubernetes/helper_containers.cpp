#include "platform/kubernetes/helper_containers.hpp"

#include <fmt/core.h>

namespace ztune::kube {
namespace {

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
