#pragma once

#include "core/value.hpp"

#include <string_view>
#include <vector>

namespace ztune {

// What the operators and functions of expressions compute. Each throws `Error` where it has no
// result.

/// A number without the text of a `Value`, which takes far longer to make than the number.
struct Number {
    bool is_integer = false;
    /// Counts only if it is whole.
    std::int64_t integer = 0;
    double real = 0;

    /// Nothing unless the value is a number or a boolean.
    static std::optional<Number> from_value(const Value& value);
    [[nodiscard]] Value to_value() const;
};

/// As `arithmetic`, but it returns nothing for a division by zero or a result that is not finite.
std::optional<Number> try_arithmetic(std::string_view op, const Number& a, const Number& b);
bool apply_comparison(std::string_view op, const Number& a, const Number& b);

/// `+ - * / // % **`. Integers stay integers wherever the result is whole.
Value arithmetic(std::string_view op, const Value& a, const Value& b);
/// `== != < <= > >=`
bool apply_comparison(std::string_view op, const Value& a, const Value& b);
/// `min max round`
Value call_function(std::string_view name, const std::vector<Value>& arguments);

/// `list[index]`, where a negative index counts from the end.
Value item_at(const Value& list, const Value& index);

} // namespace ztune
