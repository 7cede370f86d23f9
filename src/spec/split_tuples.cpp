#include "spec/split_tuples.hpp"

#include "util/error.hpp"

namespace ztune {
namespace {

std::ptrdiff_t open_parentheses(const Value& value) {
    return value.is_text()
               ? std::ranges::count(value.text(), '(') - std::ranges::count(value.text(), ')')
               : 0;
}

/// The unquoted value with which a torn tuple starts, or null.
const Value* find_split_tuple(const std::vector<Value>& values, std::string_view source) {
    for (auto value = values.begin(); value != values.end(); ++value) {
        if (const Value* const inner = find_split_tuple(value->items(), source)) {
            return inner;
        }
        const auto closes = [](const Value& later) { return open_parentheses(later) < 0; };
        if (open_parentheses(*value) > 0 && std::any_of(value, values.end(), closes) &&
            !contains(source, "'" + value->text() + "'") &&
            !contains(source, '"' + value->text() + '"')) {
            return &*value;
        }
    }
    return nullptr;
}

} // namespace

void check_no_split_tuples(const Spec& spec, std::string_view source) {
    for (const Parameter& parameter : spec.space) {
        if (const Value* const start = find_split_tuple(parameter.choices.items(), source)) {
            fail(
                "{}: parameters.{}: YAML has no tuples and splits the choice that starts with '{}' "
                "at its comma; write a list such as [3, 5], or text in quotes such as '(3, 5)'",
                spec.parameter_locations.at(parameter.name), parameter.name, start->text());
        }
    }
}

} // namespace ztune
