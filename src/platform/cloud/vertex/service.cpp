// Signs in, and sends the requests to Vertex AI and Cloud Logging.
#include "platform/cloud/vertex/vertex.hpp"

#include <array>

namespace ztune::cloud::vertex {
namespace {

using namespace std::chrono_literals;

constexpr int log_page_size = 1000;
constexpr int job_page_size = 100;
/// The service sets a failed job's error code about a minute after the job has ended.
constexpr Duration max_error_code_wait = 3min;

std::string parse_job_id(const Json& job) {
    std::string id(base_name(job["name"].text()));
    if (!is_identifier("_" + replace_all(id, "-", "")) || id.empty()) {
        throw ApiError(Fault::Kind::transient, "Vertex AI answered with a job that has no id");
    }
    return id;
}

/// Returns the GPU types that a job requests. Each type has a separate quota.
Strings accelerator_types(const Json& job) {
    Strings types;
    for (const Json& pool : job.at("/jobSpec/workerPoolSpecs").items()) {
        types.push_back(pool["machineSpec"]["acceleratorType"].text());
    }
    std::erase(types, "");
    return types;
}

/// Returns a key that is equal for jobs which need the same quota.
std::string machines_key(const Json& job) {
    std::string text;
    for (const Json& pool : job.at("/jobSpec/workerPoolSpecs").items()) {
        const Json& machine = pool["machineSpec"];
        text += fmt::format("{} {} {} {};", pool["replicaCount"].text(),
                            machine["machineType"].text(), machine["acceleratorType"].text(),
                            machine["acceleratorCount"].integer().value_or(0));
    }
    return text;
}

Task<AccessToken> fetch_token(ApiClient& client) {
    AccessToken auth;
    for (const char* name : {"CLOUDSDK_AUTH_ACCESS_TOKEN", "GOOGLE_OAUTH_ACCESS_TOKEN"}) {
        if (!env_or_empty(name).empty()) {
            auth.token = env_or_empty(name);
            auth.advice = fmt::format("put a new token in {}, or unset it to use gcloud", name);
            co_return auth;
        }
    }
    const bool from_file = !env_or_empty("GOOGLE_APPLICATION_CREDENTIALS").empty();
    auth.advice = from_file ? "check the file that GOOGLE_APPLICATION_CREDENTIALS names"
                            : "sign in with 'gcloud auth login', or set GOOGLE_OAUTH_ACCESS_TOKEN";
    const std::string command =
        fmt::format("gcloud auth {}print-access-token", from_file ? "application-default " : "");
    auth.token = co_await client.credentials.run_command(command, auth.advice);
    co_return auth;
}

class VertexService : public Service {
public:
    VertexService(ServiceConfig config, std::string study_id)
        : Service(Kind::vertex, std::move(config), fetch_token, std::move(study_id)),
          jobs_url_(fmt::format(
              "{}/v1/projects/{}/locations/{}/customJobs",
              client.config.base_url(client.config["region"] + "-aiplatform.googleapis.com"),
              url_escape(client.config["project"]), client.config["region"])) {}

    [[nodiscard]] bool allows_duplicate_names() const override { return true; }
    [[nodiscard]] bool hides_restarts() const override { return true; }
    RateLimiter& create_limiter() override { return creates_; }

    Task<std::string> create(const JobRef& job, const Json& request) override {
        Json body = request;
        for (const Json labels = labels_for(job); const auto& [key, value] : labels.members()) {
            body.member("labels").member(key) = value;
        }
        ApiRequest call("create the job " + job.name, "POST", jobs_url_, creates_,
                        RequestPriority::normal);
        call.set_json_body(body);
        call.http.at_most_once = true;
        if (const auto late = late_quota_errors_.extract(job.name)) {
            co_await check_total_quota(job.name, request, late.mapped());
        } else {
            call.has_permit = true;
        }
        const ApiResponse response = co_await send(std::move(call));
        if (response.fault && response.fault->kind == Fault::Kind::over_quota) {
            co_await check_total_quota(job.name, request, response.fault->message);
        }
        const std::string id = parse_job_id(response.json());
        quota_held_at_[id] = Clock::now();
        co_return id;
    }

    Task<std::string> find(const std::string& name) override {
        std::vector<Json> jobs =
            co_await list_jobs(fmt::format(R"(labels.{}="{}")", job_label, name));
        std::erase_if(jobs, [&](const Json& job) {
            return job["labels"][job_label].text() != name || !belongs_to_study(job);
        });
        // Prefer a job that is not cancelled, then a successful one, then the oldest.
        const auto first = std::ranges::min_element(jobs, {}, [](const Json& job) {
            const std::string& state = job["state"].text();
            return std::tuple(contains(state, "CANCEL"), !state.ends_with("_SUCCEEDED"),
                              parse_time(job["createTime"].text()));
        });
        co_return first != jobs.end() ? parse_job_id(*first) : "";
    }

    Task<Json> describe(const std::string& id) override { return get(id, RequestPriority::normal); }

    Task<std::optional<JobSnapshot>> get_snapshot(const std::string& id,
                                                  RequestPriority priority) override {
        const Json job = co_await get(id, priority);
        if (job.is_null()) {
            co_return std::nullopt;
        }
        JobSnapshot snapshot = parse_snapshot(job, client.credentials);
        snapshot.error_pending =
            snapshot.error_pending && snapshot.finished &&
            client.now() - *snapshot.finished < client.scheduler.real_duration(max_error_code_wait);
        quota_held_at_[id] = Clock::now();
        note_if_it_ran(job);
        if (snapshot.no_capacity) {
            quota_held_at_.erase(id);
            late_quota_errors_[job["labels"][job_label].text()] =
                snapshot.failure.value_or(Failure{}).message;
        }
        co_return snapshot;
    }

    Task<> cancel(const std::string& id) override {
        ApiRequest call("cancel the job " + id, "POST",
                        jobs_url_ + "/" + url_escape(id) + ":cancel", others_,
                        RequestPriority::high);
        call.set_json_body(Json::object());
        const ApiResponse response = co_await send(std::move(call));
        response.throw_unless_rejected();
    }

    Task<> read_log(LogFetch& fetch) override {
        LogEntryReader reader(fetch);
        Json query = log_query(log_filter(fetch, reader.start_time()));
        for (bool more = true; more;) {
            const ApiResponse response = co_await list_log_entries(query, fetch.priority);
            const Json page = response.json();
            reader.begin_page(response.request_time);
            // An empty page is not necessarily the last one.
            more = read_entries(page, reader) && !page["nextPageToken"].text().empty();
            reader.end_page();
            query.member("pageToken") = page["nextPageToken"];
        }
    }

    Task<> check_access() override {
        ApiRequest call("read jobs", "GET", jobs_url_ + "/1", others_, RequestPriority::normal);
        const ApiResponse job = co_await send(std::move(call));
        job.throw_unless_rejected();
        LogFetch fetch;
        fetch.id = "0";
        const Json query = log_query(log_filter(fetch, client.now() - 1min));
        const ApiResponse response = co_await list_log_entries(query, RequestPriority::normal);
        response.throw_if_failed();
    }

    Task<std::vector<ListedJob>> list_study_jobs() override {
        const std::vector<Json> jobs =
            co_await list_jobs(fmt::format(R"(labels.{}="{}")", study_label, study));
        std::vector<ListedJob> listed;
        for (const Json& job : jobs) {
            if (belongs_to_study(job)) {
                note_if_it_ran(job);
                listed.push_back({job["labels"][job_label].text(), parse_job_id(job),
                                  parse_snapshot(job, client.credentials).phase != Phase::ended,
                                  job["state"].text() == "JOB_STATE_CANCELLED"});
            }
        }
        co_return listed;
    }

    Task<std::vector<ActiveJob>> active_jobs(const OrphanQuery& query) override {
        const std::vector<Json> jobs =
            co_await list_jobs(fmt::format(R"(labels.{}="{}")", origin_label, query.origin));
        std::vector<ActiveJob> active;
        for (const Json& job : jobs) {
            if (parse_snapshot(job, client.credentials).phase != Phase::ended) {
                active.push_back({parse_job_id(job), job["labels"]});
            }
        }
        co_return active;
    }

private:
    /// A job that failed for lack of quota is treated as if it had never been created.
    [[nodiscard]] bool belongs_to_study(const Json& job) const {
        return job["labels"][study_label].text() == study &&
               !parse_snapshot(job, client.credentials).no_capacity;
    }

    void note_if_it_ran(const Json& job) {
        if (in_word_list(job["state"].text(), "JOB_STATE_RUNNING JOB_STATE_SUCCEEDED")) {
            machines_that_ran_.insert(machines_key(job));
        }
    }

    /// A personal login's requests are billed to gcloud's project, unless a header names another.
    Task<ApiResponse> send(ApiRequest call) {
        for (;; call.has_permit = false) {
            const bool names_project = send_quota_project_;
            if (names_project) {
                call.http.headers.push_back("X-Goog-User-Project: " + client.config["project"]);
            }
            ApiResponse response = co_await client.send(call);
            if (names_project || response.status != 403 ||
                !matches("has not been used in project|requires a quota project",
                         response.message)) {
                co_return response;
            }
            send_quota_project_ = true;
        }
    }

    Task<Json> get(const std::string& id, RequestPriority priority) {
        ApiRequest call("read the job " + id, "GET", jobs_url_ + "/" + url_escape(id), others_,
                        priority);
        const ApiResponse response = co_await send(std::move(call));
        co_return response.status == 404 && has(response.codes, "NOT_FOUND") ? Json()
                                                                             : response.json();
    }

    Task<std::vector<Json>> list_jobs(std::string filter) {
        const std::string url =
            fmt::format("{}?filter={}&pageSize={}", jobs_url_, url_escape(filter), job_page_size);
        std::vector<Json> jobs;
        for (std::string next = url; !next.empty();) {
            ApiRequest call("list jobs", "GET", next, others_, RequestPriority::normal);
            const ApiResponse response = co_await send(std::move(call));
            const Json page = response.json();
            std::ranges::copy(page["customJobs"].items(), std::back_inserter(jobs));
            const std::string& token = page["nextPageToken"].text();
            next = token.empty() ? "" : url + "&pageToken=" + url_escape(token);
        }
        co_return jobs;
    }

    [[nodiscard]] Json log_query(const std::string& filter) const {
        return Json::object({{"resourceNames", Strings{"projects/" + client.config["project"]}},
                             {"filter", filter},
                             {"orderBy", "timestamp asc"},
                             {"pageSize", log_page_size}});
    }

    Task<ApiResponse> list_log_entries(const Json& query, RequestPriority priority) {
        ApiRequest call("read logs", "POST",
                        client.config.base_url("logging.googleapis.com") + "/v2/entries:list",
                        log_reads_, priority);
        call.set_json_body(query);
        return send(std::move(call));
    }

    /// Throws if the total quota is too small for this job. A quota error does not give the quota's
    /// size, so this is inferred: the job has been rejected for a full grace period, no other job
    /// has held its type of GPU in that time, and no job with the same machines has run.
    Task<> check_total_quota(const std::string& name, const Json& request, std::string message) {
        constexpr std::array active{"RUNNING", "PENDING", "QUEUED", "CANCELLING"};
        const auto now = Clock::now();
        const Duration grace = client.grace();
        std::erase_if(quota_held_at_,
                      [&](const auto& entry) { return now - entry.second > 2 * grace; });
        bool contested = !quota_held_at_.empty() || !contains(message, "quota") ||
                         machines_that_ran_.contains(machines_key(request));
        const Strings wanted = accelerator_types(request);
        for (const char* state : active) {
            if (!contested) {
                const std::vector<Json> jobs =
                    co_await list_jobs(fmt::format(R"(state="JOB_STATE_{}")", state));
                contested = std::ranges::any_of(jobs, [&](const Json& job) {
                    const Strings held = accelerator_types(job);
                    return wanted.empty() || std::ranges::find_first_of(held, wanted) != held.end();
                });
            }
        }
        if (contested) {
            uncontested_since_.erase(name);
        } else if (now - uncontested_since_.try_emplace(name, now).first->second >= grace) {
            throw ApiError(Fault::Kind::rejected,
                           fmt::format("{}; no other job in {} holds that quota, so it is zero or "
                                       "too small for this job",
                                       message, client.config["region"]));
        }
    }

    std::string jobs_url_;
    // The limits per minute are 60 creates, 600 other calls and 60 log reads.
    RateLimiter creates_{client.scheduler, 0.8, 8};
    RateLimiter others_{client.scheduler, 8, 50};
    RateLimiter log_reads_{client.scheduler, 0.85, 5};
    bool send_quota_project_ = false;
    /// For each job id, the last time at which the job may have held some quota.
    std::map<std::string, Clock::time_point> quota_held_at_;
    std::set<std::string> machines_that_ran_;
    /// For each job name, the quota error with which its last job failed.
    std::map<std::string, std::string> late_quota_errors_;
    /// For each job name, the time since which no other job explains its quota errors.
    std::map<std::string, Clock::time_point> uncontested_since_;
};

} // namespace

std::unique_ptr<Service> connect(ServiceConfig config, std::string study_id) {
    return std::make_unique<VertexService>(std::move(config), std::move(study_id));
}

} // namespace ztune::cloud::vertex
