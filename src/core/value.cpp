#include "core/value.hpp"

#include "util/numbers.hpp"

#include <charconv>
#include <cmath>

namespace ztune {
namespace {

/// Parses a decimal integer, or one written as `0x1F` or `0o17`.
std::optional<std::int64_t> parse_yaml_integer(std::string_view text) {
    if (!text.starts_with("0x") && !text.starts_with("0o")) {
        return parse_integer(text);
    }
    std::int64_t number = 0;
    const char* const end = text.data() + text.size();
    const auto [stop, error] =
        std::from_chars(text.data() + 2, end, number, text[1] == 'x' ? 16 : 8);
    return error == std::errc{} && stop == end && number >= 0 ? std::optional(number)
                                                              : std::nullopt;
}

} // namespace

Value Value::from_bool(bool flag) {
    return flag ? Value(Type::boolean, "true", 1, 1) : Value(Type::boolean, "false");
}

Value Value::from_integer(std::int64_t number) {
    return {Type::integer, std::to_string(number), static_cast<double>(number), number};
}

Value Value::from_real(double number) {
    return {Type::real, format_float(number), number};
}

Value Value::from_text(std::string text) {
    return {Type::text, std::move(text)};
}

Value Value::from_list(const std::vector<Value>& items) {
    Value value;
    value.type_ = Type::list;
    value.items_ = items;
    value.text_ = value.to_json().dump();
    return value;
}

Value Value::parse_scalar(std::string_view spelling) {
    if (one_of(spelling, {"", "~", "null", "Null", "NULL"})) {
        return {};
    }
    Value value = from_text(std::string(spelling));
    if (one_of(spelling, {"true", "True", "TRUE", "false", "False", "FALSE"})) {
        value = from_bool(lower(spelling) == "true");
    } else if (const auto integer = parse_yaml_integer(spelling)) {
        value = from_integer(*integer);
    } else if (const auto real = parse_decimal(spelling); real && std::isfinite(*real)) {
        value = from_real(*real);
    }
    value.text_ = spelling;
    return value;
}

bool Value::truthy() const {
    if (is_list()) {
        return !items_.empty();
    }
    return is_text() ? !text_.empty() : real_ != 0;
}

Json Value::to_json() const {
    if (is_null()) {
        return {};
    }
    if (is_boolean()) {
        return truthy();
    }
    if (is_list()) {
        return map_to_json(items_, &Value::to_json);
    }
    if (is_text()) {
        return text_;
    }
    if (const auto number = Json::number_literal(text_)) {
        return *number;
    }
    if (is_integer()) {
        return text_.starts_with('+') ? Json(integer_) : Json(text_);
    }
    return real_;
}

Json Value::to_stored() const {
    if (is_list()) {
        return map_to_json(items_, &Value::to_stored);
    }
    const Json json = to_json();
    const bool exact = is_null() || is_text() || (!json.is_string() && json.text() == text_);
    return exact ? json : Json::object({{"plain", text_}});
}

Value Value::from_stored(const Json& json) {
    if (json.is_array()) {
        std::vector<Value> items;
        std::ranges::transform(json.items(), std::back_inserter(items), from_stored);
        return from_list(items);
    }
    if (json.is_string()) {
        return from_text(json.text());
    }
    return parse_scalar(json.is_object() ? json["plain"].text() : json.text());
}

} // namespace ztune
