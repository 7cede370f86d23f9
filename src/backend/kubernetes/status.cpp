#include "backend/kubernetes/status.hpp"

#include "backend/kubernetes/format.hpp"
#include "util/numbers.hpp"

#include <fmt/core.h>

#include <span>
#include <tuple>

namespace ztune::kube {
namespace {

constexpr std::string_view hopeless_reasons =
    "ErrImagePull ImagePullBackOff ErrImageNeverPull InvalidImageName CreateContainerConfigError "
    "CreateContainerError";

/// Null unless the object has this condition and it is true. The list's order means nothing.
const Json* true_condition(const Json& object, std::string_view type) {
    for (const Json& condition : object["status"]["conditions"].items()) {
        if (condition["type"].text() == type && condition["status"].text() == "True") {
            return &condition;
        }
    }
    return nullptr;
}

std::vector<Json> container_statuses(const Json& pod) {
    std::vector<Json> all = pod["status"]["initContainerStatuses"].items();
    const std::vector<Json>& ordinary = pod["status"]["containerStatuses"].items();
    all.insert(all.end(), ordinary.begin(), ordinary.end());
    return all;
}

struct Pod {
    const Json* json = nullptr;
    std::string name;
    std::string container;
    /// Role, index, age, name.
    std::tuple<std::ptrdiff_t, std::int64_t, std::string, std::string> rank;
    std::optional<Time> started;
    std::optional<Time> finished;
    bool failed = false;
    bool over = false;
};

Pod read_pod(const Kind& kind, const Json& json, const std::string& wanted) {
    const Json& metadata = json["metadata"];
    const Json& labels = metadata["labels"];
    Pod pod;
    pod.json = &json;
    pod.name = metadata["name"].text();
    pod.container = main_container(kind, json, wanted);
    if (pod.container.empty()) { // a webhook added a sidecar, which comes after the job's own
        pod.container = json.at("/spec/containers/0/name").text();
    }
    const Json& index =
        (labels.has(kind.index_label) ? labels : metadata["annotations"])[kind.index_label];
    pod.rank = {std::ranges::find(kind.roles, labels[kind.role_label].text()) - kind.roles.begin(),
                parse_integer(index.text()).value_or(0), metadata["creationTimestamp"].text(),
                pod.name};
    for (const Json& status : json["status"]["containerStatuses"].items()) {
        if (status["name"].text() == pod.container) {
            const Json& ended = status["state"]["terminated"];
            pod.started = parse_time(
                (ended.is_null() ? status["state"]["running"] : ended)["startedAt"].text());
            pod.finished = parse_time(ended["finishedAt"].text());
            if (status["restartCount"].integer() > 0) { // its first start is no longer shown
                pod.started = parse_time(json["status"]["startTime"].text());
            }
        }
    }
    if (pod.started == Time()) { // how a container that could not be started is dated
        pod.started.reset();
    }
    pod.failed = json["status"]["phase"].text() == "Failed";
    pod.over = pod.failed || json["status"]["phase"].text() == "Succeeded";
    return pod;
}

struct Size {
    std::size_t at_once = 0;
    std::size_t in_all = 0;
};

Size size_of(const Kind& kind, const Json& job) {
    Size size;
    for (const Replica& replica : replicas_of(kind, job)) {
        const Json& spec = job.at(replica.pointer);
        const std::int64_t at_once = spec[kind.pods_at_once].integer().value_or(1);
        const std::int64_t in_all = spec[kind.pods_in_all].integer().value_or(at_once);
        size.at_once += static_cast<std::size_t>(std::min(at_once, in_all));
        size.in_all += static_cast<std::size_t>(in_all);
    }
    return size;
}

bool is_first_rank(const Kind& kind, const Json& job, const Pod& pod) {
    const std::vector<Replica> replicas = replicas_of(kind, job);
    return std::get<1>(pod.rank) == 0 && !replicas.empty() &&
           (*pod.json)["metadata"]["labels"][kind.role_label].text() == lower(replicas[0].role);
}

/// A failure, with how well it explains the job's: the lowest is the cause.
using Cause = std::pair<std::pair<int, std::string>, Failure>;

void add_causes(const Pod& pod, std::vector<Cause>& causes) {
    const auto add = [&](int priority, const std::string& when, Reason reason,
                         const std::string& what) {
        causes.push_back({{priority, when}, {reason, fmt::format("pod {} {}", pod.name, what)}});
    };
    const Json& status = (*pod.json)["status"];
    const Json* const disrupted = true_condition(*pod.json, "DisruptionTarget");
    if (disrupted != nullptr || status["reason"].text() == "Evicted") {
        add(1, "", Reason::lost,
            "was evicted: " + (disrupted != nullptr ? *disrupted : status)["message"].text());
    }
    for (const Json& container : container_statuses(*pod.json)) {
        const Json& now = container["state"]["terminated"];
        const Json& ended = now.is_null() ? container["lastState"]["terminated"] : now;
        const std::string& reason = ended["reason"].text();
        const std::string& when = ended["finishedAt"].text();
        const bool main = container["name"].text() == pod.container;
        const std::string which = main ? "" : " in its container " + container["name"].text();
        if (reason == "OOMKilled") {
            add(0, when, Reason::oom, "ran out of memory (OOMKilled)" + which);
        } else if (listed(reason, "StartError ContainerCannotRun")) {
            add(2, when, Reason::cannot_start, "could not start: " + ended["message"].text());
        } else if (ended["exitCode"].integer().value_or(0) != 0) {
            add(main ? 3 : 4, when, Reason::exit_code,
                "ended with exit code " + ended["exitCode"].text() + which);
        }
    }
}

std::optional<Failure> first_cause(std::span<const Pod> pods) {
    std::vector<Cause> causes;
    for (const Pod& pod : pods) {
        add_causes(pod, causes);
    }
    const auto first = std::ranges::min_element(causes, {}, &Cause::first);
    return first == causes.end() ? std::nullopt : std::optional(first->second);
}

Failure explain(const Json& failed, const std::vector<Pod>& pods) {
    const std::string words = failed["reason"].text() + ": " + failed["message"].text();
    if (failed["reason"].text() == "DeadlineExceeded" || contains(words, "specified deadline")) {
        return {Reason::timeout, "the job's own deadline passed: " + words};
    }
    return first_cause(pods).value_or(
        Failure{Reason::lost, "the job failed, and no pod is left to tell why: " + words});
}

void set_waiting(const std::vector<Pod>& pods, Sighting& sighting) {
    std::string& why = sighting.status.waiting;
    why = pods.empty() ? "it has no pod yet; its events may say why" : "";
    for (const Pod& pod : pods) {
        for (const Json& condition : (*pod.json)["status"]["conditions"].items()) {
            if (condition["reason"].text() == "Unschedulable") {
                why = fmt::format("pod {} has no node: {}", pod.name, condition["message"].text());
            }
        }
        for (const Json& container : container_statuses(*pod.json)) {
            const Json& waiting = container["state"]["waiting"];
            if (listed(waiting["reason"].text(), hopeless_reasons)) {
                why = fmt::format("pod {} cannot start: {}: {}", pod.name, waiting["reason"].text(),
                                  waiting["message"].text());
                sighting.blocked = true;
                return;
            }
        }
    }
}

/// A distributed job starts when its last rank does; until then it is still queueing.
void set_times(const std::vector<Pod>& pods, std::size_t expected, JobStatus& status) {
    const bool ended = status.phase == JobStatus::Phase::ended;
    std::vector<Time> starts;
    for (const Pod& pod : pods) {
        if (pod.started) {
            starts.push_back(*pod.started);
        }
        status.finished = ended ? std::max(status.finished, pod.finished) : std::nullopt;
    }
    std::ranges::sort(starts);
    if (starts.empty() || (starts.size() < expected && !ended)) {
        return;
    }
    status.started = starts[std::clamp<std::size_t>(expected, 1, starts.size()) - 1];
    if (status.finished && status.started > status.finished) {
        status.started = starts[0];
    }
}

} // namespace

Sighting sight(const Kind& kind, const Json& job, const std::vector<const Json*>& pods,
               const std::string& container, Time now) {
    std::vector<Pod> ranked;
    ranked.reserve(pods.size());
    for (const Json* const pod : pods) {
        ranked.push_back(read_pod(kind, *pod, container));
    }
    std::ranges::sort(ranked, {}, &Pod::rank);

    Sighting sighting;
    set_waiting(ranked, sighting);
    JobStatus& status = sighting.status;
    // An elastic job can show both ends at once, and then one of its ranks did crash.
    const Json* const failed = true_condition(job, "Failed");
    if (failed != nullptr || true_condition(job, kind.success) != nullptr) {
        status.phase = JobStatus::Phase::ended;
        status.failure = failed != nullptr ? std::optional(explain(*failed, ranked)) : std::nullopt;
    }
    const Size size = size_of(kind, job);
    set_times(ranked, size.at_once, status);
    const bool ended = status.phase == JobStatus::Phase::ended;
    if (status.started && (!ended || status.finished)) {
        status.phase = ended ? status.phase : JobStatus::Phase::running;
        status.run_time = status.finished.value_or(now) - *status.started;
    }
    if (!ended && std::ranges::all_of(ranked, [](const Pod& pod) { return pod.over; })) {
        status.run_time.reset(); // the controller is only late in saying so
    }
    status.logs_missing = ended && ranked.size() < size.in_all;
    for (const Pod& pod : ranked) {
        status.streams.push_back({
            .name = pod.name,
            .node = (*pod.json)["spec"]["nodeName"].text(),
            .superseded = pod.failed && failed == nullptr && kind.replica_specs.empty(),
            .unfinished = !pod.over && !pod.finished,
            .first_rank = is_first_rank(kind, job, pod),
            .crash = pod.failed ? first_cause({&pod, 1}) : std::nullopt,
        });
        sighting.containers[pod.name] = {pod.container, pod.started.has_value()};
    }
    return sighting;
}

} // namespace ztune::kube
