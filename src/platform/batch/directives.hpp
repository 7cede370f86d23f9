#pragma once

#include "util/error.hpp"
#include "util/json.hpp"

namespace ztune::batch {

enum class SchedulerKind : std::uint8_t { slurm, pbs };

/// One `#SBATCH` or `#PBS` line.
struct Directive {
    /// The line number, counted from 0.
    std::size_t line = 0;
    Strings words;
};

/// The top of a batch script, as its scheduler reads it.
struct ScriptHeader {
    /// The program in the `#!` line and its one argument, or empty if there is no such line.
    Strings interpreter;
    std::vector<Directive> directives;
    /// The offset just after the last directive or the `#!` line.
    std::size_t end = 0;
};

/// Throws `Error` for a directive that continues on the next line.
ScriptHeader parse_header(SchedulerKind kind, std::string_view script);

/// Returns a directive with these words. Throws `Error` if a word contains a line break.
std::string directive_line(SchedulerKind kind, const Strings& words);

/// A job's scheduler options: the words of its directives, then its `options`, which override them.
class JobOptions {
public:
    JobOptions(SchedulerKind kind, const Json& job);

    /// Returns only the options from the command line.
    [[nodiscard]] JobOptions without_directives() const;

    /// Returns each value of an option, given its space-separated long `names` or its short form.
    [[nodiscard]] Strings values(std::string_view names, std::string_view letter = {}) const;
    [[nodiscard]] std::optional<std::string> last_value(std::string_view names,
                                                        std::string_view letter = {}) const;
    /// Returns whether any of the space-separated `names` appears, alone or before a `=`.
    [[nodiscard]] bool has_any(std::string_view names) const;

private:
    Strings words_;
    /// The number of leading words that come from directives.
    std::ptrdiff_t directive_word_count_ = 0;
};

} // namespace ztune::batch
