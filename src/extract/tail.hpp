#pragma once

#include "core/trial.hpp"

#include <string>
#include <string_view>

namespace ztune {

/// What a log shows of a crash of the training program.
struct CrashSigns {
    /// The job's script reported the program's exit status, and that is a failure.
    std::optional<Failure> reported;
    /// The log ends the way that the log of a crashed program does.
    std::optional<Failure> inferred;
};

/// What the last 32 KiB of a cleaned log say. It holds only the last line of them, unless they
/// mention running out of memory.
class Tail {
public:
    void feed(std::string_view text);

    /// The last line with any text, fit for a message.
    [[nodiscard]] std::string last_line() const;
    /// A run that recovered from the error and later died of another did not end with it.
    [[nodiscard]] bool ends_out_of_memory() const;
    [[nodiscard]] CrashSigns crash() const { return {}; }

private:
    std::string text_;
    /// Where in it the last mention starts.
    std::size_t mention_ = std::string::npos;
};

} // namespace ztune
