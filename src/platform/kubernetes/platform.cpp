#include "platform/kubernetes/platform.hpp"

#include "platform/kubernetes/base_job.hpp"
#include "platform/kubernetes/clone.hpp"
#include "platform/kubernetes/config_files.hpp"
#include "platform/kubernetes/config_maps.hpp"
#include "platform/kubernetes/format.hpp"
#include "platform/kubernetes/pod_names.hpp"
#include "platform/kubernetes/volumes.hpp"

namespace ztune::kube {

SourceJob KubernetesPlatform::read_source_job() const {
    return kube::read_source_job(settings_, true);
}

Strings KubernetesPlatform::identity() const {
    return {settings_.name, settings_.kind, settings_.name_space, settings_.context};
}

void KubernetesPlatform::make_comparable(Json& job) const {
    job.erase_at("/metadata/name");
}

std::vector<std::pair<fs::path, std::string>> KubernetesPlatform::named_files() const {
    return {{settings_.file, "the base job"}, {settings_.kubeconfig, "the kubeconfig"}};
}

JobTemplate KubernetesPlatform::make_job_template(const Spec& spec, const BaseJob& base) const {
    const JobKind& kind = kind_of(base.job);
    JobTemplate result{base.job,
                       std::make_unique<KubernetesFormat>(kind, settings_.container),
                       {},
                       clone_warnings(kind, base.job)};
    const Strings changes = apply_trial_overrides(kind, result.job, spec.patch.fields);
    if (!changes.empty()) {
        result.notes.push_back(
            "so that a trial starts, fails at its first crash and keeps its logs, its job gets " +
            join(changes, ", ") + " (patch.fields can set these back)");
    }
    return result;
}

fs::path KubernetesPlatform::files_folder(const BaseJob& /*base*/, const fs::path& /*jobs_folder*/,
                                          const std::string& /*job_name*/) const {
    return kube::files_folder;
}

InputLocation KubernetesPlatform::input_location(const BaseJob& base) const {
    return {config_map_reader(settings_, base), "", ""};
}

isolation::JobHost KubernetesPlatform::job_host(const Json& job, const std::string& name,
                                                InputCache& inputs) const {
    isolation::JobHost host;
    host.storage = persistent_storage(job, name);
    host.start_dir = common_working_dir(job);
    // A key of a ConfigMap is found by the base name of its path in the pod.
    host.read_file = [&job, &inputs](const std::string& path) {
        const std::string_view key = base_name(path);
        std::optional<std::string> text;
        for (const std::string& entry : inputs.location().reader->declared_inputs(job)) {
            const auto data =
                base_name(entry) == key && contains(entry, "/") ? inputs.read(entry) : std::nullopt;
            text = data ? Json::parse(*data)[key].text() : text;
        }
        return text;
    };
    return host;
}

std::map<std::string, std::string>
KubernetesPlatform::inherited_variables(const Json& job, InputCache& inputs) const {
    std::map<std::string, std::string> variables;
    for (const Json& source : config_map_sources(job)) {
        const auto text = inputs.read(source["configMapRef"]["name"].text());
        for (const Json entries = Json::parse(text.value_or("{}"));
             const auto& [key, value] : entries.members()) {
            variables[source["prefix"].text() + key] = value.text();
        }
    }
    return variables;
}

Strings KubernetesPlatform::rank_streams(const BaseJob& base, const std::string& job_name,
                                         const Strings& streams) const {
    return streams.size() > 1 ? rank_pod_names(base.job, job_name, streams) : streams;
}

} // namespace ztune::kube
