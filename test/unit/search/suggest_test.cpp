#include "search/sobol.hpp"
#include "search/suggest.hpp"
#include "support/test.hpp"

#include <set>

using namespace ztune;

namespace {

Space space_from(const std::string& parameters) {
    return spec_from("job: {kubernetes: {file: f}}\nobjective: {source: duration, direction: "
                     "minimize}\nparameters: " +
                     parameters)
        .space;
}

/// `loss` gives nothing for a point that fails.
template <typename Loss>
History search(const Space& space, Sampler sampler, int seed, std::size_t trials, Loss loss) {
    History history;
    while (history.size() < trials) {
        const auto point = suggest(space, sampler, seed, history);
        if (!point) {
            break;
        }
        const std::optional<double> value = loss(*point);
        history.push_back({*point,
                           value ? Observation::Outcome::measured : Observation::Outcome::bad,
                           value.value_or(0)});
    }
    return history;
}

double number(const Point& point, std::size_t index) {
    return point.values.at(index).second.number();
}

} // namespace

TEST_CASE("every sampler starts at the defaults, repeats no point and uses a finite space up") {
    const Space space =
        space_from("{a: {choices: [x, y, z], default: y}, b: {type: bool, default: "
                   "true}, c: {type: int, low: 1, high: 9, log: true, default: 7}}");
    for (const Sampler sampler : {Sampler::tpe, Sampler::sobol, Sampler::random, Sampler::grid}) {
        const History history =
            search(space, sampler, 1, 100, [](const Point& point) { return number(point, 2); });
        std::set<std::string> keys;
        for (const Observation& seen : history) {
            keys.insert(seen.point.key());
        }
        CHECK(history.at(0).point.describe() == "a=y b=true c=7");
        CHECK(history.size() == 54);
        CHECK(keys.size() == 54);
    }
}

TEST_CASE("a Sobol sequence spreads evenly along every axis, and over the first two together") {
    constexpr std::size_t dimensions = 40;
    const Sobol sobol(dimensions, 9);
    std::set<std::pair<std::size_t, int>> strips;
    std::set<std::pair<int, int>> squares;
    for (std::uint32_t i = 64; i < 128; ++i) {
        const std::vector<double> units = sobol.point(i);
        for (std::size_t axis = 0; axis < dimensions; ++axis) {
            strips.emplace(axis, static_cast<int>(units[axis] * 64));
        }
        squares.emplace(static_cast<int>(units[0] * 8), static_cast<int>(units[1] * 8));
    }
    CHECK(strips.size() == dimensions * 64);
    CHECK(squares.size() == 64);
    CHECK(sobol.point(1) != Sobol(dimensions, 10).point(1));
}

TEST_CASE("TPE finds better points than random search where parameters interact") {
    const Space space = space_from("{x: {type: float, low: 0, high: 1}, y: {type: float, low: 0, "
                                   "high: 1}, z: [1, 2, 4, 8, 16], c: [a, b, c]}");
    const auto loss = [](const Point& point) {
        const double x = number(point, 0);
        return (5 * std::abs(x - number(point, 1))) + std::abs(x - 0.3) +
               (std::abs(std::log2(number(point, 2)) - 3) / 4) +
               (point.values.at(3).second.text() == "b" ? 0 : 0.5);
    };
    const auto total_of_bests = [&](Sampler sampler) {
        double total = 0;
        for (int seed = 0; seed < 30; ++seed) {
            const History history = search(space, sampler, seed, 50, loss);
            total += std::ranges::min(history, {}, &Observation::loss).loss;
        }
        return total;
    };
    CHECK(total_of_bests(Sampler::tpe) < 0.6 * total_of_bests(Sampler::random));
}

TEST_CASE("TPE keeps away from where trials fail") {
    const Space space = space_from("{batch: {type: int, low: 1, high: 512}}");
    std::ptrdiff_t late_failures = 0;
    for (int seed = 0; seed < 20; ++seed) {
        const History history = search(space, Sampler::tpe, seed, 40, [](const Point& point) {
            return number(point, 0) > 200 ? std::nullopt : std::optional(-number(point, 0));
        });
        late_failures += std::ranges::count(history.begin() + 20, history.end(),
                                            Observation::Outcome::bad, &Observation::outcome);
    }
    // Random search would fail 61% of these 400.
    CHECK(late_failures < 200);
}
