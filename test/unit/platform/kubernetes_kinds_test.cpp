#include "platform/kubernetes/clone.hpp"
#include "platform/kubernetes/config_files.hpp"
#include "platform/kubernetes/format.hpp"
#include "platform/kubernetes/manifest.hpp"
#include "platform/kubernetes/train_job.hpp"
#include "support/test.hpp"

using namespace ztune;
using namespace ztune::kube;

namespace {

const char* const job_set_manifest = R"(
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: base}
spec:
  suspend: true
  ttlSecondsAfterFinished: 0
  network: {subdomain: base}
  failurePolicy: {maxRestarts: 3, rules: [{action: RestartJobSetAndIgnoreMaxRestarts}]}
  replicatedJobs:
  - name: model-initializer
    template: {spec: {template: {spec: {containers: [{name: fetch}]}}}}
  - name: workers
    template:
      spec:
        backoffLimit: 6
        template:
          metadata: {labels: {kueue.x-k8s.io/podset: workers}}
          spec: {initContainers: [{name: init}], containers: [{name: proxy}, {name: train}]}
)";

const char* const runtime_manifest = R"({"spec": {"template": {"spec": {"replicatedJobs": [
  {"name": "dataset-initializer",
   "template": {"spec": {"template": {"spec": {"containers": [{"name": "fetch"}]}}}}},
  {"name": "node", "template": {
    "metadata": {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}},
    "spec": {"template": {"spec": {"initContainers": [{"name": "init"}], "containers": [
      {"name": "node", "command": ["run", "${{x}}"], "args": ["--amp"],
       "env": [{"name": "TOKEN", "value": "hidden"}]}]}}}}}]}}}})";

Json clone_of(const std::string& manifest) {
    const Json job = parse_manifest(manifest, "job.yaml", nullptr);
    Json clone = strip_identity(kind_of(job), job);
    apply_trial_overrides(kind_of(job), clone, {});
    return clone;
}

Json submitted(const Json& job) {
    return add_identity(kind_of(job), job, {"s-id-3", "", 3}, "id", "ns");
}

Json cloned_mpi_job(const std::string& version, const std::string& more = "") {
    return clone_of(fmt::format(R"(
apiVersion: kubeflow.org/{}
kind: MPIJob
spec:
  mpiReplicaSpecs:
    Worker: {{template: {{spec: {{containers: [{{name: w}}]}}}}}}
    Launcher: {{template: {{spec: {{containers: [{{name: l, command: [mpirun]}}, {{name: proxy}}]}}}}}}
  {})",
                                version, more));
}

/// `more` holds extra lines for the job's spec.
Json cloned_train_job(const std::string& patch_field, const std::string& more = "") {
    Json job = clone_of("apiVersion: trainer.kubeflow.org/v1alpha1\nkind: TrainJob\nspec:\n"
                        "  runtimeRef: {name: stock}\n  " +
                        more);
    embed_runtime(job, Json::parse(runtime_manifest), patch_field, false);
    return job;
}

Strings main_processes(const Json& job, const std::string& container) {
    Strings labels;
    for (const ProcessSpec& slot : KubernetesFormat(kind_of(job), container).processes(job)) {
        if (slot.is_main) {
            labels.push_back(slot.label);
        }
    }
    return labels;
}

/// Returns the containers of a pod spec that mount the files, and checks the volume that holds
/// them.
std::string mounted_in(const Json& spec) {
    Strings names;
    const Json& volume = spec["volumes"].items().at(spec["volumes"].items().size() - 1);
    CHECK(volume["configMap"]["name"].text() == "files");
    const Json mount =
        Json::object({{"name", volume["name"]}, {"mountPath", "/ztune/files"}, {"readOnly", true}});
    for (const std::string_view list : {"containers", "initContainers"}) {
        for (const Json& container : spec[list].items()) {
            if (std::ranges::count(container["volumeMounts"].items(), mount) == 1) {
                names.push_back(container["name"].text());
            }
        }
    }
    return join(names, " ");
}

Json with_files(Json job) {
    mount_files(kind_of(job), job, "files");
    return job;
}

} // namespace

TEST_CASE("each MPIJob gets the overrides of its own API") {
    const Json old = cloned_mpi_job("v1", "cleanPodPolicy: All");
    CHECK(old["apiVersion"].text() == "kubeflow.org/v1");
    CHECK(old["spec"]["runPolicy"].dump() == R"({"cleanPodPolicy":"None"})");
    CHECK(old["spec"].members().size() == 2);

    const Json job = cloned_mpi_job("v2beta1");
    CHECK(job["spec"]["runPolicy"].dump() == R"({"cleanPodPolicy":"None","backoffLimit":0})");
    CHECK(job.at("/spec/mpiReplicaSpecs/Launcher/restartPolicy").text() == "Never");
    CHECK(job["spec"]["launcherCreationPolicy"].text() == "WaitForWorkersReady");
    const Json ganged = cloned_mpi_job("v2beta1", "runPolicy: {schedulingPolicy: {queue: q}}");
    CHECK_FALSE(ganged["spec"].has("launcherCreationPolicy"));
}

TEST_CASE("a JobSet's clone has no restarts at any level, and is labelled at each") {
    const Json job = submitted(clone_of(job_set_manifest));
    Json spec = job["spec"];
    spec.erase("replicatedJobs");
    CHECK(spec.dump() == R"({"network":{},"failurePolicy":{"maxRestarts":0}})");
    for (const Json& item : job["spec"]["replicatedJobs"].items()) {
        CHECK(item.at("/template/spec/backoffLimit") == Json(0));
        CHECK(item.at("/template/spec/template/spec/restartPolicy").text() == "Never");
        CHECK(item.at("/template/metadata/labels") == job["metadata"]["labels"]);
        CHECK(item.at("/template/spec/template/metadata/labels") == job["metadata"]["labels"]);
    }
    const Json shared =
        clone_of(replace_all(job_set_manifest, "subdomain: base", "subdomain: team"));
    check_contains(join(clone_warnings(kind_of(shared), shared), "\n"), "the subdomain 'team'");
}

TEST_CASE("patches reach the main container of each replica but an initializer") {
    CHECK(main_processes(clone_of(job_set_manifest), "train") ==
          Strings{"the container 'train' of workers"});
    check_contains(error_of([] { return main_processes(clone_of(job_set_manifest), ""); }),
                   "proxy, train");
    check_contains(error_of([] { return main_processes(clone_of(job_set_manifest), "x"); }),
                   "no container 'x'");
    CHECK(main_processes(cloned_mpi_job("v1"), "") ==
          Strings{"the container 'l' of Launcher", "the container 'w' of Worker"});
    check_contains(error_of([] { return main_processes(cloned_train_job(""), "init"); }),
                   "only its container");
}

TEST_CASE("a TrainJob inherits its runtime's command and args only if it lacks them") {
    CHECK(cloned_train_job("")["spec"]["trainer"].dump() ==
          R"({"command":["run","${{x}}"],"args":["--amp"]})");
    Json job = cloned_train_job("", "trainer: {command: [mine], numNodes: '2'}");
    CHECK(job["spec"]["trainer"].dump() == R"({"command":["mine"],"numNodes":2,"args":["--amp"]})");
    CHECK_FALSE(contains(job.dump(), "hidden"));

    const KubernetesFormat format(kind_of(job), "");
    std::vector<ProcessSpec> slots = format.processes(job);
    slots.at(0).args.clear();
    format.set_processes(slots, job);
    CHECK(job.at("/spec/trainer/args").dump() == "[]");

    job.erase_at("/spec/trainer");
    embed_runtime(job, Json::parse(runtime_manifest), "", true);
    CHECK(job.at("/spec/trainer/command/1").text() == "$${{x}}");
}

TEST_CASE("a TrainJob's clone keeps the user's patches and drops Kueue's") {
    const auto kept = [](const std::string& metadata, const std::string& patches) {
        const Json job = clone_of(fmt::format("apiVersion: trainer.kubeflow.org/v1alpha1\n"
                                              "kind: TrainJob\nmetadata: {}\nspec: {{{}}}",
                                              metadata, patches));
        return job["spec"].dump() + job["metadata"]["annotations"].dump();
    };
    CHECK(kept("{}",
               "runtimePatches: [{manager: a/b, time: t}, {manager: kueue.x-k8s.io/manager}]") ==
          R"({"runtimePatches":[{"manager":"a/b"}]}null)");
    CHECK(kept("{}", "podTemplateOverrides: [{metadata: {labels: {kueue.x-k8s.io/podset: n}}}]") ==
          "{}null");
    CHECK(kept("{annotations: {kueue.x-k8s.io/trainjob-override-idx: 1}}",
               "podSpecOverrides: [{serviceAccountName: a}, {nodeSelector: {b: c}}]") ==
          R"({"podSpecOverrides":[{"serviceAccountName":"a"}]}null)");
}

TEST_CASE(
    "a TrainJob's pods are labelled if its schema allows, and selected by their JobSet label") {
    const Json patched = submitted(cloned_train_job("runtimePatches"));
    const Json& labels = patched["metadata"]["labels"];
    CHECK(patched.at("/spec/runtimePatches/0/trainingRuntimeSpec/template/spec/replicatedJobs/1/"
                     "template/spec/template/metadata/labels") == labels);
    CHECK(submitted(cloned_train_job("podTemplateOverrides"))
              .at("/spec/podTemplateOverrides/1/metadata/labels") == labels);
    CHECK_FALSE(submitted(cloned_train_job("podSpecOverrides"))["spec"].has("podSpecOverrides"));
    CHECK(pod_selector(kind_of(patched), "id") == "jobset.sigs.k8s.io/jobset-name");
    CHECK(pod_selector(*find_kind("JobSet"), "id") == "ztune/study=id");
}

TEST_CASE("files are mounted once in every container of a job's templates") {
    const Json set = with_files(with_files(clone_of(job_set_manifest)));
    CHECK(mounted_in(set.at("/spec/replicatedJobs/0/template/spec/template/spec")) == "fetch");
    CHECK(mounted_in(set.at("/spec/replicatedJobs/1/template/spec/template/spec")) ==
          "proxy train init");
    Json mpi = cloned_mpi_job("v1");
    CHECK(mounted_in(with_files(mpi).at("/spec/mpiReplicaSpecs/Worker/template/spec")) == "w");
    mpi.ensure("/spec/mpiReplicaSpecs/Worker/template/spec/containers/0/volumeMounts/0") =
        Json::object({{"name", "data"}, {"mountPath", "/ztune/files"}});
    check_contains(error_of([&] { return with_files(mpi); }), "'w' has its volume 'data'");
}

TEST_CASE("files reach a TrainJob's containers in each release's schema") {
    CHECK(mounted_in(with_files(cloned_train_job("runtimePatches"))
                         .at("/spec/runtimePatches/0/trainingRuntimeSpec/template/spec/"
                             "replicatedJobs/1/template/spec/template/spec")) == "node init");
    CHECK(mounted_in(with_files(cloned_train_job("podTemplateOverrides"))
                         .at("/spec/podTemplateOverrides/0/spec")) == "fetch");
    const Json old = with_files(cloned_train_job(
        "podSpecOverrides", "podSpecOverrides: [{serviceAccountName: mine, targetJobs: "
                            "[{name: node}, {name: dataset-initializer}]}]"));
    const std::vector<Json>& overrides = old["spec"]["podSpecOverrides"].items();
    REQUIRE(overrides.size() == 2);
    CHECK(mounted_in(overrides[0]) == "node init");
    CHECK(mounted_in(overrides[1]) == "fetch");
    CHECK(overrides[1]["serviceAccountName"].text() == "mine");

    check_contains(error_of([] { return with_files(cloned_train_job("")); }), "schema shows no");
    Json moved = cloned_train_job("runtimePatches");
    moved.ensure("/spec/runtimeRef/name") = "other";
    check_contains(error_of([&] { return with_files(moved); }), "'other', which was not read");
}

TEST_CASE("a damaged JobSet is refused, or can be patched and submitted") {
    const Strings pieces = split(":|\n| |- |[|]|{|}|'|~|1|x", "|");
    Random random(10, 0);
    int cloned = 0;
    for (int i = 0; i < 1000; ++i) {
        const std::string error = error_of([&] {
            Json job = clone_of(mutated(random, job_set_manifest, pieces));
            const KubernetesFormat format(kind_of(job), "train");
            format.set_processes(format.processes(job), job);
            REQUIRE(submitted(with_files(job)).at("/metadata/labels/ztune~1study").text() == "id");
        });
        cloned += error.empty() ? 1 : 0;
    }
    CHECK(cloned > 100);
}
