#include "backend/kubernetes/status.hpp"

#include "backend/kubernetes/causes.hpp"
#include "backend/kubernetes/deadline.hpp"
#include "backend/kubernetes/expiry.hpp"
#include "backend/kubernetes/gpus.hpp"
#include "backend/kubernetes/helpers.hpp"
#include "backend/kubernetes/judge.hpp"
#include "backend/kubernetes/witness.hpp"

#include <fmt/core.h>

#include <utility>

namespace ztune::kube {
namespace {

std::vector<Pod> in_rank_order(const Kind& kind, const Json& job, const Layout& layout,
                               const std::vector<const Json*>& pods, const std::string& container) {
    std::vector<Pod> ranked;
    ranked.reserve(pods.size());
    for (const Json* const pod : pods) {
        ranked.push_back(read_pod(kind, layout, *pod, container));
    }
    // A queue may take back a job whose pods have not started, and admit it again.
    if (is_suspended(kind, job) || was_suspended(job, "")) {
        std::erase_if(ranked, [](const Pod& pod) { return pod.cut_short && !pod.started; });
    }
    std::ranges::sort(ranked, {}, &Pod::rank);
    return ranked;
}

/// A distributed job starts when its last rank does; until then it is still queueing.
void set_times(const std::vector<Pod>& pods, std::size_t expected, JobStatus& status) {
    const bool ended = status.phase == JobStatus::Phase::ended;
    std::vector<Time> starts;
    for (const Pod& pod : pods) {
        if (pod.started && !pod.is(Part::initializer)) {
            starts.push_back(*pod.started);
        }
        if (ended && (pod.is(Part::rank) || (status.failure && pod.crashed))) {
            status.finished = std::max(status.finished, pod.finished);
        }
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

void add_streams(const Kind& kind, const Layout& layout, const std::vector<Pod>& pods,
                 Sighting& sighting) {
    JobStatus& status = sighting.status;
    const bool lost = status.failure && status.failure->reason == Reason::lost;
    for (const Pod& pod : pods) {
        const bool broke = pod.failed || pod.crashed;
        const bool from_a_job =
            kind.shape == Kind::Shape::single || (pod.group != nullptr && pod.group->jobs > 0);
        const bool unfinished = !pod.over && !pod.finished;
        status.streams.push_back({
            .name = pod.name,
            .node = (*pod.json)["spec"]["nodeName"].text(),
            // What is no part of the program is read only to tell why it crashed.
            .superseded = pod.is(Part::server) || pod.is(Part::initializer)
                              ? !(broke && status.failure)
                              : pod.failed && !status.failure && from_a_job,
            .unfinished = unfinished,
            .first_rank = std::get<1>(pod.rank) == 0 && pod.group == layout.groups.data(),
            .crash = broke ? first_cause({&pod, 1}) : std::nullopt,
        });
        sighting.containers[pod.name] = {pod.container,  pod.started.has_value(),
                                         unfinished,     lost || pod.out_of_touch,
                                         pod.runs_again, pod.name};
        sighting.lingers =
            sighting.lingers || (unfinished && (pod.is(Part::rank) || status.failure));
    }
}

/// Saves the log of an init container or sidecar that failed. If the program never ran, this is the
/// pod's log.
void add_helper_streams(const std::vector<Pod>& pods, Sighting& sighting) {
    std::vector<Stream>& streams = sighting.status.streams;
    for (std::size_t i = 0; i < pods.size(); ++i) {
        const Pod& pod = pods[i];
        const auto helper = failed_helper(pod);
        if (!helper) {
            continue;
        }
        const std::string name = pod.started ? pod.name + "." + helper->container : pod.name;
        if (pod.started) {
            streams.emplace_back().name = name;
            streams.back().superseded = true;
        } else {
            streams[i].superseded = false;
        }
        sighting.containers[name] = {helper->container,  true,    false, pod.out_of_touch,
                                     helper->runs_again, pod.name};
    }
}

/// Some operators call a job a success as soon as rank 0 is one. A rank that had crashed before
/// that took no part in the rest of the training, so the job fails. A later crash is at teardown.
std::optional<Failure> crash_before_rank_0_ended(const std::vector<Pod>& pods,
                                                 const std::vector<Stream>& streams) {
    std::optional<Time> end;
    for (std::size_t i = 0; i < pods.size(); ++i) {
        end = streams[i].first_rank && !streams[i].superseded ? pods[i].finished : end;
    }
    for (std::size_t i = 0; i < pods.size(); ++i) {
        if (streams[i].crash && !streams[i].superseded && pods[i].finished &&
            pods[i].finished < end) {
            return streams[i].crash;
        }
    }
    return std::nullopt;
}

/// Takes the job and its pods as they are, without regard to any timer that has run out.
Sighting observe(const Kind& kind, const Json& job, const std::vector<const Json*>& pods,
                 const std::string& container, const std::string& witness, Time now) {
    const Layout layout = layout_of(kind, job, pods);
    const std::vector<Pod> ranked = in_rank_order(kind, job, layout, pods, container);
    const auto is_rank = [](const Pod& pod) { return pod.is(Part::rank); };

    Sighting sighting;
    JobStatus& status = sighting.status;
    bool ended = true;
    if (job.is_null() || !job["metadata"]["deletionTimestamp"].is_null()) {
        status.failure = {Reason::lost, "the job was deleted before its log was saved: log lost"};
    } else {
        ended = judge(kind, job, layout, ranked, witness, sighting);
    }
    status.phase = ended ? JobStatus::Phase::ended : JobStatus::Phase::queued;
    status.witness = ended ? witness : witness_of(job, ranked);
    status.gpus = gpus_of(layout, ranked);
    sighting.wait = ended ? sighting.wait : find_wait(kind, job, layout, ranked);
    sighting.silence = ended ? std::nullopt : silence(ranked);
    set_times(ranked, layout.at_once(), status);
    if (status.started && (!ended || status.finished)) {
        status.phase = ended ? status.phase : JobStatus::Phase::running;
        status.run_time = status.finished.value_or(now) - *status.started;
    }
    // Neither a controller that is late nor a node that is silent is the trial's own time.
    if (!ended &&
        (std::ranges::all_of(ranked, [&](const Pod& pod) { return pod.over || !is_rank(pod); }) ||
         std::ranges::any_of(ranked, &Pod::out_of_touch))) {
        status.run_time.reset();
    }
    status.logs_missing = ended && !layout.any_decides &&
                          std::cmp_less(std::ranges::count_if(ranked, is_rank), layout.ranks());
    add_streams(kind, layout, ranked, sighting);
    if (ended && !status.failure) {
        status.failure = crash_before_rank_0_ended(ranked, status.streams);
    }
    if (status.failure && status.failure->reason != Reason::lost) {
        add_helper_streams(ranked, sighting);
    }
    return sighting;
}

void end_with(Failure failure, Time at, JobStatus& status) {
    status.phase = JobStatus::Phase::ended;
    status.failure = std::move(failure);
    status.finished = at;
}

/// `sighting` shows a job that was running when the timer ran out.
void judge_expiry_of_running(const Json& job, const Expiry& expiry, Time started,
                             Sighting& sighting) {
    JobStatus& status = sighting.status;
    const Duration run_time = expiry.at - started;
    const auto limit = time_limit_of(job);
    status.started = started;
    status.run_time = run_time;
    if (expiry.timer != Expiry::Timer::time_limit) {
        end_with(
            {Reason::timeout, "a pod passed its own deadline of " + format_duration(expiry.length)},
            expiry.at, status);
    } else if (run_time >= limit) {
        end_with({Reason::timeout, fmt::format("still running after {}, so the cluster stopped it",
                                               format_duration(limit.value_or(run_time)))},
                 expiry.at, status);
    } else {
        const Duration delay = expiry.length - run_time;
        sighting.start_allowance = 2 * delay;
        end_with({Reason::lost,
                  fmt::format("it took {} to start, so its deadline on the cluster came before its "
                              "time limit; later jobs get longer to start",
                              format_duration(delay))},
                 expiry.at, status);
    }
}

/// `sighting` shows a job that had not started when the timer ran out. That says nothing of its
/// point, so it is withdrawn and submitted again, like a job that a quota has no room for.
void judge_expiry_of_queued(const Kind& kind, const Json& job, const Expiry& expiry,
                            const std::vector<const Json*>& pods, Sighting& sighting) {
    JobStatus& status = sighting.status;
    const bool complete = pods.size() >= layout_of(kind, job, pods).at_once();
    const bool scheduled =
        std::ranges::all_of(pods, [](const Json* pod) { return (*pod)["spec"].has("nodeName"); });
    const bool starting = std::ranges::any_of(
        sighting.containers, [](const auto& entry) { return !entry.second.has_run; });
    const std::string length = format_duration(expiry.length);
    if (expiry.timer == Expiry::Timer::own_deadline && scheduled && starting) {
        end_with({Reason::timeout,
                  fmt::format("a pod passed its own deadline of {} while it was starting", length)},
                 expiry.at, status);
        return;
    }
    // A longer wait helps a job that is only slow. One that lacks a node should free those it has.
    if (expiry.timer == Expiry::Timer::leader_wait && scheduled && complete) {
        sighting.pod_that_gave_up = (*expiry.pod)["metadata"]["name"].text();
    } else if (expiry.timer == Expiry::Timer::time_limit && (scheduled || expiry.pod == nullptr)) {
        sighting.start_allowance = 2 * expiry.length;
    }
    if (!complete && kind.deletes_pods_on_failure) {
        sighting.if_it_ran = {Reason::lost, "the job reached its deadline on the cluster, and its "
                                            "pods are gone, so it is not known how long it ran"};
    }
    status.over_quota = true;
    status.waiting = fmt::format("it had not started after {}, so it is submitted again", length);
    if (!sighting.wait.why.empty()) {
        status.waiting += ": " + sighting.wait.why;
    }
}

/// A timer that runs out kills containers, so the job is judged as it was just before.
Sighting observe_before(const Expiry& expiry, const Kind& kind, const Json& job,
                        const std::vector<const Json*>& pods, const std::string& container,
                        const Witness& witness) {
    const JobObjects before = state_before(expiry.at, kind, job, pods);
    std::vector<const Json*> earlier;
    std::ranges::transform(before.pods, std::back_inserter(earlier),
                           [](const Json& pod) { return &pod; });
    // Where the controller deletes pods after a failure, a missing one was not evicted.
    Sighting sighting = observe(kind, before.job, earlier, container,
                                kind.deletes_pods_on_failure ? "" : witness.pods, expiry.at);
    if (sighting.status.phase != JobStatus::Phase::ended) {
        if (const auto started =
                sighting.status.started ? sighting.status.started : witness.start) {
            judge_expiry_of_running(job, expiry, *started, sighting);
        } else {
            judge_expiry_of_queued(kind, job, expiry, pods, sighting);
        }
        sighting.wait = {};
    }
    sighting.status.witness = witness.pods;
    return sighting;
}

} // namespace

Sighting sight(const Kind& kind, const Json& job, const std::vector<const Json*>& pods,
               const std::string& container, const std::string& witness, Time now) {
    const Witness known = Witness::parse(witness);
    auto expiry = job.is_null() ? std::nullopt : first_expiry(kind, job, pods, now);
    if (const auto wait =
            job.is_null() || known.start ? std::nullopt : peer_wait(kind, job, pods, container);
        wait && (!expiry || wait->at < expiry->at)) {
        expiry = wait;
    }
    Sighting sighting = expiry ? observe_before(*expiry, kind, job, pods, container, known)
                               : observe(kind, job, pods, container, known.pods, now);
    JobStatus& status = sighting.status;
    const bool runs = status.phase == JobStatus::Phase::running;
    status.witness =
        Witness{known.start || !runs ? known.start : status.started, status.witness}.text();
    // Starts and ends are dated to the second.
    if (const auto limit = own_time_limit_of(job);
        limit && !status.failure && status.run_time > *limit + std::chrono::seconds(1)) {
        end_with({Reason::timeout,
                  "the job's own deadline passed: still running after " + format_duration(*limit)},
                 status.finished.value_or(now), status);
    }
    return sighting;
}

} // namespace ztune::kube
