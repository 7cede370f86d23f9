#include "backend/kubernetes/clone.hpp"
#include "backend/kubernetes/events.hpp"
#include "support/pods.hpp"
#include "support/test.hpp"

using namespace ztune;
using namespace ztune::kube;
using namespace ztune::pods;
using Outlook = Wait::Outlook;

namespace {

/// A trial's job, named `j`, that has no pods.
Sighting see(const std::string& kind, const std::string& spec, const std::string& labels = "{}",
             const std::string& witness = "") {
    Json job = Json::object({{"kind", kind}, {"spec", Json::parse(spec)}});
    job.make("/metadata") = Json::object({{"name", "j"},
                                          {"uid", "u"},
                                          {"creationTimestamp", at(0)},
                                          {"labels", Json::parse(labels)}});
    return sight(kind_of(job), job, {}, "", witness, Time(1100s));
}

Sighting in_queue(const std::string& witness = "") {
    return see("Job", R"({"suspend": true})", R"({"kueue.x-k8s.io/queue-name": "q",
               "kueue.x-k8s.io/max-exec-time-seconds": "9"})",
               witness);
}

Json workload(const std::string& type, const std::string& status, const std::string& message) {
    Json list;
    list.make("/items/0/status/conditions/0") =
        Json::object({{"type", type}, {"status", status}, {"message", message}});
    return list;
}

} // namespace

TEST_CASE("a refusal is found among the other events that each attempt brings") {
    const Strings refusal{"FailedCreatePod", "Error creating: is forbidden: violates PodSecurity"};
    const Strings noise{"SetPodTemplateRestartPolicy", "Restart policy in pod template"};
    const auto wait = [](const std::vector<Strings>& events) {
        return wait_in({}, events_of(events));
    };
    CHECK(wait({refusal, noise}).outlook == Outlook::blocked);
    CHECK(wait({{"SuccessfulCreatePod", ""}, refusal, noise}).outlook == Outlook::blocked);
    CHECK(wait({refusal, {"SuccessfulCreatePod", ""}}).outlook == Outlook::open);
    CHECK(wait({refusal, {"Stopped", "Preempted"}}).outlook == Outlook::open);
    CHECK(wait_in({"", Time(1002s)}, events_of({refusal, noise})).outlook == Outlook::open);
}

TEST_CASE("an MPIJob's refusal is shown, and not its event without a cause") {
    const Wait wait = wait_in({}, events_of({{"MPIJobFailed", "worker pod created failed: denied"},
                                             {"FailedCreatePod", "Created worker pod: "},
                                             {"ServiceAccount is exist", "ServiceAccount: j"}}));
    CHECK(wait.why == "MPIJobFailed: worker pod created failed: denied");
    CHECK(wait.outlook == Outlook::blocked);
}

TEST_CASE("a JobSet or TrainJob that cannot create its children is asked why") {
    const auto outcome = [](const Sighting& sighting, const std::string& selector,
                            const std::string& reason) {
        Follower follower;
        follower.see(sighting, {});
        for (const Query& query : follower.questions(Clock::time_point(3s))) {
            follower.hear(query, query.selector == selector
                                     ? events_of({{reason, "Job.batch is invalid"}})
                                     : Json());
        }
        follower.see(sighting, Clock::time_point(3s));
        const JobStatus status =
            follower.see(sighting, Clock::time_point(33s)).value_or(JobStatus{});
        return status.failure && status.failure->reason == Reason::cannot_start &&
               contains(status.failure->message, reason);
    };
    const Sighting set = see("JobSet", R"({"replicatedJobs": [{"name": "w"}]})");
    CHECK(outcome(set, "involvedObject.uid=u", "JobCreationFailed"));
    const Sighting train = see("TrainJob", "{}");
    CHECK(outcome(train, "involvedObject.uid=u", "TrainJobResourcesCreationFailed"));
    CHECK(outcome(train, "involvedObject.kind=JobSet,involvedObject.name=j", "JobCreationFailed"));
}

TEST_CASE("a suspended job whose Workload is finished or deactivated cannot start") {
    CHECK(end_of(in_queue(), {{"CreatedWorkload", ""}}) == "never");
    CHECK(end_of(in_queue(), {{"FinishedWorkload", ""}, {"Other", ""}}) == "4 s:  cannot_start");
    CHECK(end_of(see("Job", "{}"), {{"FinishedWorkload", ""}}) == "never");
    const Strings deactivated{"Stopped", "The workload is deactivated"};
    CHECK(end_of(in_queue(), {deactivated}) == "34 s:  cannot_start");
    CHECK(end_of(in_queue(), {deactivated, {"Started", ""}, {"Stopped", "Preempted"}}) == "never");
}

TEST_CASE("a Workload's reason is shown, and a queue that does not exist is no wait") {
    const Json full = workload("QuotaReserved", "False", "insufficient unused quota");
    CHECK(wait_in({.selector = "", .is_for_workloads = true}, full).why ==
          "Kueue says: insufficient unused quota");
    CHECK(end_of(in_queue(), {}, full) == "never");
    CHECK(
        end_of(in_queue(), {}, workload("QuotaReserved", "False", "LocalQueue q doesn't exist")) ==
        "34 s:  cannot_start");
}

TEST_CASE("a job that Kueue stops at its maximum execution time has timed out") {
    const Sighting stopped = in_queue("pod=uid");
    const Strings out_of_time{
        "Stopped", "The workload is deactivated due to exceeding the maximum execution time"};
    CHECK(end_of(stopped, {out_of_time}) == "1 s:  timeout");
    CHECK(end_of(in_queue(), {out_of_time}) == "4 s:  timeout");
    CHECK(end_of(stopped, {{"Stopped", "Preempted to accommodate a workload"}}) == "3 s:  lost");
}
