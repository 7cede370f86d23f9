#pragma once

#include "platform/backend.hpp"
#include "platform/kubernetes/credentials.hpp"

#include <list>
#include <set>

namespace ztune::kube {

/// The API server's answer to one request.
struct KubeResponse {
    /// The HTTP status, or 0 if there was no response.
    int status = 0;
    Json body;
    /// The fault, if the request failed.
    std::optional<Fault> fault;
    /// The time of the response by the server's clock.
    Time date;
};

/// Sends asynchronous requests to one API server. A request waits for valid credentials and for any
/// Retry-After delay, and is resent with new credentials after a 401. Callbacks run inside `poll`.
class KubeClient {
public:
    using Callback = std::function<void(KubeResponse)>;
    /// A valid id is never 0.
    using RequestId = std::uint64_t;

    explicit KubeClient(Connection connection);

    void send(const std::string& method, const std::string& path, const Json& body, Callback done);
    /// Gets all the pages of a list as one response. `path` must already have a query string.
    /// `dropped` is as in `Json::parse`.
    void list(const std::string& path, Callback done, std::string_view dropped = {});
    /// Gets a text, such as a log, in chunks. `long_poll_timeout` is as in `HttpRequest`.
    RequestId stream(const std::string& path, std::function<void(std::string_view)> on_bytes,
                     Callback done, std::optional<Duration> long_poll_timeout = {});
    /// Cancels the request, so that its callbacks no longer run, and sets `id` to 0.
    void cancel(RequestId& id);
    void poll(Duration longest);

    [[nodiscard]] const Connection& connection() const { return connection_; }

private:
    struct Call {
        RequestId id = 0;
        HttpRequest request;
        std::string_view dropped_keys;
        Callback done;
        int auth_retries = 0;
        Clock::time_point not_before;
    };

    Call& enqueue(const std::string& method, const std::string& path, Callback done);
    void next_page(const std::string& path, KubeResponse so_far, int pages, Callback done,
                   std::string_view dropped);
    /// Starts the calls that are ready, and returns how soon to check the others.
    Duration start_queued();
    /// Fails all queued calls, because no credentials are available.
    void fail_queued(const Fault& fault);
    void start(Call call, const ClientAuth& auth);

    Connection connection_;
    CredentialProvider credentials_;
    HttpClient http_;
    std::list<Call> queued_;
    /// The requests in flight that are not long polls. Their number is limited.
    std::set<RequestId> short_requests_;
    /// The requests that have neither finished nor been cancelled.
    std::set<RequestId> active_;
    RequestId last_id_ = 0;
    Clock::time_point retry_after_;
};

/// A function that starts one request with the given callback.
using RequestStarter = std::function<void(KubeClient::Callback)>;

/// Blocks until the response arrives.
KubeResponse await_response(KubeClient& api, const RequestStarter& request);

/// Works like `await_response`, but retries for a short time after a transient fault.
KubeResponse await_with_retries(KubeClient& api, const RequestStarter& request);

/// Sends one idempotent request through `await_with_retries`. Throws `Unavailable` if the fault is
/// still transient, or is one of credentials.
KubeResponse send_and_await(KubeClient& api, const std::string& method, const std::string& path,
                            const Json& body = {});

} // namespace ztune::kube
