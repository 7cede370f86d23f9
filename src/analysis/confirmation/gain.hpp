#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace ztune {

/// The losses of repeated runs of one point.
using Repeats = std::vector<double>;

double repeat_count(const Repeats& repeats);
double mean_of(const Repeats& repeats);
/// Returns the sum of the squared deviations from the mean, each measured in multiples of `unit`.
double sum_of_squares(const Repeats& repeats, double unit);
/// Returns whether there are at least two losses, and all are equal.
bool are_identical(const Repeats& repeats);

/// How far a winner's mean loss is below the baseline's, as a fraction of the baseline's.
struct Gain {
    static constexpr double confidence = 0.9;

    /// Empty if the baseline's mean is 0.
    std::optional<double> relative;
    /// Empty if each point ran once, if the runs were identical, or if the baseline's mean may be
    /// 0.
    std::optional<std::pair<double, double>> interval;
    /// The winner is better by more than the noise explains.
    bool significant = false;
    /// The repeats were identical. With no noise to test against, any gain counts as significant.
    bool deterministic = false;
};

/// The squared margin of error of each point's mean loss.
struct SquaredMargins {
    double winner = 0;
    double baseline = 0;
};

// These functions take the two mean losses.
Gain untested_gain(double winner, double baseline);
Gain deterministic_gain(double winner, double baseline);
Gain gain_with_margins(double winner, double baseline, const SquaredMargins& margins);

/// `leaders` includes the winner. The interval allows for the winner being merely the luckiest of
/// them.
Gain estimate_gain(const Repeats& winner, const Repeats& baseline,
                   const std::vector<Repeats>& leaders);

} // namespace ztune
