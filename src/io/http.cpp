#include "io/http.hpp"

#include "io/log.hpp"
#include "io/signals.hpp"
#include "util/error.hpp"

#include <curl/curl.h>
#include <dlfcn.h>

#include <array>
#include <map>

namespace ztune {
namespace {

/// A request fails after this long without data. The limit doubles after each timeout, in case the
/// server is only slow.
constexpr long min_idle_seconds = 15;
constexpr long max_idle_seconds = 60;
/// These two limits apply to a response that is held in memory.
constexpr long request_timeout_seconds = 300;
constexpr std::size_t max_body_size = std::size_t{64} << 20U;
/// TCP keepalives stop gateways from dropping an idle connection, and detect a dead one.
constexpr long keepalive_seconds = 20;

#ifdef __APPLE__
constexpr const char* curl_soname = "libcurl.4.dylib";
#else
constexpr const char* curl_soname = "libcurl.so.4";
#endif

/// Looks up a function of libcurl. Throws `Error` if the library or the function is missing.
template <typename Function> Function* find_in_libcurl(const char* name) {
    void* const library = ::dlopen(curl_soname, RTLD_NOW);
    void* const function = library != nullptr ? ::dlsym(library, name) : nullptr;
    if (function == nullptr) {
        fail("this back end needs libcurl 7.77 or later; install it: {}", ::dlerror());
    }
    return reinterpret_cast<Function*>(function);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is the name of a member
#define ZTUNE_CURL_FUNCTION(name)                                                                  \
    decltype(&curl_##name) name = find_in_libcurl<decltype(curl_##name)>("curl_" #name)
// NOLINTEND(bugprone-macro-parentheses)

/// The functions of libcurl. ztune does not link libcurl, because loading its thirty libraries
/// triples the start-up time, and ztune starts again as the supervisor of each local trial.
struct Curl {
    ZTUNE_CURL_FUNCTION(easy_cleanup);
    ZTUNE_CURL_FUNCTION(easy_getinfo);
    ZTUNE_CURL_FUNCTION(easy_init);
    ZTUNE_CURL_FUNCTION(easy_setopt);
    ZTUNE_CURL_FUNCTION(easy_strerror);
    ZTUNE_CURL_FUNCTION(free);
    ZTUNE_CURL_FUNCTION(getdate);
    ZTUNE_CURL_FUNCTION(global_init);
    ZTUNE_CURL_FUNCTION(multi_add_handle);
    ZTUNE_CURL_FUNCTION(multi_cleanup);
    ZTUNE_CURL_FUNCTION(multi_info_read);
    ZTUNE_CURL_FUNCTION(multi_init);
    ZTUNE_CURL_FUNCTION(multi_perform);
    ZTUNE_CURL_FUNCTION(multi_poll);
    ZTUNE_CURL_FUNCTION(multi_remove_handle);
    ZTUNE_CURL_FUNCTION(share_cleanup);
    ZTUNE_CURL_FUNCTION(share_init);
    ZTUNE_CURL_FUNCTION(share_setopt);
    ZTUNE_CURL_FUNCTION(slist_append);
    ZTUNE_CURL_FUNCTION(slist_free_all);
    ZTUNE_CURL_FUNCTION(url);
    ZTUNE_CURL_FUNCTION(url_cleanup);
    ZTUNE_CURL_FUNCTION(url_get);
    ZTUNE_CURL_FUNCTION(url_set);
};

/// Returns the functions of libcurl, which the first call loads.
const Curl& curl() {
    static const Curl functions;
    return functions;
}

/// A pool's connections close once no transfer uses the pool.
using ConnectionPool = std::shared_ptr<CURLSH>;

ConnectionPool new_pool() {
    ConnectionPool pool(curl().share_init(), curl().share_cleanup);
    curl().share_setopt(pool.get(), CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT);
    return pool;
}

struct CurlList {
    void add(const std::string& line) {
        head.reset(curl().slist_append(head.release(), line.c_str()));
    }

    std::unique_ptr<curl_slist, decltype(Curl::slist_free_all)> head{nullptr,
                                                                     curl().slist_free_all};
};

struct Transfer {
    std::uint64_t id = 0;
    Clock::time_point started = Clock::now();
    ConnectionPool pool;
    CurlList headers;
    CurlList connect_to;
    std::array<char, CURL_ERROR_SIZE> error{};
    HttpRequest request;
    HttpResponse response;
    HttpClient::Callback done;
    std::unique_ptr<CURL, decltype(Curl::easy_cleanup)> easy{curl().easy_init(),
                                                             curl().easy_cleanup};
};

int response_code(CURL* easy) {
    long status = 0;
    curl().easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    return static_cast<int>(status);
}

/// Returns the URL without its user, its password, and any query values that may be secrets.
std::string redact_url(std::string_view url) {
    const std::size_t query = std::min(url.find('?'), url.size());
    std::string shown(url.substr(0, query));
    const std::size_t host = contains(shown, "://") ? shown.find("://") + 3 : 0;
    if (const std::size_t at = shown.rfind('@', shown.find('/', host)); at != std::string::npos) {
        shown.erase(host, at + 1 - host);
    }
    for (const std::string& pair : split(url.substr(query), "?&")) {
        const std::string key = pair.substr(0, pair.find('='));
        const bool secret = contains_any_phrase(
            key, {"token", "continue", "sig", "key", "secret", "password", "credential"});
        shown += (contains(shown, "?") ? "&" : "?") + (secret ? key + "=..." : pair);
    }
    return shown;
}

void log_transfer(const Transfer& transfer, std::string_view outcome) {
    if (verbosity() == Verbosity::verbose) {
        const HttpRequest& request = transfer.request;
        log_verbose(fmt::format("{} {}{} {} ({} ms)", request.method, redact_url(request.url),
                                request.label.empty() ? "" : " " + request.label, outcome,
                                (Clock::now() - transfer.started) / std::chrono::milliseconds(1)));
    }
}

std::size_t on_body(const char* data, std::size_t /*item_size*/, std::size_t size, void* context) {
    Transfer& transfer = *static_cast<Transfer*>(context);
    if (transfer.request.on_bytes && response_code(transfer.easy.get()) / 100 == 2) {
        transfer.request.on_bytes({data, size});
        return size;
    }
    return transfer.response.body.append(data, size).size() <= max_body_size ? size : 0;
}

std::size_t on_header(const char* data, std::size_t /*item_size*/, std::size_t size,
                      void* context) {
    constexpr std::string_view name = "date:";
    Transfer& transfer = *static_cast<Transfer*>(context);
    const std::string_view line(data, size);
    if (transfer.request.long_poll_timeout && trim(line).empty() &&
        response_code(transfer.easy.get()) == 200) {
        log_transfer(transfer, "200, following");
    }
    if (lower(line.substr(0, name.size())) == name) {
        const std::string value(trim(line.substr(name.size())));
        if (const time_t seconds = curl().getdate(value.c_str(), nullptr); seconds > 0) {
            transfer.response.date = Time(std::chrono::seconds(seconds));
        }
    }
    return size;
}

void set_pem(CURL* easy, CURLoption option, std::string& pem) {
    if (!pem.empty()) {
        curl_blob blob{pem.data(), pem.size(), CURL_BLOB_COPY};
        curl().easy_setopt(easy, option, &blob);
    }
}

void set_connection_options(Transfer& transfer, ConnectionOptions& options) {
    CURL* const easy = transfer.easy.get();
    std::string address = transfer.request.url;
    const Url url = parse_url(address).value_or(Url{});
    if (!options.server_name.empty() && url.scheme == "https") {
        // libcurl verifies the URL's host, so the URL gets the server name, and
        // `CURLOPT_CONNECT_TO` gets the real address.
        const std::string name = contains(options.server_name, ":")
                                     ? "[" + options.server_name + "]"
                                     : options.server_name;
        const std::size_t path = address.find('/', url.scheme.size() + 3);
        address.replace(0, path, fmt::format("https://{}:{}", name, url.port));
        transfer.connect_to.add(fmt::format("::{}:{}", url.host, url.port));
        transfer.headers.add("Host: " + url.host + (url.port == "443" ? "" : ":" + url.port));
        curl().easy_setopt(easy, CURLOPT_CONNECT_TO, transfer.connect_to.head.get());
    }
    curl().easy_setopt(easy, CURLOPT_URL, address.c_str());
    // A burst of requests waits to learn whether one connection can carry them all.
    curl().easy_setopt(easy, CURLOPT_PIPEWAIT, url.scheme == "https" ? 1L : 0L);
    // A proxy from the environment cannot reach this machine's loopback addresses.
    if (!options.proxy.empty() || is_loopback(url.host)) {
        curl().easy_setopt(easy, CURLOPT_PROXY, options.proxy.c_str());
        curl().easy_setopt(easy, CURLOPT_NOPROXY, "");
    }
    curl().easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, options.verify ? 1L : 0L);
    curl().easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, options.verify ? 2L : 0L);
    if (!options.ca_pem.empty()) {
        curl().easy_setopt(easy, CURLOPT_CAINFO, nullptr);
        curl().easy_setopt(easy, CURLOPT_CAPATH, nullptr);
    }
    set_pem(easy, CURLOPT_CAINFO_BLOB, options.ca_pem);
}

void set_request_options(Transfer& transfer, long idle_seconds) {
    CURL* const easy = transfer.easy.get();
    HttpRequest& request = transfer.request;
    for (const std::string& header : request.headers) {
        transfer.headers.add(header);
    }
    curl().easy_setopt(easy, CURLOPT_SHARE, transfer.pool.get());
    curl().easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request.method.c_str());
    curl().easy_setopt(easy, CURLOPT_HTTPHEADER, transfer.headers.head.get());
    curl().easy_setopt(easy, CURLOPT_USERAGENT, "ztune");
    if (const auto& signing = request.signing) {
        const std::string scope = fmt::format("aws:amz:{}:{}", signing->region, signing->service);
        curl().easy_setopt(easy, CURLOPT_AWS_SIGV4, scope.c_str());
        curl().easy_setopt(easy, CURLOPT_USERNAME, signing->key_id.c_str());
        curl().easy_setopt(easy, CURLOPT_PASSWORD, signing->secret.c_str());
    }
    if (request.at_most_once) {
        curl().easy_setopt(easy, CURLOPT_FRESH_CONNECT, 1L);
        curl().easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
    }
    if (!request.body.empty() || request.method == "POST") {
        curl().easy_setopt(easy, CURLOPT_POSTFIELDSIZE, static_cast<long>(request.body.size()));
        curl().easy_setopt(easy, CURLOPT_POSTFIELDS, request.body.data());
    }
    set_pem(easy, CURLOPT_SSLCERT_BLOB, request.certificate);
    set_pem(easy, CURLOPT_SSLKEY_BLOB, request.key);
    curl().easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl().easy_setopt(easy, CURLOPT_WRITEDATA, &transfer);
    curl().easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl().easy_setopt(easy, CURLOPT_HEADERDATA, &transfer);
    curl().easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer.error.data());
    curl().easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl().easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, idle_seconds);
    curl().easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl().easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, keepalive_seconds);
    curl().easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, keepalive_seconds);
    if (request.long_poll_timeout) {
        curl().easy_setopt(easy, CURLOPT_TIMEOUT,
                           static_cast<long>(*request.long_poll_timeout / std::chrono::seconds(1)));
        return;
    }
    curl().easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl().easy_setopt(easy, CURLOPT_LOW_SPEED_TIME, idle_seconds);
    curl().easy_setopt(easy, CURLOPT_TIMEOUT, request.on_bytes ? 0L : request_timeout_seconds);
}

HttpResponse::ErrorKind classify_curl_error(const Transfer& transfer, CURLcode code) {
    using ErrorKind = HttpResponse::ErrorKind;
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CERTPROBLEM ||
        code == CURLE_SSL_CACERT_BADFILE) {
        return ErrorKind::untrusted;
    }
    long from_proxy = 0;
    curl().easy_getinfo(transfer.easy.get(), CURLINFO_HTTP_CONNECTCODE, &from_proxy);
    const std::string message = lower(transfer.response.error);
    // libcurl has no error code for a TLS alert, so only the message identifies one.
    if (from_proxy == 403 || from_proxy == 407 ||
        (contains(message, "alert") &&
         (contains(message, "certificate") || contains(message, " ca")))) {
        return ErrorKind::refused;
    }
    return transfer.response.body.size() > max_body_size ? ErrorKind::too_large
                                                         : ErrorKind::transient;
}

void finish_transfer(Transfer& transfer, CURLcode code) {
    HttpResponse& response = transfer.response;
    if (code == CURLE_OK) {
        response.status = response_code(transfer.easy.get());
        curl_off_t seconds = 0;
        curl().easy_getinfo(transfer.easy.get(), CURLINFO_RETRY_AFTER, &seconds);
        response.retry_after = std::chrono::seconds(std::clamp<curl_off_t>(seconds, 0, 86'400));
    } else {
        // libcurl's message may quote a proxy's URL, including the password.
        const std::string message = transfer.error.data();
        response.error =
            message.empty() || contains(message, "@") ? curl().easy_strerror(code) : message;
        response.error_kind = classify_curl_error(transfer, code);
        response.body.clear();
    }
    if (response.error_kind == HttpResponse::ErrorKind::too_large) {
        response.error =
            fmt::format("its answer is larger than the limit of {} MiB", max_body_size >> 20U);
    }
    log_transfer(transfer,
                 code == CURLE_OK ? std::to_string(response.status) : "failed: " + response.error);
    transfer.done(response);
}

} // namespace

struct HttpClient::State {
    ConnectionOptions options;
    long idle_seconds = min_idle_seconds;
    std::unique_ptr<CURLM, decltype(Curl::multi_cleanup)> multi{nullptr, curl().multi_cleanup};
    ConnectionPool pool;
    std::map<CURL*, std::unique_ptr<Transfer>> transfers;

    std::unique_ptr<Transfer> remove_transfer(CURL* easy) {
        curl().multi_remove_handle(multi.get(), easy);
        return std::move(transfers.extract(easy).mapped());
    }

    /// Starts a new pool and fails the long polls of the old one. Otherwise libcurl would keep
    /// using an HTTP/2 connection that died while a laptop slept, and a long poll would never
    /// notice.
    void reset_connections() {
        const ConnectionPool old = std::exchange(pool, new_pool());
        idle_seconds = std::min(2 * idle_seconds, max_idle_seconds);
        const auto is_stuck = [&](const auto& entry) {
            return entry.second->pool == old && entry.second->request.long_poll_timeout;
        };
        for (auto stuck = std::ranges::find_if(transfers, is_stuck); stuck != transfers.end();
             stuck = std::ranges::find_if(transfers, is_stuck)) {
            finish_transfer(*remove_transfer(stuck->first), CURLE_OPERATION_TIMEDOUT);
        }
    }
};

HttpClient::HttpClient(ConnectionOptions options) : state_(std::make_unique<State>()) {
    static const CURLcode initialised = curl().global_init(CURL_GLOBAL_DEFAULT);
    state_->options = std::move(options);
    state_->multi.reset(curl().multi_init());
    state_->pool = new_pool();
    if (initialised != CURLE_OK || !state_->multi) {
        throw Unavailable("libcurl could not be started");
    }
}

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor has already loaded libcurl
HttpClient::~HttpClient() {
    for (const auto& [easy, transfer] : state_->transfers) {
        curl().multi_remove_handle(state_->multi.get(), easy);
    }
}

void HttpClient::start(HttpRequest request, Callback done, std::uint64_t id) {
    auto transfer = std::make_unique<Transfer>();
    transfer->id = id;
    transfer->pool = state_->pool;
    transfer->request = std::move(request);
    transfer->done = std::move(done);
    set_connection_options(*transfer, state_->options);
    set_request_options(*transfer, state_->idle_seconds);
    CURL* const easy = transfer->easy.get();
    if (curl().multi_add_handle(state_->multi.get(), easy) != CURLM_OK) {
        throw Unavailable("libcurl could not start a request");
    }
    state_->transfers.emplace(easy, std::move(transfer));
}

void HttpClient::cancel(std::uint64_t id) {
    const auto found = std::ranges::find(state_->transfers, id,
                                         [](const auto& entry) { return entry.second->id; });
    if (found != state_->transfers.end()) {
        log_transfer(*state_->remove_transfer(found->first), "closed");
    }
}

void HttpClient::poll(Duration timeout) {
    using std::chrono::milliseconds;
    CURLM* const multi = state_->multi.get();
    const auto wait =
        std::clamp(std::chrono::ceil<milliseconds>(timeout), milliseconds(0), milliseconds(60'000));
    curl_waitfd signals{signal_descriptor(), CURL_WAIT_POLLIN, 0};
    curl().multi_poll(multi, &signals, signals.fd >= 0 ? 1 : 0, static_cast<int>(wait.count()),
                      nullptr);
    drain_signal_descriptor();

    int count = 0;
    curl().multi_perform(multi, &count);
    while (const CURLMsg* const message = curl().multi_info_read(multi, &count)) {
        const CURLcode code = message->data.result;
        const std::unique_ptr<Transfer> transfer = state_->remove_transfer(message->easy_handle);
        finish_transfer(*transfer, code);
        if (code == CURLE_OPERATION_TIMEDOUT && transfer->pool == state_->pool) {
            state_->reset_connections();
        }
    }
}

bool is_loopback(const std::string& host) {
    return host == "localhost" || host == "[::1]" ||
           (host.starts_with("127.") && is_digits(replace_all(host, ".", "")));
}

std::optional<Url> parse_url(const std::string& text) {
    const std::unique_ptr<CURLU, decltype(Curl::url_cleanup)> url(curl().url(), curl().url_cleanup);
    if (curl().url_set(url.get(), CURLUPART_URL, text.c_str(), CURLU_NON_SUPPORT_SCHEME) !=
        CURLUE_OK) {
        return std::nullopt;
    }
    const auto part = [&](CURLUPart which) {
        char* found = nullptr;
        curl().url_get(url.get(), which, &found, CURLU_DEFAULT_PORT);
        std::string copy = found != nullptr ? found : "";
        curl().free(found);
        return copy;
    };
    return Url{part(CURLUPART_SCHEME), part(CURLUPART_HOST), part(CURLUPART_PORT),
               !(part(CURLUPART_USER) + part(CURLUPART_PASSWORD)).empty()};
}

} // namespace ztune
