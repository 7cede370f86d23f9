#include "backend/cloud/azureml/history.hpp"

#include "backend/cloud/azureml/azureml.hpp"
#include "util/numbers.hpp"
#include "util/unicode.hpp"

namespace ztune::cloud::azureml {
namespace {

constexpr std::int64_t piece_size = std::int64_t{4} << 20U;
/// A cursor is a length and a hash of this much before it, which shows a log that has begun anew.
constexpr std::int64_t overlap = 256;
constexpr int most_stale_urls = 3;

std::string cursor_at(const std::string& path, std::int64_t length, std::string_view before) {
    const auto kept = std::min(before.size(), static_cast<std::size_t>(overlap));
    return fmt::format("{} {}", length,
                       stable_hash(path + std::string(before.substr(before.size() - kept))));
}

} // namespace

std::string trusted(const Site& site, const std::string& text, bool gets_token) {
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
        throw Refusal(Fault::Kind::forbidden,
                      fmt::format("Azure ML: cannot read logs: the workspace names the host "
                                  "'{}', which is not Azure ML's over https",
                                  excerpt(url.host, 100)));
    }
    return text;
}

Task<> History::read(LogPass& pass) {
    pass.begun = client_->now();
    for (int stale = 1;; ++stale) {
        const Json details = co_await details_of(pass.id, pass.urgency);
        const std::string path = log_path(details["logFiles"], pass);
        if (path.empty()) {
            co_return;
        }
        try {
            co_await download(path, details["logFiles"][path].text(), pass);
            co_return;
        } catch (const Refusal& refusal) {
            // A signed URL expires.
            if (refusal.passes() || stale == most_stale_urls) {
                throw;
            }
        }
    }
}

Task<> History::probe() {
    const std::string& id = client_->site.base_id;
    const Json details = co_await details_of(id, Urgency::usual);
    if (const auto& files = details["logFiles"].members(); !files.empty()) {
        const Answer answer = co_await ask_for_bytes(files[0].value.text(), 0, 1, Urgency::usual);
        if (answer.status != 404 && answer.status != 416) {
            answer.require();
        }
    }
}

Task<Json> History::details_of(const std::string& id, Urgency urgency) {
    if (const auto turn = co_await finding_.enter(); url_.empty()) {
        Call own("read the workspace", "GET", workspace_url(client_->site) + std::string(version),
                 *reads_, Urgency::usual);
        const Answer workspace = co_await client_->ask(std::move(own));
        Call call(
            "find the run history", "GET",
            trusted(client_->site, workspace.json()["properties"]["discoveryUrl"].text(), true),
            client_->others, Urgency::usual);
        call.anonymous = true;
        const Answer hosts = co_await client_->ask(std::move(call));
        const std::string url = trusted(client_->site, hosts.json()["history"].text(), true);
        url_ = url.substr(0, url.find_last_not_of('/') + 1);
    }
    Call call("read the run history", "GET",
              fmt::format("{}/history/v1.0{}/runs/{}/details", url_,
                          workspace_of(client_->site.place, true), url_escape(id)),
              client_->others, urgency);
    const Answer answer = co_await client_->ask(std::move(call));
    co_return answer.status == 404 ? Json() : answer.json();
}

Task<Answer> History::ask_for_bytes(const std::string& signed_url, std::int64_t from,
                                    std::int64_t count, Urgency urgency) {
    Call call("read a log in the workspace's storage account", "GET",
              trusted(client_->site, signed_url, false), blobs_, urgency);
    call.anonymous = true;
    call.request.headers.push_back(fmt::format("Range: bytes={}-{}", from, from + count - 1));
    return client_->ask(std::move(call));
}

Task<> History::download(const std::string& path, const std::string& signed_url, LogPass& pass) {
    for (bool more = true; more;) {
        const std::int64_t length =
            parse_integer(pass.cursor.substr(0, pass.cursor.find(' '))).value_or(0);
        std::int64_t from = std::max<std::int64_t>(length - overlap, 0);
        const Answer answer = co_await ask_for_bytes(signed_url, from, piece_size, pass.urgency);
        if (answer.status == 404) {
            co_return;
        }
        if (answer.status != 416) {
            answer.require();
        }
        from = answer.status == 200 ? 0 : from;
        more = answer.status == 206 && std::ssize(answer.body) == piece_size;
        const auto known = static_cast<std::size_t>(length - from);
        const std::string_view body = answer.body;
        if (length > 0 && (body.size() < known ||
                           cursor_at(path, length, body.substr(0, known)) != pass.cursor)) {
            pass.give("", "", true);
            more = true;
        } else {
            pass.give(std::string(body.substr(known)),
                      cursor_at(path, from + std::ssize(body), body));
        }
    }
}

} // namespace ztune::cloud::azureml
