#include "backend/kubernetes/clone.hpp"
#include "backend/kubernetes/deadline.hpp"
#include "support/pods.hpp"
#include "support/test.hpp"

using namespace ztune;
using namespace ztune::kube;
using namespace ztune::pods;

namespace {

/// A trial's job with a timeout of 10 s, so that its pods' deadline is at second 100.
Json trial(const std::string& kind, const std::string& spec, bool failed = true) {
    Json job = Json::object({{"kind", kind}, {"spec", Json::parse(spec)}});
    job.make("/metadata") = Json::object({{"name", "j"}, {"uid", "u"}});
    make_trial_safe(kind_of(job), job, {});
    set_deadlines(kind_of(job), job, 10s, {});
    if (failed) {
        job.make("/status/conditions/-") = Json::object({{"type", "Failed"},
                                                         {"status", "True"},
                                                         {"reason", "DeadlineExceeded"},
                                                         {"lastTransitionTime", at(100)}});
    }
    return job;
}

Json pytorch_job(bool failed = true) {
    return trial("PyTorchJob", R"({"pytorchReplicaSpecs": {"Master": {}, "Worker": {}}})", failed);
}

/// A pod that its node took at second 0.
Json pod(const std::string& role, const Json& state) {
    Json json;
    json.make("/metadata") = Json::object({{"name", role}, {"uid", role}});
    json.make("/metadata/labels/training.kubeflow.org~1replica-type") = role;
    json.make("/metadata/labels/training.kubeflow.org~1job-role") = role;
    json.make("/spec") = Json::parse(R"({"nodeName": "n", "activeDeadlineSeconds": 100,
      "restartPolicy": "Never", "containers": [{"name": "pytorch"}]})");
    json.make("/status/startTime") = at(0);
    json.make("/status/containerStatuses/0") =
        Json::object({{"name", "pytorch"}, {"state", state}});
    return json;
}

Json without_node(Json json) {
    json.erase_at("/spec/nodeName");
    json.erase("status");
    return json;
}

Json expired(const Json& json) {
    return with(in_phase("Failed", json), {{"/status/reason", "\"DeadlineExceeded\""}});
}

/// How the kubelet shows a container that never ran, once its pod has been killed.
Json never_ran() {
    return Json::parse(R"({"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown"}})");
}

Json with_init(Json json, const std::string& name, const Json& state) {
    json.make("/spec/initContainers/0/name") = name;
    json.make("/status/initContainerStatuses/0") = Json::object({{"name", name}, {"state", state}});
    return json;
}

Json with_crashing_proxy(const Json& json, int restarts, int seconds = 1) {
    return with(with_init(json, "proxy", Json::parse(R"({"waiting": {}})")),
                {{"/spec/initContainers/0/restartPolicy", "\"Always\""},
                 {"/status/initContainerStatuses/0/restartCount", std::to_string(restarts)},
                 {"/status/initContainerStatuses/0/lastState", ended(5 - seconds, 5, 1).dump()}});
}

Sighting see(const Json& job, const std::vector<Json>& pods, int second = 500,
             const std::string& witness = "") {
    std::vector<const Json*> pointers;
    std::ranges::transform(pods, std::back_inserter(pointers),
                           [](const Json& one) { return &one; });
    return sight(kind_of(job), job, pointers, "", witness, Time(1000s + (second * 1s)));
}

bool is_submitted_again(const Sighting& sighting) {
    const auto status = Follower().see(sighting, {});
    return status && status->phase == JobStatus::Phase::queued && status->over_quota;
}

} // namespace

TEST_CASE("a pod's deadline is a timeout only if the trial has had all its time") {
    const auto started_at = [](int second, int code) {
        return see(pytorch_job(), {expired(pod("master", ended(1, 101, code))),
                                   expired(pod("worker", ended(second, 101, code)))});
    };
    CHECK(failure_of(started_at(90, 137)).starts_with("timeout: still running after 10"));
    CHECK(failure_of(started_at(2, 0)).starts_with("timeout"));
    CHECK(started_at(90, 137).start_allowance == 0s);
    CHECK(failure_of(started_at(95, 137)).starts_with("lost: it took 1m35s to start"));
    CHECK(started_at(95, 137).start_allowance == 190s);
}

TEST_CASE("a rank that crashes while another is being stopped at its deadline is not the cause") {
    const Json crashed = in_phase("Failed", pod("worker", ended(95, 101, 1)));
    CHECK(failure_of(see(pytorch_job(), {pod("master", running(1)), crashed}, 102))
              .starts_with("lost: it took"));
}

TEST_CASE("a deadline does not change how a job had already ended") {
    const Json lingering = expired(pod("worker", ended(1, 101, 137)));
    Json job = pytorch_job();
    job.make("/status/conditions/0/lastTransitionTime") = at(6);
    job.make("/status/conditions/0/reason") = "PyTorchJobFailed";
    CHECK(failure_of(see(job, {in_phase("Failed", pod("master", ended(1, 5, 3))), lingering})) ==
          "exit_code: pod master ended with exit code 3");

    job.make("/status/conditions/0/type") = "Succeeded";
    const Sighting done = see(job, {in_phase("Succeeded", pod("master", ended(1, 5))), lingering});
    CHECK(end_of(done) == "15 s: ");
    CHECK(done.status.run_time == 4s);
    CHECK_FALSE(done.status.streams.at(1).crash);

    const auto held = [](const std::string& role) {
        return with(expired(with_sidecar(pod(role, ended(1, 5)))),
                    {{"/status/containerStatuses/1/state", ended(1, 101, 137).dump()}});
    };
    CHECK(end_of(see(pytorch_job(), {held("master"), held("worker")})) == "15 s: proxy");
}

TEST_CASE("a deadline that runs out before the job starts is time in the queue") {
    const Json first = expired(pod("master", ended(1, 101, 137)));
    const Sighting slow = see(pytorch_job(), {first, expired(pod("worker", never_ran()))});
    CHECK(is_submitted_again(slow));
    CHECK(slow.start_allowance == 200s);

    const Sighting no_node = see(pytorch_job(), {first, without_node(pod("worker", {}))});
    CHECK(is_submitted_again(no_node));
    CHECK(no_node.start_allowance == 0s);
}

TEST_CASE("a pod's own deadline is a timeout, unless it ran out while another pod had no node") {
    const auto own = [](const Json& json) {
        return with(expired(json), {{"/spec/activeDeadlineSeconds", "8"}});
    };
    const Json first = own(pod("master", ended(1, 9, 137)));
    CHECK(
        failure_of(see(pytorch_job(), {first, pod("worker", running(2))})).starts_with("timeout"));
    CHECK(failure_of(see(pytorch_job(), {first, pod("worker", {})})).starts_with("timeout"));
    CHECK(is_submitted_again(see(pytorch_job(), {first, without_node(pod("worker", {}))})));
}

TEST_CASE("ztune enforces the base job's deadline from the job's start") {
    const Json job = trial("Job", R"({"activeDeadlineSeconds": 5})", false);
    CHECK(end_of(see(job, {without_node(pod("", {}))})) == "never");
    CHECK(end_of(see(job, {pod("", running(50))}, 55)) == "never");
    CHECK(failure_of(see(job, {pod("", running(50))}, 57)).starts_with("timeout: the job's own"));
}

TEST_CASE("a deadline that deletes the pods is judged by what was seen before") {
    const std::string spec = R"({"runtimePatches": [], "trainer": {"numNodes": 1}})";
    const Json live =
        with(pod("", running(3)),
             {{"/metadata/labels/jobset.sigs.k8s.io~1replicatedjob-name", "\"node\""}});
    const std::string witness = see(trial("TrainJob", spec, false), {live}, 4).status.witness;
    CHECK(failure_of(see(trial("TrainJob", spec), {}, 500, witness)).starts_with("timeout"));

    const Sighting gone = see(trial("TrainJob", spec), {});
    CHECK(end_of(gone) == "0 s:  lost");
    Follower follower;
    follower.see(see(trial("TrainJob", spec, false), {}), {});
    CHECK(follower.see(gone, Clock::time_point(1s)).value_or(JobStatus{}).over_quota);
}

TEST_CASE("a Worker that gives up waiting for its Master is time in the queue") {
    Json job = pytorch_job();
    job.make("/status/conditions/0/lastTransitionTime") = at(51);
    const Json gave_up =
        in_phase("Failed", with_init(pod("worker", {}), "init-pytorch", ended(1, 50, 1)));
    const Sighting no_node = see(job, {without_node(pod("master", {})), gave_up}, 60);
    CHECK(is_submitted_again(no_node));
    CHECK(no_node.pod_that_gave_up.empty());
    for (const Json& state : {Json(), running(48), running(55)}) {
        const Sighting slow = see(job, {pod("master", state), gave_up}, 60);
        CHECK(is_submitted_again(slow));
        CHECK(slow.pod_that_gave_up == "worker");
    }
    // Here the Master's name does not resolve, and another attempt would fare no better.
    job.make("/status/conditions/0/reason") = "PyTorchJobFailed";
    check_contains(failure_of(see(job, {pod("master", running(2)), gave_up}, 60)), "init-pytorch");
}

TEST_CASE("a program that gives up waiting for another pod is time in the queue") {
    const auto outcome = [](const std::string& kind, const Json& crash, std::vector<Json> others) {
        const std::string spec = kind == "Job"
                                     ? R"({"parallelism": 2, "completions": 2})"
                                     : R"({"pytorchReplicaSpecs": {"Master": {}, "Worker": {}}})";
        Json job = trial(kind, spec);
        job.make("/status/conditions/0/reason") = "BackoffLimitExceeded";
        job.make("/status/conditions/0/lastTransitionTime") = at(700);
        others.push_back(in_phase("Failed", pod("master", crash)));
        for (Json& one : others) {
            one.erase_at("/spec/activeDeadlineSeconds");
        }
        const Sighting sighting = see(job, others, 710);
        return is_submitted_again(sighting) ? "again" : split(failure_of(sighting), ":").at(0);
    };
    const Json pending = without_node(pod("worker", {}));
    const Json gave_up = ended(1, 602, 1);
    for (const std::string kind : {"PyTorchJob", "Job"}) {
        CAPTURE(kind);
        CHECK(outcome(kind, gave_up, {pending}) == "again");
        CHECK(outcome(kind, gave_up, {pod("worker", running(650))}) == "again");
        CHECK(outcome(kind, gave_up, {pod("worker", running(3))}) == "exit_code");
        CHECK(outcome(kind, ended(1, 20, 1), {pending}) == "exit_code");
        CHECK(outcome(kind, ended(1, 602, 137, "OOMKilled"), {pending}) == "oom");
    }
    CHECK(outcome("Job", gave_up, {}) == "exit_code");
}

TEST_CASE("a failed init container's log is read in place of the program's") {
    Json job = trial("Job", "{}");
    job.make("/status/conditions/0/reason") = "BackoffLimitExceeded";
    const Sighting sighting =
        see(job, {in_phase("Failed", with_init(pod("p", {}), "fetch", ended(1, 2, 7)))});
    CHECK(failure_of(sighting) == "exit_code: pod p ended with exit code 7 in its container fetch");
    CHECK(sighting.containers.at("p").name == "fetch");
}

TEST_CASE("a sidecar that keeps crashing ends its trial, and its log is saved") {
    const Json job = trial("Job", "{}", false);
    const auto seen = [&](const Json& json) { return see(job, {json}, 6); };
    CHECK(end_of(seen(with_crashing_proxy(pod("p", {}), 2))) == "never");
    const Sighting unstarted = seen(with_crashing_proxy(pod("p", {}), 3));
    CHECK(end_of(unstarted) == "3 s: proxy exit_code");
    CHECK(unstarted.containers.at("p").name == "proxy");

    const Sighting started = seen(with_crashing_proxy(pod("p", running(1)), 3));
    CHECK(end_of(started) == "3 s: proxy exit_code");
    CHECK(started.containers.at("p").name == "pytorch");
    CHECK(started.containers.at("p.proxy").pod == "p");
    CHECK(end_of(seen(with_crashing_proxy(pod("p", running(1)), 9, 900))) == "never");

    const auto ordinary = [&](int code) {
        return end_of(
            seen(with(with_sidecar(pod("p", running(1))),
                      {{"/status/containerStatuses/1/state", ended(1, 2, code).dump()}})));
    };
    CHECK(ordinary(1) == "3 s: proxy exit_code");
    CHECK(ordinary(0) == "never");
}
