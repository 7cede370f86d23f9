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
    /// The longest of them, as written.
    std::string longest_word;
    /// Text without one of these has no near miss.
    Finder signs_of_miss;
};

} // namespace ztune
