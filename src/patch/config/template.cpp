#include "patch/config/template.hpp"

#include "util/error.hpp"
#include "util/unicode.hpp"

namespace ztune::config {
namespace {

constexpr std::string_view template_open = "${{";

[[noreturn]] void fail_at_offset(std::string_view source, std::size_t at,
                                 std::string_view message) {
    const std::string_view before = source.substr(0, at);
    const std::string_view line = before.substr(before.rfind('\n') + 1);
    fail("{}:{}: {}", 1 + std::ranges::count(before, '\n'),
         1 + std::ssize(line) - std::ranges::count_if(line, is_utf8_continuation), message);
}

/// Returns the position after the first unquoted `}}`. Stops early at another template or at the
/// end of the text, so that `Template::parse` reports an unclosed template.
std::size_t template_end(std::string_view text, std::size_t at) {
    for (; at < text.size() && !text.substr(at).starts_with(template_open); ++at) {
        if (text.substr(at).starts_with("}}")) {
            return at + 2;
        }
        if (is_any(text[at], "'\"")) {
            const std::size_t close = text.find_first_of(std::string{text[at], '\n'}, at + 1);
            at = close != std::string_view::npos && text[close] == text[at] ? close : at;
        }
    }
    return at;
}

/// Returns the first character's code point if `has_control_chars` counts that character.
std::optional<unsigned> leading_control_char(std::string_view text) {
    const unsigned code = first_character(text).code;
    const bool control = code < 0x20 || (code >= 0x7F && code < 0xA0) || code == 0x2028 ||
                         code == 0x2029 || code == 0xFEFF || code == 0xFFFE || code == 0xFFFF;
    return control ? std::optional(code) : std::nullopt;
}

} // namespace

std::vector<TemplateMatch> find_templates(std::string_view text) {
    std::vector<TemplateMatch> matches;
    for (std::size_t at = 0; (at = text.find(template_open, at)) != std::string_view::npos;) {
        const std::size_t inside = at + template_open.size();
        const Span span = at > 0 && text[at - 1] == '$' ? Span{at - 1, inside}
                                                        : Span{at, template_end(text, inside)};
        try {
            matches.push_back({span, Template::parse(span.slice(text))});
        } catch (const Error& error) {
            fail_at_offset(text, at, error.what());
        }
        at = span.end;
    }
    return matches;
}

ConfigTemplate::ConfigTemplate(std::string_view source, const Scope& scope) : source_(source) {
    if (const std::size_t at = source.find(placeholder); at != std::string_view::npos) {
        fail_at_offset(source, at, "this is not a text file");
    }
    std::size_t at = 0;
    for (const auto& [span, content] : find_templates(source)) {
        text_ += source.substr(at, span.begin - at);
        try {
            text_ += content.render(scope, [&](const Value& value) {
                if (valid_utf8(value.text()) != value.text()) {
                    fail("the value '{}' is not UTF-8", excerpt(value.text()));
                }
                values_[text_.size()] = value;
                return std::string(1, placeholder);
            });
        } catch (const Error& error) {
            fail_at_offset(source, span.begin, error.what());
        }
        at = span.end;
        origins_[text_.size()] = at;
    }
    text_ += source.substr(at);
}

std::string_view ConfigTemplate::text(Span span) const {
    return span.slice(text_);
}

std::size_t ConfigTemplate::line_end(std::size_t at) const {
    return std::min(text_.find('\n', at), text_.size());
}

std::optional<std::size_t> ConfigTemplate::first_placeholder(Span span) const {
    const auto found = values_.lower_bound(span.begin);
    return found != values_.end() && found->first < span.end ? std::optional(found->first)
                                                             : std::nullopt;
}

const Value* ConfigTemplate::sole_value(Span span) const {
    return span.end == span.begin + 1 && first_placeholder(span) ? &values_.at(span.begin)
                                                                 : nullptr;
}

std::string ConfigTemplate::substitute(Span span, const Escaper& value,
                                       const Escaper& between) const {
    std::string out;
    const auto add = [&](const Escaper& escape, std::string_view part) {
        out += escape ? escape(part) : std::string(part);
    };
    while (const auto at = first_placeholder(span)) {
        if (values_.at(*at).is_null()) {
            fail_at(*at, "this template is null or absent, and is part of a longer text; give it "
                         "a value for that case with 'a if condition else b'");
        }
        add(between, text({span.begin, *at}));
        add(value, values_.at(*at).text());
        span.begin = *at + 1;
    }
    add(between, text(span));
    return out;
}

bool ConfigTemplate::needs_no_escapes(Span span) const {
    return std::none_of(values_.lower_bound(span.begin), values_.lower_bound(span.end),
                        [](const auto& entry) { return has_control_chars(entry.second.text()); });
}

void ConfigTemplate::replace(Span span, std::string_view replacement) {
    result_.append(text({copied_, span.begin})).append(replacement);
    copied_ = span.end;
}

void ConfigTemplate::fill_comment(Span span) {
    const bool starred = text(span).starts_with("/*");
    while (const auto at = first_placeholder(span)) {
        const std::string& value = values_.at(*at).text();
        const std::string line = has_control_chars(value) ? escape_string(value) : value;
        span.begin = *at + 1;
        replace({*at, span.begin},
                starred ? replace_all(replace_all(line, "*", "* "), "/", "\\/") : line);
    }
}

std::size_t ConfigTemplate::quote_end(std::size_t at, std::string_view quote) const {
    for (std::size_t i = at + quote.size(); i < text_.size(); ++i) {
        if (text_.compare(i, quote.size(), quote) == 0) {
            return i + quote.size();
        }
        const bool escape = quote[0] == '"' && text_[i] == '\\';
        i += escape ? 1U : 0U;
        if (escape && first_placeholder({i, i + 1})) {
            fail_at(i, "the backslash before this template would escape the first character of its "
                       "value; write two backslashes");
        }
    }
    fail_at(at, "this quote is never closed");
}

void ConfigTemplate::fail_at(std::size_t at, std::string_view message) const {
    const auto& [from, origin] = *std::prev(origins_.upper_bound(at));
    fail_at_offset(source_, origin + (at - from), message);
}

bool has_control_chars(std::string_view text) {
    while (!text.empty() && !leading_control_char(text)) {
        text.remove_prefix(1);
    }
    return !text.empty();
}

std::string escape_string(std::string_view text) {
    std::string out;
    while (!text.empty()) {
        const auto code = leading_control_char(text);
        if (const auto known = std::string_view("\"\\\n\r\t").find(text[0]);
            known != std::string_view::npos) {
            out += {'\\', std::string_view("\"\\nrt")[known]};
        } else if (code) {
            out += fmt::format("\\u{:04x}", *code);
        } else {
            out += text[0];
        }
        text.remove_prefix(code ? utf8_length(text) : 1);
    }
    return out;
}

std::string escape_multiline(std::string_view text) {
    std::string out = escape_string(text);
    if (out.ends_with(' ')) {
        out.replace(out.size() - 1, 1, "\\u0020");
    }
    return out.starts_with(' ') ? out.replace(0, 1, "\\u0020") : out;
}

std::string format_list(const Value& list,
                        const std::function<std::string(const Value&)>& format_item) {
    Strings items;
    for (const Value& item : list.items()) {
        items.push_back(item.to_json().is_string() ? '"' + escape_string(item.text()) + '"'
                                                   : format_item(item));
    }
    return "[" + join(items, ", ") + "]";
}

std::string escape_quotes(std::string_view text) {
    return replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"");
}

} // namespace ztune::config
