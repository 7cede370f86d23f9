#include "patch/config/template.hpp"

namespace ztune::config {
namespace {

struct TomlToken {
    Span span;
    bool is_key = false;
};

std::string format_toml_value(const ConfigTemplate& file, const TomlToken& token,
                              const Value& value) {
    if (value.is_null()) {
        file.fail_at(token.span.begin,
                     "this template is null or absent, and TOML has no null; give it a value for "
                     "that case with 'a if condition else b'");
    }
    if (value.is_list() && !token.is_key) {
        return format_list(value,
                           [&](const Value& item) { return format_toml_value(file, token, item); });
    }
    const Json json = value.to_json();
    return json.is_string() || token.is_key ? '"' + escape_string(value.text()) + '"' : json.dump();
}

std::string fill_toml_string(const ConfigTemplate& file, const TomlToken& token,
                             std::size_t quotes) {
    const Span inside{token.span.begin + quotes, token.span.end - quotes};
    const Value* const sole = file.sole_value(inside);
    if (sole != nullptr && !sole->is_text()) {
        return format_toml_value(file, token, *sole);
    }
    std::string quote(quotes, '"');
    std::string text;
    if (file.text(token.span).starts_with('"')) {
        text = file.substitute(inside, quotes == 1 ? escape_string : escape_multiline);
    } else if (file.needs_no_escapes(inside) && !contains(file.substitute(inside), "'")) {
        quote.assign(quotes, '\'');
        text = file.substitute(inside);
    } else {
        text = file.substitute(inside, escape_string, escape_quotes);
    }
    // TOML drops a line break right after the opening quotes. If an empty value leaves one there,
    // add a second one for TOML to drop.
    const bool starts_with_break = text.starts_with('\n') && !file.text(inside).starts_with('\n');
    return quote + (starts_with_break ? "\n" : "") + text + quote;
}

std::string fill_toml_word(const ConfigTemplate& file, const TomlToken& token) {
    if (const Value* const sole = file.sole_value(token.span)) {
        return format_toml_value(file, token, *sole);
    }
    std::string text = file.substitute(token.span);
    if (token.is_key) {
        return !text.empty() &&
                       std::ranges::all_of(text, [](char c) { return is_name_char(c) || c == '-'; })
                   ? text
                   : '"' + escape_string(text) + '"';
    }
    if (!Json::number_literal(text)) {
        file.fail_at(token.span.begin, "this is not valid TOML: text needs quotes");
    }
    return text;
}

/// Tracks punctuation to know whether a key or a value comes next.
class TomlContext {
public:
    [[nodiscard]] bool at_key() const { return at_key_; }

    void advance(char c) {
        if (c == '=') {
            at_key_ = false;
        } else if (c == '{' || (c == '[' && !at_key_)) {
            open_ += c;
            at_key_ = c == '{';
        } else if (is_any(c, "]}") && !open_.empty()) {
            open_.pop_back();
            at_key_ = false;
        } else if (c == ',') {
            at_key_ = open_.ends_with('{');
        } else if (c == '\n' && open_.empty()) {
            at_key_ = true;
        }
    }

private:
    std::string open_;
    bool at_key_ = true;
};

} // namespace

void fill_toml(ConfigTemplate& file) {
    const std::string& text = file.text();
    TomlContext context;
    for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
        const char c = text[at];
        const std::string_view punctuation =
            context.at_key() ? " \t\r\n,=[]{}#'\"." : " \t\r\n,=[]{}#'\"";
        if (c == '#') {
            end = file.line_end(at);
            file.fill_comment({at, end});
        } else if (is_any(c, "'\"")) {
            const std::size_t quotes = text.compare(at, 3, std::string(3, c)) == 0 ? 3 : 1;
            end = file.quote_end(at, std::string(quotes, c));
            // Quotes just before the closing three are part of the string.
            end = quotes == 1 ? end : std::min(text.find_first_not_of(c, end), text.size());
            if (file.first_placeholder({at, end})) {
                file.replace({at, end},
                             fill_toml_string(file, {{at, end}, context.at_key()}, quotes));
            }
        } else if (is_any(c, punctuation)) {
            context.advance(c);
            end = at + 1;
        } else {
            end = std::min(text.find_first_of(punctuation, at), text.size());
            if (file.first_placeholder({at, end})) {
                file.replace({at, end}, fill_toml_word(file, {{at, end}, context.at_key()}));
            }
        }
    }
}

} // namespace ztune::config
