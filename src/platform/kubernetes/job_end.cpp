#include "platform/kubernetes/job_end.hpp"

#include "platform/kubernetes/backend_state.hpp"
#include "platform/kubernetes/clone.hpp"
#include "platform/kubernetes/root_cause.hpp"

#include <fmt/core.h>

#include <ranges>

namespace ztune::kube {
namespace {

bool has_succeeded(const Pod& pod) {
    return pod.finished && !pod.crashed;
}

struct EndDetector {
    const JobKind* kind;
    const Json* job;
    const PodLayout* layout;
    const std::vector<Pod>* pods;
    /// It fails at its first crash and keeps its pods, so no pod is rightly replaced.
    bool fails_fast;
    std::string backend_state;

    template <typename Test> [[nodiscard]] std::size_t count_pods(Test test) const {
        return static_cast<std::size_t>(std::ranges::count_if(*pods, test));
    }

    /// Whether the pods that decide have succeeded, undisturbed. A JobSet then deletes the others,
    /// and a TrainJob says so only afterwards.
    [[nodiscard]] bool required_pods_succeeded() const {
        const std::size_t good = count_pods([](const Pod& pod) {
            return pod.is_required && has_succeeded(pod) && !pod.deleted_early;
        });
        return good > 0 &&
               (layout->any_success_suffices ||
                good >= std::max(layout->required_pod_count(), count_pods(&Pod::is_required)));
    }

    /// `mpirun` gives up on a worker that does not answer, which says nothing of its point.
    [[nodiscard]] std::optional<Failure> early_launcher_failure() const {
        if (kind->server_command.empty() || pods->empty() || !is_rank(pods->front()) ||
            !pods->front().crashed || !pods->front().finished) {
            return std::nullopt;
        }
        const Pod& launcher = pods->front();
        for (const Pod& pod : *pods) {
            if (pod.is(PodPurpose::server) && !pod.terminated &&
                (!pod.started || pod.started > launcher.finished)) {
                return Failure{FailureReason::lost,
                               fmt::format("pod {} failed before pod {} had started", launcher.name,
                                           pod.name)};
            }
        }
        return std::nullopt;
    }

    /// Whether a crash has left its pod to run again, and so made the controller delete no other.
    [[nodiscard]] bool restarts_in_place() const {
        return kind->always_restarts &&
               count_pods([](const Pod& pod) {
                   return pod.crashed && !pod.terminated &&
                          !(*pod.json)["metadata"].has("deletionTimestamp");
               }) > 0;
    }

    /// A pod's own fault, unless it followed from the loss of another.
    [[nodiscard]] std::optional<Failure> failure_cause(bool failed) const {
        const auto own = root_cause(*pods);
        if (auto silent = unreachable_node_failure(*pods);
            silent && (!own || own->reason == FailureReason::exit_code)) {
            return silent;
        }
        auto loss = fails_fast ? pod_deletion_failure(*pods, backend_state, false) : std::nullopt;
        const bool keeps_pods =
            fails_fast && (!kind->deletes_pods_on_failure || restarts_in_place());
        if (!loss && failed && keeps_pods && pods->size() < layout->initial_pod_count()) {
            loss = {FailureReason::lost, "one of the job's pods was evicted or deleted"};
        }
        loss = loss ? loss : early_launcher_failure();
        return loss && (!own || (keeps_pods && own->reason == FailureReason::exit_code)) ? loss
                                                                                         : own;
    }

    [[nodiscard]] Failure failure_from_condition(const Json& failed) const {
        const std::string words = failed["reason"].text() + ": " + failed["message"].text();
        if (failed["reason"].text() == "DeadlineExceeded" ||
            contains(words, "specified deadline")) {
            return {FailureReason::timeout, "the job's own deadline passed: " + words};
        }
        return failure_cause(true).value_or(Failure{
            FailureReason::lost, "the job failed, and no pod is left to tell why, as after an "
                                 "eviction: " +
                                     words});
    }

    /// A queue preempts a job by suspending it, upon which its controller deletes the pods. Until
    /// then they may yet finish; and news of the pods may be ahead of news of a resumed job.
    [[nodiscard]] std::optional<Failure> preemption_failure(bool done) const {
        const bool own_fault = count_pods([](const Pod& pod) {
                                   return (pod.crashed || pod.failed) && !pod.deleted_early;
                               }) > 0;
        const bool suspended =
            is_suspended(*kind, *job) ||
            (!backend_state.empty() && was_suspended(*job, backend_state) && !own_fault);
        // A Job that is let go again can succeed with pods of other names.
        const bool renewed =
            !backend_state.empty() && !pods->empty() &&
            count_pods([&](const Pod& pod) { return was_seen_running(pod, backend_state); }) == 0;
        if (!suspended || !pod_deletion_failure(*pods, backend_state, done && !renewed)) {
            return std::nullopt;
        }
        return Failure{FailureReason::lost,
                       "the job was preempted: it was suspended while it ran, as by its queue"};
    }

    /// A program that saves its work when it is told to stop exits with 0, and its job succeeds.
    [[nodiscard]] std::optional<Failure> disruption_failure(bool done) const {
        if (layout->any_success_suffices && required_pods_succeeded()) {
            return std::nullopt;
        }
        for (const Pod& pod : *pods) {
            const auto disruption = disruption_of(pod);
            if (disruption && (!done || (has_succeeded(pod) && is_rank(pod)))) {
                return disruption;
            }
        }
        return pod_deletion_failure(*pods, backend_state, done);
    }

    /// Whether a pod has crashed that the job's controller restarts, or does not look at.
    [[nodiscard]] bool ignores_a_crash(bool done) const {
        return fails_fast && count_pods([&](const Pod& pod) {
                                 return (pod.crashed || pod.failed) && !pod.deleted_early &&
                                        (is_rank(pod) ? kind->always_restarts : !done);
                             }) > 0;
    }

    /// Whether only sidecars keep the job from its end.
    [[nodiscard]] bool is_blocked_by_sidecars() const {
        const auto held = [](const Pod& pod) { return !pod.running_sidecars.empty(); };
        if (count_pods([&](const Pod& pod) {
                return held(pod) &&
                       ((fails_fast && pod.crashed) || pod.is(PodPurpose::initializer));
            }) > 0) {
            return true;
        }
        auto deciding = *pods | std::views::filter(&Pod::is_required);
        return std::ranges::any_of(deciding, held) && std::ranges::all_of(deciding, has_succeeded);
    }

    /// Whether only its controller has yet to say that it has ended.
    [[nodiscard]] bool all_ranks_terminated() const {
        const std::size_t ranks = count_pods(is_rank);
        return ranks > 0 && ranks >= layout->rank_count() &&
               ranks == count_pods([&](const Pod& pod) {
                   return is_rank(pod) && pod.terminated && (fails_fast || !pod.failed);
               });
    }

    void infer_end(JobStatus& status) const {
        for (const Pod& pod : *pods) {
            if (!pod.is(PodPurpose::server)) {
                std::ranges::copy_if(
                    pod.running_sidecars, std::back_inserter(status.blocking_helpers),
                    [&](const std::string& name) { return !has(status.blocking_helpers, name); });
            }
        }
        const bool decided = required_pods_succeeded();
        if (count_pods([&](const Pod& pod) {
                return (pod.crashed || pod.failed) && (is_rank(pod) || !decided);
            }) > 0) {
            status.failure = failure_cause(false);
        } else if (count_pods(is_rank) < layout->rank_count()) {
            status.failure = {FailureReason::cannot_start,
                              "the job's other pods wait for a sidecar that never exits: " +
                                  join(status.blocking_helpers, ", ")};
        }
    }

    /// A pod whose sidecar has crashed goes on holding its resources, and its job does not end.
    bool detect_sidecar_failure(KubeJobSnapshot& sighting) const {
        for (const Pod& pod : *pods) {
            const auto helper =
                pod.terminated || pod.finished ? std::nullopt : find_failed_helper(pod);
            if (helper && helper->is_sidecar && !disruption_of(pod)) {
                sighting.status.failure = helper->failure;
                sighting.status.blocking_helpers = {helper->container};
                sighting.end_is_inferred = true;
                return true;
            }
        }
        return false;
    }

    bool detect(KubeJobSnapshot& sighting) const {
        JobStatus& status = sighting.status;
        const bool succeeded = true_condition(*job, kind->success_condition) != nullptr;
        const bool done = succeeded || (kind->deletes_pods_on_failure && required_pods_succeeded());
        status.failure = preemption_failure(done);
        if (status.failure) {
            // Kueue stops a job in the same way when it reaches this limit.
            if ((*job)["metadata"]["labels"].has("kueue.x-k8s.io/max-exec-time-seconds")) {
                sighting.pending.queries = kueue_queries(*job, true);
            }
            return true;
        }
        // An elastic job can show both ends at once, and then one of its ranks did crash.
        const Json* failed = true_condition(*job, "Failed");
        // A Job says this while it deletes its pods, and with them their logs.
        failed = failed != nullptr ? failed : true_condition(*job, "FailureTarget");
        if (failed != nullptr) {
            status.failure = failure_from_condition(*failed);
            return true;
        }
        if (const auto loss = fails_fast ? disruption_failure(done) : std::nullopt) {
            status.failure = done ? loss : failure_cause(false);
            sighting.end_is_inferred =
                !succeeded && std::ranges::none_of(*pods, [](const Pod& pod) {
                    return disruption_of(pod).has_value();
                });
        } else if (ignores_a_crash(done || required_pods_succeeded())) {
            status.failure = failure_cause(false).value_or(Failure{
                FailureReason::exit_code, "one of the job's containers crashed and was restarted"});
            sighting.end_is_inferred = !succeeded;
        } else {
            sighting.end_is_inferred =
                !succeeded && (is_blocked_by_sidecars() || all_ranks_terminated());
            if (sighting.end_is_inferred) {
                infer_end(status);
            }
            return succeeded || sighting.end_is_inferred ||
                   (fails_fast && detect_sidecar_failure(sighting));
        }
        if (!succeeded && ignores_a_crash(false)) {
            status.blocking_helpers = {"its controller"};
        }
        return true;
    }
};

} // namespace

std::optional<Failure> unreachable_node_failure(const std::vector<Pod>& pods) {
    const auto pod = std::ranges::find_if(
        pods, [](const Pod& one) { return one.node_unreachable && !one.finished; });
    if (pod == pods.end()) {
        return std::nullopt;
    }
    return Failure{FailureReason::lost,
                   fmt::format("the node of pod {} has stopped reporting", pod->name)};
}

bool detect_job_end(const JobKind& kind, const Json& job, const PodLayout& layout,
                    const std::vector<Pod>& pods, const std::string& witness,
                    KubeJobSnapshot& sighting) {
    return EndDetector{&kind, &job, &layout, &pods, satisfies_overrides(kind, job), witness}.detect(
        sighting);
}

} // namespace ztune::kube
