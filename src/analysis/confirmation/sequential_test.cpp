#include "analysis/confirmation/sequential_test.hpp"

#include "search/gp/student_t.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace ztune {
namespace {

/// The chance of a false gain that each of the five analyses may take. Together they
/// stay within the 5% that a 90% interval leaves on one side.
constexpr double alpha_per_analysis = 0.007;

/// So many of the closest pairs of trials estimate the noise, unless the rest suggest more of it.
constexpr std::size_t max_pooled_pairs = 5;
/// After so many rounds, the repeats are trusted whatever the other trials suggest.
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

/// Sharpens an estimate with the neighbouring trials. They add degrees of freedom, but never lower
/// the noise that the two points have shown themselves. Noise often grows with the value, so that
/// of a pair is scaled up for a point whose value is larger.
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

/// Whether neighbouring trials often differ by half of the gain or more. A job that lands on fast
/// and slow nodes does that, and a few of its runs can agree closely by chance.
bool neighbours_are_noisy(double gain, const std::vector<NeighbourPair>& neighbours) {
    const auto differing = std::ranges::count_if(neighbours, [&](const NeighbourPair& pair) {
        return std::abs(pair.first - pair.second) >= gain / 2;
    });
    return differing > 1 && differing * 3 >= std::ssize(neighbours);
}

/// Whether every run gave the same loss. Two repeats can show that without the first run, which a
/// cold cache may have slowed.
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
        // Rounding often makes two noisy runs equal, so a gain of one step needs a second round.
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
            // A cold cache or a drifting machine sets the first runs apart, but not the repeats.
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

    // The test gives up once the gain is too small a share of its margin to outgrow it in the
    // rounds that are left. After one round, the baseline must also have matched the leader's luck.
    const double margin = std::sqrt(narrowest.winner + narrowest.baseline);
    const bool futile = rounds > 1 ? before - after <= (rounds > 2 ? margin / 3 : 0)
                                   : before <= std::min(after, leader.search_loss);
    return {gain, gain.significant || futile};
}

} // namespace ztune
