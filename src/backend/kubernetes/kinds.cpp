#include "backend/kubernetes/kinds.hpp"

#include "util/error.hpp"
#include "util/http.hpp"
#include "util/unicode.hpp"

namespace ztune::kube {
namespace {

Kind pytorch_job() {
    return {
        .name = "PyTorchJob",
        .api_version = "kubeflow.org/v1",
        .plural = "pytorchjobs",
        .replica_specs = "/spec/pytorchReplicaSpecs",
        .roles = {"master", "worker"},
        .pods_at_once = "replicas",
        .pods_in_all = "replicas",
        .container = "pytorch",
        .success = "Succeeded",
        .deletes_pods_on_failure = false,
        .job_label = "training.kubeflow.org/job-name",
        .role_label = "training.kubeflow.org/replica-type",
        .index_label = "training.kubeflow.org/replica-index",
        .overrides =
            {
                {"/spec/pytorchReplicaSpecs/*/restartPolicy", "Never", ""},
                {"/spec/pytorchReplicaSpecs/*/template/spec/restartPolicy", "Never",
                 "/spec/pytorchReplicaSpecs/*/template/spec/restartPolicy"},
                {"/spec/runPolicy/cleanPodPolicy", "None", ""},
                // Reaching any limit, 0 too, makes older operators delete the pods.
                {"/spec/runPolicy/backoffLimit", {}, ""},
                {"/spec/runPolicy/ttlSecondsAfterFinished", {}, ""},
                {"/spec/runPolicy/suspend", {}, ""},
                {"/spec/elasticPolicy/maxRestarts", 0, "/spec/elasticPolicy"},
                {"/spec/elasticPolicy/metrics", {}, ""},
            },
        .text_fields = {"/spec/nprocPerNode"},
        .reserved_env = {"PET_NNODES", "PET_NPROC_PER_NODE", "PET_NODE_RANK", "PET_MASTER_ADDR",
                         "PET_MASTER_PORT", "PET_RDZV_ENDPOINT", "PET_RDZV_BACKEND", "MASTER_ADDR",
                         "MASTER_PORT", "WORLD_SIZE", "RANK"},
    };
}

Kind batch_job() {
    return {
        .name = "Job",
        .api_version = "batch/v1",
        .plural = "jobs",
        .replica_specs = "",
        .roles = {},
        .pods_at_once = "parallelism",
        .pods_in_all = "completions",
        .container = "",
        .success = "Complete",
        .deletes_pods_on_failure = true,
        .job_label = "job-name",
        .role_label = "",
        .index_label = "batch.kubernetes.io/job-completion-index",
        .overrides =
            {
                {"/spec/template/spec/restartPolicy", "Never", ""},
                {"/spec/backoffLimit", 0, ""},
                {"/spec/backoffLimitPerIndex", {}, ""},
                {"/spec/maxFailedIndexes", {}, ""},
                {"/spec/podFailurePolicy", {}, ""},
                {"/spec/ttlSecondsAfterFinished", {}, ""},
                {"/spec/suspend", {}, ""},
            },
        .text_fields = {},
        .reserved_env = {},
    };
}

} // namespace

const std::vector<Kind>& known_kinds() {
    static const std::vector<Kind> kinds{pytorch_job(), batch_job()};
    return kinds;
}

Strings kind_names() {
    Strings names;
    std::ranges::transform(known_kinds(), std::back_inserter(names), &Kind::name);
    return names;
}

const Kind* find_kind(std::string_view name) {
    const auto found = std::ranges::find_if(known_kinds(), [&](const Kind& kind) {
        return lower(kind.name) == keyword(name) || kind.plural == keyword(name);
    });
    return found == known_kinds().end() ? nullptr : &*found;
}

const Kind& kind_of(const Json& job) {
    const Kind* const kind = find_kind(job["kind"].text());
    if (kind == nullptr) {
        fail("ztune cannot tune a job of kind '{}'; it knows {}", job["kind"].text(),
             join(kind_names(), " and "));
    }
    return *kind;
}

std::vector<Replica> replicas_of(const Kind& kind, const Json& job) {
    if (kind.replica_specs.empty()) {
        return {{"", "/spec"}};
    }
    std::vector<Replica> replicas;
    for (const auto& [role, spec] : job.at(kind.replica_specs).members()) {
        if (spec.is_object()) {
            replicas.push_back({role, pointer_to(kind.replica_specs, role)});
        }
    }
    std::ranges::stable_sort(replicas, {}, [&](const Replica& replica) {
        return std::ranges::find(kind.roles, lower(replica.role));
    });
    return replicas;
}

std::string jobs_path(const Kind& kind, const std::string& name_space, const std::string& name) {
    return fmt::format("/apis/{}/namespaces/{}/{}{}", kind.api_version, url_escape(name_space),
                       kind.plural, name.empty() ? "" : "/" + url_escape(name));
}

} // namespace ztune::kube
