#include "metrics/evaluate_run.hpp"
#include "platform/kubernetes/pending_reason.hpp"
#include "platform/kubernetes/pod_log.hpp"
#include "support/pods.hpp"
#include "support/test.hpp"

using namespace ztune;
using namespace ztune::kube;
using namespace ztune::pods;
using namespace std::chrono_literals;

namespace {

Json pytorch_pod(const std::string& role, int index, const Json& state) {
    Json json;
    json.ensure("/metadata/name") = fmt::format("{}-{}", role, index);
    json.ensure("/metadata/labels/training.kubeflow.org~1replica-type") = role;
    json.ensure("/metadata/labels/training.kubeflow.org~1replica-index") = std::to_string(index);
    json.ensure("/metadata/uid") = "first";
    json.ensure("/spec/containers/0/name") = "pytorch";
    json.ensure("/status/containerStatuses/0") =
        Json::object({{"name", "pytorch"}, {"state", state}});
    return json;
}

/// Returns a snapshot at second 100 of a job with a Master and one Worker. `conditions` has the
/// form "Running=False Failed=True".
KubeJobSnapshot pytorch_snapshot(const std::string& conditions, const std::vector<Json>& pods,
                                 const std::string& backend_state = "") {
    Json job = Json::parse(R"({"metadata": {"uid": "job"}, "spec": {
      "runPolicy": {"cleanPodPolicy": "None"}, "pytorchReplicaSpecs": {
        "Master": {"restartPolicy": "Never"}, "Worker": {"restartPolicy": "Never"}}}})");
    for (const std::string& condition : split(conditions, " ")) {
        const Strings parts = split(condition, "=");
        job.ensure("/status/conditions/-") =
            Json::object({{"type", parts[0]}, {"status", parts[1]}, {"message", "deadline-sweep"}});
    }
    std::vector<const Json*> pointers;
    std::ranges::transform(pods, std::back_inserter(pointers),
                           [](const Json& one) { return &one; });
    return take_snapshot(*find_kind("PyTorchJob"), job, pointers, "", backend_state, Time(1100s));
}

Json on_unreachable_node(const Json& json) {
    return with_fields(json, {{"/status/conditions", R"([
      {"type": "Ready", "status": "False"}, {"type": "ContainersReady", "status": "True"}])"}});
}

} // namespace

TEST_CASE("a job queues until its last rank starts, and only then does its time run") {
    CHECK(pytorch_snapshot("", {}).status.phase == JobStatus::Phase::queued);
    CHECK_FALSE(pytorch_snapshot("Running=True", {pytorch_pod("master", 0, running(1)),
                                                  pytorch_pod("worker", 0, {})})
                    .status.run_time);
    const JobStatus status =
        pytorch_snapshot("Running=True", {pytorch_pod("master", 0, running(1)),
                                          pytorch_pod("worker", 0, running(40))})
            .status;
    CHECK(status.phase == JobStatus::Phase::running);
    CHECK(status.run_time == 60s);
}

TEST_CASE("any true end condition ends a job, whatever its position in the list") {
    const std::vector pods{pytorch_pod("master", 0, ended(1, 9)),
                           pytorch_pod("worker", 0, ended(2, 9))};
    const KubeJobSnapshot done =
        pytorch_snapshot("Succeeded=True Failed=False Running=False", pods);
    CHECK(done.status.phase == JobStatus::Phase::ended);
    CHECK(done.status.run_time == 7s);
    CHECK(describe_failure(done).empty());
    CHECK(pytorch_snapshot("Succeeded=False", pods).status.phase == JobStatus::Phase::running);
    CHECK_FALSE(describe_failure(pytorch_snapshot("Failed=True Succeeded=True", pods)).empty());
    CHECK(pytorch_snapshot("Succeeded=True", {pods[1]}).status.logs_missing);
}

TEST_CASE("a failure is attributed to its root cause, not to the ranks that crashed afterwards") {
    const auto cause = [](const Json& worker) {
        return describe_failure(
            pytorch_snapshot("Failed=True", {pytorch_pod("master", 0, ended(1, 9, 1)), worker}));
    };
    CHECK(cause(pytorch_pod("worker", 0, ended(1, 5, 3))) ==
          "exit_code: pod worker-0 ended with exit code 3");
    CHECK(cause(pytorch_pod("worker", 0, ended(1, 10, 137, "OOMKilled")))
              .starts_with("oom: pod worker-0"));
    Json evicted = pytorch_pod("worker", 0, ended(1, 10, 143));
    evicted.ensure("/status/reason") = "Evicted";
    evicted.ensure("/status/phase") = "Failed";
    CHECK(cause(evicted).starts_with("lost: pod worker-0 was evicted"));
    CHECK(describe_failure(pytorch_snapshot("Failed=True", {})).starts_with("lost"));
}

TEST_CASE("an indexed Job also starts with its last pod, and a missing pod is noticed") {
    const Json job = Json::parse(R"({"spec": {"parallelism": 2, "completions": 2},
      "status": {"conditions": [{"type": "Complete", "status": "True"}]}})");
    const Json early = pytorch_pod("a", 0, ended(1, 14));
    const Json late = pytorch_pod("b", 0, ended(12, 14));
    CHECK(take_snapshot(*find_kind("Job"), job, {&early, &late}, "", "", {}).status.run_time == 2s);
    CHECK(take_snapshot(*find_kind("Job"), job, {&late}, "", "", {}).status.logs_missing);
}

TEST_CASE("run time continues through restarts, but not while a node is unreachable") {
    Json looping = pytorch_pod("master", 0, running(99));
    looping.ensure("/status/containerStatuses/0/restartCount") = 3;
    looping.ensure("/status/startTime") = timestamp_at(10);
    CHECK(pytorch_snapshot("", {looping, pytorch_pod("worker", 0, running(1))}).status.run_time ==
          90s);
    CHECK_FALSE(
        pytorch_snapshot("", {on_unreachable_node(looping), pytorch_pod("worker", 0, running(1))})
            .status.run_time);
}

TEST_CASE("a job does not wait for ever for an unreachable node or for its controller") {
    const Json master = in_phase("Succeeded", pytorch_pod("master", 0, ended(1, 9)));
    CHECK(describe_end(pytorch_snapshot(
              "", {master, on_unreachable_node(pytorch_pod("worker", 0, running(1)))})) ==
          "600 s:  lost");
    CHECK(describe_end(pytorch_snapshot(
              "", {master, in_phase("Succeeded", pytorch_pod("worker", 0, ended(1, 9)))})) ==
          "15 s: ");
    CHECK(describe_end(pytorch_snapshot(
              "", {master, in_phase("Failed", pytorch_pod("worker", 0, ended(1, 9, 1)))})) ==
          "3 s:  exit_code");
    CHECK(describe_end(pytorch_snapshot("", {master})) == "never");
}

TEST_CASE("a pod that the cluster disrupts is lost, however its program exits") {
    const Json master = pytorch_pod("master", 0, running(1));
    const Json worker = pytorch_pod("worker", 0, running(1));
    const std::string backend_state = pytorch_snapshot("", {master, worker}).status.backend_state;
    const Json crashed = pytorch_pod("master", 0, ended(1, 9, 1));
    const auto disrupted = [](const Json& json, const std::string& reason) {
        return with_fields(json, {{"/status/conditions/-",
                                   R"({"type": "DisruptionTarget", "status": "True", "reason": ")" +
                                       reason + "\"}"}});
    };
    const auto stopped = [&](const std::string& reason, const std::string& message) {
        return with_fields(worker, {{"/status/phase", "\"Failed\""},
                                    {"/status/reason", Json(reason).dump()},
                                    {"/status/message", Json(message).dump()}});
    };
    const Json done = pytorch_pod("master", 0, ended(1, 9));
    const Json successor = with_fields(worker, {{"/metadata/uid", "\"second\""}});
    for (const auto& [snapshot, start] : std::vector<std::pair<KubeJobSnapshot, std::string>>{
             {pytorch_snapshot("", {master, deleted(disrupted(worker, "PreemptionByScheduler"))}),
              "lost: pod worker-0 was preempted"},
             {pytorch_snapshot("", {master, deleted(disrupted(worker, "DeletionByTaintManager"))}),
              "lost: pod worker-0 was stopped by the cluster"},
             {pytorch_snapshot(
                  "Succeeded=True",
                  {in_phase("Succeeded", disrupted(done, "TerminationByKubelet")), worker}),
              "lost: pod master-0 was stopped by the cluster"},
             {pytorch_snapshot("Failed=True", {crashed, on_unreachable_node(worker)}),
              "lost: the node of pod worker-0"},
             {pytorch_snapshot("", {master, deleted(worker)}), "lost: pod worker-0 was deleted"},
             {pytorch_snapshot("", {master}, backend_state),
              "lost: pod worker-0 was evicted or deleted"},
             {pytorch_snapshot("Failed=True", {crashed}), "lost: one of the job's pods"},
             {pytorch_snapshot("Failed=True", {crashed, successor}, backend_state),
              "lost: pod worker-0"},
             {pytorch_snapshot("Succeeded=True", {done, successor}, backend_state),
              "lost: pod worker-0"},
             {pytorch_snapshot("Succeeded=True", {deleted(done), worker}),
              "lost: pod master-0 was deleted"},
             {pytorch_snapshot("Failed=True", {crashed, stopped("OutOfcpu", "")}),
              "lost: pod worker-0 was stopped"},
             {pytorch_snapshot("Failed=True",
                               {crashed, pytorch_pod("worker", 0, ended(1, 9, 255, "Unknown"))}),
              "lost: pod worker-0 was lost"},
             {pytorch_snapshot(
                  "Failed=True",
                  {crashed, stopped("Evicted", "Usage of EmptyDir volume exceeds the limit")}),
              "exit_code: pod worker-0 was evicted"}}) {
        CAPTURE(start, describe_failure(snapshot));
        CHECK(describe_failure(snapshot).starts_with(start));
    }
    // An eviction that is only announced changes nothing, nor does deleting a finished pod.
    CHECK(
        describe_failure(pytorch_snapshot("", {master, disrupted(worker, "PreemptionByScheduler")}))
            .empty());
    CHECK(describe_failure(
              pytorch_snapshot("", {master, deleted(pytorch_pod("worker", 0, ended(1, 3)))},
                               backend_state))
              .empty());
    CHECK(describe_failure(pytorch_snapshot("Succeeded=True", {done}, backend_state)).empty());
}

TEST_CASE("the pods that a Job deletes after a crash do not make the crash a loss") {
    const Json job = Json::parse(R"({"spec": {"parallelism": 2, "backoffLimit": 0,
      "template": {"spec": {"restartPolicy": "Never"}}}})");
    const Json crashed = pytorch_pod("a", 0, ended(1, 5, 3));
    const Json other = deleted(pytorch_pod("b", 0, ended(1, 5, 143)));
    CHECK(describe_failure(take_snapshot(*find_kind("Job"), job, {&crashed, &other}, "", "", {})) ==
          "exit_code: pod a-0 ended with exit code 3");
}

TEST_CASE("a sidecar delays a job's end only briefly, and adds no run time") {
    const Json master = with_sidecar(pytorch_pod("master", 0, ended(1, 8)));
    const Json worker = with_sidecar(pytorch_pod("worker", 0, ended(1, 8)));
    CHECK(pytorch_snapshot("", {master, worker}).status.run_time == 7s);
    CHECK(describe_end(pytorch_snapshot("", {master, worker})) == "15 s: proxy");
    CHECK(describe_end(pytorch_snapshot("", {pytorch_pod("master", 0, running(1)), worker})) ==
          "never");
    CHECK(describe_end(
              pytorch_snapshot("", {pytorch_pod("master", 0, running(1)),
                                    with_sidecar(pytorch_pod("worker", 0, ended(1, 8, 2)))})) ==
          "3 s: proxy exit_code");
}

TEST_CASE("a pending job fails only if its wait will not end by itself") {
    const auto of_container = [](const std::string& reason, const std::string& message) {
        const Json state =
            Json::object({{"waiting", Json::object({{"reason", reason}, {"message", message}})}});
        return pytorch_snapshot("", {pytorch_pod("master", 0, {}), pytorch_pod("worker", 0, state)})
            .pending.severity;
    };
    CHECK(of_container("InvalidImageName", "") == Severity::fatal);
    CHECK(of_container("ErrImagePull", "not found") == Severity::blocked);
    CHECK(of_container("ErrImagePull", "pull QPS exceeded") == Severity::normal);
    CHECK(of_container("ContainerCreating", "") == Severity::normal);

    const auto of_events = [](const std::vector<Strings>& events) {
        return parse_pending_reason({}, event_list(events)).severity;
    };
    const Strings no_secret{"FailedMount", R"(secret "gone" not found)"};
    CHECK(of_events({{"FailedCreate", "denied: leader pod not yet scheduled"}}) ==
          Severity::normal);
    CHECK(of_events({{"MPIJobFailed", "worker pod created failed: is forbidden"}}) ==
          Severity::blocked);
    CHECK(of_events({{"FailedMount", R"(volume "ztune-files" : configmap "s" not found)"}}) ==
          Severity::normal);
    CHECK(of_events({no_secret}) == Severity::blocked);
    CHECK(of_events({no_secret, {"Pulling", "a large image"}}) == Severity::normal);
    CHECK(of_events({{"FailedCreate", "is forbidden: violates PodSecurity"}}) == Severity::blocked);
    CHECK(of_events({{"FailedCreate", "is forbidden: exceeded quota: gpus"}}) == Severity::normal);
}

TEST_CASE("a job whose pull failed once waits for the retry to finish") {
    const Json state = Json::parse(R"({"waiting": {"reason": "ImagePullBackOff"}})");
    const KubeJobSnapshot snapshot =
        pytorch_snapshot("", {pytorch_pod("master", 0, state), pytorch_pod("worker", 0, {})});
    CHECK(describe_end(snapshot, {{"Pulling", ""}, {"Failed", ""}}) == "30 s:  cannot_start");
    CHECK(describe_end(snapshot, {{"Failed", ""}, {"Pulling", ""}}) == "never");
}

TEST_CASE("a log on an unreachable node is abandoned, but later if it may hold a result") {
    const auto seconds_until_cut_off = [](int status, bool unfinished) {
        LogRetryPolicy attempts;
        int second = 0;
        while (second < 1000 &&
               attempts.classify({status, {}, Fault{}, {}}, {"main", true, unfinished, false},
                                 Clock::time_point(second * 1s)) ==
                   LogRetryPolicy::Outcome::fault) {
            ++second;
        }
        return second;
    };
    CHECK(seconds_until_cut_off(500, true) == 4);
    CHECK(seconds_until_cut_off(500, false) == 300);
    CHECK(seconds_until_cut_off(503, true) == 1000);
}

TEST_CASE("a job that succeeded has no value from a rank that crashed, or with rank 0 gone") {
    const auto result = [](const std::vector<Json>& pods, const Strings& texts) {
        Spec spec;
        spec.objective.pattern = {"v={number}"};
        const JobStatus status = pytorch_snapshot("Succeeded=True", pods).status;
        std::vector<ParsedLog> logs;
        for (const std::string& text : texts) {
            LogReader reader(spec);
            reader.feed(text);
            logs.push_back(reader.finish());
            logs.back().stream = status.streams.at(logs.size() - 1).name;
        }
        JobOutcome job;
        job.failure = status.failure;
        job.logs_missing = status.logs_missing;
        job.streams = status.streams;
        const RunResult run = evaluate_run(spec, {}, job, logs);
        const std::size_t warnings = run.caveats.size();
        const auto& failure = run.failure;
        return failure ? std::string(name_of(failure->reason))
                       : fmt::format("{} with {} warnings", run.value.value_or(0), warnings);
    };
    const Json master = pytorch_pod("master", 0, ended(1, 3));
    Json crashed = pytorch_pod("worker", 0, ended(1, 7, 1));
    crashed.ensure("/status/phase") = "Failed";
    CHECK(result({master, crashed}, {"", "v=2"}) == "exit_code");
    CHECK(result({master, crashed}, {"v=1", "v=2"}) == "1 with 1 warnings");
    CHECK(result({pytorch_pod("master", 0, ended(1, 9)), crashed}, {"v=1", "v=2"}) == "exit_code");
    CHECK(result({pytorch_pod("worker", 0, ended(1, 3))}, {"v=2"}) == "lost");
    CHECK(result({master}, {"v=1"}) == "1 with 0 warnings");
}

TEST_CASE("logs come in rank order, whatever the order of the list") {
    const KubeJobSnapshot snapshot =
        pytorch_snapshot("", {pytorch_pod("worker", 10, {}), pytorch_pod("worker", 2, {}),
                              pytorch_pod("master", 0, {})});
    Strings names;
    std::ranges::transform(snapshot.status.streams, std::back_inserter(names), &LogStream::name);
    CHECK(names == Strings{"master-0", "worker-2", "worker-10"});
}
