#pragma once

#include <string>
#include <string_view>

namespace ztune {

/// Returns one line of YAML that parses to exactly this text, even inside `{...}`. Throws `Error`
/// if the text contains NUL or invalid UTF-8, which a spec cannot hold.
std::string yaml_string(std::string_view text);

/// Like `yaml_string`, but leaves a number unquoted. Use it where any scalar is read as text.
std::string yaml_scalar(std::string_view text);

/// Escapes `${{`, so that the text is not read as a template.
std::string escape_templates(std::string_view text);

/// Like `yaml_string`, but writes multi-line text as an indented block if that preserves it.
std::string yaml_block(std::string_view text, std::size_t indent);

/// Returns the text as one line that is safe in a YAML comment.
std::string comment_text(std::string_view text);

} // namespace ztune
