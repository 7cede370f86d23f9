#pragma once

#include "metrics/regex_prefilter.hpp"
#include "spec/pattern.hpp"

namespace ztune {

/// All that follows from a spec's regex alone. Its readers share it, and so must share a thread.
struct CachedPattern {
    explicit CachedPattern(const std::string& regex);

    /// Prepares a regex once for any number of readers, at one time or in turn.
    static std::shared_ptr<CachedPattern> get(const std::string& regex);

    CompiledPattern pattern;
    RegexPrefilter prefilter;
    /// The runs of letters and digits that stand for themselves, in lower case.
    Strings words;
    /// Text without one of those words has no near miss.
    LiteralFinder word_finder;
    /// Finds the outline's `before`.
    LiteralFinder prefix_finder;
    /// The unit that the regex spells out, with its space. It is empty unless there is a label too.
    std::string literal_unit;
    /// The number's group takes any digits with or without a point, which `(0\.\d+)` does not.
    bool accepts_any_number = false;
    /// That group also ends the regex, so no value that starts with a digit is a near miss.
    bool ends_with_any_number = false;
};

} // namespace ztune
