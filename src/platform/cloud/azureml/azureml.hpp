#pragma once

#include "platform/cloud/service.hpp"

namespace ztune::cloud::azureml {

constexpr std::string_view api_version = "?api-version=2024-04-01";

std::unique_ptr<Service> connect(ServiceConfig config, std::string study_id);

/// Returns `/subscriptions/.../workspaces/NAME`, optionally escaped for a URL.
std::string workspace_path(const Json& location, bool escaped);
std::string workspace_url(const ServiceConfig& config);

/// Converts `azureml:NAME`, `azureml:NAME:VERSION`, `azureml:NAME@LABEL` or `azureml:/full/id` to a
/// resource id in a collection such as `computes`. Throws `Error`.
std::string resource_id(const std::string& text, const std::string& workspace,
                        std::string_view collection);

/// Returns the collection of the workspace that holds an input or an output of this type.
std::string_view asset_collection(std::string_view type);

/// Converts the output of `az ml job show` to the REST API's `properties`. Throws `Error`.
Json properties_from_cli(const Json& shown, const std::string& workspace);

/// Returns `limits.timeout`, if the job has it.
std::optional<Duration> parse_time_limit(const Json& job);

/// `details` is the job's record in the run history, or null.
JobSnapshot parse_snapshot(const Json& job, const Json& details, const Credentials& credentials);

/// Returns whether an error about the core quota shows that waiting would not help.
bool exceeds_total_quota(const std::string& message);

/// Returns the path in a run's `logFiles` that a fetch should read, or an empty string.
std::string log_path(const Json& files, const LogFetch& fetch);

} // namespace ztune::cloud::azureml
