#include "platform/cloud/client.hpp"

#include "util/backoff.hpp"
#include "util/clock.hpp"

namespace ztune::cloud {
namespace {

using namespace std::chrono_literals;

constexpr int max_failures = 3;
constexpr int max_throttled_retries = 8;
constexpr int max_token_refreshes = 2;

Duration steady_time() {
    return std::chrono::duration_cast<Duration>(Clock::now().time_since_epoch());
}

bool has_code(const ApiResponse& answer, std::string_view codes) {
    return std::ranges::any_of(answer.codes,
                               [&](const std::string& code) { return in_word_list(code, codes); });
}

bool is_over_quota(const ApiResponse& answer) {
    return has_code(answer, "ResourceLimitExceeded JobNodeCountExceedsCoreQuota") ||
           contains(answer.message, "exceed quota limits");
}

bool is_throttled(const ApiResponse& answer) {
    return !is_over_quota(answer) &&
           (answer.status == 429 ||
            has_code(answer, "ThrottlingException Throttling TooManyRequestsException "
                             "RequestLimitExceeded LimitExceededException ServerBusy"));
}

bool is_unauthenticated(const ApiResponse& answer) {
    return answer.status == 401 ||
           has_code(answer, "ExpiredToken ExpiredTokenException UnrecognizedClientException "
                            "InvalidClientTokenId InvalidSignatureException RequestExpired");
}

Fault::Kind classify_fault(const ApiResponse& answer) {
    if (is_over_quota(answer)) {
        return Fault::Kind::over_quota;
    }
    if (is_unauthenticated(answer)) {
        return Fault::Kind::credentials;
    }
    if (answer.status >= 500 || answer.status == 408 || is_throttled(answer) ||
        has_code(answer, "ABORTED")) {
        return Fault::Kind::transient;
    }
    return answer.status == 403 || answer.status < 400 ||
                   has_code(answer, "AccessDenied AccessDeniedException")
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

ApiRequest::ApiRequest(std::string purpose, std::string method, std::string url, RateLimiter& limit,
                       RequestPriority how)
    : description(std::move(purpose)), limiter(&limit), priority(how) {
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
        throw ApiError(Fault::Kind::transient, error_prefix + ": the answer is no JSON object");
    }
    return json;
}

ApiClient::ApiClient(Kind kind, ServiceConfig where, FetchToken sign_in)
    : service_name(service_title(kind)), config(std::move(where)), loop(config.clock_speed),
      default_limiter(loop, 10, 20), credentials(loop, [this, sign_in] { return sign_in(*this); }) {
}

Time ApiClient::now() const {
    return clock_offset_ ? Time(steady_time() + *clock_offset_) : wall_time();
}

void ApiClient::parse_error(const HttpResponse& response, ApiResponse& answer) const {
    if (response.status == 0) {
        answer.fault = {response.error_kind == HttpResponse::ErrorKind::transient
                            ? Fault::Kind::unreachable
                            : Fault::Kind::forbidden,
                        answer.error_prefix + ": " + credentials.redact(response.error)};
        return;
    }
    const Json json = json_or_null(response.body);
    const Json& error = json["error"];
    const std::string& type = json["__type"].text();
    answer.codes = {type.substr(type.find('#') + 1), error.text(), error["status"].text(),
                    first_capture(R"(<Code>(\w+)</Code>)", response.body.substr(0, 1000))};
    const auto add_codes = [&](const Json& first) {
        for (const Json* inner = &first; inner->is_object(); inner = &(*inner)["innerError"]) {
            answer.codes.push_back((*inner)["code"].is_string() ? (*inner)["code"].text() : "");
        }
    };
    add_codes(error);
    std::ranges::for_each(error["details"].items(), add_codes);
    for (const Json& more : error["additionalInfo"].items()) {
        add_codes(more["info"]["value"]);
    }
    std::erase(answer.codes, "");
    // Nothing but these is quoted, since a gateway's page may repeat the request.
    answer.message = credentials.redact(error["message"].text() + json["message"].text() +
                                        json["Message"].text() + json["error_description"].text());
    answer.fault = {classify_fault(answer),
                    fmt::format("{}: {}{}{}", answer.error_prefix,
                                answer.codes.empty() ? fmt::format("HTTP {}", answer.status)
                                                     : credentials.redact(join(answer.codes, ", ")),
                                answer.message.empty() ? "" : ": ", answer.message)};
}

Task<ApiResponse> ApiClient::send_once(const ApiRequest& call, const AccessToken& grant,
                                       Duration& retry_after) {
    HttpRequest request = call.http;
    if (request.signing) {
        request.signing->key_id = grant.key_id;
        request.signing->secret = grant.secret;
    }
    if (!grant.token.empty()) {
        request.headers.push_back(
            (request.signing ? "X-Amz-Security-Token: " : "Authorization: Bearer ") + grant.token);
    }
    const Duration sent = steady_time();
    HttpResponse response = co_await loop.send(std::move(request));
    if (response.date) {
        // A date is cut to whole seconds, so the largest offset of many is the nearest.
        const Duration least = response.date->time_since_epoch() - steady_time();
        clock_offset_ =
            std::clamp(clock_offset_.value_or(least), least, least + 1s + (steady_time() - sent));
    }
    ApiResponse answer;
    answer.status = response.status;
    answer.request_time = now() - (steady_time() - sent);
    answer.error_prefix = fmt::format("{}: cannot {}", service_name, call.description);
    if (response.ok()) {
        answer.body = std::move(response.body);
    } else {
        parse_error(response, answer);
    }
    retry_after = std::min<Duration>(response.retry_after, 5min);
    co_return answer;
}

Task<ApiResponse> ApiClient::send(ApiRequest call) {
    Backoff backoff(static_cast<std::uint64_t>(steady_time().count()));
    int failures = 0;
    int throttlings = 0;
    int renewals = 0;
    for (;;) {
        if (!std::exchange(call.has_permit, false)) {
            co_await call.limiter->acquire(call.priority);
        }
        AccessToken grant;
        if (!call.anonymous) {
            grant = co_await credentials.current();
        }
        Duration pause{};
        ApiResponse answer = co_await send_once(call, grant, pause);
        if (!answer.fault) {
            co_return answer;
        }
        if (is_throttled(answer) && ++throttlings <= max_throttled_retries) {
            call.limiter->back_off(std::max<Duration>(pause, 1s));
        } else if (is_unauthenticated(answer) && !call.anonymous) {
            credentials.invalidate(grant);
            if (++renewals > max_token_refreshes) {
                answer.fault->message += "; " + grant.advice;
                co_return answer;
            }
        } else if (!answer.fault->is_transient() || call.http.at_most_once ||
                   ++failures > max_failures) {
            co_return answer;
        }
        co_await loop.sleep(std::max(pause, backoff.next()));
    }
}

} // namespace ztune::cloud
