#include "analysis/importance.hpp"
#include "search/search_helpers.hpp"

#include <numeric>

using namespace ztune;

namespace {

Spec unit_cube_spec(int axes) {
    Strings parameters;
    for (int i = 0; i < axes; ++i) {
        parameters.push_back(fmt::format("p{}: {{type: float, low: 0, high: 1}}", i));
    }
    return search_spec("{" + join(parameters, ", ") + "}");
}

/// Computes the importances of random trials. `loss` gets an encoded point and a source of noise.
template <typename Loss>
Importances random_importances(const Spec& spec, int trials, Loss loss, int seed = 1) {
    const EncodedSpace space(spec);
    Random random(seed, 1);
    std::vector<UnitVector> points;
    std::vector<double> losses(static_cast<std::size_t>(trials));
    for (double& one : losses) {
        one = loss(points.emplace_back(space.sample(random)), random);
    }
    return compute_importances(space, points, losses);
}

/// Returns the axes with a share of 5% or more.
std::vector<int> important_axes(const Importances& importances) {
    std::vector<int> axes;
    for (int i = 0; const double share : importances.shares) {
        if (share >= 0.05) {
            axes.push_back(i);
        }
        ++i;
    }
    return axes;
}

double noisy_quadratic(const UnitVector& x, Random& random) {
    return 1 + (4 * std::pow(x[2] - 0.3, 2)) + (3 * std::pow(x[5] - 0.7, 2)) +
           (0.03 * random.normal());
}

} // namespace

TEST_CASE("importances are the shares of the variance", "[importance]") {
    for (const double unit : {1.0, -1e-200, 5e307}) {
        const Importances found =
            random_importances(unit_cube_spec(3), 30, [&](const UnitVector& x, Random& /*noise*/) {
                return unit * ((2 * x[0]) + x[2]);
            });
        REQUIRE(found.shares.size() == 3);
        CHECK(std::abs(found.shares[0] - 0.8) < 0.04);
        CHECK(found.shares[1] < 0.001);
        CHECK(std::abs(std::reduce(found.shares.begin(), found.shares.end()) - 1) < 1e-9);
        CHECK(found.explained_variance > 0.99);
    }
}

TEST_CASE("the two axes of eight that matter are named", "[importance]") {
    const auto together = [](const UnitVector& x, Random& /*noise*/) {
        return (x[2] - 0.5) * (x[5] - 0.5);
    };
    const auto with_outliers = [](const UnitVector& x, Random& random) {
        return noisy_quadratic(x, random) * (random.below(12) == 0 ? 100 : 1);
    };
    for (int seed = 0; seed < 5; ++seed) {
        CHECK(important_axes(random_importances(unit_cube_spec(8), 20, noisy_quadratic, seed)) ==
              std::vector{2, 5});
        CHECK(important_axes(random_importances(unit_cube_spec(8), 30, together, seed)) ==
              std::vector{2, 5});
        CHECK(important_axes(random_importances(unit_cube_spec(8), 40, with_outliers, seed)) ==
              std::vector{2, 5});
    }
    CHECK(important_axes(random_importances(unit_cube_spec(200), 1000, together)) ==
          std::vector{2, 5});
}

TEST_CASE("extreme losses are outliers, unless they share a region", "[importance]") {
    const auto diverging = [](const UnitVector& x, Random& /*noise*/) {
        return 1 + (0.1 * x[0]) + (x[1] > 0.85 ? 100 * x[1] : 0);
    };
    for (int seed = 0; seed < 5; ++seed) {
        CAPTURE(seed);
        CHECK(has(important_axes(random_importances(unit_cube_spec(2), 30, diverging, seed)), 1));
    }
    int count = 0;
    const auto outlier = [&](const UnitVector& x, Random& /*noise*/) {
        return count++ == 3 ? 99 : x[0];
    };
    const Importances found = random_importances(unit_cube_spec(2), 20, outlier);
    CHECK(important_axes(found) == std::vector{0});
    CHECK(found.outliers == std::vector<std::size_t>{3});
}

TEST_CASE("axes that all matter are all named", "[importance]") {
    const auto sum = [](const UnitVector& x, Random& /*noise*/) {
        return std::reduce(x.begin(), x.end());
    };
    CHECK(important_axes(random_importances(unit_cube_spec(8), 30, sum)).size() == 8);
}

TEST_CASE("a parent shares in the importance of what it switches on", "[importance]") {
    const Spec spec = search_spec("{idle: [a, b, c], on: [yes, no], rate: {type: float, low: 0, "
                                  "high: 1, when: {on: [yes]}}}");
    const auto loss = [](const UnitVector& x, Random& random) {
        return (std::isnan(x[2]) ? 0.5 : x[2]) + (0.01 * random.normal());
    };
    CHECK(important_axes(random_importances(spec, 40, loss)) == std::vector{1, 2});
}

TEST_CASE("noise, equal values, one outlier or too few trials give no importances",
          "[importance]") {
    const auto noise = [](const UnitVector& /*x*/, Random& random) {
        return std::exp(random.normal());
    };
    int invented = 0;
    for (int seed = 0; seed < 60; ++seed) {
        invented += random_importances(unit_cube_spec(8), 20, noise, seed).shares.empty() ? 0 : 1;
    }
    CHECK(invented <= 3);
    for (const int outliers : {0, 1}) {
        int count = 0;
        const auto flat = [&](const UnitVector& /*x*/, Random& /*noise*/) {
            return count++ < outliers ? 9.0 : 1.0;
        };
        CHECK(random_importances(unit_cube_spec(8), 20, flat).shares.empty());
    }
    CHECK(random_importances(unit_cube_spec(8), 7, noisy_quadratic).shares.empty());
}
