#include "backend/kubernetes/clone.hpp"

#include <fmt/core.h>

namespace ztune::kube {
namespace {

// A key that ends with `*` is a prefix.

constexpr std::string_view foreign_labels =
    "controller-uid job-name batch.kubernetes.io/controller-uid batch.kubernetes.io/job-name "
    "app.kubernetes.io/instance argocd.argoproj.io/instance app.kubernetes.io/managed-by ztune/* "
    "kueue.x-k8s.io/prebuilt-workload-name kueue.x-k8s.io/multikueue-origin* "
    "kueue.x-k8s.io/stopping kueue.x-k8s.io/podset kueue.x-k8s.io/local-queue-name "
    "kueue.x-k8s.io/cluster-queue-name kueue.x-k8s.io/multikueue-worker-workload-pod";

constexpr std::string_view foreign_annotations =
    "kubectl.kubernetes.io/last-applied-configuration "
    "batch.kubernetes.io/cronjob-scheduled-timestamp batch.kubernetes.io/job-tracking "
    "argocd.argoproj.io/* meta.helm.sh/* helm.sh/hook* helm.sh/resource-policy "
    "kueue.x-k8s.io/prebuilt-workload-name kueue.x-k8s.io/multikueue-origin* "
    "kueue.x-k8s.io/stopping kueue.x-k8s.io/workload kueue.x-k8s.io/workload-slice-name "
    "zenith-tune/optimization-config";

constexpr const char* elastic = "/spec/elasticPolicy";
constexpr const char* workers = "/spec/pytorchReplicaSpecs/Worker";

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

/// Built from an allow-list: everything else in metadata is the server's or the original's.
Json own_metadata(const Json& metadata, const Strings& labels) {
    Json kept = Json::object();
    for (const auto& [key, dropped] :
         {std::pair("labels", labels), std::pair("annotations", split(foreign_annotations, " "))}) {
        if (Json map = without_keys(metadata[key], dropped); !map.members().empty()) {
            kept.member(key) = std::move(map);
        }
    }
    return kept;
}

void values_as_text(Json& parent, std::string_view key) {
    if (parent[key].is_object()) {
        for (auto& [name, value] : parent.member(key).members()) {
            value = std::string(value.text());
        }
    }
}

/// What an elastic job shares with the original goes; `with_identity` gives it its own.
void detach_elastic(Json& job, Strings& changes) {
    if (job.at(elastic).is_null()) {
        return;
    }
    Json& policy = job.make(elastic);
    for (const std::string_view key : {"rdzvId", "minReplicas", "maxReplicas"}) {
        policy.erase(key);
    }
    const std::string name = job["metadata"]["name"].text();
    if (!name.empty() && policy["rdzvHost"].text().starts_with(name + "-")) {
        policy.erase("rdzvHost");
    }
    changes.emplace_back("a fixed size and a rendezvous of its own");
}

void identify_elastic(Json& job, const std::string& name) {
    if (job.at(elastic).is_null()) {
        return;
    }
    const std::int64_t size = job.at(workers)["replicas"].integer().value_or(1);
    Json& policy = job.make(elastic);
    for (const auto& [key, value] :
         {std::pair("rdzvId", Json(name)), std::pair("minReplicas", Json(size)),
          std::pair("maxReplicas", Json(size))}) {
        if (policy[key].is_null()) {
            policy.member(key) = value;
        }
    }
}

std::string for_replica(const Kind& kind, const Replica& replica, const std::string& pattern) {
    return replace_all(pattern, kind.replica_specs + "/*", replica.pointer);
}

bool holds(const Kind& kind, const Kind::Override& rule, const Replica& replica, const Json& job) {
    return job.at(for_replica(kind, replica, rule.only_with)).is_null() ||
           job.at(for_replica(kind, replica, rule.pointer)) == rule.value;
}

} // namespace

Json without_identity(const Kind& kind, const Json& job) {
    Strings labels = split(foreign_labels, " ");
    Json clone = Json::object({{"apiVersion", kind.api_version},
                               {"kind", kind.name},
                               {"metadata", own_metadata(job["metadata"], labels)},
                               {"spec", job["spec"]}});
    clone.make("/metadata/name") = job["metadata"]["name"].text();
    for (const auto& [key, value] : job.at("/spec/selector/matchLabels").members()) {
        labels.push_back(key);
    }
    clone.erase_at("/spec/selector");
    clone.erase_at("/spec/manualSelector");
    for (const Replica& replica : replicas_of(kind, job)) {
        if (!job.at(replica.pointer)["template"]["spec"].is_object()) {
            continue;
        }
        Json& pod = clone.make(replica.pointer + "/template");
        pod.member("metadata") = own_metadata(pod["metadata"], labels);
        if (pod["spec"].has("schedulingGates")) {
            std::erase_if(pod.make("/spec/schedulingGates").items(), [](const Json& gate) {
                return gate["name"].text() == "kueue.x-k8s.io/topology";
            });
        }
    }
    return clone;
}

Strings make_trial_safe(const Kind& kind, Json& job, const Json& fields) {
    Strings changes;
    for (const Kind::Override& rule : kind.overrides) {
        for (const Replica& replica : replicas_of(kind, job)) {
            if (holds(kind, rule, replica, job)) {
                continue;
            }
            const std::string pointer = for_replica(kind, replica, rule.pointer);
            const Json old = job.at(pointer);
            const std::string field(base_name(pointer));
            const std::string change =
                rule.value.is_null() ? "no " + field : field + ": " + rule.value.text();
            if (rule.value.is_null()) {
                job.erase_at(pointer);
            } else {
                job.make(pointer) = rule.value;
            }
            if (!has(changes, change) && !fields.has(pointer) && old != Json(false)) {
                changes.push_back(change);
            }
        }
    }
    detach_elastic(job, changes);
    return changes;
}

bool keeps_overrides(const Kind& kind, const Json& job) {
    // A field that was removed can come back, as a default or from a queue.
    return std::ranges::all_of(replicas_of(kind, job), [&](const Replica& replica) {
        return std::ranges::all_of(kind.overrides, [&](const Kind::Override& rule) {
            return rule.value.is_null() || holds(kind, rule, replica, job);
        });
    });
}

Strings warnings_about(const Kind& kind, const Json& job) {
    Strings warnings;
    const std::string& name = job["metadata"]["name"].text();
    const std::string spec = job["spec"].dump();
    Strings suffixes = kind.roles;
    suffixes.emplace_back("0.");
    for (const std::string& suffix : suffixes) {
        if (!name.empty() && contains(spec, fmt::format("{}-{}", name, suffix))) {
            warnings.push_back(fmt::format("the base job names its own pod ({}-{}), which is not a "
                                           "trial's; patch that with ${{{{ trial.name }}}}",
                                           name, suffix));
        }
    }
    if (!job["spec"]["activeDeadlineSeconds"].is_null() ||
        !job["spec"]["runPolicy"]["activeDeadlineSeconds"].is_null()) {
        warnings.emplace_back(
            "a trial that reaches the base job's activeDeadlineSeconds may lose "
            "its log with its pods; a shorter timeout in the spec saves it first");
    }
    if (contains(spec, "\"kueue.x-k8s.io/multikueue\"")) {
        warnings.emplace_back("the job is managed by MultiKueue, so its pods and logs are on "
                              "another cluster, where ztune cannot read them");
    }
    if (job["metadata"]["labels"].has("kueue.x-k8s.io/queue-name") &&
        contains(spec, "\"nodeSelector\"")) {
        warnings.emplace_back("trials keep the base job's nodeSelector, with any labels that Kueue "
                              "added to it, so they run on the same kind of node");
    }
    return warnings;
}

Json with_identity(const Kind& kind, Json job, const JobRef& ref, const std::string& study_id,
                   const std::string& name_space) {
    const auto label = [&](Json& metadata) {
        Json& labels = metadata.member("labels");
        labels.member("app.kubernetes.io/managed-by") = "ztune";
        labels.member(study_label) = study_id;
        labels.member("ztune/trial") = ref.trial;
        values_as_text(metadata, "labels");
        values_as_text(metadata, "annotations");
    };
    Json& metadata = job.member("metadata");
    metadata.member("name") = ref.name;
    metadata.member("namespace") = name_space;
    label(metadata);
    for (const Replica& replica : replicas_of(kind, job)) {
        Json& pod = job.make(replica.pointer).member("template");
        label(pod.member("metadata"));
        values_as_text(pod.member("spec"), "nodeSelector");
    }
    for (const std::string& pointer : kind.text_fields) {
        if (!job.at(pointer).is_null()) {
            job.make(pointer) = std::string(job.at(pointer).text());
        }
    }
    identify_elastic(job, ref.name);
    return job;
}

} // namespace ztune::kube
