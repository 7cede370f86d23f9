#include "backend/kubernetes/helpers.hpp"

#include <fmt/core.h>

namespace ztune::kube {
namespace {

/// The kubelet restarts a native sidecar for ever. Its fourth crash comes after about half a
/// minute.
constexpr std::int64_t restarts_of_a_crash_loop = 3;
/// Beside a running program, a sidecar that works for this long between crashes does its job.
constexpr Duration useful_run = std::chrono::minutes(5);

bool is_native_sidecar(const Pod& pod, const Json& status) {
    return std::ranges::any_of((*pod.json)["spec"]["initContainers"].items(),
                               [&](const Json& container) {
                                   return container["name"] == status["name"] &&
                                          container["restartPolicy"].text() == "Always";
                               });
}

bool is_error(const Json& ending) {
    return ending["exitCode"].integer().value_or(0) != 0 &&
           !listed(ending["reason"].text(), "Unknown ContainerStatusUnknown");
}

bool is_crash_looping(const Pod& pod, const Json& status) {
    const Json& ending = ending_of(status);
    if (pod.over || pod.finished || status["state"].has("running") || ending.is_null() ||
        status["restartCount"].integer() < restarts_of_a_crash_loop) {
        return false;
    }
    const auto start = parse_time(ending["startedAt"].text());
    const auto end = parse_time(ending["finishedAt"].text());
    return !pod.started || (is_error(ending) && start && end && *end - *start < useful_run);
}

FailedHelper describe(const Pod& pod, const Json& status, bool is_sidecar) {
    const Json& ending = ending_of(status);
    const std::string& name = status["name"].text();
    const bool oom = ending["reason"].text() == "OOMKilled";
    const std::string how =
        oom ? "ran out of memory (OOMKilled)" : "ended with exit code " + ending["exitCode"].text();
    const auto runs = status["restartCount"].integer().value_or(0) + 1;
    return {name,
            {oom ? Reason::oom : Reason::exit_code,
             fmt::format("pod {} {} in its {} {}{}", pod.name, how,
                         is_sidecar ? "sidecar" : "container", name,
                         runs > 1 ? fmt::format(", which has been started {} times", runs) : "")},
            status["state"].has("running"),
            is_sidecar};
}

} // namespace

std::optional<FailedHelper> failed_helper(const Pod& pod) {
    if (pod.cut_short) {
        return std::nullopt;
    }
    const Json& json = *pod.json;
    for (const Json& status : json["status"]["initContainerStatuses"].items()) {
        const bool sidecar = is_native_sidecar(pod, status);
        if (sidecar ? is_crash_looping(pod, status) : !pod.started && is_error(ending_of(status))) {
            return describe(pod, status, sidecar);
        }
    }
    // Without restarts, one container that ends with an error makes the whole pod fail.
    for (const Json& status : json["status"]["containerStatuses"].items()) {
        if (json["spec"]["restartPolicy"].text() == "Never" &&
            status["name"].text() != pod.container && is_error(status["state"]["terminated"])) {
            return describe(pod, status, true);
        }
    }
    return std::nullopt;
}

} // namespace ztune::kube
