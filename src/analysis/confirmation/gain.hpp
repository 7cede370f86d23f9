#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace ztune {

/// Losses measured again and again at one point.
using Repeats = std::vector<double>;

double repeat_count(const Repeats& repeats);
double mean_of(const Repeats& repeats);
/// Returns the sum of the squared deviations from the mean, each measured in multiples of `unit`.
double sum_of_squares(const Repeats& repeats, double unit);
/// Whether there are at least two, and all are the same.
bool are_identical(const Repeats& repeats);

/// By how much a winner's mean loss is below a baseline's, as shares of the baseline's.
struct Gain {
    static constexpr double confidence = 0.9;

    /// Nothing where the baseline's mean is 0.
    std::optional<double> relative;
    /// Nothing with one run of each, with identical runs, or where the baseline's mean may be 0.
    std::optional<std::pair<double, double>> interval;
    /// The winner is better by more than the noise explains.
    bool significant = false;
    /// The repeats were identical. They measure no noise, so a gain stands without a test.
    bool deterministic = false;
};

/// The square of how far each point's mean loss may be off.
struct SquaredMargins {
    double winner = 0;
    double baseline = 0;
};

// These take the two mean losses.
Gain untested_gain(double winner, double baseline);
Gain deterministic_gain(double winner, double baseline);
Gain gain_with_margins(double winner, double baseline, const SquaredMargins& margins);

/// The interval allows for the winner's being the luckiest of the `leaders`, which include it.
Gain estimate_gain(const Repeats& winner, const Repeats& baseline,
                   const std::vector<Repeats>& leaders);

} // namespace ztune
