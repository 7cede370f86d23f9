#pragma once

#include <string>
#include <string_view>

namespace ztune {

/// How many of a terminal's columns a `printable` text takes: two for a wide character, none for a
/// combining one.
int display_width(std::string_view text);

/// `text` if it fits, else its start and then `mark`; empty if not even that fits.
std::string truncate_to_width(std::string_view text, int columns, std::string_view mark);

/// `text` with `?` for each character outside ASCII.
std::string ascii_only(std::string_view text);

} // namespace ztune
