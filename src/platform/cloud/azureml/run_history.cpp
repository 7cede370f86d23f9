#include "platform/cloud/azureml/run_history.hpp"

#include "platform/cloud/azureml/azureml.hpp"
#include "util/unicode.hpp"

namespace ztune::cloud::azureml {
namespace {

constexpr std::int64_t log_chunk_size = std::int64_t{4} << 20U;
/// A cursor is a length and a hash of this much before it, which shows a log that has begun anew.
constexpr std::int64_t cursor_overlap = 256;
constexpr int max_expired_urls = 3;

std::string make_cursor(const std::string& path, std::int64_t length, std::string_view before) {
    const auto kept = std::min(before.size(), static_cast<std::size_t>(cursor_overlap));
    return fmt::format("{} {}", length,
                       stable_hash(path + std::string(before.substr(before.size() - kept))));
}

} // namespace

std::string trusted_url(const ServiceConfig& site, const std::string& text, bool gets_token) {
    const Url url = parse_url(text).value_or(Url{});
    const std::string& endpoint = site.endpoint;
    if (!endpoint.empty() && !url.host.empty()) {
        const std::size_t path = text.find_first_of("/?", url.scheme.size() + 3);
        return text.starts_with(endpoint + "/")
                   ? text
                   : endpoint + text.substr(std::min(path, text.size()));
    }
    if (url.scheme != "https" || url.has_user ||
        (gets_token && !url.host.ends_with(".azureml.ms") && !url.host.ends_with(".azureml.net"))) {
        throw ApiError(Fault::Kind::forbidden,
                       fmt::format("Azure ML: cannot read logs: the workspace names the host "
                                   "'{}', which is not Azure ML's over https",
                                   excerpt(url.host, 100)));
    }
    return text;
}

Task<> RunHistory::read_log(LogFetch& pass) {
    pass.start_time = client_->now();
    for (int stale = 1;; ++stale) {
        const Json details = co_await get_details(pass.id, pass.priority);
        const std::string path = log_path(details["logFiles"], pass);
        if (path.empty()) {
            co_return;
        }
        try {
            co_await download(path, details["logFiles"][path].text(), pass);
            co_return;
        } catch (const ApiError& refusal) {
            // A signed URL expires.
            if (refusal.is_transient() || stale == max_expired_urls) {
                throw;
            }
        }
    }
}

Task<> RunHistory::check_access() {
    const std::string& id = client_->config.base_id;
    const Json details = co_await get_details(id, RequestPriority::normal);
    if (const auto& files = details["logFiles"].members(); !files.empty()) {
        const ApiResponse answer =
            co_await get_byte_range(files[0].value.text(), 0, 1, RequestPriority::normal);
        if (answer.status != 404 && answer.status != 416) {
            answer.throw_if_failed();
        }
    }
}

Task<Json> RunHistory::get_details(const std::string& id, RequestPriority urgency) {
    if (const auto turn = co_await discovery_mutex_.lock(); url_.empty()) {
        ApiRequest own("read the workspace", "GET",
                       workspace_url(client_->config) + std::string(api_version), *reads_,
                       RequestPriority::normal);
        const ApiResponse workspace = co_await client_->send(std::move(own));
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
                    client_->default_limiter, urgency);
    const ApiResponse answer = co_await client_->send(std::move(call));
    co_return answer.status == 404 ? Json() : answer.json();
}

Task<ApiResponse> RunHistory::get_byte_range(const std::string& signed_url, std::int64_t from,
                                             std::int64_t count, RequestPriority urgency) {
    ApiRequest call("read a log in the workspace's storage account", "GET",
                    trusted_url(client_->config, signed_url, false), blobs_, urgency);
    call.anonymous = true;
    call.http.headers.push_back(fmt::format("Range: bytes={}-{}", from, from + count - 1));
    return client_->send(std::move(call));
}

Task<> RunHistory::download(const std::string& path, const std::string& signed_url,
                            LogFetch& pass) {
    for (bool more = true; more;) {
        const std::int64_t length =
            parse_integer(pass.cursor.substr(0, pass.cursor.find(' '))).value_or(0);
        std::int64_t from = std::max<std::int64_t>(length - cursor_overlap, 0);
        const ApiResponse answer =
            co_await get_byte_range(signed_url, from, log_chunk_size, pass.priority);
        if (answer.status == 404) {
            co_return;
        }
        if (answer.status != 416) {
            answer.throw_if_failed();
        }
        from = answer.status == 200 ? 0 : from;
        more = answer.status == 206 && std::ssize(answer.body) == log_chunk_size;
        const auto known = static_cast<std::size_t>(length - from);
        const std::string_view body = answer.body;
        if (length > 0 && (body.size() < known ||
                           make_cursor(path, length, body.substr(0, known)) != pass.cursor)) {
            pass.emit("", "", true);
            more = true;
        } else {
            pass.emit(std::string(body.substr(known)),
                      make_cursor(path, from + std::ssize(body), body));
        }
    }
}

} // namespace ztune::cloud::azureml
