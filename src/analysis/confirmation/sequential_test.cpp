#include "analysis/confirmation/sequential_test.hpp"

#include "search/gp/numeric.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace ztune {
namespace {

/// The false positive rate of each of the five analyses. Together they stay within the 5% that a
/// 90% interval leaves on one side.
constexpr double alpha_per_analysis = 0.007;

/// This many of the closest pairs of trials estimate the noise, unless the others suggest more
/// noise.
constexpr std::size_t max_pooled_pairs = 5;
/// After this many rounds, the repeats are trusted whatever the other trials suggest.
constexpr std::size_t rounds_to_trust_repeats = 3;

/// Estimates of the variance of one run at each point.
struct NoiseEstimate {
    double leader = 0;
    double baseline = 0;
    double degrees_of_freedom = 0;
};

double sample_variance(const Repeats& losses) {
    return sum_of_squares(losses, 1) / (repeat_count(losses) - 1);
}

NoiseEstimate estimate_noise(const Repeats& leader, const Repeats& baseline) {
    return {sample_variance(leader), sample_variance(baseline),
            repeat_count(leader) + repeat_count(baseline) - 2};
}

Repeats all_losses(const PointLosses& point) {
    Repeats all = point.repeats;
    all.push_back(point.search_loss);
    return all;
}

/// Refines a noise estimate with pairs of neighbouring trials. The pairs add degrees of freedom,
/// but never lower the noise that the two points have shown themselves. Noise often grows with the
/// value, so a pair's noise is scaled up for a point whose value is larger.
NoiseEstimate pool_with_neighbours(const NoiseEstimate& own, double leader, double baseline,
                                   std::span<const NeighbourPair> neighbours) {
    NoiseEstimate pooled{own.leader * own.degrees_of_freedom, own.baseline * own.degrees_of_freedom,
                         own.degrees_of_freedom + static_cast<double>(neighbours.size())};
    for (const auto& [one, other] : neighbours) {
        const double level = (std::abs(one) + std::abs(other)) / 2;
        const auto variance_at = [&, difference = one - other](double loss) {
            return std::pow(difference * (level > 0 ? std::max(std::abs(loss) / level, 1.0) : 1),
                            2) /
                   2;
        };
        pooled.leader += variance_at(leader);
        pooled.baseline += variance_at(baseline);
    }
    pooled.leader /= pooled.degrees_of_freedom;
    pooled.baseline /= pooled.degrees_of_freedom;
    return pooled.leader + pooled.baseline >= own.leader + own.baseline
               ? pooled
               : NoiseEstimate{own.leader, own.baseline, pooled.degrees_of_freedom};
}

/// Returns whether neighbouring trials often differ by half of the gain or more. That happens when
/// jobs land on both fast and slow nodes, and then a few repeats can agree closely by chance.
bool neighbours_are_noisy(double gain, const std::vector<NeighbourPair>& neighbours) {
    const auto differing = std::ranges::count_if(neighbours, [&](const NeighbourPair& pair) {
        return std::abs(pair.first - pair.second) >= gain / 2;
    });
    return differing > 1 && differing * 3 >= std::ssize(neighbours);
}

/// Returns whether every run gave the same loss. With two repeats the first run is ignored, because
/// a cold cache may have slowed it.
bool has_constant_loss(const PointLosses& point) {
    return are_identical(point.repeats.size() > 1 ? point.repeats : all_losses(point));
}

} // namespace

bool is_analysis_due(int repeats) {
    return repeats >= 2 && (repeats == 3 || repeats % 2 == 0);
}

GainTestResult test_gain(const PointLosses& leader, const PointLosses& baseline,
                         const std::vector<NeighbourPair>& neighbours, double resolution) {
    const std::size_t rounds = std::min(leader.repeats.size(), baseline.repeats.size());
    if (rounds == 0) {
        return {};
    }
    const double after = mean_of(leader.repeats);
    const double before = mean_of(baseline.repeats);
    if (has_constant_loss(leader) && has_constant_loss(baseline)) {
        // Rounding can make noisy runs equal, so a gain of one `resolution` needs a second round.
        const bool may_be_rounding = rounds < 2 && before - after < 1.5 * resolution;
        return may_be_rounding ? GainTestResult{untested_gain(after, before), false}
                               : GainTestResult{deterministic_gain(after, before), true};
    }

    const NoiseEstimate own = estimate_noise(all_losses(leader), all_losses(baseline));
    std::vector<NoiseEstimate> estimates{pool_with_neighbours(own, after, before, neighbours)};
    if (rounds >= rounds_to_trust_repeats || !neighbours_are_noisy(before - after, neighbours)) {
        const auto closest =
            std::span(neighbours).first(std::min(neighbours.size(), max_pooled_pairs));
        estimates.front() = pool_with_neighbours(own, after, before, closest);
        estimates.push_back(own);
        if (rounds > 1) {
            // A cold cache or a drifting machine can make the first runs differ from the repeats,
            // so the repeats are also used alone.
            estimates.push_back(estimate_noise(leader.repeats, baseline.repeats));
        }
    }
    SquaredMargins narrowest{HUGE_VAL, HUGE_VAL};
    for (const NoiseEstimate& noise : estimates) {
        const double t2 =
            std::pow(gp::student_quantile(alpha_per_analysis, noise.degrees_of_freedom), 2);
        const SquaredMargins margins{t2 * noise.leader / repeat_count(leader.repeats),
                                     t2 * noise.baseline / repeat_count(baseline.repeats)};
        if (margins.winner + margins.baseline < narrowest.winner + narrowest.baseline) {
            narrowest = margins;
        }
    }
    const Gain gain = gain_with_margins(after, before, narrowest);

    // The test stops for futility once the gain is too small to exceed its margin in the remaining
    // rounds. After only one round, the baseline must also have matched the leader's lucky first
    // run.
    const double margin = std::sqrt(narrowest.winner + narrowest.baseline);
    const bool futile = rounds > 1 ? before - after <= (rounds > 2 ? margin / 3 : 0)
                                   : before <= std::min(after, leader.search_loss);
    return {gain, gain.significant || futile};
}

} // namespace ztune
