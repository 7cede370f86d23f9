#pragma once

#include "patch/shell/trace.hpp"
#include "study/inputs/finder.hpp"

namespace ztune::inputs {

/// What a shell script does, as far as finding its files needs to know.
struct ShellScript {
    struct Subshell {
        const shell::SourceText* source = nullptr;
        std::size_t begin = 0;
        std::size_t end = 0;

        [[nodiscard]] bool encloses(const shell::SourceRange& place) const {
            return place.source == source && place.begin >= begin && place.begin < end;
        }
    };

    shell::Trace trace;
    bool was_parsed = true;
    /// The variables that it starts with, and the last value of each one that it sets.
    Variables variables;
    /// The targets of its redirections.
    Strings read;
    Strings written;
    /// An inner one comes before the one around it.
    std::vector<Subshell> subshells;
};

/// Follows the command of a slot, ignoring the slot's own variables. A script that cannot be
/// parsed does nothing.
ShellScript analyze_script(ProcessSpec slot, const Variables& variables);

} // namespace ztune::inputs
