#pragma once

#include "backend/cloud/service.hpp"

namespace ztune::cloud::azureml {

constexpr std::string_view version = "?api-version=2024-04-01";

std::unique_ptr<Service> connect(Site site, std::string study_id);

Task<Grant> sign_in(Client& client);

/// `/subscriptions/.../workspaces/NAME`, escaped for a URL or not.
std::string workspace_of(const Json& place, bool escaped);
std::string workspace_url(const Site& site);

/// From `azureml:NAME`, `azureml:NAME:VERSION`, `azureml:NAME@LABEL` or `azureml:/a/whole/id`.
/// `collection` is `computes`, say. Throws `Error`.
std::string resource_id(const std::string& text, const std::string& workspace,
                        std::string_view collection);

/// Returns the collection of the workspace that holds an input or an output of this type.
std::string_view collection_of(std::string_view type);

/// The `properties` of a job that `az ml job show` has printed. Throws `Error`.
Json properties_from_cli(const Json& shown, const std::string& workspace);

/// `limits.timeout`, if the job has it.
std::optional<Duration> time_limit_of(const Json& job);

/// `details` is the job's record in the run history, or null.
Sighting sighting_of(const Json& job, const Json& details, const Credentials& credentials);

/// Whether the words of a refusal for lack of cores show that no wait would help.
bool never_fits(const std::string& words);

/// Of a run's `logFiles`, the path of the one that a pass reads, or empty.
std::string log_path(const Json& files, const LogPass& pass);

} // namespace ztune::cloud::azureml
