#pragma once

#include "metrics/simd.hpp"
#include "util/regex.hpp"

namespace ztune {

/// A fast path for the most common patterns: literal text around `{number}` or around one repeated
/// character class. It reads plain numbers without the regex. The log benchmark
/// (test/bench/local.py) takes about 0.5 s longer for each gigabyte without it.
class SimplePattern {
public:
    struct Match {
        double number = 0;
        Span group;
        /// This is 0 if the fast path cannot decide, so that the regex must be used.
        std::size_t end = 0;
    };

    /// Returns nothing if the regex, which must be valid, is not of this simple form.
    static std::optional<SimplePattern> parse(const std::string& regex);

    /// Returns the text that every match starts with, which is never empty.
    [[nodiscard]] const std::string& prefix() const { return prefix_; }
    /// Tries a match that starts at `at` and stays within one line. `lines` must end with `\n`.
    [[nodiscard]] Match match(std::string_view lines, std::size_t at) const;

private:
    [[nodiscard]] bool may_start(std::string_view lines, std::size_t at) const;

    bool starts_line_ = false;
    bool starts_word_ = false;
    std::string prefix_;
    /// The minimum number of spaces after the prefix. It is unset if no spaces are allowed.
    std::optional<std::size_t> min_spaces_;
    /// The bytes of the character class. It is unset for `{number}`.
    std::optional<ByteSet> class_bytes_;
    std::string suffix_;
};

/// Returns the ASCII bytes that a one-character regex such as `[0-9.]` matches, plus all other
/// bytes from 0x80 up.
ByteSet class_bytes(std::string_view one_character);

} // namespace ztune
