#pragma once

#include "util/non_copyable.hpp"
#include "util/strings.hpp"
#include "util/time.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace ztune {

/// How to reach a server and verify its identity.
struct ConnectionOptions {
    /// The CA certificates as PEM text, or empty to use the system's.
    std::string ca_pem;
    bool verify = true;
    /// The name that the server's certificate must have, if that is not the URL's host.
    std::string server_name;
    /// The proxy's URL, or empty to use the proxy from the environment, if any.
    std::string proxy;
};

/// Settings for AWS Signature Version 4. libcurl signs correctly only if the URL has no path or
/// query.
struct AwsSigning {
    std::string region;
    std::string service;
    std::string key_id;
    std::string secret;
};

struct HttpRequest {
    std::string method = "GET";
    std::string url;
    Strings headers;
    std::string body;
    /// The client's certificate and key, as PEM text.
    std::string certificate;
    std::string key;
    /// If set, this receives the body of a 2xx response in chunks, instead of `HttpResponse::body`.
    std::function<void(std::string_view)> on_bytes;
    /// The time limit for a request during which the server may stay silent, such as a watch.
    std::optional<Duration> long_poll_timeout;
    std::optional<AwsSigning> signing;
    /// A description that `-v` prints next to a URL that does not identify the operation.
    std::string label;
    /// Whether to use a new connection. libcurl resends a request if a reused connection closes
    /// without a response.
    bool at_most_once = false;
};

struct HttpResponse {
    enum class ErrorKind : std::uint8_t {
        transient,
        untrusted, ///< The server's or the client's certificate is not usable.
        refused,   ///< The TLS handshake or the proxy rejected the client's credentials.
        too_large,
    };

    /// The status is 0 if no complete response arrived. `error` and `error_kind` then say why.
    int status = 0;
    std::string error;
    ErrorKind error_kind = ErrorKind::transient;
    std::string body;
    /// The time on the server's clock when it responded.
    std::optional<Time> date;
    /// How long the server asks the client to wait before it retries.
    Duration retry_after{};

    [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }
};

/// Runs requests concurrently on one thread, reusing connections. Redirects are not followed. A
/// request that hangs fails, and its connection is not used again.
class HttpClient : NonCopyable {
public:
    using Callback = std::function<void(const HttpResponse&)>;

    explicit HttpClient(ConnectionOptions options);
    ~HttpClient();

    /// Starts a request. A later `poll` calls `done`. The caller chooses `id`, for use with
    /// `cancel`.
    void start(HttpRequest request, Callback done, std::uint64_t id = 0);
    /// Ends the request without calling `done`. It must not be called from `on_bytes`.
    void cancel(std::uint64_t id);
    /// Advances the requests, waiting at most `timeout` for the network or a caught signal.
    void poll(Duration timeout);

private:
    struct State;
    std::unique_ptr<State> state_;
};

struct Url {
    std::string scheme;
    std::string host;
    std::string port;
    bool has_user = false;
};

std::optional<Url> parse_url(const std::string& text);
bool is_loopback(const std::string& host);

} // namespace ztune
