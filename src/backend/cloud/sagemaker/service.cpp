// The requests to SageMaker and CloudWatch Logs.
#include "backend/cloud/sagemaker/sagemaker.hpp"
#include "util/matching.hpp"

namespace ztune::cloud::sagemaker {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr const char* log_group = "/aws/sagemaker/TrainingJobs";
constexpr Duration tags_lag = 5min;

Json named(const std::string& job) {
    return Json::object({{"TrainingJobName", job}});
}

bool is_missing(const Answer& answer) {
    return has(answer.codes, "ResourceNotFound") ||
           has(answer.codes, "ResourceNotFoundException") ||
           (has(answer.codes, "ValidationException") &&
            matches("(?i)not found|could not find|does not exist", answer.words));
}

/// False once the rest is not wanted.
bool read_events(const Json& page, EntryReader& reader) {
    constexpr std::int64_t latest = 100'000'000'000'000;
    return std::ranges::all_of(page["events"].items(), [&](const Json& event) {
        const auto stamp =
            std::clamp<std::int64_t>(event["timestamp"].integer().value_or(0), 0, latest);
        return reader.add(Time(milliseconds(stamp)), as_printed(event["message"].text()));
    });
}

class SageMaker : public Service {
public:
    SageMaker(Site site, std::string study_id)
        : Service(Kind::sagemaker, std::move(site), sign_in, std::move(study_id)) {}

    [[nodiscard]] bool refuses_late() const override { return false; }
    Limiter& creates() override { return creates_; }

    Task<std::string> create(const JobRef& job, const Json& request) override {
        Json body = request;
        for (const Json labels = labels_for(job); const auto& [key, value] : labels.members()) {
            body.member("Tags").push(Json::object({{"Key", key}, {"Value", value}}));
        }
        Answer answer = co_await send_create(job.name, body);
        // A built-in algorithm's job is described with metrics that no request may name.
        if (contains(answer.words, "can't override the metric definitions")) {
            body.erase_at("/AlgorithmSpecification/MetricDefinitions");
            co_await creates_.turn(Urgency::paying);
            answer = co_await send_create(job.name, body);
        }
        if (has(answer.codes, "ResourceInUse")) {
            const std::string id = co_await find(job.name);
            if (!id.empty()) {
                co_return id;
            }
        }
        if (answer.fault && answer.fault->kind == Fault::Kind::over_quota &&
            never_fits(answer.words)) {
            throw Refusal(Fault::Kind::rejected, answer.fault->message);
        }
        answer.require();
        co_return job.name;
    }

    Task<std::string> find(const std::string& name) override {
        for (;;) {
            const Json job = co_await describe(name);
            const auto& tags = job["Tags"].items();
            const auto tag = std::ranges::find(tags, study_label,
                                               [](const Json& one) { return one["Key"].text(); });
            if (tag != tags.end()) {
                co_return (*tag)["Value"].text() == study ? name : "";
            }
            // A new job's tags may show only later.
            const auto created = sighting_of(job, client.credentials, {}).created;
            if (!created || client.now() - *created > client.reactor.real(tags_lag)) {
                co_return "";
            }
            co_await client.reactor.sleep(5s);
        }
    }

    Task<Json> describe(const std::string& id) override {
        Json job = co_await get(id, Urgency::usual);
        Json query = Json::object({{"ResourceArn", job["TrainingJobArn"]}});
        for (bool more = !job.is_null(); more;) {
            Call call = call_to("ListTags", "read the tags of " + id, query, reads_);
            const Answer answer = co_await client.ask(std::move(call));
            const Json page = answer.json();
            for (const Json& tag : page["Tags"].items()) {
                job.member("Tags").push(tag);
            }
            query.member("NextToken") = page["NextToken"];
            more = !page["NextToken"].text().empty();
        }
        co_return job;
    }

    Task<std::optional<Sighting>> look(const std::string& id, Urgency urgency) override {
        const Json job = co_await get(id, urgency);
        if (job.is_null()) {
            co_return std::nullopt;
        }
        co_return sighting_of(job, client.credentials, client.now());
    }

    Task<> cancel(const std::string& id) override {
        Call call = call_to("StopTrainingJob", "stop the job " + id, named(id), stops_);
        const Answer answer = co_await client.ask(std::move(call));
        answer.require_unless_rejected();
    }

    Task<std::vector<ActiveJob>> active_jobs(const OrphanQuery& query) override {
        Json request = Json::object(
            {{"StatusEquals", "InProgress"}, {"SortOrder", "Descending"}, {"MaxResults", 100}});
        std::vector<ActiveJob> active;
        for (int pages = 0; pages < most_pages_of_jobs; ++pages) {
            Call call = call_to("ListTrainingJobs", "list jobs", request, reads_);
            const Answer answer = co_await client.ask(std::move(call));
            const Json page = answer.json();
            for (const Json& summary : page["TrainingJobSummaries"].items()) {
                // The list has no tags, so they are read for each job that is named like a trial's.
                const std::string name = summary["TrainingJobName"].text();
                if (!query.known.contains(name) &&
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

    Task<> read(LogPass& pass) override {
        EntryReader reader(pass);
        reader.begin_page(client.now());
        const Strings streams = co_await streams_of(pass.id, pass.urgency);
        const Strings attempts = attempts_of(streams, pass.id, pass.rank);
        bool wanted = true;
        for (const std::string& stream : attempts) {
            // Without `startFromHead`, on every call, it gives the tail.
            Json query = Json::object(
                {{"logGroupName", log_group}, {"logStreamName", stream}, {"startFromHead", true}});
            if (const auto from = reader.from()) {
                query.member("startTime") = from->time_since_epoch() / milliseconds(1);
            }
            for (bool more = wanted; more;) {
                Call call = call_to("GetLogEvents", "read the log of " + pass.id, query, events_);
                call.urgency = pass.urgency;
                const Answer answer = co_await client.ask(std::move(call));
                const Json page = answer.json();
                wanted = read_events(page, reader);
                reader.end_page();
                // A page may be empty midway; only the same token coming back is the end.
                const Json& token = page["nextForwardToken"];
                more = wanted && !token.text().empty() && token != query["nextToken"];
                query.member("nextToken") = token;
            }
        }
    }

    Task<> probe() override {
        const std::string& id = client.site.base_id;
        co_await describe(id);
        co_await streams_of(id, Urgency::usual);
    }

private:
    Call call_to(std::string_view operation, std::string what, const Json& body, Limiter& limiter) {
        const bool logs = contains(operation, "Log");
        const std::string& region = client.site["region"];
        const std::string host =
            fmt::format("{}.{}.amazonaws.com{}", logs ? "logs" : "api.sagemaker", region,
                        region.starts_with("cn-") ? ".cn" : "");
        Call call(std::move(what), "POST", client.site.origin(host) + "/", limiter, Urgency::usual);
        call.request.body = body.dump();
        call.request.headers = {
            "Content-Type: application/x-amz-json-1.1",
            fmt::format("X-Amz-Target: {}.{}", logs ? "Logs_20140328" : "SageMaker", operation)};
        call.request.signing = {region, logs ? "logs" : "sagemaker", "", ""};
        call.request.label = operation;
        return call;
    }

    Task<Answer> send_create(const std::string& name, const Json& body) {
        Call call = call_to("CreateTrainingJob", "create the job " + name, body, creates_);
        call.request.once = call.has_turn = true;
        return client.ask(std::move(call));
    }

    Task<Json> get(const std::string& id, Urgency urgency) {
        Call call = call_to("DescribeTrainingJob", "read the job " + id, named(id), reads_);
        call.urgency = urgency;
        const Answer answer = co_await client.ask(std::move(call));
        co_return is_missing(answer) ? Json() : answer.json();
    }

    Task<Strings> streams_of(const std::string& job, Urgency urgency) {
        Json query =
            Json::object({{"logGroupName", log_group}, {"logStreamNamePrefix", job + "/"}});
        Strings names;
        for (bool more = true; more;) {
            Call call = call_to("DescribeLogStreams", "list logs", query, streams_);
            call.urgency = urgency;
            const Answer answer = co_await client.ask(std::move(call));
            // Before an account's first job there is no group.
            const Json page = is_missing(answer) ? Json() : answer.json();
            for (const Json& stream : page["logStreams"].items()) {
                names.push_back(stream["logStreamName"].text());
            }
            more = !page["nextToken"].text().empty() && page["nextToken"] != query["nextToken"];
            query.member("nextToken") = page["nextToken"];
        }
        co_return names;
    }

    // A second takes 1 create, 1 stop, 5 other calls, 25 lists of streams, and in some regions only
    // 10 reads of events.
    Limiter creates_{client.reactor, 0.9, 1};
    Limiter stops_{client.reactor, 0.9, 1};
    Limiter reads_{client.reactor, 3.9, 1};
    Limiter streams_{client.reactor, 20, 4};
    Limiter events_{client.reactor, 8, 2};
};

} // namespace

std::unique_ptr<Service> connect(Site site, std::string study_id) {
    return std::make_unique<SageMaker>(std::move(site), std::move(study_id));
}

} // namespace ztune::cloud::sagemaker
