#pragma once

#include "util/strings.hpp"

namespace ztune::init {

/// One way in which a log prints a number, such as `val loss: 0.3` or `512 samples/s`.
struct LogLabel {
    enum class UnitKind : std::uint8_t { none, time, time_per_step, rate };

    /// A word earlier in its line that tells of validation, where `name` has none.
    std::string phase;
    /// What stands before the number; for a progress bar, its description. May be empty.
    std::string name;
    /// Between the name and the number, in each spelling seen.
    Strings separators;
    /// What follows the number, as it is written, if that is a unit.
    std::string unit_text;
    UnitKind unit = UnitKind::none;
    /// It is the speed that a progress bar shows.
    bool progress_bar = false;

    std::size_t count = 0;
    double max_value = 0;
    /// No number is below the one before it.
    bool non_decreasing = true;
    /// The last one has a running mean after it, as in `Acc@1 33.2 (53.1)`.
    bool per_batch = false;
    /// Where in the text the first and the last one are.
    std::size_t first_at = 0;
    std::size_t last_at = 0;
};

/// The words that tell of validation.
constexpr std::string_view validation_words =
    "val valid validation validate validating eval evaluation evaluating test testing dev";

/// The first 2,000 of a cleaned text, in the order in which they appear.
std::vector<LogLabel> find_labels(std::string_view text);

/// A spec's regex for this label's numbers, and for none of the others'.
std::string label_regex(const LogLabel& label, const std::vector<LogLabel>& all);

} // namespace ztune::init
