#include "platform/kubernetes/status.hpp"

#include "platform/kubernetes/backend_state.hpp"
#include "platform/kubernetes/deadline.hpp"
#include "platform/kubernetes/expiry.hpp"
#include "platform/kubernetes/job_end.hpp"
#include "platform/kubernetes/root_cause.hpp"

#include <fmt/core.h>

namespace ztune::kube {
namespace {

std::vector<Pod> read_ranked_pods(const JobKind& kind, const Json& job, const PodLayout& layout,
                                  const std::vector<const Json*>& pods,
                                  const std::string& container) {
    std::vector<Pod> ranked;
    ranked.reserve(pods.size());
    for (const Json* const pod : pods) {
        ranked.push_back(read_pod(kind, layout, *pod, container));
    }
    // A queue may suspend a job before its pods start, and admit it again later.
    if (is_suspended(kind, job) || was_suspended(job, "")) {
        std::erase_if(ranked, [](const Pod& pod) { return pod.deleted_early && !pod.started; });
    }
    std::ranges::sort(ranked, {}, &Pod::sort_key);
    return ranked;
}

/// A distributed job starts when its last rank does; until then it is still queueing.
void set_times(const std::vector<Pod>& pods, std::size_t expected, JobStatus& status) {
    const bool ended = status.phase == JobStatus::Phase::ended;
    std::vector<Time> starts;
    for (const Pod& pod : pods) {
        if (pod.started && !pod.is(PodPurpose::initializer)) {
            starts.push_back(*pod.started);
        }
        if (ended && (is_rank(pod) || (status.failure && pod.crashed))) {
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

void add_streams(const JobKind& kind, const PodLayout& layout, const std::vector<Pod>& pods,
                 KubeJobSnapshot& snapshot) {
    JobStatus& status = snapshot.status;
    const bool lost = status.failure && status.failure->reason == FailureReason::lost;
    for (const Pod& pod : pods) {
        const bool has_failed = pod.failed || pod.crashed;
        const bool from_a_job = kind.shape == JobKind::Shape::single ||
                                (pod.group != nullptr && pod.group->job_count > 0);
        const bool unfinished = !pod.terminated && !pod.finished;
        status.streams.push_back({
            .name = pod.name,
            .node = (*pod.json)["spec"]["nodeName"].text(),
            // The log of a server or initializer is read only to explain its crash.
            .superseded = pod.is(PodPurpose::server) || pod.is(PodPurpose::initializer)
                              ? !(has_failed && status.failure)
                              : pod.failed && !status.failure && from_a_job,
            .unfinished = unfinished,
            .first_rank = std::get<1>(pod.sort_key) == 0 && pod.group == layout.groups.data(),
            .crash = has_failed ? root_cause({&pod, 1}) : std::nullopt,
        });
        const bool may_restart = pod.awaits_first_restart && !pod.terminated;
        snapshot.containers[pod.name] = {pod.container, pod.started.has_value(),
                                         unfinished,    lost || pod.node_unreachable,
                                         pod.restarted, pod.name,
                                         may_restart};
        snapshot.has_running_pod =
            snapshot.has_running_pod || (unfinished && (is_rank(pod) || status.failure));
    }
}

/// Saves the log of an init container or sidecar that failed. If the program never ran, this is the
/// pod's log.
void add_helper_streams(const std::vector<Pod>& pods, KubeJobSnapshot& snapshot) {
    std::vector<LogStream>& streams = snapshot.status.streams;
    for (std::size_t i = 0; i < pods.size(); ++i) {
        const Pod& pod = pods[i];
        const auto helper = find_failed_helper(pod);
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
        snapshot.containers[name] = {helper->container, true,    false, pod.node_unreachable,
                                     helper->restarted, pod.name};
    }
}

/// Some operators report success as soon as rank 0 succeeds. A rank that crashed earlier missed the
/// rest of the training, so the job fails. A later crash happened during teardown, and is ignored.
std::optional<Failure> crash_before_rank_0_ended(const std::vector<Pod>& pods,
                                                 const std::vector<LogStream>& streams) {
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

/// Returns a snapshot of the job and its pods as they are, ignoring any expired timer.
KubeJobSnapshot snapshot_ignoring_timers(const JobKind& kind, const Json& job,
                                         const std::vector<const Json*>& pods,
                                         const std::string& container,
                                         const std::string& running_pods, Time now) {
    const PodLayout layout = layout_of(kind, job, pods);
    const std::vector<Pod> ranked = read_ranked_pods(kind, job, layout, pods, container);
    KubeJobSnapshot snapshot;
    JobStatus& status = snapshot.status;
    bool ended = true;
    if (job.is_null() || !job["metadata"]["deletionTimestamp"].is_null()) {
        status.failure = {FailureReason::lost,
                          "the job was deleted before its log was saved: log lost"};
    } else {
        ended = detect_job_end(kind, job, layout, ranked, running_pods, snapshot);
    }
    status.phase = ended ? JobStatus::Phase::ended : JobStatus::Phase::queued;
    status.backend_state = ended ? running_pods : encode_running_pods(job, ranked);
    status.gpus = count_gpus(layout, ranked);
    snapshot.pending = ended ? snapshot.pending : find_pending_reason(kind, job, layout, ranked);
    snapshot.node_failure = ended ? std::nullopt : unreachable_node_failure(ranked);
    set_times(ranked, layout.initial_pod_count(), status);
    if (status.started && (!ended || status.finished)) {
        status.phase = ended ? status.phase : JobStatus::Phase::running;
        status.run_time = status.finished.value_or(now) - *status.started;
    }
    // Time spent waiting for a late controller or an unreachable node is not the trial's run time.
    if (!ended && (std::ranges::all_of(
                       ranked, [&](const Pod& pod) { return pod.terminated || !is_rank(pod); }) ||
                   std::ranges::any_of(ranked, &Pod::node_unreachable))) {
        status.run_time.reset();
    }
    status.logs_missing =
        ended && !layout.any_success_suffices &&
        std::cmp_less(std::ranges::count_if(ranked, is_rank), layout.rank_count());
    add_streams(kind, layout, ranked, snapshot);
    if (ended && !status.failure) {
        status.failure = crash_before_rank_0_ended(ranked, status.streams);
    }
    if (status.failure && status.failure->reason != FailureReason::lost) {
        add_helper_streams(ranked, snapshot);
    }
    return snapshot;
}

void mark_failed(Failure failure, Time at, JobStatus& status) {
    status.phase = JobStatus::Phase::ended;
    status.failure = std::move(failure);
    status.finished = at;
}

/// Fails a job that was running when the timer expired.
void apply_expiry_to_running(const Json& job, const TimerExpiry& expiry, Time started,
                             KubeJobSnapshot& snapshot) {
    JobStatus& status = snapshot.status;
    const Duration run_time = expiry.at - started;
    const auto limit = time_limit_of(job);
    status.started = started;
    status.run_time = run_time;
    if (expiry.timer != TimerExpiry::Timer::time_limit) {
        mark_failed({FailureReason::timeout,
                     "a pod passed its own deadline of " + format_duration(expiry.length)},
                    expiry.at, status);
    } else if (run_time >= limit) {
        mark_failed({FailureReason::timeout,
                     fmt::format("still running after {}, so the cluster stopped it",
                                 format_duration(limit.value_or(run_time)))},
                    expiry.at, status);
    } else {
        const Duration delay = expiry.length - run_time;
        snapshot.start_allowance = 2 * delay;
        mark_failed(
            {FailureReason::lost,
             fmt::format("it took {} to start, so its deadline on the cluster came before its "
                         "time limit; later jobs get longer to start",
                         format_duration(delay))},
            expiry.at, status);
    }
}

/// Handles a job that had not started when the timer expired. This says nothing about the trial's
/// parameters, so the job is deleted and resubmitted, like a job that exceeds a quota.
void apply_expiry_to_queued(const JobKind& kind, const Json& job, const TimerExpiry& expiry,
                            const std::vector<const Json*>& pods, KubeJobSnapshot& snapshot) {
    JobStatus& status = snapshot.status;
    const bool complete = pods.size() >= layout_of(kind, job, pods).initial_pod_count();
    const bool scheduled =
        std::ranges::all_of(pods, [](const Json* pod) { return (*pod)["spec"].has("nodeName"); });
    const bool starting = std::ranges::any_of(
        snapshot.containers, [](const auto& entry) { return !entry.second.has_run; });
    const std::string length = format_duration(expiry.length);
    if (expiry.timer == TimerExpiry::Timer::base_deadline && scheduled && starting) {
        mark_failed(
            {FailureReason::timeout,
             fmt::format("a pod passed its own deadline of {} while it was starting", length)},
            expiry.at, status);
        return;
    }
    // A longer wait helps a job that is only slow. A job that lacks a node should release the nodes
    // that it has.
    if (expiry.timer == TimerExpiry::Timer::leader_wait && scheduled && complete) {
        snapshot.leader_wait_pod = (*expiry.pod)["metadata"]["name"].text();
    } else if (expiry.timer == TimerExpiry::Timer::time_limit &&
               (scheduled || expiry.pod == nullptr)) {
        snapshot.start_allowance = 2 * expiry.length;
    }
    if (!complete && kind.deletes_pods_on_failure) {
        snapshot.failure_if_started = {FailureReason::lost,
                                       "the job reached its deadline on the cluster, and its "
                                       "pods are gone, so it is not known how long it ran"};
    }
    status.over_quota = true;
    status.queue_reason =
        fmt::format("it had not started after {}, so it is submitted again", length);
    if (!snapshot.pending.message.empty()) {
        status.queue_reason += ": " + snapshot.pending.message;
    }
}

/// An expired timer kills containers, so the job is evaluated as it was just before the expiry.
KubeJobSnapshot snapshot_before_expiry(const TimerExpiry& expiry, const JobKind& kind,
                                       const Json& job, const std::vector<const Json*>& pods,
                                       const std::string& container, const BackendState& known) {
    const JobObjects before = rewind_job(expiry.at, kind, job, pods);
    std::vector<const Json*> earlier;
    std::ranges::transform(before.pods, std::back_inserter(earlier),
                           [](const Json& pod) { return &pod; });
    // If the controller deletes pods after a failure, a missing pod does not mean an eviction.
    KubeJobSnapshot snapshot =
        snapshot_ignoring_timers(kind, before.job, earlier, container,
                                 kind.deletes_pods_on_failure ? "" : known.running_pods, expiry.at);
    if (snapshot.status.phase != JobStatus::Phase::ended) {
        if (const auto started = snapshot.status.started ? snapshot.status.started : known.start) {
            apply_expiry_to_running(job, expiry, *started, snapshot);
        } else {
            apply_expiry_to_queued(kind, job, expiry, pods, snapshot);
        }
        snapshot.pending = {};
    }
    snapshot.status.backend_state = known.running_pods;
    return snapshot;
}

} // namespace

KubeJobSnapshot take_snapshot(const JobKind& kind, const Json& job,
                              const std::vector<const Json*>& pods, const std::string& container,
                              const std::string& backend_state, Time now) {
    const BackendState known = BackendState::parse(backend_state);
    auto expiry = job.is_null() ? std::nullopt : first_expiry(kind, job, pods, now);
    if (const auto wait = job.is_null() || known.start
                              ? std::nullopt
                              : peer_wait_expiry(kind, job, pods, container);
        wait && (!expiry || wait->at < expiry->at)) {
        expiry = wait;
    }
    KubeJobSnapshot snapshot =
        expiry ? snapshot_before_expiry(*expiry, kind, job, pods, container, known)
               : snapshot_ignoring_timers(kind, job, pods, container, known.running_pods, now);
    JobStatus& status = snapshot.status;
    const bool runs = status.phase == JobStatus::Phase::running;
    status.backend_state =
        BackendState{known.start || !runs ? known.start : status.started, status.backend_state}
            .to_string();
    // Start and end times have a resolution of one second.
    if (const auto limit = base_deadline_of(job);
        limit && !status.failure && status.run_time > *limit + std::chrono::seconds(1)) {
        mark_failed({FailureReason::timeout, "the job's own deadline passed: still running after " +
                                                 format_duration(*limit)},
                    status.finished.value_or(now), status);
    }
    return snapshot;
}

} // namespace ztune::kube
