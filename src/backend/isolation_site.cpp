#include "backend/isolation_site.hpp"

#include "backend/cloud/base_job.hpp"
#include "backend/cloud/isolation.hpp"
#include "backend/input_reader.hpp"
#include "backend/kubernetes/volumes.hpp"
#include "util/environment.hpp"
#include "util/files.hpp"

namespace ztune {

struct IsolationSites::Files {
    InputSite input;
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
            for (const std::string& entry : input.reader->listed_by(job)) {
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

IsolationSites::IsolationSites(const Spec& spec, const BaseJob& base)
    : spec_(&spec), files_(std::make_shared<Files>()) {
    files_->input = open_input_site(spec, base);
    const auto* const batch = std::get_if<BatchSettings>(&spec.job);
    if (std::holds_alternative<LocalSettings>(spec.job) ||
        (batch != nullptr && batch->ssh.empty())) {
        files_->environment = environment_variables();
    }
}

isolation::Site IsolationSites::site_of(const Json& job, const std::string& job_name) const {
    isolation::Site site;
    if (const auto* const cloud = std::get_if<CloudSettings>(&spec_->job)) {
        site.storage = {false, cloud::dialect_of(cloud->kind)->shared_mounts(job), false};
        return site;
    }
    if (std::holds_alternative<KubernetesSettings>(spec_->job)) {
        site.storage = kube::lasting_storage(job, job_name);
        site.start = kube::working_folder(job);
        site.read_file = [this, &job](const std::string& path) {
            return files_->read_from_config_map(job, path);
        };
        return site;
    }
    const InputSite& input = files_->input;
    site.runs_here = std::holds_alternative<LocalSettings>(spec_->job);
    site.is_here = !input.reader->is_remote();
    site.submit_folder = site.runs_here ? job["workdir"].text() : input.workdir;
    site.start = input.start == "~" ? "~" : (fs::path(site.submit_folder) / input.start).string();

    site.read_file = [this](const std::string& path) { return files_->read(path); };
    return site;
}

std::map<std::string, std::string> IsolationSites::inherited_variables(const Json& job) const {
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

bool IsolationSites::jobs_share_ports() const {
    return std::holds_alternative<LocalSettings>(spec_->job) ||
           std::holds_alternative<BatchSettings>(spec_->job);
}

Json IsolationSites::settings_of(const Json& job) const {
    Json settings = Json::object();
    if (const auto* const service = std::get_if<CloudSettings>(&spec_->job)) {
        for (const Json own = cloud::dialect_of(service->kind)->settings_of(job);
             const auto& [pointer, value] : own.members()) {
            settings.member(pointer) = Json::array({cloud::setting_name(pointer), value.text()});
        }
    }
    return settings;
}

void IsolationSites::isolate_fields(const isolation::Request& request, Json& job,
                                    isolation::Result& result) const {
    if (const auto* const service = std::get_if<CloudSettings>(&spec_->job)) {
        cloud::isolate_fields(*cloud::dialect_of(service->kind), request, job, result);
    }
}

} // namespace ztune
