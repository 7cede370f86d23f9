#pragma once

#include "search/encoded_space.hpp"

namespace ztune {

/// A region of one axis that holds all the marked points, and significantly few others.
struct AxisSplit {
    enum class Side : std::uint8_t { at, above, below };

    std::size_t axis = 0;
    Side side = Side::at;
    /// The index of the marked point on the region's inner boundary.
    std::size_t boundary = 0;
    /// How many points lie in the region, marked or not. At least half of them are marked.
    std::size_t inside = 0;
};

/// Returns the most significant split, if there is one. `marked` holds indices into `points`.
std::optional<AxisSplit> find_axis_split(const EncodedSpace& space,
                                         const std::vector<UnitVector>& points,
                                         const std::vector<std::size_t>& marked);

} // namespace ztune
