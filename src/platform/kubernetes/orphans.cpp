#include "platform/kubernetes/await.hpp"
#include "platform/kubernetes/clone.hpp"
#include "platform/kubernetes/platform.hpp"
#include "util/error.hpp"

namespace ztune::kube {
namespace {

bool has_ended(const JobKind& kind, const Json& job) {
    return !job["metadata"]["deletionTimestamp"].is_null() ||
           std::ranges::any_of(job["status"]["conditions"].items(), [&](const Json& condition) {
               return condition["status"].text() == "True" &&
                      one_of(condition["type"].text(), {kind.success_condition, "Failed"});
           });
}

} // namespace

std::vector<Orphan> KubernetesPlatform::find_orphans(const BaseJob& base,
                                                     const OrphanQuery& query) const {
    KubeClient api(reconnect(settings_.kubeconfig, base.location));
    const JobKind& kind = kind_of(base.job);
    const std::string path = jobs_path(kind, api.connection().name_space) + "?labelSelector=" +
                             url_escape(fmt::format("{}={}", origin_label, query.origin));
    const KubeResponse reply =
        await_response(api, [&](KubeClient::Callback done) { api.list(path, std::move(done)); });
    if (reply.fault) {
        throw Unavailable(reply.fault->message);
    }
    std::vector<Orphan> orphans;
    for (const Json& job : reply.body["items"].items()) {
        const Json& metadata = job["metadata"];
        const Json& labels = metadata["labels"];
        if (labels[origin_label].text() == query.origin &&
            !query.known_jobs.contains(metadata["name"].text()) && !has_ended(kind, job)) {
            orphans.push_back(
                {{metadata["name"].text(), metadata["uid"].text()}, labels[study_label].text()});
        }
    }
    return orphans;
}

} // namespace ztune::kube
