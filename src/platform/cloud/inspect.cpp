// Finds the managed service's job that `ztune init` was given.
#include "platform/cloud/platform.hpp"

namespace ztune::cloud {
namespace {

/// Returns the settings of the job that is named as `SERVICE/NAME` or by a service's option.
std::optional<CloudSettings> requested_job(const InitRequest& request) {
    for (std::size_t i = 0; i < CloudSettings::names().size(); ++i) {
        const std::string& service = CloudSettings::names()[i];
        CloudSettings settings;
        settings.kind = static_cast<Kind>(i);
        settings.file = request.options[service].text();
        std::error_code ignored;
        const bool is_named = lower(request.source).starts_with(service + "/") &&
                              !fs::exists(request.source, ignored);
        if (is_named || !settings.file.empty()) {
            settings.name = is_named ? request.source.substr(service.size() + 1) : "";
            return settings;
        }
    }
    return std::nullopt;
}

} // namespace

std::optional<InspectedJob> inspect(const InitRequest& request) {
    std::optional<CloudSettings> settings = requested_job(request);
    for (const InitOption& option : factory().init_options) {
        if (option.names_job || !request.options.has(option.key)) {
            continue;
        }
        if (!settings) {
            fail("{} is for a job of a managed service, such as vertex/ID, azureml/NAME or "
                 "sagemaker/NAME; its file goes after --vertex, --azureml or --sagemaker",
                 option.flag());
        }
        if (option.key == "endpoint") {
            settings->endpoint = request.options[option.key].text();
        } else if (has(CloudSettings::scope_keys(settings->kind), option.key)) {
            settings->scope.member(option.key) = request.options[option.key];
        } else {
            fail("{} is not for a job of {}", option.flag(), service_title(settings->kind));
        }
    }
    if (!settings) {
        return std::nullopt;
    }
    InspectedJob job;
    set_platform(job.spec, *settings);
    job.base = job.spec.platform->load_base_job();
    job.source = read_source_job(*settings, request.wants_logs);
    job.name = job.base.location["name"].text();
    Json keys = Json::object(
        {{"name", base_name(settings->name)},
         {"file", settings->file.empty() ? "" : request.path_in_spec(settings->file)}});
    for (const std::string& key : CloudSettings::scope_keys(settings->kind)) {
        keys.member(key) = job.base.location[key];
    }
    keys.member("endpoint") = settings->endpoint;
    job.job_section = format_job_section(settings->service(), keys);
    return job;
}

} // namespace ztune::cloud
