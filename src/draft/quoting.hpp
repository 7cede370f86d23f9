#pragma once

#include "util/strings.hpp"

namespace ztune::draft {

/// One line of YAML that reads back as exactly this text, inside `{...}` too. Throws `Error` for
/// what a spec cannot hold: a NUL or invalid UTF-8.
std::string yaml_text(std::string_view text);

/// The same for a place where any scalar is taken as text, so that a number needs no quotes.
std::string yaml_word(std::string_view text);

/// `text` for a place where templates are filled in.
std::string without_templates(std::string_view text);

/// Whether a YAML block or comment can hold these lines as they are.
bool fits_a_block(std::string_view text);

} // namespace ztune::draft
