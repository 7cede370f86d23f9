#pragma once

#include "platform/cloud/client.hpp"
#include "platform/cloud/log_fetch.hpp"

namespace ztune::cloud::azureml {

/// Returns the URL to use in place of one that the service gave. Throws `ApiError` if the URL is
/// not https, or would send the token to a host outside Azure ML.
std::string trusted_url(const ServiceConfig& config, const std::string& text, bool gets_token);

/// A workspace's run history API, which is the only source of a job's error and its logs' URLs.
class RunHistory {
public:
    /// Both arguments must outlive this object. `reads` limits the reads from Resource Manager.
    RunHistory(ApiClient& client, RateLimiter& reads)
        : client_(&client), reads_(&reads), blobs_(client.scheduler, 50, 20),
          discovery_mutex_(client.scheduler) {}

    /// Returns null if the run history does not have the job yet.
    Task<Json> get_details(const std::string& id, RequestPriority priority);
    /// These implement the methods of `Service` with the same names.
    Task<> read_log(LogFetch& fetch);
    Task<> check_access();

private:
    Task<ApiResponse> get_byte_range(const std::string& signed_url, std::int64_t from,
                                     std::int64_t count, RequestPriority priority);
    Task<> download(const std::string& path, const std::string& signed_url, LogFetch& fetch);

    ApiClient* client_;
    RateLimiter* reads_;
    RateLimiter blobs_;
    AsyncMutex discovery_mutex_;
    std::string url_;
};

} // namespace ztune::cloud::azureml
