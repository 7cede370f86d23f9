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

/// Whether the event says why a controller could not create one of the job's pods or Jobs.
/// The training operator's MPIJob also emits a `FailedCreatePod` that gives no cause.
bool is_creation_error(const Json& event) {
    const std::string& reason = event["reason"].text();
    const std::string& message = event["message"].text();
    return (reason.starts_with("FailedCreate") && reason != "FailedCreatePodSandBox" &&
            !message.starts_with("Created ")) ||
           reason.ends_with("CreationFailed") || contains(message, "pod created failed");
}

/// Whether the event shows that an earlier creation error no longer holds.
bool clears_creation_error(const Json& event) {
    const std::string& reason = event["reason"].text();
    return in_word_list(reason, "SuccessfulCreate SuccessfulCreatePod Stopped") ||
           reason.ends_with("Suspended");
}

/// A controller emits other events at each attempt, and client-go drops an object's events after a
/// burst of 25. So a creation error need not be the newest event. In all other cases only the
/// newest counts, as the others may be out of date.
const Json& most_relevant_event(const std::vector<Json>& events) {
    Time overcome_at;
    for (const Json& event : events) {
        if (clears_creation_error(event)) {
            overcome_at = std::max(overcome_at, event_time(event));
        }
    }
    return *std::ranges::max_element(events, {}, [&](const Json& event) {
        return std::tuple(is_creation_error(event) && event_time(event) >= overcome_at,
                          event_time(event), event["type"].text() != "Warning");
    });
}

Severity event_severity(const Json& event) {
    const std::string& reason = event["reason"].text();
    const std::string& message = event["message"].text();
    // The MPI operator has no webhook, and tells this way of a job that it will not run.
    // JobSet's refuses a pod only until its leader pod has a node.
    const bool refused =
        reason == "ValidationError" ||
        (is_creation_error(event) &&
         contains_any_phrase(message, {"forbidden", "is invalid", "denied"}) &&
         !contains_any_phrase(message,
                              {"exceeded quota", "status unknown for quota", "leader pod"}));
    const bool lacking = reason == "FailedMount" &&
                         contains_any_phrase(message, {"secret", "configmap"}) &&
                         contains_any_phrase(message, {"\" not found", "non-existent"}) &&
                         !contains(message, "\"ztune-files\""); // ztune may have made it late
    return refused || lacking ? Severity::blocked : Severity::normal;
}

PendingReason reason_from_event(const Json& event, Severity outlook) {
    return {.message = fmt::format("{}: {}", event["reason"].text(), event["message"].text()),
            .severity = outlook};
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
            PendingReason wait = reason_from_event(event, Severity::blocked);
            wait.exceeded_max_time = contains(message, "maximum execution time");
            return wait;
        }
    }
    return std::nullopt;
}

PendingReason reason_from_events(const PendingQuery& query, std::vector<Json> events) {
    std::erase_if(events, [&](const Json& event) { return event_time(event) < query.since; });
    if (events.empty()) {
        return {};
    }
    if (const auto wait = query.is_suspended ? kueue_stop_reason(events) : std::nullopt) {
        return *wait;
    }
    const Json& event = most_relevant_event(events);
    PendingReason wait = reason_from_event(event, event_severity(event));
    // Events are dated to the second, in which a pull can begin and fail.
    wait.pulling =
        event["reason"].text() == "Pulling" && std::ranges::none_of(events, [&](const Json& one) {
            return one["reason"].text() == "Failed" && event_time(one) == event_time(event);
        });
    return wait;
}

PendingReason reason_from_workload(const Json& workload) {
    const auto wait = [](const Json& condition, Severity outlook) {
        return PendingReason{.message = "Kueue says: " + condition["message"].text(),
                             .severity = outlook};
    };
    if (const Json* const finished = true_condition(workload, "Finished")) {
        return wait(*finished, Severity::fatal);
    }
    const Json* const evicted = true_condition(workload, "Evicted");
    if (evicted != nullptr && workload["spec"]["active"] == Json(false)) {
        PendingReason deactivated = wait(*evicted, Severity::blocked);
        deactivated.exceeded_max_time = contains(deactivated.message, "maximum execution time");
        return deactivated;
    }
    for (const Json& condition : workload["status"]["conditions"].items()) {
        if (condition["type"].text() == "QuotaReserved" && condition["status"].text() == "False") {
            const bool no_queue = contains(condition["message"].text(), "doesn't exist");
            return wait(condition, no_queue ? Severity::blocked : Severity::normal);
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
