#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace ztune {

/// The byte range `[begin, end)` of a text.
struct Span {
    std::size_t begin = 0;
    std::size_t end = 0;

    [[nodiscard]] std::string_view slice(std::string_view text) const {
        return text.substr(begin, end - begin);
    }
    bool operator==(const Span&) const = default;
};

/// A compiled PCRE2 pattern for UTF-8 text, in which `^` and `$` also match at line ends. Regexes
/// share the JIT stack of the thread that created them, so only that thread may use them.
class Regex {
public:
    /// Throws `Error` with PCRE2's message if the pattern is invalid.
    explicit Regex(const std::string& pattern);
    Regex(Regex&& other) noexcept;
    Regex& operator=(Regex&& other) noexcept;
    Regex(const Regex&) = delete;
    Regex& operator=(const Regex&) = delete;
    ~Regex();

    [[nodiscard]] std::size_t group_count() const;
    [[nodiscard]] std::optional<std::size_t> group_named(const char* name) const;

    /// Searches `text`, which must be valid UTF-8, from `offset`. Throws `Error` at the match
    /// limit.
    bool search(std::string_view text, std::size_t offset = 0);
    /// Searches a text that will grow, and reports only a match that more text cannot change. If
    /// there is none, it advances `offset` to the first position where a match could still start.
    bool search_partial(std::string_view text, std::size_t& offset);
    /// Returns the range of a group in the last match, if the group took part.
    [[nodiscard]] std::optional<Span> group(std::size_t number) const {
        const Span span{groups_[2 * number], groups_[(2 * number) + 1]};
        return span.begin == std::string_view::npos || span.end < span.begin ? std::nullopt
                                                                             : std::optional(span);
    }

private:
    struct Handles;
    std::unique_ptr<Handles> handles_;
    /// The begin and end of each group, in memory that `handles_` owns.
    const std::size_t* groups_ = nullptr;
};

// The next two functions are for ztune's built-in patterns, and compile each pattern only once. The
// text may contain any bytes.

bool matches(const std::string& pattern, std::string_view text);
/// Returns group 1 of the pattern's first match, or an empty string.
std::string first_capture(const std::string& pattern, std::string_view text);

} // namespace ztune
