#pragma once

#include "core/value.hpp"

#include <string_view>
#include <vector>

namespace ztune {

// What the operators and functions of expressions compute. Each throws `Error` where it has no
// result.

/// `+ - * / // % **`. Integers stay integers wherever the result is whole.
Value arithmetic(std::string_view op, const Value& a, const Value& b);
/// `== != < <= > >=`
bool compare(std::string_view op, const Value& a, const Value& b);
/// `min max round`
Value call_function(std::string_view name, const std::vector<Value>& arguments);

/// `list[index]`, where a negative index counts from the end.
Value item_at(const Value& list, const Value& index);

} // namespace ztune
