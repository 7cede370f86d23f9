#include "search/samplers/sobol.hpp"
#include "search/search_helpers.hpp"

using namespace ztune;

TEST_CASE("every sampler starts at the defaults, repeats no point and exhausts a finite space") {
    for (const std::string sampler : all_samplers) {
        const Spec spec =
            search_spec("{a: {choices: [x, y, z], default: y}, b: {type: bool, default: "
                        "true}, c: {type: int, low: 1, high: 9, log: true, default: 7}}",
                        sampler);
        const History history =
            run_search(spec, 1, 100, [](const Point& point) { return number_at(point, "c"); });
        CHECK(history.at(0).point.describe() == "a=y b=true c=7");
        CHECK(history.size() == 54);
        CHECK(distinct_points(history) == 54);
    }
}

TEST_CASE("a Sobol sequence spreads evenly along every axis, and over the first two together") {
    constexpr std::size_t dimensions = 40;
    const SobolSequence sobol(dimensions, 9);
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
    CHECK(sobol.point(1) != SobolSequence(dimensions, 10).point(1));
}

TEST_CASE("TPE finds better points than random search, and the GP better still") {
    const auto loss = [](const Point& point) {
        const double x = number_at(point, "x");
        return (5 * std::abs(x - number_at(point, "y"))) + std::abs(x - 0.3) +
               (std::abs(std::log2(number_at(point, "z")) - 3) / 4) +
               (point.find("c")->text() == "b" ? 0 : 0.5);
    };
    const auto mean_best = [&](const std::string& sampler, int seeds) {
        const Spec spec =
            search_spec("{x: {type: float, low: 0, high: 1}, y: {type: float, low: 0, "
                        "high: 1}, z: [1, 2, 4, 8, 16], c: [a, b, c]}",
                        sampler);
        double total = 0;
        for (int seed = 0; seed < seeds; ++seed) {
            total += best_loss(run_search(spec, seed, 50, loss));
        }
        return total / seeds;
    };
    const double tpe = mean_best("tpe", 30);
    CHECK(tpe < 0.6 * mean_best("random", 30));
    CHECK(mean_best("gp", 8) < 0.7 * tpe);
}

TEST_CASE("the search approaches the boundary of a failing region without staying inside it") {
    for (const std::string sampler : {"auto", "tpe"}) {
        const Spec spec = search_spec("{batch: {type: int, low: 1, high: 512}}", sampler);
        std::ptrdiff_t late_failures = 0;
        for (int seed = 0; seed < 20; ++seed) {
            const History history = run_search(spec, seed, 40, [](const Point& point) {
                const double batch = number_at(point, "batch");
                return batch > 200 ? std::nullopt : std::optional(-batch);
            });
            late_failures += std::ranges::count(history.begin() + 20, history.end(),
                                                Outcome::failed, &Observation::outcome);
            CHECK(distinct_points(history) == 40);
            CHECK(best_loss(history) <= (sampler == "auto" ? -200 : -180));
        }
        // Random search would fail 61% of these 400.
        CHECK(late_failures < (sampler == "auto" ? 80 : 200));
    }
}

TEST_CASE("a corner where trials succeed is found before ten failures end the study") {
    const Spec spec = search_spec("{batch: [1, 2, 4, 8, 16, 32, 64, 128], length: {type: int, low: "
                                  "1, high: 1000}, rate: {type: float, low: 0, high: 1}}");
    int found = 0;
    for (int seed = 0; seed < 20; ++seed) {
        const History history = run_search(spec, seed, 10, [](const Point& point) {
            const bool fits = number_at(point, "batch") * number_at(point, "length") < 200;
            return fits ? std::optional(1.0) : std::nullopt;
        });
        found += best_loss(history) == 1 ? 1 : 0;
    }
    // One point in twenty fits, so random search would find one in 8 studies.
    CHECK(found >= 18);
}

TEST_CASE("random failures are not mistaken for a failing region") {
    const Spec spec =
        search_spec(replace_all("{a: R, b: R, c: R, d: R}", "R", "{type: float, low: 0, high: 1}"));
    int close = 0;
    for (int seed = 0; seed < 20; ++seed) {
        Random random(seed, 999);
        const History history = run_search(spec, seed, 40, [&](const Point& point) {
            double sum = 0;
            for (const auto& [name, value] : point.values) {
                sum += std::pow(value.number() - 0.8, 2);
            }
            return random.uniform() < 0.3 ? std::nullopt : std::optional(sum);
        });
        close += best_loss(history) < 1e-4 ? 1 : 0;
    }
    CHECK(close >= 9);
}

TEST_CASE("noise does not keep the search from the ends of a range") {
    const Spec spec = search_spec("{x: {type: int, low: 1, high: 1000, default: 1}}");
    for (int seed = 0; seed < 20; ++seed) {
        Random random(seed, 999);
        const History history =
            run_search(spec, seed, 20, [&](const Point& /*point*/) { return random.normal(); });
        CHECK(std::ranges::any_of(history, [](const auto& observation) {
            return number_at(observation.point, "x") > 850;
        }));
    }
}

TEST_CASE("many trials that start at once reach the ends of the ranges") {
    const Spec spec =
        search_spec("{x: {type: float, low: 0, high: 1}, y: {type: float, low: 0, high: 1}}");
    History history;
    std::set<int> strips;
    while (history.size() < 40) {
        const Point point = suggest(spec, 1, history).value_or(Point{});
        history.emplace_back().point = point;
        strips.insert(static_cast<int>(number_at(point, "x") * 10));
    }
    CHECK(strips.size() == 10);
}

TEST_CASE("a trial that was lost to a cluster fault does not affect the search") {
    const Spec spec = search_spec("{x: {type: float, low: 0, high: 1}}");
    History history = run_search(
        spec, 1, 8, [](const Point& point) { return std::abs(number_at(point, "x") - 0.3); });
    const auto next_after_loss_at = [&](double x) {
        History longer = history;
        longer.push_back({{{{"x", Value::from_real(x)}}}, Outcome::unknown, 0, {}});
        return suggest(spec, 1, longer).value_or(Point{}).describe();
    };
    CHECK(next_after_loss_at(0.301) == next_after_loss_at(0.9));
}

TEST_CASE("no point is close to one that is running") {
    for (const std::string sampler : {"gp", "tpe", "sobol", "random"}) {
        const Spec spec = search_spec("{x: {type: float, low: 0, high: 1}}", sampler);
        History history = run_search(
            spec, 2, 15, [](const Point& point) { return std::abs(number_at(point, "x") - 0.3); });
        std::vector<double> running;
        while (running.size() < 8) {
            const Point point = suggest(spec, 2, history).value_or(Point{});
            history.emplace_back().point = point;
            running.push_back(number_at(point, "x"));
        }
        std::ranges::sort(running);
        for (std::size_t k = 1; k < running.size(); ++k) {
            CHECK(running[k] - running[k - 1] > 0.019);
        }
    }
}

TEST_CASE("extreme losses still give new, feasible points") {
    const Spec spec =
        search_spec("{x: {type: float, low: -1e300, high: 1e300}, n: {type: int, low: 1, "
                    "high: 4000000000000000000, log: true}, c: [a, 1, null], one: [7]}");
    const std::vector<std::vector<std::optional<double>>> pools{{0},
                                                                {std::nullopt},
                                                                {1, 1, 1, 2},
                                                                {-1.7e308, 1.7e308, 0, 5e-324},
                                                                {1, 1 + 1e-15, std::nullopt}};
    Random random(5, 0);
    for (const auto& pool : pools) {
        const History history = run_search(
            spec, 3, 20, [&](const Point& /*point*/) { return pool[random.below(pool.size())]; });
        CHECK(distinct_points(history) == 20);
        CHECK(std::ranges::all_of(history, [&](const auto& observation) {
            return is_feasible(spec, observation.point);
        }));
    }
}

TEST_CASE("a warm start helps across other ranges and scales, and a wrong one is overcome") {
    const auto bowl = [](double centre, double scale) {
        return [=](const Point& point) {
            double sum = 0;
            for (const auto& [name, value] : point.values) {
                sum += std::pow(value.number() - centre, 2);
            }
            return scale * sum;
        };
    };
    const auto cube = [](const std::string& range) {
        return search_spec(
            replace_all("{a: R, b: R, c: R, d: R}", "R", "{type: float, " + range + "}"));
    };
    const Spec spec = cube("low: 0, high: 1");
    double cold = 0;
    double warm = 0;
    for (int seed = 0; seed < 4; ++seed) {
        const History near = run_search(cube("low: 0.5, high: 3"), seed, 30, bowl(0.85, 1e6));
        const History wrong = run_search(spec, seed, 30, bowl(0.1, 1));
        cold += best_loss(run_search(spec, seed, 8, bowl(0.8, 1)));
        warm += best_loss(run_search(spec, seed, 8, bowl(0.8, 1), {near}));
        CHECK(best_loss(run_search(spec, seed, 35, bowl(0.8, 1), {wrong})) < 0.02);
    }
    CHECK(warm < cold / 3);
}
