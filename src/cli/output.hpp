#pragma once

#include "cli/commands.hpp"
#include "util/error.hpp"

namespace ztune {

/// Prints the text with its secrets masked. Throws `Error` or `Unavailable` if the write fails.
void print_result(std::string_view text);

/// Prints the text without masking. Use this for text that is already masked or must stay usable.
void print_verbatim(std::string_view text);

/// Throws `Error` if `-o` would overwrite a file that a study needs.
void check_output_file(const Options& options, const Store& store);

enum class FileAccess : std::uint8_t { anyone, owner };

/// Writes the text, unmasked, to the file that `-o` names, or else to stdout.
void write_result(const Options& options, std::string_view text, FileAccess readers);

/// Returns `ztune <command>` with the options that select this study, quoted for a shell.
std::string study_command_line(std::string_view command, const Store& store,
                               const StudyRecord& study);

std::string resume_advice(const Store& store, const StudyRecord& study);
std::string stop_advice(const Store& store, const StudyRecord& study);

/// Returns the error with `advice` added on a line of its own.
Unavailable with_advice(const std::exception& error, const std::string& advice);

} // namespace ztune
