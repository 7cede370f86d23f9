#pragma once

#include "core/point.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ztune {

/// A fixed list of values, in which a value is found quickly however long the list is.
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

/// Holds where the parameter `parent` is present, with one of these values.
struct Condition {
    std::string parent;
    ValueList values;

    [[nodiscard]] bool holds_in(const Point& point) const;
};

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
    ValueList choices;
    std::optional<Value> default_value;
    /// It is present only in points where all of these hold.
    std::vector<Condition> when;

    [[nodiscard]] bool is_active_in(const Point& point) const;

    /// Whether values that lie close in the interval are alike.
    [[nodiscard]] bool is_ordered() const;
    /// How many values there are; nothing for a float with no step.
    [[nodiscard]] std::optional<std::uint64_t> size() const;
    /// The value with this index, which is below `size()`.
    [[nodiscard]] Value at(std::uint64_t index) const;

    [[nodiscard]] Value from_unit(double unit) const;
    /// Nothing for a value that lies outside this parameter.
    [[nodiscard]] std::optional<double> to_unit(const Value& value) const;
    /// As `to_unit`, but a number that lies outside has a place too, beyond [0, 1] or between
    /// two choices.
    [[nodiscard]] std::optional<double> to_unit_unbounded(const Value& value) const;
    /// This parameter's own spelling of `value`, if that is one of its values.
    [[nodiscard]] std::optional<Value> canonical_value(const Value& value) const;
};

using SearchSpace = std::vector<Parameter>;

/// False for a point from before a range or a list of choices was narrowed, or a `when` changed.
bool is_in_space(const SearchSpace& space, const Point& point);

/// The parameters' indices, in the spec's order except that each comes after its parents. Those
/// that depend on themselves are left out.
std::vector<std::size_t> dependency_order(const SearchSpace& space);

} // namespace ztune
