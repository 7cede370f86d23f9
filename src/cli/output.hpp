#pragma once

#include "cli/commands.hpp"

namespace ztune {

/// Prints the text with its secrets masked. Throws `Error` or `Unavailable` if stdout does not take
/// it all.
void print_result(std::string_view text);

/// The same without masking, for a text that is masked already or that must work as it stands.
void print_verbatim(std::string_view text);

/// Throws `Error` if the file of `-o` is one that a study needs.
void check_output_file(const Options& options, const Store& store);

enum class FileAccess : std::uint8_t { anyone, owner };

/// Writes the text as it is to the file of `-o`, or else to stdout.
void write_result(const Options& options, std::string_view text, FileAccess readers);

} // namespace ztune
