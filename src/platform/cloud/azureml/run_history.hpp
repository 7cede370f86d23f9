#pragma once

#include "platform/cloud/client.hpp"
#include "platform/cloud/log_fetch.hpp"

namespace ztune::cloud::azureml {

/// Where to send what is meant for a URL that the service has given. Throws `ApiError` if that
/// would take the token to another's host.
std::string trusted_url(const ServiceConfig& config, const std::string& text, bool gets_token);

/// A workspace's run history, which alone has a job's error and the way to its logs.
class RunHistory {
public:
    /// Both must outlive this. `reads` is for Resource Manager.
    RunHistory(ApiClient& client, RateLimiter& reads)
        : client_(&client), reads_(&reads), blobs_(client.scheduler, 50, 20),
          discovery_mutex_(client.scheduler) {}

    /// Null where it does not know the job yet.
    Task<Json> get_details(const std::string& id, RequestPriority priority);
    /// As those of `Service`.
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
