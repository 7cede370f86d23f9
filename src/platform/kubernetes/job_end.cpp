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
    /// The job fails at its first crash and keeps its pods, so a replaced pod means a disruption.
    bool fails_fast;
    std::string running_pods;

    template <typename Test> [[nodiscard]] std::size_t count_pods(Test test) const {
        return static_cast<std::size_t>(std::ranges::count_if(*pods, test));
    }

    /// Returns whether the required pods have succeeded without being deleted. A JobSet then
    /// deletes the other pods, and a TrainJob reports success only after that.
    [[nodiscard]] bool required_pods_succeeded() const {
        const std::size_t good = count_pods([](const Pod& pod) {
            return pod.is_required && has_succeeded(pod) && !pod.deleted_early;
        });
        return good > 0 &&
               (layout->any_success_suffices ||
                good >= std::max(layout->required_pod_count(), count_pods(&Pod::is_required)));
    }

    /// `mpirun` gives up on a worker that does not answer. That failure says nothing about the
    /// trial's parameters.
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

    /// Returns whether a crashed pod is being restarted in place, in which case the controller
    /// has deleted no other pod.
    [[nodiscard]] bool restarts_in_place() const {
        return kind->always_restarts &&
               count_pods([](const Pod& pod) {
                   return pod.crashed && !pod.terminated &&
                          !(*pod.json)["metadata"].has("deletionTimestamp");
               }) > 0;
    }

    /// Returns a pod's failure, unless the loss of another pod caused it. In that case, returns the
    /// loss.
    [[nodiscard]] std::optional<Failure> failure_cause(bool failed) const {
        const auto crash = root_cause(*pods);
        if (auto node_failure = unreachable_node_failure(*pods);
            node_failure && (!crash || crash->reason == FailureReason::exit_code)) {
            return node_failure;
        }
        auto loss = fails_fast ? pod_deletion_failure(*pods, running_pods, false) : std::nullopt;
        const bool keeps_pods =
            fails_fast && (!kind->deletes_pods_on_failure || restarts_in_place());
        if (!loss && failed && keeps_pods && pods->size() < layout->initial_pod_count()) {
            loss = {FailureReason::lost, "one of the job's pods was evicted or deleted"};
        }
        loss = loss ? loss : early_launcher_failure();
        return loss && (!crash || (keeps_pods && crash->reason == FailureReason::exit_code))
                   ? loss
                   : crash;
    }

    [[nodiscard]] Failure failure_from_condition(const Json& failed) const {
        const std::string message = failed["reason"].text() + ": " + failed["message"].text();
        if (failed["reason"].text() == "DeadlineExceeded" ||
            contains(message, "specified deadline")) {
            return {FailureReason::timeout, "the job's own deadline passed: " + message};
        }
        return failure_cause(true).value_or(Failure{
            FailureReason::lost,
            "the job failed, and no pod is left to show why, as happens after an eviction: " +
                message});
    }

    /// A queue preempts a job by suspending it, and the controller then deletes the pods. The pods
    /// may still finish before that. Updates of the pods may also arrive before the update that
    /// shows the job as resumed.
    [[nodiscard]] std::optional<Failure> preemption_failure(bool done) const {
        const bool failed_by_itself = count_pods([](const Pod& pod) {
                                          return (pod.crashed || pod.failed) && !pod.deleted_early;
                                      }) > 0;
        const bool suspended =
            is_suspended(*kind, *job) ||
            (!running_pods.empty() && was_suspended(*job, running_pods) && !failed_by_itself);
        // A resumed Job can succeed with pods that have new names.
        const bool pods_replaced =
            !running_pods.empty() && !pods->empty() &&
            count_pods([&](const Pod& pod) { return was_seen_running(pod, running_pods); }) == 0;
        if (!suspended || !pod_deletion_failure(*pods, running_pods, done && !pods_replaced)) {
            return std::nullopt;
        }
        return Failure{FailureReason::lost,
                       "the job was preempted: it was suspended while it ran, as by its queue"};
    }

    /// Detects an eviction or deletion even if the job succeeded. A program that saves its work on
    /// SIGTERM exits with 0.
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
        return pod_deletion_failure(*pods, running_pods, done);
    }

    /// Returns whether a pod has crashed that the job's controller restarts or ignores.
    [[nodiscard]] bool ignores_a_crash(bool done) const {
        return fails_fast && count_pods([&](const Pod& pod) {
                                 return (pod.crashed || pod.failed) && !pod.deleted_early &&
                                        (is_rank(pod) ? kind->always_restarts : !done);
                             }) > 0;
    }

    [[nodiscard]] bool is_blocked_by_sidecars() const {
        const auto has_running_sidecar = [](const Pod& pod) {
            return !pod.running_sidecars.empty();
        };
        if (count_pods([&](const Pod& pod) {
                return has_running_sidecar(pod) &&
                       ((fails_fast && pod.crashed) || pod.is(PodPurpose::initializer));
            }) > 0) {
            return true;
        }
        auto required = *pods | std::views::filter(&Pod::is_required);
        return std::ranges::any_of(required, has_running_sidecar) &&
               std::ranges::all_of(required, has_succeeded);
    }

    /// Returns whether every rank has ended, although the controller has not reported the job's end
    /// yet.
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
        const bool required_succeeded = required_pods_succeeded();
        if (count_pods([&](const Pod& pod) {
                return (pod.crashed || pod.failed) && (is_rank(pod) || !required_succeeded);
            }) > 0) {
            status.failure = failure_cause(false);
        } else if (count_pods(is_rank) < layout->rank_count()) {
            status.failure = {FailureReason::cannot_start,
                              "the job's other pods wait for a sidecar that never exits: " +
                                  join(status.blocking_helpers, ", ")};
        }
    }

    /// A pod whose sidecar has crashed keeps its resources, and its job does not end.
    bool detect_sidecar_failure(KubeJobSnapshot& snapshot) const {
        for (const Pod& pod : *pods) {
            const auto helper =
                pod.terminated || pod.finished ? std::nullopt : find_failed_helper(pod);
            if (helper && helper->is_sidecar && !disruption_of(pod)) {
                snapshot.status.failure = helper->failure;
                snapshot.status.blocking_helpers = {helper->container};
                snapshot.end_is_inferred = true;
                return true;
            }
        }
        return false;
    }

    bool detect(KubeJobSnapshot& snapshot) const {
        JobStatus& status = snapshot.status;
        const bool succeeded = true_condition(*job, kind->success_condition) != nullptr;
        const bool done = succeeded || (kind->deletes_pods_on_failure && required_pods_succeeded());
        status.failure = preemption_failure(done);
        if (status.failure) {
            // Kueue stops a job in the same way when it reaches this limit.
            if ((*job)["metadata"]["labels"].has("kueue.x-k8s.io/max-exec-time-seconds")) {
                snapshot.pending.queries = kueue_queries(*job, true);
            }
            return true;
        }
        // An elastic job can be both Succeeded and Failed, which means that one of its ranks
        // crashed.
        const Json* failed = true_condition(*job, "Failed");
        // A Job has this condition while it deletes its pods and their logs.
        failed = failed != nullptr ? failed : true_condition(*job, "FailureTarget");
        if (failed != nullptr) {
            status.failure = failure_from_condition(*failed);
            return true;
        }
        if (const auto loss = fails_fast ? disruption_failure(done) : std::nullopt) {
            status.failure = done ? loss : failure_cause(false);
            snapshot.end_is_inferred =
                !succeeded && std::ranges::none_of(*pods, [](const Pod& pod) {
                    return disruption_of(pod).has_value();
                });
        } else if (ignores_a_crash(done || required_pods_succeeded())) {
            status.failure = failure_cause(false).value_or(Failure{
                FailureReason::exit_code, "one of the job's containers crashed and was restarted"});
            snapshot.end_is_inferred = !succeeded;
        } else {
            snapshot.end_is_inferred =
                !succeeded && (is_blocked_by_sidecars() || all_ranks_terminated());
            if (snapshot.end_is_inferred) {
                infer_end(status);
            }
            return succeeded || snapshot.end_is_inferred ||
                   (fails_fast && detect_sidecar_failure(snapshot));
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
                    const std::vector<Pod>& pods, const std::string& running_pods,
                    KubeJobSnapshot& snapshot) {
    return EndDetector{&kind, &job, &layout, &pods, satisfies_overrides(kind, job), running_pods}
        .detect(snapshot);
}

} // namespace ztune::kube
