#include "search/gp/fit.hpp"
#include "search/gp/student.hpp"
#include "search/gp/warp.hpp"
#include "search/studies.hpp"

using namespace ztune;
using namespace ztune::gp;

TEST_CASE("the likelihood's gradient is its slope in every setting") {
    const Spec spec =
        search_spec("{x: {type: float, low: 0, high: 1}, c: [a, b, c], n: [1, 2, 4, 8], "
                    "y: {type: float, low: 0, high: 1, when: {c: a}}}");
    const Domain domain(spec);
    Random random(1, 0);
    std::vector<Units> points(30);
    std::ranges::generate(points, [&] { return domain.draw(random); });
    const auto drawn = [&](Index size) {
        return Vector(Vector::NullaryExpr(size, [&] { return random.uniform(); }));
    };
    const Warps warps = warps_of(drawn(30));
    const Sample sample{to_matrix(domain, points), warps.values, warps.log_weights, drawn(30),
                        drawn(30)};
    Prior prior(domain);
    prior.deviation.setConstant(0.7);
    Evidence evidence(domain, prior, {}, sample);

    const Vector place = drawn(prior.mean.size());
    Vector gradient;
    evidence.likelihood(place, &gradient);
    for (Index k = 0; k < place.size(); ++k) {
        const Vector step = 1e-5 * Vector::Unit(place.size(), k);
        const double slope =
            (evidence.likelihood(place + step) - evidence.likelihood(place - step)) / 2e-5;
        CAPTURE(k, slope, gradient[k]);
        CHECK(std::abs(slope - gradient[k]) < 1e-6);
    }
}

TEST_CASE("the normal and Student distributions have their tabled values") {
    const auto near = [](double a, double b) { return std::abs(a - b) < 1e-4; };
    CHECK(near(log_mass(-1.959964), std::log(0.025)));
    CHECK(near(log_improvement(0), -0.918939));
    CHECK(near(student_quantile(0.025, 2), 4.302653));
    CHECK(near(student_quantile(0.05, 30), 1.697261));
    // Where the series take over.
    CHECK(near(log_mass(-20 - 1e-9), log_mass(-20 + 1e-9)));
    CHECK(near(log_improvement(-20 - 1e-9), log_improvement(-20 + 1e-9)));
    CHECK(std::isfinite(log_improvement(-1e8)));
}
