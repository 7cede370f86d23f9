#include "platform/kubernetes/clone.hpp"
#include "platform/kubernetes/pending_reason.hpp"
#include "support/pods.hpp"
#include "support/test.hpp"

using namespace ztune;
using namespace ztune::kube;
using namespace ztune::pods;

namespace {

/// Returns a snapshot of a trial's job, named `j`, that has no pods.
KubeJobSnapshot podless_snapshot(const std::string& kind, const std::string& spec,
                                 const std::string& labels = "{}",
                                 const std::string& backend_state = "") {
    Json job = Json::object({{"kind", kind}, {"spec", Json::parse(spec)}});
    job.ensure("/metadata") = Json::object({{"name", "j"},
                                            {"uid", "u"},
                                            {"creationTimestamp", timestamp_at(0)},
                                            {"labels", Json::parse(labels)}});
    return take_snapshot(kind_of(job), job, {}, "", backend_state, Time(1100s));
}

KubeJobSnapshot queued_snapshot(const std::string& backend_state = "") {
    return podless_snapshot("Job", R"({"suspend": true})", R"({"kueue.x-k8s.io/queue-name": "q",
               "kueue.x-k8s.io/max-exec-time-seconds": "9"})",
                            backend_state);
}

Json workload(const std::string& type, const std::string& status, const std::string& message) {
    Json list;
    list.ensure("/items/0/status/conditions/0") =
        Json::object({{"type", type}, {"status", status}, {"message", message}});
    return list;
}

} // namespace

TEST_CASE("a creation error is found among the other events of each attempt") {
    const Strings refusal{"FailedCreatePod", "Error creating: is forbidden: violates PodSecurity"};
    const Strings noise{"SetPodTemplateRestartPolicy", "Restart policy in pod template"};
    const auto wait = [](const std::vector<Strings>& events) {
        return parse_pending_reason({}, event_list(events));
    };
    CHECK(wait({refusal, noise}).severity == Severity::blocked);
    CHECK(wait({{"SuccessfulCreatePod", ""}, refusal, noise}).severity == Severity::blocked);
    CHECK(wait({refusal, {"SuccessfulCreatePod", ""}}).severity == Severity::normal);
    CHECK(wait({refusal, {"Stopped", "Preempted"}}).severity == Severity::normal);
    CHECK(parse_pending_reason({"", Time(1002s)}, event_list({refusal, noise})).severity ==
          Severity::normal);
}

TEST_CASE("an MPIJob's creation error is shown rather than its event without a cause") {
    const PendingReason wait =
        parse_pending_reason({}, event_list({{"MPIJobFailed", "worker pod created failed: denied"},
                                             {"FailedCreatePod", "Created worker pod: "},
                                             {"ServiceAccount is exist", "ServiceAccount: j"}}));
    CHECK(wait.message == "MPIJobFailed: worker pod created failed: denied");
    CHECK(wait.severity == Severity::blocked);
}

TEST_CASE("events are queried for a JobSet or TrainJob that cannot create its children") {
    const auto outcome = [](const KubeJobSnapshot& snapshot, const std::string& selector,
                            const std::string& reason) {
        StatusDebouncer debouncer;
        debouncer.update(snapshot, {});
        for (const PendingQuery& query : debouncer.due_queries(Clock::time_point(3s))) {
            debouncer.handle_response(query, query.selector == selector
                                                 ? event_list({{reason, "Job.batch is invalid"}})
                                                 : Json());
        }
        debouncer.update(snapshot, Clock::time_point(3s));
        const JobStatus status =
            debouncer.update(snapshot, Clock::time_point(33s)).value_or(JobStatus{});
        return status.failure && status.failure->reason == FailureReason::cannot_start &&
               contains(status.failure->message, reason);
    };
    const KubeJobSnapshot set =
        podless_snapshot("JobSet", R"({"replicatedJobs": [{"name": "w"}]})");
    CHECK(outcome(set, "involvedObject.uid=u", "JobCreationFailed"));
    const KubeJobSnapshot train = podless_snapshot("TrainJob", "{}");
    CHECK(outcome(train, "involvedObject.uid=u", "TrainJobResourcesCreationFailed"));
    CHECK(outcome(train, "involvedObject.kind=JobSet,involvedObject.name=j", "JobCreationFailed"));
}

TEST_CASE("a suspended job whose Workload is finished or deactivated cannot start") {
    CHECK(describe_end(queued_snapshot(), {{"CreatedWorkload", ""}}) == "never");
    CHECK(describe_end(queued_snapshot(), {{"FinishedWorkload", ""}, {"Other", ""}}) ==
          "4 s:  cannot_start");
    CHECK(describe_end(podless_snapshot("Job", "{}"), {{"FinishedWorkload", ""}}) == "never");
    const Strings deactivated{"Stopped", "The workload is deactivated"};
    CHECK(describe_end(queued_snapshot(), {deactivated}) == "34 s:  cannot_start");
    CHECK(describe_end(queued_snapshot(),
                       {deactivated, {"Started", ""}, {"Stopped", "Preempted"}}) == "never");
}

TEST_CASE("a Workload's reason is shown, and a queue that does not exist blocks the job") {
    const Json full = workload("QuotaReserved", "False", "insufficient unused quota");
    CHECK(parse_pending_reason({.selector = "", .is_for_workloads = true}, full).message ==
          "Kueue says: insufficient unused quota");
    CHECK(describe_end(queued_snapshot(), {}, full) == "never");
    CHECK(describe_end(queued_snapshot(), {},
                       workload("QuotaReserved", "False", "LocalQueue q doesn't exist")) ==
          "34 s:  cannot_start");
}

TEST_CASE("a job that Kueue stops at its maximum execution time has timed out") {
    const KubeJobSnapshot stopped = queued_snapshot("pod=uid");
    const Strings out_of_time{
        "Stopped", "The workload is deactivated due to exceeding the maximum execution time"};
    CHECK(describe_end(stopped, {out_of_time}) == "1 s:  timeout");
    CHECK(describe_end(queued_snapshot(), {out_of_time}) == "4 s:  timeout");
    CHECK(describe_end(stopped, {{"Stopped", "Preempted to accommodate a workload"}}) ==
          "3 s:  lost");
}
