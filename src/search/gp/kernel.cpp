#include "search/gp/kernel.hpp"

namespace ztune::gp {
namespace {

Index pair_count(Index points) {
    return points * (points - 1) / 2;
}

/// Calls `visit(column, first_pair, pairs)` for the part of each column below the diagonal.
template <typename Visit> void for_each_column(Index points, Visit visit) {
    for (Index column = 0, first = 0; column < points; first += points - ++column) {
        visit(column, first, points - column - 1);
    }
}

void pairwise_differences(const Array& values, Array& gaps) {
    for_each_column(values.size(), [&](Index column, Index first, Index pairs) {
        gaps.segment(first, pairs) = values.tail(pairs) - values[column];
    });
}

/// Returns 1 for each nonzero gap, and 0 for the others.
auto differs(const Array& gaps) {
    return (gaps.abs() * 1e30).min(1.0);
}

/// Wendland's function of a distance in [0, 1]. It is as smooth as Matérn 5/2, but needs no
/// exponential.
auto wendland(const Array& r) {
    return (1 - r).square().square() * (1 - r) * (((8 * r) + 5) * r + 1);
}

/// The derivative of `wendland`, divided by r.
auto wendland_derivative(const Array& r) {
    return -14 * (1 - r).square().square() * ((4 * r) + 1);
}

} // namespace

Matrix to_matrix(const EncodedSpace& space, const std::vector<UnitVector>& points) {
    Matrix matrix(points.size(), space.size());
    for (std::size_t row = 0; row < points.size(); ++row) {
        for (std::size_t i = 0; i < space.size(); ++i) {
            const double inactive = space.axes()[i].ordered ? 0.5 : -1;
            matrix(static_cast<Index>(row), static_cast<Index>(i)) =
                std::isnan(points[row][i]) ? inactive : points[row][i];
        }
    }
    return matrix;
}

Kernel::Kernel(const EncodedSpace& space, const Vector& log_params)
    : space_(&space), values_(log_params.array().exp()) {}

double Kernel::axis_nugget(Index axis) const {
    return axis_at(axis).count > 0 ? value(nugget) : 0;
}

double Kernel::variance() const {
    return pair_covariances(1, [](Index /*axis*/, Array& gaps) { gaps.setZero(); })[0];
}

Matrix Kernel::warp_inputs(Matrix points) const {
    for (Index i = 0; i < points.cols(); ++i) {
        if (axis_at(i).ordered) {
            const double slope = value(warp_slope, i);
            const Array inside = points.col(i).array().max(0.0).min(1.0);
            points.col(i).array() += (slope * inside / (1 + ((slope - 1) * inside))) - inside;
        }
    }
    return points;
}

Array Kernel::pair_covariances(Index count,
                               const std::function<void(Index, Array&)>& gaps_along) const {
    Array squares = Array::Zero(count);
    Array sum = Array::Zero(count);
    Array gaps(count);
    Array r(count);
    for (Index i = 0; i < std::ssize(space_->axes()); ++i) {
        gaps_along(i, gaps);
        if (!axis_at(i).ordered) {
            squares += value(inv_length_sq, i) * differs(gaps);
            sum += value(axis_variance, i) * (1 - differs(gaps));
            continue;
        }
        squares += value(inv_length_sq, i) * gaps.square();
        r = (gaps.abs() * (1 / value(axis_radius, i))).min(1.0);
        sum += value(axis_variance, i) * (wendland(r) + (axis_nugget(i) * (1 - differs(gaps))));
    }
    r = (5 * squares).sqrt();
    return sum + (value(joint_variance) * (1 + r + (squares * (5.0 / 3))) * (-r).exp());
}

Matrix Kernel::cross_covariance(const Matrix& a, const Matrix& b) const {
    const Array pairs = pair_covariances(a.rows() * b.rows(), [&](Index axis, Array& gaps) {
        for (Index k = 0; k < b.rows(); ++k) {
            gaps.segment(k * a.rows(), a.rows()) = a.col(axis).array() - b(k, axis);
        }
    });
    return Eigen::Map<const Matrix>(pairs.data(), a.rows(), b.rows());
}

Matrix Kernel::gram_matrix(const Matrix& points) const {
    const Array pairs = pair_covariances(pair_count(points.rows()), [&](Index axis, Array& gaps) {
        pairwise_differences(points.col(axis), gaps);
    });
    Matrix matrix = Matrix::Identity(points.rows(), points.rows()) * variance();
    for_each_column(points.rows(), [&](Index column, Index first, Index count) {
        matrix.col(column).tail(count) = pairs.segment(first, count);
    });
    return matrix;
}

Vector Kernel::gradient(const Matrix& points, const Matrix& weights) const {
    const Index count = pair_count(points.rows());
    const double diagonal = weights.trace();
    Array weight(count);
    for_each_column(points.rows(), [&](Index column, Index first, Index pairs) {
        weight.segment(first, pairs) = 2 * weights.col(column).tail(pairs);
    });
    Array gaps(count);
    Array squares = Array::Zero(count);
    for (Index i = 0; i < points.cols(); ++i) {
        pairwise_differences(points.col(i), gaps);
        if (axis_at(i).ordered) {
            squares += value(inv_length_sq, i) * gaps.square();
        } else {
            squares += value(inv_length_sq, i) * differs(gaps);
        }
    }
    Vector result = Vector::Zero(values_.size());
    Array r = (5 * squares).sqrt();
    Array pull = value(joint_variance) * weight * (-r).exp();
    result[joint_variance] =
        (pull * (1 + r + (squares * (5.0 / 3)))).sum() + (value(joint_variance) * diagonal);
    pull *= (-5.0 / 6) * (1 + r);

    Array fall(count);
    Array shifts(count);
    for (Index i = 0; i < points.cols(); ++i) {
        const auto at = [&](AxisParam row) -> double& { return result[index(*space_, row, i)]; };
        pairwise_differences(points.col(i), gaps);
        const double same =
            value(axis_variance, i) * ((weight * (1 - differs(gaps))).sum() + diagonal);
        if (!axis_at(i).ordered) {
            at(inv_length_sq) = value(inv_length_sq, i) * (pull * differs(gaps)).sum();
            at(axis_variance) = same;
            continue;
        }
        r = (gaps.abs() * (1 / value(axis_radius, i))).min(1.0);
        fall = (value(axis_variance, i) / std::pow(value(axis_radius, i), 2)) * weight *
               wendland_derivative(r);
        result[nugget] += axis_nugget(i) * same;
        at(inv_length_sq) = value(inv_length_sq, i) * (pull * gaps.square()).sum();
        at(axis_variance) = (value(axis_variance, i) * ((weight * wendland(r)).sum() + diagonal)) +
                            (axis_nugget(i) * same);
        at(axis_radius) = -(fall * gaps.square()).sum();
        pairwise_differences((points.col(i).array() * (1 - points.col(i).array())).max(0.0),
                             shifts);
        at(warp_slope) = (((2 * value(inv_length_sq, i) * pull) + fall) * gaps * shifts).sum();
    }
    return result;
}

} // namespace ztune::gp
