// What `init` makes of a job of a managed service.
#include "init/inspected_job.hpp"
#include "init/yaml_quoting.hpp"
#include "platform/cloud/base_job.hpp"
#include "util/files.hpp"

namespace ztune::init {
namespace {

std::string cloud_job_section(const CloudSettings& settings, const BaseJob& base,
                              const InitContext& surroundings) {
    std::string section = fmt::format("job:\n  {}:\n", settings.key().substr(sizeof "job"));
    const auto add = [&](const std::string& key, const std::string& text) {
        section += text.empty() ? "" : fmt::format("    {}: {}\n", key, yaml_string(text));
    };
    add("name", std::string(base_name(settings.name)));
    add("file", settings.file.empty() ? "" : path_relative_to_spec(settings.file, surroundings));
    for (const std::string& key : CloudSettings::scope_keys(settings.kind)) {
        add(key, base.location[key].text());
    }
    add("endpoint", settings.endpoint);
    return section;
}

} // namespace

std::optional<InspectedJob> inspect_cloud_job(const std::string& source, CloudSettings cloud,
                                              bool with_logs, const InitContext& surroundings) {
    const Strings& services = CloudSettings::names();
    const std::size_t slash = source.find('/');
    const auto service = std::ranges::find(services, lower(source.substr(0, slash)));
    if (std::error_code ignored;
        slash != std::string::npos && service != services.end() && !fs::exists(source, ignored)) {
        cloud.kind = static_cast<CloudSettings::Kind>(service - services.begin());
        cloud.name = source.substr(slash + 1);
    } else if (cloud.file.empty()) {
        if (!cloud.scope.members().empty() || !cloud.endpoint.empty()) {
            fail("--{} is for a job of a managed service, such as vertex/ID, azureml/NAME or "
                 "sagemaker/NAME; its file goes after --vertex, --azureml or --sagemaker",
                 cloud.endpoint.empty() ? replace_all(cloud.scope.members()[0].key, "_", "-")
                                        : "endpoint");
        }
        return std::nullopt;
    }
    for (const auto& [key, value] : cloud.scope.members()) {
        if (!has(CloudSettings::scope_keys(cloud.kind), key)) {
            fail("--{} is not for a job of {}", replace_all(key, "_", "-"),
                 cloud::service_title(cloud.kind));
        }
    }
    InspectedJob subject;
    subject.spec.job = cloud;
    subject.base = load_base_job(subject.spec);
    subject.source = cloud::read_source_job(cloud, with_logs);
    subject.name = subject.base.location["name"].text();
    subject.job_section = cloud_job_section(cloud, subject.base, surroundings);
    for (const Json settings = cloud::make_schema(cloud.kind)->hyperparameters(subject.base.job);
         const auto& [pointer, value] : settings.members()) {
        subject.fields.push_back(
            {PatchTarget::field, pointer, value.text(), {}, cloud::setting_name(pointer)});
    }
    return subject;
}

} // namespace ztune::init
