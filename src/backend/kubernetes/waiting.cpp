#include "backend/kubernetes/waiting.hpp"

#include "backend/kubernetes/witness.hpp"

#include <fmt/core.h>

#include <map>
#include <ranges>
#include <utility>

namespace ztune::kube {
namespace {

using Outlook = Wait::Outlook;

bool mentions(const std::string& text, std::initializer_list<std::string_view> parts) {
    const std::string lowered = lower(text);
    return std::ranges::any_of(parts,
                               [&](std::string_view part) { return contains(lowered, part); });
}

std::string events_of(const Json& object) {
    return "involvedObject.uid=" + object["metadata"]["uid"].text();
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
            contains(reason, "Pull") ? events_of(*pod.json) : ""};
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
        wait = {fmt::format("pod {} has not started", pod.name), Outlook::open,
                events_of(*pod.json)};
    } else if (pod.is(Part::initializer) && !pod.over) {
        wait = {fmt::format("pod {} is preparing it", pod.name), Outlook::open, ""};
    }
    return wait;
}

/// The events of whatever should make the pods that a group lacks; empty if it lacks none.
std::string ask_maker(const Kind& kind, const Json& job, const Group& group,
                      const std::vector<Pod>& pods) {
    std::map<std::int64_t, std::size_t> made;
    for (const Pod& pod : pods) {
        made[job_index_of(*pod.json)] += pod.group == &group ? 1 : 0;
    }
    const std::size_t jobs = std::max<std::size_t>(group.jobs, 1);
    for (std::int64_t index = 0; std::cmp_less(index, jobs); ++index) {
        if (made[index] < group.at_once / jobs) {
            return group.jobs == 0
                       ? events_of(job)
                       : fmt::format("involvedObject.kind=Job,involvedObject.name={}-{}{}",
                                     job["metadata"]["name"].text(), group.role,
                                     kind.roles.empty() ? fmt::format("-{}", index) : "");
        }
    }
    return "";
}

/// Nothing if the job has the pods that it should have by now.
std::optional<Wait> wait_for_pods(const Kind& kind, const Json& job, const Layout& layout,
                                  const std::vector<Pod>& pods) {
    const bool suspended = is_suspended(kind, job) || true_condition(job, "Suspended") != nullptr;
    const auto present = std::ranges::count_if(
        pods, [](const Pod& pod) { return pod.group == nullptr || pod.group->opens(); });
    if (std::cmp_greater_equal(present, layout.at_once())) {
        return std::nullopt;
    }
    if (suspended) {
        return Wait{"it is suspended, as by a queue that has not admitted it", Outlook::open,
                    events_of(job)};
    }
    // Ranks may be made only once the initializers have ended, or the servers are up.
    for (const Group& group : layout.groups | std::views::reverse) {
        const std::string ask = group.stage == 0 ? ask_maker(kind, job, group, pods) : "";
        if (!ask.empty()) {
            return Wait{fmt::format("it has {} of its {} pods", present, layout.at_once()),
                        Outlook::open, ask};
        }
        if (group.part != Part::rank && std::ranges::any_of(pods, [&](const Pod& pod) {
                return pod.group == &group && !wait_of(pod).why.empty();
            })) {
            break;
        }
    }
    return std::nullopt;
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

Wait find_wait(const Kind& kind, const Json& job, const Layout& layout,
               const std::vector<Pod>& pods) {
    Wait wait;
    for (const Pod& pod : pods) {
        const Wait own = wait_of(pod);
        if (wait.why.empty() || own.outlook > wait.outlook ||
            (own.outlook == wait.outlook && !own.why.empty() && own.ask.empty() &&
             !wait.ask.empty())) {
            wait = own;
        }
    }
    return wait.outlook == Outlook::open ? wait_for_pods(kind, job, layout, pods).value_or(wait)
                                         : wait;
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
    const bool of_creation =
        (reason.starts_with("FailedCreate") && reason != "FailedCreatePodSandBox") ||
        contains(message, "pod created failed");
    // The MPI operator has no webhook, and tells this way of a job that it will not run.
    // JobSet's refuses a pod only until its leader pod has a node.
    const bool refused =
        reason == "ValidationError" ||
        (of_creation && mentions(message, {"forbidden", "is invalid", "denied"}) &&
         !mentions(message, {"exceeded quota", "status unknown for quota", "leader pod"}));
    const bool lacking = reason == "FailedMount" && mentions(message, {"secret", "configmap"}) &&
                         mentions(message, {"\" not found", "non-existent"}) &&
                         !contains(message, "\"ztune-files\""); // ztune may have made it late
    // Events are dated to the second, in which a pull can begin and fail.
    const bool pulling =
        reason == "Pulling" && std::ranges::none_of(items, [&](const Json& one) {
            return one["reason"].text() == "Failed" && time_of(one) == time_of(*newest);
        });
    return {fmt::format("{}: {}", reason, message),
            refused || lacking ? Outlook::blocked : Outlook::open, "", pulling};
}

} // namespace ztune::kube
