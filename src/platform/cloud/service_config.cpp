#include "platform/cloud/service_config.hpp"

#include "io/http.hpp"
#include "util/environment.hpp"
#include "util/error.hpp"
#include "util/numbers.hpp"
#include "util/unicode.hpp"

#include <array>

namespace ztune::cloud {
namespace {

struct LocationKey {
    Kind kind;
    const char* key;
    /// A regex that captures the value in a job's resource name.
    const char* resource_pattern;
    const char* variables;
    /// Values are validated because a region is part of the host name that gets the credentials.
    const char* value_pattern;
};

constexpr const char* region_pattern = "[a-z]+(-[a-z0-9]+){1,4}";
constexpr std::array location_keys{
    LocationKey{Kind::vertex, "project", "projects/([^/]+)/locations/",
                "CLOUDSDK_CORE_PROJECT GOOGLE_CLOUD_PROJECT", "[a-z0-9][a-z0-9.:-]{0,127}"},
    LocationKey{Kind::vertex, "region", "/locations/([^/]+)/",
                "CLOUDSDK_AI_REGION GOOGLE_CLOUD_LOCATION GOOGLE_CLOUD_REGION", region_pattern},
    LocationKey{Kind::azureml, "subscription", "(?i)/subscriptions/([^/]+)/",
                "AZURE_SUBSCRIPTION_ID", "[A-Za-z0-9-]{1,64}"},
    LocationKey{Kind::azureml, "resource_group", "(?i)/resourceGroups/([^/]+)/",
                "AZURE_DEFAULTS_GROUP", R"([\p{L}\p{N}_.()-]{0,89}[\p{L}\p{N}_()-])"},
    LocationKey{Kind::azureml, "workspace", "(?i)/workspaces/([^/]+)/", "AZURE_DEFAULTS_WORKSPACE",
                "[A-Za-z0-9][A-Za-z0-9_-]{0,63}"},
    LocationKey{Kind::sagemaker, "region",
                "^arn:[^:]+:sagemaker:([^:]+):", "AWS_REGION AWS_DEFAULT_REGION", region_pattern},
};

std::string resolve_location_key(const LocationKey& entry, const CloudSettings& settings,
                                 const std::string& resource) {
    std::string value(trim(settings.scope[entry.key].text()));
    const std::string in_name = first_capture(entry.resource_pattern, settings.name);
    // A resource name may give a project's number instead of its id, which is no conflict.
    if (!value.empty() && !in_name.empty() && lower(value) != lower(in_name) &&
        !is_digits(in_name)) {
        fail("{}.{} is {}, and the job's name says {}; keep one", settings.key(), entry.key,
             excerpt(value), excerpt(in_name));
    }
    value = value.empty() ? first_capture(entry.resource_pattern, resource) : value;
    const Strings variables = split(entry.variables, " ");
    for (const std::string& name : variables) {
        value = value.empty() ? env_or_empty(name.c_str()) : value;
    }
    if (value.empty()) {
        fail("{}.{} is missing, and {} is not set", settings.key(), entry.key, variables[0]);
    }
    value = entry.kind == Kind::azureml ? value : lower(value);
    if (!matches(fmt::format(R"(\A{}\z)", entry.value_pattern), value)) {
        fail("{}.{}: '{}' is not the id of a {}", settings.key(), entry.key, excerpt(value),
             replace_all(entry.key, "_", " "));
    }
    return value;
}

std::string validated_endpoint(const CloudSettings& settings) {
    const std::string& text = settings.endpoint;
    if (text.empty()) {
        return text;
    }
    const Url url = parse_url(text).value_or(Url{});
    if (url.has_user || contains_any(text, "?#") ||
        (url.scheme != "https" && (url.scheme != "http" || !is_loopback(url.host)))) {
        fail("{}.endpoint must be an https URL with no user or query, because it receives the "
             "credentials; http is allowed only on this machine",
             settings.key());
    }
    return text.substr(0, text.find_last_not_of('/') + 1);
}

} // namespace

ServiceConfig::ServiceConfig(const CloudSettings& settings, Json job_location)
    : location(std::move(job_location)), endpoint(validated_endpoint(settings)),
      grace(settings.grace),
      base_id(settings.name.empty() ? "ztune-check" : base_name(trim(settings.name))) {
    if (!endpoint.empty() && is_loopback(parse_url(endpoint).value_or(Url{}).host)) {
        clock_speed =
            std::clamp(parse_decimal(env_or_empty("ZTUNE_CLOCK_SPEED")).value_or(1), 1.0, 1e4);
    }
}

std::string ServiceConfig::base_url(const std::string& host) const {
    return endpoint.empty() ? "https://" + host : endpoint;
}

std::string service_title(Kind kind) {
    return std::array{"Vertex AI", "Azure ML", "SageMaker"}.at(static_cast<std::size_t>(kind));
}

Json resolve_location(const CloudSettings& settings, const std::string& resource) {
    Json location = Json::object();
    Strings parts;
    for (const LocationKey& entry : location_keys) {
        if (entry.kind == settings.kind) {
            location.member(entry.key) =
                parts.emplace_back(resolve_location_key(entry, settings, resource));
        }
    }
    location.member("namespace") = lower(join(parts, "/"));
    location.member("cluster") = validated_endpoint(settings);
    return location;
}

std::string env_or_empty(const char* name) {
    return std::string(trim(getenv_or_empty(name)));
}

} // namespace ztune::cloud
