#pragma once

#include "platform/backend.hpp"
#include "platform/kubernetes/credentials.hpp"

#include <list>
#include <set>

namespace ztune::kube {

/// The API server's answer to one request.
struct KubeResponse {
    /// 0 where there was no answer.
    int status = 0;
    Json body;
    /// Set unless the request succeeded.
    std::optional<Fault> fault;
    /// The server's clock.
    Time date;
};

/// Requests to one API server. They wait for fresh credentials and for the end of a Retry-After,
/// and are sent again with new credentials after a 401. Callbacks come from `poll`.
class KubeClient {
public:
    using Callback = std::function<void(KubeResponse)>;
    /// Names a request; never 0.
    using RequestId = std::uint64_t;

    explicit KubeClient(Connection connection);

    void send(const std::string& method, const std::string& path, const Json& body, Callback done);
    /// Gets all the pages of a list as one, without the `dropped` keys of `Json::parse`. `path` has
    /// a query.
    void list(const std::string& path, Callback done, std::string_view dropped = {});
    /// Gets a text, such as a log, piece by piece. `lasts` is as in `HttpRequest`.
    RequestId stream(const std::string& path, std::function<void(std::string_view)> on_bytes,
                     Callback done, std::optional<Duration> lasts = {});
    /// No more callbacks come for the request, if it is under way. The id becomes 0.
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
    /// Starts the calls that can start, and says how soon to look at the others again.
    Duration start_queued();
    /// Answers the calls that wait, for which there are no credentials.
    void fail_queued(const Fault& fault);
    void start(Call call, const ClientAuth& identity);

    Connection connection_;
    CredentialProvider credentials_;
    HttpClient http_;
    std::list<Call> queued_;
    /// The requests under way that are soon answered, and whose number is limited.
    std::set<RequestId> short_requests_;
    /// Those whose answers are still wanted.
    std::set<RequestId> active_;
    RequestId last_id_ = 0;
    Clock::time_point retry_after_;
};

/// Starts one request with the callback that it is given.
using RequestStarter = std::function<void(KubeClient::Callback)>;

/// Waits for the reply, for a command that has nothing else to do.
KubeResponse await_response(KubeClient& api, const RequestStarter& request);

/// The same, but it asks again for a short while after a passing fault.
KubeResponse await_with_retries(KubeClient& api, const RequestStarter& request);

/// Sends one idempotent request through `await_with_retries`. Throws `Unavailable` if the fault is
/// still transient, or is one of credentials.
KubeResponse send_and_await(KubeClient& api, const std::string& method, const std::string& path,
                            const Json& body = {});

} // namespace ztune::kube
