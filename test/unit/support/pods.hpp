#pragma once

#include "platform/kubernetes/status_debouncer.hpp"

#include <fmt/core.h>

/// Builds parts of Kubernetes pods and events. Times are in seconds from a job's start.
namespace ztune::pods {

using namespace std::chrono_literals;
using kube::KubeJobSnapshot;
using kube::StatusDebouncer;

inline Json timestamp_at(int second) {
    return format_time(Time(1000s + std::chrono::seconds(second)));
}

inline Json running(int since) {
    return Json::object({{"running", Json::object({{"startedAt", timestamp_at(since)}})}});
}

inline Json ended(int since, int until, int code = 0, const char* reason = "Error") {
    return Json::object({{"terminated", Json::object({{"startedAt", timestamp_at(since)},
                                                      {"finishedAt", timestamp_at(until)},
                                                      {"exitCode", code},
                                                      {"reason", reason}})}});
}

inline Json with_fields(Json json, const std::vector<std::pair<std::string, std::string>>& fields) {
    for (const auto& [pointer, value] : fields) {
        json.ensure(pointer) = Json::parse(value);
    }
    return json;
}

/// Returns the pod with its deletion requested at second 5.
inline Json deleted(const Json& json) {
    return with_fields(json, {{"/metadata/deletionTimestamp", timestamp_at(35).dump()},
                              {"/metadata/deletionGracePeriodSeconds", "30"}});
}

inline Json with_sidecar(const Json& json) {
    return with_fields(
        json, {{"/status/containerStatuses/-", R"({"name": "proxy", "state": {"running": {}}})"}});
}

inline Json in_phase(const char* phase, Json json) {
    json.ensure("/status/phase") = phase;
    return json;
}

inline Json event_list(const std::vector<Strings>& events) {
    Json list;
    int second = 0;
    for (const Strings& event : events) {
        list.ensure("/items/-") = Json::object({{"reason", event[0]},
                                                {"message", event[1]},
                                                {"lastTimestamp", timestamp_at(++second)}});
    }
    return list;
}

/// Describes when and how a job ends if its snapshot never changes and it has these events and
/// Workloads.
inline std::string describe_end(const KubeJobSnapshot& snapshot,
                                const std::vector<Strings>& events = {},
                                const Json& workloads = {}) {
    StatusDebouncer debouncer;
    for (int second = 0; second < 1000; ++second) {
        const Clock::time_point now(second * 1s);
        const auto status = debouncer.update(snapshot, now);
        if (status && status->phase == JobStatus::Phase::ended) {
            const auto& failure = status->failure;
            return fmt::format("{} s: {}{}", second, join(status->blocking_helpers, ","),
                               failure ? " " + std::string(name_of(failure->reason)) : "");
        }
        for (const kube::PendingQuery& query : debouncer.due_queries(now)) {
            debouncer.handle_response(query,
                                      query.is_for_workloads ? workloads : event_list(events));
        }
    }
    return "never";
}

inline std::string describe_failure(const KubeJobSnapshot& snapshot) {
    const auto& failure = snapshot.status.failure;
    return failure ? fmt::format("{}: {}", name_of(failure->reason), failure->message) : "";
}

} // namespace ztune::pods
