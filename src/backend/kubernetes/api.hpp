#pragma once

#include "backend/backend.hpp"
#include "backend/kubernetes/credentials.hpp"

#include <list>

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

    explicit Api(Connection connection);

    void send(const std::string& method, const std::string& path, const Json& body, Callback done);
    /// Gets all the pages of a list as one. `path` has a query.
    void list(const std::string& path, Callback done);
    /// Gets a text, such as a log, piece by piece.
    void stream(const std::string& path, std::function<void(std::string_view)> on_bytes,
                Callback done);
    /// Waits for the answer, and asks again for a short while after a passing fault.
    Reply get_now(const std::string& path);
    void poll(Duration longest);

    [[nodiscard]] const Connection& connection() const { return connection_; }

private:
    struct Call {
        HttpRequest request;
        Callback done;
        int refusals = 0;
        Clock::time_point not_before;
    };

    Call& enqueue(const std::string& method, const std::string& path, Callback done);
    void next_page(const std::string& path, Reply so_far, int pages, Callback done);
    /// Starts the calls that can start, and says how soon to look at the others again.
    Duration release();
    /// Answers the calls that wait, for which there are no credentials.
    void fail_waiting(const Fault& fault);
    void start(Call call, const Identity& identity);

    Connection connection_;
    Credentials credentials_;
    HttpClient http_;
    std::list<Call> waiting_;
    Clock::time_point quiet_until_;
};

} // namespace ztune::kube
