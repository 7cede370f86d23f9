#pragma once

#include "util/strings.hpp"

namespace ztune {

/// One line of YAML that reads back as exactly this text, inside `{...}` too. Throws `Error` for
/// what a spec cannot hold: a NUL or invalid UTF-8.
std::string yaml_string(std::string_view text);

/// The same for a place where any scalar is taken as text, so that a number needs no quotes.
std::string yaml_scalar(std::string_view text);

/// `text` for a place where templates are filled in.
std::string escape_templates(std::string_view text);

/// As `yaml_text`, but a block with this indentation where the text has lines that one can hold.
std::string yaml_block(std::string_view text, std::size_t indent);

/// Any text as one line that a comment can hold.
std::string comment_text(std::string_view text);

} // namespace ztune
