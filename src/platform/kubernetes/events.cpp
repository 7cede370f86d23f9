#include "platform/kubernetes/pending_reason.hpp"

#include <fmt/core.h>

namespace ztune::kube {
namespace {

Time event_time(const Json& event) {
    Time newest;
    for (const Json& field :
         {event["lastTimestamp"], event["eventTime"], event["series"]["lastObservedTime"]}) {
        newest = std::max(newest, parse_time(field.text()).value_or(Time()));
    }
    return newest;
}

/// Returns whether the event says why a controller could not create one of the job's pods or Jobs.
/// The training operator's MPIJob also emits a `FailedCreatePod` that gives no cause.
bool is_creation_error(const Json& event) {
    const std::string& reason = event["reason"].text();
    const std::string& message = event["message"].text();
    return (reason.starts_with("FailedCreate") && reason != "FailedCreatePodSandBox" &&
            !message.starts_with("Created ")) ||
           reason.ends_with("CreationFailed") || contains(message, "pod created failed");
}

bool clears_creation_error(const Json& event) {
    const std::string& reason = event["reason"].text();
    return in_word_list(reason, "SuccessfulCreate SuccessfulCreatePod Stopped") ||
           reason.ends_with("Suspended");
}

/// Returns the newest creation error that still holds, or else the newest event. A creation error
/// need not be the newest event, because a controller emits other events at each attempt and
/// client-go drops an object's events after a burst of 25.
const Json& most_relevant_event(const std::vector<Json>& events) {
    Time cleared_at;
    for (const Json& event : events) {
        if (clears_creation_error(event)) {
            cleared_at = std::max(cleared_at, event_time(event));
        }
    }
    return *std::ranges::max_element(events, {}, [&](const Json& event) {
        return std::tuple(is_creation_error(event) && event_time(event) >= cleared_at,
                          event_time(event), event["type"].text() != "Warning");
    });
}

Severity event_severity(const Json& event) {
    const std::string& reason = event["reason"].text();
    const std::string& message = event["message"].text();
    // The MPI operator has no webhook, so it reports an invalid job in an event. JobSet's webhook
    // refuses a pod only until the leader pod has a node.
    const bool refused =
        reason == "ValidationError" ||
        (is_creation_error(event) &&
         contains_any_phrase(message, {"forbidden", "is invalid", "denied"}) &&
         !contains_any_phrase(message,
                              {"exceeded quota", "status unknown for quota", "leader pod"}));
    const bool missing_volume =
        reason == "FailedMount" && contains_any_phrase(message, {"secret", "configmap"}) &&
        contains_any_phrase(message, {"\" not found", "non-existent"}) &&
        !contains(message, "\"ztune-files\""); // ztune creates this after the job
    return refused || missing_volume ? Severity::blocked : Severity::normal;
}

PendingReason reason_from_event(const Json& event, Severity severity) {
    return {.message = fmt::format("{}: {}", event["reason"].text(), event["message"].text()),
            .severity = severity};
}

/// Kueue never admits a job whose Workload is finished, and needs an admin for a deactivated one.
std::optional<PendingReason> kueue_stop_reason(const std::vector<Json>& events) {
    for (const Json& event : events) {
        const std::string& reason = event["reason"].text();
        const std::string& message = event["message"].text();
        if (reason == "FinishedWorkload") {
            return reason_from_event(event, Severity::fatal);
        }
        const auto restarts = [&](const Json& one) {
            return one["reason"].text() == "Started" && event_time(one) > event_time(event);
        };
        if (reason == "Stopped" && contains(message, "deactivated") &&
            std::ranges::none_of(events, restarts)) {
            PendingReason pending = reason_from_event(event, Severity::blocked);
            pending.exceeded_max_time = contains(message, "maximum execution time");
            return pending;
        }
    }
    return std::nullopt;
}

PendingReason reason_from_events(const PendingQuery& query, std::vector<Json> events) {
    std::erase_if(events, [&](const Json& event) { return event_time(event) < query.since; });
    if (events.empty()) {
        return {};
    }
    if (const auto pending = query.is_suspended ? kueue_stop_reason(events) : std::nullopt) {
        return *pending;
    }
    const Json& event = most_relevant_event(events);
    PendingReason pending = reason_from_event(event, event_severity(event));
    // Events have a resolution of one second, and a pull can begin and fail within the same second.
    pending.pulling =
        event["reason"].text() == "Pulling" && std::ranges::none_of(events, [&](const Json& one) {
            return one["reason"].text() == "Failed" && event_time(one) == event_time(event);
        });
    return pending;
}

PendingReason reason_from_workload(const Json& workload) {
    const auto from_condition = [](const Json& condition, Severity severity) {
        return PendingReason{.message = "Kueue says: " + condition["message"].text(),
                             .severity = severity};
    };
    if (const Json* const finished = true_condition(workload, "Finished")) {
        return from_condition(*finished, Severity::fatal);
    }
    const Json* const evicted = true_condition(workload, "Evicted");
    if (evicted != nullptr && workload["spec"]["active"] == Json(false)) {
        PendingReason deactivated = from_condition(*evicted, Severity::blocked);
        deactivated.exceeded_max_time = contains(deactivated.message, "maximum execution time");
        return deactivated;
    }
    for (const Json& condition : workload["status"]["conditions"].items()) {
        if (condition["type"].text() == "QuotaReserved" && condition["status"].text() == "False") {
            const bool no_queue = contains(condition["message"].text(), "doesn't exist");
            return from_condition(condition, no_queue ? Severity::blocked : Severity::normal);
        }
    }
    return {};
}

} // namespace

PendingReason parse_pending_reason(const PendingQuery& query, const Json& list) {
    const std::vector<Json>& items = list["items"].items();
    if (!query.is_for_workloads) {
        return reason_from_events(query, items);
    }
    const auto newest = std::ranges::max_element(items, {}, [](const Json& workload) {
        return workload["metadata"]["creationTimestamp"].text();
    });
    return newest == items.end() ? PendingReason{} : reason_from_workload(*newest);
}

} // namespace ztune::kube
