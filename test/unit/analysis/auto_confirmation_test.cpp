#include "analysis/confirmation/confirmation.hpp"
#include "search/encoded_space.hpp"
#include "support/test.hpp"

#include <functional>

using namespace ztune;

namespace {

/// Returns the value of a job at x in [0, 1]. `number` counts the study's jobs.
using SimulatedObjective = std::function<double(double x, int number, Random& random)>;

struct Rates {
    /// The fraction of the studies that reported a significant gain.
    double claimed = 0;
    double mean_extra_jobs = 0;
};

Run complete_run(int repeat, double value) {
    Run run;
    run.repeat = repeat;
    run.state = RunState::complete;
    run.value = value;
    return run;
}

/// Runs studies of random points, whose baseline is at x = 0.
Rates measure_rates(const SimulatedObjective& job, int trial_count = 20) {
    constexpr int studies = 1000;
    const Spec spec = spec_from("job: {kubernetes: {file: f}}\n"
                                "objective: {source: duration, direction: minimize}\n"
                                "parameters: {x: {type: float, low: 0, high: 1, default: 0}}");
    const EncodedSpace space(spec);
    Random random(1, 0);
    Rates rates;
    for (int study = 0; study < studies; ++study) {
        std::vector<Trial> trials;
        int jobs = 0;
        const auto run = [&](Trial& trial, int repeat) {
            const double x = trial.point.values.at(0).second.number();
            trial.runs.push_back(complete_run(repeat, job(x, jobs++, random)));
        };
        for (int number = 0; number < trial_count; ++number) {
            const Point point = space.decode({number == 0 ? 0 : random.uniform()});
            run(trials.emplace_back(Trial{number, point, number == 0, {}}), 0);
        }
        Confirmation state = confirmation_state(spec, trial_pointers(trials));
        while (const auto next = state.next) {
            run(trials.at(static_cast<std::size_t>(next->trial)), next->repeat);
            state = confirmation_state(spec, trial_pointers(trials));
        }
        const Gain gain = state.gain.value_or(Gain{});
        REQUIRE(jobs - trial_count <= std::min(trial_count, 8));
        REQUIRE((!gain.interval || gain.significant == (gain.interval->first > 0)));
        rates.claimed += gain.significant ? 1.0 / studies : 0;
        rates.mean_extra_jobs += static_cast<double>(jobs - trial_count) / studies;
    }
    return rates;
}

double noisy(double mean, double share, Random& random) {
    return mean * (1 + (share * random.normal()));
}

} // namespace

TEST_CASE("confirm: auto seldom mistakes noise for a gain") {
    const std::map<std::string, SimulatedObjective> jobs{
        {"normal", [](double, int, Random& random) { return noisy(100, 0.05, random); }},
        {"spikes",
         [](double, int, Random& random) {
             return noisy(random.below(10) == 0 ? 150 : 100, 0.02, random);
         }},
        {"a slow node",
         [](double, int, Random& random) {
             return noisy(random.below(2) == 0 ? 130 : 100, 0.01, random);
         }},
        {"drift",
         [](double, int number, Random& random) { return noisy(100 - number, 0.01, random); }},
        {"a cold start",
         [](double, int number, Random& random) {
             return noisy(number == 0 ? 300 : 100, 0.02, random);
         }},
        {"whole seconds",
         [](double, int, Random& random) { return std::round(noisy(10, 0.05, random)); }},
        {"the default is among the best",
         [](double x, int, Random& random) { return noisy(x < 0.5 ? 100 : 200, 0.05, random); }},
    };
    for (const auto& [name, job] : jobs) {
        for (const int trials : {3, 20}) {
            const Rates rates = measure_rates(job, trials);
            CAPTURE(name, trials, rates.mean_extra_jobs);
            // Three trials are too few to show that there are fast and slow nodes.
            CHECK(rates.claimed <= (name == "a slow node" && trials == 3 ? 0.125 : 0.05));
        }
    }
}

TEST_CASE("confirm: auto proves a clear gain with few jobs") {
    const Rates slope = measure_rates(
        [](double x, int, Random& random) { return noisy(100 - (20 * x), 0.03, random); });
    CHECK(slope.claimed > 0.95);
    CHECK(slope.mean_extra_jobs < 3);

    const Rates exact = measure_rates([](double x, int, Random&) { return 100 - x; });
    CHECK(exact.claimed > 0.999);
    CHECK(exact.mean_extra_jobs < 2.001);

    const Rates cold_start = measure_rates([](double x, int number, Random& random) {
        return noisy(number == 0 ? 300 : 100 - (20 * x), 0.03, random);
    });
    CHECK(cold_start.claimed > 0.9);
}
