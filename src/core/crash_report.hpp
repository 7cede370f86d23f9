#pragma once

#include <string_view>

/// The words of the lines that an edited script prints when a program fails or is retried:
///
///     ~ztune~ train.py failed with exit status one three seven
///     ~ztune~ train.py is tried again
///
/// The lines contain no digits, so that no regex can mistake them for a reading.
namespace ztune::crash_report {

/// The tilde is rare in logs, which makes the search for it fast.
constexpr std::string_view prefix = "~ztune~ ";
constexpr std::string_view failed = "failed";
constexpr std::string_view with_status = "with exit status";
constexpr std::string_view retried = "is tried again";
constexpr std::string_view digits = "zero one two three four five six seven eight nine";

} // namespace ztune::crash_report
