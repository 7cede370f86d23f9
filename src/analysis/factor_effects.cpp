#include "analysis/factor_effects.hpp"

#include "search/gp/regression.hpp"

#include <numbers>

namespace ztune::gp {
namespace {

/// Each block of up to this many trials is an independent Gaussian process. All share one kernel.
constexpr Index max_block_size = 120;
constexpr Index max_offset_fit_rows = 80;
constexpr int offset_fit_calls = 30;
constexpr int offset_fit_rounds = 3;
constexpr std::size_t max_offsets = 5;
constexpr Index drift_terms = 3;
// These constants assume values with a standard deviation of 1.
constexpr double min_offset_noise = 1e-4;
constexpr double drift_stddev = 0.3;
constexpr double offset_stddev = 0.5;
// The next constants were tuned with test/bench/nodes.py. The false positive rate is for all
// factors together, and assumes that the model is exact.
constexpr double false_positive_rate = 0.005;
/// A trial is an outlier beyond this many robust standard deviations.
constexpr double outlier_z = 4;
/// The limit is stricter before the first fit, which an outlier harms more than a missing trial.
constexpr double initial_outlier_z = 2.5;

struct FactorData {
    Matrix points;
    Array values;
    /// One column for each factor.
    Matrix factors;

    [[nodiscard]] Index size() const { return values.size(); }
    template <typename Rows> [[nodiscard]] FactorData subset(const Rows& rows) const {
        return {points(rows, Eigen::all), values(rows), factors(rows, Eigen::all)};
    }
};

/// Returns the first row and the length of each block.
std::vector<std::pair<Index, Index>> split_into_blocks(Index trials) {
    const Index count = (trials + max_block_size - 1) / max_block_size;
    std::vector<std::pair<Index, Index>> blocks;
    for (Index k = 0; k < count; ++k) {
        const Index first = k * trials / count;
        blocks.emplace_back(first, ((k + 1) * trials / count) - first);
    }
    return blocks;
}

/// Returns slow cosine waves over the trials' order, each scaled by its prior standard deviation.
Matrix drift_basis(Index trials) {
    const Array angles = Array::LinSpaced(trials, 0, std::numbers::pi);
    Matrix waves(trials, drift_terms);
    for (Index k = 0; k < drift_terms; ++k) {
        const auto turns = static_cast<double>(k + 1);
        waves.col(k) = (turns * angles).cos() * (drift_stddev / turns);
    }
    return waves;
}

/// Returns a smooth, noisy kernel. A kernel that was fitted to outliers would explain them, and so
/// hide them.
Kernel initial_kernel(const EncodedSpace& space) {
    KernelPrior prior = regression_prior(space);
    prior.set(Kernel::noise, 0.3, 0);
    return {space, prior.mean};
}

/// Fits the kernel with a trend for every factor, so that no factor is mistaken for noise or
/// favoured.
Kernel fit_offset_kernel(const EncodedSpace& space, const FactorData& trials) {
    const Index count = std::min(trials.size(), max_offset_fit_rows);
    const FactorData some = trials.subset(spaced_rows(trials.size(), count));
    Matrix columns(count, 1 + drift_terms + some.factors.cols());
    columns << Vector::Ones(count), drift_basis(count), offset_stddev * some.factors;
    Trends trends;
    for (Index k = 0; k < columns.cols(); ++k) {
        trends.push_back({[&columns, k](const Matrix&) { return Array(columns.col(k)); }});
    }
    const KernelPrior prior = regression_prior(space);
    const TrainingData sample{some.points, some.values.matrix(), Vector::Zero(1),
                              Vector::Constant(count, min_offset_noise), Vector::Zero(count)};
    MarginalLikelihood evidence(space, prior, trends, sample);
    return evidence.kernel(
        evidence.map_estimate(Vector::Zero(prior.mean.size()), offset_fit_calls));
}

/// Returns the inverse of the values' covariance, with their mean integrated out. Each column of
/// `extra_trends` is an extra trend.
Matrix precision_matrix(const Kernel& kernel, const Matrix& points, const Matrix& extra_trends) {
    const Matrix waves = drift_basis(points.rows());
    Matrix covariance = kernel.gram_matrix(kernel.warp_inputs(points)) +
                        (waves * waves.transpose()) + (extra_trends * extra_trends.transpose());
    covariance.diagonal().array() += min_offset_noise + kernel.value(Kernel::noise);
    const Matrix whitening = centered_whitening(cholesky_factor(std::move(covariance)));
    return whitening.transpose() * whitening;
}

/// Returns the rows that are not outliers. An outlier lies far from what the other trials predict.
/// At most one row in six is dropped.
Indices inlier_rows(const Kernel& kernel, const FactorData& trials, double limit) {
    constexpr double stddevs_per_mad = 1.48;
    Indices kept;
    for (const auto& [first, count] : split_into_blocks(trials.size())) {
        const FactorData some = trials.subset(Eigen::seqN(first, count));
        Matrix precision = precision_matrix(kernel, some.points, offset_stddev * some.factors);
        Indices rows = all_rows(count);
        while (std::ssize(rows) > count - (count / 6)) {
            const Array pulls = precision * some.values.matrix();
            const Array diagonal = precision.diagonal();
            Array z_scores = pulls(rows).abs() / diagonal(rows).sqrt();
            Index worst = 0;
            const double greatest = z_scores.maxCoeff(&worst);
            std::ranges::sort(z_scores);
            if (greatest <= limit * stddevs_per_mad * z_scores[z_scores.size() / 2]) {
                break;
            }
            const Index row = rows[static_cast<std::size_t>(worst)];
            const Vector column = precision.col(row);
            precision -= column * column.transpose() / column[row];
            rows.erase(rows.begin() + worst);
        }
        std::ranges::transform(rows, std::back_inserter(kept),
                               [from = first](Index row) { return from + row; });
    }
    return kept;
}

/// Generalised least squares of the values on one factor, controlling for the factors that have
/// been added.
class FactorRegression {
public:
    /// The trials must outlive this object.
    FactorRegression(const Kernel& kernel, const FactorData& trials)
        : data_(&trials), factors_(trials.factors), values_(trials.size()),
          diagonal_(trials.size()) {
        for (const auto& [first, count] : split_into_blocks(trials.size())) {
            const FactorData some = trials.subset(Eigen::seqN(first, count));
            Matrix precision = precision_matrix(kernel, some.points, Matrix(count, 0));
            // The noise changes as a search converges, so each block has its own scale.
            const double squares = some.values.matrix().dot(precision * some.values.matrix());
            precision /= std::max(squares / static_cast<double>(count), min_offset_noise);
            factors_.middleRows(first, count) = precision * some.factors;
            values_.segment(first, count) = precision * some.values.matrix();
            diagonal_.segment(first, count) = precision.diagonal();
            dof_ += static_cast<double>(count - 1);
        }
    }

    void add_factor(Index factor) {
        const Vector pull = factors_.col(factor) / std::sqrt(weight(factor));
        factors_ -= pull * (pull.transpose() * data_->factors);
        values_ -= pull * pull.dot(data_->values.matrix());
        diagonal_ -= pull.array().square();
        --dof_;
    }

    [[nodiscard]] double coefficient(Index factor) const { return score(factor) / weight(factor); }
    [[nodiscard]] double dof() const { return dof_ - 1; }

    /// Returns Student's t without the trial that contributes most to it. Returns 0 if the added
    /// factors already explain this one.
    [[nodiscard]] double t_statistic(Index factor) const {
        constexpr double tiny = 1e-6;
        const Array diagonal = diagonal_.max(tiny);
        const auto pulls = factors_.col(factor).array();
        const Array weights = weight(factor) - (pulls.square() / diagonal);
        if (!(weights.minCoeff() > tiny)) {
            return 0;
        }
        const Array scores = score(factor) - (pulls * values_.array() / diagonal);
        const Array rest = values_.dot(data_->values.matrix()) -
                           (values_.array().square() / diagonal) - (scores.square() / weights);
        const Array each = scores / (weights * rest.max(tiny) / dof()).sqrt();
        return std::max(score(factor) > 0 ? each.minCoeff() : -each.maxCoeff(), 0.0);
    }

private:
    [[nodiscard]] double weight(Index factor) const {
        return factors_.col(factor).dot(data_->factors.col(factor));
    }
    [[nodiscard]] double score(Index factor) const {
        return values_.dot(data_->factors.col(factor));
    }

    const FactorData* data_;
    // The precision matrix times the factors, that matrix times the values, and its diagonal.
    Matrix factors_;
    Vector values_;
    Array diagonal_;
    double dof_ = 0;
};

/// Selects the strongest factors one by one, even weak ones, because two factors can mask each
/// other.
Indices forward_select(FactorRegression residuals, Index factors) {
    constexpr double favour_for_rises = 2;
    constexpr double min_dof = 6;
    Indices found;
    while (found.size() < max_offsets && residuals.dof() >= min_dof) {
        Array strengths(factors);
        for (Index k = 0; k < factors; ++k) {
            strengths[k] =
                residuals.t_statistic(k) * (residuals.coefficient(k) > 0 ? favour_for_rises : 1);
        }
        Index best = 0;
        if (strengths.maxCoeff(&best) <= 0) {
            break;
        }
        residuals.add_factor(best);
        found.push_back(best);
    }
    return found;
}

/// Drops the weakest factor until each remaining one is significant, controlling for the others.
std::vector<FactorEffect> significant_offsets(const FactorRegression& residuals, Index factors) {
    const double tail = false_positive_rate / static_cast<double>(2 * factors);
    for (Indices kept = forward_select(residuals, factors); !kept.empty();) {
        std::vector<FactorEffect> offsets;
        std::vector<double> margins;
        for (const Index factor : kept) {
            FactorRegression controlled = residuals;
            for (const Index other : kept) {
                if (other != factor) {
                    controlled.add_factor(other);
                }
            }
            offsets.push_back({static_cast<std::size_t>(factor), controlled.coefficient(factor)});
            margins.push_back(controlled.t_statistic(factor) -
                              student_quantile(tail, controlled.dof()));
        }
        const auto weakest = std::ranges::min_element(margins);
        if (*weakest > 0) {
            return offsets;
        }
        kept.erase(kept.begin() + (weakest - margins.begin()));
    }
    return {};
}

} // namespace

std::vector<FactorEffect> find_factor_effects(const EncodedSpace& space,
                                              const std::vector<UnitVector>& points,
                                              const std::vector<double>& values,
                                              const std::vector<Factor>& factors) {
    FactorData trials{to_matrix(space, points),
                      Eigen::Map<const Array>(values.data(), std::ssize(values)),
                      Matrix::Zero(std::ssize(values), std::ssize(factors))};
    for (Index k = 0; const Factor& factor : factors) {
        for (const auto& [trial, amount] : factor) {
            trials.factors(static_cast<Index>(trial), k) = amount;
        }
        ++k;
    }
    trials.values -= trials.values.mean();
    if (!std::isnormal(standard_deviation(trials.values))) {
        return {};
    }
    Kernel kernel = initial_kernel(space);
    Indices inliers;
    double unit = 1;
    // Each round tests all trials again, so a trial that was dropped as an outlier can return.
    for (int k = 0; k < offset_fit_rounds; ++k) {
        Indices rows = inlier_rows(kernel, trials, k == 0 ? initial_outlier_z : outlier_z);
        if (rows == inliers) {
            break;
        }
        inliers = std::move(rows);
        const Array some = trials.values(inliers);
        const double stddev = standard_deviation(some);
        if (!std::isnormal(stddev) || some.minCoeff() == some.maxCoeff()) {
            return {};
        }
        trials.values = (trials.values - some.mean()) / stddev;
        unit *= stddev;
        kernel = fit_offset_kernel(space, trials.subset(inliers));
    }
    trials = trials.subset(inliers);
    std::vector<FactorEffect> offsets =
        significant_offsets(FactorRegression(kernel, trials), trials.factors.cols());
    for (FactorEffect& offset : offsets) {
        offset.coefficient *= unit;
    }
    return offsets;
}

} // namespace ztune::gp
