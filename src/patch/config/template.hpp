#pragma once

#include "core/template.hpp"
#include "util/regex.hpp"

#include <functional>
#include <map>
#include <string>
#include <vector>

/// What the formats of config files share. Every `Error` here starts with `line:column`.
namespace ztune::config {

/// One `${{ ... }}` or `$${{`.
struct TemplateMatch {
    Span span;
    Template content;
};

std::vector<TemplateMatch> find_templates(std::string_view text);

/// Stands for a template in a draft. No text file has it.
constexpr char placeholder = '\0';

/// A config file with a hole for each template, so that its format can be read with no regard to
/// expressions or values. A format replaces each token that has holes, from first to last.
class ConfigTemplate {
public:
    using Escaper = std::function<std::string(std::string_view)>;

    /// `source` must outlive it.
    ConfigTemplate(std::string_view source, const Scope& scope);

    [[nodiscard]] const std::string& text() const { return text_; }
    [[nodiscard]] std::string_view text(Span span) const;
    /// The position of the `\n` that ends this line, or of the text's end.
    [[nodiscard]] std::size_t line_end(std::size_t at) const;
    /// The position of the first hole in the span.
    [[nodiscard]] std::optional<std::size_t> first_placeholder(Span span) const;
    /// The value, if the span is one hole and no more.
    [[nodiscard]] const Value* sole_value(Span span) const;
    /// The span with each value's text in it. Each of them, and each stretch between them, goes
    /// through its `Escaper` if there is one. A null is an error.
    [[nodiscard]] std::string substitute(Span span, const Escaper& value = {},
                                         const Escaper& between = {}) const;
    /// Whether every value in the span can stand on one line with no escapes.
    [[nodiscard]] bool needs_no_escapes(Span span) const;

    void replace(Span span, std::string_view replacement);
    /// Fills a comment, where any value will do as long as it does not end the comment.
    void fill_comment(Span span);
    /// The position after the `quote` that closes the one at `at`, passing over `\` escapes if the
    /// quote is made of `"`.
    [[nodiscard]] std::size_t quote_end(std::size_t at, std::string_view quote) const;
    [[nodiscard]] std::string result() const { return result_ + text_.substr(copied_); }

    [[noreturn]] void fail_at(std::size_t at, std::string_view message) const;

private:
    std::string_view source_;
    std::string text_;
    std::map<std::size_t, Value> values_;
    /// From each key on, the text runs parallel to the source from its value on.
    std::map<std::size_t, std::size_t> origins_{{0, 0}};
    std::string result_;
    std::size_t copied_ = 0;
};

/// Whether it has a control character, or another that some reader refuses or takes for a line end.
bool has_control_chars(std::string_view text);
/// For the inside of double quotes, with only the escapes that JSON, YAML and TOML share.
std::string escape_string(std::string_view text);
/// The same, for a string of several lines, where readers may drop spaces at a line's ends.
std::string escape_multiline(std::string_view text);
/// Text from outside double quotes as it must be inside them. Lines stay as they are.
std::string escape_quotes(std::string_view text);

/// The list in brackets, as JSON, YAML and TOML all write one. Text is put in double quotes, and
/// any other scalar is what `spell` makes of it.
std::string format_list(const Value& list, const std::function<std::string(const Value&)>& escape);

void fill_json(ConfigTemplate& file);
void fill_yaml(ConfigTemplate& file);
void fill_toml(ConfigTemplate& file);

} // namespace ztune::config
