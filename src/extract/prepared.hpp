#pragma once

#include "extract/outline.hpp"
#include "spec/pattern.hpp"

namespace ztune {

/// All that follows from a spec's regex alone. Its readers share it, and so must share a thread.
struct Prepared {
    explicit Prepared(const std::string& regex);

    /// Prepares a regex once for any number of readers, at one time or in turn.
    static std::shared_ptr<Prepared> of(const std::string& regex);

    Pattern pattern;
    Outline outline;
    /// The runs of letters and digits that stand for themselves, in lower case.
    Strings words;
    /// Text without one of those words has no near miss.
    Finder any_word;
    /// Finds the outline's `before`.
    Finder text_before;
    /// The unit that the regex spells out, with its space. It is empty unless there is a label too.
    std::string spelled_unit;
    /// The number's group takes any digits with or without a point, which `(0\.\d+)` does not.
    bool takes_any_number = false;
    /// That group also ends the regex, so no value that starts with a digit is a near miss.
    bool takes_any_digit = false;
};

} // namespace ztune
