#pragma once

#include "util/json.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ztune {

/// A parameter's or an expression's value, with the exact text that a job gets for it.
class Value {
public:
    enum class Type : std::uint8_t { null, boolean, integer, real, text, list };

    Value() = default;
    static Value from_bool(bool flag);
    static Value from_integer(std::int64_t number);
    static Value from_real(double number);
    static Value from_text(std::string text);
    /// Makes a list of scalars, as used for a parameter's choice.
    static Value from_list(const std::vector<Value>& items);
    /// Parses an unquoted YAML 1.2 scalar. A number keeps its spelling, such as `3.10` or `007`.
    static Value parse_scalar(std::string_view spelling);

    [[nodiscard]] Type type() const { return type_; }
    [[nodiscard]] bool is_null() const { return type_ == Type::null; }
    [[nodiscard]] bool is_boolean() const { return type_ == Type::boolean; }
    [[nodiscard]] bool is_integer() const { return type_ == Type::integer; }
    [[nodiscard]] bool is_number() const { return is_integer() || type_ == Type::real; }
    [[nodiscard]] bool is_text() const { return type_ == Type::text; }
    [[nodiscard]] bool is_list() const { return type_ == Type::list; }

    /// Returns the items of a list. Any other value has none.
    [[nodiscard]] const std::vector<Value>& items() const { return items_; }
    [[nodiscard]] const std::string& text() const { return text_; }
    /// Booleans count as 0 and 1.
    [[nodiscard]] std::int64_t integer() const { return integer_; }
    [[nodiscard]] double number() const { return real_; }
    /// Returns false for null, `false`, zero, empty text and an empty list.
    [[nodiscard]] bool truthy() const;

    /// Returns JSON for reports and manifests. A spelling that JSON would lose, such as `007`,
    /// becomes a string.
    [[nodiscard]] Json to_json() const;
    /// Returns JSON for the database, from which `from_stored` restores exactly this value.
    [[nodiscard]] Json to_stored() const;
    static Value from_stored(const Json& json);

    bool operator==(const Value& other) const {
        return type_ == other.type_ && text_ == other.text_;
    }

private:
    Value(Type type, std::string text, double real = 0, std::int64_t integer = 0)
        : type_(type), text_(std::move(text)), integer_(integer), real_(real) {}

    Type type_ = Type::null;
    std::string text_ = "null";
    std::int64_t integer_ = 0;
    double real_ = 0;
    std::vector<Value> items_;
};

} // namespace ztune
