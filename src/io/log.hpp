#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace ztune {

// These functions print messages on stderr, with secrets masked and control characters escaped.

/// Prints only with `verbose`. The line must not contain secrets, such as a program's arguments or
/// environment.
void log_verbose(std::string_view line);
void log_progress(std::string_view line);
/// Prints something that the user needs in order to continue, even with `quiet`.
void log_advice(std::string_view line);
/// Each distinct note or warning is printed only once.
void log_note(std::string_view line);
void log_warning(std::string_view line);
/// Prints an error, which may have several lines.
void log_error(std::string_view lines);

enum class Verbosity : std::uint8_t { quiet, normal, verbose };

/// `quiet` leaves out progress and notes.
void set_verbosity(Verbosity level);
Verbosity verbosity();

/// Returns how many lines have been printed.
std::uint64_t logged_line_count();

/// Sends each line, without its newline, to `sink` instead of stderr. An empty `sink` undoes this.
void redirect_log(std::function<void(std::string_view)> sink);

} // namespace ztune
