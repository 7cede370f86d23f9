#include "backend/kubernetes/status.hpp"

#include "backend/kubernetes/causes.hpp"
#include "backend/kubernetes/clone.hpp"

#include <fmt/core.h>

namespace ztune::kube {
namespace {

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

/// `name=uid` for each pod that runs.
std::string witness_of(const std::vector<Pod>& pods) {
    Strings words;
    for (const Pod& pod : pods) {
        if (pod.started && !pod.finished && !pod.over) {
            words.push_back(pod.name + "=" + pod.uid);
        }
    }
    return join(words, " ");
}

/// A pod that has been deleted in mid-run. One that is simply gone may have finished first, which
/// a job that `succeeded` shows.
std::optional<Failure> deletion(const std::vector<Pod>& pods, const std::string& witness,
                                bool succeeded) {
    for (const std::string& word : split(witness, " ")) {
        const std::string name = word.substr(0, word.find('='));
        const auto pod = std::ranges::find(pods, name, &Pod::name);
        if (pod == pods.end() ? !succeeded : word != name + "=" + pod->uid) {
            return Failure{Reason::lost,
                           fmt::format("pod {} was evicted or deleted while it ran", name)};
        }
    }
    const auto pod = std::ranges::find_if(pods, &Pod::cut_short);
    if (pod != pods.end() && (!succeeded || pod->finished)) {
        return Failure{Reason::lost, fmt::format("pod {} was deleted while it ran", pod->name)};
    }
    return std::nullopt;
}

/// A pod that was running when its node stopped reporting.
std::optional<Failure> silence(const std::vector<Pod>& pods) {
    const auto pod = std::ranges::find_if(
        pods, [](const Pod& one) { return one.out_of_touch && !one.finished; });
    if (pod == pods.end()) {
        return std::nullopt;
    }
    return Failure{Reason::lost,
                   fmt::format("the node of pod {} has stopped reporting", pod->name)};
}

/// Decides how a job has ended, from what it and its pods show.
struct Judge {
    const Kind* kind;
    const Json* job;
    const std::vector<Pod>* pods;
    Size size;
    /// It fails at its first crash and keeps its pods, so no pod is rightly replaced.
    bool strict;
    std::string witness;

    /// A pod's own fault, unless it followed from the loss of another.
    [[nodiscard]] std::optional<Failure> cause(bool failed) const {
        const auto own = first_cause(*pods);
        if (auto silent = silence(*pods); silent && (!own || own->reason == Reason::exit_code)) {
            return silent;
        }
        auto loss = strict ? deletion(*pods, witness, false) : std::nullopt;
        const bool keeps_pods = strict && !kind->deletes_pods_on_failure;
        if (!loss && failed && keeps_pods && pods->size() < size.in_all) {
            loss = {Reason::lost, "one of the job's pods was evicted or deleted"};
        }
        return loss && (!own || (keeps_pods && own->reason == Reason::exit_code)) ? loss : own;
    }

    [[nodiscard]] Failure explain(const Json& failed) const {
        const std::string words = failed["reason"].text() + ": " + failed["message"].text();
        if (failed["reason"].text() == "DeadlineExceeded" ||
            contains(words, "specified deadline")) {
            return {Reason::timeout, "the job's own deadline passed: " + words};
        }
        return cause(true).value_or(
            Failure{Reason::lost, "the job failed, and no pod is left to tell why, as after an "
                                  "eviction: " +
                                      words});
    }

    /// A program that saves its work when it is told to stop exits with 0, and its job succeeds.
    [[nodiscard]] std::optional<Failure> disturbance(bool succeeded) const {
        for (const Pod& pod : *pods) {
            const auto disruption = disruption_of(pod);
            if (disruption && (!succeeded || (pod.finished && !pod.crashed))) {
                return disruption;
            }
        }
        return deletion(*pods, witness, succeeded);
    }

    /// Whether only sidecars keep the job from its end.
    [[nodiscard]] bool is_held() const {
        const auto held = [](const Pod& pod) { return !pod.sidecars.empty(); };
        if (strict &&
            std::ranges::any_of(*pods, [&](const Pod& pod) { return held(pod) && pod.crashed; })) {
            return true;
        }
        const bool has_leader =
            !pods->empty() && !kind->roles.empty() && std::get<0>(pods->front().rank) == 0;
        const std::span deciding(pods->data(), has_leader ? 1 : pods->size());
        return std::ranges::any_of(deciding, held) &&
               std::ranges::all_of(deciding,
                                   [](const Pod& pod) { return pod.finished && !pod.crashed; });
    }

    /// Whether only its controller has yet to say that it has ended.
    [[nodiscard]] bool is_spent() const {
        return !pods->empty() && pods->size() >= size.in_all &&
               std::ranges::all_of(
                   *pods, [&](const Pod& pod) { return pod.over && (strict || !pod.failed); });
    }

    void infer_end(JobStatus& status) const {
        for (const Pod& pod : *pods) {
            std::ranges::copy_if(
                pod.sidecars, std::back_inserter(status.held_by),
                [&](const std::string& name) { return !has(status.held_by, name); });
        }
        if (std::ranges::any_of(*pods, [](const Pod& pod) { return pod.crashed || pod.failed; })) {
            status.failure = cause(false);
        } else if (pods->size() < size.in_all) {
            status.failure = {Reason::cannot_start,
                              "the job's other pods wait for a sidecar that never exits: " +
                                  join(status.held_by, ", ")};
        }
    }

    /// True if it has ended.
    bool judge(Sighting& sighting) const {
        JobStatus& status = sighting.status;
        // An elastic job can show both ends at once, and then one of its ranks did crash.
        const Json* failed = true_condition(*job, "Failed");
        // A Job says this while it deletes its pods, and with them their logs.
        failed = failed != nullptr ? failed : true_condition(*job, "FailureTarget");
        if (failed != nullptr) {
            status.failure = explain(*failed);
            return true;
        }
        const bool succeeded = true_condition(*job, kind->success) != nullptr;
        if (const auto loss = strict ? disturbance(succeeded) : std::nullopt) {
            status.failure = succeeded ? loss : cause(false);
            sighting.inferred = !succeeded && std::ranges::none_of(*pods, [](const Pod& pod) {
                return disruption_of(pod).has_value();
            });
            return true;
        }
        sighting.inferred = !succeeded && (is_held() || is_spent());
        if (sighting.inferred) {
            infer_end(status);
        }
        return succeeded || sighting.inferred;
    }
};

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

void add_streams(const Kind& kind, const Json& job, const std::vector<Pod>& pods,
                 Sighting& sighting) {
    JobStatus& status = sighting.status;
    const bool lost = status.failure && status.failure->reason == Reason::lost;
    for (const Pod& pod : pods) {
        status.streams.push_back({
            .name = pod.name,
            .node = (*pod.json)["spec"]["nodeName"].text(),
            .superseded = pod.failed && !status.failure && kind.replica_specs.empty(),
            .unfinished = !pod.over && !pod.finished,
            .first_rank = is_first_rank(kind, job, pod),
            .crash = pod.failed || pod.crashed ? first_cause({&pod, 1}) : std::nullopt,
        });
        sighting.containers[pod.name] = {pod.container, pod.started.has_value(),
                                         !pod.over && !pod.finished, lost || pod.out_of_touch};
    }
}

} // namespace

Sighting sight(const Kind& kind, const Json& job, const std::vector<const Json*>& pods,
               const std::string& container, const std::string& witness, Time now) {
    std::vector<Pod> ranked;
    ranked.reserve(pods.size());
    for (const Json* const pod : pods) {
        ranked.push_back(read_pod(kind, *pod, container));
    }
    std::ranges::sort(ranked, {}, &Pod::rank);

    const Size size = size_of(kind, job);
    Sighting sighting;
    JobStatus& status = sighting.status;
    bool ended = true;
    if (job.is_null() || !job["metadata"]["deletionTimestamp"].is_null()) {
        status.failure = {Reason::lost, "the job was deleted before its log was saved: log lost"};
    } else {
        ended =
            Judge{&kind, &job, &ranked, size, keeps_overrides(kind, job), witness}.judge(sighting);
    }
    status.phase = ended ? JobStatus::Phase::ended : JobStatus::Phase::queued;
    status.witness = ended ? witness : witness_of(ranked);
    sighting.wait = ended ? Wait{} : find_wait(job, ranked, size.at_once);
    sighting.silence = ended ? std::nullopt : silence(ranked);
    set_times(ranked, size.at_once, status);
    if (status.started && (!ended || status.finished)) {
        status.phase = ended ? status.phase : JobStatus::Phase::running;
        status.run_time = status.finished.value_or(now) - *status.started;
    }
    // Neither a controller that is late nor a node that is silent is the trial's own time.
    if (!ended && (std::ranges::all_of(ranked, [](const Pod& pod) { return pod.over; }) ||
                   std::ranges::any_of(ranked, &Pod::out_of_touch))) {
        status.run_time.reset();
    }
    status.logs_missing = ended && ranked.size() < size.in_all;
    add_streams(kind, job, ranked, sighting);
    return sighting;
}

} // namespace ztune::kube
