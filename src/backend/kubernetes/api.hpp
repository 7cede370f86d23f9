#pragma once

#include "backend/backend.hpp"
#include "backend/kubernetes/kubeconfig.hpp"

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

/// Requests to one API server.
class Api {
public:
    using Callback = std::function<void(Reply)>;

    explicit Api(Connection connection);

    void send(const std::string& method, const std::string& path, const Json& body, Callback done);
    /// Gets a text, such as a log, piece by piece.
    void stream(const std::string& path, std::function<void(std::string_view)> on_bytes,
                Callback done);
    /// Waits for the answer, and asks again a few times after a passing fault.
    Reply get_now(const std::string& path);
    void poll(Duration longest) { http_.poll(longest); }

    [[nodiscard]] const Connection& connection() const { return connection_; }

private:
    [[nodiscard]] HttpRequest request(const std::string& method, const std::string& path) const;
    [[nodiscard]] Reply to_reply(const HttpResponse& response, bool is_json) const;

    Connection connection_;
    HttpClient http_;
};

} // namespace ztune::kube
