#include "search/curves.hpp"
#include "search/encoded_trial.hpp"
#include "search/pruners/pruner.hpp"
#include "search/search_helpers.hpp"

using namespace ztune;

namespace {

Spec rule_spec(const std::string& rule, const std::string& sampler = "random",
               const std::string& direction = "minimize", const std::string& more = "") {
    return spec_from(
        "job: {kubernetes: {file: f}}\nobjective: {regex: 'loss (.*)', direction: " + direction +
        "}\nparameters: {x: {type: float, low: 0, high: 1}, y: {type: float, low: 0, "
        "high: 1}}\ntrials: 40\nsampler: " +
        sampler + "\nstop_early: " + rule + "\n" + more);
}

/// Returns a trial with a constant loss.
Observation flat_trial(Outcome outcome, double loss, std::int64_t steps = 12) {
    Observation observation{{}, outcome, loss, {}};
    for (std::int64_t step = 1; step <= steps; ++step) {
        observation.curve.push_back({step, loss});
    }
    return observation;
}

History complete_history(const std::vector<double>& losses) {
    History history;
    for (const double loss : losses) {
        history.push_back(flat_trial(Outcome::complete, loss));
    }
    return history;
}

std::string prune_reason(const Spec& spec, History history, double loss, std::int64_t steps,
                         std::int64_t judged = 0) {
    history.push_back(flat_trial(Outcome::pending, loss, steps));
    return make_pruner(spec)->reason_to_prune(history, history.size() - 1, judged);
}

/// Runs a study whose trials have 27 steps. A trial fails if its last loss is NaN.
template <typename Loss> History run_pruned_study(const Spec& spec, int seed, Loss loss) {
    History history;
    Suggester suggester(spec, seed);
    for (std::size_t trial = 0; std::cmp_less(trial, spec.trials); ++trial) {
        Observation& observation = history.emplace_back();
        observation.point = suggester.ask().value_or(Point());
        for (std::int64_t step = 0; step < 27 && observation.outcome == Outcome::pending;) {
            const std::int64_t judged = std::exchange(step, spec.stop_early.next_report_step(step));
            observation.loss = loss(number_at(observation.point, "x"),
                                    number_at(observation.point, "y"), static_cast<double>(step));
            observation.curve.push_back({step, observation.loss});
            if (!make_pruner(spec)->reason_to_prune(history, trial, judged).empty()) {
                observation.outcome = Outcome::pruned;
            }
        }
        if (observation.outcome == Outcome::pending) {
            observation.outcome =
                std::isnan(observation.loss) ? Outcome::failed : Outcome::complete;
        }
        suggester.tell(trial, observation);
    }
    return history;
}

double quadratic_loss(double x, double y) {
    return std::pow(x - 0.2, 2) + std::pow(y - 0.8, 2);
}

} // namespace

TEST_CASE("asha keeps the best third at each rung, and judges a rung once") {
    const Spec spec = rule_spec("asha");
    const History peers = complete_history({1, 2, 3, 4, 5});
    CHECK(prune_reason(spec, peers, 1.5, 1).empty());
    CHECK(prune_reason(spec, peers, 2, 1).empty());
    CHECK(prune_reason(spec, peers, 2.5, 1) ==
          "2.5 at reading 1 ranks 3 of 6, outside the best 1/3");
    CHECK(prune_reason(spec, peers, 2.5, 2, 1).empty());
    CHECK(prune_reason(spec, peers, 2.5, 8, 3).empty());
    CHECK(contains(prune_reason(spec, peers, 2.5, 8), "at reading 3 "));
    CHECK(prune_reason(rule_spec("{rule: asha, factor: 2}"), peers, 2.5, 1).empty());
    CHECK(prune_reason(rule_spec("{rule: asha, start: 4}"), peers, 9, 3).empty());
    CHECK(
        contains(prune_reason(rule_spec("{rule: asha, start: 4}"), peers, 9, 4), "at reading 4 "));
    CHECK(prune_reason(rule_spec("none"), peers, 9, 3).empty());
}

TEST_CASE("median needs enough peers, and its message uses the objective's direction") {
    const Spec spec = rule_spec("median", "random", "maximize");
    const History peers = complete_history({-5, -4, -3, -2, -1});
    CHECK(prune_reason(spec, peers, -3, 2).empty());
    CHECK(prune_reason(spec, peers, -2.5, 2) == "2.5 at reading 2 is worse than the median, 3");
    CHECK(prune_reason(spec, complete_history({-5, -4, -3, -2}), 0, 2).empty());
    History uneven = complete_history({-5, -4, -3, -2});
    uneven.push_back(flat_trial(Outcome::pruned, -1, 2));
    CHECK(contains(prune_reason(spec, uneven, 0, 5), "at reading 2 "));
}

TEST_CASE("a tied trial continues, a diverged one ranks last, and one near its end may finish") {
    for (const std::string rule : {"asha", "median"}) {
        const Spec spec = rule_spec(rule);
        const History peers = complete_history({1, 1, 1, 1, 1, 1});
        CHECK(prune_reason(spec, peers, 1, 3).empty());
        CHECK(prune_reason(spec, peers, std::nan(""), 3) == "its value at reading 3 is not finite");
        CHECK(!prune_reason(spec, peers, -HUGE_VAL, 3).empty());
        CHECK(!prune_reason(spec, peers, 2, 9).empty());
        CHECK(prune_reason(spec, peers, 2, 10).empty());
    }
}

TEST_CASE("trials that cannot win do not count as peers") {
    for (const Outcome outcome : {Outcome::failed, Outcome::out_of_bounds, Outcome::unknown}) {
        History peers = complete_history({5, 7, 7, 7, 7});
        peers.insert(peers.end(), 9, flat_trial(outcome, 1));
        CHECK(prune_reason(rule_spec("asha"), peers, 6, 3).empty());
        CHECK(prune_reason(rule_spec("median"), peers, 6, 3).empty());
    }
}

TEST_CASE("before a trial is complete, one is stopped only if enough others are ahead") {
    const Spec spec = rule_spec("asha");
    const Observation running = flat_trial(Outcome::pending, 1, 4);
    CHECK(!prune_reason(spec, History(2, running), 2, 3).empty());
    CHECK(prune_reason(spec, History(1, running), 2, 3).empty());
    History last(37, flat_trial(Outcome::failed, 0, 0));
    last.insert(last.end(), 2, running);
    CHECK(prune_reason(spec, last, 2, 3).empty());
    CHECK_FALSE(prune_reason(spec, History(39, running), 2, 3).empty());
    CHECK(prune_reason(spec, History(5, flat_trial(Outcome::pruned, 1, 4)), 2, 3).empty());
    CHECK(prune_reason(
              rule_spec("asha", "random", "minimize", "metrics: {m: {regex: 'm (.*)', max: 1}}"),
              History(2, running), 2, 3)
              .empty());
}

TEST_CASE("an adaptive sampler has at most a tenth of its trials pruned before one is complete") {
    const auto after = [](std::size_t pruned, const std::string& sampler) {
        History history(pruned, flat_trial(Outcome::pruned, 1.5, 1));
        history.insert(history.end(), 2, flat_trial(Outcome::pending, 1, 4));
        return prune_reason(rule_spec("asha", sampler), history, 2, 3);
    };
    CHECK_FALSE(after(3, "gp").empty());
    CHECK(after(4, "gp").empty());
    CHECK_FALSE(after(4, "random").empty());
}

TEST_CASE("a slow starter continues if earlier slow starters finished best") {
    History peers = complete_history({1, 2, 3, 4, 5});
    CHECK(!prune_reason(rule_spec("asha"), peers, 5.5, 1).empty());
    for (Observation& observation : peers) {
        observation.loss = 0.5 - (observation.loss / 10);
    }
    CHECK(prune_reason(rule_spec("asha"), peers, 5.5, 1).empty());
}

TEST_CASE("a loss is smoothed over the last quarter of the steps") {
    const Curve curve{{5, 100}, {6, 3}, {7, std::nan("")}, {8, 1}};
    CHECK(smoothed_loss(curve, 8) == 2);
    CHECK(smoothed_loss(curve, 7) == HUGE_VAL);
    CHECK(!smoothed_loss(curve, 4));
    CHECK(!smoothed_loss(curve, 9));
}

TEST_CASE("asha runs at most half of the steps, and the samplers learn from what it stops") {
    const auto mean_best = [](const std::string& sampler) {
        constexpr int seeds = 6;
        double total = 0;
        for (int seed = 0; seed < seeds; ++seed) {
            Random noise(seed, 0);
            const History history = run_pruned_study(
                rule_spec("asha", sampler), seed, [&](double x, double y, double step) {
                    return quadratic_loss(x, y) + std::exp(-step * (0.3 + (0.2 * x))) +
                           (0.001 * noise.normal());
                });
            std::int64_t steps = 0;
            for (const Observation& observation : history) {
                steps += last_step(observation.curve);
            }
            CHECK(steps <= 40 * 27 / 2);
            CHECK(distinct_points(history) == 40);
            total += std::max(best_loss(history), 0.0) / seeds;
        }
        return total;
    };
    const double random = mean_best("random");
    CHECK(mean_best("gp") < random / 4);
    CHECK(mean_best("tpe") < random / 2);
}

TEST_CASE("a study has a complete trial even where the fast starters all diverge") {
    for (int seed = 0; seed < 20; ++seed) {
        const History history = run_pruned_study(
            rule_spec(seed % 2 == 0 ? "asha" : "median"), seed, [](double x, double, double step) {
                return x > 0.2 && step > 20 ? std::nan("") : (1 - x) / step;
            });
        CHECK(std::isfinite(best_loss(history)));
    }
}

TEST_CASE("a pruned trial's predicted loss follows its curve, and is never the best") {
    const Spec spec = rule_spec("asha");
    History history = complete_history({1, 2, 3});
    for (const double loss : {0.0, 2.5, 6.0, std::nan("")}) {
        history.push_back(flat_trial(Outcome::pruned, loss, 3));
    }
    const auto estimates = predict_pruned_losses(EncodedSpace(spec), history);
    REQUIRE(estimates.size() == 4);
    CHECK(estimates.at(3).loss > 1);
    CHECK(std::abs(estimates.at(4).loss - 2.5) < 0.1);
    CHECK(estimates.at(5).loss > 5);
    CHECK(estimates.at(6).loss == HUGE_VAL);
    CHECK(predict_pruned_losses(EncodedSpace(spec), {flat_trial(Outcome::pruned, 1, 3)}).empty());
}

TEST_CASE("a trial that was pruned after three times the best run time counts as that slow") {
    const Spec spec = rule_spec("slower");
    const History history{{{}, Outcome::complete, 100, {}, {}, 10},
                          {{}, Outcome::pruned, 0, {}, {}, 30},
                          {{}, Outcome::pruned, 0, {}, {}, 5}};
    const auto estimates = predict_pruned_losses(EncodedSpace(spec), history);
    CHECK(estimates.at(1).loss == Approx(360));
    CHECK(estimates.at(2).loss == Approx(120));
}

TEST_CASE("trials that log at different intervals are compared at the same step") {
    const auto logged = [](Outcome outcome, double offset, std::int64_t interval,
                           std::int64_t last) {
        Observation observation{{}, outcome, 0, {}};
        for (std::int64_t step = interval; step <= last; step += interval) {
            observation.loss = offset + (1000 / static_cast<double>(step));
            observation.curve.push_back({step, observation.loss});
        }
        return observation;
    };
    for (const std::string rule : {"median", "asha"}) {
        Spec spec = rule_spec(rule);
        spec.objective.pattern = MetricPattern{R"(step (?<step>\d+) loss (.*))"};
        for (const auto& [own, others] :
             {std::pair(7, 100), std::pair(100, 7), std::pair(30, 50)}) {
            const auto first_reason = [&, interval = own, theirs = others](double offset) {
                History history(7, logged(Outcome::complete, 1, theirs, 2000));
                std::string reason;
                for (std::int64_t step = interval; step < 1000 && reason.empty();
                     step += interval) {
                    history.back() = logged(Outcome::pending, offset, interval, step);
                    reason = make_pruner(spec)->reason_to_prune(history, history.size() - 1,
                                                                step - interval);
                }
                return reason;
            };
            CAPTURE(rule, own, others);
            CHECK(first_reason(0.9).empty());
            check_contains(first_reason(3), " at step ");
        }
    }
}

TEST_CASE("every pruner stops a hopeless trial, but neither the first trial nor the best one") {
    for (const std::string rule : {"median", "asha", "slower"}) {
        CAPTURE(rule);
        const Spec spec = rule_spec(rule);
        const auto pruner = make_pruner(spec);
        // A trial's loss is its run time, so that rules of both kinds can judge it.
        const auto stops = [&](History history, double loss) {
            for (Observation& observation : history) {
                observation.seconds = observation.loss;
            }
            history.push_back(flat_trial(Outcome::pending, loss, 3));
            const auto limit = pruner->time_limit(history, {});
            CHECK((!limit || pruner->limits_run_time()));
            return loss > limit.value_or(HUGE_VAL) ||
                   !pruner->reason_to_prune(history, history.size() - 1, 0).empty();
        };
        const History peers = complete_history({10, 20, 30, 40, 50});
        CHECK(stops(peers, 500));
        CHECK_FALSE(stops(peers, 10));
        CHECK_FALSE(stops(peers, 5));
        CHECK_FALSE(stops({}, 500));
        CHECK_FALSE(stops(History(5, flat_trial(Outcome::failed, 1)), 500));
    }
}
