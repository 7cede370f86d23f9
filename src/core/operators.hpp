#pragma once

#include "core/value.hpp"

#include <string_view>
#include <vector>

namespace ztune {

// The operators and functions of expressions. Each throws `Error` if it has no result.

/// A number without the text that a `Value` carries, because formatting that text is slow.
struct Number {
    bool is_integer = false;
    /// This is only valid if `is_integer` is set.
    std::int64_t integer = 0;
    double real = 0;

    /// Returns nothing unless the value is a number or a boolean.
    static std::optional<Number> from_value(const Value& value);
};

/// Like `arithmetic`, but returns nothing for a division by zero or a result that is not finite.
std::optional<Number> try_arithmetic(std::string_view op, const Number& a, const Number& b);
bool apply_comparison(std::string_view op, const Number& a, const Number& b);

/// Applies one of `+ - * / // % **`. Two integers give an integer if the result is one.
Value arithmetic(std::string_view op, const Value& a, const Value& b);
/// Applies one of `== != < <= > >=`.
bool apply_comparison(std::string_view op, const Value& a, const Value& b);
/// Calls `min`, `max`, `round` or `len`.
Value call_function(std::string_view name, const std::vector<Value>& arguments);

/// Returns `list[index]`. A negative index counts from the end.
Value item_at(const Value& list, const Value& index);

} // namespace ztune
