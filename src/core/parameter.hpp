#pragma once

#include "core/point.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ztune {

/// One thing to tune. Samplers see each as the interval [0, 1].
struct Parameter {
    enum class Type : std::uint8_t { real, integer, categorical };

    std::string name;
    Type type = Type::categorical;
    Value low;
    Value high;
    std::optional<Value> step;
    bool log = false;
    /// In ascending order when all are numbers. A `bool` has the choices false and true.
    std::vector<Value> choices;
    std::optional<Value> default_value;

    /// Whether values that lie close in the interval are alike.
    [[nodiscard]] bool ordered() const;
    /// How many values there are; nothing for a float with no step.
    [[nodiscard]] std::optional<std::uint64_t> size() const;
    /// The value with this index, which is below `size()`.
    [[nodiscard]] Value at(std::uint64_t index) const;

    [[nodiscard]] Value from_unit(double unit) const;
    /// Nothing for a value that lies outside this parameter.
    [[nodiscard]] std::optional<double> to_unit(const Value& value) const;
    /// This parameter's own spelling of `value`, if that is one of its values.
    [[nodiscard]] std::optional<Value> match(const Value& value) const;
};

using Space = std::vector<Parameter>;

/// False for a point from before a range or a list of choices was narrowed.
bool lies_in(const Space& space, const Point& point);

} // namespace ztune
