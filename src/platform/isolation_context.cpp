#include "platform/isolation_context.hpp"

#include "platform/cloud/base_job.hpp"
#include "platform/cloud/isolation.hpp"
#include "platform/input_reader.hpp"
#include "platform/kubernetes/volumes.hpp"
#include "util/environment.hpp"
#include "util/files.hpp"

namespace ztune {

struct IsolationContext::FileCache {
    InputLocation input;
    std::map<std::string, std::string> environment;
    std::map<std::string, std::optional<std::string>> texts;

    std::optional<std::string> read(const std::string& path) {
        if (!texts.contains(path)) {
            const std::optional<InputFile> file = input.reader->read({path})[path];
            texts[path] =
                file && !has(file->bytes, '\0') ? std::optional(file->bytes) : std::nullopt;
        }
        return texts[path];
    }

    /// A key of a ConfigMap is found by the base name of its path in the pod.
    std::optional<std::string> read_from_config_map(const Json& job, const std::string& path) {
        if (!texts.contains(path)) {
            const std::string_view key = base_name(path);
            std::optional<std::string> text;
            for (const std::string& entry : input.reader->declared_inputs(job)) {
                const auto file = base_name(entry) == key && contains(entry, "/")
                                      ? input.reader->read({entry})[entry]
                                      : std::nullopt;
                text = file ? Json::parse(file->bytes)[key].text() : text;
            }
            texts[path] = text;
        }
        return texts[path];
    }
};

IsolationContext::IsolationContext(const Spec& spec, const BaseJob& base)
    : spec_(&spec), files_(std::make_shared<FileCache>()) {
    files_->input = open_input_location(spec, base);
    const auto* const batch = std::get_if<BatchSettings>(&spec.job);
    if (std::holds_alternative<LocalSettings>(spec.job) ||
        (batch != nullptr && batch->ssh.empty())) {
        files_->environment = environment_variables();
    }
}

isolation::JobHost IsolationContext::site_of(const Json& job, const std::string& job_name) const {
    isolation::JobHost site;
    if (const auto* const cloud = std::get_if<CloudSettings>(&spec_->job)) {
        site.storage = {false, cloud::make_schema(cloud->kind)->shared_mounts(job), false};
        return site;
    }
    if (std::holds_alternative<KubernetesSettings>(spec_->job)) {
        site.storage = kube::persistent_storage(job, job_name);
        site.start_dir = kube::common_working_dir(job);
        site.read_file = [this, &job](const std::string& path) {
            return files_->read_from_config_map(job, path);
        };
        return site;
    }
    const InputLocation& input = files_->input;
    site.runs_locally = std::holds_alternative<LocalSettings>(spec_->job);
    site.has_local_files = !input.reader->is_remote();
    site.submit_dir = site.runs_locally ? job["workdir"].text() : input.workdir;
    site.start_dir =
        input.start_dir == "~" ? "~" : (fs::path(site.submit_dir) / input.start_dir).string();

    site.read_file = [this](const std::string& path) { return files_->read(path); };
    return site;
}

std::map<std::string, std::string> IsolationContext::inherited_variables(const Json& job) const {
    std::map<std::string, std::string> variables = files_->environment;
    if (std::holds_alternative<KubernetesSettings>(spec_->job)) {
        for (const Json& source : kube::config_map_sources(job)) {
            const auto text = files_->read(source["configMapRef"]["name"].text());
            for (const Json entries = Json::parse(text.value_or("{}"));
                 const auto& [key, value] : entries.members()) {
                variables[source["prefix"].text() + key] = value.text();
            }
        }
    }
    return variables;
}

bool IsolationContext::jobs_share_ports() const {
    return std::holds_alternative<LocalSettings>(spec_->job) ||
           std::holds_alternative<BatchSettings>(spec_->job);
}

Json IsolationContext::hyperparameters_of(const Json& job) const {
    Json settings = Json::object();
    if (const auto* const service = std::get_if<CloudSettings>(&spec_->job)) {
        for (const Json own = cloud::make_schema(service->kind)->hyperparameters(job);
             const auto& [pointer, value] : own.members()) {
            settings.member(pointer) = Json::array({cloud::setting_name(pointer), value.text()});
        }
    }
    return settings;
}

void IsolationContext::isolate_fields(const isolation::RunSettings& request, Json& job,
                                      isolation::IsolationResult& result) const {
    if (const auto* const service = std::get_if<CloudSettings>(&spec_->job)) {
        cloud::isolate_fields(*cloud::make_schema(service->kind), request, job, result);
    }
}

} // namespace ztune
