#include "backend/kubernetes/waiting.hpp"

#include <fmt/core.h>

namespace ztune::kube {
namespace {

using Outlook = Wait::Outlook;

bool mentions(const std::string& text, std::initializer_list<std::string_view> parts) {
    const std::string lowered = lower(text);
    return std::ranges::any_of(parts,
                               [&](std::string_view part) { return contains(lowered, part); });
}

Wait wait_of_container(const Pod& pod, const Json& waiting) {
    const std::string& reason = waiting["reason"].text();
    const std::string& message = waiting["message"].text();
    const std::string words = fmt::format("pod {} cannot start: {}: {}", pod.name, reason, message);
    if (listed(reason, "InvalidImageName ErrImageNeverPull")) {
        return {words, Outlook::hopeless, ""};
    }
    if (!listed(reason, "ErrImagePull ImagePullBackOff CreateContainerConfigError "
                        "CreateContainerError")) {
        return {};
    }
    const bool registry_is_busy =
        mentions(message, {"qps exceeded", "toomanyrequests", "too many requests",
                           "internal server error", "bad gateway", "service unavailable",
                           "gateway timeout", "connection reset", "unexpected eof"});
    return {words, registry_is_busy ? Outlook::open : Outlook::blocked,
            contains(reason, "Pull") ? pod.uid : ""};
}

Wait wait_of(const Pod& pod) {
    Wait wait;
    for (const Json& container : container_statuses(*pod.json)) {
        wait = wait_of_container(pod, container["state"]["waiting"]);
        if (!wait.why.empty()) {
            return wait;
        }
    }
    for (const Json& condition : (*pod.json)["status"]["conditions"].items()) {
        const std::string& message = condition["message"].text();
        if (listed(condition["reason"].text(), "Unschedulable SchedulingGated")) {
            const bool no_claim =
                contains(message, "persistentvolumeclaim \"") && contains(message, "\" not found");
            return {fmt::format("pod {} has no node: {}", pod.name, message),
                    no_claim ? Outlook::blocked : Outlook::open, ""};
        }
    }
    if (!pod.started && !pod.over) {
        wait = {fmt::format("pod {} has not started", pod.name), Outlook::open, pod.uid};
    }
    return wait;
}

Time time_of(const Json& event) {
    Time newest;
    for (const Json& field :
         {event["lastTimestamp"], event["eventTime"], event["series"]["lastObservedTime"]}) {
        newest = std::max(newest, parse_time(field.text()).value_or(Time()));
    }
    return newest;
}

} // namespace

Wait find_wait(const Json& job, const std::vector<Pod>& pods, std::size_t expected) {
    Wait wait;
    for (const Pod& pod : pods) {
        const Wait own = wait_of(pod);
        if (wait.why.empty() || own.outlook > wait.outlook ||
            (own.outlook == wait.outlook && !own.why.empty() && own.ask.empty() &&
             !wait.ask.empty())) {
            wait = own;
        }
    }
    if (pods.size() < expected && wait.outlook == Outlook::open) {
        const bool suspended = true_condition(job, "Suspended") != nullptr;
        wait = {suspended ? "it is suspended, as by a queue that has not admitted it"
                          : fmt::format("it has {} of its {} pods", pods.size(), expected),
                Outlook::open, job["metadata"]["uid"].text()};
    }
    return wait;
}

Wait wait_in_events(const Json& events) {
    const std::vector<Json>& items = events["items"].items();
    const auto newest = std::ranges::max_element(items, {}, [](const Json& event) {
        return std::pair(time_of(event), event["type"].text() != "Warning");
    });
    if (newest == items.end()) {
        return {};
    }
    const std::string& reason = (*newest)["reason"].text();
    const std::string& message = (*newest)["message"].text();
    const bool refused = reason.starts_with("FailedCreate") && reason != "FailedCreatePodSandBox" &&
                         mentions(message, {"forbidden", "is invalid", "denied"}) &&
                         !mentions(message, {"exceeded quota", "status unknown for quota"});
    const bool lacking = reason == "FailedMount" && mentions(message, {"secret", "configmap"}) &&
                         mentions(message, {"\" not found", "non-existent"});
    // Events are dated to the second, in which a pull can begin and fail.
    const bool pulling =
        reason == "Pulling" && std::ranges::none_of(items, [&](const Json& one) {
            return one["reason"].text() == "Failed" && time_of(one) == time_of(*newest);
        });
    return {fmt::format("{}: {}", reason, message),
            refused || lacking ? Outlook::blocked : Outlook::open, "", pulling};
}

} // namespace ztune::kube
