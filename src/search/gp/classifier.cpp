#include "search/gp/classifier.hpp"

#include "search/gp/fit.hpp"

namespace ztune::gp {
namespace {

/// The variance of the noise on the margin. The kernel's is far larger, so edges are sharp.
constexpr double probit_noise = 0.001;
constexpr int classifier_fit_rounds = 2;
constexpr int classifier_fit_calls = 5;
constexpr int ep_passes = 2;
constexpr double initial_flakiness = 0.25;
constexpr double min_site_precision = 1e-4;

KernelPrior classifier_prior(const EncodedSpace& domain) {
    const auto axes = static_cast<double>(domain.size());
    KernelPrior prior(domain);
    prior.set(Kernel::joint_variance, 0.1, 1.5);
    prior.set(Kernel::noise, 1e-9, 0);
    prior.set(Kernel::nugget, 1e-9, 0);
    for (Index i = 0; const EncodedSpace::Axis& axis : domain.axes()) {
        const auto at = [&](Kernel::AxisParam row) { return Kernel::index(domain, row, i); };
        prior.set(at(Kernel::inv_length_sq), (axis.ordered ? 1 : 0.25) * 6 / axes, 1);
        prior.set(at(Kernel::axis_variance), (axis.ordered ? 12 : 0.3) / axes, 2);
        prior.set(at(Kernel::axis_radius), 3, 0);
        prior.set(at(Kernel::warp_slope), 1, 0.4);
        ++i;
    }
    return prior;
}

/// Each trial's fate is stood in for by a noisy measurement of its margin.
struct EpSites {
    Array precision;
    /// The measurement times its precision.
    Array scaled_mean;
    /// The share of trials that fail wherever they are, as on a flaky node.
    double flakiness = 0;
    /// The log of the chance that the others gave each trial's fate, summed.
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
    // For each failure, the chance that it was such a one.
    Array flukes = Array::Zero(signs.size());
    Array foreseen = Array::Ones(signs.size());
    for (Index step = 0; step < ep_passes * signs.size(); ++step) {
        const Index i = step % signs.size();
        // What all the other trials say of this one's margin.
        const double variance = 1 / ((1 / covariance(i, i)) - sites.precision[i]);
        const double centre = variance * ((mean[i] / covariance(i, i)) - sites.scaled_mean[i]);
        if (!(variance > 0) || !std::isfinite(centre)) {
            continue;
        }
        const double width = std::sqrt(variance + probit_noise);
        const double z = signs[i] * centre / width;
        const double fluke = signs[i] < 0 ? sites.flakiness : 0;
        const double mass = std::exp(log_normal_cdf(z));
        const double earned = fluke > 0 ? (1 - fluke) * mass / (fluke + ((1 - fluke) * mass)) : 1;
        const double ratio = earned * std::exp(log_normal_pdf(z) - log_normal_cdf(z));
        foreseen[i] = mass;
        flukes[i] = (1 - earned) * (1 - mass);
        const double moved = centre + (signs[i] * variance * ratio / width);
        const double narrowed = variance * (1 - (variance * ratio * (z + ratio) / (width * width)));
        const double precision = std::max((1 / narrowed) - (1 / variance), min_site_precision);
        const double pull = (moved * (precision + (1 / variance))) - (centre / variance);

        const double more = precision - std::exchange(sites.precision[i], precision);
        const double further = pull - std::exchange(sites.scaled_mean[i], pull);
        const Vector column = covariance.col(i);
        const double damping = 1 + (more * column[i]);
        mean += column * ((further - (more * mean[i])) / damping);
        covariance.noalias() -= (column * (more / damping)) * column.transpose();
    }
    sites.loo_log_likelihood = foreseen.max(1e-2).log().sum();
    if (sites.flakiness > 0) {
        sites.flakiness = (flukes.sum() + 0.6) / (flukes.sum() + successes + 4);
    }
}

TrainingData pseudo_observations(const Kernel& kernel, const Matrix& points, const Array& signs,
                                 EpSites& sites) {
    run_ep(kernel.gram_matrix(kernel.warp_inputs(points)).array() + 1, signs, sites);
    return {points, sites.scaled_mean / sites.precision, Vector::Zero(1), sites.precision.inverse(),
            Vector::Zero(points.rows())};
}

/// The foresight of knowing only how many of the other trials failed.
double base_rate_log_likelihood(const Array& signs) {
    const auto count = static_cast<double>(signs.size());
    const auto failed = static_cast<double>((signs < 0).count());
    const auto part = [&](double alike) {
        return alike * std::log(std::max(alike, 1.0) / (count + 1));
    };
    return part(failed) + part(count - failed);
}

GaussianProcess fit_latent(const EncodedSpace& domain, const Matrix& points, const Array& signs,
                           double flakiness) {
    const KernelPrior prior = classifier_prior(domain);
    const Trends trends{{[](const Matrix& at) { return Array::Ones(at.rows()); }, 0, 1}};
    const std::vector<Index> rows = rows_to_fit(points.rows());
    EpSites sites{Array::Constant(signs.size(), min_site_precision), Array::Zero(signs.size())};
    EpSites part{sites.precision(rows), sites.scaled_mean(rows), flakiness};
    Kernel kernel(domain, prior.mean);
    Vector place = Vector::Zero(prior.mean.size());
    for (int round = 0; round < classifier_fit_rounds; ++round) {
        const TrainingData sample =
            pseudo_observations(kernel, points(rows, Eigen::all), signs(rows), part);
        MarginalLikelihood evidence(domain, prior, trends, sample);
        place = evidence.map_estimate(place, classifier_fit_calls);
        kernel = evidence.kernel(place);
    }
    sites.precision(rows) = part.precision;
    sites.scaled_mean(rows) = part.scaled_mean;
    sites.flakiness = part.flakiness;
    const TrainingData sample = pseudo_observations(kernel, points, signs, sites);
    // Failures that their places explain no better than chance does are partly flukes. Allowing for
    // flukes always would blunt real edges.
    if (flakiness == 0 && (signs > 0).any() &&
        sites.loo_log_likelihood < base_rate_log_likelihood(signs) + 1) {
        return fit_latent(domain, points, signs, initial_flakiness);
    }
    return {kernel, trends, points, sample.values, sample.known_noise};
}

} // namespace

FailureClassifier::FailureClassifier(const EncodedSpace& domain, const Matrix& points,
                                     const Array& signs)
    : latent_(fit_latent(domain, points, signs, 0)) {}

Array FailureClassifier::log_success_probability(const Matrix& points) const {
    const auto [mean, deviation] = latent_.predict(points);
    return (mean / (deviation.square() + probit_noise).sqrt()).unaryExpr(&log_normal_cdf);
}

} // namespace ztune::gp
