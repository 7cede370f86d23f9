#include "util/unicode.hpp"
#include "util/yaml.hpp"

namespace ztune {
namespace {

/// Quotes text as JSON does, and also escapes the characters that YAML treats as layout.
std::string double_quote_yaml(std::string_view text) {
    std::string out = Json(text).dump();
    for (const auto& [raw, escape] :
         {std::pair("\u00A0", "\\u00a0"), std::pair("\u2028", "\\u2028"),
          std::pair("\u2029", "\\u2029"), std::pair("\uFEFF", "\\ufeff")}) {
        out = replace_all(out, raw, escape);
    }
    return out;
}

bool is_plain_scalar(std::string_view text) {
    const std::string_view rest = text.substr(text.starts_with("--") ? 2 : 0);
    const bool short_option = rest.size() > 1 && rest[0] == '-' && is_letter(rest[1]);
    return !rest.empty() && (is_letter(rest[0]) || is_any(rest[0], "/_") || short_option) &&
           std::ranges::all_of(text,
                               [](char c) { return is_name_char(c) || is_any(c, "-./=:"); }) &&
           !text.ends_with(':') && !text.starts_with('_') &&
           !in_word_list(lower(text), "y n yes no on off true false null");
}

/// Returns whether the text has several lines and a `|` block would preserve it exactly.
bool fits_block_scalar(std::string_view text) {
    const std::string flat =
        replace_all(replace_all(replace_all(text, "\n", " "), "\\", " "), "\"", " ");
    return contains(text, "\n") && !is_space(text[0]) && !text.ends_with("\n\n") &&
           !text.ends_with(' ') && !contains(text, " \n") &&
           double_quote_yaml(flat).size() == flat.size() + 2 && valid_utf8(text) == text;
}

std::string format_scalar(const Json& json, const std::string& indent) {
    const std::string& text = json.text();
    if (!json.is_string()) {
        return json.dump();
    }
    if (!fits_block_scalar(text)) {
        return is_plain_scalar(text) ? text : double_quote_yaml(text);
    }
    std::string block = text.ends_with('\n') ? "|" : "|-";
    for (std::size_t at = 0; at < text.size();) {
        const std::size_t end = std::min(text.find('\n', at), text.size());
        block += "\n" + (end > at ? indent : "") + text.substr(at, end - at);
        at = end + 1;
    }
    return block;
}

bool has_children(const Json& json) {
    return !json.items().empty() || !json.members().empty();
}

/// Appends `json` to `out`. The first line continues the last line of `out`, so it is not indented.
void write_yaml(const Json& json, const std::string& indent, std::string& out) {
    if (!has_children(json)) {
        out += format_scalar(json, indent.empty() ? "  " : indent) + "\n";
    }
    auto next_line = [&, first = true]() mutable {
        out += first ? "" : indent;
        first = false;
    };
    for (const Json& item : json.items()) {
        next_line();
        out += "- ";
        write_yaml(item, indent + "  ", out);
    }
    for (const auto& [key, value] : json.members()) {
        next_line();
        const std::string inner = indent + (value.items().empty() ? "  " : "");
        out += (is_plain_scalar(key) ? key : double_quote_yaml(key)) +
               (has_children(value) ? ":\n" + inner : ": ");
        write_yaml(value, inner, out);
    }
}

} // namespace

std::string to_yaml(const Json& json) {
    std::string out;
    write_yaml(json, "", out);
    return out;
}

} // namespace ztune
