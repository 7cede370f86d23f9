#include "backend/kubernetes/status.hpp"
#include "study/verdict.hpp"
#include "support/test.hpp"

using namespace ztune;
using namespace ztune::kube;
using namespace std::chrono_literals;

namespace {

Json at(int second) {
    return format_time(Time(1000s + std::chrono::seconds(second)));
}

Json running(int since) {
    return Json::object({{"running", Json::object({{"startedAt", at(since)}})}});
}

Json ended(int since, int until, int code = 0, const char* reason = "Error") {
    return Json::object({{"terminated", Json::object({{"startedAt", at(since)},
                                                      {"finishedAt", at(until)},
                                                      {"exitCode", code},
                                                      {"reason", reason}})}});
}

Json pod(const std::string& role, int index, const Json& state) {
    Json json;
    json.make("/metadata/name") = fmt::format("{}-{}", role, index);
    json.make("/metadata/labels/training.kubeflow.org~1replica-type") = role;
    json.make("/metadata/labels/training.kubeflow.org~1replica-index") = std::to_string(index);
    json.make("/spec/containers/0/name") = "pytorch";
    json.make("/status/containerStatuses/0") =
        Json::object({{"name", "pytorch"}, {"state", state}});
    return json;
}

/// A job of a Master and one Worker at second 100. `conditions` is like "Running=False
/// Failed=True".
Sighting see(const std::string& conditions, const std::vector<Json>& pods) {
    Json job = Json::parse(R"({"spec": {"pytorchReplicaSpecs": {"Master": {}, "Worker": {}}}})");
    for (const std::string& condition : split(conditions, " ")) {
        const Strings parts = split(condition, "=");
        job.make("/status/conditions/-") =
            Json::object({{"type", parts[0]}, {"status", parts[1]}, {"message", "deadline-sweep"}});
    }
    std::vector<const Json*> pointers;
    std::ranges::transform(pods, std::back_inserter(pointers),
                           [](const Json& one) { return &one; });
    return sight(*find_kind("PyTorchJob"), job, pointers, "", Time(1100s));
}

std::string failure_of(const Sighting& sighting) {
    const auto& failure = sighting.status.failure;
    return failure ? fmt::format("{}: {}", name_of(failure->reason), failure->message) : "";
}

} // namespace

TEST_CASE("a job queues until its last rank starts, and only then does its time run") {
    CHECK(see("", {}).status.phase == JobStatus::Phase::queued);
    CHECK_FALSE(
        see("Running=True", {pod("master", 0, running(1)), pod("worker", 0, {})}).status.run_time);
    const JobStatus status =
        see("Running=True", {pod("master", 0, running(1)), pod("worker", 0, running(40))}).status;
    CHECK(status.phase == JobStatus::Phase::running);
    CHECK(status.run_time == 60s);
}

TEST_CASE("a job's end is any true condition, wherever it stands in the list") {
    const std::vector pods{pod("master", 0, ended(1, 9)), pod("worker", 0, ended(2, 9))};
    const Sighting done = see("Succeeded=True Failed=False Running=False", pods);
    CHECK(done.status.phase == JobStatus::Phase::ended);
    CHECK(done.status.run_time == 7s);
    CHECK(failure_of(done).empty());
    CHECK(see("Succeeded=False", pods).status.phase == JobStatus::Phase::running);
    CHECK_FALSE(failure_of(see("Failed=True Succeeded=True", pods)).empty());
    CHECK(see("Succeeded=True", {pods[1]}).status.logs_missing);
}

TEST_CASE("a failure is put down to its cause, not to the ranks that followed") {
    const auto cause = [](const Json& worker) {
        return failure_of(see("Failed=True", {pod("master", 0, ended(1, 9, 1)), worker}));
    };
    CHECK(cause(pod("worker", 0, ended(1, 5, 3))) ==
          "exit_code: pod worker-0 ended with exit code 3");
    CHECK(cause(pod("worker", 0, ended(1, 10, 137, "OOMKilled"))).starts_with("oom: pod worker-0"));
    Json evicted = pod("worker", 0, ended(1, 10, 143));
    evicted.make("/status/reason") = "Evicted";
    CHECK(cause(evicted).starts_with("lost: pod worker-0 was evicted"));
    CHECK(failure_of(see("Failed=True", {})).starts_with("lost"));
}

TEST_CASE("an indexed Job starts with its last pod too, and misses any that is gone") {
    const Json job = Json::parse(R"({"spec": {"parallelism": 2, "completions": 2},
      "status": {"conditions": [{"type": "Complete", "status": "True"}]}})");
    const Json early = pod("a", 0, ended(1, 14));
    const Json late = pod("b", 0, ended(12, 14));
    CHECK(sight(*find_kind("Job"), job, {&early, &late}, "", {}).status.run_time == 2s);
    CHECK(sight(*find_kind("Job"), job, {&late}, "", {}).status.logs_missing);
}

TEST_CASE("time runs on through restarts, and while a sidecar holds the job open") {
    Json looping = pod("master", 0, running(99));
    looping.make("/status/containerStatuses/0/restartCount") = 3;
    looping.make("/status/startTime") = at(10);
    CHECK(see("", {looping, pod("worker", 0, running(1))}).status.run_time == 90s);
    CHECK(see("", {pod("master", 0, ended(1, 2)), pod("worker", 0, ended(1, 2))}).status.run_time ==
          99s);
}

TEST_CASE("a job that succeeded has no value from a rank that crashed, or with rank 0 gone") {
    const auto result = [](const std::vector<Json>& pods, const Strings& texts) {
        Spec spec;
        spec.objective.reading = {"v={number}"};
        const JobStatus status = see("Succeeded=True", pods).status;
        std::vector<LogFindings> logs;
        for (const std::string& text : texts) {
            LogReader reader(spec);
            reader.feed(text);
            logs.push_back(reader.finish());
            logs.back().stream = status.streams.at(logs.size() - 1).name;
        }
        Trial trial{0, {}, false, {Run{}}};
        const std::size_t warnings = conclude(spec, status, logs, trial).size();
        const auto& failure = trial.run().failure;
        return failure
                   ? std::string(name_of(failure->reason))
                   : fmt::format("{} with {} warnings", trial.run().value.value_or(0), warnings);
    };
    const Json master = pod("master", 0, ended(1, 3));
    Json crashed = pod("worker", 0, ended(1, 7, 1));
    crashed.make("/status/phase") = "Failed";
    CHECK(result({master, crashed}, {"", "v=2"}) == "exit_code");
    CHECK(result({master, crashed}, {"v=1", "v=2"}) == "1 with 1 warnings");
    CHECK(result({pod("worker", 0, ended(1, 3))}, {"v=2"}) == "lost");
    CHECK(result({master}, {"v=1"}) == "1 with 0 warnings");
}

TEST_CASE("logs come in rank order, whatever the order of the list") {
    const Sighting sighting =
        see("", {pod("worker", 10, {}), pod("worker", 2, {}), pod("master", 0, {})});
    Strings names;
    std::ranges::transform(sighting.status.streams, std::back_inserter(names), &Stream::name);
    CHECK(names == Strings{"master-0", "worker-2", "worker-10"});
}
