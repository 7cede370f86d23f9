#pragma once

#include <string>
#include <string_view>

namespace ztune {

/// The first place at or after `at` where a UTF-8 character starts, or the text's end.
std::size_t character_start(std::string_view text, std::size_t at);

/// Where the line that holds `at` starts.
std::size_t line_start(std::string_view text, std::size_t at);

/// Where the line after the one that holds `at` starts, or the text's end.
std::size_t next_line(std::string_view text, std::size_t at);

/// The part of the line around `at`, fit for a message.
std::string line_around(std::string_view text, std::size_t at);

} // namespace ztune
