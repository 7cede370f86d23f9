#include "platform/kubernetes/clone.hpp"
#include "platform/kubernetes/train_job.hpp"
#include "support/pods.hpp"
#include "support/test.hpp"

using namespace ztune;
using namespace ztune::kube;
using namespace ztune::pods;

namespace {

/// Returns a trial's job named `j`.
Json make_trial_job(const std::string& name, const std::string& version, const std::string& spec) {
    Json job = Json::object({{"apiVersion", version}, {"kind", name}, {"spec", Json::parse(spec)}});
    job.ensure("/metadata") = Json::object({{"name", "j"}, {"uid", "u"}});
    apply_trial_overrides(kind_of(job), job, {});
    return job;
}

Json mpi_job(const std::string& version) {
    return make_trial_job("MPIJob", "kubeflow.org/" + version,
                          R"({"mpiReplicaSpecs": {"Worker": {"replicas": 2}, "Launcher": {}}})");
}

/// Returns a TrainJob that runs an initializer and then two nodes.
Json train_job() {
    Json job = make_trial_job("TrainJob", "", R"({"runtimeRef": {"name": "r"}})");
    embed_runtime(job, Json::parse(R"({"spec": {"mlPolicy": {"numNodes": 2}, "template": {"spec": {
      "replicatedJobs": [{"name": "dataset-initializer"}, {"name": "node"}]}}}})"),
                  "", false);
    return job;
}

/// Returns a pod of `job` whose phase follows from its container's `state`.
Json role_pod(const Json& job, const std::string& role, int index, const Json& state) {
    const JobKind& kind = kind_of(job);
    const std::string container = kind.default_container.empty() ? "main" : kind.default_container;
    Json json;
    json.ensure("/metadata/name") = fmt::format("{}-{}", role, index);
    json.ensure("/metadata/uid") = "first";
    json.ensure("/metadata/labels").member(kind.role_label) = role;
    json.ensure("/metadata/labels").member(kind.index_label) = std::to_string(index);
    json.ensure("/spec/containers/0/name") = container;
    json.ensure("/status/containerStatuses/0") =
        Json::object({{"name", container}, {"state", state}});
    if (state.has("terminated")) {
        json.ensure("/status/phase") =
            state["terminated"]["exitCode"] == Json(0) ? "Succeeded" : "Failed";
    }
    return json;
}

/// Returns a snapshot at second 100. The job has `condition`, unless that is empty.
KubeJobSnapshot roles_snapshot(Json job, const std::string& condition,
                               const std::vector<Json>& pods,
                               const std::string& backend_state = "") {
    if (!condition.empty()) {
        job.ensure("/status/conditions/-") =
            Json::object({{"type", condition}, {"status", "True"}});
    }
    std::vector<const Json*> pointers;
    std::ranges::transform(pods, std::back_inserter(pointers),
                           [](const Json& one) { return &one; });
    return take_snapshot(kind_of(job), job, pointers, "", backend_state, Time(1100s));
}

/// Returns the names of the logs that are read, in order.
std::string streams_read(const KubeJobSnapshot& snapshot) {
    Strings names;
    for (const LogStream& stream : snapshot.status.streams) {
        if (!stream.superseded) {
            names.push_back(stream.name);
        }
    }
    return join(names, " ");
}

/// Returns the pod with a container that crashed at second 5 and was restarted.
Json restarted(const Json& json, const char* reason = "Error") {
    return with_fields(json,
                       {{"/status/containerStatuses/0/lastState", ended(2, 5, 3, reason).dump()},
                        {"/status/containerStatuses/0/restartCount", "1"}});
}

Json with_gpus(const Json& json, const std::string& resources) {
    return with_fields(json, {{"/spec/containers/0/resources", resources}});
}

} // namespace

TEST_CASE("an MPIJob ends with its launcher, whatever its workers go on doing") {
    for (const char* const version : {"v1", "v2beta1"}) {
        const Json job = mpi_job(version);
        const Json first = role_pod(job, "worker", 0, running(1));
        const Json second = role_pod(job, "worker", 1, running(4));
        const Json launcher = role_pod(job, "launcher", 0, ended(2, 9));
        const KubeJobSnapshot done = roles_snapshot(job, "Succeeded", {first, second, launcher});
        CHECK(describe_end(done) == "0 s: ");
        CHECK(streams_read(done) == "launcher-0");
        CHECK(done.status.streams.at(0).first_rank);
        CHECK(done.status.run_time == 5s);
        CHECK(describe_end(roles_snapshot(
                  job, "", {first, second, with_sidecar(in_phase("Running", launcher))})) ==
              "15 s: proxy");

        const Json crashed = role_pod(job, "launcher", 0, ended(2, 9, 1));
        CHECK(describe_failure(roles_snapshot(job, "Failed", {first, second, crashed}))
                  .starts_with("exit_code"));
        CHECK(describe_failure(roles_snapshot(job, "Failed",
                                              {first, role_pod(job, "worker", 1, {}), crashed})) ==
              "lost: pod launcher-0 failed before pod worker-1 had started");
        CHECK(describe_end(roles_snapshot(
                  job, "", {first, role_pod(job, "worker", 1, ended(1, 2, 137, "OOMKilled"))})) ==
              "3 s: its controller oom");
    }
}

TEST_CASE("a TFJob waits for its other ranks but not for a parameter server") {
    Json job =
        make_trial_job("TFJob", "", R"({"tfReplicaSpecs": {"PS": {}, "Worker": {"replicas": 2}}})");
    const Json server = role_pod(job, "ps", 0, running(1));
    const Json first = role_pod(job, "worker", 0, ended(1, 9));
    const Json second = role_pod(job, "worker", 1, running(1));
    CHECK(describe_end(roles_snapshot(job, "Succeeded", {server, first, second})) == "15 s: ");
    const KubeJobSnapshot done =
        roles_snapshot(job, "Succeeded", {server, role_pod(job, "worker", 1, ended(1, 9)), first});
    CHECK(describe_end(done) == "0 s: ");
    CHECK(streams_read(done) == "worker-0 worker-1");

    const Json held = with_sidecar(in_phase("Running", first));
    CHECK(describe_end(roles_snapshot(job, "", {server, held, second})) == "15 s: proxy");
    job.ensure("/spec/successPolicy") = "AllWorkers";
    CHECK(describe_end(roles_snapshot(job, "", {server, held, second})) == "never");
}

TEST_CASE("pods that a JobSet deletes after its target has succeeded do not count as lost") {
    const Json job =
        make_trial_job("JobSet", "", R"({"successPolicy": {"targetReplicatedJobs": ["leader"]},
      "replicatedJobs": [{"name": "workers"}, {"name": "leader"}]})");
    const Json worker = role_pod(job, "workers", 0, running(1));
    const std::string backend_state =
        roles_snapshot(job, "", {worker, role_pod(job, "leader", 0, running(1))})
            .status.backend_state;
    const Json leader = role_pod(job, "leader", 0, ended(1, 5));
    const Json stopped = deleted(role_pod(job, "workers", 0, ended(1, 35, 137)));
    for (const char* const condition : {"", "Completed"}) {
        for (const auto& pods : {std::vector{stopped, leader}, std::vector{leader}}) {
            const JobStatus status = roles_snapshot(job, condition, pods, backend_state).status;
            CHECK((status.phase == JobStatus::Phase::ended && !status.failure &&
                   !status.logs_missing));
            CHECK(status.run_time == 4s);
            CHECK_FALSE(status.streams.back().crash);
        }
    }
    CHECK(
        describe_failure(roles_snapshot(job, "", {stopped, role_pod(job, "leader", 0, running(1))}))
            .starts_with("lost"));
    CHECK(describe_failure(roles_snapshot(job, "Completed", {worker, deleted(leader)}))
              .starts_with("lost"));
}

TEST_CASE("a JobSet whose jobs follow each other starts with the first") {
    const Json job = make_trial_job("JobSet", "", R"({"replicatedJobs": [{"name": "train"},
      {"name": "test", "dependsOn": [{"name": "train", "status": "Complete"}]}]})");
    const auto gpus = [](const Json& json) {
        return with_gpus(json, R"({"limits": {"amd.com/gpu": "2"}})");
    };
    CHECK(roles_snapshot(job, "", {role_pod(job, "train", 0, running(10))}).status.run_time == 90s);
    const Json trained = gpus(role_pod(job, "train", 0, ended(10, 20)));
    CHECK(describe_end(roles_snapshot(job, "", {trained})) == "never");
    const JobStatus status =
        roles_snapshot(job, "Completed", {trained, gpus(role_pod(job, "test", 0, ended(21, 30)))})
            .status;
    CHECK(status.run_time == 20s);
    CHECK(status.gpus == 2);
}

TEST_CASE("a TrainJob's initializer is not a rank, and its time is queue time") {
    for (const Json& job :
         {train_job(), make_trial_job("TrainJob", "", R"({"trainer": {"numNodes": 2}})")}) {
        const KubeJobSnapshot early =
            roles_snapshot(job, "", {role_pod(job, "dataset-initializer", 0, running(1))});
        CHECK(early.status.phase == JobStatus::Phase::queued);
        CHECK(early.pending.message ==
              "its initializer, pod dataset-initializer-0, is still running");
        const Json ready = role_pod(job, "dataset-initializer", 0, ended(1, 50));
        const Json first = role_pod(job, "node", 0, ended(51, 60));
        CHECK(describe_end(roles_snapshot(job, "", {ready})) == "never");
        CHECK(describe_end(roles_snapshot(job, "", {ready, first})) == "never");
        const KubeJobSnapshot done = roles_snapshot(
            job, "Complete", {ready, role_pod(job, "node", 1, ended(52, 60)), first});
        CHECK(streams_read(done) == "node-0 node-1");
        CHECK(done.status.run_time == 8s);
        CHECK(describe_end(roles_snapshot(
                  job, "", {restarted(role_pod(job, "dataset-initializer", 0, running(6)))})) ==
              "3 s: its controller exit_code");
    }
}

TEST_CASE("a TrainJob fails at its first crash, which a restart does not hide") {
    const Json job = train_job();
    const Json first = role_pod(job, "node", 0, running(1));
    const Json again = role_pod(job, "node", 1, running(6));
    const KubeJobSnapshot snapshot = roles_snapshot(job, "", {first, restarted(again)});
    CHECK(describe_failure(snapshot) == "exit_code: pod node-1 ended with exit code 3");
    CHECK(describe_end(snapshot) == "3 s: its controller exit_code");
    CHECK(snapshot.containers.at("node-1").use_previous_log);
    CHECK_FALSE(snapshot.containers.at("node-0").use_previous_log);
    CHECK(describe_failure(roles_snapshot(job, "", {first, restarted(again, "OOMKilled")}))
              .starts_with("oom"));
    CHECK(describe_failure(roles_snapshot(job, "Complete",
                                          {role_pod(job, "node", 0, ended(1, 9)),
                                           restarted(role_pod(job, "node", 1, ended(6, 9)))})) ==
          "exit_code: pod node-1 ended with exit code 3");

    const Json preparing =
        with_fields(role_pod(job, "node", 1, {}),
                    {{"/spec/initContainers/0/name", R"("init")"},
                     {"/status/initContainerStatuses/0",
                      Json::object({{"name", "init"}, {"lastState", ended(1, 2, 9)}}).dump()}});
    check_contains(describe_failure(roles_snapshot(job, "", {first, preparing})),
                   "exit code 9 in its container init");
    // The remaining rank crashes because the other was lost.
    const std::string backend_state = roles_snapshot(job, "", {first, again}).status.backend_state;
    CHECK(describe_failure(roles_snapshot(job, "", {restarted(again)}, backend_state))
              .starts_with("lost: pod node-0"));
}

TEST_CASE("missing pods are explained by the events of their controllers") {
    const Json mpi = mpi_job("v2beta1");
    const std::vector workers{role_pod(mpi, "worker", 0, running(1)),
                              role_pod(mpi, "worker", 1, running(1))};
    CHECK(roles_snapshot(mpi, "", {}).pending.queries.at(0).selector == "involvedObject.uid=u");
    CHECK(roles_snapshot(mpi, "", workers).pending.queries.at(0).selector ==
          "involvedObject.kind=Job,involvedObject.name=j-launcher");
    CHECK(roles_snapshot(mpi, "", {workers[0], role_pod(mpi, "worker", 1, {})})
              .pending.queries.at(0)
              .selector == "involvedObject.uid=first");

    const Json train = train_job();
    CHECK(roles_snapshot(train, "", {})
              .pending.queries.at(0)
              .selector.ends_with("name=j-dataset-initializer-0"));
    CHECK(roles_snapshot(train, "", {role_pod(train, "dataset-initializer", 0, ended(1, 2))})
              .pending.queries.at(0)
              .selector.ends_with("name=j-node-0"));
    const Json set =
        make_trial_job("JobSet", "", R"({"replicatedJobs": [{"name": "w", "replicas": 2}]})");
    CHECK(roles_snapshot(set, "", {role_pod(set, "w", 0, running(1))})
              .pending.queries.at(0)
              .selector.ends_with("name=j-w-1"));
}

TEST_CASE("a suspended job queues if nothing has run, and is preempted if something has") {
    for (const Json& job : {make_trial_job("Job", "", "{}"), make_trial_job("TrainJob", "", "{}"),
                            make_trial_job("TFJob", "", R"({"tfReplicaSpecs": {"Worker": {}}})")}) {
        const JobKind& kind = kind_of(job);
        CAPTURE(kind.name);
        const std::string role = layout_of(kind, job).groups.at(0).role;
        const Json suspended = with_fields(job, {{kind.suspend_field, "true"}});
        const Json live = role_pod(job, role, 0, running(1));
        const std::string backend_state = roles_snapshot(job, "", {live}).status.backend_state;
        for (const auto& pods :
             {std::vector<Json>{}, std::vector{deleted(role_pod(job, role, 0, {}))}}) {
            const KubeJobSnapshot queued = roles_snapshot(suspended, "", pods);
            CHECK(describe_end(queued) == "never");
            CHECK(
                (queued.pending.message.starts_with("it is suspended") && !queued.status.run_time));
        }
        // The job's status may be older than its pods' status.
        CHECK(describe_end(roles_snapshot(suspended, "Suspended", {live}, backend_state)) ==
              "never");

        const auto resumed = [&](int second) {
            return with_fields(job, {{"/status/conditions/0",
                                      Json::object({{"type", "Suspended"},
                                                    {"status", "False"},
                                                    {"lastTransitionTime", timestamp_at(second)}})
                                          .dump()}});
        };
        const std::string admitted = roles_snapshot(resumed(0), "", {live}).status.backend_state;
        const Json successor = with_fields(live, {{"/metadata/uid", R"("second")"}});
        for (const KubeJobSnapshot& snapshot :
             {roles_snapshot(suspended, "", {}, backend_state),
              roles_snapshot(suspended, "", {deleted(live)}),
              roles_snapshot(suspended, "Failed",
                             {deleted(role_pod(job, role, 0, ended(1, 6, 1)))}),
              roles_snapshot(suspended, kind.success_condition,
                             {deleted(role_pod(job, role, 0, ended(1, 6)))}),
              roles_snapshot(resumed(50), "", {successor}, admitted),
              roles_snapshot(resumed(50), kind.success_condition,
                             {role_pod(job, role, 1, ended(51, 60))}, admitted)}) {
            CHECK(describe_failure(snapshot).starts_with("lost: the job was preempted"));
            CHECK(describe_end(snapshot) == "0 s:  lost");
        }
        check_contains(describe_failure(roles_snapshot(resumed(0), "", {successor}, admitted)),
                       "evicted or deleted");
    }
}

TEST_CASE("a job's GPUs are those of the pods that run together") {
    const Json job = make_trial_job("Job", "", R"({"parallelism": 2, "completions": 4})");
    const Json one = role_pod(job, "", 0, running(1));
    for (
        const auto& [resources, count] : Cases{
            {R"({"limits": {"nvidia.com/gpu": "8", "cpu": "4"}, "requests": {"nvidia.com/gpu": "8"}})",
             "8"},
            {R"({"limits": {"memory": "1Gi"}, "requests": {"amd.com/gpu": "2"}})", "2"},
            {R"({"limits": {"gpu.intel.com/i915": "1", "gpu.intel.com/millicores": "500"}})", "1"},
            {R"({"limits": {"nvidia.com/mig-1g.5gb": "3", "nvidia.com/gpumem": "3000"}})", "3"}}) {
        CHECK(std::to_string(roles_snapshot(job, "", {with_gpus(one, resources)}).status.gpus) ==
              count);
    }
    const std::string two = R"({"limits": {"nvidia.com/gpu": "2"}})";
    const Json over = with_gpus(role_pod(job, "", 1, ended(1, 2)), two);
    CHECK(roles_snapshot(job, "", {with_gpus(role_pod(job, "", 0, {}), two)}).status.gpus == 0);
    CHECK(roles_snapshot(job, "Complete", {over, over, over, over}).status.gpus == 4);
    const Json prepared = with_fields(over, {{"/spec/initContainers/0/resources", two}});
    CHECK(roles_snapshot(job, "", {prepared}).status.gpus == 2);
    CHECK(roles_snapshot(
              job, "",
              {with_fields(prepared, {{"/spec/initContainers/0/restartPolicy", R"("Always")"}})})
              .status.gpus == 4);
}
