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

TEST_CASE("a full quota is probed rarely, and freed quota is soon used completely") {
    QuotaLimiter limiter(1);
    Time now;
    limiter.on_rejection(30, now);
    int probes = 0;
    for (; now < Time(10min); now += 100ms) {
        limiter.advance(now, 100);
        if (limiter.limit() > 30) {
            CHECK(limiter.limit() == 31);
            limiter.on_rejection(30, now);
            ++probes;
        }
    }
    CHECK((probes >= 40 && probes < 90));
    for (; now < Time(10min + 45s); now += 100ms) {
        limiter.advance(now, 100);
    }
    CHECK(limiter.limit() >= 100);
}

TEST_CASE("the time budget counts time with any active job, and GPU-hours add up over all jobs") {
    Spec spec;
    BudgetTracker tracker(spec);
    tracker.add(gpu_run(100h, 101h, 4));
    tracker.add(gpu_run(0h, 1h, 4));
    tracker.add(gpu_run(30min, 90min, 4));
    const Run live = gpu_run(200h, {}, 4);
    const auto decision = [&](const Budget& budget) {
        spec.budget = budget;
        const auto [reason, exhausted] = tracker.check({&live}, Time(200h + 30min));
        return reason.empty() ? "goes on" : std::string(exhausted ? "cancels" : "starts none");
    };
    CHECK(decision({3h, {}, {}, {}}) == "cancels");
    CHECK(decision({3h + 59min, {}, {}, {}}) == "starts none");
    CHECK(decision({4h, {}, {}, {}}) == "goes on");
    CHECK(decision({{}, 14, {}, {}}) == "cancels");
    CHECK(decision({{}, 19.9, {}, {}}) == "starts none");
    CHECK(decision({{}, 20, {}, {}}) == "goes on");
}

TEST_CASE("an asynchronous suggestion is based on all results, or on all but the last") {
    const Spec spec = spec_from(R"(
job: {local: {command: 'run ${{ x }}'}}
parameters: {x: {type: float, low: 0, high: 1}}
objective: {regex: '{number}', direction: minimize}
)");
    for (const AsyncSampler::Mode mode :
         {AsyncSampler::Mode::on_demand, AsyncSampler::Mode::prefetch}) {
        AsyncSampler sampler(std::make_unique<Suggester>(spec, 3), mode, 100);
        History history;
        Time now;
        for (std::size_t number = 0; number < 12; ++number) {
            const History before = history;
            if (number > 0) {
                history.back().outcome = Observation::Outcome::complete;
                history.back().loss = history.back().point.values[0].second.number();
                sampler.tell(number - 1, history.back());
            }
            std::optional<AsyncSampler::Suggestion> answer;
            while (!(answer = sampler.try_ask(now += 1s))) {
                std::this_thread::yield();
            }
            const Point point = answer.value_or(AsyncSampler::Suggestion{}).point.value_or(Point{});
            const auto follows_from = [&](const History& known) {
                return point.key() == suggest(spec, 3, known).value_or(Point{}).key();
            };
            CHECK((follows_from(history) ||
                   (mode == AsyncSampler::Mode::prefetch && follows_from(before))));
            history.emplace_back().point = point;
            sampler.tell(number, history.back());
        }
    }
}
