#pragma once

#include "core/crash_report.hpp"

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ztune {

/// Finds crash reports (see core/crash_report.hpp) anywhere in a log that arrives in chunks.
class CrashReportParser {
public:
    void feed(std::string_view text);

    /// Describes the first failure that was not retried. Returns an empty string if there is none.
    [[nodiscard]] std::string failure() const;
    [[nodiscard]] bool retried() const { return retried_; }

private:
    /// Reads the lines that start before `limit`.
    void read_lines(std::string_view text, std::size_t limit);
    void read_line(std::string_view line);

    /// The start of a line that was split between two chunks.
    std::string unfinished_;
    /// Each program that has failed, with its exit status or 0 if that was not reported.
    std::vector<std::pair<std::string, int>> failures_;
    bool retried_ = false;
};

} // namespace ztune
