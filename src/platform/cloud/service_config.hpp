#pragma once

#include "util/json.hpp"
#include "util/regex.hpp"
#include "util/time.hpp"

#include <filesystem>

namespace ztune::cloud {

/// The spec's `job` section for a managed training service.
struct CloudSettings {
    enum class Kind : std::uint8_t { vertex, azureml, sagemaker };

    /// Returns the services' keys under `job`, in the order of `Kind`.
    static const Strings& names() {
        static const Strings keys{"vertex", "azureml", "sagemaker"};
        return keys;
    }
    /// Returns the keys that say where a service's jobs are, such as `region`.
    static Strings scope_keys(Kind kind) {
        if (kind == Kind::azureml) {
            return {"subscription", "resource_group", "workspace"};
        }
        return kind == Kind::vertex ? Strings{"project", "region"} : Strings{"region"};
    }

    Kind kind = Kind::vertex;
    std::string name;
    std::filesystem::path file;
    /// The values that the spec gives for `scope_keys`.
    Json scope = Json::object();
    /// A URL that replaces all of the service's hosts.
    std::string endpoint;
    /// How long a new job may take to be listed, or a line to appear in its log.
    Duration grace = std::chrono::seconds(30);

    [[nodiscard]] const std::string& service() const {
        return names().at(static_cast<std::size_t>(kind));
    }
    [[nodiscard]] std::string key() const { return "job." + service(); }
};

using Kind = CloudSettings::Kind;

/// The keys of the labels or tags that mark a trial's job.
constexpr std::string_view study_label = "ztune-study";
constexpr std::string_view trial_label = "ztune-trial";
constexpr std::string_view job_label = "ztune-job";
/// This label holds `JobRef::origin`.
constexpr std::string_view origin_label = "ztune-origin";

/// Where a service's jobs are, and how to reach the service.
struct ServiceConfig {
    /// `job_location` has the keys of `CloudSettings::scope_keys`.
    ServiceConfig(const CloudSettings& settings, Json job_location);

    [[nodiscard]] const std::string& operator[](std::string_view key) const {
        return location[key].text();
    }
    /// Returns the endpoint if one is set, and otherwise the https URL of `host`.
    [[nodiscard]] std::string base_url(const std::string& host) const;

    Json location;
    /// The spec's `endpoint`, without a trailing `/`.
    std::string endpoint;
    Duration grace;
    /// The base job's id. If the job is in a file, this is an id that no job is likely to have.
    std::string base_id;
    /// The value of `ZTUNE_CLOCK_SPEED`, which applies only to an endpoint on this machine.
    double clock_speed = 1;
};

/// Returns the service's name for messages, such as `Vertex AI`.
std::string service_title(Kind kind);

/// Returns `BaseJob::location`. Each key comes from the first of these that has it: the spec,
/// `resource` (the base job's resource name or ARN), and the environment. Throws `Error` if a key
/// is missing or invalid.
Json resolve_location(const CloudSettings& settings, const std::string& resource);

/// Returns an environment variable's trimmed value, or an empty string.
std::string env_or_empty(const char* name);

} // namespace ztune::cloud
