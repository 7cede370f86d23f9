#include "io/log.hpp"
#include "platform/cloud/azureml/azureml.hpp"
#include "platform/cloud/azureml/run_history.hpp"
#include "platform/cloud/platform.hpp"
#include "platform/cloud/sagemaker/sagemaker.hpp"
#include "platform/cloud/status.hpp"
#include "platform/cloud/time_limit.hpp"
#include "platform/cloud/vertex/vertex.hpp"
#include "support/test.hpp"

namespace ztune::cloud {
namespace {

using namespace std::chrono_literals;

constexpr Time noon = Time(1'772'366'400s);

Json json_of(const std::string& yaml) {
    return parse_description(yaml, "job.yaml");
}

const Credentials& no_credentials() {
    static TaskScheduler scheduler(1);
    static const Credentials credentials(scheduler, {});
    return credentials;
}

std::string outcome(const JobSnapshot& snapshot) {
    if (snapshot.phase != Phase::ended) {
        return snapshot.phase == Phase::queued ? "queued" : "running";
    }
    if (snapshot.no_capacity) {
        return "waits";
    }
    return std::string(snapshot.failure ? name_of(snapshot.failure->reason) : "success");
}

Spec spec_with(const std::string& objective) {
    return spec_from("job: {vertex: {name: 1}}\nparameters: {x: [1]}\ntimeout: 1h\n"
                     "patch: {env: {X: '${{ x }}'}}\n"
                     "objective: {direction: minimize, " +
                     objective + "}");
}

TEST_CASE("each state of a CustomJob maps to the right outcome") {
    const std::string ran = "startTime: '2026-03-01T12:00:00Z', endTime: '2026-03-01T12:10:00Z', ";
    for (const auto& [job, expected] : Cases{
             {"state: JOB_STATE_PENDING, startTime: '2026-03-01T12:00:00Z'", "queued"},
             {ran + "state: JOB_STATE_CANCELLING", "running"},
             {ran + "state: JOB_STATE_SUCCEEDED", "success"},
             {ran + "state: JOB_STATE_PARTIALLY_SUCCEEDED", "exit_code"},
             {ran + "state: JOB_STATE_CANCELLED, error: {code: 1, message: CANCELED}", "lost"},
             {ran + "state: JOB_STATE_CANCELLED, jobSpec: {scheduling: {timeout: 600s}}",
              "timeout"},
             {ran + "state: JOB_STATE_FAILED, error: {code: 13, message: Internal error}", "lost"},
             {ran +
                  "state: JOB_STATE_FAILED, error: {code: 8, message: a replica ran out of memory}",
              "oom"},
             {"state: JOB_STATE_FAILED, error: {code: 8, message: metrics exceed quota limits}",
              "waits"},
             {"state: JOB_STATE_FAILED, error: {code: 8, message: Replicas low on memory}", "oom"},
             {"state: JOB_STATE_FAILED, error: {code: 8, message: Replicas low on disk}",
              "exit_code"},
             {"state: JOB_STATE_FAILED, error: {code: 8, message: Resources are insufficient}",
              "waits"},
             {ran +
                  "state: JOB_STATE_FAILED, error: {code: 8, message: Resources are insufficient}",
              "lost"},
             {"state: JOB_STATE_FAILED, error: {code: 3, message: no such image}", "cannot_start"},
         }) {
        CAPTURE(job);
        CHECK(outcome(vertex::parse_snapshot(json_of("{" + job + "}"), no_credentials())) ==
              expected);
    }
}

TEST_CASE("a program's output is not mistaken for a service's error") {
    const std::string message = "exit code: 1. timeout, quota, preempted, CapacityError";
    const Json job =
        json_of("{TrainingJobStatus: Failed, FailureReason: 'AlgorithmError: " + message +
                "', properties: {status: Failed}}");
    CHECK(outcome(sagemaker::parse_snapshot(job, no_credentials(), noon)) == "exit_code");
    const Json details = json_of("{error: {error: {code: UserError, message: '" + message + "'}}}");
    CHECK(outcome(azureml::parse_snapshot(job, details, no_credentials())) == "exit_code");
}

TEST_CASE("a training job's run time leaves out its download") {
    const JobSnapshot snapshot = sagemaker::parse_snapshot(json_of(R"(
TrainingJobStatus: Completed
TrainingStartTime: 100
TrainingEndTime: 900
ResourceConfig: {InstanceType: ml.p4d.24xlarge, InstanceCount: 2}
SecondaryStatusTransitions:
- {Status: Downloading, StartTime: 100, EndTime: 400}
- {Status: Training, StartTime: 400, EndTime: 850.5})"),
                                                           no_credentials(), noon);
    CHECK(snapshot.run_time == Duration(450'500ms));
    CHECK(snapshot.gpus == 16);
}

TEST_CASE("a trial is not penalized when the service interrupts it") {
    JobSnapshot snapshot;
    snapshot.phase = Phase::running;
    snapshot.started = noon;
    JobRef job{"j", "1"};
    const Spec by_log = spec_with("regex: 'v: {number}'");
    CHECK(to_job_status(by_log, job, snapshot, noon + 9s).elapsed == Duration(9s));
    job.backend_state = to_job_status(by_log, job, snapshot, noon).backend_state;

    snapshot.phase = Phase::queued;
    job.backend_state = to_job_status(by_log, job, snapshot, noon).backend_state;
    snapshot.phase = Phase::running;
    CHECK(to_job_status(by_log, job, snapshot, noon + 9s).elapsed == Duration(0s));
    CHECK_FALSE(to_job_status(by_log, job, snapshot, noon + 9s).failure);
    CHECK(has_caveat(to_job_status(by_log, job, snapshot, noon + 9s).caveats,
                     Caveat::Kind::restarted));
    for (const JobStatus& status :
         {to_job_status(by_log, job, snapshot, noon + 2h),
          to_job_status(spec_with("regex: '{number}', take: mean"), job, snapshot, noon),
          to_job_status(spec_with("regex: '{number}', take: min"), job, snapshot, noon),
          to_job_status(spec_with("exec: ./score"), job, snapshot, noon),
          to_job_status(spec_with("source: duration"), job, snapshot, noon)}) {
        CHECK(status.failure.value_or(Failure{}).reason == FailureReason::lost);
    }
}

TEST_CASE("the service's time limit only shortens a job's limit, and grows after a long download") {
    const auto schema = make_schema(Kind::sagemaker);
    const auto limit_for = [&](const ServiceTimeLimit& time_limit, Json job) {
        time_limit.apply_to(job);
        return schema->time_limit(job);
    };
    const Json base = json_of("{StoppingCondition: {MaxRuntimeInSeconds: 36000}}");
    ServiceTimeLimit time_limit(*schema, base, 1h, 10min);
    CHECK(limit_for(time_limit, base) == 70min);
    CHECK(limit_for(time_limit, json_of("{StoppingCondition: {MaxRuntimeInSeconds: 60}}")) == 1min);
    CHECK(limit_for({*schema, base, 48h, 10min}, Json::object()) == 24h);
    CHECK(limit_for({*schema, base, std::nullopt, 10min}, base) == 10h);

    const auto reason_after = [&](int download, int limit) {
        const JobSnapshot snapshot = sagemaker::parse_snapshot(
            json_of(fmt::format(R"(
TrainingJobStatus: Stopped
SecondaryStatus: MaxRuntimeExceeded
StoppingCondition: {{MaxRuntimeInSeconds: {0}}}
TrainingStartTime: 1
TrainingEndTime: {0}
SecondaryStatusTransitions: [{{Status: {2}, StartTime: {1}}}])",
                                limit, download, download < limit ? "Training" : "Downloading")),
            no_credentials(), noon);
        JobStatus status = to_job_status(spec_with("source: duration"), {"j", "1"}, snapshot, noon);
        time_limit.adjust_failure(snapshot, status);
        return status.failure.value_or(Failure{}).reason;
    };
    CHECK(reason_after(300, 4200) == FailureReason::timeout);
    CHECK(reason_after(35'000, 36'000) == FailureReason::timeout);
    CHECK(limit_for(time_limit, base) == 70min);
    CHECK(reason_after(1800, 4200) == FailureReason::lost);
    CHECK(limit_for(time_limit, base) == 3h);
    CHECK(reason_after(4200, 4200) == FailureReason::lost);
}

TEST_CASE("a restart is detected after resuming from a cursor, and its entries are not read") {
    for (const AttemptMarkers& second : {AttemptMarkers{true, "7"}, AttemptMarkers{false, "8"}}) {
        std::string saved;
        LogFetch fetch;
        fetch.recent = LogFetch::RecentEntries::commit;
        fetch.stop_at_restart = true;
        fetch.sink = [&](const LogBytes& chunk) { saved += chunk.bytes; };
        for (const bool restarted : {false, true}) {
            LogEntryReader reader(fetch);
            CHECK(reader.add(noon, std::string(start_marker_line) + "\nfirst", {true, "7"}));
            CHECK((!restarted || !reader.add(noon + 1s, "second", second)));
            reader.end_page();
            CHECK(fetch.restarted == restarted);
        }
        CHECK(saved == "first\n");
    }
}

TEST_CASE("a quota that is too small is distinguished from one that is in use") {
    const auto aws = [](int limit, int delta) {
        return sagemaker::exceeds_total_quota(
            fmt::format("limit 'ml.p3.2xlarge for training job usage' is {} Instances, with "
                        "current utilization "
                        "of 1 Instances and a request delta of {} Instances",
                        limit, delta));
    };
    CHECK((aws(0, 1) && aws(2, 4) && !aws(4, 4) && !sagemaker::exceeds_total_quota("other words")));
    CHECK(azureml::exceeds_total_quota("a vCPU quota of 0"));
    CHECK(azureml::exceeds_total_quota("a vCPU quota of 4, and 1 node maps to 6 vCPUs"));
    CHECK_FALSE(azureml::exceeds_total_quota("a vCPU quota of 24, and 1 node maps to 6 vCPUs"));
}

TEST_CASE("a machine type gives the number of GPUs") {
    const std::map<std::string, int> aws{{"ml.g5.xlarge", 1},   {"ml.g5.12xlarge", 4},
                                         {"ml.g5.16xlarge", 1}, {"ml.g6e.48xlarge", 8},
                                         {"ml.p3.8xlarge", 4},  {"ml.m5.12xlarge", 0}};
    for (const auto& [type, gpus] : aws) {
        CHECK(aws_gpu_count(type) == gpus);
    }
    CHECK(azure_gpu_count("STANDARD_NC24ADS_A100_V4") == 1);
    CHECK(azure_gpu_count("Standard_NC24s_v3") == 4);
    CHECK(azure_gpu_count("Standard_ND96asr_v4") == 8);
    CHECK(azure_gpu_count("Standard_DS3_v2") == 0);
}

TEST_CASE("each rank's log is found among a run's files") {
    const auto path = [](const Strings& names, std::int64_t rank, bool ended = false) {
        Json files;
        for (const std::string& name : names) {
            files.member(name) = "url";
        }
        LogFetch fetch;
        fetch.rank = rank;
        fetch.ended = ended;
        return azureml::log_path(files, fetch);
    };
    const Strings ranks{"user_logs/std_log_process_10.txt", "user_logs/std_log_process_02.txt",
                        "user_logs/std_log_process_00.txt", "system_logs/std_log.txt"};
    CHECK(path(ranks, 0) == ranks[2]);
    CHECK(path(ranks, 11).empty());
    CHECK(path(ranks, 11, true) == ranks[0]);
    CHECK(path({"azureml-logs/55_setup.txt", "azureml-logs/70_driver_log.txt"}, 0) ==
          "azureml-logs/70_driver_log.txt");
    CHECK(path({"user_logs/retry_001/std_log.txt", "user_logs/std_log.txt"}, 0) ==
          "user_logs/retry_001/std_log.txt");
    CHECK(sagemaker::streams_for_rank({"t/algo-10-5", "t/algo-1-20", "t/algo-1-9"}, "t", 0) ==
          Strings{"t/algo-1-9", "t/algo-1-20"});
}

TEST_CASE("entries that arrive in any order within the grace are each read once, in order") {
    constexpr Duration grace = 5ms;
    for (std::int64_t seed = 0; seed < 300; ++seed) {
        CAPTURE(seed);
        Random random(seed, 0);
        const auto up_to = [&](std::size_t most) { return Duration(random.below(most)); };
        std::vector<std::pair<Time, Time>>
            entries; // When each entry is written, and when it appears.
        std::string expected;
        for (Time time = noon; entries.size() < 60; time += up_to(700)) {
            expected += fmt::format("{}\n", entries.size());
            entries.emplace_back(time, time + up_to(5000));
        }
        std::string saved;
        std::string cursor;
        const Time end = entries.back().first + grace;
        for (Time now = noon, last; last < end; last = now, now += up_to(4000)) {
            LogFetch fetch;
            fetch.grace = grace;
            fetch.recent =
                now >= end ? LogFetch::RecentEntries::commit : LogFetch::RecentEntries::skip;
            fetch.cursor = cursor;
            fetch.sink = [&](const LogBytes& chunk) { saved += chunk.bytes; };
            LogEntryReader reader(fetch);
            reader.begin_page(now);
            for (std::size_t i = 0; i < entries.size(); ++i) {
                const auto [written, visible] = entries[i];
                if (visible <= now && written >= reader.start_time() &&
                    !reader.add(written, std::to_string(i))) {
                    break;
                }
                if (random.below(5) == 0) {
                    reader.end_page();
                }
            }
            reader.end_page();
            cursor = fetch.cursor;
        }
        REQUIRE(saved == expected);
    }
}

TEST_CASE("log entries are restored to the text that was printed") {
    for (const auto& [stored, printed] : Cases{{"loss:#0110.25#015 9%", "loss:\t0.25\r 9%"},
                                               {"#033[32m1#033[0m #033", "\033[32m1\033[0m #033"},
                                               {"Epoch #015: a #01", "Epoch #015: a #01"}}) {
        CHECK(sagemaker::unescape_log_message(stored) == printed);
    }
    std::string saved;
    LogFetch fetch;
    fetch.recent = LogFetch::RecentEntries::provisional;
    fetch.sink = [&](const LogBytes& chunk) { saved += chunk.bytes; };
    LogEntryReader reader(fetch);
    reader.begin_page(noon);
    // The last entry is newer than the read. A job that keeps printing must not prolong a read.
    CHECK_FALSE(vertex::read_entries(json_of(R"(entries:
- {timestamp: '2026-03-01T11:00:00Z', jsonPayload: {message: a, levelname: INFO}}
- {timestamp: '2026-03-01T11:00:00.9999999Z', jsonPayload: {message: b, loss: [0.25, 1]}}
- {timestamp: '2026-03-01T12:00:02Z', textPayload: c})"),
                                     reader));
    reader.end_page();
    CHECK(saved == "a\n{\"message\": \"b\", \"loss\": [0.25, 1]}\n");
    CHECK(fetch.cursor == "1772362800999 1");
}

TEST_CASE("a JSON surrogate pair is decoded") {
    CHECK(json_of(R"({"a": "\ud83d\uDE80 \\ud83d\\ude80"})")["a"].text() == "🚀 \\ud83d\\ude80");
}

TEST_CASE("credentials are redacted from messages") {
    TaskScheduler scheduler(1);
    Credentials credentials(scheduler, {});
    credentials.add_secret("se/cr+et");
    CHECK(credentials.redact("a se/cr+et\n or se%2Fcr%2Bet") == "a *** or ***");
    CHECK(credentials.redact("https://h/f?sv=1&sig=abc%3D&se=2") == "https://h/f?sv=1***&se=2");
    CHECK(credentials.redact("Bearer 0123456789012345678901 is old") == "*** is old");
}

TEST_CASE("a region or endpoint cannot redirect the credentials to another host") {
    CloudSettings settings;
    settings.kind = Kind::sagemaker;
    for (const char* region : {"evil.example/", "us-east-1.example.org", "a@b", "us-east-1\n#"}) {
        settings.scope.member("region") = region;
        check_contains(error_of([&] { resolve_location(settings, ""); }),
                       "is not the id of a region");
    }
    settings.scope.member("region") = "US-East-1";
    CHECK(resolve_location(settings, "")["region"].text() == "us-east-1");
    for (const char* endpoint :
         {"http://example.org", "https://me:pw@example.org", "ftp://x", "x"}) {
        settings.endpoint = endpoint;
        check_contains(error_of([&] { resolve_location(settings, ""); }), "must be an https URL");
    }
}

TEST_CASE("Azure's token goes only to Azure ML, or to the endpoint") {
    CloudSettings settings;
    const ServiceConfig direct(settings, {});
    CHECK(azureml::trusted_url(direct, "https://eu.api.azureml.ms/h", true) ==
          "https://eu.api.azureml.ms/h");
    for (const char* url : {"https://azureml.ms.example.org/", "https://xazureml.ms/",
                            "http://eu.api.azureml.ms/", "https://a.azureml.ms@example.org/", ""}) {
        CHECK_THROWS_AS(azureml::trusted_url(direct, url, true), ApiError);
    }
    settings.endpoint = "https://gate.example/";
    CHECK(azureml::trusted_url({settings, {}}, "https://gate.example.org/h?a", true) ==
          "https://gate.example/h?a");
}

TEST_CASE("any description gives an error, or a job for which finalize is idempotent") {
    const std::vector<std::pair<Kind, std::string>> seeds{
        {Kind::vertex, "{jobSpec: {workerPoolSpecs: [{replicaCount: 1, machineSpec: "
                       "{acceleratorCount: '2'}, containerSpec: {args: [a, 005], env: [{name: A, "
                       "value: 1}]}}, {}], baseOutputDirectory: {outputUriPrefix: 'gs://b/'}}}"},
        {Kind::azureml, "{type: command, command: a, environment: 'azureml:e:1', compute: c, "
                        "inputs: {a: 1, b: {path: 'azureml:d@latest'}}, outputs: {o: {type: "
                        "uri_file, path: 'azureml://d/f'}}, limits: {timeout: 5}}"},
        {Kind::sagemaker, "{RoleArn: r, Tags: [{Key: a}], HyperParameters: {model_dir: 's3://b'}, "
                          "AlgorithmSpecification: {ContainerArguments: [1]}, ResourceConfig: "
                          "{InstanceCount: 1}, CheckpointConfig: {S3Uri: 's3://c'}}"}};
    const Strings pieces{"[", "]", "{", "}", ", ", ": ", "null", "1", "_", "'", "{}", "[]", "/"};
    Random random(8, 0);
    redirect_log([](std::string_view /*line*/) {});
    for (const auto& [kind, text] : seeds) {
        const auto schema = make_schema(kind);
        int jobs = 0;
        for (int round = 0; round < 1500; ++round) {
            const std::string description = round == 0 ? text : mutated(random, text, pieces);
            CAPTURE(description);
            Json job;
            const std::string error = error_of([&] {
                job = schema->to_create_request(json_of(description), {});
                schema->set_processes(schema->processes(job), job);
                schema->finalize("trial-7", job);
            });
            REQUIRE((round > 0 || error.empty()));
            if (error.empty()) {
                Json again = job;
                schema->finalize("trial-7", again);
                REQUIRE(again.dump() == job.dump());
                ++jobs;
            }
        }
        CHECK(jobs > 100);
    }
    redirect_log({});
}

} // namespace
} // namespace ztune::cloud
