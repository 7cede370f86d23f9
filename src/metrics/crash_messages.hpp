#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ztune {

/// A message of the kind that a crashing program, its launcher or its shell prints.
struct CrashMessage {
    /// The line that says what went wrong.
    std::string line;
    /// The rest of the log after that line.
    std::string rest;
    /// The message is only ever printed when a process dies.
    bool fatal = false;
};

/// Finds the last crash message in `text`, which is the end of a stripped log.
std::optional<CrashMessage> find_last_crash_message(std::string_view text);

} // namespace ztune
