#include "analysis/feature_selection.hpp"

#include "search/gp/gaussian_process.hpp"

#include <array>
#include <map>
#include <numbers>

namespace ztune::gp {
namespace {

using Hyperparameters = FeatureSelectingGp::Hyperparameters;

constexpr int max_level = 7;
constexpr int default_level = 4;
constexpr int max_noise_level = 11;
constexpr int default_noise_level = 9;
/// Each factor gives the warp log(1 + factor * x), where x is a loss scaled to [0, 1].
constexpr std::array log_warp_factors{1e-3, 1.0, 3.0, 10.0, 30.0, 100.0,
                                      1e3,  1e4, 1e5, -0.7, -0.95};
constexpr std::array additive_weights{0.0, 1.0, 8.0};
// The penalties are log odds, tuned with test/bench/importance.py. The first two are for each axis
// that is used, and for using any axis at all.
constexpr double axis_penalty = 1;
constexpr double first_axis_penalty = 1.5;
/// The penalty on a warp, for each factor of e between its slopes at the two ends.
constexpr double warp_penalty = 2;
/// An axis is relevant only if the model beats the alternatives without that axis by this margin.
constexpr double min_score_margin = 1.5;

double inv_length_sq_at(int level) {
    return 2 * std::pow(3, level - default_level);
}

/// Returns the noise as a fraction of the kernel's variance.
double noise_at(int level) {
    return 0.1 * std::pow(4, level - default_noise_level);
}

/// Returns warps from linear to strongly logarithmic. Unlike `output_warps`, they are scaled by the
/// range of the losses, which a cluster of trials does not shrink. Their weights are in the units
/// of the losses.
OutputWarps range_warps(const Array& losses) {
    const double range = losses.maxCoeff() - losses.minCoeff();
    const Array shares = (losses - losses.minCoeff()) / range;
    OutputWarps warps{Matrix(losses.size(), log_warp_factors.size()),
                      Vector(log_warp_factors.size())};
    for (Index k = 0; const double squeeze : log_warp_factors) {
        const Array logs = (squeeze * shares).log1p();
        const Array centred = (logs - logs.mean()) / squeeze;
        const double stddev = std::sqrt(centred.square().mean());
        warps.values.col(k) = centred / stddev;
        // The lowest loss's slope is left out, because the other losses are measured from it.
        warps.log_weights[k++] = -logs.sum() - (static_cast<double>(losses.size() - 1) *
                                                (std::log(stddev) + std::log(range)));
    }
    return warps;
}

/// Returns the covariances of `count` pairs of points: a rational quadratic term over all axes in
/// use, plus an additive term for each.
template <typename Gaps>
Array covariances(const Hyperparameters& params, Index count, Gaps gaps_along) {
    const double weight = additive_weights.at(static_cast<std::size_t>(params.additive));
    Array together = Array::Ones(count);
    Array alone = Array::Zero(count);
    for (Index i = 0; i < params.levels.size(); ++i) {
        if (params.levels[i] > 0) {
            const double steepness = inv_length_sq_at(params.levels[i]);
            const Array& gaps = gaps_along(i);
            together += steepness * gaps;
            if (weight > 0) {
                alone += (1 + (steepness * gaps)).inverse();
            }
        }
    }
    return (together.inverse() + (weight * alone)) / (1 + weight);
}

/// Searches for the most probable hyperparameters by hill climbing.
class FeatureSelector {
public:
    struct Fit {
        /// The log probability of the hyperparameters.
        double score = 0;
        Index warp = 0;
    };

    FeatureSelector(const Matrix& points, const std::vector<bool>& ordered, const Array& losses,
                    Index all_axes)
        : warps_(range_warps(losses)), count_(losses.size()), all_axes_(all_axes) {
        for (Index i = 0; const bool is_ordered : ordered) {
            Array& gaps = squared_gaps_.emplace_back(count_ * (count_ + 1) / 2);
            for (Index k = 0, first = 0; k < count_; first += count_ - k++) {
                gaps.segment(first, count_ - k) =
                    squared_gaps(points.col(i).tail(count_ - k), points(k, i), is_ordered);
            }
            ++i;
        }
    }

    /// Starts once from all axes, and also from the best pair, because two axes may have an effect
    /// only together.
    Hyperparameters best() {
        const Eigen::ArrayXi none = Eigen::ArrayXi::Zero(std::ssize(squared_gaps_));
        Hyperparameters best{none, default_noise_level, 0};
        Hyperparameters all{none + default_level, default_noise_level, 1};
        // Both a rough, noisy model and a smooth, exact one are tried, because small steps seldom
        // lead from one to the other.
        for (const auto& [level, noise] :
             {std::pair(default_level, default_noise_level), {default_level - 1, 3}}) {
            take_if_better(best, hill_climb(best_pair(level, noise)));
            take_if_better(all, {none + (level - 1), noise - 1, 1});
        }
        take_if_better(best, hill_climb(all));
        return best;
    }

    /// Returns how far the score falls when an axis is dropped, or replaced by an unused one.
    double score_margin(const Hyperparameters& params, Index axis) {
        Hyperparameters rival = params;
        rival.levels[axis] = 0;
        const Hyperparameters without = rival;
        for (Index i = 0; i < params.levels.size(); ++i) {
            if (params.levels[i] == 0) {
                Hyperparameters swapped = without;
                swapped.levels[i] = params.levels[axis];
                take_if_better(rival, swapped);
            }
        }
        for (const Hyperparameters& move : shared_moves(rival)) {
            take_if_better(rival, move);
        }
        return fit(params).score - fit(rival).score;
    }

    /// Returns the Cholesky factor of the points' covariance.
    [[nodiscard]] Matrix factor(const Hyperparameters& params) const {
        const Array pairs =
            covariances(params, squared_gaps_[0].size(), [&](Index i) -> const Array& {
                return squared_gaps_[static_cast<std::size_t>(i)];
            });
        Matrix covariance = Matrix::Zero(count_, count_);
        for (Index k = 0, first = 0; k < count_; first += count_ - k++) {
            covariance.col(k).tail(count_ - k) = pairs.segment(first, count_ - k);
        }
        covariance.diagonal().array() += noise_at(params.noise);
        return cholesky_factor(std::move(covariance));
    }

    /// The losses' mean and scale are integrated out.
    Fit fit(const Hyperparameters& params) {
        std::vector<int> key(params.levels.begin(), params.levels.end());
        key.insert(key.end(), {params.noise, params.additive});
        const auto [found, is_new] = fits_.try_emplace(std::move(key));
        Fit& result = found->second;
        if (is_new) {
            const Matrix lower = factor(params);
            Matrix whitened(count_, warps_.values.cols() + 1);
            whitened << Vector::Ones(count_), warps_.values;
            lower.triangularView<Eigen::Lower>().solveInPlace(whitened);
            const Vector level = whitened.col(0).normalized();
            const auto values = whitened.rightCols(warps_.values.cols());
            const Array squares =
                (values - (level * (level.transpose() * values))).colwise().squaredNorm();
            const double half = static_cast<double>(count_ - 1) / 2;
            const Array fits = warps_.log_weights.array() + log_priors(params) + std::lgamma(half) -
                               (half * (std::numbers::pi * squares).log());
            result.score = fits.maxCoeff(&result.warp) - lower.diagonal().array().log().sum() -
                           std::log(whitened.col(0).norm());
        }
        return result;
    }

    Vector values(const Hyperparameters& params) { return warps_.values.col(fit(params).warp); }

private:
    /// Returns the log prior for each warp. Apart from the penalties, every number of axes is
    /// equally likely. Pure noise is more often skewed, so warps cost less when no axis is used.
    [[nodiscard]] Array log_priors(const Hyperparameters& params) const {
        const Index used = (params.levels > 0).count();
        double sum = used > 0 ? -first_axis_penalty : 0;
        for (Index k = 0; k < used; ++k) {
            sum -= axis_penalty +
                   std::log(static_cast<double>(all_axes_ - k) / static_cast<double>(k + 1));
        }
        const Array bends =
            Eigen::Map<const Array>(log_warp_factors.data(), log_warp_factors.size()).log1p().abs();
        return sum - ((used > 0 ? warp_penalty : warp_penalty / 2) * bends);
    }

    bool take_if_better(Hyperparameters& params, const Hyperparameters& other) {
        constexpr double min_gain = 0.05;
        const bool better = fit(other).score > fit(params).score + min_gain;
        if (better) {
            params = other;
        }
        return better;
    }

    /// Returns the best model that has one or two axes.
    Hyperparameters best_pair(int level, int noise) {
        const auto with = [&](Index one, Index other) {
            Hyperparameters params{Eigen::ArrayXi::Zero(std::ssize(squared_gaps_)), noise, 0};
            params.levels[one] = params.levels[other] = level;
            return params;
        };
        Hyperparameters best = with(0, 0);
        for (Index i = 0; i < std::ssize(squared_gaps_); ++i) {
            for (Index k = i; k < std::ssize(squared_gaps_); ++k) {
                take_if_better(best, with(i, k));
            }
        }
        return best;
    }

    /// Adding an axis may lower the noise, and removing one may raise it.
    static std::vector<Hyperparameters> moves_along(Index axis, const Hyperparameters& from) {
        std::vector<Hyperparameters> moves;
        const auto add = [&](int level, int more_noise) {
            Hyperparameters& move = moves.emplace_back(from);
            move.levels[axis] = std::min(level, max_level);
            move.noise = std::clamp(from.noise + more_noise, 0, max_noise_level);
        };
        if (const int level = from.levels[axis]; level > 0) {
            add(0, 0);
            add(0, 1);
            add(level - 1, 0);
            add(level + 1, 0);
        } else {
            add(1, 0);
            add(default_level - 1, -1);
            add(default_level, 0);
        }
        return moves;
    }

    static std::vector<Hyperparameters> shared_moves(const Hyperparameters& from) {
        std::vector<Hyperparameters> moves;
        for (const int by : {-3, -1, 1}) {
            moves.emplace_back(from).noise = std::clamp(from.noise + by, 0, max_noise_level);
        }
        for (int alone = 0; alone < std::ssize(additive_weights); ++alone) {
            moves.emplace_back(from).additive = alone;
        }
        for (const int by : {-1, 1}) {
            Hyperparameters& move = moves.emplace_back(from);
            move.levels = (from.levels > 0).select((from.levels + by).max(1).min(max_level), 0);
            move.noise = std::clamp(from.noise + by, 0, max_noise_level);
        }
        return moves;
    }

    Hyperparameters hill_climb(Hyperparameters params) {
        constexpr int max_sweeps = 6;
        bool moved = true;
        const auto take_best = [&](const std::vector<Hyperparameters>& moves) {
            for (const Hyperparameters& move : moves) {
                moved = take_if_better(params, move) || moved;
            }
        };
        for (int sweep = 0; sweep < max_sweeps && std::exchange(moved, false); ++sweep) {
            take_best(shared_moves(params));
            for (Index i = 0; i < params.levels.size(); ++i) {
                take_best(moves_along(i, params));
            }
        }
        return params;
    }

    OutputWarps warps_;
    Index count_;
    Index all_axes_;
    /// For each axis, the lower triangle of the matrix of squared gaps, column by column.
    std::vector<Array> squared_gaps_;
    std::map<std::vector<int>, Fit> fits_;
};

/// Returns the highest value that is not an outlier. It compares each gap in the top quarter of the
/// values with the range of the values below that gap. The values above the relatively widest gap
/// are outliers, if that gap is wider than the range.
double outlier_fence(const Array& values) {
    const std::vector<double> list = sorted_values(values);
    const double bottom = list[list.size() / 8];
    double highest = list.back();
    double widest = 1;
    for (std::size_t k = list.size() - (list.size() / 4); k < list.size(); ++k) {
        const double gap = list[k] - list[k - 1];
        if (const double bulk = list[k - 1] - bottom; bulk > 0 && gap / bulk > widest) {
            widest = gap / bulk;
            highest = list[k - 1];
        }
    }
    return highest;
}

} // namespace

Array squared_gaps(const Array& units, double unit, bool ordered) {
    return ordered ? Array((units - unit).square()) : (units != unit).cast<double>() / 4;
}

FeatureSelectingGp::FeatureSelectingGp(Matrix points, std::vector<bool> ordered,
                                       const Array& losses, Index all_axes)
    : points_(std::move(points)), ordered_(std::move(ordered)) {
    FeatureSelector selection(points_, ordered_, losses, all_axes);
    settings_ = selection.best();
    relevant_ = settings_.levels > 0;
    for (Index i = 0; i < relevant_.size(); ++i) {
        relevant_[i] = relevant_[i] && selection.score_margin(settings_, i) > min_score_margin;
    }
    log_evidence_ = selection.fit(settings_).score;
    const Matrix whitening = centered_whitening(selection.factor(settings_));
    const Vector whitened = whitening * selection.values(settings_);
    const Array precisions = whitening.colwise().squaredNorm();
    weights_ = whitening.transpose() * whitened;
    const Array misses = weights_.array() / precisions;
    explained_variance_ = std::max(0.0, 1 - misses.square().mean());
    loo_z_scores_ = misses * (precisions / whitened.array().square().mean()).sqrt();
}

Array FeatureSelectingGp::predict(const Matrix& points) const {
    Array sum = Array::Zero(points.rows());
    for (Index k = 0; k < points_.rows(); ++k) {
        sum += weights_[k] * covariances(settings_, points.rows(), [&](Index i) {
                   return squared_gaps(points.col(i), points_(k, i),
                                       ordered_[static_cast<std::size_t>(i)]);
               });
    }
    return sum;
}

bool has_variation(const Array& losses) {
    constexpr Index max_outliers = 2;
    return std::ranges::all_of(
        losses, [&](double loss) { return (losses != loss).count() > max_outliers; });
}

RobustFit fit_without_outliers(const Matrix& points, const std::vector<bool>& ordered,
                               const Array& losses, Index all_axes) {
    constexpr double max_z_score = 3;
    // The outlier model assumes that one trial in twenty is an outlier, up or down, of any size
    // within a few powers of ten.
    constexpr double rarity = 200;
    const Array distances =
        (losses - sorted_values(losses)[static_cast<std::size_t>(losses.size() / 2)]).abs();
    const Array outlier_evidence =
        -(distances > 0).select(distances, distances.mean()).log() - std::log(rarity);
    FeatureSelectingGp best(points, ordered, losses, all_axes);
    double best_evidence = best.log_evidence();
    Indices rows = all_rows(losses.size());
    // Refits on the inliers and keeps the fit if it is more likely. Returns the rows that were
    // dropped.
    const auto try_with = [&](const Eigen::ArrayX<bool>& is_inlier) {
        Indices kept;
        Indices dropped;
        for (Index k = 0; const Index row : rows) {
            (is_inlier[k++] ? kept : dropped).push_back(row);
        }
        if (dropped.empty() || !has_variation(losses(kept))) {
            return Indices{};
        }
        FeatureSelectingGp model(points(kept, Eigen::all), ordered, losses(kept), all_axes);
        const double evidence =
            model.log_evidence() + outlier_evidence.sum() - outlier_evidence(kept).sum();
        if (evidence <= best_evidence) {
            return Indices{};
        }
        best = std::move(model);
        best_evidence = evidence;
        rows = std::move(kept);
        return dropped;
    };
    Indices far = try_with(losses <= outlier_fence(losses) && losses >= -outlier_fence(-losses));
    Indices mispredicted = try_with(best.loo_z_scores().abs() < max_z_score);
    return {std::move(best), std::move(far), std::move(mispredicted)};
}

} // namespace ztune::gp
