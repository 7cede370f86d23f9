#include "platform/kubernetes/clone.hpp"

#include "platform/kubernetes/pod_hostnames.hpp"
#include "platform/kubernetes/train_job.hpp"

#include <fmt/core.h>

namespace ztune::kube {
namespace {

// A key that ends with `*` is a prefix.

constexpr std::string_view stripped_labels =
    "controller-uid job-name batch.kubernetes.io/controller-uid batch.kubernetes.io/job-name "
    "app.kubernetes.io/instance argocd.argoproj.io/instance app.kubernetes.io/managed-by ztune/* "
    "kueue.x-k8s.io/prebuilt-workload-name kueue.x-k8s.io/multikueue-origin* "
    "kueue.x-k8s.io/stopping kueue.x-k8s.io/podset kueue.x-k8s.io/local-queue-name "
    "kueue.x-k8s.io/cluster-queue-name kueue.x-k8s.io/multikueue-worker-workload-pod "
    "kueue.x-k8s.io/trainjob-override-idx jobset.sigs.k8s.io/*";

constexpr std::string_view stripped_annotations =
    "kubectl.kubernetes.io/last-applied-configuration "
    "batch.kubernetes.io/cronjob-scheduled-timestamp batch.kubernetes.io/job-tracking "
    "argocd.argoproj.io/* meta.helm.sh/* helm.sh/hook* helm.sh/resource-policy "
    "kueue.x-k8s.io/prebuilt-workload-name kueue.x-k8s.io/multikueue-origin* "
    "kueue.x-k8s.io/stopping kueue.x-k8s.io/workload kueue.x-k8s.io/workload-slice-name "
    "kueue.x-k8s.io/trainjob-override-idx zenith-tune/optimization-config ztune/* "
    "autoscaling.x-k8s.io/consume-provisioning-request "
    "autoscaling.x-k8s.io/provisioning-class-name "
    "cluster-autoscaler.kubernetes.io/consume-provisioning-request "
    "cluster-autoscaler.kubernetes.io/provisioning-class-name";

constexpr const char* elastic_policy_pointer = "/spec/elasticPolicy";

Json without_keys(const Json& map, const Strings& patterns) {
    Json kept = map;
    std::erase_if(kept.members(), [&](const Json::Member& member) {
        return std::ranges::any_of(patterns, [&](std::string_view pattern) {
            return pattern.ends_with('*')
                       ? member.key.starts_with(pattern.substr(0, pattern.size() - 1))
                       : member.key == pattern;
        });
    });
    return kept;
}

/// Keeps only labels and annotations. All other metadata belongs to the server or to the source
/// job.
Json copyable_metadata(const Json& metadata, const Strings& labels) {
    Json kept = Json::object();
    for (const auto& [key, dropped] :
         {std::pair("labels", labels),
          std::pair("annotations", split(stripped_annotations, " "))}) {
        if (Json map = without_keys(metadata[key], dropped); !map.members().empty()) {
            kept.member(key) = std::move(map);
        }
    }
    return kept;
}

void stringify_values(Json& parent, std::string_view key) {
    if (parent[key].is_object()) {
        for (auto& [name, value] : parent.member(key).members()) {
            value = std::string(value.text());
        }
    }
}

void stringify_metadata(Json& metadata) {
    stringify_values(metadata, "labels");
    stringify_values(metadata, "annotations");
}

/// Converts numbers to strings in the fields where the server accepts only strings. A template can
/// produce such numbers.
void stringify_fields(const JobKind& kind, Json& job) {
    for (const ReplicaSpec& replica : replicas_of(kind, job)) {
        Json& pod = job.ensure(replica.pointer).member("template");
        stringify_metadata(pod.member("metadata"));
        stringify_values(pod.member("spec"), "nodeSelector");
    }
    for (const std::string& pointer : kind.text_fields) {
        if (!job.at(pointer).is_null()) {
            job.ensure(pointer) = std::string(job.at(pointer).text());
        }
    }
}

void detach_rendezvous(Json& job) {
    if (job.at(elastic_policy_pointer).is_null()) {
        return;
    }
    const std::string name = job["metadata"]["name"].text();
    Json& policy = job.ensure(elastic_policy_pointer);
    policy.erase("rdzvId");
    if (!name.empty() && policy["rdzvHost"].text().starts_with(name + "-")) {
        policy.erase("rdzvHost");
    }
}

/// Removes the rendezvous and the size range of an elastic job. `add_identity` sets new ones for
/// each trial.
void detach_elastic(Json& job, Strings& changes) {
    if (job.at(elastic_policy_pointer).is_null()) {
        return;
    }
    detach_rendezvous(job);
    job.ensure(elastic_policy_pointer).erase("minReplicas");
    job.ensure(elastic_policy_pointer).erase("maxReplicas");
    changes.emplace_back("a fixed size and a rendezvous of its own");
}

void set_elastic_identity(const JobKind& kind, Json& job, const std::string& name) {
    if (job.at(elastic_policy_pointer).is_null()) {
        return;
    }
    std::int64_t size = 0;
    for (const ReplicaSpec& replica : replicas_of(kind, job)) {
        size += job.at(replica.pointer)["replicas"].integer().value_or(1);
    }
    Json& policy = job.ensure(elastic_policy_pointer);
    for (const auto& [key, value] :
         {std::pair("rdzvId", Json(name)), std::pair("minReplicas", Json(size)),
          std::pair("maxReplicas", Json(size))}) {
        if (policy[key].is_null()) {
            policy.member(key) = value;
        }
    }
}

/// Makes the launcher wait for its workers, since it is not restarted if it starts too early. A
/// gang scheduler already ensures this, and would wait for ever for a delayed launcher.
void delay_launcher(const JobKind& kind, Json& job, const Json& fields, Strings& changes) {
    constexpr std::string_view pointer = "/spec/launcherCreationPolicy";
    const Json wanted = "WaitForWorkersReady";
    const bool gang_scheduled =
        !job.at("/spec/runPolicy/schedulingPolicy").is_null() ||
        std::ranges::any_of(replicas_of(kind, job), [&](const ReplicaSpec& replica) {
            const Json& pod = job.at(replica.pointer)["template"]["spec"];
            return !one_of(pod["schedulerName"].text(), {"", "default-scheduler"});
        });
    if (std::ranges::any_of(kind.roles, &JobKind::Role::uses_batch_job) && !gang_scheduled &&
        std::exchange(job.ensure(pointer), wanted) != wanted && !fields.has(pointer)) {
        changes.push_back("launcherCreationPolicy: " + wanted.text());
    }
}

/// Returns one pointer for each item of the list that `#` stands for.
Strings expand_item_pointers(const Json& job, const std::string& pointer) {
    const std::size_t at = pointer.find("/#/");
    if (at == std::string::npos) {
        return {pointer};
    }
    Strings pointers;
    for (std::size_t i = 0; i < job.at(pointer.substr(0, at)).items().size(); ++i) {
        pointers.push_back(std::string(pointer).replace(at + 1, 1, std::to_string(i)));
    }
    return pointers;
}

/// Returns the kind's overrides that the job does not satisfy, with their wildcards expanded.
std::vector<JobKind::Override> unmet_overrides(const JobKind& kind, const Json& job) {
    std::vector<JobKind::Override> unmet;
    const std::vector<ReplicaSpec> replicas = replicas_of(kind, job);
    for (const JobKind::Override& rule : kind.overrides) {
        for (const ReplicaSpec& replica :
             rule.pointer.starts_with('*') ? replicas : std::vector<ReplicaSpec>(1)) {
            if (job.at(replace_all(rule.only_if_present, "*", replica.pointer)).is_null()) {
                continue;
            }
            for (const std::string& pointer :
                 expand_item_pointers(job, replace_all(rule.pointer, "*", replica.pointer))) {
                if (job.at(pointer) != rule.value) {
                    unmet.push_back({pointer, rule.value, "", rule.silent});
                }
            }
        }
    }
    return unmet;
}

/// Returns the pointer to the Job template that contains a JobSet replica's spec.
std::string job_template_pointer(const ReplicaSpec& replica) {
    return replica.pointer.substr(0, replica.pointer.rfind('/'));
}

void warn_of_subdomain(const JobKind& kind, Json job, Strings& warnings) {
    if (const Json& subdomain = job.at("/spec/network/subdomain"); !subdomain.text().empty()) {
        warnings.push_back(fmt::format("trials share the subdomain '{}', which serves only one "
                                       "JobSet; patch it with ${{{{ trial.name }}}}",
                                       subdomain.text()));
    }
    if (kind.shape == JobKind::Shape::single && rename_pod_hostnames(kind, job, "", "")) {
        warnings.emplace_back(
            "the Job's pods find each other through a Service; it must also select the trials' "
            "pods, so its selector must not use the job's name");
    }
}

} // namespace

Json strip_identity(const JobKind& kind, const Json& job) {
    Strings labels = split(stripped_labels, " ");
    Json clone = Json::object({{"apiVersion", kind.api_version},
                               {"kind", kind.name},
                               {"metadata", copyable_metadata(job["metadata"], labels)},
                               {"spec", job["spec"]}});
    clone.ensure("/metadata/name") = job["metadata"]["name"].text();
    for (const auto& [key, value] : job.at("/spec/selector/matchLabels").members()) {
        labels.push_back(key);
    }
    clone.erase_at("/spec/selector");
    clone.erase_at("/spec/manualSelector");
    if (job.at("/spec/network/subdomain") == clone["metadata"]["name"]) {
        clone.erase_at("/spec/network/subdomain"); // the default subdomain is the job's name
    }
    if (kind.shape == JobKind::Shape::runtime) {
        drop_foreign_patches(job, clone);
    }
    for (const ReplicaSpec& replica : replicas_of(kind, job)) {
        if (!job.at(replica.pointer)["template"]["spec"].is_object()) {
            continue;
        }
        if (kind.shape == JobKind::Shape::replicated_jobs) {
            Json& metadata = clone.ensure(job_template_pointer(replica)).member("metadata");
            metadata = copyable_metadata(metadata, labels);
        }
        Json& pod = clone.ensure(replica.pointer + "/template");
        pod.member("metadata") = copyable_metadata(pod["metadata"], labels);
        if (pod["spec"].has("schedulingGates")) {
            std::erase_if(pod.ensure("/spec/schedulingGates").items(), [](const Json& gate) {
                return gate["name"].text() == "kueue.x-k8s.io/topology";
            });
        }
    }
    return clone;
}

Strings apply_trial_overrides(const JobKind& kind, Json& job, const Json& fields) {
    Strings changes;
    for (const JobKind::Override& rule : unmet_overrides(kind, job)) {
        const Json old = job.at(rule.pointer);
        const std::string field = pointer_tokens(rule.pointer).back();
        const std::string change =
            rule.value.is_null() ? "no " + field : field + ": " + rule.value.text();
        if (rule.value.is_null()) {
            job.erase_at(rule.pointer);
        } else {
            job.ensure(rule.pointer) = rule.value;
        }
        if (!rule.silent && !has(changes, change) && !fields.has(rule.pointer) &&
            old != Json(false)) {
            changes.push_back(change);
        }
    }
    detach_elastic(job, changes);
    delay_launcher(kind, job, fields, changes);
    return changes;
}

bool satisfies_overrides(const JobKind& kind, const Json& job) {
    // An override that removes a field is not checked, because a default or a queue can restore the
    // field.
    return std::ranges::all_of(unmet_overrides(kind, job), &Json::is_null,
                               &JobKind::Override::value);
}

Strings clone_warnings(const JobKind& kind, const Json& job) {
    Strings warnings;
    warn_of_subdomain(kind, job, warnings);
    const std::string spec = job["spec"].dump();
    if (!runtime_outline(job)["spec"]["ttlSecondsAfterFinished"].is_null()) {
        warnings.emplace_back("the runtime's ttlSecondsAfterFinished deletes a trial's pods, and "
                              "with them any log that ztune has not saved by then");
    }
    if (contains(spec, "\"kueue.x-k8s.io/multikueue\"")) {
        warnings.emplace_back("the job is managed by MultiKueue, so its pods and logs are on "
                              "another cluster, where ztune cannot read them");
    }
    if (job["metadata"]["labels"].has(queue_label) && contains(spec, "\"nodeSelector\"")) {
        warnings.emplace_back("trials keep the base job's nodeSelector, with any labels that Kueue "
                              "added to it, so they run on the same kind of node");
    }
    return warnings;
}

Json add_identity(const JobKind& kind, Json job, const JobRef& ref, const std::string& study_id,
                  const std::string& name_space) {
    const auto label = [&](Json& metadata) {
        Json& labels = metadata.member("labels");
        labels.member("app.kubernetes.io/managed-by") = "ztune";
        labels.member(study_label) = study_id;
        labels.member("ztune/trial") = ref.trial;
        stringify_metadata(metadata);
    };
    rename_pod_hostnames(kind, job, ref.name, name_space);
    Json& metadata = job.member("metadata");
    metadata.member("name") = ref.name;
    metadata.member("namespace") = name_space;
    if (!ref.origin.empty()) {
        metadata.member("labels").member(origin_label) = ref.origin;
    }
    label(metadata);
    for (const ReplicaSpec& replica : replicas_of(kind, job)) {
        Json& pod = job.ensure(replica.pointer).member("template");
        label(pod.member("metadata"));
        if (kind.shape == JobKind::Shape::replicated_jobs) {
            label(job.ensure(job_template_pointer(replica)).member("metadata"));
        }
    }
    const Json runtime = runtime_outline(job);
    if (const std::string& field = runtime["patchField"].text();
        one_of(field, {"runtimePatches", "podTemplateOverrides"})) {
        for (const Json& item : runtime["spec"]["replicatedJobs"].items()) {
            label(pod_patch(job, field, item["name"].text()).member("metadata"));
        }
    }
    stringify_fields(kind, job);
    set_elastic_identity(kind, job, ref.name);
    return job;
}

Json as_exported_job(const JobKind& kind, Json job, const std::string& name,
                     const std::string& name_space) {
    rename_pod_hostnames(kind, job, name, name_space);
    job.erase_at(kind.suspend_field);
    detach_rendezvous(job);
    job.erase_at(child_pointer("/metadata/annotations", runtime_annotation));
    Json& metadata = job.member("metadata");
    if (metadata["annotations"].members().empty()) {
        metadata.erase("annotations");
    }
    metadata.member("name") = name;
    if (!name_space.empty()) {
        metadata.member("namespace") = name_space;
    }
    stringify_metadata(metadata);
    stringify_fields(kind, job);
    return job;
}

std::string pod_selector(const JobKind& kind, const std::string& study_id) {
    return kind.shape == JobKind::Shape::runtime ? kind.job_label
                                                 : fmt::format("{}={}", study_label, study_id);
}

} // namespace ztune::kube
