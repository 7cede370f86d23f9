#pragma once

#include "core/trial.hpp"
#include "metrics/crash_messages.hpp"
#include "metrics/crash_reports.hpp"

#include <string>
#include <string_view>

namespace ztune {

/// What a log shows of a crash of the training program.
struct CrashEvidence {
    /// Describes a failure whose exit status the job's script reported. Empty if there is none.
    std::string reported;
    /// The script reported a failure and then tried again.
    bool retried = false;
    /// The last message near the end of the log that looks like a crash.
    std::optional<CrashMessage> inferred;
};

/// Keeps the last 32 KiB of a cleaned log, and says how the log ends.
class LogTail {
public:
    void feed(std::string_view text);

    /// The last line with any text that the job itself printed, fit for a message.
    [[nodiscard]] std::string last_line() const;
    /// A run that recovered from the error and later died of another did not end with it.
    [[nodiscard]] bool ends_out_of_memory() const;
    [[nodiscard]] CrashEvidence crash() const;

private:
    [[nodiscard]] std::string_view kept_text() const;

    /// It may hold somewhat more than is needed, so that small pieces do not each move it.
    std::string text_;
    CrashReportParser reports_;
};

} // namespace ztune
