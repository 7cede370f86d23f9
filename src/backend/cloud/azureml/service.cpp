// The requests to Azure's Resource Manager, to a workspace's run history, and for its logs.
#include "backend/cloud/azureml/azureml.hpp"
#include "backend/cloud/gpus.hpp"
#include "util/numbers.hpp"

namespace ztune::cloud::azureml {
namespace {

constexpr std::string_view version = "?api-version=2022-10-01";
constexpr std::int64_t piece_size = std::int64_t{4} << 20U;
/// A cursor is a length and a hash of this much before it, which shows a log that has begun anew.
constexpr std::int64_t overlap = 256;
constexpr int most_stale_urls = 3;

std::string cursor_at(const std::string& path, std::int64_t length, std::string_view before) {
    const auto kept = std::min(before.size(), static_cast<std::size_t>(overlap));
    return fmt::format("{} {}", length,
                       stable_hash(path + std::string(before.substr(before.size() - kept))));
}

class AzureMl : public Service {
public:
    AzureMl(Site site, std::string study_id)
        : Service(Kind::azureml, std::move(site), sign_in, std::move(study_id)),
          path_(workspace_of(client.site.place, true)),
          workspace_(client.site.origin("management.azure.com") + path_) {}

    Limiter& creates() override { return writes_; }

    Task<std::string> create(const JobRef& job, const Json& request) override {
        Json body = request;
        for (const Json labels = labels_for(job); const auto& [key, value] : labels.members()) {
            body.make("/properties/tags").member(key) = value;
        }
        // A PUT would change a job that has the name.
        Json existing = co_await latest(job.name);
        const std::string id = id_of(job.name);
        if (existing.is_null()) {
            Call call("create the job " + id, "PUT", url_of(id), writes_, Urgency::usual);
            call.carry(body);
            call.request.once = call.has_turn = true;
            const Answer answer = co_await client.ask(std::move(call));
            if (answer.fault && answer.fault->kind == Fault::Kind::over_quota &&
                never_fits(answer.words)) {
                throw Refusal(Fault::Kind::rejected, answer.fault->message);
            }
            if (!has(answer.codes, "JobPropertyImmutable") &&
                !contains(answer.words, "already exists")) {
                answer.require();
                co_return id;
            }
            existing = co_await describe(id);
        }
        if (!is_own(existing)) {
            throw Refusal(existing.is_null() ? Fault::Kind::passing : Fault::Kind::rejected,
                          "Azure ML has another job named " + id);
        }
        co_return id;
    }

    Task<std::string> find(const std::string& name) override {
        const Json job = co_await latest(name);
        co_return is_own(job) ? id_of(name) : "";
    }

    Task<Json> describe(const std::string& id) override { return get(id, Urgency::usual); }

    Task<std::optional<Sighting>> look(const std::string& id, Urgency urgency) override {
        const Json job = co_await get(id, urgency);
        if (job.is_null()) {
            co_return std::nullopt;
        }
        Sighting seen = sighting_of(job, {}, client.credentials);
        if (seen.phase == Sighting::Phase::ended ||
            (seen.phase == Sighting::Phase::running && !seen.started)) {
            try {
                const Json details = co_await details_of(id, Urgency::usual);
                seen = sighting_of(job, details, client.credentials);
            } catch (const Refusal& refusal) {
                // Its log will meet the same refusal, but jobs can still be cancelled.
                if (refusal.passes()) {
                    throw;
                }
            }
        }
        const Json& resources = job["properties"]["resources"];
        const int each = co_await gpus_in(job["properties"]["computeId"].text(),
                                          resources["instanceType"].text());
        seen.gpus = each * static_cast<int>(std::clamp<std::int64_t>(
                               resources["instanceCount"].integer().value_or(1), 1, 10'000));
        co_return seen;
    }

    Task<> cancel(const std::string& id) override {
        Call call("cancel the job " + id, "POST", url_of(id, "/cancel"), writes_, Urgency::paying);
        const Answer answer = co_await client.ask(std::move(call));
        if (answer.fault && answer.fault->kind != Fault::Kind::rejected) {
            answer.require();
        }
    }

    Task<> read(LogPass& pass) override {
        pass.begun = client.now();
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

    Task<> probe() override {
        const std::string& id = client.site.base_id;
        const Json details = co_await details_of(id, Urgency::usual);
        if (const auto& files = details["logFiles"].members(); !files.empty()) {
            const Answer answer =
                co_await ask_for_bytes(files[0].value.text(), 0, 1, Urgency::usual);
            if (answer.status != 404 && answer.status != 416) {
                answer.require();
            }
        }
    }

private:
    [[nodiscard]] std::string url_of(const std::string& job, std::string_view action = "") const {
        return fmt::format("{}/jobs/{}{}{}", workspace_, url_escape(job), action, version);
    }

    [[nodiscard]] bool is_own(const Json& job) const {
        return !job.is_null() && job["properties"]["tags"][study_label].text() == study;
    }

    /// A job that the quota has failed keeps its name, so the next gets `-q1`, and so on.
    std::string id_of(const std::string& name) {
        return turned_away_[name] > 0 ? fmt::format("{}-q{}", name, turned_away_[name]) : name;
    }

    /// The job that now has that id, or null.
    Task<Json> latest(const std::string& name) {
        for (;; ++turned_away_[name]) {
            const std::string id = id_of(name);
            Json job = co_await describe(id);
            if (!is_own(job) || job["properties"]["status"].text() != "Failed") {
                co_return job;
            }
            const Json details = co_await details_of(id, Urgency::usual);
            if (!sighting_of(job, details, client.credentials).crowded_out) {
                co_return job;
            }
        }
    }

    /// Where to send what is meant for a URL that the service has given. One that gets the token
    /// must be the service's own.
    [[nodiscard]] std::string trusted(const std::string& text, bool gets_token) const {
        const Url url = parse_url(text).value_or(Url{});
        const std::string& endpoint = client.site.endpoint;
        if (!endpoint.empty() && !url.host.empty()) {
            const std::size_t path = text.find_first_of("/?", url.scheme.size() + 3);
            return text.starts_with(endpoint + "/")
                       ? text
                       : endpoint + text.substr(std::min(path, text.size()));
        }
        if (url.scheme != "https" || url.has_user ||
            (gets_token && !url.host.ends_with(".azureml.ms") &&
             !url.host.ends_with(".azureml.net"))) {
            throw Refusal(Fault::Kind::forbidden,
                          fmt::format("Azure ML: cannot read logs: the workspace names the host "
                                      "'{}', which is not Azure ML's over https",
                                      client.credentials.redact(url.host)));
        }
        return text;
    }

    Task<Json> get(const std::string& id, Urgency urgency) {
        Call call("read the job " + id, "GET", url_of(id), reads_, urgency);
        const Answer answer = co_await client.ask(std::move(call));
        // A workspace that is not there says nothing of its jobs.
        const bool missing =
            answer.status == 404 && !answer.codes.empty() &&
            !matches("ResourceGroupNotFound|SubscriptionNotFound|ParentResourceNotFound",
                     join(answer.codes, " ")) &&
            !matches("(?i)workspaces/[^/']+' under resource group", answer.words);
        co_return missing ? Json() : answer.json();
    }

    /// Only one task at a time holds this, so that what all need is asked for once.
    Task<std::shared_ptr<bool>> alone() {
        while (!holder_.expired()) {
            co_await client.reactor.sleep(std::chrono::milliseconds(200));
        }
        auto turn = std::make_shared<bool>();
        holder_ = turn;
        co_return turn;
    }

    /// Null where the run history does not know the job yet.
    Task<Json> details_of(const std::string& id, Urgency urgency) {
        if (const auto turn = co_await alone(); history_.empty()) {
            Call own("read the workspace", "GET", workspace_ + std::string(version), reads_,
                     Urgency::usual);
            const Answer workspace = co_await client.ask(std::move(own));
            Call call("find the run history", "GET",
                      trusted(workspace.json()["properties"]["discoveryUrl"].text(), true),
                      client.others, Urgency::usual);
            call.anonymous = true;
            const Answer hosts = co_await client.ask(std::move(call));
            const std::string url = trusted(hosts.json()["history"].text(), true);
            history_ = url.substr(0, url.find_last_not_of('/') + 1);
        }
        Call call("read the run history", "GET",
                  fmt::format("{}/history/v1.0{}/runs/{}/details", history_, path_, url_escape(id)),
                  client.others, urgency);
        const Answer answer = co_await client.ask(std::move(call));
        co_return answer.status == 404 ? Json() : answer.json();
    }

    /// Those of one machine; 0 where that cannot be told.
    Task<int> gpus_in(std::string compute, std::string size) {
        const std::string name(base_name(compute));
        if (gpus_of_azure_size(size) > 0 || name.empty()) {
            co_return gpus_of_azure_size(size);
        }
        if (const auto turn = co_await alone(); !sizes_.contains(name)) {
            Call call("read the compute " + name, "GET",
                      fmt::format("{}/computes/{}{}", workspace_, url_escape(name), version),
                      reads_, Urgency::usual);
            const Answer answer = co_await client.ask(std::move(call));
            if (answer.fault && answer.fault->passes()) {
                answer.require();
            }
            sizes_[name] = json_or_null(answer.body).at("/properties/properties/vmSize").text();
        }
        co_return gpus_of_azure_size(sizes_[name]);
    }

    Task<Answer> ask_for_bytes(const std::string& signed_url, std::int64_t from, std::int64_t count,
                               Urgency urgency) {
        Call call("read a log in the workspace's storage account", "GET",
                  trusted(signed_url, false), blobs_, urgency);
        call.anonymous = true;
        call.request.headers.push_back(fmt::format("Range: bytes={}-{}", from, from + count - 1));
        return client.ask(std::move(call));
    }

    Task<> download(const std::string& path, const std::string& signed_url, LogPass& pass) {
        for (bool more = true; more;) {
            const std::int64_t length =
                parse_integer(pass.cursor.substr(0, pass.cursor.find(' '))).value_or(0);
            std::int64_t from = std::max<std::int64_t>(length - overlap, 0);
            const Answer answer =
                co_await ask_for_bytes(signed_url, from, piece_size, pass.urgency);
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

    std::string path_;
    std::string workspace_;
    std::string history_;
    std::weak_ptr<bool> holder_;
    std::map<std::string, int> turned_away_;
    /// Of the machines of each compute target.
    std::map<std::string, std::string> sizes_;
    // Resource Manager's buckets hold 250 reads and 200 writes, and a second adds 25 and 10.
    Limiter reads_{client.reactor, 20, 100};
    Limiter writes_{client.reactor, 8, 50};
    Limiter blobs_{client.reactor, 50, 20};
};

} // namespace

std::string workspace_of(const Json& place, bool escaped) {
    const std::string& group = place["resource_group"].text();
    return fmt::format("/subscriptions/{}/resourceGroups/{}/providers/"
                       "Microsoft.MachineLearningServices/workspaces/{}",
                       place["subscription"].text(), escaped ? url_escape(group) : group,
                       place["workspace"].text());
}

std::unique_ptr<Service> connect(Site site, std::string study_id) {
    return std::make_unique<AzureMl>(std::move(site), std::move(study_id));
}

} // namespace ztune::cloud::azureml
