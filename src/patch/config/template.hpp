#pragma once

#include "core/template.hpp"
#include "util/regex.hpp"

#include <functional>
#include <map>
#include <string>
#include <vector>

/// The code that all config file formats share. Every `Error` here starts with `line:column`.
namespace ztune::config {

/// One `${{ ... }}` or `$${{`.
struct TemplateMatch {
    Span span;
    Template content;
};

std::vector<TemplateMatch> find_templates(std::string_view text);

/// Marks the position of a template in a `ConfigTemplate`. No text file contains this character.
constexpr char placeholder = '\0';

/// A config file in which each template is replaced by `placeholder`, so that the format can be
/// parsed without regard to expressions or values. The code for each format then replaces the
/// tokens that contain placeholders, from first to last.
class ConfigTemplate {
public:
    using Escaper = std::function<std::string(std::string_view)>;

    /// `source` must outlive this object.
    ConfigTemplate(std::string_view source, const Scope& scope);

    [[nodiscard]] const std::string& text() const { return text_; }
    [[nodiscard]] std::string_view text(Span span) const;
    /// Returns the position of the `\n` that ends this line, or the end of the text.
    [[nodiscard]] std::size_t line_end(std::size_t at) const;
    [[nodiscard]] std::optional<std::size_t> first_placeholder(Span span) const;
    /// Returns the value if the span is exactly one placeholder, and otherwise null.
    [[nodiscard]] const Value* sole_value(Span span) const;
    /// Returns the span with its values filled in. `value` escapes each value, and `between`
    /// escapes the text around them. Throws `Error` for a null value.
    [[nodiscard]] std::string substitute(Span span, const Escaper& value = {},
                                         const Escaper& between = {}) const;
    /// Whether every value in the span can be written on one line without escapes.
    [[nodiscard]] bool needs_no_escapes(Span span) const;

    void replace(Span span, std::string_view replacement);
    /// Fills a comment. Any value is allowed, and is escaped so that it cannot end the comment.
    void fill_comment(Span span);
    /// Returns the position after the closing `quote`. Skips `\` escapes inside double quotes.
    [[nodiscard]] std::size_t quote_end(std::size_t at, std::string_view quote) const;
    [[nodiscard]] std::string result() const { return result_ + text_.substr(copied_); }

    [[noreturn]] void fail_at(std::size_t at, std::string_view message) const;

private:
    std::string_view source_;
    std::string text_;
    std::map<std::size_t, Value> values_;
    /// Maps offsets in `text_` to offsets in `source_`, for the positions in error messages.
    std::map<std::size_t, std::size_t> origins_{{0, 0}};
    std::string result_;
    std::size_t copied_ = 0;
};

/// Whether the text has a character that some parser rejects or reads as a line end.
bool has_control_chars(std::string_view text);
/// Escapes text for double quotes, using only the escapes that JSON, YAML and TOML share.
std::string escape_string(std::string_view text);
/// Also escapes a leading or trailing space, which parsers may drop from a multi-line string.
std::string escape_multiline(std::string_view text);
/// Escapes only backslashes and double quotes, and keeps line breaks.
std::string escape_quotes(std::string_view text);

/// Returns the list in brackets, as JSON, YAML and TOML all write it. Strings are double-quoted,
/// and other items are formatted by `format_item`.
std::string format_list(const Value& list,
                        const std::function<std::string(const Value&)>& format_item);

void fill_json(ConfigTemplate& file);
void fill_yaml(ConfigTemplate& file);
void fill_toml(ConfigTemplate& file);

} // namespace ztune::config
