#include "platform/kubernetes/clone.hpp"
#include "platform/kubernetes/manifest.hpp"
#include "support/test.hpp"

using namespace ztune;
using namespace ztune::kube;

namespace {

const char* const job_as_served = R"(
apiVersion: v1
kind: ConfigMap
---
apiVersion: batch/v1
kind: Job
metadata:
  name: base
  uid: u
  resourceVersion: '7'
  finalizers: [f]
  ownerReferences: [{name: cron}]
  annotations: {argocd.argoproj.io/tracking-id: x, helm.sh/hook-weight: 1, note: kept}
  labels: {app.kubernetes.io/instance: prod, kueue.x-k8s.io/queue-name: gpu, job-name: base}
spec:
  suspend: yes
  backoffLimit: 6
  ttlSecondsAfterFinished: 0
  manualSelector: true
  selector: {matchLabels: {picked: a}}
  template:
    metadata:
      labels: {picked: a, team: 007, controller-uid: u, batch.kubernetes.io/job-name: base}
      annotations: {kueue.x-k8s.io/workload: w}
    spec:
      restartPolicy: OnFailure
      volumes: [{name: v, secret: {defaultMode: 0644, optional: no}}]
      containers: [{name: c, args: [--x, on, 1.10]}]
status: {succeeded: 1}
)";

Json trial_from_manifest(const std::string& manifest) {
    const Json job = parse_manifest(manifest, "job.yaml", nullptr);
    const JobKind& kind = kind_of(job);
    Json clone = strip_identity(kind, job);
    apply_trial_overrides(kind, clone, {});
    return add_identity(kind, clone, {"s-id-3", "", 3}, "id", "ns");
}

} // namespace

TEST_CASE("a Job's clone keeps the user's settings and drops the source job's identity") {
    const Json expected = Json::parse(R"({"apiVersion": "batch/v1", "kind": "Job",
      "metadata": {"name": "s-id-3", "namespace": "ns", "annotations": {"note": "kept"},
        "labels": {"kueue.x-k8s.io/queue-name": "gpu", "app.kubernetes.io/managed-by": "ztune",
                   "ztune/study": "id", "ztune/trial": "3"}},
      "spec": {"backoffLimit": 0, "template": {
        "metadata": {"labels": {"team": "007", "app.kubernetes.io/managed-by": "ztune",
                                "ztune/study": "id", "ztune/trial": "3"}},
        "spec": {"restartPolicy": "Never",
          "volumes": [{"name": "v", "secret": {"defaultMode": 420, "optional": false}}],
          "containers": [{"name": "c", "args": ["--x", "on", "1.10"]}]}}}})");
    CHECK(join(differing_pointers(trial_from_manifest(job_as_served), expected), " ").empty());
}

TEST_CASE("an elastic PyTorchJob's clone has no restarts, a fixed size and its own rendezvous") {
    const Json job = trial_from_manifest(R"(
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: base}
spec:
  nprocPerNode: 8
  runPolicy: {cleanPodPolicy: All, backoffLimit: 3, suspend: true, ttlSecondsAfterFinished: 0}
  elasticPolicy: {minReplicas: 1, maxReplicas: 9, rdzvId: shared, rdzvHost: base-worker-0}
  pytorchReplicaSpecs: {Worker: {replicas: 2, template: {spec: {containers: [{name: pytorch}]}}}}
)");
    CHECK(job.at("/spec/runPolicy").dump() == R"({"cleanPodPolicy":"None"})");
    CHECK(job.at("/spec/elasticPolicy").dump() ==
          R"({"maxRestarts":0,"rdzvId":"s-id-3","minReplicas":2,"maxReplicas":2})");
    CHECK(job.at("/spec/pytorchReplicaSpecs/Worker/restartPolicy").text() == "Never");
    CHECK(job.at("/spec/nprocPerNode").is_string());
}

TEST_CASE("a manifest must hold exactly one job that ztune knows") {
    const std::string job = "{apiVersion: batch/v1, kind: Job}";
    for (const auto& [text, cause] : Cases{
             {"{apiVersion: apps/v1, kind: Deployment}", "only Deployment (apps/v1)"},
             {"{apiVersion: batch.volcano.sh/v1alpha1, kind: Job}", "MPIJob, JobSet or Job, only"},
             {fmt::format("kind: List\nitems:\n- {0}\n- {0}", job),
              "job.yaml:4:3: this is a second"},
             {"apiVersion: batch/v1\nkind: Job\nspec: ${{ 1 + }}", "job.yaml:3:7: in the expr"}}) {
        check_contains(error_of([&] { return trial_from_manifest(text); }), cause);
    }
}

TEST_CASE("a damaged manifest is refused, or gives a job with ztune's labels") {
    const Strings pieces = split(":|\n| |- |[|]|{|}|'|~|1|x", "|");
    Random random(9, 0);
    int cloned = 0;
    for (int i = 0; i < 1000; ++i) {
        Json job;
        if (error_of([&] {
                job = trial_from_manifest(mutated(random, job_as_served, pieces));
            }).empty()) {
            REQUIRE(job.at("/spec/template/metadata/labels/ztune~1study").text() == "id");
            ++cloned;
        }
    }
    CHECK(cloned > 100);
}

TEST_CASE("a quoted number is a number where the server wants one, and text elsewhere") {
    const Json job = parse_manifest(R"(
apiVersion: batch/v1
kind: Job
spec:
  parallelism: "2"
  suspend: 'false'
  completions: '${{ n }}'
  template:
    metadata: {labels: {replicas: "2"}}
    spec: {containers: [{env: [{name: port, value: "80"}], livenessProbe: {port: http}}]}
)",
                                    "job.yaml", nullptr);
    CHECK(job["spec"] ==
          Json::parse(R"({"parallelism": 2, "suspend": false, "completions": "${{ n }}",
      "template": {"metadata": {"labels": {"replicas": "2"}}, "spec": {"containers": [
        {"env": [{"name": "port", "value": "80"}], "livenessProbe": {"port": "http"}}]}}})"));
}
