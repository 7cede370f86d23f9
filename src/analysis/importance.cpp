#include "analysis/importance.hpp"

#include "analysis/axis_split.hpp"
#include "analysis/feature_selection.hpp"
#include "search/gp/kernel.hpp"

#include <map>
#include <numeric>

namespace ztune {
namespace {

using gp::Array;
using gp::Index;
using gp::Indices;
using gp::Matrix;

constexpr Index max_importance_points = 150;
/// A conditional parameter must be active in this many trials, or the model would only fit noise.
constexpr Index min_active_trials = 5;
constexpr std::size_t total_effect_draws = 512;

bool is_ordered_axis(const EncodedSpace& space, Index axis) {
    return space.axes()[static_cast<std::size_t>(axis)].ordered;
}

/// Replaces each inactive number with its mean over `trials`, so that it cannot act as a proxy for
/// its parent.
Matrix imputed_matrix(const EncodedSpace& space, std::vector<UnitVector> points,
                      const std::vector<UnitVector>& trials) {
    for (std::size_t i = 0; i < space.size(); ++i) {
        if (!space.axes()[i].ordered || space.spec().space[i].when.empty()) {
            continue;
        }
        double mean = 0;
        for (double count = 0; const UnitVector& units : trials) {
            mean += std::isnan(units[i]) ? 0 : (units[i] - mean) / ++count;
        }
        for (UnitVector& units : points) {
            units[i] = std::isnan(units[i]) ? mean : units[i];
        }
    }
    return gp::to_matrix(space, points);
}

/// Returns the z-score of an analysis of variance, between the quartiles or the choices of one
/// axis.
double anova_z_score(const Array& units, bool ordered, const Array& values) {
    constexpr double quartiles = 4;
    const Array groups = ordered ? Array((gp::rank_quantiles(units) * quartiles).floor()) : units;
    const Array centred = values - values.mean();
    std::map<double, std::pair<double, double>> sums;
    for (Index k = 0; k < values.size(); ++k) {
        auto& [sum, count] = sums[groups[k]];
        sum += centred[k];
        ++count;
    }
    double between = 0;
    for (const auto& [group, tally] : sums) {
        between += tally.first * tally.first / tally.second;
    }
    const auto dof = static_cast<double>(sums.size() - 1);
    const double variance = centred.square().mean();
    return dof * variance > 0 ? ((between / variance) - dof) / std::sqrt(2 * dof) : 0;
}

/// If there are too many axes, keeps the ones along which the level or the spread of the losses
/// changes most. The spread reveals an axis that acts only together with another.
Indices screen_axes(const EncodedSpace& space, Indices axes, const Matrix& points,
                    const Array& losses) {
    if (axes.size() <= Importances::max_axes) {
        return axes;
    }
    const Array ranks = gp::rank_quantiles(losses);
    const Array spreads = (ranks - 0.5).abs();
    Array scores(points.cols());
    for (const Index i : axes) {
        scores[i] = std::max(anova_z_score(points.col(i), is_ordered_axis(space, i), ranks),
                             anova_z_score(points.col(i), is_ordered_axis(space, i), spreads));
    }
    std::ranges::stable_sort(axes, std::greater(), [&](Index i) { return scores[i]; });
    axes.resize(Importances::max_axes);
    return axes;
}

/// If there are too many points, keeps the ones that lie farthest apart, so that a sampler's
/// clusters do not outweigh the rest of the space.
Indices farthest_point_subset(const Matrix& points, const std::vector<bool>& ordered) {
    Indices rows;
    Array distances = Array::Constant(points.rows(), HUGE_VAL);
    while (std::ssize(rows) < std::min(max_importance_points, points.rows())) {
        Index row = 0;
        distances.maxCoeff(&row);
        Array squares = Array::Zero(points.rows());
        for (Index i = 0; const bool one : ordered) {
            squares += gp::squared_gaps(points.col(i), points(row, i), one);
            ++i;
        }
        distances = distances.min(squares);
        distances[row] = -1;
        rows.push_back(row);
    }
    return rows;
}

/// Returns Jansen's estimate of the total Sobol indices: how much the prediction changes when one
/// axis alone is resampled.
std::vector<double> total_effects(const EncodedSpace& space, const gp::FeatureSelectingGp& model,
                                  const Indices& axes, const std::vector<UnitVector>& trials) {
    std::vector<std::size_t> relevant;
    for (Index i = 0; const Index axis : axes) {
        if (model.is_relevant(i++)) {
            space.add_with_parents(static_cast<std::size_t>(axis), relevant);
        }
    }
    Random random(0, 0);
    const auto predict = [&](std::vector<UnitVector> points) {
        for (UnitVector& units : points) {
            space.normalize(units, random);
        }
        return model.predict(imputed_matrix(space, std::move(points), trials)(Eigen::all, axes));
    };
    std::vector<UnitVector> points(total_effect_draws, UnitVector(space.size()));
    for (UnitVector& units : points) {
        std::ranges::generate(units, [&] { return random.uniform(); });
    }
    const Array before = predict(points);
    std::vector<double> effects(space.size());
    for (const std::size_t axis : relevant) {
        std::vector<UnitVector> moved = points;
        for (UnitVector& units : moved) {
            units[axis] = random.uniform();
        }
        effects[axis] = (predict(std::move(moved)) - before).square().mean();
    }
    return effects;
}

/// Returns what `total_effects` would give for a step from the other losses to the outliers. The
/// step's height is capped, as the model's warp would cap it, so that the other axes still show.
double effect_of_step(const Array& losses, const Indices& outliers) {
    constexpr double max_height = 10;
    Indices others = gp::all_rows(losses.size());
    std::erase_if(others, [&](Index k) { return has(outliers, k); });
    const double mean = losses(others).mean();
    const double stddev = (losses(others) - mean).matrix().stableNorm() /
                          std::sqrt(static_cast<double>(others.size()));
    const double share = static_cast<double>(outliers.size()) / static_cast<double>(losses.size());
    return 2 * share * (1 - share) *
           ((losses(outliers) - mean) / stddev).abs().min(max_height).square().mean();
}

} // namespace

Importances compute_importances(const EncodedSpace& space, const std::vector<UnitVector>& points,
                                const std::vector<double>& losses) {
    if (points.size() < Importances::min_trials) {
        return {};
    }
    // The losses are divided by 4 so that no difference overflows.
    const Array values = Eigen::Map<const Array>(losses.data(), std::ssize(losses)) / 4;
    const Matrix matrix = imputed_matrix(space, points, points);
    Importances result;
    Indices varied;
    for (Index i = 0; i < matrix.cols(); ++i) {
        const auto present = std::ranges::count_if(points, [&](const UnitVector& units) {
            return !std::isnan(units[static_cast<std::size_t>(i)]);
        });
        if (present < min_active_trials) {
            result.rarely_active.push_back(static_cast<std::size_t>(i));
        } else if (matrix.col(i).minCoeff() < matrix.col(i).maxCoeff()) {
            varied.push_back(i);
        }
    }
    const Indices axes = screen_axes(space, varied, matrix, values);
    std::vector<bool> ordered;
    for (const Index axis : axes) {
        ordered.push_back(is_ordered_axis(space, axis));
    }
    const Indices rows = farthest_point_subset(matrix(Eigen::all, axes), ordered);
    if (axes.empty() || !gp::has_variation(values(rows))) {
        return {};
    }
    const auto points_at = [&](const Indices& some) {
        std::vector<std::size_t> indices;
        for (const Index k : some) {
            indices.push_back(static_cast<std::size_t>(rows[static_cast<std::size_t>(k)]));
        }
        return indices;
    };
    const auto [model, far, mispredicted] =
        gp::fit_without_outliers(matrix(rows, axes), ordered, values(rows), std::ssize(varied));
    result.shares = total_effects(space, model, axes, points);
    for (const Indices& group : {far, mispredicted}) {
        // Outliers that share a region, such as one where training diverges, are a real effect.
        if (const auto split = find_axis_split(space, points, points_at(group))) {
            result.shares[split->axis] += effect_of_step(values(rows), group);
        } else {
            std::ranges::copy(points_at(group), std::back_inserter(result.outliers));
        }
    }
    std::ranges::sort(result.outliers);
    const double sum = std::accumulate(result.shares.begin(), result.shares.end(), 0.0);
    if (!std::isnormal(sum)) {
        return {};
    }
    for (double& share : result.shares) {
        share /= sum;
    }
    result.explained_variance = model.explained_variance();
    return result;
}

} // namespace ztune
