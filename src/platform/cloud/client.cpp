#include "platform/cloud/client.hpp"

#include "util/backoff.hpp"

namespace ztune::cloud {
namespace {

using namespace std::chrono_literals;

constexpr int max_failures = 3;
constexpr int max_throttled_retries = 8;
constexpr int max_token_refreshes = 2;

Duration steady_time() {
    return std::chrono::duration_cast<Duration>(Clock::now().time_since_epoch());
}

bool has_code(const ApiResponse& response, std::string_view codes) {
    return std::ranges::any_of(response.codes,
                               [&](const std::string& code) { return in_word_list(code, codes); });
}

bool is_over_quota(const ApiResponse& response) {
    return has_code(response, "ResourceLimitExceeded JobNodeCountExceedsCoreQuota") ||
           contains(response.message, "exceed quota limits");
}

bool is_throttled(const ApiResponse& response) {
    return !is_over_quota(response) &&
           (response.status == 429 ||
            has_code(response, "ThrottlingException Throttling TooManyRequestsException "
                               "RequestLimitExceeded LimitExceededException ServerBusy"));
}

bool is_unauthenticated(const ApiResponse& response) {
    return response.status == 401 ||
           has_code(response, "ExpiredToken ExpiredTokenException UnrecognizedClientException "
                              "InvalidClientTokenId InvalidSignatureException RequestExpired");
}

Fault::Kind classify_fault(const ApiResponse& response) {
    if (is_over_quota(response)) {
        return Fault::Kind::over_quota;
    }
    if (is_unauthenticated(response)) {
        return Fault::Kind::credentials;
    }
    if (response.status >= 500 || response.status == 408 || is_throttled(response) ||
        has_code(response, "ABORTED")) {
        return Fault::Kind::transient;
    }
    return response.status == 403 || response.status < 400 ||
                   has_code(response, "AccessDenied AccessDeniedException")
               ? Fault::Kind::forbidden
               : Fault::Kind::rejected;
}

} // namespace

Json json_or_null(std::string_view text) {
    try {
        return Json::parse(text);
    } catch (const Error&) {
        return {};
    }
}

ApiRequest::ApiRequest(std::string purpose, std::string method, std::string url,
                       RateLimiter& rate_limiter, RequestPriority request_priority)
    : description(std::move(purpose)), limiter(&rate_limiter), priority(request_priority) {
    http.method = std::move(method);
    http.url = std::move(url);
}

void ApiRequest::set_json_body(const Json& json) {
    http.body = json.dump();
    http.headers.emplace_back("Content-Type: application/json");
}

void ApiResponse::throw_if_failed() const {
    if (fault) {
        throw ApiError(fault->kind, fault->message);
    }
}

void ApiResponse::throw_unless_rejected() const {
    if (fault && fault->kind != Fault::Kind::rejected) {
        throw_if_failed();
    }
}

Json ApiResponse::json() const {
    throw_if_failed();
    Json json = json_or_null(body);
    if (!json.is_object()) {
        throw ApiError(Fault::Kind::transient,
                       error_prefix + ": the response is not a JSON object");
    }
    return json;
}

ApiClient::ApiClient(Kind kind, ServiceConfig service_config, FetchToken fetch_token)
    : service_name(service_title(kind)), config(std::move(service_config)),
      scheduler(config.clock_speed), default_limiter(scheduler, 10, 20),
      credentials(scheduler, [this, fetch_token] { return fetch_token(*this); }) {}

Time ApiClient::now() const {
    return clock_offset_ ? Time(steady_time() + *clock_offset_) : wall_time();
}

void ApiClient::parse_error(const HttpResponse& http_response, ApiResponse& response) const {
    if (http_response.status == 0) {
        response.fault = {http_response.error_kind == HttpResponse::ErrorKind::transient
                              ? Fault::Kind::unreachable
                              : Fault::Kind::forbidden,
                          response.error_prefix + ": " + credentials.redact(http_response.error)};
        return;
    }
    const Json json = json_or_null(http_response.body);
    const Json& error = json["error"];
    const std::string& type = json["__type"].text();
    response.codes = {type.substr(type.find('#') + 1), error.text(), error["status"].text(),
                      first_capture(R"(<Code>(\w+)</Code>)", http_response.body.substr(0, 1000))};
    const auto add_codes = [&](const Json& first) {
        for (const Json* inner = &first; inner->is_object(); inner = &(*inner)["innerError"]) {
            response.codes.push_back((*inner)["code"].is_string() ? (*inner)["code"].text() : "");
        }
    };
    add_codes(error);
    std::ranges::for_each(error["details"].items(), add_codes);
    for (const Json& more : error["additionalInfo"].items()) {
        add_codes(more["info"]["value"]);
    }
    std::erase(response.codes, "");
    // Only these fields are quoted, since a gateway's error page may echo the request.
    response.message =
        credentials.redact(error["message"].text() + json["message"].text() +
                           json["Message"].text() + json["error_description"].text());
    response.fault = {classify_fault(response),
                      fmt::format("{}: {}{}{}", response.error_prefix,
                                  response.codes.empty()
                                      ? fmt::format("HTTP {}", response.status)
                                      : credentials.redact(join(response.codes, ", ")),
                                  response.message.empty() ? "" : ": ", response.message)};
}

Task<ApiResponse> ApiClient::send_once(const ApiRequest& call, const AccessToken& auth,
                                       Duration& retry_after) {
    HttpRequest request = call.http;
    if (request.signing) {
        request.signing->key_id = auth.key_id;
        request.signing->secret = auth.secret;
    }
    if (!auth.token.empty()) {
        request.headers.push_back(
            (request.signing ? "X-Amz-Security-Token: " : "Authorization: Bearer ") + auth.token);
    }
    const Duration sent = steady_time();
    HttpResponse http_response = co_await scheduler.send(std::move(request));
    if (http_response.date) {
        // The Date header is truncated to seconds, so the largest offset seen is the most accurate.
        const Duration min_offset = http_response.date->time_since_epoch() - steady_time();
        clock_offset_ = std::clamp(clock_offset_.value_or(min_offset), min_offset,
                                   min_offset + 1s + (steady_time() - sent));
    }
    ApiResponse response;
    response.status = http_response.status;
    response.request_time = now() - (steady_time() - sent);
    response.error_prefix = fmt::format("{}: cannot {}", service_name, call.description);
    if (http_response.ok()) {
        response.body = std::move(http_response.body);
    } else {
        parse_error(http_response, response);
    }
    retry_after = std::min<Duration>(http_response.retry_after, 5min);
    co_return response;
}

Task<ApiResponse> ApiClient::send(ApiRequest call) {
    Backoff backoff(static_cast<std::uint64_t>(steady_time().count()));
    int failures = 0;
    int throttled_retries = 0;
    int refreshes = 0;
    for (;;) {
        if (!std::exchange(call.has_permit, false)) {
            co_await call.limiter->acquire(call.priority);
        }
        AccessToken auth;
        if (!call.anonymous) {
            auth = co_await credentials.current();
        }
        Duration pause{};
        ApiResponse response = co_await send_once(call, auth, pause);
        if (!response.fault) {
            co_return response;
        }
        if (is_throttled(response) && ++throttled_retries <= max_throttled_retries) {
            call.limiter->back_off(std::max<Duration>(pause, 1s));
        } else if (is_unauthenticated(response) && !call.anonymous) {
            credentials.invalidate(auth);
            if (++refreshes > max_token_refreshes) {
                response.fault->message += "; " + auth.advice;
                co_return response;
            }
        } else if (!response.fault->is_transient() || call.http.at_most_once ||
                   ++failures > max_failures) {
            co_return response;
        }
        co_await scheduler.sleep(std::max(pause, backoff.next()));
    }
}

} // namespace ztune::cloud
