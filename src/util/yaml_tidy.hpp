#pragma once

#include <string>
#include <string_view>

namespace ztune {

constexpr std::string_view no_break_space = "\u00A0";

/// YAML without what a chat, a web page or an editor adds to it: a Markdown fence, no-break spaces
/// around keys, and tabs as indentation. Lines keep their numbers, and block texts their content.
std::string tidy_yaml(std::string_view text);

} // namespace ztune
