#include "core/base_job.hpp"
#include "platform/kubernetes/base_job.hpp"
#include "platform/kubernetes/clone.hpp"
#include "platform/kubernetes/job_client.hpp"
#include "platform/kubernetes/platform.hpp"
#include "spec/spec.hpp"

namespace ztune::kube {
namespace {

/// One verb that a study uses on one resource.
struct Permission {
    std::string group;
    /// The resource may include a subresource, as in `pods/log`.
    std::string resource;
    std::string verb;
    /// The namespace is empty for a cluster-scoped resource.
    std::string name_space;
    /// The consequence of lacking the permission. It is empty if the study cannot run without it.
    std::string if_denied;
};

std::vector<Permission> required_permissions(const Spec& spec, const KubernetesSettings& settings,
                                             const BaseJob& base) {
    const JobKind& kind = kind_of(base.job);
    const std::string group = kind.api_version.substr(0, kind.api_version.find('/'));
    const std::string& name_space = base.location["namespace"].text();
    const std::string polls = "ztune polls them for changes instead";
    std::vector<Permission> permissions{{group, kind.plural, "create", name_space, ""},
                                        {group, kind.plural, "get", name_space, ""},
                                        {group, kind.plural, "list", name_space, ""},
                                        {group, kind.plural, "watch", name_space, polls},
                                        {group, kind.plural, "delete", name_space, ""},
                                        {"", "pods", "list", name_space, ""},
                                        {"", "pods", "watch", name_space, polls},
                                        {"", "pods/log", "get", name_space, ""},
                                        {"", "events", "list", name_space,
                                         "a job whose pods are refused waits until start_timeout"}};
    if (!spec.patch.files.empty()) {
        permissions.push_back({"", "configmaps", "create", name_space, ""});
        permissions.push_back({"", "configmaps", "get", name_space, ""});
    }
    if (base.job["metadata"]["labels"].has(queue_label)) {
        permissions.push_back({"kueue.x-k8s.io", "workloads", "list", name_space,
                               "a job that Kueue cannot admit waits until start_timeout"});
        permissions.push_back({"kueue.x-k8s.io", "localqueues", "get", name_space,
                               "the name of the job's queue is not checked"});
    }
    if (kind.shape == JobKind::Shape::runtime) {
        const bool local = base.job.at("/spec/runtimeRef/kind").text() == "TrainingRuntime";
        permissions.push_back({group, local ? "trainingruntimes" : "clustertrainingruntimes", "get",
                               local ? name_space : "", "ztune assumes a stock runtime"});
    }
    if (settings.file.empty() && !settings.submit_name_space.empty()) {
        if (const std::string base_name_space = connect_to_base_namespace(settings, {}).name_space;
            base_name_space != name_space) {
            permissions.push_back({group, kind.plural, "get", base_name_space, ""});
        }
    }
    return permissions;
}

/// Returns YAML with a Role for each namespace, and a ClusterRole if one is needed.
std::string role_manifests(const std::vector<Permission>& permissions) {
    Json roles = Json::object();
    for (const Permission& permission : permissions) {
        Json& rule = roles.member(permission.name_space).member(permission.resource);
        rule.member("group") = permission.group;
        rule.member("verbs").push(permission.verb);
    }
    std::string text;
    for (const auto& [name_space, rules] : roles.members()) {
        text += fmt::format("---\napiVersion: rbac.authorization.k8s.io/v1\nkind: {}\n"
                            "metadata: {{name: ztune{}}}\nrules:\n",
                            name_space.empty() ? "ClusterRole" : "Role",
                            name_space.empty() ? "" : ", namespace: " + Json(name_space).dump());
        for (const auto& [resource, rule] : rules.members()) {
            text += fmt::format("- {{apiGroups: [{}], resources: [{}], verbs: [{}]}}\n",
                                rule["group"].dump(), resource, join(rule["verbs"].texts(), ", "));
        }
    }
    return text;
}

Json access_review(const Permission& permission) {
    const Strings parts = split(permission.resource, "/");
    Json review = Json::object(
        {{"apiVersion", "authorization.k8s.io/v1"}, {"kind", "SelfSubjectAccessReview"}});
    review.ensure("/spec/resourceAttributes") =
        Json::object({{"namespace", permission.name_space},
                      {"verb", permission.verb},
                      {"group", permission.group},
                      {"resource", parts[0]},
                      {"subresource", parts.size() > 1 ? parts[1] : ""}});
    return review;
}

void check_permissions(KubeClient& api, const std::vector<Permission>& permissions,
                       PreflightResult& result) {
    bool all_allowed = true;
    for (const Permission& permission : permissions) {
        const KubeResponse reply =
            send_and_await(api, "POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                           access_review(permission));
        if (reply.fault) {
            result.warnings.push_back("the account's rights cannot be checked: " +
                                      reply.fault->message);
            return;
        }
        if (reply.body["status"]["allowed"].is_true()) {
            continue;
        }
        all_allowed = false;
        const std::string denied = fmt::format(
            "the account may not {} {}{}", permission.verb, permission.resource,
            permission.name_space.empty() ? ""
                                          : " in the namespace '" + permission.name_space + "'");
        if (permission.if_denied.empty()) {
            result.errors.push_back(denied);
        } else {
            result.warnings.push_back(denied + ", so " + permission.if_denied);
        }
    }
    if (all_allowed) {
        result.passed.emplace_back("the account has every right that the study needs");
    }
}

void try_dry_run(KubeClient& api, const JobKind& kind, const Json& manifest,
                 PreflightResult& result) {
    const std::string& name_space = api.connection().name_space;
    const KubeResponse reply = send_and_await(
        api, "POST", jobs_path(kind, name_space) + "?dryRun=All&fieldValidation=Strict", manifest);
    if (!reply.fault) {
        result.passed.push_back(
            fmt::format("the server accepts trial 0's {} in a dry run, in the namespace '{}'",
                        kind.name, name_space));
    } else if (reply.fault->kind == Fault::Kind::over_quota) {
        result.warnings.push_back("trials would wait for quota: " + reply.fault->message);
    } else {
        result.errors.push_back("the server refuses trial 0 in a dry run: " + reply.fault->message);
    }
}

/// Checks that the job's queue exists, because Kueue's webhook accepts any name. Other errors are
/// ignored, since the cluster may lack Kueue or the account may not read queues.
void check_queue(KubeClient& api, const Json& manifest, PreflightResult& result) {
    const std::string& queue = manifest["metadata"]["labels"][queue_label].text();
    const std::string& name_space = api.connection().name_space;
    if (queue.empty()) {
        return;
    }
    for (const std::string_view version : kueue_versions) {
        const std::string path =
            kueue_path(version, name_space, "localqueues/" + url_escape(queue));
        const KubeResponse reply = await_with_retries(
            api, [&](KubeClient::Callback done) { api.send("GET", path, {}, std::move(done)); });
        if (reply.status == 404 && reply.fault &&
            contains(reply.fault->message, "\"" + queue + "\" not found")) {
            result.errors.push_back(
                fmt::format("the label {} names the LocalQueue '{}', which does not exist in the "
                            "namespace '{}'",
                            queue_label, queue, name_space));
            return;
        }
        if (reply.status != 404) {
            return;
        }
    }
}

} // namespace

PreflightResult KubernetesPlatform::preflight(const Spec& spec, const BaseJob& base,
                                              const std::string& study_id, const JobRef& job,
                                              const Submission& submission) const {
    KubeClient api(reconnect(settings_.kubeconfig, base.location));
    const JobKind& kind = kind_of(base.job);
    const std::vector<Permission> permissions = required_permissions(spec, settings_, base);
    PreflightResult result;
    result.rbac_manifests = role_manifests(permissions);
    check_permissions(api, permissions, result);
    const JobClient jobs(api, kind, study_id, !submission.files.empty());
    const Json manifest = jobs.make_manifest(job, submission);
    try_dry_run(api, kind, manifest, result);
    check_queue(api, manifest, result);
    return result;
}

} // namespace ztune::kube
