#pragma once

#include "core/value.hpp"

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ztune {

/// A value for each parameter, in the spec's order.
struct Point {
    std::vector<std::pair<std::string, Value>> values;

    [[nodiscard]] const Value* find(std::string_view name) const;
    void set(const std::string& name, Value value);

    /// Returns a key that two points share exactly when they give a job the same values.
    [[nodiscard]] std::string key() const;
    /// Returns a text such as `batch=32 lr=0.001`.
    [[nodiscard]] std::string describe() const;

    [[nodiscard]] Json to_json() const;
    [[nodiscard]] Json to_stored() const;
    static Point from_stored(const Json& json);
};

} // namespace ztune
