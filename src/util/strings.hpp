#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ztune {

using Strings = std::vector<std::string>;

constexpr bool is_digit(char c) {
    return c >= '0' && c <= '9';
}
constexpr bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
constexpr bool is_name_char(char c) {
    return is_letter(c) || is_digit(c) || c == '_';
}
constexpr bool is_any(char c, std::string_view characters) {
    return characters.find(c) != std::string_view::npos;
}
constexpr bool is_space(char c) {
    return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

/// A letter or `_`, then letters, digits and `_`.
bool is_identifier(std::string_view text);
bool is_digits(std::string_view text);

inline bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}
inline bool contains_any(std::string_view text, std::string_view characters) {
    return text.find_first_of(characters) != std::string_view::npos;
}
/// Returns whether `text` contains one of the phrases, ignoring letter case.
bool contains_any_phrase(std::string_view text, std::initializer_list<std::string_view> phrases);
inline bool one_of(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, word) != words.end();
}
template <typename Range, typename T> bool has(const Range& range, const T& item) {
    return std::find(range.begin(), range.end(), item) != range.end();
}
/// Whether `word` is in a list of words kept as one text, separated by single spaces.
bool in_word_list(std::string_view word, std::string_view list);

std::string lower(std::string_view text);
std::string upper(std::string_view text);
std::string_view trim(std::string_view text);
/// Empty pieces are dropped.
Strings split(std::string_view text, std::string_view separators);
std::string join(const Strings& parts, std::string_view separator);
/// Returns `a, b or c`.
std::string join_with_or(const Strings& words);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
/// What follows the last `/`.
std::string_view base_name(std::string_view path);

/// The candidate that `word` is most likely a misspelling of, if any is close.
std::optional<std::string> closest_match(std::string_view word, const Strings& candidates);
/// `; did you mean 'x'?` where a candidate is close, else the list of them all.
std::string did_you_mean(std::string_view word, const Strings& candidates);

/// FNV-1a: the same on every machine, and no defence against an attacker.
std::uint64_t stable_hash(std::string_view bytes);

std::string encode_base64(std::string_view bytes);
std::optional<std::string> decode_base64(std::string_view text);

/// `text` as one path segment or query value.
std::string url_escape(std::string_view text);

} // namespace ztune
