#include "platform/kubernetes/clone.hpp"
#include "platform/kubernetes/config_files.hpp"
#include "platform/kubernetes/platform.hpp"
#include "util/yaml_writer.hpp"

namespace ztune::kube {

std::string KubernetesPlatform::export_job(const BaseJob& base, const std::string& name,
                                           const Submission& submission, Strings& warnings) const {
    const JobKind& kind = kind_of(base.job);
    const std::string name_space = settings_.submit_name_space.empty()
                                       ? base.location["namespace"].text()
                                       : settings_.name_space;
    Json job = submission.job;
    if (job.at(kind.suspend_field).is_true() && !job["metadata"]["labels"].has(queue_label)) {
        warnings.emplace_back("unlike the base job, it starts as soon as it is created");
    }
    std::string text;
    if (!submission.files.empty()) {
        mount_files(kind, job, config_map_name(name));
        Json config_map = Json::object({{"apiVersion", "v1"}, {"kind", "ConfigMap"}});
        config_map.ensure("/metadata/name") = config_map_name(name);
        if (!name_space.empty()) {
            config_map.ensure("/metadata/namespace") = name_space;
        }
        for (const auto& [file, content] : submission.files) {
            config_map.member("data").member(file) = content;
        }
        text = to_yaml(config_map) + "---\n";
    }
    return text + to_yaml(as_exported_job(kind, std::move(job), name, name_space));
}

} // namespace ztune::kube
