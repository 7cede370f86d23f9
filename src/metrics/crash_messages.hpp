#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ztune {

/// A message of the kind that a crashing program, its launcher or its shell prints.
struct CrashMessage {
    /// The line that says what went wrong.
    std::string line;
    /// The text of the log after it.
    std::string rest;
    /// Only the death of a process prints such a message.
    bool fatal = false;
};

/// The last sign of a crash in the end of a cleaned log.
std::optional<CrashMessage> find_last_crash_message(std::string_view text);

} // namespace ztune
