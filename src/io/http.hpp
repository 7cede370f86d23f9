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

/// The way to a server, and how to know it.
struct ConnectionOptions {
    /// PEM text; empty for the system's authorities.
    std::string ca_pem;
    bool verify = true;
    /// The name that its certificate must have, where that is not the URL's host.
    std::string server_name;
    /// A URL; empty for the environment's proxy, if any.
    std::string proxy;
};

/// For AWS's Signature Version 4, which libcurl gets right only where the URL has no path or query.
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
    /// The client's, as PEM text.
    std::string certificate;
    std::string key;
    /// If set, gets the body of a 2xx answer piece by piece, in place of `HttpResponse::body`.
    std::function<void(std::string_view)> on_bytes;
    /// Set where the server may rightly be silent: the longest that the answer can take.
    std::optional<Duration> long_poll_timeout;
    std::optional<AwsSigning> signing;
    /// What `-v` shows beside a URL that does not tell what is asked.
    std::string label;
    /// libcurl sends a request again if a connection that it reused closes with no answer. This
    /// one gets a new connection instead.
    bool at_most_once = false;
};

struct HttpResponse {
    enum class ErrorKind : std::uint8_t {
        transient,
        untrusted, ///< the server's certificate, or the client's own
        refused,   ///< the client's credentials, by the TLS handshake or the proxy
        too_large,
    };

    /// 0 where no whole answer came; `error` and `trouble` then say why.
    int status = 0;
    std::string error;
    ErrorKind error_kind = ErrorKind::transient;
    std::string body;
    /// The server's clock when it answered.
    std::optional<Time> date;
    /// How long the server asks to be left alone.
    Duration retry_after{};

    [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }
};

/// Runs requests side by side on one thread, reusing connections. Redirects are not followed.
/// A request that hangs fails, and its connection is not used again.
class HttpClient : NonCopyable {
public:
    using Callback = std::function<void(const HttpResponse&)>;

    explicit HttpClient(ConnectionOptions route);
    ~HttpClient();

    /// `done` is called from a later `poll`. `id` is the caller's own, for `abandon`.
    void start(HttpRequest request, Callback done, std::uint64_t id = 0);
    /// Ends the request without a call of `done`. Not for use inside an `on_bytes`.
    void cancel(std::uint64_t id);
    /// Moves the requests on, waiting at most `longest` for the network or a caught signal.
    void poll(Duration longest);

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
