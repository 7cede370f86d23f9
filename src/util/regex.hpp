#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace ztune {

/// Bytes `[begin, end)` of a text.
struct Span {
    std::size_t begin = 0;
    std::size_t end = 0;

    [[nodiscard]] std::string_view slice(std::string_view text) const {
        return text.substr(begin, end - begin);
    }
    bool operator==(const Span&) const = default;
};

/// A compiled PCRE2 pattern over UTF-8, where `^` and `$` also match at line ends. All of them
/// share one stack, and so one thread.
class Regex {
public:
    /// Throws `Error` with PCRE2's words.
    explicit Regex(const std::string& pattern);
    Regex(Regex&& other) noexcept;
    Regex& operator=(Regex&& other) noexcept;
    Regex(const Regex&) = delete;
    Regex& operator=(const Regex&) = delete;
    ~Regex();

    [[nodiscard]] std::size_t group_count() const;
    [[nodiscard]] std::optional<std::size_t> group_named(const char* name) const;

    /// Looks for a match from `offset` on. `text` must be valid UTF-8. Throws `Error` when
    /// matching hits its limit.
    bool search(std::string_view text, std::size_t offset = 0);
    /// The same in a text that will grow: only a match that no further text can change counts.
    /// Without one, `offset` moves up to the first place where one may yet start.
    bool search_partial(std::string_view text, std::size_t& offset);
    /// Where a group of the last match lies, if it took part.
    [[nodiscard]] std::optional<Span> group(std::size_t number) const {
        const Span span{groups_[2 * number], groups_[(2 * number) + 1]};
        return span.begin == std::string_view::npos || span.end < span.begin ? std::nullopt
                                                                             : std::optional(span);
    }

private:
    struct Handles;
    std::unique_ptr<Handles> handles_;
    /// Each group's begin and end, which `handles_` owns.
    const std::size_t* groups_ = nullptr;
};

} // namespace ztune
