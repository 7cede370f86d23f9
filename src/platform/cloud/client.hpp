#pragma once

#include "platform/cloud/credentials.hpp"
#include "platform/cloud/rate_limiter.hpp"
#include "platform/cloud/service_config.hpp"

namespace ztune::cloud {

/// Returns null for invalid JSON. The parser's error is dropped because it could quote a secret.
Json json_or_null(std::string_view text);

struct ApiRequest {
    /// `purpose` completes an error message that starts with "cannot".
    ApiRequest(std::string purpose, std::string method, std::string url, RateLimiter& rate_limiter,
               RequestPriority request_priority);

    void set_json_body(const Json& json);

    std::string description;
    HttpRequest http;
    RateLimiter* limiter;
    RequestPriority priority;
    /// The request is sent without credentials.
    bool anonymous = false;
    /// The caller has already acquired a permit from `limiter`.
    bool has_permit = false;
};

struct ApiResponse {
    void throw_if_failed() const;
    /// Throws the fault, unless the service only rejected the request as invalid.
    void throw_unless_rejected() const;
    /// Returns the body. Throws `ApiError` if the request failed or the body is not a JSON object.
    [[nodiscard]] Json json() const;

    /// The HTTP status, or 0 if no response arrived.
    int status = 0;
    std::string body;
    /// A lower bound on the service's clock at the moment when it received the request.
    Time request_time;
    /// This is set only if the request failed.
    std::optional<Fault> fault;
    /// The service's error codes, outermost first.
    Strings codes;
    std::string message;
    std::string error_prefix;
};

/// Sends one service's requests, with rate limiting, credentials and retries.
class ApiClient {
public:
    using FetchToken = Task<AccessToken> (*)(ApiClient&);

    ApiClient(Kind kind, ServiceConfig service_config, FetchToken fetch_token);

    /// An `at_most_once` request is retried only if the service has said that it had no effect.
    Task<ApiResponse> send(ApiRequest call);

    /// Returns a lower bound on the service's clock.
    [[nodiscard]] Time now() const;
    /// Returns `config.grace` in real time.
    [[nodiscard]] Duration grace() const { return scheduler.real_duration(config.grace); }

    std::string service_name;
    ServiceConfig config;
    TaskScheduler scheduler;
    /// The limiter for hosts that document no rate limit.
    RateLimiter default_limiter;
    Credentials credentials;

private:
    Task<ApiResponse> send_once(const ApiRequest& call, const AccessToken& auth,
                                Duration& retry_after);
    void parse_error(const HttpResponse& http_response, ApiResponse& response) const;

    /// The service's clock minus the local steady clock.
    std::optional<Duration> clock_offset_;
};

} // namespace ztune::cloud
