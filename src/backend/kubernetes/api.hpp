#pragma once

#include "backend/backend.hpp"
#include "backend/kubernetes/credentials.hpp"

#include <list>
#include <set>

namespace ztune::kube {

/// The API server's answer to one request.
struct Reply {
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
class Api {
public:
    using Callback = std::function<void(Reply)>;
    /// Names a request; never 0.
    using Id = std::uint64_t;

    explicit Api(Connection connection);

    void send(const std::string& method, const std::string& path, const Json& body, Callback done);
    /// Gets all the pages of a list as one, without the `dropped` keys of `Json::parse`. `path` has
    /// a query.
    void list(const std::string& path, Callback done, std::string_view dropped = {});
    /// Gets a text, such as a log, piece by piece. `lasts` is as in `HttpRequest`.
    Id stream(const std::string& path, std::function<void(std::string_view)> on_bytes,
              Callback done, std::optional<Duration> lasts = {});
    /// No more callbacks come for the request, if it is under way. The id becomes 0.
    void abandon(Id& id);
    void poll(Duration longest);

    [[nodiscard]] const Connection& connection() const { return connection_; }

private:
    struct Call {
        Id id = 0;
        HttpRequest request;
        std::string_view dropped;
        Callback done;
        int refusals = 0;
        Clock::time_point not_before;
    };

    Call& enqueue(const std::string& method, const std::string& path, Callback done);
    void next_page(const std::string& path, Reply so_far, int pages, Callback done,
                   std::string_view dropped);
    /// Starts the calls that can start, and says how soon to look at the others again.
    Duration release();
    /// Answers the calls that wait, for which there are no credentials.
    void fail_waiting(const Fault& fault);
    void start(Call call, const Identity& identity);

    Connection connection_;
    Credentials credentials_;
    HttpClient http_;
    std::list<Call> waiting_;
    /// The requests under way that are soon answered, and whose number is limited.
    std::set<Id> brief_;
    /// Those whose answers are still wanted.
    std::set<Id> open_;
    Id last_id_ = 0;
    Clock::time_point quiet_until_;
};

} // namespace ztune::kube
