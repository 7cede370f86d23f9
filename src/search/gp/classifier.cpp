#include "search/gp/classifier.hpp"

#include "search/gp/fit.hpp"

namespace ztune::gp {
namespace {

/// The variance of the noise on the margin. The kernel's is far larger, so edges are sharp.
constexpr double blur = 0.001;
constexpr int fitting_rounds = 2;
constexpr int fitting_calls = 5;
constexpr int sweeps = 2;
constexpr double first_flakiness = 0.25;
constexpr double least_precision = 1e-4;

Prior prior_for(const Domain& domain) {
    const auto axes = static_cast<double>(domain.size());
    Prior prior(domain);
    prior.set(Kernel::joint, 0.1, 1.5);
    prior.set(Kernel::noise, 1e-9, 0);
    prior.set(Kernel::ruggedness, 1e-9, 0);
    for (Index i = 0; const Domain::Axis& axis : domain.axes()) {
        const auto at = [&](Kernel::PerAxis row) { return Kernel::index(domain, row, i); };
        prior.set(at(Kernel::steepness), (axis.ordered ? 1 : 0.25) * 6 / axes, 1);
        prior.set(at(Kernel::alone), (axis.ordered ? 12 : 0.3) / axes, 2);
        prior.set(at(Kernel::reach), 3, 0);
        prior.set(at(Kernel::bend), 1, 0.4);
        ++i;
    }
    return prior;
}

/// Each trial's fate is stood in for by a noisy measurement of its margin.
struct Sites {
    Array precision;
    /// The measurement times its precision.
    Array pull;
    /// The share of trials that fail wherever they are, as on a flaky node.
    double flakiness = 0;
    /// The log of the chance that the others gave each trial's fate, summed.
    double foresight = 0;
};

void propagate(const Matrix& lower, const Array& signs, Sites& sites) {
    const Matrix prior = lower.selfadjointView<Eigen::Lower>();
    Matrix noisy = prior;
    noisy.diagonal().array() += sites.precision.inverse();
    const Matrix half = inverted(factorized(std::move(noisy))) * prior;
    Matrix covariance = prior - (half.transpose() * half);
    Vector mean = covariance * sites.pull.matrix();
    const auto successes = static_cast<double>((signs > 0).count());
    // For each failure, the chance that it was such a one.
    Array flukes = Array::Zero(signs.size());
    Array foreseen = Array::Ones(signs.size());
    for (Index step = 0; step < sweeps * signs.size(); ++step) {
        const Index i = step % signs.size();
        // What all the other trials say of this one's margin.
        const double variance = 1 / ((1 / covariance(i, i)) - sites.precision[i]);
        const double centre = variance * ((mean[i] / covariance(i, i)) - sites.pull[i]);
        if (!(variance > 0) || !std::isfinite(centre)) {
            continue;
        }
        const double width = std::sqrt(variance + blur);
        const double z = signs[i] * centre / width;
        const double fluke = signs[i] < 0 ? sites.flakiness : 0;
        const double mass = std::exp(log_mass(z));
        const double earned = fluke > 0 ? (1 - fluke) * mass / (fluke + ((1 - fluke) * mass)) : 1;
        const double ratio = earned * std::exp(log_density(z) - log_mass(z));
        foreseen[i] = mass;
        flukes[i] = (1 - earned) * (1 - mass);
        const double moved = centre + (signs[i] * variance * ratio / width);
        const double narrowed = variance * (1 - (variance * ratio * (z + ratio) / (width * width)));
        const double precision = std::max((1 / narrowed) - (1 / variance), least_precision);
        const double pull = (moved * (precision + (1 / variance))) - (centre / variance);

        const double more = precision - std::exchange(sites.precision[i], precision);
        const double further = pull - std::exchange(sites.pull[i], pull);
        const Vector column = covariance.col(i);
        const double damping = 1 + (more * column[i]);
        mean += column * ((further - (more * mean[i])) / damping);
        covariance.noalias() -= (column * (more / damping)) * column.transpose();
    }
    sites.foresight = foreseen.max(1e-2).log().sum();
    if (sites.flakiness > 0) {
        sites.flakiness = (flukes.sum() + 0.6) / (flukes.sum() + successes + 4);
    }
}

Sample stand_ins(const Kernel& kernel, const Matrix& points, const Array& signs, Sites& sites) {
    propagate(kernel.among(kernel.bent(points)).array() + 1, signs, sites);
    return {points, sites.pull / sites.precision, Vector::Zero(1), sites.precision.inverse(),
            Vector::Zero(points.rows())};
}

/// The foresight of knowing only how many of the other trials failed.
double blind_foresight(const Array& signs) {
    const auto count = static_cast<double>(signs.size());
    const auto failed = static_cast<double>((signs < 0).count());
    const auto part = [&](double alike) {
        return alike * std::log(std::max(alike, 1.0) / (count + 1));
    };
    return part(failed) + part(count - failed);
}

Process fitted_margin(const Domain& domain, const Matrix& points, const Array& signs,
                      double flakiness) {
    const Prior prior = prior_for(domain);
    const Trends trends{{[](const Matrix& at) { return Array::Ones(at.rows()); }, 0, 1}};
    const std::vector<Index> rows = rows_to_fit(points.rows());
    Sites sites{Array::Constant(signs.size(), least_precision), Array::Zero(signs.size())};
    Sites part{sites.precision(rows), sites.pull(rows), flakiness};
    Kernel kernel(domain, prior.mean);
    Vector place = Vector::Zero(prior.mean.size());
    for (int round = 0; round < fitting_rounds; ++round) {
        const Sample sample = stand_ins(kernel, points(rows, Eigen::all), signs(rows), part);
        Evidence evidence(domain, prior, trends, sample);
        place = evidence.peak(place, fitting_calls);
        kernel = evidence.kernel(place);
    }
    sites.precision(rows) = part.precision;
    sites.pull(rows) = part.pull;
    sites.flakiness = part.flakiness;
    const Sample sample = stand_ins(kernel, points, signs, sites);
    // Failures that their places explain no better than chance does are partly flukes. Allowing for
    // flukes always would blunt real edges.
    if (flakiness == 0 && (signs > 0).any() && sites.foresight < blind_foresight(signs) + 1) {
        return fitted_margin(domain, points, signs, first_flakiness);
    }
    return {kernel, trends, points, sample.values, sample.known_noise};
}

} // namespace

Classifier::Classifier(const Domain& domain, const Matrix& points, const Array& signs)
    : margin_(fitted_margin(domain, points, signs, 0)) {}

Array Classifier::log_chance_of_success(const Matrix& points) const {
    const auto [mean, deviation] = margin_.predict(points);
    return (mean / (deviation.square() + blur).sqrt()).unaryExpr(&log_mass);
}

} // namespace ztune::gp
