#pragma once

#include "platform/cloud/credentials.hpp"
#include "platform/cloud/rate_limiter.hpp"
#include "platform/cloud/service_config.hpp"

namespace ztune::cloud {

/// The parser's own words could quote a secret.
Json json_or_null(std::string_view text);

struct ApiRequest {
    /// `purpose` follows "cannot".
    ApiRequest(std::string purpose, std::string method, std::string url, RateLimiter& rate_limiter,
               RequestPriority request_priority);

    /// Makes this the body.
    void set_json_body(const Json& json);

    std::string description;
    HttpRequest http;
    RateLimiter* limiter;
    RequestPriority priority;
    /// It gets no credentials.
    bool anonymous = false;
    /// The caller has waited for its turn.
    bool has_permit = false;
};

struct ApiResponse {
    /// Throws the fault, if there is one.
    void throw_if_failed() const;
    /// The same, unless the service has only refused the request for what it is.
    void throw_unless_rejected() const;
    /// As `require`, and if the body is no JSON object.
    [[nodiscard]] Json json() const;

    /// 0 where none came.
    int status = 0;
    std::string body;
    /// The service's clock showed at least this when it got the request.
    Time request_time;
    /// Set unless it succeeded.
    std::optional<Fault> fault;
    /// The service's names for its refusal, the outer one first, and its words.
    Strings codes;
    std::string message;
    std::string error_prefix;
};

/// Sends one service's requests: in their turn, with credentials, and again where that is safe.
class ApiClient {
public:
    using FetchToken = Task<AccessToken> (*)(ApiClient&);

    ApiClient(Kind kind, ServiceConfig service_config, FetchToken fetch_token);

    /// A request that is `once` is repeated only where the service has said that it did nothing.
    Task<ApiResponse> send(ApiRequest call);

    /// By the service's clock, which is not behind this.
    [[nodiscard]] Time now() const;
    /// The site's, in real time.
    [[nodiscard]] Duration grace() const { return scheduler.real_duration(config.grace); }

    std::string service_name;
    ServiceConfig config;
    TaskScheduler scheduler;
    /// For the hosts that state no limit.
    RateLimiter default_limiter;
    Credentials credentials;

private:
    Task<ApiResponse> send_once(const ApiRequest& call, const AccessToken& auth,
                                Duration& retry_after);
    void parse_error(const HttpResponse& http_response, ApiResponse& response) const;

    /// The service's clock less the steady one.
    std::optional<Duration> clock_offset_;
};

} // namespace ztune::cloud
