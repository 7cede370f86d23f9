#include "platform/kubernetes/clone.hpp"
#include "platform/kubernetes/deadline.hpp"
#include "support/pods.hpp"
#include "support/test.hpp"

using namespace ztune;
using namespace ztune::kube;
using namespace ztune::pods;

namespace {

/// Returns a trial's job with a timeout of 10 s, so that its pods' deadline is at second 100.
Json job_with_timeout(const std::string& kind, const std::string& spec, bool failed = true) {
    Json job = Json::object({{"kind", kind}, {"spec", Json::parse(spec)}});
    job.ensure("/metadata") = Json::object({{"name", "j"}, {"uid", "u"}});
    apply_trial_overrides(kind_of(job), job, {});
    set_deadlines(kind_of(job), job, 10s, {});
    if (failed) {
        job.ensure("/status/conditions/-") =
            Json::object({{"type", "Failed"},
                          {"status", "True"},
                          {"reason", "DeadlineExceeded"},
                          {"lastTransitionTime", timestamp_at(100)}});
    }
    return job;
}

Json timed_pytorch_job(bool failed = true) {
    return job_with_timeout("PyTorchJob",
                            R"({"pytorchReplicaSpecs": {"Master": {}, "Worker": {}}})", failed);
}

/// Returns a pod that started on its node at second 0.
Json scheduled_pod(const std::string& role, const Json& state) {
    Json json;
    json.ensure("/metadata") = Json::object({{"name", role}, {"uid", role}});
    json.ensure("/metadata/labels/training.kubeflow.org~1replica-type") = role;
    json.ensure("/metadata/labels/training.kubeflow.org~1job-role") = role;
    json.ensure("/spec") = Json::parse(R"({"nodeName": "n", "activeDeadlineSeconds": 100,
      "restartPolicy": "Never", "containers": [{"name": "pytorch"}]})");
    json.ensure("/status/startTime") = timestamp_at(0);
    json.ensure("/status/containerStatuses/0") =
        Json::object({{"name", "pytorch"}, {"state", state}});
    return json;
}

Json without_node(Json json) {
    json.erase_at("/spec/nodeName");
    json.erase("status");
    return json;
}

Json expired(const Json& json) {
    return with_fields(in_phase("Failed", json), {{"/status/reason", "\"DeadlineExceeded\""}});
}

/// Returns the state of a container that never ran, as the kubelet shows it after the pod is
/// killed.
Json never_ran() {
    return Json::parse(R"({"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown"}})");
}

Json with_init(Json json, const std::string& name, const Json& state) {
    json.ensure("/spec/initContainers/0/name") = name;
    json.ensure("/status/initContainerStatuses/0") =
        Json::object({{"name", name}, {"state", state}});
    return json;
}

Json with_crashing_proxy(const Json& json, int restarts, int seconds = 1) {
    return with_fields(
        with_init(json, "proxy", Json::parse(R"({"waiting": {}})")),
        {{"/spec/initContainers/0/restartPolicy", "\"Always\""},
         {"/status/initContainerStatuses/0/restartCount", std::to_string(restarts)},
         {"/status/initContainerStatuses/0/lastState", ended(5 - seconds, 5, 1).dump()}});
}

KubeJobSnapshot expiry_snapshot(const Json& job, const std::vector<Json>& pods, int second = 500,
                                const std::string& backend_state = "") {
    std::vector<const Json*> pointers;
    std::ranges::transform(pods, std::back_inserter(pointers),
                           [](const Json& one) { return &one; });
    return take_snapshot(kind_of(job), job, pointers, "", backend_state,
                         Time(1000s + (second * 1s)));
}

bool is_submitted_again(const KubeJobSnapshot& snapshot) {
    const auto status = StatusDebouncer().update(snapshot, {});
    return status && status->phase == JobStatus::Phase::queued && status->over_quota;
}

} // namespace

TEST_CASE("a pod's deadline is a timeout only if the trial has had all its time") {
    const auto started_at = [](int second, int code) {
        return expiry_snapshot(timed_pytorch_job(),
                               {expired(scheduled_pod("master", ended(1, 101, code))),
                                expired(scheduled_pod("worker", ended(second, 101, code)))});
    };
    CHECK(describe_failure(started_at(90, 137)).starts_with("timeout: still running after 10"));
    CHECK(describe_failure(started_at(2, 0)).starts_with("timeout"));
    CHECK(started_at(90, 137).start_allowance == 0s);
    CHECK(describe_failure(started_at(95, 137)).starts_with("lost: it took 1m35s to start"));
    CHECK(started_at(95, 137).start_allowance == 190s);
}

TEST_CASE("a rank that crashes while another is being stopped at its deadline is not the cause") {
    const Json crashed = in_phase("Failed", scheduled_pod("worker", ended(95, 101, 1)));
    CHECK(describe_failure(expiry_snapshot(timed_pytorch_job(),
                                           {scheduled_pod("master", running(1)), crashed}, 102))
              .starts_with("lost: it took"));
}

TEST_CASE("a deadline does not change how a job had already ended") {
    const Json lingering = expired(scheduled_pod("worker", ended(1, 101, 137)));
    Json job = timed_pytorch_job();
    job.ensure("/status/conditions/0/lastTransitionTime") = timestamp_at(6);
    job.ensure("/status/conditions/0/reason") = "PyTorchJobFailed";
    CHECK(describe_failure(expiry_snapshot(
              job, {in_phase("Failed", scheduled_pod("master", ended(1, 5, 3))), lingering})) ==
          "exit_code: pod master ended with exit code 3");

    job.ensure("/status/conditions/0/type") = "Succeeded";
    const KubeJobSnapshot done = expiry_snapshot(
        job, {in_phase("Succeeded", scheduled_pod("master", ended(1, 5))), lingering});
    CHECK(describe_end(done) == "15 s: ");
    CHECK(done.status.run_time == 4s);
    CHECK_FALSE(done.status.streams.at(1).crash);

    const auto held = [](const std::string& role) {
        return with_fields(expired(with_sidecar(scheduled_pod(role, ended(1, 5)))),
                           {{"/status/containerStatuses/1/state", ended(1, 101, 137).dump()}});
    };
    CHECK(describe_end(expiry_snapshot(timed_pytorch_job(), {held("master"), held("worker")})) ==
          "15 s: proxy");
}

TEST_CASE("a deadline that expires before the job starts counts as queue time") {
    const Json first = expired(scheduled_pod("master", ended(1, 101, 137)));
    const KubeJobSnapshot slow = expiry_snapshot(
        timed_pytorch_job(), {first, expired(scheduled_pod("worker", never_ran()))});
    CHECK(is_submitted_again(slow));
    CHECK(slow.start_allowance == 200s);

    const KubeJobSnapshot no_node =
        expiry_snapshot(timed_pytorch_job(), {first, without_node(scheduled_pod("worker", {}))});
    CHECK(is_submitted_again(no_node));
    CHECK(no_node.start_allowance == 0s);
}

TEST_CASE("a pod's own deadline is a timeout, unless it ran out while another pod had no node") {
    const auto own = [](const Json& json) {
        return with_fields(expired(json), {{"/spec/activeDeadlineSeconds", "8"}});
    };
    const Json first = own(scheduled_pod("master", ended(1, 9, 137)));
    CHECK(describe_failure(
              expiry_snapshot(timed_pytorch_job(), {first, scheduled_pod("worker", running(2))}))
              .starts_with("timeout"));
    CHECK(
        describe_failure(expiry_snapshot(timed_pytorch_job(), {first, scheduled_pod("worker", {})}))
            .starts_with("timeout"));
    CHECK(is_submitted_again(
        expiry_snapshot(timed_pytorch_job(), {first, without_node(scheduled_pod("worker", {}))})));
}

TEST_CASE("ztune enforces the base job's deadline from the job's start") {
    const Json job = job_with_timeout("Job", R"({"activeDeadlineSeconds": 5})", false);
    CHECK(describe_end(expiry_snapshot(job, {without_node(scheduled_pod("", {}))})) == "never");
    CHECK(describe_end(expiry_snapshot(job, {scheduled_pod("", running(50))}, 55)) == "never");
    CHECK(describe_failure(expiry_snapshot(job, {scheduled_pod("", running(50))}, 57))
              .starts_with("timeout: the job's own"));
}

TEST_CASE("a deadline that deletes the pods is evaluated from earlier snapshots") {
    const std::string spec = R"({"runtimePatches": [], "trainer": {"numNodes": 1}})";
    const Json live =
        with_fields(scheduled_pod("", running(3)),
                    {{"/metadata/labels/jobset.sigs.k8s.io~1replicatedjob-name", "\"node\""}});
    const std::string backend_state =
        expiry_snapshot(job_with_timeout("TrainJob", spec, false), {live}, 4).status.backend_state;
    CHECK(describe_failure(
              expiry_snapshot(job_with_timeout("TrainJob", spec), {}, 500, backend_state))
              .starts_with("timeout"));

    const KubeJobSnapshot gone = expiry_snapshot(job_with_timeout("TrainJob", spec), {});
    CHECK(describe_end(gone) == "0 s:  lost");
    StatusDebouncer debouncer;
    debouncer.update(expiry_snapshot(job_with_timeout("TrainJob", spec, false), {}), {});
    CHECK(debouncer.update(gone, Clock::time_point(1s)).value_or(JobStatus{}).over_quota);
}

TEST_CASE("a Worker that times out waiting for its Master counts as queue time") {
    Json job = timed_pytorch_job();
    job.ensure("/status/conditions/0/lastTransitionTime") = timestamp_at(51);
    const Json gave_up =
        in_phase("Failed", with_init(scheduled_pod("worker", {}), "init-pytorch", ended(1, 50, 1)));
    const KubeJobSnapshot no_node =
        expiry_snapshot(job, {without_node(scheduled_pod("master", {})), gave_up}, 60);
    CHECK(is_submitted_again(no_node));
    CHECK(no_node.leader_wait_pod.empty());
    for (const Json& state : {Json(), running(48), running(55)}) {
        const KubeJobSnapshot slow =
            expiry_snapshot(job, {scheduled_pod("master", state), gave_up}, 60);
        CHECK(is_submitted_again(slow));
        CHECK(slow.leader_wait_pod == "worker");
    }
    // Here the Master's name does not resolve, so another attempt would fail too.
    job.ensure("/status/conditions/0/reason") = "PyTorchJobFailed";
    check_contains(
        describe_failure(expiry_snapshot(job, {scheduled_pod("master", running(2)), gave_up}, 60)),
        "init-pytorch");
}

TEST_CASE("a program that times out waiting for another pod counts as queue time") {
    const auto outcome = [](const std::string& kind, const Json& crash, std::vector<Json> others) {
        const std::string spec = kind == "Job"
                                     ? R"({"parallelism": 2, "completions": 2})"
                                     : R"({"pytorchReplicaSpecs": {"Master": {}, "Worker": {}}})";
        Json job = job_with_timeout(kind, spec);
        job.ensure("/status/conditions/0/reason") = "BackoffLimitExceeded";
        job.ensure("/status/conditions/0/lastTransitionTime") = timestamp_at(700);
        others.push_back(in_phase("Failed", scheduled_pod("master", crash)));
        for (Json& one : others) {
            one.erase_at("/spec/activeDeadlineSeconds");
        }
        const KubeJobSnapshot snapshot = expiry_snapshot(job, others, 710);
        return is_submitted_again(snapshot) ? "again"
                                            : split(describe_failure(snapshot), ":").at(0);
    };
    const Json pending = without_node(scheduled_pod("worker", {}));
    const Json gave_up = ended(1, 602, 1);
    for (const std::string kind : {"PyTorchJob", "Job"}) {
        CAPTURE(kind);
        CHECK(outcome(kind, gave_up, {pending}) == "again");
        CHECK(outcome(kind, gave_up, {scheduled_pod("worker", running(650))}) == "again");
        CHECK(outcome(kind, gave_up, {scheduled_pod("worker", running(3))}) == "exit_code");
        CHECK(outcome(kind, ended(1, 20, 1), {pending}) == "exit_code");
        CHECK(outcome(kind, ended(1, 602, 137, "OOMKilled"), {pending}) == "oom");
    }
    CHECK(outcome("Job", gave_up, {}) == "exit_code");
}

TEST_CASE("a failed init container's log is read in place of the program's") {
    Json job = job_with_timeout("Job", "{}");
    job.ensure("/status/conditions/0/reason") = "BackoffLimitExceeded";
    const KubeJobSnapshot snapshot = expiry_snapshot(
        job, {in_phase("Failed", with_init(scheduled_pod("p", {}), "fetch", ended(1, 2, 7)))});
    CHECK(describe_failure(snapshot) ==
          "exit_code: pod p ended with exit code 7 in its container fetch");
    CHECK(snapshot.containers.at("p").name == "fetch");
}

TEST_CASE("a sidecar that keeps crashing ends its trial, and its log is saved") {
    const Json job = job_with_timeout("Job", "{}", false);
    const auto snapshot_of = [&](const Json& json) { return expiry_snapshot(job, {json}, 6); };
    CHECK(describe_end(snapshot_of(with_crashing_proxy(scheduled_pod("p", {}), 2))) == "never");
    const KubeJobSnapshot unstarted = snapshot_of(with_crashing_proxy(scheduled_pod("p", {}), 3));
    CHECK(describe_end(unstarted) == "3 s: proxy exit_code");
    CHECK(unstarted.containers.at("p").name == "proxy");

    const KubeJobSnapshot started =
        snapshot_of(with_crashing_proxy(scheduled_pod("p", running(1)), 3));
    CHECK(describe_end(started) == "3 s: proxy exit_code");
    CHECK(started.containers.at("p").name == "pytorch");
    CHECK(started.containers.at("p.proxy").pod == "p");
    CHECK(describe_end(snapshot_of(with_crashing_proxy(scheduled_pod("p", running(1)), 9, 900))) ==
          "never");

    const auto ordinary = [&](int code) {
        return describe_end(snapshot_of(
            with_fields(with_sidecar(scheduled_pod("p", running(1))),
                        {{"/status/containerStatuses/1/state", ended(1, 2, code).dump()}})));
    };
    CHECK(ordinary(1) == "3 s: proxy exit_code");
    CHECK(ordinary(0) == "never");
}
