#include "backend/kubernetes/waiting.hpp"

#include "backend/kubernetes/clone.hpp"
#include "backend/kubernetes/witness.hpp"

#include <fmt/core.h>

#include <map>
#include <ranges>
#include <utility>

namespace ztune::kube {
namespace {

using Outlook = Wait::Outlook;

Query events_of(const Json& object) {
    return {"involvedObject.uid=" + object["metadata"]["uid"].text()};
}

/// For a child of the job, whose uid is not known.
Query events_of_child(const Json& job, std::string_view kind, const std::string& suffix) {
    return {fmt::format("involvedObject.kind={},involvedObject.name={}{}", kind,
                        job["metadata"]["name"].text(), suffix),
            parse_time(job["metadata"]["creationTimestamp"].text()).value_or(Time())};
}

Wait wait_of_container(const Pod& pod, const Json& waiting) {
    const std::string& reason = waiting["reason"].text();
    const std::string& message = waiting["message"].text();
    const std::string words = fmt::format("pod {} cannot start: {}: {}", pod.name, reason, message);
    if (listed(reason, "InvalidImageName ErrImageNeverPull")) {
        return {words, Outlook::hopeless};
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
            contains(reason, "Pull") ? std::vector{events_of(*pod.json)} : std::vector<Query>()};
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
                    no_claim ? Outlook::blocked : Outlook::open};
        }
    }
    if (!pod.started && !pod.over) {
        wait = {
            fmt::format("pod {} has not started", pod.name), Outlook::open, {events_of(*pod.json)}};
    } else if (pod.is(Part::initializer) && !pod.over) {
        wait = {fmt::format("pod {} is preparing it", pod.name), Outlook::open};
    }
    return wait;
}

/// The events of whatever should make the pods that a group lacks; empty if it lacks none.
std::vector<Query> ask_maker(const Kind& kind, const Json& job, const Group& group,
                             const std::vector<Pod>& pods) {
    std::map<std::int64_t, std::size_t> made;
    for (const Pod& pod : pods) {
        made[job_index_of(*pod.json)] += pod.group == &group ? 1 : 0;
    }
    const std::size_t jobs = std::max<std::size_t>(group.jobs, 1);
    for (std::int64_t index = 0; std::cmp_less(index, jobs); ++index) {
        if (made[index] < group.at_once / jobs) {
            std::vector<Query> queries;
            if (group.jobs > 0) {
                const std::string number = kind.roles.empty() ? fmt::format("-{}", index) : "";
                queries.push_back(events_of_child(job, "Job", "-" + group.role + number));
            }
            // An owner that cannot create its child says so in an event of its own.
            if (kind.shape == Kind::Shape::runtime) {
                queries.push_back(events_of_child(job, "JobSet", ""));
            }
            queries.push_back(events_of(job));
            return queries;
        }
    }
    return {};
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
                    ask_queue(job, is_suspended(kind, job))};
    }
    // Ranks may be made only once the initializers have ended, or the servers are up.
    for (const Group& group : layout.groups | std::views::reverse) {
        const auto ask =
            group.stage == 0 ? ask_maker(kind, job, group, pods) : std::vector<Query>();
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

std::vector<Query> ask_queue(const Json& job, bool is_suspended) {
    std::vector<Query> queries{events_of(job)};
    queries[0].is_suspended = is_suspended;
    if (is_suspended && job["metadata"]["labels"].has(queue_label)) {
        queries.insert(queries.begin(),
                       {.selector = "kueue.x-k8s.io/job-uid=" + job["metadata"]["uid"].text(),
                        .is_for_workloads = true});
    }
    return queries;
}

bool mentions(const std::string& text, std::initializer_list<std::string_view> parts) {
    const std::string lowered = lower(text);
    return std::ranges::any_of(parts,
                               [&](std::string_view part) { return contains(lowered, part); });
}

} // namespace ztune::kube
