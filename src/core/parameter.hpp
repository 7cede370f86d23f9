#pragma once

#include "core/point.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ztune {

/// An immutable list of values, with an index for fast lookup in long lists.
class ValueList {
public:
    ValueList() = default;
    explicit ValueList(std::vector<Value> values);

    /// Returns the index of the first item that equals the value.
    [[nodiscard]] std::optional<std::size_t> index_of(const Value& value) const;

    [[nodiscard]] const std::vector<Value>& items() const { return values_; }
    [[nodiscard]] const Value& operator[](std::size_t index) const { return values_.at(index); }
    [[nodiscard]] std::size_t size() const { return values_.size(); }
    [[nodiscard]] bool empty() const { return values_.empty(); }
    [[nodiscard]] auto begin() const { return values_.begin(); }
    [[nodiscard]] auto end() const { return values_.end(); }

private:
    std::vector<Value> values_;
    /// The indices, sorted by the type and the text of their values.
    std::vector<std::size_t> sorted_;
};

/// A condition that is true if the parameter `parent` is active and has one of `values`.
struct Condition {
    std::string parent;
    ValueList values;
};

/// One parameter of the search space. Samplers see each parameter as the interval [0, 1].
struct Parameter {
    enum class Type : std::uint8_t { real, integer, categorical };

    std::string name;
    Type type = Type::categorical;
    Value low;
    Value high;
    std::optional<Value> step;
    bool log = false;
    /// The choices are sorted if all are numbers. A `bool` has the choices false and true.
    ValueList choices;
    std::optional<Value> default_value;
    /// The parameter is only active in points where all of these conditions are true.
    std::vector<Condition> when;

    [[nodiscard]] bool is_active_in(const Point& point) const;

    /// Returns whether nearby positions in [0, 1] give similar values, as they do for numbers.
    [[nodiscard]] bool is_ordered() const;
    /// Returns the number of possible values, or nothing for a float without a step.
    [[nodiscard]] std::optional<std::uint64_t> size() const;
    /// Returns the value with this index, which must be less than `size()`.
    [[nodiscard]] Value at(std::uint64_t index) const;

    [[nodiscard]] Value from_unit(double unit) const;
    /// Returns the value's position in [0, 1], or nothing if it is outside the range or choices.
    [[nodiscard]] std::optional<double> to_unit(const Value& value) const;
    /// Like `to_unit`, but also maps other numbers, either beyond [0, 1] or between two choices.
    [[nodiscard]] std::optional<double> to_unit_unbounded(const Value& value) const;
    /// Returns `value` as this parameter spells it, or nothing if it is not a possible value.
    [[nodiscard]] std::optional<Value> canonical_value(const Value& value) const;
};

using SearchSpace = std::vector<Parameter>;

/// Returns false for a point that no longer fits, because a range, a choice or a `when` changed.
bool is_in_space(const SearchSpace& space, const Point& point);

/// Returns the parameters' indices in the spec's order, except that each comes after its parents.
/// Parameters whose dependencies form a cycle are left out.
std::vector<std::size_t> dependency_order(const SearchSpace& space);

} // namespace ztune
