#pragma once

#include <string>
#include <string_view>

namespace ztune {

constexpr std::string_view no_break_space = "\u00A0";

/// Repairs what a chat, a web page or an editor does to YAML: a Markdown fence, no-break spaces
/// around keys, and tabs as indentation. Line numbers and the content of block scalars do not
/// change.
std::string tidy_yaml(std::string_view text);

} // namespace ztune
