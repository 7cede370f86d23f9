#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ztune {

/// The words of the lines that an edited script prints about its programs:
///
///     ~ztune~ train.py failed with exit status one three seven
///     ~ztune~ train.py is tried again
///
/// The lines have no digits, so that no regex can take a reading from them.
namespace crash_report {
/// The tilde is rare in logs, which makes the search for it fast.
constexpr std::string_view prefix = "~ztune~ ";
constexpr std::string_view failed = "failed";
constexpr std::string_view with_status = "with exit status";
constexpr std::string_view retried = "is tried again";
constexpr std::string_view digits = "zero one two three four five six seven eight nine";
} // namespace crash_report

/// Finds those lines anywhere in a log that arrives in pieces.
class CrashReportParser {
public:
    void feed(std::string_view text);

    /// Describes the first failure that no later attempt replaced. Empty if there is none.
    [[nodiscard]] std::string failure() const;
    [[nodiscard]] bool retried() const { return retried_; }

private:
    /// Reads the lines that start before `limit`.
    void read_lines(std::string_view text, std::size_t limit);
    void read_line(std::string_view line);

    /// The start of a line that the last piece cut.
    std::string unfinished_;
    /// Each program that has failed, with its exit status or 0 if that was not reported.
    std::vector<std::pair<std::string, int>> failures_;
    bool retried_ = false;
};

} // namespace ztune
