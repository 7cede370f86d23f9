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
    /// Such as `pods/log`.
    std::string resource;
    std::string verb;
    /// Empty for a resource of the whole cluster.
    std::string name_space;
    /// What happens without it; empty if the study cannot run.
    std::string if_denied;
};

std::vector<Permission> required_permissions(const Spec& spec, const KubernetesSettings& settings,
                                             const BaseJob& base) {

    const JobKind& kind = kind_of(base.job);
    const std::string group = kind.api_version.substr(0, kind.api_version.find('/'));
    const std::string& here = base.location["namespace"].text();
    const std::string polls = "ztune lists them again and again to learn of changes";
    std::vector<Permission> rights{
        {group, kind.plural, "create", here, ""},
        {group, kind.plural, "get", here, ""},
        {group, kind.plural, "list", here, ""},
        {group, kind.plural, "watch", here, polls},
        {group, kind.plural, "delete", here, ""},
        {"", "pods", "list", here, ""},
        {"", "pods", "watch", here, polls},
        {"", "pods/log", "get", here, ""},
        {"", "events", "list", here, "a job whose pods are refused waits until start_timeout"}};
    if (!spec.patch.files.empty()) {
        rights.push_back({"", "configmaps", "create", here, ""});
        rights.push_back({"", "configmaps", "get", here, ""});
    }
    if (base.job["metadata"]["labels"].has(queue_label)) {
        rights.push_back({"kueue.x-k8s.io", "workloads", "list", here,
                          "a job that Kueue cannot admit waits until start_timeout"});
        rights.push_back({"kueue.x-k8s.io", "localqueues", "get", here,
                          "the name of the job's queue is not checked"});
    }
    if (kind.shape == JobKind::Shape::runtime) {
        const bool local = base.job.at("/spec/runtimeRef/kind").text() == "TrainingRuntime";
        rights.push_back({group, local ? "trainingruntimes" : "clustertrainingruntimes", "get",
                          local ? here : "", "ztune assumes a stock runtime"});
    }
    if (settings.file.empty() && !settings.submit_name_space.empty()) {
        if (const std::string home = connect_to_base_namespace(settings, {}).name_space;
            home != here) {
            rights.push_back({group, kind.plural, "get", home, ""});
        }
    }
    return rights;
}

/// YAML documents: a Role for each namespace, and a ClusterRole if need be.
std::string role_manifests(const std::vector<Permission>& rights) {
    Json roles = Json::object();
    for (const Permission& right : rights) {
        Json& rule = roles.member(right.name_space).member(right.resource);
        rule.member("group") = right.group;
        rule.member("verbs").push(right.verb);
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

Json access_review(const Permission& right) {
    const Strings parts = split(right.resource, "/");
    Json review = Json::object(
        {{"apiVersion", "authorization.k8s.io/v1"}, {"kind", "SelfSubjectAccessReview"}});
    review.ensure("/spec/resourceAttributes") =
        Json::object({{"namespace", right.name_space},
                      {"verb", right.verb},
                      {"group", right.group},
                      {"resource", parts[0]},
                      {"subresource", parts.size() > 1 ? parts[1] : ""}});
    return review;
}

void check_permissions(KubeClient& api, const std::vector<Permission>& rights,
                       PreflightResult& result) {
    bool all = true;
    for (const Permission& right : rights) {
        const KubeResponse reply =
            send_and_await(api, "POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                           access_review(right));
        if (reply.fault) {
            result.warnings.push_back("the account's rights cannot be checked: " +
                                      reply.fault->message);
            return;
        }
        if (reply.body["status"]["allowed"].is_true()) {
            continue;
        }
        all = false;
        const std::string lack = fmt::format(
            "the account may not {} {}{}", right.verb, right.resource,
            right.name_space.empty() ? "" : " in the namespace '" + right.name_space + "'");
        if (right.if_denied.empty()) {
            result.errors.push_back(lack);
        } else {
            result.warnings.push_back(lack + ", so " + right.if_denied);
        }
    }
    if (all) {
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
            fmt::format("the server takes trial 0's {} in a dry run, in the namespace '{}'",
                        kind.name, name_space));
    } else if (reply.fault->kind == Fault::Kind::over_quota) {
        result.warnings.push_back("trials would wait for room: " + reply.fault->message);
    } else {
        result.errors.push_back("the server refuses trial 0 in a dry run: " + reply.fault->message);
    }
}

/// Kueue's webhook accepts any queue name. An answer that is not about the queue, as from a cluster
/// without Kueue or for an account that may not read queues, proves nothing.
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
    const std::vector<Permission> rights = required_permissions(spec, settings_, base);
    PreflightResult result;
    result.rbac_manifests = role_manifests(rights);
    check_permissions(api, rights, result);
    const JobClient jobs(api, kind, study_id, !submission.files.empty());
    const Json manifest = jobs.make_manifest(job, submission);
    try_dry_run(api, kind, manifest, result);
    check_queue(api, manifest, result);
    return result;
}

} // namespace ztune::kube
