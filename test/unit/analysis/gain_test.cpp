#include "analysis/confirmation/gain.hpp"
#include "support/test.hpp"

using namespace ztune;

namespace {

/// Returns the fraction of 2,000 studies in which the best of three leaders significantly beats a
/// baseline of 100.
double significant_rate(double leader, double leader_noise, double baseline_noise,
                        std::size_t runs) {
    constexpr int studies = 2000;
    Random random(1, 0);
    const auto measure = [&](double mean, double noise) {
        Repeats repeats(runs);
        std::ranges::generate(repeats, [&] { return mean * std::exp(noise * random.normal()); });
        return repeats;
    };
    double claimed = 0;
    for (int study = 0; study < studies; ++study) {
        std::vector<Repeats> leaders(3);
        std::ranges::generate(leaders, [&] { return measure(leader, leader_noise); });
        const Gain gain = estimate_gain(std::ranges::min(leaders, {}, mean_of),
                                        measure(100, baseline_noise), leaders);
        claimed += gain.significant ? 1 : 0;
        REQUIRE(gain.significant == (gain.interval.value_or(std::pair(0, 0)).first > 0));
    }
    return claimed / studies;
}

} // namespace

TEST_CASE("noise is seldom mistaken for a gain, and a gain above the noise is found") {
    for (const std::size_t runs : {2U, 3U, 5U, 20U}) {
        CHECK(significant_rate(100, 0.03, 0.03, runs) < 0.055);
    }
    CHECK(significant_rate(100, 0.003, 0.03, 3) < 0.08);
    CHECK(significant_rate(90, 0.03, 0.03, 3) > 0.93);
    CHECK(significant_rate(90, 0.03, 0.03, 5) > 0.99);
}

TEST_CASE("a gain is a fraction of the baseline, whatever the baseline's sign") {
    const auto shown = [](const Repeats& winner, const Repeats& baseline) {
        const Gain gain = estimate_gain(winner, baseline, {winner});
        const auto [low, high] = gain.interval.value_or(std::pair(9, 9));
        return fmt::format("{} {:.3f} {:.2f} {:.2f}", gain.significant, gain.relative.value_or(9),
                           low, high);
    };
    CHECK(shown({8, 8}, {10, 10}) == "true 0.200 9.00 9.00");
    CHECK(shown({-12, -12}, {-10, -10}) == "true 0.200 9.00 9.00");
    // t is 2.132 for 4 degrees of freedom, and each mean's standard error 1 / sqrt(3).
    CHECK(shown({-1, 0, 1}, {9, 10, 11}) == "true 1.000 0.88 1.12");
    CHECK(shown({10, 10}, {10, 10}) == "false 0.000 9.00 9.00");
    CHECK(shown({1}, {10}) == "false 0.900 9.00 9.00");
    CHECK(shown({-5, -5.1}, {0, 0}) == "true 9.000 9.00 9.00");
}
