#include "search/estimate.hpp"
#include "search/stopping.hpp"
#include "search/studies.hpp"

using namespace ztune;

namespace {

using Outcome = Observation::Outcome;

constexpr auto duration = "source: duration, direction: minimize";
constexpr auto printed = "regex: 'took (.*)', direction: minimize";
constexpr auto local = "{local: {command: 'run ${{ batch }} ${{ compile }}'}}";

Spec timed_spec(const std::string& objective, const std::string& more = "stop_early: slower",
                const std::string& job = local) {
    return spec_from(
        "job: " + job + "\nobjective: {" + objective +
        "}\nparameters: {batch: {type: int, low: 1, high: 64}, compile: {type: bool}}\n" + more);
}

Point at(int batch, bool compile = false) {
    Point point;
    point.set("batch", Value::of_integer(batch));
    point.set("compile", Value::of_boolean(compile));
    return point;
}

Observation ran(double loss, double seconds, Outcome outcome = Outcome::measured, int batch = 8) {
    return {at(batch), outcome, loss, {}, {}, seconds};
}

/// -1 for no limit.
double allowed(const Spec& spec, const History& history, const Point& point = at(8)) {
    return time_allowed(spec, history, point).value_or(-1);
}

} // namespace

TEST_CASE("slower allows the best time of the trials that can win") {
    const History history{ran(30, 30), ran(20, 20), ran(5, 5, Outcome::out_of_bounds),
                          ran(0, 1, Outcome::bad), ran(24, 24)};
    CHECK(allowed(timed_spec(duration), history) == 20);
    CHECK(allowed(timed_spec(duration), {ran(0, 1, Outcome::bad)}) == -1);
    CHECK(allowed(timed_spec(duration, ""), history) == -1);
    CHECK(allowed(timed_spec(duration, "stop_early: {rule: slower, margin: 0.25}"), history) == 25);
    CHECK(allowed(timed_spec(duration, "stop_early: slower\nconfirm: 2"), history) == 30);
    CHECK(allowed(timed_spec(duration, "stop_early: slower\nconstraints: [batch > 4]"),
                  {ran(30, 30), ran(9, 9, Outcome::measured, 2)}) == 30);
    CHECK(allowed(timed_spec(duration, "stop_early: {rule: slower, margin: 0.01}",
                             "{kubernetes: {file: f}}"),
                  history) == 21);
}

TEST_CASE("slower follows the objective's expression, where a longer time is never better") {
    const auto limit = [](const std::string& value, int batch) {
        return allowed(timed_spec("source: duration, direction: maximize, value: '" + value + "'",
                                  "stop_early: slower\nmetrics: {n: {regex: 'n (.*)'}}"),
                       {ran(-400, 20)}, at(batch));
    };
    CHECK(std::abs(limit("batch * 1000 / reading", 8) - 20) < 1e-6);
    CHECK(std::abs(limit("batch * 1000 / reading", 32) - 80) < 1e-6);
    for (const std::string value :
         {"n / reading", "batch * reading", "500 - (reading - 30) ** 2", "500 + 1 / reading"}) {
        CHECK(limit(value, 8) == -1);
    }
}

TEST_CASE("slower goes by a printed time only where the runs bear it out") {
    const Spec spec = timed_spec(printed);
    const History whole{ran(60'000, 60.5), ran(40'000, 40.4)};
    CHECK(allowed(spec, whole) > 40.5);
    CHECK(allowed(spec, whole) < 43);
    CHECK(allowed(spec, whole, at(8, true)) == -1);
    CHECK(allowed(spec, {whole[0]}) == -1);

    const History part{ran(0.5, 150), ran(0.2, 120.2), ran(0.9, 189.9), ran(0.7, 170.1),
                       ran(0.3, 130)};
    CHECK(allowed(spec, part) > 120.2);
    CHECK(allowed(spec, part) < 130);
    CHECK(allowed(spec, {ran(1, 90), ran(2, 70), ran(3, 50), ran(4, 30)}) == -1);
    CHECK(allowed(spec, {ran(1, 50), ran(2, 90), ran(3, 40), ran(4, 95)}) == -1);
    CHECK(allowed(spec, History(5, ran(7, 50))) == -1);
}

TEST_CASE("slower saves time and stops no winner, whatever part of a job is timed") {
    const Spec spec = timed_spec(printed);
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
            const double limit = time_allowed(spec, history, at(8)).value_or(HUGE_VAL);
            REQUIRE((seconds <= limit || work * unit > least_loss(history)));
            history.push_back(seconds <= limit ? ran(work * unit, seconds)
                                               : ran(0, limit, Outcome::pruned));
            spent += history.back().seconds;
            whole += seconds;
        }
    }
    CHECK(spent < 0.7 * whole);
}

TEST_CASE("a trial that was too slow counts as worse than the time it was stopped at") {
    const Spec spec = timed_spec(duration);
    const auto estimates = estimates_of(Domain(spec), {ran(30, 30), ran(0, 45, Outcome::pruned),
                                                       ran(10, 10), ran(0, 10, Outcome::pruned)});
    CHECK(estimates.at(1).loss > 45);
    CHECK(estimates.at(3).loss > 10);
    CHECK(estimates.at(3).loss < 30);
}
