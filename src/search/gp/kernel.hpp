#pragma once

#include "search/encoded_space.hpp"
#include "search/gp/numeric.hpp"

namespace ztune::gp {

/// An absent number stands at the middle of its axis, and an absent choice is one more choice, so
/// two points that both lack a parameter agree in it.
Matrix to_matrix(const EncodedSpace& space, const std::vector<UnitVector>& points);

/// How alike the values at two points are: a Matérn 5/2 term over all the axes, for what the
/// parameters do together, plus a term for what each does alone. Unordered choices are either the
/// same or not. Each ordered axis is first bent, so that one end can matter more than the other.
///
/// Its settings are logarithms, in one vector: those of `Shared`, then a row of each `AxisParam`.
class Kernel {
public:
    enum SharedParam : std::uint8_t {
        joint_variance, ///< the Matérn term's variance
        noise,          ///< every value's
        rank_noise,     ///< the further noise of the poorest values
        nugget,         ///< what a discrete value does by itself, as a share of its axis's own term
        shared_count,
    };
    enum AxisParam : std::uint8_t {
        inv_length_sq, ///< one over the squared length scale in the Matérn term
        axis_variance, ///< the variance of the axis's own term
        axis_radius,   ///< the distance at which that term falls to 0
        warp_slope,    ///< the slope of the bent axis at its low end
        per_axis_count,
    };

    /// The domain must outlive this.
    Kernel(const EncodedSpace& space, const Vector& log_params);

    static Index size(const EncodedSpace& space) { return index(space, per_axis_count, 0); }
    static Index index(const EncodedSpace& space, AxisParam row, Index axis) {
        return Index{shared_count} + (Index{row} * static_cast<Index>(space.size())) + axis;
    }

    [[nodiscard]] double value(SharedParam which) const { return values_[which]; }
    [[nodiscard]] double variance() const;
    [[nodiscard]] Matrix warp_inputs(Matrix points) const;
    /// For bent points; a row for each of `a`.
    [[nodiscard]] Matrix cross_covariance(const Matrix& a, const Matrix& b) const;
    /// The lower triangle of `between(points, points)`.
    [[nodiscard]] Matrix gram_matrix(const Matrix& points) const;
    /// The gradient in the settings of the sum of `weights` times `among(points)`, taken as
    /// symmetric. It leaves out the noise.
    [[nodiscard]] Vector gradient(const Matrix& points, const Matrix& weights) const;

private:
    [[nodiscard]] double value(AxisParam row, Index axis) const {
        return values_[index(*space_, row, axis)];
    }
    [[nodiscard]] const EncodedSpace::Axis& axis_at(Index axis) const {
        return space_->axes()[static_cast<std::size_t>(axis)];
    }
    [[nodiscard]] double axis_nugget(Index axis) const;
    /// `gaps_along` gives, for an axis, the signed gap of each of `count` pairs.
    [[nodiscard]] Array
    pair_covariances(Index count, const std::function<void(Index, Array&)>& gaps_along) const;

    const EncodedSpace* space_;
    Array values_;
};

} // namespace ztune::gp
