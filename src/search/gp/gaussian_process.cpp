#include "search/gp/gaussian_process.hpp"

#include <Eigen/Cholesky>

namespace ztune::gp {

Matrix trend_columns(const Trends& trends, const Matrix& points, Vector& mean) {
    Matrix columns(points.rows(), trends.size());
    mean.setZero(points.rows());
    for (Index k = 0; const Trend& trend : trends) {
        const Vector shape = trend.basis(points);
        mean += trend.mean * shape;
        columns.col(k++) = trend.stddev * shape;
    }
    return columns;
}

Matrix cholesky_factor(Matrix covariance) {
    constexpr int attempts = 12;
    Eigen::LLT<Matrix> cholesky(covariance);
    for (int k = 0; k < attempts && cholesky.info() != Eigen::Success; ++k) {
        covariance.diagonal() *= 1 + std::pow(10, k - attempts);
        cholesky.compute(covariance);
    }
    return cholesky.matrixL();
}

Matrix invert_lower(const Matrix& factor) {
    // Solving one block of columns at a time skips the zeros above the block.
    constexpr Index block = 24;
    const Index size = factor.rows();
    Matrix inverse = Matrix::Identity(size, size);
    for (Index first = 0; first < size; first += block) {
        const Index rest = size - first;
        factor.bottomRightCorner(rest, rest)
            .triangularView<Eigen::Lower>()
            .solveInPlace(inverse.block(first, first, rest, std::min(block, rest)));
    }
    return inverse;
}

Matrix centered_whitening(const Matrix& factor) {
    const Matrix inverse = invert_lower(factor);
    const Vector level = inverse.rowwise().sum().normalized();
    return inverse - (level * (level.transpose() * inverse));
}

GaussianProcess::GaussianProcess(Kernel kernel, Trends trends, const Matrix& points,
                                 const Vector& values, const Vector& noise)
    : kernel_(std::move(kernel)), trends_(std::move(trends)),
      warped_points_(kernel_.warp_inputs(points)) {
    Vector mean;
    trend_columns_ = trend_columns(trends_, points, mean);
    Matrix covariance =
        kernel_.gram_matrix(warped_points_) + (trend_columns_ * trend_columns_.transpose());
    covariance.diagonal() += noise;
    inverse_factor_ = invert_lower(cholesky_factor(std::move(covariance)));
    whitened_ = inverse_factor_ * (values - mean);
}

Prediction GaussianProcess::predict(const Matrix& points) const {
    constexpr double min_variance = 1e-12;
    // A batch is small enough to stay in the CPU's cache.
    constexpr Index batch = 32;
    Vector mean;
    const Matrix columns = trend_columns(trends_, points, mean);
    const Matrix warped = kernel_.warp_inputs(points);
    Array variance = kernel_.variance() + columns.rowwise().squaredNorm().array();
    for (Index first = 0; first < points.rows(); first += batch) {
        const Index count = std::min(batch, points.rows() - first);
        Matrix cross = kernel_.cross_covariance(warped_points_, warped.middleRows(first, count));
        cross.noalias() += trend_columns_ * columns.middleRows(first, count).transpose();
        const Matrix solved = inverse_factor_.triangularView<Eigen::Lower>() * cross;
        mean.segment(first, count) += solved.transpose() * whitened_;
        variance.segment(first, count) -= solved.colwise().squaredNorm().transpose().array();
    }
    return {mean, variance.max(min_variance).sqrt()};
}

} // namespace ztune::gp
