#include "search/gp/fit.hpp"

namespace ztune::gp {

KernelPrior::KernelPrior(const EncodedSpace& space)
    : mean(Vector::Zero(Kernel::size(space))), stddev(Vector::Zero(mean.size())) {}

void KernelPrior::set(Index index, double typical, double spread) {
    mean[index] = std::log(typical);
    stddev[index] = spread;
}

Vector TrainingData::noise(const Kernel& kernel) const {
    return known_noise.array() + kernel.value(Kernel::noise) +
           (kernel.value(Kernel::rank_noise) * rank_noise_weights.array());
}

std::vector<Index> rows_to_fit(Index count) {
    return spaced_rows(count, count <= 64 ? count : 48);
}

MarginalLikelihood::MarginalLikelihood(const EncodedSpace& space, const KernelPrior& prior,
                                       const Trends& trends, const TrainingData& sample)
    : space_(&space), prior_(&prior), data_(&sample) {
    Vector mean;
    const Matrix columns = trend_columns(trends, sample.points, mean);
    trend_covariance_ = columns * columns.transpose();
    residuals_ = sample.values.colwise() - mean;
}

Kernel MarginalLikelihood::kernel(const Vector& params) const {
    return {*space_, prior_->mean + prior_->stddev.cwiseProduct(params)};
}

double MarginalLikelihood::log_likelihood(const Vector& params, Vector* gradient) {
    const Kernel chosen = kernel(params);
    const Matrix warped = chosen.warp_inputs(data_->points);
    Matrix covariance = chosen.gram_matrix(warped) + trend_covariance_;
    covariance.diagonal() += data_->noise(chosen);
    const Matrix factor = cholesky_factor(std::move(covariance));
    Matrix whitened = residuals_;
    factor.triangularView<Eigen::Lower>().solveInPlace(whitened);

    const Array fits = data_->log_weights - (whitened.colwise().squaredNorm().transpose() / 2);
    warp_posterior_ = (fits - fits.maxCoeff()).exp();
    const double total = warp_posterior_.sum();
    warp_posterior_ /= total;
    if (gradient != nullptr) {
        const Matrix inverse = invert_lower(factor);
        const Matrix pulls =
            inverse.transpose() * (whitened * warp_posterior_.cwiseSqrt().asDiagonal());
        Matrix weights = Matrix::Zero(factor.rows(), factor.rows());
        weights.selfadjointView<Eigen::Lower>().rankUpdate(pulls, 0.5);
        for (Index first = 0; first < factor.rows(); first += 24) {
            const Index rows = std::min<Index>(24, factor.rows() - first);
            weights.topLeftCorner(first + rows, first + rows)
                .selfadjointView<Eigen::Lower>()
                .rankUpdate(inverse.block(first, 0, rows, first + rows).transpose(), -0.5);
        }
        *gradient = chosen.gradient(warped, weights);
        (*gradient)[Kernel::noise] = chosen.value(Kernel::noise) * weights.trace();
        (*gradient)[Kernel::rank_noise] =
            chosen.value(Kernel::rank_noise) * weights.diagonal().dot(data_->rank_noise_weights);
        gradient->array() *= prior_->stddev.array();
    }
    return fits.maxCoeff() + std::log(total) - factor.diagonal().array().log().sum();
}

Vector MarginalLikelihood::map_estimate(Vector start, int calls) {
    const double max_stddevs = 4;
    const double tolerance = 0.05;
    return minimize(
        [&](const Vector& params, Vector& gradient) {
            const double value = (params.squaredNorm() / 2) - log_likelihood(params, &gradient);
            gradient = params - gradient;
            return value;
        },
        std::move(start), -max_stddevs, max_stddevs, calls, tolerance);
}

Index MarginalLikelihood::best_warp(const Vector& params) {
    log_likelihood(params);
    Index column = 0;
    warp_posterior_.maxCoeff(&column);
    return column;
}

} // namespace ztune::gp
