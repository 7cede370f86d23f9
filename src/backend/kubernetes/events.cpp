#include "backend/kubernetes/events.hpp"

#include <fmt/core.h>

#include <utility>

namespace ztune::kube {
namespace {

using Outlook = Wait::Outlook;

Time time_of(const Json& event) {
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
bool overcomes_creation_error(const Json& event) {
    const std::string& reason = event["reason"].text();
    return listed(reason, "SuccessfulCreate SuccessfulCreatePod Stopped") ||
           reason.ends_with("Suspended");
}

/// A controller emits other events at each attempt, and client-go drops an object's events after a
/// burst of 25. So a creation error need not be the newest event. In all other cases only the
/// newest counts, as the others may be out of date.
const Json& most_telling(const std::vector<Json>& events) {
    Time overcome_at;
    for (const Json& event : events) {
        if (overcomes_creation_error(event)) {
            overcome_at = std::max(overcome_at, time_of(event));
        }
    }
    return *std::ranges::max_element(events, {}, [&](const Json& event) {
        return std::tuple(is_creation_error(event) && time_of(event) >= overcome_at, time_of(event),
                          event["type"].text() != "Warning");
    });
}

Outlook outlook_of(const Json& event) {
    const std::string& reason = event["reason"].text();
    const std::string& message = event["message"].text();
    // The MPI operator has no webhook, and tells this way of a job that it will not run.
    // JobSet's refuses a pod only until its leader pod has a node.
    const bool refused =
        reason == "ValidationError" ||
        (is_creation_error(event) && mentions(message, {"forbidden", "is invalid", "denied"}) &&
         !mentions(message, {"exceeded quota", "status unknown for quota", "leader pod"}));
    const bool lacking = reason == "FailedMount" && mentions(message, {"secret", "configmap"}) &&
                         mentions(message, {"\" not found", "non-existent"}) &&
                         !contains(message, "\"ztune-files\""); // ztune may have made it late
    return refused || lacking ? Outlook::blocked : Outlook::open;
}

Wait wait_of_event(const Json& event, Outlook outlook) {
    return {.why = fmt::format("{}: {}", event["reason"].text(), event["message"].text()),
            .outlook = outlook};
}

/// Kueue never admits a job whose Workload is finished, and needs an admin for a deactivated one.
std::optional<Wait> given_up_by_queue(const std::vector<Json>& events) {
    for (const Json& event : events) {
        const std::string& reason = event["reason"].text();
        const std::string& message = event["message"].text();
        if (reason == "FinishedWorkload") {
            return wait_of_event(event, Outlook::hopeless);
        }
        const auto restarts = [&](const Json& one) {
            return one["reason"].text() == "Started" && time_of(one) > time_of(event);
        };
        if (reason == "Stopped" && contains(message, "deactivated") &&
            std::ranges::none_of(events, restarts)) {
            Wait wait = wait_of_event(event, Outlook::blocked);
            wait.out_of_time = contains(message, "maximum execution time");
            return wait;
        }
    }
    return std::nullopt;
}

Wait wait_in_events(const Query& query, std::vector<Json> events) {
    std::erase_if(events, [&](const Json& event) { return time_of(event) < query.since; });
    if (events.empty()) {
        return {};
    }
    if (const auto wait = query.is_suspended ? given_up_by_queue(events) : std::nullopt) {
        return *wait;
    }
    const Json& event = most_telling(events);
    Wait wait = wait_of_event(event, outlook_of(event));
    // Events are dated to the second, in which a pull can begin and fail.
    wait.pulling =
        event["reason"].text() == "Pulling" && std::ranges::none_of(events, [&](const Json& one) {
            return one["reason"].text() == "Failed" && time_of(one) == time_of(event);
        });
    return wait;
}

Wait wait_of_workload(const Json& workload) {
    const auto wait = [](const Json& condition, Outlook outlook) {
        return Wait{.why = "Kueue says: " + condition["message"].text(), .outlook = outlook};
    };
    if (const Json* const finished = true_condition(workload, "Finished")) {
        return wait(*finished, Outlook::hopeless);
    }
    const Json* const evicted = true_condition(workload, "Evicted");
    if (evicted != nullptr && workload["spec"]["active"] == Json(false)) {
        Wait deactivated = wait(*evicted, Outlook::blocked);
        deactivated.out_of_time = contains(deactivated.why, "maximum execution time");
        return deactivated;
    }
    for (const Json& condition : workload["status"]["conditions"].items()) {
        if (condition["type"].text() == "QuotaReserved" && condition["status"].text() == "False") {
            const bool no_queue = contains(condition["message"].text(), "doesn't exist");
            return wait(condition, no_queue ? Outlook::blocked : Outlook::open);
        }
    }
    return {};
}

} // namespace

Wait wait_in(const Query& query, const Json& list) {
    const std::vector<Json>& items = list["items"].items();
    if (!query.is_for_workloads) {
        return wait_in_events(query, items);
    }
    const auto newest = std::ranges::max_element(items, {}, [](const Json& workload) {
        return workload["metadata"]["creationTimestamp"].text();
    });
    return newest == items.end() ? Wait{} : wait_of_workload(*newest);
}

} // namespace ztune::kube
