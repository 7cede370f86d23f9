#pragma once

#include "core/expression.hpp"

#include <filesystem>
#include <string>

namespace ztune {

/// Reads a template as UTF-8, converting any BOM, CRLF or UTF-16. Throws `Error` if the file is
/// missing, is not text, or is larger than the 1 MiB that a ConfigMap holds.
std::string read_config_template(const std::filesystem::path& path);

/// Returns the names that the templates use. A syntax `Error` starts with `line:column`.
Strings config_template_names(const std::string& text);

/// Fills the templates in `text`, quoting each value as the format requires. The format comes from
/// the extension of `file_name`, in any letter case. An `Error` starts with
/// `file_name:line:column`.
std::string render_config(const std::string& file_name, const std::string& text,
                          const Scope& scope);

} // namespace ztune
