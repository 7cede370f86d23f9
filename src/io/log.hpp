#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace ztune {

// Messages for the user, on stderr. Secrets are masked, and control characters spelled out.

/// Said only where `verbose`. It must hold no secret, so no program's arguments or environment.
void log_verbose(std::string_view line);
void log_progress(std::string_view line);
/// What the user must know to go on. Said even where `quiet`.
void log_advice(std::string_view line);
/// Said once, however often it is called with the same line.
void log_note(std::string_view line);
/// Said once, however often it is called with the same line.
void log_warning(std::string_view line);
/// May have several lines.
void log_error(std::string_view lines);

enum class Verbosity : std::uint8_t { quiet, normal, verbose };

/// `quiet` leaves out progress and notes.
void set_verbosity(Verbosity level);
Verbosity verbosity();

/// How many lines have been said.
std::uint64_t logged_line_count();

/// While this is set, it gets each line, without its end, in place of stderr.
void redirect_log(std::function<void(std::string_view)> taker);

/// While this is set, nothing is said.
void mute_log(bool mute);

} // namespace ztune
