#pragma once

#include <string>
#include <string_view>

namespace ztune {

/// The first place at or after `at` where a UTF-8 character starts, or the text's end.
std::size_t character_start(std::string_view text, std::size_t at);

/// The part of the line around `at`, fit for a message.
std::string line_around(std::string_view text, std::size_t at);

} // namespace ztune
