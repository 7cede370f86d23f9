#pragma once

#include "core/parameter.hpp"

namespace ztune {

/// Each parameter's value in the point, or null. It takes one pass where their orders agree.
inline std::vector<const Value*> parameter_values(const SearchSpace& space, const Point& point) {
    std::vector<const Value*> values;
    values.reserve(space.size());
    auto next = point.values.begin();
    for (const Parameter& parameter : space) {
        const bool is_next = next != point.values.end() && next->first == parameter.name;
        values.push_back(is_next ? &(next++)->second : point.find(parameter.name));
    }
    return values;
}

} // namespace ztune
