#pragma once

#include <string>
#include <string_view>

namespace ztune {

/// Returns how many terminal columns a `printable` text takes. A wide character takes two columns,
/// and a combining character takes none.
int display_width(std::string_view text);

/// Shortens `text` to fit, and appends `mark` if it was cut. The result is empty if nothing fits.
std::string truncate_to_width(std::string_view text, int columns, std::string_view mark);

/// Replaces each non-ASCII character with `?`.
std::string ascii_only(std::string_view text);

} // namespace ztune
