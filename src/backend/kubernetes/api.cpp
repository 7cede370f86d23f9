#include "backend/kubernetes/api.hpp"

#include "util/error.hpp"
#include "util/signals.hpp"
#include "util/unicode.hpp"

namespace ztune::kube {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t longest_message = 2000;

Fault::Kind classify(int status, const std::string& message) {
    if (status == 401) {
        return Fault::Kind::credentials;
    }
    if (status == 403 && contains(message, "exceeded quota")) {
        return Fault::Kind::over_quota;
    }
    // Admission refuses with 403 too, but only RBAC says that someone "cannot" do a thing.
    if (status == 403 && contains(message, "\" cannot ")) {
        return Fault::Kind::forbidden;
    }
    const bool passing = status >= 500 || status == 408 || status == 409 || status == 429;
    return passing ? Fault::Kind::passing : Fault::Kind::rejected;
}

Json parse_or_null(const std::string& text) {
    try {
        return Json::parse(text);
    } catch (const Error&) {
        return {};
    }
}

} // namespace

Api::Api(Connection connection) : connection_(std::move(connection)), http_(connection_.tls) {}

HttpRequest Api::request(const std::string& method, const std::string& path) const {
    HttpRequest request{
        method, connection_.server + path, {"Accept: application/json, */*"}, {}, {}};
    if (!connection_.token.empty()) {
        request.headers.push_back("Authorization: Bearer " + connection_.token);
    }
    return request;
}

Reply Api::to_reply(const HttpResponse& response, bool is_json) const {
    Reply reply{
        response.status, parse_or_null(response.body), {}, response.date.value_or(current_time())};
    if (response.status == 0) {
        reply.fault = {response.untrusted ? Fault::Kind::credentials : Fault::Kind::passing,
                       fmt::format("cannot reach {}: {}", connection_.server, response.error)};
    } else if (!response.ok()) {
        std::string message = reply.body["message"].text();
        message = message.empty() ? response.body : message;
        if (!connection_.token.empty()) {
            message = replace_all(message, connection_.token, "(token)");
        }
        reply.fault = {classify(response.status, message),
                       fmt::format("{} answered {}: {}", connection_.server, response.status,
                                   excerpt(trim(message), longest_message))};
    } else if (is_json && !reply.body.is_object()) {
        reply.fault = {Fault::Kind::passing,
                       fmt::format("{} did not answer in JSON", connection_.server)};
    }
    return reply;
}

void Api::send(const std::string& method, const std::string& path, const Json& body,
               Callback done) {
    HttpRequest call = request(method, path);
    if (!body.is_null()) {
        call.body = body.dump();
        call.headers.emplace_back("Content-Type: application/json");
    }
    http_.start(std::move(call), [this, done = std::move(done)](const HttpResponse& response) {
        done(to_reply(response, true));
    });
}

void Api::stream(const std::string& path, std::function<void(std::string_view)> on_bytes,
                 Callback done) {
    HttpRequest call = request("GET", path);
    call.on_bytes = std::move(on_bytes);
    http_.start(std::move(call), [this, done = std::move(done)](const HttpResponse& response) {
        done(to_reply(response, false));
    });
}

Reply Api::get_now(const std::string& path) {
    for (Duration pause = 250ms;; pause *= 2) {
        Reply reply = to_reply(http_.fetch(request("GET", path)), true);
        if (!reply.fault || reply.fault->kind != Fault::Kind::passing || pause > 1s) {
            return reply;
        }
        sleep_until_signal(pause);
    }
}

} // namespace ztune::kube
