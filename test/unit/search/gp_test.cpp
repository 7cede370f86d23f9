#include "search/gp/fit.hpp"
#include "search/gp/numeric.hpp"
#include "search/search_helpers.hpp"

using namespace ztune;
using namespace ztune::gp;

TEST_CASE("the likelihood's gradient matches finite differences for every hyperparameter") {
    const Spec spec =
        search_spec("{x: {type: float, low: 0, high: 1}, c: [a, b, c], n: [1, 2, 4, 8], "
                    "y: {type: float, low: 0, high: 1, when: {c: a}}}");
    const EncodedSpace space(spec);
    Random random(1, 0);
    std::vector<UnitVector> points(30);
    std::ranges::generate(points, [&] { return space.sample(random); });
    const auto drawn = [&](Index size) {
        return Vector(Vector::NullaryExpr(size, [&] { return random.uniform(); }));
    };
    const OutputWarps warps = output_warps(drawn(30));
    const TrainingData sample{to_matrix(space, points), warps.values, warps.log_weights, drawn(30),
                              drawn(30)};
    KernelPrior prior(space);
    prior.stddev.setConstant(0.7);
    MarginalLikelihood evidence(space, prior, {}, sample);

    const Vector params = drawn(prior.mean.size());
    Vector gradient;
    evidence.log_likelihood(params, &gradient);
    for (Index k = 0; k < params.size(); ++k) {
        const Vector step = 1e-5 * Vector::Unit(params.size(), k);
        const double slope =
            (evidence.log_likelihood(params + step) - evidence.log_likelihood(params - step)) /
            2e-5;
        CAPTURE(k, slope, gradient[k]);
        CHECK(std::abs(slope - gradient[k]) < 1e-6);
    }
}

TEST_CASE("the normal and Student distributions match published tables") {
    const auto near = [](double a, double b) { return std::abs(a - b) < 1e-4; };
    CHECK(near(log_normal_cdf(-1.959964), std::log(0.025)));
    CHECK(near(log_standard_ei(0), -0.918939));
    CHECK(near(student_quantile(0.025, 2), 4.302653));
    CHECK(near(student_quantile(0.05, 30), 1.697261));
    // The functions are continuous where the asymptotic series start.
    CHECK(near(log_normal_cdf(-20 - 1e-9), log_normal_cdf(-20 + 1e-9)));
    CHECK(near(log_standard_ei(-20 - 1e-9), log_standard_ei(-20 + 1e-9)));
    CHECK(std::isfinite(log_standard_ei(-1e8)));
}
