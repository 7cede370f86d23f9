#include "platform/kubernetes/kinds.hpp"

#include "util/error.hpp"
#include "util/unicode.hpp"

namespace ztune::kube {
namespace {

/// Adds the overrides that every kind with pod templates needs.
void add_pod_overrides(JobKind& kind) {
    for (const char* const pointer : {
             // These would restart a crashed container in place.
             "*/template/spec/containers/#/restartPolicy",
             "*/template/spec/containers/#/restartPolicyRules",
             "*/template/spec/initContainers/#/restartPolicyRules",
             // These would make the trials part of the base job's gang.
             "*/template/spec/schedulingGroup",
             "*/template/spec/workloadRef",
             // With this, Kueue may admit a trial with fewer pods than the others.
             "/metadata/annotations/kueue.x-k8s.io~1job-min-parallelism",
         }) {
        kind.overrides.push_back({pointer, {}, ""});
    }
}

/// Returns the settings that all kinds of Kubeflow's training operator share.
JobKind kubeflow_kind(const std::string& name, const std::string& replica_specs) {
    JobKind kind;
    kind.name = name;
    kind.api_version = "kubeflow.org/v1";
    kind.plural = lower(name) + "s";
    kind.shape = JobKind::Shape::replica_types;
    kind.replica_specs = replica_specs;
    kind.success_condition = "Succeeded";
    kind.suspend_field = "/spec/runPolicy/suspend";
    kind.deadline_field = "/spec/runPolicy/activeDeadlineSeconds";
    kind.job_label = "training.kubeflow.org/job-name";
    kind.role_label = "training.kubeflow.org/replica-type";
    kind.index_label = "training.kubeflow.org/replica-index";
    kind.overrides = {
        {"*/restartPolicy", "Never", ""},
        // The operator ignores this field, and warns of it each time it tries to create a pod.
        {"*/template/spec/restartPolicy", {}, "", true},
        {"/spec/runPolicy/cleanPodPolicy", "None", ""},
        // Older operators delete the pods when any limit is reached, even a limit of 0.
        {"/spec/runPolicy/backoffLimit", {}, ""},
        {"/spec/runPolicy/ttlSecondsAfterFinished", {}, ""},
        {kind.suspend_field, {}, ""},
    };
    add_pod_overrides(kind);
    return kind;
}

JobKind pytorch_job_kind() {
    JobKind kind = kubeflow_kind("PyTorchJob", "/spec/pytorchReplicaSpecs");
    kind.roles = {{.name = "master", .is_leader = true}, {.name = "worker"}};
    kind.default_container = "pytorch";
    kind.leader_wait_container = "init-pytorch";
    kind.overrides.push_back({"/spec/elasticPolicy/maxRestarts", 0, "/spec/elasticPolicy"});
    kind.overrides.push_back({"/spec/elasticPolicy/metrics", {}, ""});
    kind.text_fields = {"/spec/nprocPerNode"};
    kind.reserved_env = split("PET_NNODES PET_NPROC_PER_NODE PET_NODE_RANK PET_MASTER_ADDR "
                              "PET_MASTER_PORT PET_RDZV_ENDPOINT PET_RDZV_BACKEND MASTER_ADDR "
                              "MASTER_PORT WORLD_SIZE RANK",
                              " ");
    return kind;
}

JobKind tf_job_kind() {
    JobKind kind = kubeflow_kind("TFJob", "/spec/tfReplicaSpecs");
    kind.roles = {{.name = "chief", .is_leader = true},
                  {.name = "master", .is_leader = true},
                  {.name = "worker"},
                  {.name = "evaluator"},
                  {.name = "ps", .purpose = PodPurpose::server}};
    kind.all_workers_field = "/spec/successPolicy";
    kind.default_container = "tensorflow";
    kind.reserved_env = {"TF_CONFIG"};
    return kind;
}

JobKind mpi_job_kind() {
    JobKind kind = kubeflow_kind("MPIJob", "/spec/mpiReplicaSpecs");
    kind.roles = {{.name = "launcher", .is_leader = true},
                  {.name = "worker", .purpose = PodPurpose::server, .default_count = 0}};
    return kind;
}

/// Returns the MPIJob of the training operator.
JobKind mpi_job_v1_kind() {
    JobKind kind = mpi_job_kind();
    kind.server_command = {"sleep", "365d"};
    kind.overrides.push_back({"/spec/cleanPodPolicy", {}, ""});
    return kind;
}

/// Returns the MPIJob of the MPI operator.
JobKind mpi_job_v2_kind() {
    JobKind kind = mpi_job_kind();
    kind.api_version = "kubeflow.org/v2beta1";
    kind.roles[0].uses_batch_job = true;
    kind.has_own_subdomain = true;
    kind.server_command = {"/usr/sbin/sshd", "-De"};
    kind.role_label = "training.kubeflow.org/job-role";
    // This limit applies to the launcher's Job, where the default is 6.
    std::ranges::find(kind.overrides, "/spec/runPolicy/backoffLimit", &JobKind::Override::pointer)
        ->value = 0;
    return kind;
}

JobKind batch_job_kind() {
    JobKind kind;
    kind.name = "Job";
    kind.api_version = "batch/v1";
    kind.plural = "jobs";
    kind.success_condition = "Complete";
    kind.suspend_field = "/spec/suspend";
    kind.deadline_field = "/spec/activeDeadlineSeconds";
    kind.deletes_pods_on_failure = true;
    kind.job_label = "job-name";
    kind.index_label = "batch.kubernetes.io/job-completion-index";
    kind.overrides = {
        {"*/template/spec/restartPolicy", "Never", ""},
        {"*/backoffLimit", 0, ""},
        {"*/backoffLimitPerIndex", {}, ""},
        {"*/maxFailedIndexes", {}, ""},
        {"*/podFailurePolicy", {}, ""},
        {"*/ttlSecondsAfterFinished", {}, ""},
        {"*/suspend", {}, ""},
    };
    add_pod_overrides(kind);
    return kind;
}

JobKind job_set_kind() {
    JobKind kind = batch_job_kind();
    kind.name = "JobSet";
    kind.api_version = "jobset.x-k8s.io/v1alpha2";
    kind.plural = "jobsets";
    kind.shape = JobKind::Shape::replicated_jobs;
    kind.replica_specs = "/spec/replicatedJobs";
    kind.success_condition = "Completed";
    kind.deadline_field = "";
    kind.has_own_subdomain = true;
    kind.job_label = "jobset.sigs.k8s.io/jobset-name";
    kind.role_label = "jobset.sigs.k8s.io/replicatedjob-name";
    kind.overrides.insert(kind.overrides.end(), {{"/spec/failurePolicy/maxRestarts", 0,
                                                  "/spec/failurePolicy/maxRestarts"},
                                                 {"/spec/failurePolicy/rules", {}, ""},
                                                 {"/spec/failurePolicy/restartStrategy", {}, ""},
                                                 {"/spec/ttlSecondsAfterFinished", {}, ""},
                                                 {kind.suspend_field, {}, ""}});
    // Without a policy, a trial's volume claims are deleted with it.
    kind.overrides.push_back({"/spec/volumeClaimPolicies/#/retentionPolicy", {}, ""});
    return kind;
}

/// A TrainJob's pods belong to a JobSet of the same name.
JobKind train_job_kind() {
    JobKind kind = job_set_kind();
    kind.name = "TrainJob";
    kind.api_version = "trainer.kubeflow.org/v1alpha1";
    kind.plural = "trainjobs";
    kind.shape = JobKind::Shape::runtime;
    kind.replica_specs = "";
    kind.default_container = "node";
    kind.success_condition = "Complete";
    kind.deadline_field = "/spec/activeDeadlineSeconds";
    kind.completed_command = {"tune", "run"};
    kind.always_restarts = true;
    kind.overrides = {{kind.suspend_field, {}, ""}};
    kind.reserved_env = {"PET_NNODES", "PET_NPROC_PER_NODE", "PET_NODE_RANK", "PET_MASTER_ADDR",
                         "PET_MASTER_PORT"};
    return kind;
}

} // namespace

const std::vector<JobKind>& known_kinds() {
    static const std::vector<JobKind> kinds{pytorch_job_kind(), train_job_kind(),  tf_job_kind(),
                                            mpi_job_v2_kind(),  mpi_job_v1_kind(), job_set_kind(),
                                            batch_job_kind()};
    return kinds;
}

Strings kind_names() {
    Strings names;
    std::ranges::transform(known_kinds(), std::back_inserter(names), &JobKind::name);
    names.erase(std::ranges::unique(names).begin(), names.end());
    return names;
}

const JobKind* find_kind(std::string_view name, std::string_view api_version) {
    const JobKind* found = nullptr;
    for (const JobKind& kind : known_kinds()) {
        if ((lower(kind.name) == normalize_keyword(name) ||
             kind.plural == normalize_keyword(name)) &&
            (found == nullptr || kind.api_version == normalize_keyword(api_version))) {
            found = &kind;
        }
    }
    return found;
}

const JobKind& kind_of(const Json& job) {
    const JobKind* const kind = find_kind(job["kind"].text(), job["apiVersion"].text());
    if (kind == nullptr) {
        fail("ztune cannot tune a job of kind '{}', only a {}", job["kind"].text(),
             join_with_or(kind_names()));
    }
    return *kind;
}

std::vector<ReplicaSpec> replicas_of(const JobKind& kind, const Json& job) {
    if (kind.shape == JobKind::Shape::single) {
        return {{"", "/spec"}};
    }
    std::vector<ReplicaSpec> replicas;
    const Json& specs = job.at(kind.replica_specs);
    if (kind.shape == JobKind::Shape::replicated_jobs) {
        for (const Json& item : specs.items()) {
            replicas.push_back(
                {item["name"].text(),
                 fmt::format("{}/{}/template/spec", kind.replica_specs, replicas.size())});
        }
    } else if (kind.shape == JobKind::Shape::replica_types) {
        for (const auto& [role, spec] : specs.members()) {
            if (spec.is_object()) {
                replicas.push_back({role, child_pointer(kind.replica_specs, role)});
            }
        }
        std::ranges::stable_sort(replicas, {}, [&](const ReplicaSpec& replica) {
            return std::ranges::find(kind.roles, lower(replica.role), &JobKind::Role::name);
        });
    }
    return replicas;
}

std::string jobs_path(const JobKind& kind, const std::string& name_space, const std::string& name) {
    return fmt::format("/apis/{}/namespaces/{}/{}{}", kind.api_version, url_escape(name_space),
                       kind.plural, name.empty() ? "" : "/" + url_escape(name));
}

std::string core_path(const std::string& name_space, std::string_view resource) {
    return fmt::format("/api/v1/namespaces/{}/{}", url_escape(name_space), resource);
}

std::string kueue_path(std::string_view version, const std::string& name_space,
                       const std::string& resource) {
    return fmt::format("/apis/kueue.x-k8s.io/{}/namespaces/{}/{}", version, url_escape(name_space),
                       resource);
}

} // namespace ztune::kube
