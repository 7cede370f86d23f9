#pragma once

#include "util/strings.hpp"

namespace ztune::init {

/// One way in which a log prints a number, such as `val loss: 0.3` or `512 samples/s`.
struct LogLabel {
    enum class UnitKind : std::uint8_t { none, time, time_per_step, rate };

    /// A validation word, such as `eval`, earlier in the line. It is empty if `name` contains one.
    std::string phase;
    /// The text before the number, or the description of a progress bar. It may be empty.
    std::string name;
    /// Each spelling seen of the text between the name and the number.
    Strings separators;
    /// The unit after the number as the log wrote it, or empty.
    std::string unit_text;
    UnitKind unit = UnitKind::none;
    /// Whether the number is the speed that a progress bar shows.
    bool progress_bar = false;

    std::size_t count = 0;
    double max_value = 0;
    /// Whether each number is at least as large as the previous one.
    bool non_decreasing = true;
    /// Whether the last number is followed by a running mean, as in `Acc@1 33.2 (53.1)`.
    bool per_batch = false;
    /// The offsets of the first and the last number in the log.
    std::size_t first_at = 0;
    std::size_t last_at = 0;
};

/// The words that mark a number as a validation result.
constexpr std::string_view validation_words =
    "val valid validation validate validating eval evaluation evaluating test testing dev";

/// Returns the first 2,000 labels in order of appearance. `text` must have no ANSI escapes.
std::vector<LogLabel> find_labels(std::string_view text);

/// Returns a regex for a spec that matches this label's numbers and no other label's.
std::string label_regex(const LogLabel& label, const std::vector<LogLabel>& all);

} // namespace ztune::init
