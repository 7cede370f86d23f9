#include "study/run/walltime_estimator.hpp"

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

TEST_CASE("an estimate needs a complete trial, and its margin shrinks with more trials") {
    WalltimeEstimator estimator;
    estimator.add(timed_run(1s, FailureReason::exit_code));
    CHECK_FALSE(estimator.estimate(24h));
    estimator.add(timed_run(10min));
    CHECK(estimator.estimate(24h) == 46min);
    CHECK_FALSE(estimator.estimate(46min));
    estimator.add(timed_run(2min));
    estimator.add(timed_run(100h, FailureReason::lost));
    CHECK(estimator.estimate(24h) == 31min);
    estimator.add(timed_run(31min, FailureReason::timeout));
    CHECK(estimator.estimate(24h) == 94min);
}

TEST_CASE("a script that asks for no time keeps within the queue's default") {
    WalltimeEstimator estimator;
    Run run = timed_run(10min);
    run.resources.time = 30min;
    estimator.add(run);
    CHECK_FALSE(estimator.estimate({}));
}

TEST_CASE("an estimate whose job was dropped from the queue is not used again") {
    WalltimeEstimator estimator;
    estimator.add(timed_run(10min));
    Run run = timed_run(0min, FailureReason::lost);
    run.resources.time = 46min;
    run.resources.estimated = true;
    CHECK_FALSE(failed_by_estimate(run, {})); // The job had started.
    run.started.reset();
    CHECK(failed_by_estimate(run, {}));
    estimator.add(run);
    CHECK_FALSE(estimator.estimate(24h));
    estimator.add(timed_run(1h));
    CHECK(estimator.estimate(24h) == 181min);
}

TEST_CASE("reaching the spec's timeout does not count as a wrong estimate") {
    Run run = timed_run(5min, FailureReason::timeout);
    CHECK_FALSE(failed_by_estimate(run, {}));
    run.resources.estimated = true;
    CHECK(failed_by_estimate(run, {}));
    CHECK(failed_by_estimate(run, 1h));
    CHECK_FALSE(failed_by_estimate(run, 5min));
}

} // namespace
} // namespace ztune
