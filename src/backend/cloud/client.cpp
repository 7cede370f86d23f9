#include "backend/cloud/client.hpp"

#include "util/backoff.hpp"
#include "util/clock.hpp"

namespace ztune::cloud {
namespace {

using namespace std::chrono_literals;

constexpr int most_failures = 3;
constexpr int most_throttlings = 8;
constexpr int most_renewals = 2;

Duration steady_time() {
    return std::chrono::duration_cast<Duration>(Clock::now().time_since_epoch());
}

bool has_code(const Answer& answer, std::string_view codes) {
    return std::ranges::any_of(answer.codes,
                               [&](const std::string& code) { return listed(code, codes); });
}

bool lacks_quota(const Answer& answer) {
    return has_code(answer, "ResourceLimitExceeded JobNodeCountExceedsCoreQuota") ||
           contains(answer.words, "exceed quota limits");
}

bool is_throttled(const Answer& answer) {
    return !lacks_quota(answer) &&
           (answer.status == 429 ||
            has_code(answer, "ThrottlingException Throttling TooManyRequestsException "
                             "RequestLimitExceeded LimitExceededException ServerBusy"));
}

bool is_unknown_caller(const Answer& answer) {
    return answer.status == 401 ||
           has_code(answer, "ExpiredToken ExpiredTokenException UnrecognizedClientException "
                            "InvalidClientTokenId InvalidSignatureException RequestExpired");
}

Fault::Kind kind_of(const Answer& answer) {
    if (lacks_quota(answer)) {
        return Fault::Kind::over_quota;
    }
    if (is_unknown_caller(answer)) {
        return Fault::Kind::credentials;
    }
    if (answer.status >= 500 || answer.status == 408 || is_throttled(answer) ||
        has_code(answer, "ABORTED")) {
        return Fault::Kind::passing;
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

Call::Call(std::string purpose, std::string method, std::string url, Limiter& limit, Urgency how)
    : what(std::move(purpose)), limiter(&limit), urgency(how) {
    request.method = std::move(method);
    request.url = std::move(url);
}

void Call::carry(const Json& json) {
    request.body = json.dump();
    request.headers.emplace_back("Content-Type: application/json");
}

void Answer::require() const {
    if (fault) {
        throw Refusal(fault->kind, fault->message);
    }
}

void Answer::require_unless_rejected() const {
    if (fault && fault->kind != Fault::Kind::rejected) {
        require();
    }
}

Json Answer::json() const {
    require();
    Json json = json_or_null(body);
    if (!json.is_object()) {
        throw Refusal(Fault::Kind::passing, what + ": the answer is no JSON object");
    }
    return json;
}

Client::Client(Kind kind, Site where, SignIn sign_in)
    : title(title_of(kind)), site(std::move(where)), reactor(site.speed), others(reactor, 10, 20),
      credentials(reactor, [this, sign_in] { return sign_in(*this); }) {}

Time Client::now() const {
    return offset_ ? Time(steady_time() + *offset_) : wall_time();
}

void Client::explain(const HttpResponse& response, Answer& answer) const {
    if (response.status == 0) {
        answer.fault = {response.trouble == HttpResponse::Trouble::passing
                            ? Fault::Kind::unreachable
                            : Fault::Kind::forbidden,
                        answer.what + ": " + credentials.redact(response.error)};
        return;
    }
    const Json json = json_or_null(response.body);
    const Json& error = json["error"];
    const std::string& type = json["__type"].text();
    answer.codes = {type.substr(type.find('#') + 1), error.text(), error["status"].text(),
                    captured(R"(<Code>(\w+)</Code>)", response.body.substr(0, 1000))};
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
    answer.words = credentials.redact(error["message"].text() + json["message"].text() +
                                      json["Message"].text() + json["error_description"].text());
    answer.fault = {kind_of(answer),
                    fmt::format("{}: {}{}{}", answer.what,
                                answer.codes.empty() ? fmt::format("HTTP {}", answer.status)
                                                     : credentials.redact(join(answer.codes, ", ")),
                                answer.words.empty() ? "" : ": ", answer.words)};
}

Task<Answer> Client::exchange(const Call& call, const Grant& grant, Duration& retry_after) {
    HttpRequest request = call.request;
    if (request.signing) {
        request.signing->key_id = grant.key_id;
        request.signing->secret = grant.secret;
    }
    if (!grant.token.empty()) {
        request.headers.push_back(
            (request.signing ? "X-Amz-Security-Token: " : "Authorization: Bearer ") + grant.token);
    }
    const Duration sent = steady_time();
    HttpResponse response = co_await reactor.send(std::move(request));
    if (response.date) {
        // A date is cut to whole seconds, so the largest offset of many is the nearest.
        const Duration least = response.date->time_since_epoch() - steady_time();
        offset_ = std::clamp(offset_.value_or(least), least, least + 1s + (steady_time() - sent));
    }
    Answer answer;
    answer.status = response.status;
    answer.asked = now() - (steady_time() - sent);
    answer.what = fmt::format("{}: cannot {}", title, call.what);
    if (response.ok()) {
        answer.body = std::move(response.body);
    } else {
        explain(response, answer);
    }
    retry_after = std::min<Duration>(response.retry_after, 5min);
    co_return answer;
}

Task<Answer> Client::ask(Call call) {
    Backoff backoff(static_cast<std::uint64_t>(steady_time().count()));
    int failures = 0;
    int throttlings = 0;
    int renewals = 0;
    for (;;) {
        if (!std::exchange(call.has_turn, false)) {
            co_await call.limiter->turn(call.urgency);
        }
        Grant grant;
        if (!call.anonymous) {
            grant = co_await credentials.current();
        }
        Duration pause{};
        Answer answer = co_await exchange(call, grant, pause);
        if (!answer.fault) {
            co_return answer;
        }
        if (is_throttled(answer) && ++throttlings <= most_throttlings) {
            call.limiter->hold_back(std::max<Duration>(pause, 1s));
        } else if (is_unknown_caller(answer) && !call.anonymous) {
            credentials.forget(grant);
            if (++renewals > most_renewals) {
                answer.fault->message += "; " + grant.advice;
                co_return answer;
            }
        } else if (!answer.fault->passes() || call.request.once || ++failures > most_failures) {
            co_return answer;
        }
        co_await reactor.sleep(std::max(pause, backoff.next()));
    }
}

} // namespace ztune::cloud
