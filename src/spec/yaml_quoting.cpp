#include "spec/yaml_quoting.hpp"

#include "core/value.hpp"
#include "util/error.hpp"
#include "util/masking.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

/// Returns true for control characters, and for characters that YAML, `tidy_yaml` or a terminal
/// treats as layout.
bool needs_escape(char32_t code) {
    return code < 0x20 || (code >= 0x7F && code <= 0xA0) || (code >= 0x2000 && code <= 0x200F) ||
           (code >= 0x2028 && code <= 0x202F) || (code >= 0x2066 && code <= 0x2069) ||
           code == 0x3000 || code == 0xFEFF || code == 0xFFFE || code == 0xFFFF;
}

/// Escapes valid UTF-8 for a double-quoted string. The caller must escape `"` and `\`.
std::string escape_yaml(std::string_view text) {
    std::string result;
    while (!text.empty()) {
        const auto [code, length] = first_character(text);
        if (!needs_escape(code)) {
            result += text.substr(0, length);
        } else {
            result += code == '\n' ? "\\n" : fmt::format("\\u{:04x}", static_cast<unsigned>(code));
        }
        text.remove_prefix(length);
    }
    return result;
}

bool needs_no_quotes(std::string_view text) {
    return std::ranges::any_of(text, is_name_char) && !text.starts_with("---") &&
           !text.starts_with("...") &&
           std::ranges::all_of(text, [](char c) { return is_name_char(c) || is_any(c, "-./=+"); });
}

} // namespace

std::string yaml_string(std::string_view text) {
    if (valid_utf8(text) != text || text.find('\0') != std::string_view::npos) {
        fail("'{}' is not UTF-8 text, which is all that a spec can hold", excerpt(text, 60));
    }
    if (needs_no_quotes(text) && Value::parse_scalar(text).is_text()) {
        return std::string(text);
    }
    if (escape_yaml(text) == text && (!contains(text, "'") || contains_any(text, "\"\\"))) {
        return "'" + replace_all(text, "'", "''") + "'";
    }
    return '"' + escape_yaml(replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"")) + '"';
}

std::string yaml_scalar(std::string_view text) {
    return Value::parse_scalar(text).is_number() ? std::string(text) : yaml_string(text);
}

std::string escape_templates(std::string_view text) {
    return replace_all(text, "${{", "$${{");
}

std::string yaml_block(std::string_view text, std::size_t indent) {
    std::string quoted = yaml_string(text);
    const std::string spaced = replace_all(replace_all(text, "\n", " "), "\t", " ");
    if (!contains(text, "\n") || trim(text) != text || escape_yaml(spaced) != spaced) {
        return quoted;
    }
    std::string block = "|-\n";
    for (const char c : text) {
        block.append(block.back() == '\n' && c != '\n' ? indent : 0, ' ').push_back(c);
    }
    return block;
}

std::string comment_text(std::string_view text) {
    return escape_yaml(safe_for_display(text));
}

} // namespace ztune
