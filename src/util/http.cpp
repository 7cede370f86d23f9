#include "util/http.hpp"

#include "util/error.hpp"
#include "util/signals.hpp"

#include <curl/curl.h>

#include <array>
#include <map>

namespace ztune {
namespace {

constexpr long connect_seconds = 15;
constexpr long silent_seconds = 60;
constexpr long most_connections = 16;
constexpr std::size_t largest_body = std::size_t{256} << 20U;

struct Transfer {
    std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers{nullptr,
                                                                        curl_slist_free_all};
    std::array<char, CURL_ERROR_SIZE> error{};
    HttpRequest request;
    HttpResponse response;
    HttpClient::Callback done;
    std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy{curl_easy_init(), curl_easy_cleanup};
};

int status_of(CURL* easy) {
    long status = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    return static_cast<int>(status);
}

std::size_t on_body(const char* data, std::size_t /*one*/, std::size_t size, void* context) {
    Transfer& transfer = *static_cast<Transfer*>(context);
    if (transfer.request.on_bytes && status_of(transfer.easy.get()) / 100 == 2) {
        transfer.request.on_bytes({data, size});
        return size;
    }
    return transfer.response.body.append(data, size).size() <= largest_body ? size : 0;
}

std::size_t on_header(const char* data, std::size_t /*one*/, std::size_t size, void* context) {
    constexpr std::string_view name = "date:";
    const std::string_view line(data, size);
    if (lower(line.substr(0, name.size())) == name) {
        const std::string value(trim(line.substr(name.size())));
        if (const time_t seconds = curl_getdate(value.c_str(), nullptr); seconds > 0) {
            static_cast<Transfer*>(context)->response.date = Time(std::chrono::seconds(seconds));
        }
    }
    return size;
}

void set_pem(CURL* easy, CURLoption option, std::string& pem) {
    if (!pem.empty()) {
        curl_blob blob{pem.data(), pem.size(), CURL_BLOB_COPY};
        curl_easy_setopt(easy, option, &blob);
    }
}

/// No proxy can reach these.
bool is_loopback(std::string_view url) {
    const std::string_view host = url.substr(std::min(url.find("://"), url.size()));
    return host.starts_with("://127.") || host.starts_with("://[::1]") ||
           host.starts_with("://localhost:") || host.starts_with("://localhost/");
}

void configure(Transfer& transfer, Tls& tls) {
    CURL* const easy = transfer.easy.get();
    const HttpRequest& request = transfer.request;
    for (const std::string& header : request.headers) {
        transfer.headers.reset(curl_slist_append(transfer.headers.release(), header.c_str()));
    }
    curl_easy_setopt(easy, CURLOPT_URL, request.url.c_str());
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request.method.c_str());
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer.headers.get());
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "ztune");
    if (is_loopback(request.url)) {
        curl_easy_setopt(easy, CURLOPT_PROXY, "");
    }
    if (!request.body.empty()) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE, static_cast<long>(request.body.size()));
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request.body.data());
    }
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &transfer);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, &transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer.error.data());
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, connect_seconds);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME, silent_seconds);

    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, tls.verify ? 1L : 0L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, tls.verify ? 2L : 0L);
    if (!tls.authority.empty()) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, nullptr);
        curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
    }
    set_pem(easy, CURLOPT_CAINFO_BLOB, tls.authority);
    set_pem(easy, CURLOPT_SSLCERT_BLOB, tls.certificate);
    set_pem(easy, CURLOPT_SSLKEY_BLOB, tls.key);
}

void finish(Transfer& transfer, CURLcode code) {
    HttpResponse& response = transfer.response;
    if (code == CURLE_OK) {
        response.status = status_of(transfer.easy.get());
    } else {
        response.error =
            transfer.error[0] != '\0' ? transfer.error.data() : curl_easy_strerror(code);
        response.untrusted = code == CURLE_PEER_FAILED_VERIFICATION ||
                             code == CURLE_SSL_CERTPROBLEM || code == CURLE_SSL_CACERT_BADFILE;
    }
    transfer.done(response);
}

} // namespace

struct HttpClient::State {
    Tls tls;
    std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi{nullptr, curl_multi_cleanup};
    std::map<CURL*, std::unique_ptr<Transfer>> transfers;
};

HttpClient::HttpClient(Tls tls) : state_(std::make_unique<State>()) {
    static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
    state_->tls = std::move(tls);
    state_->multi.reset(curl_multi_init());
    if (initialised != CURLE_OK || !state_->multi) {
        throw Unavailable("libcurl could not be started");
    }
    curl_multi_setopt(state_->multi.get(), CURLMOPT_MAX_HOST_CONNECTIONS, most_connections);
}

HttpClient::~HttpClient() {
    for (const auto& [easy, transfer] : state_->transfers) {
        curl_multi_remove_handle(state_->multi.get(), easy);
    }
}

void HttpClient::start(HttpRequest request, Callback done) {
    auto transfer = std::make_unique<Transfer>();
    transfer->request = std::move(request);
    transfer->done = std::move(done);
    configure(*transfer, state_->tls);
    CURL* const easy = transfer->easy.get();
    if (curl_multi_add_handle(state_->multi.get(), easy) != CURLM_OK) {
        throw Unavailable("libcurl could not start a request");
    }
    state_->transfers.emplace(easy, std::move(transfer));
}

void HttpClient::poll(Duration longest) {
    using std::chrono::milliseconds;
    CURLM* const multi = state_->multi.get();
    const auto wait =
        std::clamp(std::chrono::ceil<milliseconds>(longest), milliseconds(0), milliseconds(60'000));
    curl_waitfd signals{signal_descriptor(), CURL_WAIT_POLLIN, 0};
    curl_multi_poll(multi, &signals, signals.fd >= 0 ? 1 : 0, static_cast<int>(wait.count()),
                    nullptr);
    drain_signal_descriptor();

    int count = 0;
    curl_multi_perform(multi, &count);
    while (const CURLMsg* const message = curl_multi_info_read(multi, &count)) {
        const CURLcode code = message->data.result;
        const auto entry = state_->transfers.extract(message->easy_handle);
        curl_multi_remove_handle(multi, entry.key());
        finish(*entry.mapped(), code);
    }
}

HttpResponse HttpClient::fetch(HttpRequest request) {
    const auto answer = std::make_shared<std::optional<HttpResponse>>();
    start(std::move(request), [answer](const HttpResponse& response) { *answer = response; });
    while (!answer->has_value()) {
        poll(std::chrono::seconds(1));
    }
    return answer->value_or(HttpResponse{});
}

std::string url_escape(std::string_view text) {
    std::string escaped;
    for (const char c : text) {
        if (is_name_char(c) || c == '-' || c == '.') {
            escaped += c;
        } else {
            escaped += fmt::format("%{:02X}", static_cast<unsigned char>(c));
        }
    }
    return escaped;
}

} // namespace ztune
