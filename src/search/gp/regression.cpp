#include "search/gp/regression.hpp"

namespace ztune::gp {
namespace {

constexpr double min_regression_noise = 1e-8;
/// A fit that stops early stays closer to the prior, and finds better points than an exact fit.
constexpr int regression_fit_calls = 14;
/// A single fit is overconfident, so its standard deviations are widened.
constexpr double stddev_inflation = 1.15;

/// Trials cluster where values are good, so a distant point is probably worse than their mean. This
/// pessimistic mean keeps the search near the best trials, as a trust region would.
Trend constant_trend() {
    return {[](const Matrix& points) { return Array::Ones(points.rows()); }, 1.5, 0.5};
}

/// Users center a range on values that are likely to be good, so results tend to be worse at its
/// ends. A short list is exempt, because it often holds all possible values.
Trend quadratic_trend(const EncodedSpace& space) {
    const auto shape = [&space](const Matrix& points) {
        Array sum = Array::Zero(points.rows());
        for (Index i = 0; const EncodedSpace::Axis& axis : space.axes()) {
            if (axis.ordered && !axis.has_few_values()) {
                sum += ((2 * points.col(i).array()) - 1).square().min(1.0) - (1.0 / 3);
            }
            ++i;
        }
        return Array(sum / std::sqrt(static_cast<double>(space.size())));
    };
    return {shape, 0.7, 0.4};
}

/// Returns the noise variance that each predicted value adds. It depends on the fraction of all
/// values within one standard deviation of that value, which is the same under every warp.
Array noise_from_stddevs(const Array& values, const Array& stddevs) {
    return values.binaryExpr(stddevs, [&](double value, double stddev) {
        return 2 * std::pow(((values - value).abs() < stddev).cast<double>().mean(), 2);
    });
}

TrainingData make_training_data(const Matrix& points, const Array& values, const Array& stddevs) {
    OutputWarps warps = output_warps(values);
    return {points, std::move(warps.values), std::move(warps.log_weights),
            min_regression_noise + noise_from_stddevs(values, stddevs),
            rank_quantiles(values).cube()};
}

} // namespace

KernelPrior regression_prior(const EncodedSpace& space) {
    const auto axes = static_cast<double>(space.size());
    KernelPrior prior(space);
    prior.set(Kernel::joint_variance, 0.7, 1);
    prior.set(Kernel::noise, 1e-3, 3);
    prior.set(Kernel::rank_noise, 1e-2, 2);
    prior.set(Kernel::nugget, 0.02, 2);
    for (Index i = 0; const EncodedSpace::Axis& axis : space.axes()) {
        const auto at = [&](Kernel::AxisParam row) { return Kernel::index(space, row, i); };
        // A parent's value changes what the other parameters mean.
        const double steepness = (axis.ordered ? 16 : 3.5) * (axis.is_parent ? 4 : 1);
        prior.set(at(Kernel::inv_length_sq), steepness / axes, 1.8);
        prior.set(at(Kernel::axis_variance), (axis.has_few_values() ? 1.6 : 0.6) / axes, 1.5);
        prior.set(at(Kernel::axis_radius), 2.2, 0.4);
        prior.set(at(Kernel::warp_slope), 1, 0.6);
        ++i;
    }
    return prior;
}

Regression::Regression(const EncodedSpace& space, Matrix points, Array values, Trends trends,
                       const Array& stddevs)
    : points_(std::move(points)), values_(std::move(values)),
      stddevs_(stddevs.size() > 0 ? stddevs : Array::Zero(values_.size())),
      trends_(std::move(trends)), process_(fit(space)) {}

GaussianProcess Regression::fit(const EncodedSpace& space) {
    trends_.push_back(constant_trend());
    trends_.push_back(quadratic_trend(space));
    const KernelPrior prior = regression_prior(space);
    const std::vector<Index> rows = rows_to_fit(values_.size());
    const TrainingData part =
        make_training_data(points_(rows, Eigen::all), values_(rows), stddevs_(rows));
    const Vector params = MarginalLikelihood(space, prior, trends_, part)
                              .map_estimate(Vector::Zero(prior.mean.size()), regression_fit_calls);

    const TrainingData sample = make_training_data(points_, values_, stddevs_);
    MarginalLikelihood evidence(space, prior, trends_, sample);
    Kernel kernel = evidence.kernel(params);
    warped_ = sample.values.col(evidence.best_warp(params));
    noise_ = sample.noise(kernel);
    return {std::move(kernel), trends_, points_, warped_, noise_};
}

void Regression::add_pending(const Matrix& points) {
    if (points.rows() == 0) {
        return;
    }
    Matrix all(points_.rows() + points.rows(), points.cols());
    Vector values(all.rows());
    Vector noise(all.rows());
    all << points_, points;
    values << warped_, mean(points).matrix();
    noise << noise_, Vector::Constant(points.rows(), noise_.minCoeff());
    process_ = GaussianProcess(process_.kernel(), trends_, all, values, noise);
}

Array Regression::log_expected_improvement(double target, const Matrix& points) const {
    const auto [mean, stddev] = process_.predict(points);
    const Array width = stddev_inflation * stddev;
    return width.log() + ((target - mean) / width).unaryExpr(&log_standard_ei);
}

Array Regression::log_probability_below(double limit, const Matrix& points) const {
    // Map the limit onto the warped scale, by interpolating between the values on either side.
    Index below = 0;
    Index above = 0;
    (values_ <= limit).select(values_, -HUGE_VAL).maxCoeff(&below);
    (values_ > limit).select(values_, HUGE_VAL).minCoeff(&above);
    if (values_[below] > limit || values_[above] <= limit) {
        values_.minCoeff(&below);
        values_.maxCoeff(&above);
    }
    const double share = (limit - values_[below]) / (values_[above] - values_[below]);
    if (!std::isfinite(share)) {
        return Array::Zero(points.rows());
    }
    // A count or a flag often equals its limit, so the limit then moves halfway to the next value.
    const double edge = std::lerp(warped_[below], warped_[above], share == 0 ? 0.5 : share);
    const auto [mean, stddev] = process_.predict(points);
    const double noise = process_.kernel().value(Kernel::noise);
    return ((edge - mean) / (stddev.square() + noise).sqrt()).unaryExpr(&log_normal_cdf);
}

} // namespace ztune::gp
