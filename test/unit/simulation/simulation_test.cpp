#include "simulation/schedule.hpp"
#include "support/test.hpp"

using namespace ztune;
using namespace ztune::simulation;

namespace {

int int_from_env(const char* name, int fallback) {
    const char* const text = std::getenv(name);
    return text != nullptr ? std::stoi(text) : fallback;
}

} // namespace

TEST_CASE("no schedule of faults loses a result, runs a trial twice or leaks a job",
          "[schedules]") {
    const int first = int_from_env("ZTUNE_FIRST_SCHEDULE", 0);
    const int count = int_from_env("ZTUNE_SCHEDULES", 3000);
    FaultCounts counts;
    for (int seed = first, violations = 0; seed < first + count && violations < 5; ++seed) {
        // Every third seed runs a second time, on a managed service.
        for (const bool managed : seed % 3 == 0 ? std::vector{false, true} : std::vector{false}) {
            const SimulationResult outcome =
                simulate({seed, 0.25 * (1 + (seed % 8)), -1, InjectedBug::none, managed}, counts);
            CAPTURE(seed, managed, outcome.violation, outcome.state_dump);
            CHECK(outcome.violation.empty());
            violations += outcome.violation.empty() ? 0 : 1;
        }
    }
    if (count >= 1000) {
        CHECK(counts.size() == 22); // Every kind of fault was injected.
    }
    if (std::getenv("ZTUNE_SCHEDULES") != nullptr) {
        for (const auto& [what, times] : counts) {
            fmt::print("{:>9} {}\n", times, what);
        }
    }
}

TEST_CASE("a study survives a crash at each one of its writes and calls") {
    FaultCounts counts;
    for (int seed = 0; seed < 3; ++seed) {
        Schedule schedule{seed, 0};
        schedule.managed_service = seed == 2;
        const long points = simulate(schedule, counts).crash_points;
        REQUIRE(points > 100);
        for (long point = 0; point < points; ++point) {
            schedule.crash_at = point;
            const SimulationResult outcome = simulate(schedule, counts);
            CAPTURE(seed, point, outcome.violation, outcome.state_dump);
            REQUIRE(outcome.violation.empty());
        }
    }
}

TEST_CASE("the simulation notices each injected bug") {
    for (const auto& [bug, invariant] : std::vector<std::pair<InjectedBug, std::string>>{
             {InjectedBug::deletes_before_recording,
              "a result is stored before its job is removed"},
             {InjectedBug::forgets_to_delete, "no job is left"},
             {InjectedBug::treats_outage_as_loss, "a healthy job is never given up"},
             {InjectedBug::trusts_stale_status, "the result is the job's"},
             {InjectedBug::reads_logs_twice, "the saved log is the job's"},
             {InjectedBug::takes_a_copy_for_the_original, "a study touches only its own jobs"},
             {InjectedBug::reuses_names, "a study touches only its own jobs"},
             {InjectedBug::syncs_logs_too_soon, "a log line that arrives late corrects the value"},
             {InjectedBug::spares_duplicates, "no duplicate job is left running"}}) {
        const bool managed =
            bug == InjectedBug::syncs_logs_too_soon || bug == InjectedBug::spares_duplicates;
        FaultCounts counts;
        Strings violations;
        for (int seed = 0; seed < 300 && !has(violations, invariant); ++seed) {
            violations.push_back(simulate({seed, 1, -1, bug, managed}, counts).violation);
        }
        CAPTURE(invariant);
        CHECK(has(violations, invariant));
    }
}
