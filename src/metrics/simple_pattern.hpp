#pragma once

#include "metrics/simd.hpp"
#include "util/regex.hpp"

namespace ztune {

/// A pattern that is only plain text around `{number}` or one repeated class, as most are. Where a
/// log holds a clear number, it is read faster than by the regex.
class SimplePattern {
public:
    struct Match {
        double number = 0;
        Span group;
        /// 0 where the regex must decide.
        std::size_t end = 0;
    };

    /// Of a spec's regex that compiles; nothing if it has another shape.
    static std::optional<SimplePattern> parse(const std::string& regex);

    /// The text that each match starts with; not empty.
    [[nodiscard]] const std::string& prefix() const { return prefix_; }
    /// The match that starts at `at`, within its line. `lines` must end with a line end.
    [[nodiscard]] Match match(std::string_view lines, std::size_t at) const;

private:
    [[nodiscard]] bool may_start(std::string_view lines, std::size_t at) const;

    bool starts_line_ = false;
    bool starts_word_ = false;
    std::string prefix_;
    /// How much white space must follow the prefix, if any may.
    std::optional<std::size_t> min_spaces_;
    /// What the class may take; nothing for `{number}`.
    std::optional<ByteSet> class_bytes_;
    std::string suffix_;
};

/// The ASCII that a regex for one character, such as `[0-9.]`, takes, and all bytes beyond ASCII.
ByteSet class_bytes(std::string_view one_character);

} // namespace ztune
