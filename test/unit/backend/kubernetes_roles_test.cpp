#include "backend/kubernetes/clone.hpp"
#include "backend/kubernetes/train_job.hpp"
#include "support/pods.hpp"
#include "support/test.hpp"

using namespace ztune;
using namespace ztune::kube;
using namespace ztune::pods;

namespace {

/// A trial's job, named `j`.
Json job_of(const std::string& name, const std::string& version, const std::string& spec) {
    Json job = Json::object({{"apiVersion", version}, {"kind", name}, {"spec", Json::parse(spec)}});
    job.make("/metadata") = Json::object({{"name", "j"}, {"uid", "u"}});
    make_trial_safe(kind_of(job), job, {});
    return job;
}

Json mpi_job(const std::string& version) {
    return job_of("MPIJob", "kubeflow.org/" + version,
                  R"({"mpiReplicaSpecs": {"Worker": {"replicas": 2}, "Launcher": {}}})");
}

/// Two nodes, after an initializer.
Json train_job() {
    Json job = job_of("TrainJob", "", R"({"runtimeRef": {"name": "r"}})");
    adopt_runtime(job, Json::parse(R"({"spec": {"mlPolicy": {"numNodes": 2}, "template": {"spec": {
      "replicatedJobs": [{"name": "dataset-initializer"}, {"name": "node"}]}}}})"),
                  "", false);
    return job;
}

/// A pod of `job`, whose phase follows from its container's `state`.
Json pod(const Json& job, const std::string& role, int index, const Json& state) {
    const Kind& kind = kind_of(job);
    const std::string container = kind.container.empty() ? "main" : kind.container;
    Json json;
    json.make("/metadata/name") = fmt::format("{}-{}", role, index);
    json.make("/metadata/uid") = "first";
    json.make("/metadata/labels").member(kind.role_label) = role;
    json.make("/metadata/labels").member(kind.index_label) = std::to_string(index);
    json.make("/spec/containers/0/name") = container;
    json.make("/status/containerStatuses/0") =
        Json::object({{"name", container}, {"state", state}});
    if (state.has("terminated")) {
        json.make("/status/phase") =
            state["terminated"]["exitCode"] == Json(0) ? "Succeeded" : "Failed";
    }
    return json;
}

/// At second 100. `condition` is true, if there is one.
Sighting see(Json job, const std::string& condition, const std::vector<Json>& pods,
             const std::string& witness = "") {
    if (!condition.empty()) {
        job.make("/status/conditions/-") = Json::object({{"type", condition}, {"status", "True"}});
    }
    std::vector<const Json*> pointers;
    std::ranges::transform(pods, std::back_inserter(pointers),
                           [](const Json& one) { return &one; });
    return sight(kind_of(job), job, pointers, "", witness, Time(1100s));
}

/// The logs that are read, in order.
std::string read_from(const Sighting& sighting) {
    Strings names;
    for (const Stream& stream : sighting.status.streams) {
        if (!stream.superseded) {
            names.push_back(stream.name);
        }
    }
    return join(names, " ");
}

/// It crashed at second 5, and has been restarted in its pod.
Json restarted(const Json& json, const char* reason = "Error") {
    return with(json, {{"/status/containerStatuses/0/lastState", ended(2, 5, 3, reason).dump()},
                       {"/status/containerStatuses/0/restartCount", "1"}});
}

Json with_gpus(const Json& json, const std::string& resources) {
    return with(json, {{"/spec/containers/0/resources", resources}});
}

} // namespace

TEST_CASE("an MPIJob ends with its launcher, whatever its workers go on doing") {
    for (const char* const version : {"v1", "v2beta1"}) {
        const Json job = mpi_job(version);
        const Json first = pod(job, "worker", 0, running(1));
        const Json second = pod(job, "worker", 1, running(4));
        const Json launcher = pod(job, "launcher", 0, ended(2, 9));
        const Sighting done = see(job, "Succeeded", {first, second, launcher});
        CHECK(end_of(done) == "0 s: ");
        CHECK(read_from(done) == "launcher-0");
        CHECK(done.status.streams.at(0).first_rank);
        CHECK(done.status.run_time == 5s);
        CHECK(end_of(see(job, "", {first, second, with_sidecar(in_phase("Running", launcher))})) ==
              "15 s: proxy");

        const Json crashed = pod(job, "launcher", 0, ended(2, 9, 1));
        CHECK(failure_of(see(job, "Failed", {first, second, crashed})).starts_with("exit_code"));
        CHECK(failure_of(see(job, "Failed", {first, pod(job, "worker", 1, {}), crashed})) ==
              "lost: pod launcher-0 failed before pod worker-1 had started");
        CHECK(end_of(see(job, "", {first, pod(job, "worker", 1, ended(1, 2, 137, "OOMKilled"))})) ==
              "3 s: its controller oom");
    }
}

TEST_CASE("a TFJob waits for its other ranks but not for a parameter server") {
    Json job = job_of("TFJob", "", R"({"tfReplicaSpecs": {"PS": {}, "Worker": {"replicas": 2}}})");
    const Json server = pod(job, "ps", 0, running(1));
    const Json first = pod(job, "worker", 0, ended(1, 9));
    const Json second = pod(job, "worker", 1, running(1));
    CHECK(end_of(see(job, "Succeeded", {server, first, second})) == "15 s: ");
    const Sighting done =
        see(job, "Succeeded", {server, pod(job, "worker", 1, ended(1, 9)), first});
    CHECK(end_of(done) == "0 s: ");
    CHECK(read_from(done) == "worker-0 worker-1");

    const Json held = with_sidecar(in_phase("Running", first));
    CHECK(end_of(see(job, "", {server, held, second})) == "15 s: proxy");
    job.make("/spec/successPolicy") = "AllWorkers";
    CHECK(end_of(see(job, "", {server, held, second})) == "never");
}

TEST_CASE("the pods that a JobSet deletes once its target has succeeded are no loss") {
    const Json job = job_of("JobSet", "", R"({"successPolicy": {"targetReplicatedJobs": ["leader"]},
      "replicatedJobs": [{"name": "workers"}, {"name": "leader"}]})");
    const Json worker = pod(job, "workers", 0, running(1));
    const std::string witness =
        see(job, "", {worker, pod(job, "leader", 0, running(1))}).status.witness;
    const Json leader = pod(job, "leader", 0, ended(1, 5));
    const Json stopped = deleted(pod(job, "workers", 0, ended(1, 35, 137)));
    for (const char* const condition : {"", "Completed"}) {
        for (const auto& pods : {std::vector{stopped, leader}, std::vector{leader}}) {
            const JobStatus status = see(job, condition, pods, witness).status;
            CHECK((status.phase == JobStatus::Phase::ended && !status.failure &&
                   !status.logs_missing));
            CHECK(status.run_time == 4s);
            CHECK_FALSE(status.streams.back().crash);
        }
    }
    CHECK(
        failure_of(see(job, "", {stopped, pod(job, "leader", 0, running(1))})).starts_with("lost"));
    CHECK(failure_of(see(job, "Completed", {worker, deleted(leader)})).starts_with("lost"));
}

TEST_CASE("a JobSet whose jobs follow each other starts with the first") {
    const Json job = job_of("JobSet", "", R"({"replicatedJobs": [{"name": "train"},
      {"name": "test", "dependsOn": [{"name": "train", "status": "Complete"}]}]})");
    const auto gpus = [](const Json& json) {
        return with_gpus(json, R"({"limits": {"amd.com/gpu": "2"}})");
    };
    CHECK(see(job, "", {pod(job, "train", 0, running(10))}).status.run_time == 90s);
    const Json trained = gpus(pod(job, "train", 0, ended(10, 20)));
    CHECK(end_of(see(job, "", {trained})) == "never");
    const JobStatus status =
        see(job, "Completed", {trained, gpus(pod(job, "test", 0, ended(21, 30)))}).status;
    CHECK(status.run_time == 20s);
    CHECK(status.gpus == 2);
}

TEST_CASE("a TrainJob's initializer is no rank, and its time is queue time") {
    for (const Json& job :
         {train_job(), job_of("TrainJob", "", R"({"trainer": {"numNodes": 2}})")}) {
        const Sighting early = see(job, "", {pod(job, "dataset-initializer", 0, running(1))});
        CHECK(early.status.phase == JobStatus::Phase::queued);
        CHECK(early.wait.why == "pod dataset-initializer-0 is preparing it");
        const Json ready = pod(job, "dataset-initializer", 0, ended(1, 50));
        const Json first = pod(job, "node", 0, ended(51, 60));
        CHECK(end_of(see(job, "", {ready})) == "never");
        CHECK(end_of(see(job, "", {ready, first})) == "never");
        const Sighting done =
            see(job, "Complete", {ready, pod(job, "node", 1, ended(52, 60)), first});
        CHECK(read_from(done) == "node-0 node-1");
        CHECK(done.status.run_time == 8s);
        CHECK(end_of(see(job, "", {restarted(pod(job, "dataset-initializer", 0, running(6)))})) ==
              "3 s: its controller exit_code");
    }
}

TEST_CASE("a TrainJob fails at its first crash, which a restart does not hide") {
    const Json job = train_job();
    const Json first = pod(job, "node", 0, running(1));
    const Json again = pod(job, "node", 1, running(6));
    const Sighting sighting = see(job, "", {first, restarted(again)});
    CHECK(failure_of(sighting) == "exit_code: pod node-1 ended with exit code 3");
    CHECK(end_of(sighting) == "3 s: its controller exit_code");
    CHECK(sighting.containers.at("node-1").previous);
    CHECK_FALSE(sighting.containers.at("node-0").previous);
    CHECK(failure_of(see(job, "", {first, restarted(again, "OOMKilled")})).starts_with("oom"));
    CHECK(failure_of(see(
              job, "Complete",
              {pod(job, "node", 0, ended(1, 9)), restarted(pod(job, "node", 1, ended(6, 9)))})) ==
          "exit_code: pod node-1 ended with exit code 3");

    const Json preparing =
        with(pod(job, "node", 1, {}),
             {{"/spec/initContainers/0/name", R"("init")"},
              {"/status/initContainerStatuses/0",
               Json::object({{"name", "init"}, {"lastState", ended(1, 2, 9)}}).dump()}});
    check_contains(failure_of(see(job, "", {first, preparing})),
                   "exit code 9 in its container init");
    // The rank that is left crashes of the other's loss.
    const std::string witness = see(job, "", {first, again}).status.witness;
    CHECK(failure_of(see(job, "", {restarted(again)}, witness)).starts_with("lost: pod node-0"));
}

TEST_CASE("a job that lacks pods is explained by the events of what makes them") {
    const Json mpi = mpi_job("v2beta1");
    const std::vector workers{pod(mpi, "worker", 0, running(1)), pod(mpi, "worker", 1, running(1))};
    CHECK(see(mpi, "", {}).wait.ask.at(0).selector == "involvedObject.uid=u");
    CHECK(see(mpi, "", workers).wait.ask.at(0).selector ==
          "involvedObject.kind=Job,involvedObject.name=j-launcher");
    CHECK(see(mpi, "", {workers[0], pod(mpi, "worker", 1, {})}).wait.ask.at(0).selector ==
          "involvedObject.uid=first");

    const Json train = train_job();
    CHECK(see(train, "", {}).wait.ask.at(0).selector.ends_with("name=j-dataset-initializer-0"));
    CHECK(see(train, "", {pod(train, "dataset-initializer", 0, ended(1, 2))})
              .wait.ask.at(0)
              .selector.ends_with("name=j-node-0"));
    const Json set = job_of("JobSet", "", R"({"replicatedJobs": [{"name": "w", "replicas": 2}]})");
    CHECK(see(set, "", {pod(set, "w", 0, running(1))})
              .wait.ask.at(0)
              .selector.ends_with("name=j-w-1"));
}

TEST_CASE("a suspended job queues if nothing has run, and is preempted if something has") {
    for (const Json& job : {job_of("Job", "", "{}"), job_of("TrainJob", "", "{}"),
                            job_of("TFJob", "", R"({"tfReplicaSpecs": {"Worker": {}}})")}) {
        const Kind& kind = kind_of(job);
        CAPTURE(kind.name);
        const std::string role = layout_of(kind, job).groups.at(0).role;
        const Json suspended = with(job, {{kind.suspend, "true"}});
        const Json live = pod(job, role, 0, running(1));
        const std::string witness = see(job, "", {live}).status.witness;
        for (const auto& pods :
             {std::vector<Json>{}, std::vector{deleted(pod(job, role, 0, {}))}}) {
            const Sighting queued = see(suspended, "", pods);
            CHECK(end_of(queued) == "never");
            CHECK((queued.wait.why.starts_with("it is suspended") && !queued.status.run_time));
        }
        // The job's news may be older than that of its pods.
        CHECK(end_of(see(suspended, "Suspended", {live}, witness)) == "never");

        const auto resumed = [&](int second) {
            return with(job,
                        {{"/status/conditions/0", Json::object({{"type", "Suspended"},
                                                                {"status", "False"},
                                                                {"lastTransitionTime", at(second)}})
                                                      .dump()}});
        };
        const std::string admitted = see(resumed(0), "", {live}).status.witness;
        const Json successor = with(live, {{"/metadata/uid", R"("second")"}});
        for (const Sighting& sighting :
             {see(suspended, "", {}, witness), see(suspended, "", {deleted(live)}),
              see(suspended, "Failed", {deleted(pod(job, role, 0, ended(1, 6, 1)))}),
              see(suspended, kind.success, {deleted(pod(job, role, 0, ended(1, 6)))}),
              see(resumed(50), "", {successor}, admitted),
              see(resumed(50), kind.success, {pod(job, role, 1, ended(51, 60))}, admitted)}) {
            CHECK(failure_of(sighting).starts_with("lost: the job was preempted"));
            CHECK(end_of(sighting) == "0 s:  lost");
        }
        check_contains(failure_of(see(resumed(0), "", {successor}, admitted)),
                       "evicted or deleted");
    }
}

TEST_CASE("a job's GPUs are those of the pods that run together") {
    const Json job = job_of("Job", "", R"({"parallelism": 2, "completions": 4})");
    const Json one = pod(job, "", 0, running(1));
    for (
        const auto& [resources, count] : Cases{
            {R"({"limits": {"nvidia.com/gpu": "8", "cpu": "4"}, "requests": {"nvidia.com/gpu": "8"}})",
             "8"},
            {R"({"limits": {"memory": "1Gi"}, "requests": {"amd.com/gpu": "2"}})", "2"},
            {R"({"limits": {"gpu.intel.com/i915": "1", "gpu.intel.com/millicores": "500"}})", "1"},
            {R"({"limits": {"nvidia.com/mig-1g.5gb": "3", "nvidia.com/gpumem": "3000"}})", "3"}}) {
        CHECK(std::to_string(see(job, "", {with_gpus(one, resources)}).status.gpus) == count);
    }
    const std::string two = R"({"limits": {"nvidia.com/gpu": "2"}})";
    const Json over = with_gpus(pod(job, "", 1, ended(1, 2)), two);
    CHECK(see(job, "", {with_gpus(pod(job, "", 0, {}), two)}).status.gpus == 0);
    CHECK(see(job, "Complete", {over, over, over, over}).status.gpus == 4);
    const Json prepared = with(over, {{"/spec/initContainers/0/resources", two}});
    CHECK(see(job, "", {prepared}).status.gpus == 2);
    CHECK(see(job, "", {with(prepared, {{"/spec/initContainers/0/restartPolicy", R"("Always")"}})})
              .status.gpus == 4);
}
