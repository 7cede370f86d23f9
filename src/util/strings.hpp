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

/// Returns whether `text` is a letter or `_` followed by letters, digits and `_`.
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
/// Returns whether `word` is in `list`, whose words are separated by single spaces.
bool in_word_list(std::string_view word, std::string_view list);
bool any_in_word_list(const Strings& words, std::string_view list);

std::string lower(std::string_view text);
std::string upper(std::string_view text);
std::string_view trim(std::string_view text);
/// Splits `text` at any of the separator characters, and drops empty pieces.
Strings split(std::string_view text, std::string_view separators);
/// Splits a name into lower-case words, so `accessToken` gives `access` and `token`.
Strings split_identifier(std::string_view name);
/// Splits a name as `split_identifier` does, but keeps abbreviations such as `mAP` in one piece.
Strings split_name(std::string_view name);
std::string join(const Strings& parts, std::string_view separator);
/// Returns `a, b or c`.
std::string join_with_or(const Strings& words);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
/// Returns the part of `path` after the last `/`.
std::string_view base_name(std::string_view path);

/// Returns the candidate that `word` is most likely a misspelling of, if any is close.
std::optional<std::string> closest_match(std::string_view word, const Strings& candidates);
/// Returns `; did you mean 'x'?` if a candidate is close, and otherwise a list of all candidates.
std::string did_you_mean(std::string_view word, const Strings& candidates);

/// Returns the FNV-1a hash, which is not cryptographic. Its values are stored, so they must not
/// change.
std::uint64_t stable_hash(std::string_view bytes);

std::string encode_base64(std::string_view bytes);
std::optional<std::string> decode_base64(std::string_view text);

/// Percent-encodes `text` for use as one path segment or query value.
std::string url_escape(std::string_view text);

} // namespace ztune
