#include "analysis/axis_split.hpp"

namespace ztune {
namespace {

using Side = AxisSplit::Side;

/// That any of the parts would hold them all, were the marks dealt at random.
constexpr double max_split_p_value = 0.03;

bool is_on_side(double unit, Side side, double boundary) {
    if (side == Side::at) {
        return unit == boundary;
    }
    return side == Side::above ? unit >= boundary : unit <= boundary;
}

/// The smallest part on that side that holds every marked point, if there is one.
std::optional<AxisSplit> tightest_split(const std::vector<UnitVector>& points,
                                        const std::vector<std::size_t>& marked, std::size_t axis,
                                        Side side) {
    AxisSplit part{axis, side, marked[0], 0};
    const auto is_inside = [&](const UnitVector& units) {
        return is_on_side(units[axis], side, points[part.boundary][axis]);
    };
    for (const std::size_t k : marked) {
        part.boundary = is_inside(points[k]) ? part.boundary : k;
    }
    part.inside = static_cast<std::size_t>(std::ranges::count_if(points, is_inside));
    return std::ranges::all_of(marked, [&](std::size_t k) { return is_inside(points[k]); })
               ? std::optional(part)
               : std::nullopt;
}

} // namespace

std::optional<AxisSplit> find_axis_split(const EncodedSpace& domain,
                                         const std::vector<UnitVector>& points,
                                         const std::vector<std::size_t>& marked) {
    if (marked.size() < 2) {
        return std::nullopt;
    }
    double parts = 0;
    for (const EncodedSpace::Axis& axis : domain.axes()) {
        parts += axis.ordered ? 2 : axis.count;
    }
    std::optional<AxisSplit> best;
    for (std::size_t axis = 0; axis < domain.size(); ++axis) {
        for (const Side side : {Side::at, Side::above, Side::below}) {
            const auto part = domain.axes()[axis].ordered == (side != Side::at)
                                  ? tightest_split(points, marked, axis, side)
                                  : std::nullopt;
            if (part && (!best || part->inside < best->inside)) {
                best = part;
            }
        }
    }
    if (!best || best->inside > 2 * marked.size()) {
        return std::nullopt;
    }
    double chance = parts;
    for (std::size_t k = 0; k < marked.size(); ++k) {
        chance *= static_cast<double>(best->inside - k) / static_cast<double>(points.size() - k);
    }
    return chance < max_split_p_value ? best : std::nullopt;
}

} // namespace ztune
