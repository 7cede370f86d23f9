#pragma once

#include "util/error.hpp"
#include "util/json.hpp"

namespace ztune::batch {

enum class SchedulerKind : std::uint8_t { slurm, pbs };

struct Directive {
    /// Counted from 0.
    std::size_t line = 0;
    Strings words;
};

/// The top of a batch script, as its scheduler reads it.
struct ScriptHeader {
    /// The program of its `#!` line, with its one argument; empty if there is no such line.
    Strings interpreter;
    std::vector<Directive> directives;
    /// Where the line after the last of these begins.
    std::size_t end = 0;
};

/// Throws `Error` for a directive that goes on in the next line.
ScriptHeader parse_header(SchedulerKind kind, std::string_view script);

/// The line that its scheduler reads as these words. Throws `Error` if one has a line end.
std::string directive_line(SchedulerKind kind, const Strings& words);

/// What a job asks its scheduler for: its directives' words, then its `options`, which beat them.
class JobOptions {
public:
    JobOptions(SchedulerKind kind, const Json& job);

    /// The same without the directives.
    [[nodiscard]] JobOptions without_directives() const;

    /// Each value of an option, by its `listed` long names or its letter; the last one counts.
    [[nodiscard]] Strings values(std::string_view names, std::string_view letter = {}) const;
    [[nodiscard]] std::optional<std::string> last_value(std::string_view names,
                                                        std::string_view letter = {}) const;
    /// Whether one of the `listed` words is there, alone or before a `=`.
    [[nodiscard]] bool has_any(std::string_view names) const;

private:
    Strings words_;
    /// How many of the words are the directives'.
    std::ptrdiff_t directive_word_count_ = 0;
};

} // namespace ztune::batch
