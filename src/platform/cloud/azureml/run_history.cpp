#include "platform/cloud/azureml/run_history.hpp"

#include "platform/cloud/azureml/azureml.hpp"
#include "util/unicode.hpp"

namespace ztune::cloud::azureml {
namespace {

constexpr std::int64_t log_chunk_size = std::int64_t{4} << 20U;
/// A cursor holds an offset and a hash of this many bytes before it, which reveals a replaced log.
constexpr std::int64_t cursor_overlap = 256;
constexpr int max_expired_urls = 3;

std::string make_cursor(const std::string& path, std::int64_t length, std::string_view before) {
    const auto kept = std::min(before.size(), static_cast<std::size_t>(cursor_overlap));
    return fmt::format("{} {}", length,
                       stable_hash(path + std::string(before.substr(before.size() - kept))));
}

} // namespace

std::string trusted_url(const ServiceConfig& config, const std::string& text, bool gets_token) {
    const Url url = parse_url(text).value_or(Url{});
    const std::string& endpoint = config.endpoint;
    if (!endpoint.empty() && !url.host.empty()) {
        const std::size_t path = text.find_first_of("/?", url.scheme.size() + 3);
        return text.starts_with(endpoint + "/")
                   ? text
                   : endpoint + text.substr(std::min(path, text.size()));
    }
    if (url.scheme != "https" || url.has_user ||
        (gets_token && !url.host.ends_with(".azureml.ms") && !url.host.ends_with(".azureml.net"))) {
        throw ApiError(Fault::Kind::forbidden,
                       fmt::format("Azure ML: cannot read logs: the workspace names the host '{}', "
                                   "which is not an Azure ML host or does not use https",
                                   excerpt(url.host, 100)));
    }
    return text;
}

Task<> RunHistory::read_log(LogFetch& fetch) {
    fetch.start_time = client_->now();
    for (int attempt = 1;; ++attempt) {
        const Json details = co_await get_details(fetch.id, fetch.priority);
        const std::string path = log_path(details["logFiles"], fetch);
        if (path.empty()) {
            co_return;
        }
        try {
            co_await download(path, details["logFiles"][path].text(), fetch);
            co_return;
        } catch (const ApiError& error) {
            // The signed URL may have expired, so try again with a new one.
            if (error.is_transient() || attempt == max_expired_urls) {
                throw;
            }
        }
    }
}

Task<> RunHistory::check_access() {
    const std::string& id = client_->config.base_id;
    const Json details = co_await get_details(id, RequestPriority::normal);
    if (const auto& files = details["logFiles"].members(); !files.empty()) {
        const ApiResponse response =
            co_await get_byte_range(files[0].value.text(), 0, 1, RequestPriority::normal);
        if (response.status != 404 && response.status != 416) {
            response.throw_if_failed();
        }
    }
}

Task<Json> RunHistory::get_details(const std::string& id, RequestPriority priority) {
    if (const auto guard = co_await discovery_mutex_.lock(); url_.empty()) {
        ApiRequest workspace_call("read the workspace", "GET",
                                  workspace_url(client_->config) + std::string(api_version),
                                  *reads_, RequestPriority::normal);
        const ApiResponse workspace = co_await client_->send(std::move(workspace_call));
        ApiRequest call("find the run history", "GET",
                        trusted_url(client_->config,
                                    workspace.json()["properties"]["discoveryUrl"].text(), true),
                        client_->default_limiter, RequestPriority::normal);
        call.anonymous = true;
        const ApiResponse hosts = co_await client_->send(std::move(call));
        const std::string url = trusted_url(client_->config, hosts.json()["history"].text(), true);
        url_ = url.substr(0, url.find_last_not_of('/') + 1);
    }
    ApiRequest call("read the run history", "GET",
                    fmt::format("{}/history/v1.0{}/runs/{}/details", url_,
                                workspace_path(client_->config.location, true), url_escape(id)),
                    client_->default_limiter, priority);
    const ApiResponse response = co_await client_->send(std::move(call));
    co_return response.status == 404 ? Json() : response.json();
}

Task<ApiResponse> RunHistory::get_byte_range(const std::string& signed_url, std::int64_t from,
                                             std::int64_t count, RequestPriority priority) {
    ApiRequest call("read a log in the workspace's storage account", "GET",
                    trusted_url(client_->config, signed_url, false), blobs_, priority);
    call.anonymous = true;
    call.http.headers.push_back(fmt::format("Range: bytes={}-{}", from, from + count - 1));
    return client_->send(std::move(call));
}

Task<> RunHistory::download(const std::string& path, const std::string& signed_url,
                            LogFetch& fetch) {
    for (bool more = true; more;) {
        const std::int64_t length =
            parse_integer(fetch.cursor.substr(0, fetch.cursor.find(' '))).value_or(0);
        std::int64_t from = std::max<std::int64_t>(length - cursor_overlap, 0);
        const ApiResponse response =
            co_await get_byte_range(signed_url, from, log_chunk_size, fetch.priority);
        if (response.status == 404) {
            co_return;
        }
        if (response.status != 416) {
            response.throw_if_failed();
        }
        from = response.status == 200 ? 0 : from;
        more = response.status == 206 && std::ssize(response.body) == log_chunk_size;
        const auto known = static_cast<std::size_t>(length - from);
        const std::string_view body = response.body;
        if (length > 0 && (body.size() < known ||
                           make_cursor(path, length, body.substr(0, known)) != fetch.cursor)) {
            fetch.emit("", "", true);
            more = true;
        } else {
            fetch.emit(std::string(body.substr(known)),
                       make_cursor(path, from + std::ssize(body), body));
        }
    }
}

} // namespace ztune::cloud::azureml
