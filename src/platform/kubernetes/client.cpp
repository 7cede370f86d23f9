#include "platform/kubernetes/client.hpp"

#include "io/log.hpp"
#include "io/signals.hpp"
#include "util/backoff.hpp"
#include "util/unicode.hpp"

namespace ztune::kube {
namespace {

using namespace std::chrono_literals;

using TransportError = HttpResponse::ErrorKind;

constexpr std::size_t max_message_size = 2000;
/// A new token can take a moment to reach its file or the server, so a refused request is retried.
constexpr int max_auth_retries = 3;
constexpr Duration max_retry_after = 5min;
constexpr Duration plugin_poll_interval = 10ms;
constexpr int page_size = 250;
constexpr int max_pages = 1000;
constexpr std::size_t max_short_requests = 16;

Fault::Kind classify_status(const KubeResponse& reply, const std::string& message) {
    const int status = reply.status;
    // A redirect means that a gateway is sending the client to its login page.
    if (status == 401 || status == 407 || status / 100 == 3) {
        return Fault::Kind::credentials;
    }
    if (status >= 500 || status == 408 || status == 409 || status == 410 || status == 429) {
        return Fault::Kind::transient;
    }
    if (status == 403 && (contains(message, "not yet ready to handle request") ||
                          contains(message, "status unknown for quota"))) {
        return Fault::Kind::transient;
    }
    if (status == 403 && contains(message, "exceeded quota")) {
        return Fault::Kind::over_quota;
    }
    // Admission control also answers 403, but only RBAC's message says that a user "cannot" do
    // something.
    const bool not_the_jobs_fault = contains(message, "\" cannot ") ||
                                    contains(message, "is being terminated") ||
                                    !reply.body.is_object();
    return status == 404 || (status == 403 && not_the_jobs_fault) ? Fault::Kind::forbidden
                                                                  : Fault::Kind::rejected;
}

Fault transport_fault(const HttpResponse& response, const std::string& server) {
    Fault fault{Fault::Kind::credentials,
                fmt::format("cannot reach {}: {}", server, response.error)};
    if (response.error_kind == TransportError::transient) {
        fault.kind = Fault::Kind::unreachable;
    } else if (response.error_kind == TransportError::too_large) {
        fault = {Fault::Kind::forbidden, fmt::format("{}: {}", server, response.error)};
    }
    return fault;
}

/// `secret` is kept out of the message, in case the server repeats it.
KubeResponse to_response(const HttpResponse& response, bool wants_json, const std::string& server,
                         std::string_view secret, std::string_view dropped) {
    KubeResponse reply{response.status, {}, {}, response.date.value_or(wall_time())};
    std::string problem = "the response is not a JSON object";
    try {
        reply.body = Json::parse(response.body, dropped);
    } catch (const Error& error) {
        problem = error.what();
    }
    if (response.status == 0) {
        reply.fault = transport_fault(response, server);
    } else if (!response.ok()) {
        std::string message = reply.body["message"].text();
        message = message.empty() ? response.body : message;
        message = secret.empty() ? message : replace_all(message, secret, "(token)");
        reply.fault = {classify_status(reply, message),
                       fmt::format("{} answered {}: {}", server, response.status,
                                   excerpt(trim(message), max_message_size))};
    } else if (wants_json && !reply.body.is_object()) {
        reply.fault = {Fault::Kind::transient,
                       fmt::format("{} did not answer as an API server does: {}", server, problem)};
    }
    return reply;
}

} // namespace

KubeClient::KubeClient(Connection connection)
    : connection_(std::move(connection)), credentials_(connection_), http_(connection_.route) {}

KubeClient::Call& KubeClient::enqueue(const std::string& method, const std::string& path,
                                      Callback done) {
    Call& call = queued_.emplace_back();
    call.id = ++last_id_;
    active_.insert(call.id);
    call.request.method = method;
    call.request.url = connection_.server + path;
    call.request.headers = connection_.impersonation;
    call.request.headers.emplace_back("Accept: application/json, */*");
    call.done = [this, id = call.id, done = std::move(done)](KubeResponse reply) {
        if (active_.erase(id) > 0) {
            done(std::move(reply));
        }
    };
    return call;
}

void KubeClient::send(const std::string& method, const std::string& path, const Json& body,
                      Callback done) {
    HttpRequest& request = enqueue(method, path, std::move(done)).request;
    if (!body.is_null()) {
        request.body = body.dump();
        request.headers.emplace_back("Content-Type: application/json");
    }
}

KubeClient::RequestId KubeClient::stream(const std::string& path,
                                         std::function<void(std::string_view)> on_bytes,
                                         Callback done, std::optional<Duration> long_poll_timeout) {
    Call& call = enqueue("GET", path, std::move(done));
    call.request.on_bytes = std::move(on_bytes);
    call.request.long_poll_timeout = long_poll_timeout;
    return call.id;
}

void KubeClient::cancel(RequestId& id) {
    if (active_.erase(id) > 0) {
        std::erase_if(queued_, [&](const Call& call) { return call.id == id; });
        http_.cancel(id);
        short_requests_.erase(id);
    }
    id = 0;
}

void KubeClient::list(const std::string& path, Callback done, std::string_view dropped) {
    next_page(fmt::format("{}&limit={}", path, page_size), {}, 0, std::move(done), dropped);
}

void KubeClient::next_page(const std::string& path, KubeResponse so_far, int pages, Callback done,
                           std::string_view dropped) {
    const std::string token = so_far.body["metadata"]["continue"].text();
    auto on_page = [this, path, earlier = std::make_shared<KubeResponse>(std::move(so_far)), pages,
                    dropped, done = std::move(done)](KubeResponse page) mutable {
        // Treating such a response as an empty list would make every job look deleted.
        if (!page.fault && (!page.body.has("items") || pages == max_pages)) {
            page.fault = {Fault::Kind::transient,
                          connection_.server + " did not send a complete list"};
        }
        if (!page.fault) {
            Json items = std::move(earlier->body.member("items"));
            for (Json& item : page.body.member("items").items()) {
                items.push(std::move(item));
            }
            page.body.member("items") = std::move(items);
        }
        if (page.fault || page.body["metadata"]["continue"].text().empty()) {
            done(std::move(page));
        } else {
            next_page(path, std::move(page), pages + 1, std::move(done), dropped);
        }
    };
    enqueue("GET", token.empty() ? path : path + "&continue=" + url_escape(token),
            std::move(on_page))
        .dropped_keys = dropped;
}

void KubeClient::start(Call call, const ClientAuth& auth) {
    HttpRequest request = call.request;
    request.certificate = auth.certificate;
    request.key = auth.key;
    if (!auth.authorization.empty()) {
        request.headers.push_back("Authorization: " + auth.authorization);
    }
    const std::string secret = auth.authorization.substr(auth.authorization.find(' ') + 1);
    const RequestId id = call.id;
    if (!request.long_poll_timeout) {
        short_requests_.insert(id);
    }
    auto on_response = [this, call = std::move(call), secret,
                        generation =
                            credentials_.generation()](const HttpResponse& response) mutable {
        short_requests_.erase(call.id);
        // Only a 401 guarantees that the request was not carried out.
        const bool should_retry =
            response.status == 401 ||
            (response.error_kind == TransportError::refused && call.request.method != "POST");
        if (should_retry && call.auth_retries < max_auth_retries) {
            credentials_.invalidate(generation);
            call.not_before = Clock::now() + call.auth_retries++ * 1s;
            queued_.push_back(std::move(call));
            return;
        }
        if (!response.ok() && response.retry_after > 0s) {
            const Duration pause = std::min(response.retry_after, max_retry_after);
            retry_after_ = std::max(retry_after_, Clock::now() + pause);
            if (pause >= 10s) {
                log_note(fmt::format("{} is busy, and asks for a pause of {}", connection_.server,
                                     format_duration(pause)));
            }
        }
        call.done(to_response(response, !call.request.on_bytes, connection_.server, secret,
                              call.dropped_keys));
    };
    http_.start(std::move(request), std::move(on_response), id);
}

void KubeClient::fail_queued(const Fault& fault) {
    const auto fail_calls = [calls = std::exchange(queued_, {})](const Fault& cause) {
        for (const Call& call : calls) {
            call.done({0, {}, cause, {}});
        }
    };
    if (credentials_.generation() == 0) {
        fail_calls(fault);
        return;
    }
    // A plugin that worked before also fails while the network is down. A probe of the server
    // distinguishes such an outage from bad credentials.
    HttpRequest probe;
    probe.method = "GET";
    probe.url = connection_.server + "/version";
    http_.start(std::move(probe), [this, fail_calls, fault](const HttpResponse& response) {
        const bool down = response.status == 0 && response.error_kind == TransportError::transient;
        fail_calls(down ? transport_fault(response, connection_.server) : fault);
    });
}

Duration KubeClient::start_queued() {
    Duration soonest = Duration::max();
    for (auto call = queued_.begin(); call != queued_.end();) {
        const auto wait = std::max(call->not_before, retry_after_) - Clock::now();
        if (wait > 0s) {
            soonest = std::min(soonest, std::chrono::ceil<Duration>(wait));
            ++call;
            continue;
        }
        if (!call->request.long_poll_timeout && short_requests_.size() >= max_short_requests) {
            ++call;
            continue;
        }
        const ClientAuth* auth = nullptr;
        try {
            auth = credentials_.current_auth();
        } catch (const Error& error) {
            fail_queued({Fault::Kind::credentials, error.what()});
            return 0s;
        }
        if (auth == nullptr) {
            return plugin_poll_interval;
        }
        start(std::move(*call), *auth);
        call = queued_.erase(call);
    }
    return soonest;
}

void KubeClient::poll(Duration longest) {
    credentials_.poll_plugin();
    http_.poll(std::min(longest, start_queued()));
}

KubeResponse await_response(KubeClient& api, const RequestStarter& request) {
    std::optional<KubeResponse> reply;
    request([&](KubeResponse answer) { reply = std::move(answer); });
    while (!reply) {
        api.poll(1s);
    }
    return *reply;
}

KubeResponse await_with_retries(KubeClient& api, const RequestStarter& request) {
    Backoff backoff(static_cast<std::uint64_t>(current_time().time_since_epoch().count()));
    for (const auto start = Clock::now();; sleep_until_signal(backoff.next())) {
        const auto sent_at = Clock::now();
        KubeResponse reply = await_response(api, request);
        // No job has been submitted yet, so a user who cannot reach the cluster should find out
        // quickly.
        const Duration retry_window = reply.status == 0 ? 2s : 30s;
        if (!reply.fault || !reply.fault->is_transient() || sent_at - start > retry_window) {
            return reply;
        }
    }
}

KubeResponse send_and_await(KubeClient& api, const std::string& method, const std::string& path,
                            const Json& body) {
    KubeResponse reply = await_with_retries(
        api, [&](KubeClient::Callback done) { api.send(method, path, body, std::move(done)); });
    if (reply.fault &&
        (reply.fault->is_transient() || reply.fault->kind == Fault::Kind::credentials)) {
        throw Unavailable(reply.fault->message);
    }
    return reply;
}

} // namespace ztune::kube
