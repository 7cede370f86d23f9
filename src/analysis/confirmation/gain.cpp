#include "analysis/confirmation/gain.hpp"

#include "search/gp/numeric.hpp"

#include <algorithm>
#include <cmath>

namespace ztune {

double repeat_count(const Repeats& repeats) {
    return static_cast<double>(repeats.size());
}

double sum_of_squares(const Repeats& repeats, double unit) {
    const double mean = mean_of(repeats);
    double sum = 0;
    for (const double loss : repeats) {
        sum += std::pow((loss - mean) / unit, 2);
    }
    return sum;
}

double mean_of(const Repeats& repeats) {
    double mean = 0;
    for (double count = 0; const double loss : repeats) {
        ++count;
        mean += (loss / count) - (mean / count);
    }
    return mean;
}

bool are_identical(const Repeats& repeats) {
    return repeats.size() > 1 && std::ranges::count(repeats, repeats[0]) == std::ssize(repeats);
}

Gain untested_gain(double winner, double baseline) {
    Gain gain;
    if (baseline != 0) {
        gain.relative = (baseline - winner) / std::abs(baseline);
    }
    return gain;
}

Gain deterministic_gain(double winner, double baseline) {
    Gain gain = untested_gain(winner, baseline);
    gain.significant = winner < baseline;
    gain.deterministic = true;
    return gain;
}

Gain gain_with_margins(double winner, double baseline, const SquaredMargins& margins) {
    Gain gain = untested_gain(winner, baseline);
    gain.significant = baseline - winner > std::sqrt(margins.winner + margins.baseline);
    // Fieller's interval for the ratio of the two means.
    if (margins.baseline < baseline * baseline) {
        const double of_winner = margins.winner / baseline / baseline;
        const double of_baseline = margins.baseline / baseline / baseline;
        const double ratio = winner / baseline;
        const double half =
            std::sqrt((of_winner * (1 - of_baseline)) + (ratio * ratio * of_baseline));
        const double centre = (1 - (ratio / (1 - of_baseline))) * std::copysign(1.0, baseline);
        gain.interval = {centre - (half / (1 - of_baseline)), centre + (half / (1 - of_baseline))};
    }
    return gain;
}

Gain estimate_gain(const Repeats& winner, const Repeats& baseline,
                   const std::vector<Repeats>& leaders) {
    const double before = mean_of(baseline);
    const double unit = before != 0 ? std::abs(before) : 1;
    if (winner.size() < 2 || baseline.size() < 2) {
        return untested_gain(mean_of(winner), before);
    }
    if (are_identical(winner) && are_identical(baseline)) {
        return deterministic_gain(winner[0], baseline[0]);
    }

    // A few runs say little about their noise, so the noise of all points is pooled. If all losses
    // have the same sign, the noise is taken as proportional to the mean, as it is for timings.
    std::vector<Repeats> all = leaders;
    all.push_back(baseline);
    const bool proportional = std::ranges::all_of(all, [&](const Repeats& repeats) {
        return std::ranges::all_of(repeats, [&](double loss) { return loss / unit * before > 0; });
    });
    const auto scale = [&](const Repeats& one) { return proportional ? mean_of(one) : unit; };
    double squares = 0;
    double dof = 0;
    for (const Repeats& repeats : all) {
        squares += sum_of_squares(repeats, scale(repeats));
        dof += repeat_count(repeats) - 1;
    }
    const auto pooled = [&](const Repeats& one) {
        return squares / dof * std::pow(scale(one) / unit, 2) / repeat_count(one);
    };
    const auto own = [&](const Repeats& one) {
        return sum_of_squares(one, unit) / (repeat_count(one) - 1) / repeat_count(one);
    };
    // If the winner and the baseline are noisier than the pool, their own noise is used.
    const bool noisier = own(winner) + own(baseline) > pooled(winner) + pooled(baseline);
    const double tail = (1 - Gain::confidence) / 2 / static_cast<double>(leaders.size());
    const double t2 = std::pow(gp::student_quantile(tail, dof), 2);
    const double of_winner = t2 * (noisier ? own(winner) : pooled(winner));
    const double of_baseline = t2 * (noisier ? own(baseline) : pooled(baseline));
    return gain_with_margins(mean_of(winner) / unit, before / unit, {of_winner, of_baseline});
}

} // namespace ztune
