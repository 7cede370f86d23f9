#include "search/gp/process.hpp"

#include <Eigen/Cholesky>

namespace ztune::gp {

Matrix trend_columns(const Trends& trends, const Matrix& points, Vector& mean) {
    Matrix columns(points.rows(), trends.size());
    mean.setZero(points.rows());
    for (Index k = 0; const Trend& trend : trends) {
        const Vector shape = trend.shape(points);
        mean += trend.mean * shape;
        columns.col(k++) = trend.deviation * shape;
    }
    return columns;
}

Matrix factorized(Matrix covariance) {
    constexpr int attempts = 12;
    Eigen::LLT<Matrix> cholesky(covariance);
    for (int k = 0; k < attempts && cholesky.info() != Eigen::Success; ++k) {
        covariance.diagonal() *= 1 + std::pow(10, k - attempts);
        cholesky.compute(covariance);
    }
    return cholesky.matrixL();
}

Matrix inverted(const Matrix& factor) {
    // A block of columns at a time, to pass over the zeros above it.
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

Process::Process(Kernel kernel, Trends trends, const Matrix& points, const Vector& values,
                 const Vector& noise)
    : kernel_(std::move(kernel)), trends_(std::move(trends)), bent_(kernel_.bent(points)) {
    Vector mean;
    columns_ = trend_columns(trends_, points, mean);
    Matrix covariance = kernel_.among(bent_) + (columns_ * columns_.transpose());
    covariance.diagonal() += noise;
    factor_ = inverted(factorized(std::move(covariance)));
    whitened_ = factor_ * (values - mean);
}

Prediction Process::predict(const Matrix& points) const {
    constexpr double least_variance = 1e-12;
    // Small enough to stay in the cache.
    constexpr Index batch = 32;
    Vector mean;
    const Matrix columns = trend_columns(trends_, points, mean);
    const Matrix bent = kernel_.bent(points);
    Array variance = kernel_.variance() + columns.rowwise().squaredNorm().array();
    for (Index first = 0; first < points.rows(); first += batch) {
        const Index count = std::min(batch, points.rows() - first);
        Matrix cross = kernel_.between(bent_, bent.middleRows(first, count));
        cross.noalias() += columns_ * columns.middleRows(first, count).transpose();
        const Matrix solved = factor_.triangularView<Eigen::Lower>() * cross;
        mean.segment(first, count) += solved.transpose() * whitened_;
        variance.segment(first, count) -= solved.colwise().squaredNorm().transpose().array();
    }
    return {mean, variance.max(least_variance).sqrt()};
}

} // namespace ztune::gp
