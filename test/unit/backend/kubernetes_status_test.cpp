#include "backend/kubernetes/status.hpp"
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
        job.make("/status/conditions/-") = Json::object({{"type", parts[0]}, {"status", parts[1]}});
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

TEST_CASE("logs come in rank order, whatever the order of the list") {
    const Sighting sighting =
        see("", {pod("worker", 10, {}), pod("worker", 2, {}), pod("master", 0, {})});
    Strings names;
    std::ranges::transform(sighting.status.streams, std::back_inserter(names), &Stream::name);
    CHECK(names == Strings{"master-0", "worker-2", "worker-10"});
}
