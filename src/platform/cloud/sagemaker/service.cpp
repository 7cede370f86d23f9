// Signs in, and sends the requests to SageMaker and CloudWatch Logs.
#include "platform/cloud/sagemaker/sagemaker.hpp"

namespace ztune::cloud::sagemaker {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr const char* log_group = "/aws/sagemaker/TrainingJobs";
constexpr Duration tags_lag = 5min;

Json job_name_body(const std::string& job) {
    return Json::object({{"TrainingJobName", job}});
}

bool is_not_found(const ApiResponse& response) {
    return has(response.codes, "ResourceNotFound") ||
           has(response.codes, "ResourceNotFoundException") ||
           (has(response.codes, "ValidationException") &&
            matches("(?i)not found|could not find|does not exist", response.message));
}

/// Adds a page's events to the reader. Returns false if the remaining events are not needed.
bool read_events(const Json& page, LogEntryReader& reader) {
    constexpr std::int64_t latest = 100'000'000'000'000;
    return std::ranges::all_of(page["events"].items(), [&](const Json& event) {
        const auto stamp =
            std::clamp<std::int64_t>(event["timestamp"].integer().value_or(0), 0, latest);
        return reader.add(Time(milliseconds(stamp)), unescape_log_message(event["message"].text()));
    });
}

Task<AccessToken> fetch_token(ApiClient& client) {
    AccessToken auth;
    auth.key_id = env_or_empty("AWS_ACCESS_KEY_ID");
    if (!auth.key_id.empty()) {
        auth.secret = env_or_empty("AWS_SECRET_ACCESS_KEY");
        auth.token = env_or_empty("AWS_SESSION_TOKEN");
        auth.advice = "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, or "
                      "unset them to use the aws command";
        co_return auth;
    }
    const std::string command = "aws configure export-credentials --format process";
    auth.advice = "sign in with 'aws sso login' or 'aws configure', using AWS CLI 2.9 or later, or "
                  "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
    const std::string output = co_await client.credentials.run_command(command, auth.advice);
    const Json printed = json_or_null(output);
    auth.key_id = printed["AccessKeyId"].text();
    auth.secret = printed["SecretAccessKey"].text();
    auth.token = auth.key_id.empty() ? "" : printed["SessionToken"].text();
    auth.expires = parse_time(printed["Expiration"].text());
    co_return auth;
}

class SageMakerService : public Service {
public:
    SageMakerService(ServiceConfig config, std::string study_id)
        : Service(Kind::sagemaker, std::move(config), fetch_token, std::move(study_id)) {}

    [[nodiscard]] bool checks_quota_late() const override { return false; }
    RateLimiter& create_limiter() override { return creates_; }

    Task<std::string> create(const JobRef& job, const Json& request) override {
        Json body = request;
        for (const Json labels = labels_for(job); const auto& [key, value] : labels.members()) {
            body.member("Tags").push(Json::object({{"Key", key}, {"Value", value}}));
        }
        ApiResponse response = co_await send_create(job.name, body);
        // A built-in algorithm's job is described with metrics that a request must not include.
        if (contains(response.message, "can't override the metric definitions")) {
            body.erase_at("/AlgorithmSpecification/MetricDefinitions");
            co_await creates_.acquire(RequestPriority::high);
            response = co_await send_create(job.name, body);
        }
        if (has(response.codes, "ResourceInUse")) {
            const std::string id = co_await find(job.name);
            if (!id.empty()) {
                co_return id;
            }
        }
        if (response.fault && response.fault->kind == Fault::Kind::over_quota &&
            exceeds_total_quota(response.message)) {
            throw ApiError(Fault::Kind::rejected, response.fault->message);
        }
        response.throw_if_failed();
        co_return job.name;
    }

    Task<std::string> find(const std::string& name) override {
        for (;;) {
            const Json job = co_await describe(name);
            const auto& tags = job["Tags"].items();
            const auto tag = std::ranges::find(tags, study_label,
                                               [](const Json& item) { return item["Key"].text(); });
            if (tag != tags.end()) {
                co_return (*tag)["Value"].text() == study ? name : "";
            }
            // A new job's tags may take a while to appear.
            const auto created = parse_snapshot(job, client.credentials, {}).created;
            if (!created || client.now() - *created > client.scheduler.real_duration(tags_lag)) {
                co_return "";
            }
            co_await client.scheduler.sleep(5s);
        }
    }

    Task<Json> describe(const std::string& id) override {
        Json job = co_await get(id, RequestPriority::normal);
        Json query = Json::object({{"ResourceArn", job["TrainingJobArn"]}});
        for (bool more = !job.is_null(); more;) {
            ApiRequest call = make_request("ListTags", "read the tags of " + id, query, reads_);
            const ApiResponse response = co_await client.send(std::move(call));
            const Json page = response.json();
            for (const Json& tag : page["Tags"].items()) {
                job.member("Tags").push(tag);
            }
            query.member("NextToken") = page["NextToken"];
            more = !page["NextToken"].text().empty();
        }
        co_return job;
    }

    Task<std::optional<JobSnapshot>> get_snapshot(const std::string& id,
                                                  RequestPriority priority) override {
        const Json job = co_await get(id, priority);
        if (job.is_null()) {
            co_return std::nullopt;
        }
        co_return parse_snapshot(job, client.credentials, client.now());
    }

    Task<> cancel(const std::string& id) override {
        ApiRequest call =
            make_request("StopTrainingJob", "stop the job " + id, job_name_body(id), stops_);
        const ApiResponse response = co_await client.send(std::move(call));
        response.throw_unless_rejected();
    }

    Task<std::vector<ActiveJob>> active_jobs(const OrphanQuery& query) override {
        Json request = Json::object(
            {{"StatusEquals", "InProgress"}, {"SortOrder", "Descending"}, {"MaxResults", 100}});
        std::vector<ActiveJob> active;
        for (int pages = 0; pages < max_job_pages; ++pages) {
            ApiRequest call = make_request("ListTrainingJobs", "list jobs", request, reads_);
            const ApiResponse response = co_await client.send(std::move(call));
            const Json page = response.json();
            for (const Json& summary : page["TrainingJobSummaries"].items()) {
                // The list has no tags, so fetch them for each job whose name looks like a trial's.
                const std::string name = summary["TrainingJobName"].text();
                if (!query.known_jobs.contains(name) &&
                    matches(R"(-[a-z0-9]{6,10}-\d+(-[ra0-9]+)?$)", name)) {
                    const Json job = co_await describe(name);
                    active.push_back({name, Json::object()});
                    for (const Json& tag : job["Tags"].items()) {
                        active.back().labels.member(tag["Key"].text()) = tag["Value"];
                    }
                }
            }
            if (page["NextToken"].text().empty()) {
                break;
            }
            request.member("NextToken") = page["NextToken"];
        }
        co_return active;
    }

    Task<> read_log(LogFetch& fetch) override {
        LogEntryReader reader(fetch);
        reader.begin_page(client.now());
        const Strings streams = co_await list_log_streams(fetch.id, fetch.priority);
        const Strings attempts = streams_for_rank(streams, fetch.id, fetch.rank);
        bool wanted = true;
        for (const std::string& stream : attempts) {
            // Every call needs `startFromHead`, or CloudWatch returns the end of the log.
            Json query = Json::object(
                {{"logGroupName", log_group}, {"logStreamName", stream}, {"startFromHead", true}});
            if (const auto from = reader.start_time()) {
                query.member("startTime") = from->time_since_epoch() / milliseconds(1);
            }
            for (bool more = wanted; more;) {
                ApiRequest call = make_request("GetLogEvents", "read the log of " + fetch.id, query,
                                               events_, fetch.priority);
                const ApiResponse response = co_await client.send(std::move(call));
                const Json page = response.json();
                wanted = read_events(page, reader);
                reader.end_page();
                // An empty page is not the end. The log ends when the same token comes back.
                const Json& token = page["nextForwardToken"];
                more = wanted && !token.text().empty() && token != query["nextToken"];
                query.member("nextToken") = token;
            }
        }
    }

    Task<> check_access() override {
        const std::string& id = client.config.base_id;
        co_await describe(id);
        co_await list_log_streams(id, RequestPriority::normal);
    }

private:
    ApiRequest make_request(std::string_view operation, std::string purpose, const Json& body,
                            RateLimiter& limiter,
                            RequestPriority priority = RequestPriority::normal) {
        const bool logs = contains(operation, "Log");
        const std::string& region = client.config["region"];
        const std::string host =
            fmt::format("{}.{}.amazonaws.com{}", logs ? "logs" : "api.sagemaker", region,
                        region.starts_with("cn-") ? ".cn" : "");
        ApiRequest call(std::move(purpose), "POST", client.config.base_url(host) + "/", limiter,
                        priority);
        call.http.body = body.dump();
        call.http.headers = {
            "Content-Type: application/x-amz-json-1.1",
            fmt::format("X-Amz-Target: {}.{}", logs ? "Logs_20140328" : "SageMaker", operation)};
        call.http.signing = {region, logs ? "logs" : "sagemaker", "", ""};
        call.http.label = operation;
        return call;
    }

    Task<ApiResponse> send_create(const std::string& name, const Json& body) {
        ApiRequest call =
            make_request("CreateTrainingJob", "create the job " + name, body, creates_);
        call.http.at_most_once = call.has_permit = true;
        return client.send(std::move(call));
    }

    Task<Json> get(const std::string& id, RequestPriority priority) {
        ApiRequest call = make_request("DescribeTrainingJob", "read the job " + id,
                                       job_name_body(id), reads_, priority);
        const ApiResponse response = co_await client.send(std::move(call));
        co_return is_not_found(response) ? Json() : response.json();
    }

    Task<Strings> list_log_streams(const std::string& job, RequestPriority priority) {
        Json query =
            Json::object({{"logGroupName", log_group}, {"logStreamNamePrefix", job + "/"}});
        Strings names;
        for (bool more = true; more;) {
            ApiRequest call =
                make_request("DescribeLogStreams", "list logs", query, streams_, priority);
            const ApiResponse response = co_await client.send(std::move(call));
            // The log group does not exist until the account has run a job.
            const Json page = is_not_found(response) ? Json() : response.json();
            for (const Json& stream : page["logStreams"].items()) {
                names.push_back(stream["logStreamName"].text());
            }
            more = !page["nextToken"].text().empty() && page["nextToken"] != query["nextToken"];
            query.member("nextToken") = page["nextToken"];
        }
        co_return names;
    }

    // The limits per second are 1 create, 1 stop, 5 other calls, 25 stream listings, and in some
    // regions only 10 reads of events.
    RateLimiter creates_{client.scheduler, 0.9, 1};
    RateLimiter stops_{client.scheduler, 0.9, 1};
    RateLimiter reads_{client.scheduler, 3.9, 1};
    RateLimiter streams_{client.scheduler, 20, 4};
    RateLimiter events_{client.scheduler, 8, 2};
};

} // namespace

std::unique_ptr<Service> connect(ServiceConfig config, std::string study_id) {
    return std::make_unique<SageMakerService>(std::move(config), std::move(study_id));
}

} // namespace ztune::cloud::sagemaker
