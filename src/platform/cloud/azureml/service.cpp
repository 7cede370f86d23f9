// Signs in, and sends the requests to Azure Resource Manager.
#include "platform/cloud/azureml/azureml.hpp"
#include "platform/cloud/azureml/run_history.hpp"
#include "platform/cloud/status.hpp"

namespace ztune::cloud::azureml {
namespace {

using std::chrono::seconds;

constexpr std::string_view token_resource = "https://management.azure.com/";

std::optional<std::int64_t> parse_seconds(const Json& json) {
    constexpr std::int64_t max_seconds = 100'000'000'000;
    const auto number = parse_integer(json.text());
    return number > 0 && number < max_seconds ? number : std::nullopt;
}

/// Returns the form fields that authenticate a service principal, or "" if none is configured.
std::string client_credential_form(Credentials& credentials) {
    constexpr std::size_t max_file_size = std::size_t{1} << 20U;
    const std::string secret = env_or_empty("AZURE_CLIENT_SECRET");
    const std::string file = env_or_empty("AZURE_FEDERATED_TOKEN_FILE");
    if (env_or_empty("AZURE_TENANT_ID").empty() || env_or_empty("AZURE_CLIENT_ID").empty() ||
        (secret.empty() && file.empty())) {
        return "";
    }
    const std::string credential =
        secret.empty() ? std::string(trim(read_file(file, max_file_size))) : secret;
    credentials.add_secret(credential);
    return (secret.empty()
                ? "client_assertion_type=" +
                      url_escape("urn:ietf:params:oauth:client-assertion-type:jwt-bearer") +
                      "&client_assertion="
                : "client_secret=") +
           url_escape(credential);
}

Task<AccessToken> fetch_token(ApiClient& client) {
    AccessToken auth;
    const std::string credential = client_credential_form(client.credentials);
    if (credential.empty()) {
        auth.advice = "sign in with 'az login', using Azure CLI 2.54 or later, or set "
                      "AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET";
        const std::string command =
            fmt::format("az account get-access-token --resource {} --output json --subscription {}",
                        token_resource, client.config["subscription"]);
        const std::string output = co_await client.credentials.run_command(command, auth.advice);
        const Json printed = json_or_null(output);
        auth.token = printed["accessToken"].text();
        if (const auto since_epoch = parse_seconds(printed["expires_on"])) {
            auth.expires = Time(seconds(*since_epoch));
        }
        co_return auth;
    }
    auth.advice = "check the service principal that AZURE_CLIENT_ID names";
    ApiRequest call("sign in as AZURE_CLIENT_ID", "POST",
                    fmt::format("{}/{}/oauth2/v2.0/token",
                                client.config.base_url("login.microsoftonline.com"),
                                url_escape(env_or_empty("AZURE_TENANT_ID"))),
                    client.default_limiter, RequestPriority::high);
    call.anonymous = true;
    call.http.body = fmt::format("grant_type=client_credentials&client_id={}&scope={}.default&{}",
                                 url_escape(env_or_empty("AZURE_CLIENT_ID")),
                                 url_escape(token_resource), credential);
    const Time asked = wall_time();
    const ApiResponse response = co_await client.send(std::move(call));
    const Json granted = response.json();
    auth.token = granted["access_token"].text();
    if (const auto lifetime = parse_seconds(granted["expires_in"])) {
        auth.expires = asked + seconds(*lifetime);
    }
    co_return auth;
}

class AzureMlService : public Service {
public:
    AzureMlService(ServiceConfig config, std::string study_id)
        : Service(Kind::azureml, std::move(config), fetch_token, std::move(study_id)),
          workspace_(workspace_url(client.config)) {}

    RateLimiter& create_limiter() override { return writes_; }

    Task<std::string> create(const JobRef& job, const Json& request) override {
        Json body = request;
        for (const Json labels = labels_for(job); const auto& [key, value] : labels.members()) {
            body.ensure("/properties/tags").member(key) = value;
        }
        // A PUT would modify an existing job with this name, so look for one first.
        Json existing = co_await get_current_job(job.name);
        const std::string id = current_id(job.name);
        if (existing.is_null()) {
            ApiRequest call("create the job " + id, "PUT", job_url(id), writes_,
                            RequestPriority::normal);
            call.set_json_body(body);
            call.http.at_most_once = call.has_permit = true;
            const ApiResponse response = co_await client.send(std::move(call));
            if (response.fault && response.fault->kind == Fault::Kind::over_quota &&
                exceeds_total_quota(response.message)) {
                throw ApiError(Fault::Kind::rejected, response.fault->message);
            }
            if (!has(response.codes, "JobPropertyImmutable") &&
                !contains(response.message, "already exists")) {
                response.throw_if_failed();
                co_return id;
            }
            existing = co_await describe(id);
        }
        if (!belongs_to_study(existing)) {
            throw ApiError(existing.is_null() ? Fault::Kind::transient : Fault::Kind::rejected,
                           "Azure ML has another job named " + id);
        }
        co_return id;
    }

    Task<std::string> find(const std::string& name) override {
        const Json job = co_await get_current_job(name);
        co_return belongs_to_study(job) ? current_id(name) : "";
    }

    Task<Json> describe(const std::string& id) override { return get(id, RequestPriority::normal); }

    /// The service does not fully support `@latest`, so Microsoft's SDK also resolves it first.
    Task<> pin_versions(Json& request) override {
        Strings pointers{"/properties/environmentId", "/properties/codeId"};
        for (const auto& [name, input] : request["properties"]["inputs"].members()) {
            pointers.push_back(child_pointer("/properties/inputs", name) + "/uri");
        }
        std::map<std::string, std::string> versions;
        for (const std::string& pointer : pointers) {
            std::string id = request.at(pointer).text();
            if (pointer.ends_with("/uri") && id.starts_with("azureml:") &&
                id.ends_with("@latest")) {
                const std::string type =
                    request.at(pointer.substr(0, pointer.rfind('/')))["jobInputType"].text();
                id = resource_id(id, workspace_path(client.config.location, false),
                                 asset_collection(type));
            }
            const std::string asset =
                first_capture(R"(\A(/subscriptions/[\w./()-]+)/labels/latest\z)", id);
            if (asset.empty()) {
                continue;
            }
            if (!versions.contains(asset)) {
                const std::string newest = co_await newest_version(asset);
                versions[asset] = newest;
            }
            request.ensure(pointer) = asset + "/versions/" + versions[asset];
        }
    }

    Task<std::optional<JobSnapshot>> get_snapshot(const std::string& id,
                                                  RequestPriority priority) override {
        const Json job = co_await get(id, priority);
        if (job.is_null()) {
            co_return std::nullopt;
        }
        JobSnapshot snapshot = parse_snapshot(job, {}, client.credentials);
        if (snapshot.phase == Phase::ended ||
            (snapshot.phase == Phase::running && !snapshot.started)) {
            try {
                const Json details = co_await history_.get_details(id, RequestPriority::normal);
                snapshot = parse_snapshot(job, details, client.credentials);
            } catch (const ApiError& error) {
                // Reading the log will report this error. Ignoring it lets jobs be cancelled.
                if (error.is_transient() || error.kind == Fault::Kind::credentials) {
                    throw;
                }
            }
        }
        const Json& resources = job["properties"]["resources"];
        const int machine_gpus = co_await gpus_per_machine(job["properties"]["computeId"].text(),
                                                           resources["instanceType"].text());
        snapshot.gpus =
            machine_gpus * static_cast<int>(std::clamp<std::int64_t>(
                               resources["instanceCount"].integer().value_or(1), 1, max_machines));
        co_return snapshot;
    }

    Task<> cancel(const std::string& id) override {
        ApiRequest call("cancel the job " + id, "POST", job_url(id, "/cancel"), writes_,
                        RequestPriority::high);
        const ApiResponse response = co_await client.send(std::move(call));
        response.throw_unless_rejected();
    }

    Task<std::vector<ActiveJob>> active_jobs(const OrphanQuery& /*query*/) override {
        const std::string jobs = workspace_ + "/jobs";
        std::string url = fmt::format("{}{}&tag={}", jobs, api_version, origin_label);
        std::vector<ActiveJob> active;
        for (int pages = 0; pages < max_job_pages && !url.empty(); ++pages) {
            ApiRequest call("list jobs", "GET", url, reads_, RequestPriority::normal);
            const ApiResponse response = co_await client.send(std::move(call));
            const Json page = response.json();
            for (const Json& job : page["value"].items()) {
                if (parse_snapshot(job, {}, client.credentials).phase != Phase::ended) {
                    active.push_back({job["name"].text(), job["properties"]["tags"]});
                }
            }
            // Only the link's query is used, so that the token goes to no other host.
            const std::string& next = page["nextLink"].text();
            url = contains(next, "?") ? jobs + next.substr(next.find('?')) : "";
        }
        co_return active;
    }

    Task<> read_log(LogFetch& fetch) override { return history_.read_log(fetch); }
    Task<> check_access() override { return history_.check_access(); }

private:
    [[nodiscard]] std::string job_url(const std::string& job, std::string_view action = "") const {
        return fmt::format("{}/jobs/{}{}{}", workspace_, url_escape(job), action, api_version);
    }

    [[nodiscard]] bool belongs_to_study(const Json& job) const {
        return !job.is_null() && job["properties"]["tags"][study_label].text() == study;
    }

    /// A job that failed for lack of quota keeps its id, so later ones get `-q1`, `-q2` and so on.
    std::string current_id(const std::string& name) {
        return quota_rejections_[name] > 0 ? fmt::format("{}-q{}", name, quota_rejections_[name])
                                           : name;
    }

    /// Returns the job at `current_id`, or null, after skipping jobs that failed for lack of quota.
    Task<Json> get_current_job(const std::string& name) {
        for (;; ++quota_rejections_[name]) {
            const std::string id = current_id(name);
            Json job = co_await describe(id);
            if (!belongs_to_study(job) || job["properties"]["status"].text() != "Failed") {
                co_return job;
            }
            const Json details = co_await history_.get_details(id, RequestPriority::normal);
            if (!parse_snapshot(job, details, client.credentials).no_capacity) {
                co_return job;
            }
        }
    }

    Task<Json> get(const std::string& id, RequestPriority priority) {
        ApiRequest call("read the job " + id, "GET", job_url(id), reads_, priority);
        const ApiResponse response = co_await client.send(std::move(call));
        // A 404 for the workspace itself does not show that the job is gone.
        const bool missing =
            response.status == 404 && !response.codes.empty() &&
            !matches("ResourceGroupNotFound|SubscriptionNotFound|ParentResourceNotFound",
                     join(response.codes, " ")) &&
            !matches("(?i)workspaces/[^/']+' under resource group", response.message);
        co_return missing ? Json() : response.json();
    }

    /// `asset` is the resource id of an environment, a data asset or a model.
    Task<std::string> newest_version(const std::string& asset) {
        const std::string name(base_name(asset));
        ApiRequest call("find the latest version of " + name, "GET",
                        fmt::format("{}{}/versions{}&$orderBy=createdtime%20desc&$top=1",
                                    client.config.base_url("management.azure.com"), asset,
                                    api_version),
                        reads_, RequestPriority::normal);
        const ApiResponse response = co_await client.send(std::move(call));
        const std::string newest = response.json().at("/value/0/name").text();
        if (newest.empty()) {
            throw ApiError(Fault::Kind::rejected,
                           fmt::format("Azure ML has no version of {0}, which the job names as "
                                       "{0}@latest",
                                       name));
        }
        co_return newest;
    }

    /// Returns 0 if the number is unknown.
    Task<int> gpus_per_machine(std::string compute, std::string size) {
        const std::string name(base_name(compute));
        if (azure_gpu_count(size) > 0 || name.empty()) {
            co_return azure_gpu_count(size);
        }
        if (const auto guard = co_await sizes_mutex_.lock(); !vm_sizes_.contains(name)) {
            ApiRequest call(
                "read the compute " + name, "GET",
                fmt::format("{}/computes/{}{}", workspace_, url_escape(name), api_version), reads_,
                RequestPriority::normal);
            const ApiResponse response = co_await client.send(std::move(call));
            if (response.fault && response.fault->is_transient()) {
                response.throw_if_failed();
            }
            vm_sizes_[name] =
                json_or_null(response.body).at("/properties/properties/vmSize").text();
        }
        co_return azure_gpu_count(vm_sizes_[name]);
    }

    std::string workspace_;
    std::map<std::string, int> quota_rejections_;
    /// The VM size of each compute target.
    std::map<std::string, std::string> vm_sizes_;
    // Resource Manager allows bursts of 250 reads and 200 writes, refilled at 25 and 10 per second.
    RateLimiter reads_{client.scheduler, 20, 100};
    RateLimiter writes_{client.scheduler, 8, 50};
    AsyncMutex sizes_mutex_{client.scheduler};
    RunHistory history_{client, reads_};
};

} // namespace

std::string workspace_path(const Json& location, bool escaped) {
    const std::string& group = location["resource_group"].text();
    return fmt::format("/subscriptions/{}/resourceGroups/{}/providers/"
                       "Microsoft.MachineLearningServices/workspaces/{}",
                       location["subscription"].text(), escaped ? url_escape(group) : group,
                       location["workspace"].text());
}

std::string workspace_url(const ServiceConfig& config) {
    return config.base_url("management.azure.com") + workspace_path(config.location, true);
}

std::unique_ptr<Service> connect(ServiceConfig config, std::string study_id) {
    return std::make_unique<AzureMlService>(std::move(config), std::move(study_id));
}

} // namespace ztune::cloud::azureml
