#include "search/gp/fit.hpp"

namespace ztune::gp {

Prior::Prior(const Domain& domain)
    : mean(Vector::Zero(Kernel::size(domain))), deviation(Vector::Zero(mean.size())) {}

void Prior::set(Index index, double typical, double spread) {
    mean[index] = std::log(typical);
    deviation[index] = spread;
}

Vector Sample::noise(const Kernel& kernel) const {
    return known_noise.array() + kernel.value(Kernel::noise) +
           (kernel.value(Kernel::poor_noise) * poorness.array());
}

std::vector<Index> rows_to_fit(Index count) {
    const Index kept = count <= 64 ? count : 48;
    std::vector<Index> rows;
    rows.reserve(static_cast<std::size_t>(kept));
    for (Index k = 0; k < kept; ++k) {
        rows.push_back(k * count / kept);
    }
    return rows;
}

Evidence::Evidence(const Domain& domain, const Prior& prior, const Trends& trends,
                   const Sample& sample)
    : domain_(&domain), prior_(&prior), sample_(&sample) {
    Vector mean;
    const Matrix columns = trend_columns(trends, sample.points, mean);
    trend_covariance_ = columns * columns.transpose();
    residuals_ = sample.values.colwise() - mean;
}

Kernel Evidence::kernel(const Vector& place) const {
    return {*domain_, prior_->mean + prior_->deviation.cwiseProduct(place)};
}

double Evidence::likelihood(const Vector& place, Vector* gradient) {
    const Kernel chosen = kernel(place);
    const Matrix bent = chosen.bent(sample_->points);
    Matrix covariance = chosen.among(bent) + trend_covariance_;
    covariance.diagonal() += sample_->noise(chosen);
    const Matrix factor = factorized(std::move(covariance));
    Matrix whitened = residuals_;
    factor.triangularView<Eigen::Lower>().solveInPlace(whitened);

    const Array fits = sample_->log_weights - (whitened.colwise().squaredNorm().transpose() / 2);
    shares_ = (fits - fits.maxCoeff()).exp();
    const double total = shares_.sum();
    shares_ /= total;
    if (gradient != nullptr) {
        const Matrix inverse = inverted(factor);
        const Matrix pulls = inverse.transpose() * (whitened * shares_.cwiseSqrt().asDiagonal());
        Matrix weights = Matrix::Zero(factor.rows(), factor.rows());
        weights.selfadjointView<Eigen::Lower>().rankUpdate(pulls, 0.5);
        for (Index first = 0; first < factor.rows(); first += 24) {
            const Index rows = std::min<Index>(24, factor.rows() - first);
            weights.topLeftCorner(first + rows, first + rows)
                .selfadjointView<Eigen::Lower>()
                .rankUpdate(inverse.block(first, 0, rows, first + rows).transpose(), -0.5);
        }
        *gradient = chosen.gradient(bent, weights);
        (*gradient)[Kernel::noise] = chosen.value(Kernel::noise) * weights.trace();
        (*gradient)[Kernel::poor_noise] =
            chosen.value(Kernel::poor_noise) * weights.diagonal().dot(sample_->poorness);
        gradient->array() *= prior_->deviation.array();
    }
    return fits.maxCoeff() + std::log(total) - factor.diagonal().array().log().sum();
}

Vector Evidence::peak(Vector start, int calls) {
    const double furthest = 4;
    const double tolerance = 0.05;
    return minimize(
        [&](const Vector& place, Vector& gradient) {
            const double value = (place.squaredNorm() / 2) - likelihood(place, &gradient);
            gradient = place - gradient;
            return value;
        },
        std::move(start), -furthest, furthest, calls, tolerance);
}

Index Evidence::likeliest_scaling(const Vector& place) {
    likelihood(place);
    Index column = 0;
    shares_.maxCoeff(&column);
    return column;
}

} // namespace ztune::gp
