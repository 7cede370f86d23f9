#include "backend/kubernetes/api.hpp"

#include "util/clock.hpp"
#include "util/log.hpp"
#include "util/signals.hpp"
#include "util/unicode.hpp"

namespace ztune::kube {
namespace {

using namespace std::chrono_literals;
using Trouble = HttpResponse::Trouble;

constexpr std::size_t longest_message = 2000;
/// A new token can take a moment to reach its file, or the server.
constexpr int most_refusals = 3;
constexpr Duration longest_quiet = 5min;
constexpr Duration plugin_interval = 10ms;
constexpr int page_size = 250;
constexpr int most_pages = 1000;
constexpr std::size_t most_brief_requests = 16;

Fault::Kind classify(const Reply& reply, const std::string& message) {
    const int status = reply.status;
    // A redirect is a gateway's way to its login page.
    if (status == 401 || status == 407 || status / 100 == 3) {
        return Fault::Kind::credentials;
    }
    if (status >= 500 || status == 408 || status == 409 || status == 410 || status == 429) {
        return Fault::Kind::passing;
    }
    if (status == 403 && (contains(message, "not yet ready to handle request") ||
                          contains(message, "status unknown for quota"))) {
        return Fault::Kind::passing;
    }
    if (status == 403 && contains(message, "exceeded quota")) {
        return Fault::Kind::over_quota;
    }
    // Admission refuses with 403 too, but only RBAC says that someone "cannot" do a thing.
    const bool not_the_jobs_fault = contains(message, "\" cannot ") ||
                                    contains(message, "is being terminated") ||
                                    !reply.body.is_object();
    return status == 404 || (status == 403 && not_the_jobs_fault) ? Fault::Kind::forbidden
                                                                  : Fault::Kind::rejected;
}

Fault unanswered(const HttpResponse& response, const std::string& server) {
    Fault fault{Fault::Kind::credentials,
                fmt::format("cannot reach {}: {}", server, response.error)};
    if (response.trouble == Trouble::passing) {
        fault.kind = Fault::Kind::unreachable;
    } else if (response.trouble == Trouble::too_large) {
        fault = {Fault::Kind::forbidden, fmt::format("{}: {}", server, response.error)};
    }
    return fault;
}

/// `secret` is kept out of the message, in case the server repeats it.
Reply to_reply(const HttpResponse& response, bool wants_json, const std::string& server,
               std::string_view secret, std::string_view dropped) {
    Reply reply{response.status, {}, {}, response.date.value_or(wall_time())};
    std::string problem = "it is no object";
    try {
        reply.body = Json::parse(response.body, dropped);
    } catch (const Error& error) {
        problem = error.what();
    }
    if (response.status == 0) {
        reply.fault = unanswered(response, server);
    } else if (!response.ok()) {
        std::string message = reply.body["message"].text();
        message = message.empty() ? response.body : message;
        message = secret.empty() ? message : replace_all(message, secret, "(token)");
        reply.fault = {classify(reply, message),
                       fmt::format("{} answered {}: {}", server, response.status,
                                   excerpt(trim(message), longest_message))};
    } else if (wants_json && !reply.body.is_object()) {
        reply.fault = {Fault::Kind::passing,
                       fmt::format("{} did not answer as an API server does: {}", server, problem)};
    }
    return reply;
}

} // namespace

Api::Api(Connection connection)
    : connection_(std::move(connection)), credentials_(connection_), http_(connection_.route) {}

Api::Call& Api::enqueue(const std::string& method, const std::string& path, Callback done) {
    Call& call = waiting_.emplace_back();
    call.id = ++last_id_;
    open_.insert(call.id);
    call.request.method = method;
    call.request.url = connection_.server + path;
    call.request.headers = connection_.impersonation;
    call.request.headers.emplace_back("Accept: application/json, */*");
    call.done = [this, id = call.id, done = std::move(done)](Reply reply) {
        if (open_.erase(id) > 0) {
            done(std::move(reply));
        }
    };
    return call;
}

void Api::send(const std::string& method, const std::string& path, const Json& body,
               Callback done) {
    HttpRequest& request = enqueue(method, path, std::move(done)).request;
    if (!body.is_null()) {
        request.body = body.dump();
        request.headers.emplace_back("Content-Type: application/json");
    }
}

Api::Id Api::stream(const std::string& path, std::function<void(std::string_view)> on_bytes,
                    Callback done, std::optional<Duration> lasts) {
    Call& call = enqueue("GET", path, std::move(done));
    call.request.on_bytes = std::move(on_bytes);
    call.request.lasts = lasts;
    return call.id;
}

void Api::abandon(Id& id) {
    if (open_.erase(id) > 0) {
        std::erase_if(waiting_, [&](const Call& call) { return call.id == id; });
        http_.abandon(id);
        brief_.erase(id);
    }
    id = 0;
}

void Api::list(const std::string& path, Callback done, std::string_view dropped) {
    next_page(fmt::format("{}&limit={}", path, page_size), {}, 0, std::move(done), dropped);
}

void Api::next_page(const std::string& path, Reply so_far, int pages, Callback done,
                    std::string_view dropped) {
    const std::string token = so_far.body["metadata"]["continue"].text();
    auto on_page = [this, path, earlier = std::make_shared<Reply>(std::move(so_far)), pages,
                    dropped, done = std::move(done)](Reply page) mutable {
        // Taken for an empty list, this would say that every job was deleted.
        if (!page.fault && (!page.body.has("items") || pages == most_pages)) {
            page.fault = {Fault::Kind::passing, connection_.server + " did not send a whole list"};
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
        .dropped = dropped;
}

void Api::start(Call call, const Identity& identity) {
    HttpRequest request = call.request;
    request.certificate = identity.certificate;
    request.key = identity.key;
    if (!identity.authorization.empty()) {
        request.headers.push_back("Authorization: " + identity.authorization);
    }
    const std::string secret = identity.authorization.substr(identity.authorization.find(' ') + 1);
    const Id id = call.id;
    if (!request.lasts) {
        brief_.insert(id);
    }
    auto on_response = [this, call = std::move(call), secret,
                        generation =
                            credentials_.generation()](const HttpResponse& response) mutable {
        brief_.erase(call.id);
        // Only a 401 says for sure that the request was not carried out.
        const bool again = response.status == 401 ||
                           (response.trouble == Trouble::refused && call.request.method != "POST");
        if (again && call.refusals < most_refusals) {
            credentials_.refused(generation);
            call.not_before = Clock::now() + call.refusals++ * 1s;
            waiting_.push_back(std::move(call));
            return;
        }
        if (!response.ok() && response.retry_after > 0s) {
            const Duration quiet = std::min(response.retry_after, longest_quiet);
            quiet_until_ = std::max(quiet_until_, Clock::now() + quiet);
            if (quiet >= 10s) {
                log_note(fmt::format("{} is busy, and asks for a pause of {}", connection_.server,
                                     format_duration(quiet)));
            }
        }
        call.done(
            to_reply(response, !call.request.on_bytes, connection_.server, secret, call.dropped));
    };
    http_.start(std::move(request), std::move(on_response), id);
}

void Api::fail_waiting(const Fault& fault) {
    const auto tell = [calls = std::exchange(waiting_, {})](const Fault& cause) {
        for (const Call& call : calls) {
            call.done({0, {}, cause, {}});
        }
    };
    if (credentials_.generation() == 0) {
        tell(fault);
        return;
    }
    // A plugin that has worked fails for as long as the network is down, which is only an outage.
    HttpRequest probe;
    probe.method = "GET";
    probe.url = connection_.server + "/version";
    http_.start(std::move(probe), [this, tell, fault](const HttpResponse& response) {
        const bool down = response.status == 0 && response.trouble == Trouble::passing;
        tell(down ? unanswered(response, connection_.server) : fault);
    });
}

Duration Api::release() {
    Duration soonest = Duration::max();
    for (auto call = waiting_.begin(); call != waiting_.end();) {
        const auto wait = std::max(call->not_before, quiet_until_) - Clock::now();
        if (wait > 0s) {
            soonest = std::min(soonest, std::chrono::ceil<Duration>(wait));
            ++call;
            continue;
        }
        if (!call->request.lasts && brief_.size() >= most_brief_requests) {
            ++call;
            continue;
        }
        const Identity* identity = nullptr;
        try {
            identity = credentials_.identity();
        } catch (const Error& error) {
            fail_waiting({Fault::Kind::credentials, error.what()});
            return 0s;
        }
        if (identity == nullptr) {
            return plugin_interval;
        }
        start(std::move(*call), *identity);
        call = waiting_.erase(call);
    }
    return soonest;
}

void Api::poll(Duration longest) {
    credentials_.attend();
    http_.poll(std::min(longest, release()));
}

} // namespace ztune::kube
