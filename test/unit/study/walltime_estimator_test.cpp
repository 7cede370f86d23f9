#include "study/walltime_estimator.hpp"

#include "support/test.hpp"

namespace ztune {
namespace {

using namespace std::chrono_literals;

Run timed_run(Duration time, std::optional<FailureReason> reason = {}) {
    Run run;
    run.state = reason ? RunState::failed : RunState::complete;
    run.failure = reason ? std::optional(Failure{*reason, ""}) : std::nullopt;
    run.started = Time();
    run.finished = Time() + time;
    return run;
}

TEST_CASE("a guess needs a complete trial, and narrows as more come") {
    WalltimeEstimator keeper;
    keeper.add(timed_run(1s, FailureReason::exit_code));
    CHECK_FALSE(keeper.estimate(24h));
    keeper.add(timed_run(10min));
    CHECK(keeper.estimate(24h) == 46min);
    CHECK_FALSE(keeper.estimate(46min));
    keeper.add(timed_run(2min));
    keeper.add(timed_run(100h, FailureReason::lost));
    CHECK(keeper.estimate(24h) == 31min);
    keeper.add(timed_run(31min, FailureReason::timeout));
    CHECK(keeper.estimate(24h) == 94min);
}

TEST_CASE("a script that asks for no time keeps within the queue's default") {
    WalltimeEstimator keeper;
    Run run = timed_run(10min);
    run.resources.time = 30min;
    keeper.add(run);
    CHECK_FALSE(keeper.estimate({}));
}

TEST_CASE("a guess whose job was dropped from the queue is not made again") {
    WalltimeEstimator keeper;
    keeper.add(timed_run(10min));
    Run run = timed_run(0min, FailureReason::lost);
    run.resources.time = 46min;
    run.resources.estimated = true;
    CHECK_FALSE(failed_by_estimate(run, {})); // it had started
    run.started.reset();
    CHECK(failed_by_estimate(run, {}));
    keeper.add(run);
    CHECK_FALSE(keeper.estimate(24h));
    keeper.add(timed_run(1h));
    CHECK(keeper.estimate(24h) == 181min);
}

TEST_CASE("the spec's own timeout is no missed guess") {
    Run run = timed_run(5min, FailureReason::timeout);
    CHECK_FALSE(failed_by_estimate(run, {}));
    run.resources.estimated = true;
    CHECK(failed_by_estimate(run, {}));
    CHECK(failed_by_estimate(run, 1h));
    CHECK_FALSE(failed_by_estimate(run, 5min));
}

} // namespace
} // namespace ztune
