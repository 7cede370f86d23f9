#pragma once

#include "platform/cloud/settings.hpp"
#include "spec/spec.hpp"
#include "util/regex_cache.hpp"

namespace ztune::cloud {

using Kind = CloudSettings::Kind;

/// What marks a trial's job, as labels or tags.
constexpr std::string_view study_label = "ztune-study";
constexpr std::string_view trial_label = "ztune-trial";
constexpr std::string_view job_label = "ztune-job";
/// Holds `JobRef::origin`.
constexpr std::string_view origin_label = "ztune-origin";

/// Where a service's jobs are.
struct ServiceConfig {
    /// `place` has the keys of `CloudSettings::place_keys`.
    ServiceConfig(const CloudSettings& settings, Json job_location);

    [[nodiscard]] const std::string& operator[](std::string_view key) const {
        return location[key].text();
    }
    /// The endpoint, or else the https URL of this host.
    [[nodiscard]] std::string base_url(const std::string& host) const;

    Json location;
    /// With no `/` at its end.
    std::string endpoint;
    Duration grace;
    /// The base job's id, or else one that no job is likely to have.
    std::string base_id;
    /// `ZTUNE_CLOCK_SPEED`, for an endpoint on this machine.
    double clock_speed = 1;
};

/// `Vertex AI`
std::string service_title(Kind kind);

/// For `BaseJob::place`. Each key comes from the spec, else from `resource`, which is the base
/// job's full name or ARN, else from the environment. Throws `Error` if one is missing or unfit.
Json resolve_location(const CloudSettings& settings, const std::string& resource);

/// The variable's value, or empty.
std::string env_or_empty(const char* name);

} // namespace ztune::cloud
