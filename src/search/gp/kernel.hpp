#pragma once

#include "search/encoded_space.hpp"
#include "search/gp/numeric.hpp"

namespace ztune::gp {

/// Returns one row for each point. An inactive number is put at the middle of its axis, and an
/// inactive choice becomes one more choice. Two points therefore agree on a parameter that both
/// lack.
Matrix to_matrix(const EncodedSpace& space, const std::vector<UnitVector>& points);

/// The covariance of the values at two points. A Matérn 5/2 term over all axes models how the
/// parameters interact, and an additive term for each axis models its main effect. Unordered
/// choices are either equal or not. Each ordered axis is warped first, so that one end can matter
/// more than the other.
///
/// The logs of the hyperparameters form one vector: each `SharedParam`, then each `AxisParam` for
/// all axes.
class Kernel {
public:
    enum SharedParam : std::uint8_t {
        joint_variance, ///< the Matérn term's variance
        noise,          ///< the noise variance of every value
        rank_noise,     ///< the extra noise variance of the worst values
        nugget,         ///< a discrete value's independent effect, as a fraction of its axis's term
        shared_count,
    };
    enum AxisParam : std::uint8_t {
        inv_length_sq, ///< one over the squared length scale in the Matérn term
        axis_variance, ///< the variance of the axis's additive term
        axis_radius,   ///< the distance at which that term falls to 0
        warp_slope,    ///< the slope of the warped axis at its low end
        per_axis_count,
    };

    /// The space must outlive the kernel.
    Kernel(const EncodedSpace& space, const Vector& log_params);

    static Index size(const EncodedSpace& space) { return index(space, per_axis_count, 0); }
    static Index index(const EncodedSpace& space, AxisParam row, Index axis) {
        return Index{shared_count} + (Index{row} * static_cast<Index>(space.size())) + axis;
    }

    [[nodiscard]] double value(SharedParam which) const { return values_[which]; }
    [[nodiscard]] double variance() const;
    [[nodiscard]] Matrix warp_inputs(Matrix points) const;
    /// Takes warped points, and returns one row for each point of `a`.
    [[nodiscard]] Matrix cross_covariance(const Matrix& a, const Matrix& b) const;
    /// Returns the lower triangle of `cross_covariance(points, points)`.
    [[nodiscard]] Matrix gram_matrix(const Matrix& points) const;
    /// Returns the gradient, with respect to the log hyperparameters, of the sum of `weights` times
    /// `gram_matrix(points)`. Both matrices are taken as symmetric. The noise is left out.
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
