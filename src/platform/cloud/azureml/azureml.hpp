#pragma once

#include "platform/cloud/service.hpp"

namespace ztune::cloud::azureml {

constexpr std::string_view api_version = "?api-version=2024-04-01";

std::unique_ptr<Service> connect(ServiceConfig config, std::string study_id);

Task<AccessToken> fetch_token(ApiClient& client);

/// `/subscriptions/.../workspaces/NAME`, escaped for a URL or not.
std::string workspace_path(const Json& location, bool escaped);
std::string workspace_url(const ServiceConfig& config);

/// From `azureml:NAME`, `azureml:NAME:VERSION`, `azureml:NAME@LABEL` or `azureml:/a/whole/id`.
/// `collection` is `computes`, say. Throws `Error`.
std::string resource_id(const std::string& text, const std::string& workspace,
                        std::string_view collection);

/// Returns the collection of the workspace that holds an input or an output of this type.
std::string_view asset_collection(std::string_view type);

/// The `properties` of a job that `az ml job show` has printed. Throws `Error`.
Json properties_from_cli(const Json& shown, const std::string& workspace);

/// `limits.timeout`, if the job has it.
std::optional<Duration> parse_time_limit(const Json& job);

/// `details` is the job's record in the run history, or null.
JobSnapshot parse_snapshot(const Json& job, const Json& details, const Credentials& credentials);

/// Whether the words of a refusal for lack of cores show that no wait would help.
bool exceeds_total_quota(const std::string& message);

/// Of a run's `logFiles`, the path of the one that a pass reads, or empty.
std::string log_path(const Json& files, const LogFetch& fetch);

} // namespace ztune::cloud::azureml
