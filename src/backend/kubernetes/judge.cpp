#include "backend/kubernetes/judge.hpp"

#include "backend/kubernetes/causes.hpp"
#include "backend/kubernetes/clone.hpp"
#include "backend/kubernetes/helpers.hpp"
#include "backend/kubernetes/witness.hpp"

#include <fmt/core.h>

#include <ranges>

namespace ztune::kube {
namespace {

bool has_succeeded(const Pod& pod) {
    return pod.finished && !pod.crashed;
}

bool is_rank(const Pod& pod) {
    return pod.is(Part::rank);
}

struct Judge {
    const Kind* kind;
    const Json* job;
    const Layout* layout;
    const std::vector<Pod>* pods;
    /// It fails at its first crash and keeps its pods, so no pod is rightly replaced.
    bool strict;
    std::string witness;

    template <typename Test> [[nodiscard]] std::size_t count(Test test) const {
        return static_cast<std::size_t>(std::ranges::count_if(*pods, test));
    }

    /// Whether the pods that decide have succeeded, undisturbed. A JobSet then deletes the others,
    /// and a TrainJob says so only afterwards.
    [[nodiscard]] bool is_decided() const {
        const std::size_t good = count(
            [](const Pod& pod) { return pod.decides && has_succeeded(pod) && !pod.cut_short; });
        return good > 0 &&
               (layout->any_decides || good >= std::max(layout->deciders(), count(&Pod::decides)));
    }

    /// `mpirun` gives up on a worker that does not answer, which says nothing of its point.
    [[nodiscard]] std::optional<Failure> false_start() const {
        if (kind->server_command.empty() || pods->empty() || !is_rank(pods->front()) ||
            !pods->front().crashed || !pods->front().finished) {
            return std::nullopt;
        }
        const Pod& launcher = pods->front();
        for (const Pod& pod : *pods) {
            if (pod.is(Part::server) && !pod.over &&
                (!pod.started || pod.started > launcher.finished)) {
                return Failure{Reason::lost, fmt::format("pod {} failed before pod {} had started",
                                                         launcher.name, pod.name)};
            }
        }
        return std::nullopt;
    }

    /// Whether a crash has left its pod to run again, and so made the controller delete no other.
    [[nodiscard]] bool restarts_in_place() const {
        return kind->always_restarts &&
               count([](const Pod& pod) {
                   return pod.crashed && !pod.over &&
                          !(*pod.json)["metadata"].has("deletionTimestamp");
               }) > 0;
    }

    /// A pod's own fault, unless it followed from the loss of another.
    [[nodiscard]] std::optional<Failure> cause(bool failed) const {
        const auto own = first_cause(*pods);
        if (auto silent = silence(*pods); silent && (!own || own->reason == Reason::exit_code)) {
            return silent;
        }
        auto loss = strict ? deletion(*pods, witness, false) : std::nullopt;
        const bool keeps_pods = strict && (!kind->deletes_pods_on_failure || restarts_in_place());
        if (!loss && failed && keeps_pods && pods->size() < layout->at_once()) {
            loss = {Reason::lost, "one of the job's pods was evicted or deleted"};
        }
        loss = loss ? loss : false_start();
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

    /// A queue preempts a job by suspending it, upon which its controller deletes the pods. Until
    /// then they may yet finish; and news of the pods may be ahead of news of a resumed job.
    [[nodiscard]] std::optional<Failure> preemption(bool done) const {
        const bool own_fault =
            count([](const Pod& pod) { return (pod.crashed || pod.failed) && !pod.cut_short; }) > 0;
        const bool suspended = is_suspended(*kind, *job) ||
                               (!witness.empty() && was_suspended(*job, witness) && !own_fault);
        // A Job that is let go again can succeed with pods of other names.
        const bool renewed = !witness.empty() && !pods->empty() &&
                             count([&](const Pod& pod) { return is_witnessed(pod, witness); }) == 0;
        if (!suspended || !deletion(*pods, witness, done && !renewed)) {
            return std::nullopt;
        }
        return Failure{Reason::lost,
                       "the job was preempted: it was suspended while it ran, as by its queue"};
    }

    /// A program that saves its work when it is told to stop exits with 0, and its job succeeds.
    [[nodiscard]] std::optional<Failure> disturbance(bool done) const {
        if (layout->any_decides && is_decided()) {
            return std::nullopt;
        }
        for (const Pod& pod : *pods) {
            const auto disruption = disruption_of(pod);
            if (disruption && (!done || (has_succeeded(pod) && is_rank(pod)))) {
                return disruption;
            }
        }
        return deletion(*pods, witness, done);
    }

    /// Whether a pod has crashed that the job's controller restarts, or does not look at.
    [[nodiscard]] bool outlives_a_crash(bool done) const {
        return strict && count([&](const Pod& pod) {
                             return (pod.crashed || pod.failed) && !pod.cut_short &&
                                    (is_rank(pod) ? kind->always_restarts : !done);
                         }) > 0;
    }

    /// Whether only sidecars keep the job from its end.
    [[nodiscard]] bool is_held() const {
        const auto held = [](const Pod& pod) { return !pod.sidecars.empty(); };
        if (count([&](const Pod& pod) {
                return held(pod) && ((strict && pod.crashed) || pod.is(Part::initializer));
            }) > 0) {
            return true;
        }
        auto deciding = *pods | std::views::filter(&Pod::decides);
        return std::ranges::any_of(deciding, held) && std::ranges::all_of(deciding, has_succeeded);
    }

    /// Whether only its controller has yet to say that it has ended.
    [[nodiscard]] bool is_spent() const {
        const std::size_t ranks = count(is_rank);
        return ranks > 0 && ranks >= layout->ranks() && ranks == count([&](const Pod& pod) {
                                                            return is_rank(pod) && pod.over &&
                                                                   (strict || !pod.failed);
                                                        });
    }

    void infer_end(JobStatus& status) const {
        for (const Pod& pod : *pods) {
            if (!pod.is(Part::server)) {
                std::ranges::copy_if(
                    pod.sidecars, std::back_inserter(status.held_by),
                    [&](const std::string& name) { return !has(status.held_by, name); });
            }
        }
        const bool decided = is_decided();
        if (count([&](const Pod& pod) {
                return (pod.crashed || pod.failed) && (is_rank(pod) || !decided);
            }) > 0) {
            status.failure = cause(false);
        } else if (count(is_rank) < layout->ranks()) {
            status.failure = {Reason::cannot_start,
                              "the job's other pods wait for a sidecar that never exits: " +
                                  join(status.held_by, ", ")};
        }
    }

    /// A pod whose sidecar has crashed goes on holding its resources, and its job does not end.
    bool judge_sidecars(Sighting& sighting) const {
        for (const Pod& pod : *pods) {
            const auto helper = pod.over || pod.finished ? std::nullopt : failed_helper(pod);
            if (helper && helper->is_sidecar && !disruption_of(pod)) {
                sighting.status.failure = helper->failure;
                sighting.status.held_by = {helper->container};
                sighting.inferred = true;
                return true;
            }
        }
        return false;
    }

    bool judge(Sighting& sighting) const {
        JobStatus& status = sighting.status;
        const bool succeeded = true_condition(*job, kind->success) != nullptr;
        const bool done = succeeded || (kind->deletes_pods_on_failure && is_decided());
        status.failure = preemption(done);
        if (status.failure) {
            // Kueue stops a job in the same way when it reaches this limit.
            if ((*job)["metadata"]["labels"].has("kueue.x-k8s.io/max-exec-time-seconds")) {
                sighting.wait.ask = ask_queue(*job, true);
            }
            return true;
        }
        // An elastic job can show both ends at once, and then one of its ranks did crash.
        const Json* failed = true_condition(*job, "Failed");
        // A Job says this while it deletes its pods, and with them their logs.
        failed = failed != nullptr ? failed : true_condition(*job, "FailureTarget");
        if (failed != nullptr) {
            status.failure = explain(*failed);
            return true;
        }
        if (const auto loss = strict ? disturbance(done) : std::nullopt) {
            status.failure = done ? loss : cause(false);
            sighting.inferred = !succeeded && std::ranges::none_of(*pods, [](const Pod& pod) {
                return disruption_of(pod).has_value();
            });
        } else if (outlives_a_crash(done || is_decided())) {
            status.failure = cause(false).value_or(Failure{
                Reason::exit_code, "one of the job's containers crashed and was restarted"});
            sighting.inferred = !succeeded;
        } else {
            sighting.inferred = !succeeded && (is_held() || is_spent());
            if (sighting.inferred) {
                infer_end(status);
            }
            return succeeded || sighting.inferred || (strict && judge_sidecars(sighting));
        }
        if (!succeeded && outlives_a_crash(false)) {
            status.held_by = {"its controller"};
        }
        return true;
    }
};

} // namespace

std::optional<Failure> silence(const std::vector<Pod>& pods) {
    const auto pod = std::ranges::find_if(
        pods, [](const Pod& one) { return one.out_of_touch && !one.finished; });
    if (pod == pods.end()) {
        return std::nullopt;
    }
    return Failure{Reason::lost,
                   fmt::format("the node of pod {} has stopped reporting", pod->name)};
}

bool judge(const Kind& kind, const Json& job, const Layout& layout, const std::vector<Pod>& pods,
           const std::string& witness, Sighting& sighting) {
    return Judge{&kind, &job, &layout, &pods, keeps_overrides(kind, job), witness}.judge(sighting);
}

} // namespace ztune::kube
