// The requests to Azure's Resource Manager.
#include "backend/cloud/azureml/azureml.hpp"
#include "backend/cloud/azureml/history.hpp"
#include "backend/cloud/gpus.hpp"

namespace ztune::cloud::azureml {
namespace {

class AzureMl : public Service {
public:
    AzureMl(Site site, std::string study_id)
        : Service(Kind::azureml, std::move(site), sign_in, std::move(study_id)),
          workspace_(workspace_url(client.site)) {}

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

    /// The service does not fully support labels, so Microsoft's SDK resolves them too.
    Task<> pin_versions(Json& request) override {
        Strings pointers{"/properties/environmentId", "/properties/codeId"};
        for (const auto& [name, input] : request["properties"]["inputs"].members()) {
            pointers.push_back(pointer_to("/properties/inputs", name) + "/uri");
        }
        std::map<std::string, std::string> versions;
        for (const std::string& pointer : pointers) {
            std::string id = request.at(pointer).text();
            if (pointer.ends_with("/uri") && id.starts_with("azureml:") &&
                id.ends_with("@latest")) {
                const std::string type =
                    request.at(pointer.substr(0, pointer.rfind('/')))["jobInputType"].text();
                id = resource_id(id, workspace_of(client.site.place, false), collection_of(type));
            }
            const std::string asset =
                captured(R"(\A(/subscriptions/[\w./()-]+)/labels/latest\z)", id);
            if (asset.empty()) {
                continue;
            }
            if (!versions.contains(asset)) {
                const std::string newest = co_await newest_version(asset);
                versions[asset] = newest;
            }
            request.make(pointer) = asset + "/versions/" + versions[asset];
        }
    }

    Task<std::optional<Sighting>> look(const std::string& id, Urgency urgency) override {
        const Json job = co_await get(id, urgency);
        if (job.is_null()) {
            co_return std::nullopt;
        }
        Sighting seen = sighting_of(job, {}, client.credentials);
        if (seen.phase == Sighting::Phase::ended ||
            (seen.phase == Sighting::Phase::running && !seen.started)) {
            try {
                const Json details = co_await history_.details_of(id, Urgency::usual);
                seen = sighting_of(job, details, client.credentials);
            } catch (const Refusal& refusal) {
                // Its log will meet the same refusal, but jobs can still be cancelled.
                if (refusal.passes() || refusal.kind == Fault::Kind::credentials) {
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
        answer.require_unless_rejected();
    }

    Task<std::vector<ActiveJob>> active_jobs(const OrphanQuery& /*query*/) override {
        const std::string jobs = workspace_ + "/jobs";
        std::string url = fmt::format("{}{}&tag={}", jobs, version, origin_label);
        std::vector<ActiveJob> active;
        for (int pages = 0; pages < most_pages_of_jobs && !url.empty(); ++pages) {
            Call call("list jobs", "GET", url, reads_, Urgency::usual);
            const Answer answer = co_await client.ask(std::move(call));
            const Json page = answer.json();
            for (const Json& job : page["value"].items()) {
                if (sighting_of(job, {}, client.credentials).phase != Sighting::Phase::ended) {
                    active.push_back({job["name"].text(), job["properties"]["tags"]});
                }
            }
            // Only the link's query is used, so that the token goes to no other host.
            const std::string& next = page["nextLink"].text();
            url = contains(next, "?") ? jobs + next.substr(next.find('?')) : "";
        }
        co_return active;
    }

    Task<> read(LogPass& pass) override { return history_.read(pass); }
    Task<> probe() override { return history_.probe(); }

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
            const Json details = co_await history_.details_of(id, Urgency::usual);
            if (!sighting_of(job, details, client.credentials).crowded_out) {
                co_return job;
            }
        }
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

    /// `asset` is the resource id of an environment, a data asset or a model.
    Task<std::string> newest_version(const std::string& asset) {
        const std::string name(base_name(asset));
        Call call("find the latest version of " + name, "GET",
                  fmt::format("{}{}/versions{}&$orderBy=createdtime%20desc&$top=1",
                              client.site.origin("management.azure.com"), asset, version),
                  reads_, Urgency::usual);
        const Answer answer = co_await client.ask(std::move(call));
        const std::string newest = answer.json().at("/value/0/name").text();
        if (newest.empty()) {
            throw Refusal(Fault::Kind::rejected,
                          fmt::format("Azure ML has no version of {0}, which the job names as "
                                      "{0}@latest",
                                      name));
        }
        co_return newest;
    }

    /// Those of one machine; 0 where that cannot be told.
    Task<int> gpus_in(std::string compute, std::string size) {
        const std::string name(base_name(compute));
        if (gpus_of_azure_size(size) > 0 || name.empty()) {
            co_return gpus_of_azure_size(size);
        }
        if (const auto turn = co_await asking_size_.enter(); !sizes_.contains(name)) {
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

    std::string workspace_;
    std::map<std::string, int> turned_away_;
    /// Of the machines of each compute target.
    std::map<std::string, std::string> sizes_;
    // Resource Manager's buckets hold 250 reads and 200 writes, and a second adds 25 and 10.
    Limiter reads_{client.reactor, 20, 100};
    Limiter writes_{client.reactor, 8, 50};
    Turnstile asking_size_{client.reactor};
    History history_{client, reads_};
};

} // namespace

std::string workspace_of(const Json& place, bool escaped) {
    const std::string& group = place["resource_group"].text();
    return fmt::format("/subscriptions/{}/resourceGroups/{}/providers/"
                       "Microsoft.MachineLearningServices/workspaces/{}",
                       place["subscription"].text(), escaped ? url_escape(group) : group,
                       place["workspace"].text());
}

std::string workspace_url(const Site& site) {
    return site.origin("management.azure.com") + workspace_of(site.place, true);
}

std::unique_ptr<Service> connect(Site site, std::string study_id) {
    return std::make_unique<AzureMl>(std::move(site), std::move(study_id));
}

} // namespace ztune::cloud::azureml
