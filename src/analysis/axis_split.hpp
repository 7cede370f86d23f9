#pragma once

#include "search/encoded_space.hpp"

namespace ztune {

/// A part of one axis that holds all of some marked points, and too few others for that to be
/// chance.
struct AxisSplit {
    enum class Side : std::uint8_t { at, above, below };

    std::size_t axis = 0;
    Side side = Side::at;
    /// The marked point at the part's inner end.
    std::size_t boundary = 0;
    /// How many points lie in it, marked or not. At least half are marked.
    std::size_t inside = 0;
};

/// The least likely one. `marked` are indices into `points`.
std::optional<AxisSplit> find_axis_split(const EncodedSpace& space,
                                         const std::vector<UnitVector>& points,
                                         const std::vector<std::size_t>& marked);

} // namespace ztune
