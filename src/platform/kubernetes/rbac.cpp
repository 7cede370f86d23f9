#include "platform/kubernetes/rbac.hpp"

#include "platform/kubernetes/base_job.hpp"
#include "platform/kubernetes/clone.hpp"

#include <fmt/core.h>

namespace ztune::kube {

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

} // namespace ztune::kube
