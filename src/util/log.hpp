#pragma once

#include <cstdint>
#include <string_view>

namespace ztune {

// Messages for the user, on stderr. Control characters in them are spelled out.

void log_progress(std::string_view line);
/// Said once, however often it is called with the same line.
void log_note(std::string_view line);
/// Said once, however often it is called with the same line.
void log_warning(std::string_view line);
/// May have several lines.
void log_error(std::string_view lines);

enum class Verbosity : std::uint8_t { quiet, normal, verbose };

/// `quiet` leaves out progress and notes.
void set_verbosity(Verbosity level);

/// While this is set, nothing is said.
void mute_log(bool mute);

} // namespace ztune
