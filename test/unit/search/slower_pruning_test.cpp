#include "search/encoded_trial.hpp"
#include "search/pruners/pruner.hpp"
#include "search/search_helpers.hpp"

using namespace ztune;

namespace {

constexpr auto duration_objective = "source: duration, direction: minimize";
constexpr auto printed_objective = "regex: 'took (.*)', direction: minimize";
constexpr auto local_job = "{local: {command: 'run ${{ batch }} ${{ compile }}'}}";

Spec timed_spec(const std::string& objective, const std::string& more = "stop_early: slower",
                const std::string& job = local_job) {
    return spec_from(
        "job: " + job + "\nobjective: {" + objective +
        "}\nparameters: {batch: {type: int, low: 1, high: 64}, compile: {type: bool}}\n" + more);
}

Point point_at(int batch, bool compile = false) {
    Point point;
    point.set("batch", Value::from_integer(batch));
    point.set("compile", Value::from_bool(compile));
    return point;
}

Observation timed_trial(double loss, double seconds, Outcome outcome = Outcome::complete,
                        int batch = 8) {
    return {point_at(batch), outcome, loss, {}, {}, seconds};
}

/// Returns -1 if there is no limit.
double limit_for(const Spec& spec, const History& history, const Point& point = point_at(8)) {
    return make_pruner(spec)->time_limit(history, point).value_or(-1);
}

} // namespace

TEST_CASE("slower allows the best time of the trials that can win") {
    const History history{timed_trial(30, 30), timed_trial(20, 20),
                          timed_trial(5, 5, Outcome::out_of_bounds),
                          timed_trial(0, 1, Outcome::failed), timed_trial(24, 24)};
    CHECK(limit_for(timed_spec(duration_objective), history) == 20);
    CHECK(limit_for(timed_spec(duration_objective), {timed_trial(0, 1, Outcome::failed)}) == -1);
    CHECK(limit_for(timed_spec(duration_objective, ""), history) == -1);
    CHECK(limit_for(timed_spec(duration_objective, "stop_early: {rule: slower, margin: 0.25}"),
                    history) == 25);
    CHECK(limit_for(timed_spec(duration_objective, "stop_early: slower\nconfirm: 2"), history) ==
          30);
    CHECK(limit_for(timed_spec(duration_objective, "stop_early: slower\nconstraints: [batch > 4]"),
                    {timed_trial(30, 30), timed_trial(9, 9, Outcome::complete, 2)}) == 30);
    CHECK(limit_for(timed_spec(duration_objective, "stop_early: {rule: slower, margin: 0.01}",
                               "{kubernetes: {file: f}}"),
                    history) == 21);
}

TEST_CASE("slower follows the objective's expression, where a longer time is never better") {
    const auto limit = [](const std::string& value, int batch) {
        return limit_for(timed_spec("source: duration, direction: maximize, value: '" + value + "'",
                                    "stop_early: slower\nmetrics: {n: {regex: 'n (.*)'}}"),
                         {timed_trial(-400, 20)}, point_at(batch));
    };
    CHECK(std::abs(limit("batch * 1000 / reading", 8) - 20) < 1e-6);
    CHECK(std::abs(limit("batch * 1000 / reading", 32) - 80) < 1e-6);
    for (const std::string value :
         {"n / reading", "batch * reading", "500 - (reading - 30) ** 2", "500 + 1 / reading"}) {
        CHECK(limit(value, 8) == -1);
    }
}

TEST_CASE("slower uses a printed time only if the run times agree with it") {
    const Spec spec = timed_spec(printed_objective);
    const History whole{timed_trial(60'000, 60.5), timed_trial(40'000, 40.4)};
    CHECK(limit_for(spec, whole) > 40.5);
    CHECK(limit_for(spec, whole) < 43);
    CHECK(limit_for(spec, whole, point_at(8, true)) == -1);
    CHECK(limit_for(spec, {whole[0]}) == -1);

    const History part{timed_trial(0.5, 150), timed_trial(0.2, 120.2), timed_trial(0.9, 189.9),
                       timed_trial(0.7, 170.1), timed_trial(0.3, 130)};
    CHECK(limit_for(spec, part) > 120.2);
    CHECK(limit_for(spec, part) < 130);
    CHECK(limit_for(spec, {timed_trial(1, 90), timed_trial(2, 70), timed_trial(3, 50),
                           timed_trial(4, 30)}) == -1);
    CHECK(limit_for(spec, {timed_trial(1, 50), timed_trial(2, 90), timed_trial(3, 40),
                           timed_trial(4, 95)}) == -1);
    CHECK(limit_for(spec, History(5, timed_trial(7, 50))) == -1);
}

TEST_CASE("slower saves time and stops no winner, whatever part of a job is timed") {
    const Spec spec = timed_spec(printed_objective);
    double spent = 0;
    double whole = 0;
    for (int seed = 0; seed < 60; ++seed) {
        Random random(seed, 0);
        const double unit = std::pow(10, seed % 4);
        const double setup = 5.0 * (seed % 3);
        History history;
        for (int trial = 0; trial < 30; ++trial) {
            const double work = 20 * std::exp(2 * random.uniform());
            const double seconds = work + (setup * (1 + (0.1 * random.normal()))) + 0.1;
            const double limit =
                make_pruner(spec)->time_limit(history, point_at(8)).value_or(HUGE_VAL);
            REQUIRE((seconds <= limit || work * unit > best_loss(history)));
            history.push_back(seconds <= limit ? timed_trial(work * unit, seconds)
                                               : timed_trial(0, limit, Outcome::pruned));
            spent += history.back().seconds;
            whole += seconds;
        }
    }
    CHECK(spent < 0.7 * whole);
}

TEST_CASE("a trial that was too slow counts as worse than the time it was stopped at") {
    const Spec spec = timed_spec(duration_objective);
    const auto estimates = predict_pruned_losses(
        EncodedSpace(spec), {timed_trial(30, 30), timed_trial(0, 45, Outcome::pruned),
                             timed_trial(10, 10), timed_trial(0, 10, Outcome::pruned)});
    CHECK(estimates.at(1).loss > 45);
    CHECK(estimates.at(3).loss > 10);
    CHECK(estimates.at(3).loss < 30);
}
