#include "study/time_keeper.hpp"

#include "support/test.hpp"

namespace ztune {
namespace {

using namespace std::chrono_literals;

Run run_of(Duration time, std::optional<Reason> reason = {}) {
    Run run;
    run.state = reason ? State::failed : State::complete;
    run.failure = reason ? std::optional(Failure{*reason, ""}) : std::nullopt;
    run.started = Time();
    run.finished = Time() + time;
    return run;
}

TEST_CASE("a guess needs a complete trial, and narrows as more come") {
    TimeKeeper keeper;
    keeper.add(run_of(1s, Reason::exit_code));
    CHECK_FALSE(keeper.guess(24h));
    keeper.add(run_of(10min));
    CHECK(keeper.guess(24h) == 46min);
    CHECK_FALSE(keeper.guess(46min));
    keeper.add(run_of(2min));
    keeper.add(run_of(100h, Reason::lost));
    CHECK(keeper.guess(24h) == 31min);
    keeper.add(run_of(31min, Reason::timeout));
    CHECK(keeper.guess(24h) == 94min);
}

TEST_CASE("a script that asks for no time keeps within the queue's default") {
    TimeKeeper keeper;
    Run run = run_of(10min);
    run.booking.time = 30min;
    keeper.add(run);
    CHECK_FALSE(keeper.guess({}));
}

TEST_CASE("a guess whose job was dropped from the queue is not made again") {
    TimeKeeper keeper;
    keeper.add(run_of(10min));
    Run run = run_of(0min, Reason::lost);
    run.booking.time = 46min;
    run.booking.guessed = true;
    CHECK_FALSE(hit_guess(run, {})); // it had started
    run.started.reset();
    CHECK(hit_guess(run, {}));
    keeper.add(run);
    CHECK_FALSE(keeper.guess(24h));
    keeper.add(run_of(1h));
    CHECK(keeper.guess(24h) == 181min);
}

TEST_CASE("the spec's own timeout is no missed guess") {
    Run run = run_of(5min, Reason::timeout);
    CHECK_FALSE(hit_guess(run, {}));
    run.booking.guessed = true;
    CHECK(hit_guess(run, {}));
    CHECK(hit_guess(run, 1h));
    CHECK_FALSE(hit_guess(run, 5min));
}

} // namespace
} // namespace ztune
