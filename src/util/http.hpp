#pragma once

#include "util/strings.hpp"
#include "util/time.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace ztune {

/// Certificates and keys are PEM text; an empty authority means the system's.
struct Tls {
    std::string authority;
    std::string certificate;
    std::string key;
    bool verify = true;
};

struct HttpRequest {
    std::string method = "GET";
    std::string url;
    Strings headers;
    std::string body;
    /// If set, gets the body of a 2xx answer piece by piece, in place of `HttpResponse::body`.
    std::function<void(std::string_view)> on_bytes;
};

struct HttpResponse {
    /// 0 where no whole answer came; `error` then says why.
    int status = 0;
    std::string error;
    /// The TLS handshake failed in a way that trying again will not mend.
    bool untrusted = false;
    std::string body;
    /// The server's clock when it answered.
    std::optional<Time> date;

    [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }
};

/// Runs requests side by side on one thread, reusing connections. Redirects are not followed.
class HttpClient {
public:
    using Callback = std::function<void(const HttpResponse&)>;

    explicit HttpClient(Tls tls);
    HttpClient(const HttpClient&) = delete;
    HttpClient& operator=(const HttpClient&) = delete;
    HttpClient(HttpClient&&) = delete;
    HttpClient& operator=(HttpClient&&) = delete;
    ~HttpClient();

    /// `done` is called from a later `poll`.
    void start(HttpRequest request, Callback done);
    /// Moves the requests on, waiting at most `longest` for the network or a caught signal.
    void poll(Duration longest);
    /// Waits for one request.
    HttpResponse fetch(HttpRequest request);

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// `text` as one path segment or query value.
std::string url_escape(std::string_view text);

} // namespace ztune
