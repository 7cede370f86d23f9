#include "analysis/axis_split.hpp"

namespace ztune {
namespace {

using Side = AxisSplit::Side;

/// The limit on the probability that some region holds all marked points by chance.
constexpr double max_split_p_value = 0.03;

bool is_on_side(double unit, Side side, double boundary) {
    if (side == Side::at) {
        return unit == boundary;
    }
    return side == Side::above ? unit >= boundary : unit <= boundary;
}

/// Returns the smallest region on this side that holds every marked point, if there is one.
std::optional<AxisSplit> tightest_split(const std::vector<UnitVector>& points,
                                        const std::vector<std::size_t>& marked, std::size_t axis,
                                        Side side) {
    AxisSplit split{axis, side, marked[0], 0};
    const auto is_inside = [&](const UnitVector& units) {
        return is_on_side(units[axis], side, points[split.boundary][axis]);
    };
    for (const std::size_t k : marked) {
        split.boundary = is_inside(points[k]) ? split.boundary : k;
    }
    split.inside = static_cast<std::size_t>(std::ranges::count_if(points, is_inside));
    return std::ranges::all_of(marked, [&](std::size_t k) { return is_inside(points[k]); })
               ? std::optional(split)
               : std::nullopt;
}

} // namespace

std::optional<AxisSplit> find_axis_split(const EncodedSpace& space,
                                         const std::vector<UnitVector>& points,
                                         const std::vector<std::size_t>& marked) {
    if (marked.size() < 2) {
        return std::nullopt;
    }
    double regions = 0;
    for (const EncodedSpace::Axis& axis : space.axes()) {
        regions += axis.ordered ? 2 : axis.count;
    }
    std::optional<AxisSplit> best;
    for (std::size_t axis = 0; axis < space.size(); ++axis) {
        for (const Side side : {Side::at, Side::above, Side::below}) {
            const auto split = space.axes()[axis].ordered == (side != Side::at)
                                   ? tightest_split(points, marked, axis, side)
                                   : std::nullopt;
            if (split && (!best || split->inside < best->inside)) {
                best = split;
            }
        }
    }
    if (!best || best->inside > 2 * marked.size()) {
        return std::nullopt;
    }
    double p_value = regions;
    for (std::size_t k = 0; k < marked.size(); ++k) {
        p_value *= static_cast<double>(best->inside - k) / static_cast<double>(points.size() - k);
    }
    return p_value < max_split_p_value ? best : std::nullopt;
}

} // namespace ztune
