#include "search/gp/classifier.hpp"

#include "search/gp/fit.hpp"

namespace ztune::gp {
namespace {

/// The noise variance of the latent function. The kernel's variance is far larger, so the boundary
/// between success and failure is sharp.
constexpr double probit_noise = 0.001;
constexpr int classifier_fit_rounds = 2;
constexpr int classifier_fit_calls = 5;
constexpr int ep_passes = 2;
constexpr double initial_flakiness = 0.25;
constexpr double min_site_precision = 1e-4;

KernelPrior classifier_prior(const EncodedSpace& space) {
    const auto axes = static_cast<double>(space.size());
    KernelPrior prior(space);
    prior.set(Kernel::joint_variance, 0.1, 1.5);
    prior.set(Kernel::noise, 1e-9, 0);
    prior.set(Kernel::nugget, 1e-9, 0);
    for (Index i = 0; const EncodedSpace::Axis& axis : space.axes()) {
        const auto at = [&](Kernel::AxisParam row) { return Kernel::index(space, row, i); };
        prior.set(at(Kernel::inv_length_sq), (axis.ordered ? 1 : 0.25) * 6 / axes, 1);
        prior.set(at(Kernel::axis_variance), (axis.ordered ? 12 : 0.3) / axes, 2);
        prior.set(at(Kernel::axis_radius), 3, 0);
        prior.set(at(Kernel::warp_slope), 1, 0.4);
        ++i;
    }
    return prior;
}

/// The sites of expectation propagation. Each site replaces a trial's success or failure with a
/// noisy measurement of the latent function.
struct EpSites {
    Array precision;
    /// The measurement times its precision.
    Array scaled_mean;
    /// The fraction of trials that fail regardless of their point, for example on a flaky node.
    double flakiness = 0;
    /// The sum of the log probabilities of each trial's outcome, as predicted from the other
    /// trials.
    double loo_log_likelihood = 0;
};

void run_ep(const Matrix& lower, const Array& signs, EpSites& sites) {
    const Matrix prior = lower.selfadjointView<Eigen::Lower>();
    Matrix noisy = prior;
    noisy.diagonal().array() += sites.precision.inverse();
    const Matrix half = invert_lower(cholesky_factor(std::move(noisy))) * prior;
    Matrix covariance = prior - (half.transpose() * half);
    Vector mean = covariance * sites.scaled_mean.matrix();
    const auto successes = static_cast<double>((signs > 0).count());
    // For each failure, the probability that it was caused by flakiness.
    Array flaky = Array::Zero(signs.size());
    Array predicted = Array::Ones(signs.size());
    for (Index step = 0; step < ep_passes * signs.size(); ++step) {
        const Index i = step % signs.size();
        // The cavity distribution predicts this trial's latent value from all the other trials.
        const double variance = 1 / ((1 / covariance(i, i)) - sites.precision[i]);
        const double centre = variance * ((mean[i] / covariance(i, i)) - sites.scaled_mean[i]);
        if (!(variance > 0) || !std::isfinite(centre)) {
            continue;
        }
        const double width = std::sqrt(variance + probit_noise);
        const double z = signs[i] * centre / width;
        const double flakiness = signs[i] < 0 ? sites.flakiness : 0;
        const double mass = std::exp(log_normal_cdf(z));
        const double genuine =
            flakiness > 0 ? (1 - flakiness) * mass / (flakiness + ((1 - flakiness) * mass)) : 1;
        const double ratio = genuine * std::exp(log_normal_pdf(z) - log_normal_cdf(z));
        predicted[i] = mass;
        flaky[i] = (1 - genuine) * (1 - mass);
        const double tilted_mean = centre + (signs[i] * variance * ratio / width);
        const double tilted_variance =
            variance * (1 - (variance * ratio * (z + ratio) / (width * width)));
        const double precision =
            std::max((1 / tilted_variance) - (1 / variance), min_site_precision);
        const double scaled_mean =
            (tilted_mean * (precision + (1 / variance))) - (centre / variance);

        const double precision_change = precision - std::exchange(sites.precision[i], precision);
        const double mean_change = scaled_mean - std::exchange(sites.scaled_mean[i], scaled_mean);
        const Vector column = covariance.col(i);
        const double damping = 1 + (precision_change * column[i]);
        mean += column * ((mean_change - (precision_change * mean[i])) / damping);
        covariance.noalias() -= (column * (precision_change / damping)) * column.transpose();
    }
    sites.loo_log_likelihood = predicted.max(1e-2).log().sum();
    if (sites.flakiness > 0) {
        sites.flakiness = (flaky.sum() + 0.6) / (flaky.sum() + successes + 4);
    }
}

TrainingData pseudo_observations(const Kernel& kernel, const Matrix& points, const Array& signs,
                                 EpSites& sites) {
    run_ep(kernel.gram_matrix(kernel.warp_inputs(points)).array() + 1, signs, sites);
    return {points, sites.scaled_mean / sites.precision, Vector::Zero(1), sites.precision.inverse(),
            Vector::Zero(points.rows())};
}

/// Returns the log likelihood of a model that knows only how many of the other trials failed.
double base_rate_log_likelihood(const Array& signs) {
    const auto count = static_cast<double>(signs.size());
    const auto failed = static_cast<double>((signs < 0).count());
    const auto part = [&](double alike) {
        return alike * std::log(std::max(alike, 1.0) / (count + 1));
    };
    return part(failed) + part(count - failed);
}

GaussianProcess fit_latent(const EncodedSpace& space, const Matrix& points, const Array& signs,
                           double flakiness) {
    const KernelPrior prior = classifier_prior(space);
    const Trends trends{{[](const Matrix& at) { return Array::Ones(at.rows()); }, 0, 1}};
    const std::vector<Index> rows = rows_to_fit(points.rows());
    EpSites sites{Array::Constant(signs.size(), min_site_precision), Array::Zero(signs.size())};
    EpSites part{sites.precision(rows), sites.scaled_mean(rows), flakiness};
    Kernel kernel(space, prior.mean);
    Vector params = Vector::Zero(prior.mean.size());
    for (int round = 0; round < classifier_fit_rounds; ++round) {
        const TrainingData sample =
            pseudo_observations(kernel, points(rows, Eigen::all), signs(rows), part);
        MarginalLikelihood evidence(space, prior, trends, sample);
        params = evidence.map_estimate(params, classifier_fit_calls);
        kernel = evidence.kernel(params);
    }
    sites.precision(rows) = part.precision;
    sites.scaled_mean(rows) = part.scaled_mean;
    sites.flakiness = part.flakiness;
    const TrainingData sample = pseudo_observations(kernel, points, signs, sites);
    // If the points predict the failures no better than the base rate does, some failures must be
    // flaky. Always allowing for flakiness would blur real boundaries.
    if (flakiness == 0 && (signs > 0).any() &&
        sites.loo_log_likelihood < base_rate_log_likelihood(signs) + 1) {
        return fit_latent(space, points, signs, initial_flakiness);
    }
    return {kernel, trends, points, sample.values, sample.known_noise};
}

} // namespace

FailureClassifier::FailureClassifier(const EncodedSpace& space, const Matrix& points,
                                     const Array& signs)
    : latent_(fit_latent(space, points, signs, 0)) {}

Array FailureClassifier::log_success_probability(const Matrix& points) const {
    const auto [mean, stddev] = latent_.predict(points);
    return (mean / (stddev.square() + probit_noise).sqrt()).unaryExpr(&log_normal_cdf);
}

} // namespace ztune::gp
