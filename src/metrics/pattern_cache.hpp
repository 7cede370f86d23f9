#pragma once

#include "metrics/regex_prefilter.hpp"
#include "spec/pattern.hpp"

namespace ztune {

/// A compiled regex and everything that is derived from it. All readers of one regex share an
/// instance, so they must run on one thread.
struct CachedPattern {
    explicit CachedPattern(const std::string& regex);

    /// Returns the shared instance for a regex, which is compiled on first use.
    static std::shared_ptr<CachedPattern> get(const std::string& regex);

    CompiledPattern pattern;
    RegexPrefilter prefilter;
    /// The literal words of the regex, in lower case.
    Strings words;
    /// Finds any of `words`. Text that has none of them has no near miss.
    LiteralFinder word_finder;
    /// Finds `prefilter.before`.
    LiteralFinder prefix_finder;
    /// The unit that the regex names, with any space before it. Empty if the regex has no label.
    std::string literal_unit;
    /// The number's group accepts any digits, with or without a point. `(0\.\d+)` does not.
    bool accepts_any_number = false;
    /// Such a group also ends the regex, so a value that starts with a digit is never a near miss.
    bool ends_with_any_number = false;
};

} // namespace ztune
