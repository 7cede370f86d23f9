#include "platform/kubernetes/clone.hpp"
#include "platform/kubernetes/deadline.hpp"
#include "platform/kubernetes/format.hpp"
#include "platform/kubernetes/manifest.hpp"
#include "platform/kubernetes/train_job.hpp"
#include "support/test.hpp"

#include <map>

using namespace ztune;
using namespace ztune::kube;
using namespace std::chrono_literals;

namespace {

constexpr const char* master_pod_spec = "/spec/pytorchReplicaSpecs/Master/template/spec";
constexpr const char* worker_pod_spec = "/spec/pytorchReplicaSpecs/Worker/template/spec";

/// `metadata` and `spec` are YAML map entries without the braces.
Json base_job(const std::string& kind, const std::string& spec, const std::string& metadata = "") {
    const Json job = parse_manifest(
        fmt::format("{{apiVersion: {}, kind: {}, metadata: {{name: pi, {}}}, spec: {{{}}}}}",
                    find_kind(kind)->api_version, kind, metadata, spec),
        "job.yaml", nullptr);
    return strip_identity(kind_of(job), job);
}

Json base_pytorch_job(const std::string& pod, const std::string& more = "") {
    return base_job("PyTorchJob",
                    fmt::format("pytorchReplicaSpecs: {{Master: {{replicas: 1, template: {0}}}, "
                                "Worker: {{replicas: 2, template: {0}}}}}, {1}",
                                pod, more));
}

Json base_job_set(const std::string& pod_spec, const std::string& more = "") {
    return base_job("JobSet", "replicatedJobs: [{name: workers, template: {spec: {template: "
                              "{spec: " +
                                  pod_spec + "}}}}], " + more);
}

/// Returns the job of the trial `t` as it is submitted.
Json submitted_trial_job(Json job, std::optional<Duration> timeout = {},
                         const StartAllowance& start = {}) {
    const JobKind& kind = kind_of(job);
    apply_trial_overrides(kind, job, {});
    job = add_identity(kind, job, {"t", "", 3}, "id", "ns");
    set_deadlines(kind, job, timeout, start);
    return job;
}

/// Returns a variable's text after host names are renamed in a job of this kind.
std::string renamed(const std::string& kind, const std::string& text) {
    const std::string spec = "{subdomain: svc1, containers: [{name: mpi-worker, env: [{name: A, "
                             "value: " +
                             Json(text).dump() + "}]}]}";
    const Json job =
        std::map<std::string, Json>{{"JobSet", base_job_set(spec)},
                                    {"Job", base_job("Job", "template: {spec: " + spec + "}")},
                                    {"PyTorchJob", base_pytorch_job("{spec: " + spec + "}")}}
            .at(kind);
    const std::string pod = replicas_of(kind_of(job), job).at(0).pointer;
    return submitted_trial_job(job).at(pod + "/template/spec/containers/0/env/0/value").text();
}

} // namespace

TEST_CASE("a clone drops the base job's ProvisioningRequest") {
    const Json job = base_pytorch_job("{spec: {}, metadata: {annotations: {team: a, "
                                      "autoscaling.x-k8s.io/consume-provisioning-request: r, "
                                      "autoscaling.x-k8s.io/provisioning-class-name: c}}}");
    CHECK(job.at("/spec/pytorchReplicaSpecs/Worker/template/metadata/annotations").dump() ==
          R"({"team":"a"})");
}

TEST_CASE("a Kubeflow trial's pod templates have no restartPolicy of their own") {
    Json job = base_pytorch_job("{spec: {restartPolicy: OnFailure}}");
    CHECK(apply_trial_overrides(kind_of(job), job, {}) ==
          Strings{"restartPolicy: Never", "cleanPodPolicy: None"});
    CHECK(job.at(master_pod_spec).dump() + job.at(worker_pod_spec).dump() == "{}{}");
    CHECK(satisfies_overrides(kind_of(job), job));
}

TEST_CASE("an elastic trial's size counts its Master") {
    const Json job =
        submitted_trial_job(base_pytorch_job("{spec: {}}", "elasticPolicy: {minReplicas: 3}"));
    CHECK(job.at("/spec/elasticPolicy/minReplicas") == Json(3));
    CHECK(job.at("/spec/elasticPolicy/maxReplicas") == Json(3));
}

TEST_CASE("Kueue may not shrink a trial, and the winner keeps the annotation that allows it") {
    const Json job = base_job("Job", "parallelism: 3, template: {spec: {}}",
                              "annotations: {kueue.x-k8s.io/job-min-parallelism: 2}");
    CHECK_FALSE(contains(submitted_trial_job(job).dump(), "job-min-parallelism"));
    CHECK(contains(as_exported_job(kind_of(job), job, "best", "").dump(), "job-min-parallelism"));
}

TEST_CASE("the winner's job is not suspended, and keeps the base job's own deadline") {
    const Json job =
        base_pytorch_job("{spec: {}}", "runPolicy: {suspend: true, activeDeadlineSeconds: 15}");
    CHECK(as_exported_job(kind_of(job), job, "best", "").at("/spec/runPolicy").dump() ==
          R"({"activeDeadlineSeconds":15})");
}

TEST_CASE("a JobSet's trial has no restart rules, pod group or retained claims") {
    const Json job = submitted_trial_job(base_job_set(
        "{schedulingGroup: {podGroupName: pi}, "
        "initContainers: [{name: proxy, restartPolicy: Always, restartPolicyRules: [{}]}], "
        "containers: [{name: a}, {name: b, restartPolicy: Never, restartPolicyRules: [{}]}]}",
        "volumeClaimPolicies: [{templates: []}, "
        "{templates: [], retentionPolicy: {whenDeleted: Retain}}]"));
    CHECK(job.at("/spec/replicatedJobs/0/template/spec/template/spec") ==
          Json::parse(R"({"initContainers": [{"name": "proxy", "restartPolicy": "Always"}],
            "containers": [{"name": "a"}, {"name": "b"}], "restartPolicy": "Never"})"));
    CHECK(job.at("/spec/volumeClaimPolicies").dump() == R"([{"templates":[]},{"templates":[]}])");
}

TEST_CASE("the host names of the base job's pods become those of the trial's") {
    for (const auto& [kind, from, to] : std::vector<std::array<std::string, 3>>{
             {"JobSet", "pi-workers-0-0.pi", "t-workers-0-0.t"},
             {"JobSet", "tcp://pi-workers-0-0.pi.ns.svc:29", "tcp://t-workers-0-0.t.ns.svc:29"},
             {"JobSet", "pi-workers-0-${i}.pi,pi-workers-0-1.pi",
              "t-workers-0-${i}.t,t-workers-0-1.t"},
             {"JobSet", "pi-workers-0-0.pier.svc", "t-workers-0-0.pier.svc"},
             {"PyTorchJob", "--addr=${A:-pi-master-0}", "--addr=${A:-t-master-0}"},
             {"PyTorchJob", "pi-worker-1.pi.svc", "t-worker-1.pi.svc"},
             {"Job", "pi-0.svc1:29", "t-0.svc1:29"}}) {
        CHECK(renamed(kind, from) == to);
    }
    const Json job = base_job_set("{containers: [{name: a, args: [pi-workers-0-0.pi]}]}");
    check_contains(as_exported_job(kind_of(job), job, "best", "").dump(), "best-workers-0-0.best");
}

TEST_CASE("only complete host names are renamed, and other names cause no warning") {
    for (const char* const text : {"mpi-worker-0", "pi-worker", "pi-workers-0", "pi-worker-0x",
                                   "/data/pi-worker-0", "pi-worker-0/data", "pi-worker-0.yaml"}) {
        CHECK(renamed("PyTorchJob", text) == text);
    }
    CHECK(renamed("Job", "--run pi-1") == "--run pi-1");
    const Json job = base_pytorch_job("{spec: {containers: [{name: mpi-worker}], volumes: "
                                      "[{persistentVolumeClaim: {claimName: pi-worker-0}}]}}");
    CHECK(clone_warnings(kind_of(job), job).empty());
    check_contains(submitted_trial_job(job).dump(), R"("claimName":"pi-worker-0")");
}

TEST_CASE("renaming hosts changes nothing in a text but the job's name") {
    const Strings pieces = split("pi -workers -0 - . $ { } / // : svc", " ");
    Random random(17, 0);
    int changed = 0;
    for (int i = 0; i < 300; ++i) {
        const std::string text = mutated(random, "a pi-workers-0-0.pi:1 b", pieces);
        if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }) &&
            !contains(text, "${{")) {
            const std::string result = renamed("JobSet", text);
            REQUIRE(replace_all(result, "t", "pi") == replace_all(text, "t", "pi"));
            changed += result != text ? 1 : 0;
        }
    }
    CHECK(changed > 10);
}

TEST_CASE("words added to a torchtune TrainJob's command go into its args") {
    const auto with_word = [](const std::string& command) {
        Json job = base_job("TrainJob", "trainer: {command: " + command + "}");
        const KubernetesFormat format(kind_of(job), "");
        std::vector<ProcessSpec> slots = format.processes(job);
        slots.at(0).command.emplace_back("batch_size=4");
        format.set_processes(slots, job);
        return job["spec"]["trainer"].dump();
    };
    CHECK(with_word("[tune, run]") == R"({"command":["tune","run"],"args":["batch_size=4"]})");
    CHECK(with_word("[tune, run, x]") == R"({"command":["tune","run","x","batch_size=4"]})");
}

TEST_CASE("the time limit becomes each pod's deadline, with an allowance for its start") {
    const auto deadlines = [](const std::string& pod, const std::string& policy,
                              std::optional<Duration> timeout) {
        const Json job = submitted_trial_job(
            base_pytorch_job("{spec: {" + pod + "}}", "runPolicy: {" + policy + "}"), timeout);
        CHECK_FALSE(job.at("/spec/runPolicy").has("activeDeadlineSeconds"));
        CHECK(job.at(master_pod_spec) == job.at(worker_pod_spec));
        return job.at(master_pod_spec)["activeDeadlineSeconds"].text();
    };
    CHECK(deadlines("", "", {}).empty());
    CHECK(deadlines("", "", 9500ms) == "100");
    CHECK(deadlines("", "activeDeadlineSeconds: 15", {}) == "105");
    CHECK(deadlines("", "activeDeadlineSeconds: 15", 10s) == "100");
    CHECK(deadlines("activeDeadlineSeconds: 5", "", 10s) == "5");
    CHECK(deadlines("activeDeadlineSeconds: 5000", "", 10s) == "100");
    CHECK(deadlines("", "", 24h * 365 * 100) == "2147483647");
}

TEST_CASE("a JobSet's deadlines move to its pods, and an initializer gets no new one") {
    const Json job = submitted_trial_job(base_job("JobSet", R"(replicatedJobs: [
        {name: data-initializer, template: {spec: {template: {spec: {}}}}},
        {name: a, template: {spec: {activeDeadlineSeconds: 7, template: {spec: {}}}}},
        {name: b, template: {spec: {template: {spec: {}}}}}])"),
                                         10s);
    Strings deadlines;
    for (const Json& item : job["spec"]["replicatedJobs"].items()) {
        CHECK_FALSE(item.at("/template/spec").has("activeDeadlineSeconds"));
        deadlines.push_back(item.at("/template/spec/template/spec/activeDeadlineSeconds").text());
    }
    CHECK(deadlines == Strings{"", "7", "100"});
}

TEST_CASE("a TrainJob gets a deadline only where Trainer has the field") {
    const auto deadline = [](const std::string& patch_field) {
        Json job = base_job("TrainJob", "runtimeRef: {name: r}");
        embed_runtime(job, {}, patch_field, false);
        return submitted_trial_job(job, 10s)["spec"]["activeDeadlineSeconds"].text();
    };
    CHECK(deadline("runtimePatches") == "100");
    CHECK(deadline("podTemplateOverrides").empty());
}

TEST_CASE("once a Master was too slow for the operator's wait, Workers wait without a limit") {
    StartAllowance allowance;
    allowance.time = 200s;
    allowance.leader_wait_pod = Json::parse(R"({"metadata": {"labels": {
      "training.kubeflow.org/job-name": "old", "training.kubeflow.org/replica-type": "worker"}},
      "spec": {"initContainers": [{"name": "init-pytorch", "image": "alpine",
        "command": ["sh", "-c", "nslookup old-master-0"], "volumeMounts": [{"name": "token"}]}]}})");
    const Json job = submitted_trial_job(base_pytorch_job("{spec: {}}"), 10s, allowance);
    CHECK(job.at(master_pod_spec).dump() == R"({"activeDeadlineSeconds":210})");
    CHECK(job.at(worker_pod_spec)["initContainers"] == Json::parse(R"([{"name": "ztune-wait",
      "image": "alpine", "command": ["sh", "-c", "until \"$@\"; do sleep 1; done", "wait",
                                     "sh", "-c", "nslookup t-master-0"]}])"));
}
