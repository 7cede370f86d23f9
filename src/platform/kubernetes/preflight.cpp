#include "platform/kubernetes/await.hpp"
#include "platform/kubernetes/clone.hpp"
#include "platform/kubernetes/config_files.hpp"
#include "platform/kubernetes/deadline.hpp"
#include "platform/kubernetes/platform.hpp"
#include "platform/kubernetes/rbac.hpp"

namespace ztune::kube {
namespace {

/// For a POST that changes nothing, and so can be sent again.
KubeResponse post_idempotent(KubeClient& api, const std::string& path, const Json& body) {
    KubeResponse reply = await_with_retries(
        api, [&](KubeClient::Callback done) { api.send("POST", path, body, std::move(done)); });
    if (reply.fault &&
        (reply.fault->is_transient() || reply.fault->kind == Fault::Kind::credentials)) {
        throw Unavailable(reply.fault->message);
    }
    return reply;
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
        const KubeResponse reply = post_idempotent(
            api, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", access_review(right));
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
    const KubeResponse reply = post_idempotent(
        api, jobs_path(kind, name_space) + "?dryRun=All&fieldValidation=Strict", manifest);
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
    Json manifest = submission.job;
    if (!submission.files.empty()) {
        mount_files(kind, manifest, config_map_name(job.name));
    }
    manifest = add_identity(kind, std::move(manifest), job, study_id, api.connection().name_space);
    set_deadlines(kind, manifest, submission.timeout, {});
    try_dry_run(api, kind, manifest, result);
    check_queue(api, manifest, result);
    return result;
}

} // namespace ztune::kube
