#include "study/async_sampler.hpp"
#include "study/budget_tracker.hpp"
#include "study/quota_limiter.hpp"
#include "support/test.hpp"

using namespace ztune;
using namespace std::chrono_literals;

namespace {

Run gpu_run(Duration from, std::optional<Duration> until, int gpus) {
    Run run;
    run.submitted = Time(from);
    run.started = run.submitted;
    run.finished = until ? std::optional(Time(*until)) : std::nullopt;
    run.state = until ? RunState::complete : RunState::running;
    run.gpus = gpus;
    return run;
}

} // namespace

TEST_CASE("a full quota is tried rarely, and room that comes is soon all used") {
    QuotaLimiter throttle(1);
    Time now;
    throttle.on_rejection(30, now);
    int probes = 0;
    for (; now < Time(10min); now += 100ms) {
        throttle.advance(now, 100);
        if (throttle.limit() > 30) {
            CHECK(throttle.limit() == 31);
            throttle.on_rejection(30, now);
            ++probes;
        }
    }
    CHECK((probes >= 40 && probes < 90));
    for (; now < Time(10min + 45s); now += 100ms) {
        throttle.advance(now, 100);
    }
    CHECK(throttle.limit() >= 100);
}

TEST_CASE("a study's time is that in which it had a job, and its GPU-hours those of all jobs") {
    Spec spec;
    BudgetTracker spending(spec);
    spending.add(gpu_run(100h, 101h, 4));
    spending.add(gpu_run(0h, 1h, 4));
    spending.add(gpu_run(30min, 90min, 4));
    const Run live = gpu_run(200h, {}, 4);
    const auto verdict = [&](const Budget& budget) {
        spec.budget = budget;
        const auto [reason, spent] = spending.check({&live}, Time(200h + 30min));
        return reason.empty() ? "goes on" : std::string(spent ? "cancels" : "starts none");
    };
    CHECK(verdict({3h, {}, {}, {}}) == "cancels");
    CHECK(verdict({3h + 59min, {}, {}, {}}) == "starts none");
    CHECK(verdict({4h, {}, {}, {}}) == "goes on");
    CHECK(verdict({{}, 14, {}, {}}) == "cancels");
    CHECK(verdict({{}, 19.9, {}, {}}) == "starts none");
    CHECK(verdict({{}, 20, {}, {}}) == "goes on");
}

TEST_CASE("a point from the scout's thread is the sampler's, or one from before the last result") {
    const Spec spec = spec_from(R"(
job: {local: {command: 'run ${{ x }}'}}
parameters: {x: {type: float, low: 0, high: 1}}
objective: {regex: '{number}', direction: minimize}
)");
    for (const AsyncSampler::Mode mode :
         {AsyncSampler::Mode::on_demand, AsyncSampler::Mode::prefetch}) {
        AsyncSampler scout(std::make_unique<Suggester>(spec, 3), mode, 100);
        History history;
        Time now;
        for (std::size_t number = 0; number < 12; ++number) {
            const History before = history;
            if (number > 0) {
                history.back().outcome = Observation::Outcome::complete;
                history.back().loss = history.back().point.values[0].second.number();
                scout.tell(number - 1, history.back());
            }
            std::optional<AsyncSampler::Suggestion> answer;
            while (!(answer = scout.try_ask(now += 1s))) {
                std::this_thread::yield();
            }
            const Point point = answer.value_or(AsyncSampler::Suggestion{}).point.value_or(Point{});
            const auto follows_from = [&](const History& known) {
                return point.key() == suggest(spec, 3, known).value_or(Point{}).key();
            };
            CHECK((follows_from(history) ||
                   (mode == AsyncSampler::Mode::prefetch && follows_from(before))));
            history.emplace_back().point = point;
            scout.tell(number, history.back());
        }
    }
}
