#pragma once

#include "metrics/crash_messages.hpp"
#include "metrics/crash_reports.hpp"

#include <string>
#include <string_view>

namespace ztune {

/// The evidence in a log that the training program crashed.
struct CrashEvidence {
    /// Describes a failure whose exit status the job's script reported. Empty if there is none.
    std::string reported;
    /// The script reported a failure and then tried again.
    bool retried = false;
    /// The last message near the end of the log that looks like a crash.
    std::optional<CrashMessage> inferred;
};

/// Keeps the last 32 KiB of a stripped log, to find out how the program ended.
class LogTail {
public:
    void feed(std::string_view text);

    /// Returns the last non-blank line that the job itself printed, shortened for a message.
    [[nodiscard]] std::string last_line() const;
    /// Returns whether the log mentions running out of GPU memory, with no other error after that.
    [[nodiscard]] bool ends_out_of_memory() const;
    [[nodiscard]] CrashEvidence crash() const;

private:
    [[nodiscard]] std::string_view kept_text() const;

    /// This may grow somewhat past 32 KiB, so that it is not shifted for every small chunk.
    std::string text_;
    CrashReportParser reports_;
};

} // namespace ztune
