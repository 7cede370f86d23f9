#pragma once

#include "util/strings.hpp"

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ztune {

/// A JSON value that preserves the order of members and the spelling of numbers. Reading never
/// fails: a missing member is null, and a value of another type reads as empty.
class Json {
public:
    enum class Type : std::uint8_t { null, boolean, number, string, array, object };
    struct Member;

    // These are defined where `Member` is complete.
    Json();
    Json(const Json& other);
    Json(Json&& other) noexcept;
    Json& operator=(const Json& other);
    Json& operator=(Json&& other) noexcept;
    ~Json();

    // NOLINTBEGIN(google-explicit-constructor): literals stand for JSON values
    template <std::same_as<bool> T> Json(T flag) : Json(Type::boolean, flag ? "true" : "false") {}
    Json(int number) : Json(std::int64_t{number}) {}
    Json(std::int64_t number) : Json(Type::number, std::to_string(number)) {}
    /// NaN and the infinities become null.
    Json(double number);
    Json(std::string text) : Json(Type::string, std::move(text)) {}
    Json(std::string_view text) : Json(std::string(text)) {}
    Json(const char* text) : Json(std::string(text)) {}
    Json(const Strings& texts);
    template <typename T>
    Json(const std::optional<T>& maybe) : Json(maybe ? Json(*maybe) : Json()) {}
    // NOLINTEND(google-explicit-constructor)

    static Json array(std::vector<Json> items = {});
    static Json object(std::initializer_list<Member> members);
    static Json object();
    /// Returns a number with this spelling, if the spelling is valid JSON.
    static std::optional<Json> number_literal(std::string_view spelling);

    /// Throws `Error` unless `text` is exactly one valid value. `dropped` is a space-separated list
    /// of keys whose members are left out, at any depth.
    static Json parse(std::string_view text, std::string_view dropped = {});
    /// Returns the JSON text, which is always valid UTF-8.
    [[nodiscard]] std::string dump(bool pretty = false) const;

    [[nodiscard]] Type type() const { return type_; }
    [[nodiscard]] bool is_null() const { return type_ == Type::null; }
    [[nodiscard]] bool is_string() const { return type_ == Type::string; }
    [[nodiscard]] bool is_array() const { return type_ == Type::array; }
    [[nodiscard]] bool is_object() const { return type_ == Type::object; }
    [[nodiscard]] bool is_container() const { return is_array() || is_object(); }
    [[nodiscard]] bool is_true() const { return type_ == Type::boolean && text_ == "true"; }

    /// Returns a string's content, or the spelling of a number or boolean.
    [[nodiscard]] const std::string& text() const { return text_; }
    [[nodiscard]] std::optional<std::int64_t> integer() const;
    [[nodiscard]] std::optional<double> number() const;
    /// Returns the `text()` of each item.
    [[nodiscard]] Strings texts() const;

    [[nodiscard]] const std::vector<Json>& items() const { return items_; }
    [[nodiscard]] std::vector<Json>& items() { return items_; }
    [[nodiscard]] const std::vector<Member>& members() const { return members_; }
    [[nodiscard]] std::vector<Member>& members() { return members_; }

    const Json& operator[](std::string_view key) const;
    [[nodiscard]] bool has(std::string_view key) const;
    /// Returns the member, adding it if it is missing. This value becomes an object if it is not
    /// one.
    Json& member(std::string_view key);
    void erase(std::string_view key);
    /// Appends an item. This value becomes an array if it is not one.
    void push(Json item);

    /// Returns the value at an RFC 6901 pointer, or null.
    [[nodiscard]] const Json& at(std::string_view pointer) const;
    /// Returns the value at a pointer, creating it and its parents if needed. `-` appends an item.
    /// Throws `Error` if the path goes through a scalar or past the end of an array.
    Json& ensure(std::string_view pointer);
    void erase_at(std::string_view pointer);

    /// The comparison ignores the order of members.
    bool operator==(const Json& other) const;

private:
    friend class JsonBuilder;
    Json(Type type, std::string text);
    [[nodiscard]] const Json* child(const std::string& token) const;

    Type type_ = Type::null;
    std::string text_;
    std::vector<Json> items_;
    std::vector<Member> members_;
};

struct Json::Member {
    std::string key;
    Json value;
};

/// Returns null for an empty text.
inline Json string_or_null(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

/// Returns an array that holds `convert(item)` for each item of the range.
template <typename Range, typename Convert> Json map_to_json(const Range& range, Convert convert) {
    Json array = Json::array();
    for (const auto& item : range) {
        array.push(std::invoke(convert, item));
    }
    return array;
}

/// Splits an RFC 6901 pointer into its tokens. Throws `Error` if the pointer is invalid.
Strings pointer_tokens(std::string_view pointer);
/// Returns the pointer to the member `key` of the value at `pointer`.
std::string child_pointer(std::string_view pointer, std::string_view key);

/// Returns a pointer for each position where two values differ.
Strings differing_pointers(const Json& a, const Json& b, const std::string& pointer = "");

} // namespace ztune
