#pragma once

#include "core/expression.hpp"

#include <filesystem>
#include <string>

namespace ztune {

/// A template as people save it (BOM, CRLF, UTF-16) as clean UTF-8. Throws `Error` for one that is
/// missing, is not text, or is over the limit (a ConfigMap holds 1 MiB).
std::string read_config_template(const std::filesystem::path& path);

/// The names that its templates use. Throws `Error` starting with `line:column` for bad syntax.
Strings config_template_names(const std::string& text);

/// `text` with each value spelled for its place. `file_name`'s extension, in any letter case, tells
/// the format. Throws `Error` starting with `file_name:line:column`, a place in `text`.
std::string render_config(const std::string& file_name, const std::string& text,
                          const Scope& scope);

} // namespace ztune
