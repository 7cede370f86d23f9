// Fills the templates in a YAML file, so that YAML 1.1 and 1.2 parsers read the same values.
#include "patch/config/template.hpp"
#include "util/unicode.hpp"

#include <fmt/core.h>

namespace ztune::config {
namespace {

struct BlockScalar {
    Span lines;
    std::size_t indent = 0;
    /// Whether the header gives the indent. Otherwise the first non-empty line does.
    bool fixed_indent = false;
    bool folded = false;
    /// `-`, `+` or a space.
    char chomping = ' ';
};

/// Whether some parser may read the text as a null, a boolean, a number or a date.
bool looks_non_string(std::string_view text) {
    const std::string word = lower(text);
    return in_word_list(word, "~ = << null y n yes no on off true false .inf +.inf -.inf .nan") ||
           (is_any(word[0], "0123456789+-.") &&
            word.find_first_not_of("0123456789abcdefox_+-.:tz \t") == std::string::npos);
}

/// Whether a line of text is read back unchanged when it is written without quotes.
bool can_be_plain(std::string_view text, bool in_flow) {
    return !text.empty() && trim(text) == text && !has_control_chars(text) &&
           !looks_non_string(text) && !is_any(text[0], "?:,[]{}#&*!|>'\"%@`") &&
           !text.starts_with("- ") && !text.starts_with("---") && !text.starts_with("...") &&
           !text.ends_with(':') && !contains(text, ": ") && !contains(text, " #") &&
           !contains(text, "\u00A0") && !(in_flow && contains_any(text, ",[]{}?:"));
}

/// Formats any value but a string. With an exponent, YAML 1.1 needs a decimal point and a sign.
std::optional<std::string> format_non_string(const Value* value) {
    if (value == nullptr || value->to_json().is_string()) {
        return std::nullopt;
    }
    if (value->is_list()) {
        return format_list(*value,
                           [](const Value& item) { return format_non_string(&item).value_or(""); });
    }
    std::string text = value->to_json().dump();
    if (const std::size_t exponent = text.find_first_of("eE");
        value->is_number() && exponent != std::string::npos) {
        text.insert(exponent + 1, is_digit(text[exponent + 1]) ? "+" : "");
        text.insert(exponent, contains(text, ".") ? "" : ".0");
    } else if (contains(value->text(), ".") && !contains(text, ".")) {
        text += ".0";
    }
    return text;
}

/// Returns a scalar's content escaped for double quotes, which fold lines like the other styles.
std::string double_quoted_body(const ConfigTemplate& file, Span inside,
                               const ConfigTemplate::Escaper& between) {
    if (!contains(file.text(inside), "\n")) {
        return file.substitute(inside, escape_string, between);
    }
    const std::string& text = file.text();
    Span rest = inside;
    while (const auto at = file.first_placeholder(rest)) {
        rest.begin = *at + 1;
        const char before = *at > inside.begin ? text[*at - 1] : '"';
        const char after = *at + 1 < inside.end ? text[*at + 1] : '"';
        const std::size_t last = text.find_last_not_of(" \t", *at - 1);
        const std::size_t next = text.find_first_not_of(" \t", *at + 1);
        if (is_space(before) && is_space(after) && file.substitute({*at, *at + 1}).empty() &&
            (last >= text.size() || text[last] == '\n' || next >= text.size() ||
             text[next] == '\n')) {
            file.fail_at(*at, "an empty value at a line's end or start would change how the lines "
                              "are joined; put this text on one line");
        }
    }
    return file.substitute(inside, escape_multiline, between);
}

/// Returns the text that a parser reads from the lines, or nothing if their indent is wrong.
std::optional<std::string> read_block(std::string_view lines, const BlockScalar& block) {
    std::string text;
    std::string breaks;
    bool may_fold = false;
    while (!lines.empty()) {
        const std::size_t end = std::min(lines.find('\n'), lines.size());
        const std::string_view line = lines.substr(0, end).substr(std::min(block.indent, end));
        if (!line.empty()) {
            if (text.empty() && is_space(line[0]) && !block.fixed_indent) {
                return std::nullopt;
            }
            const bool folds = block.folded && !is_space(line[0]);
            if (may_fold && folds) {
                breaks = breaks.size() == 1 ? " " : breaks.substr(1);
            }
            text.append(std::exchange(breaks, {})).append(line);
            may_fold = folds;
        }
        breaks += lines.substr(end, 1);
        lines.remove_prefix(std::min(end + 1, lines.size()));
    }
    if (block.chomping == '+') {
        return text + breaks;
    }
    return block.chomping == '-' || text.empty() ? text : text + breaks.substr(0, 1);
}

/// Adds a line break to each run of line breaks, because folding removes one.
std::string escape_folding(std::string_view text) {
    std::string out;
    for (const char c : text) {
        out.append(c == '\n' && !out.ends_with('\n') ? 2 : 1, c);
    }
    return out;
}

/// `in_flow` says that the scalar is inside `[...]` or `{...}`.
void fill_plain_scalar(ConfigTemplate& file, Span span, bool in_flow) {
    if (!file.first_placeholder(span)) {
        return;
    }
    if (const auto text = format_non_string(file.sole_value(span))) {
        file.replace(span, *text);
        return;
    }
    const std::string text = file.substitute(span);
    const std::string quoted = '"' + double_quoted_body(file, span, escape_quotes) + '"';
    const bool stays_plain = file.needs_no_escapes(span) &&
                             can_be_plain(replace_all(text, "\n", " "), in_flow) &&
                             !contains(quoted, "\\u0020");
    file.replace(span, stays_plain ? text : quoted);
}

/// `span` includes the quotes.
void fill_quoted_scalar(ConfigTemplate& file, Span span, bool is_key) {
    const Span inside{span.begin + 1, span.end - 1};
    if (!file.first_placeholder(inside)) {
        return;
    }
    if (const auto text = format_non_string(is_key ? nullptr : file.sole_value(inside))) {
        file.replace(span, *text);
    } else if (file.text()[span.begin] == '"') {
        file.replace(span, '"' + double_quoted_body(file, inside, {}) + '"');
    } else if (const std::string quoted =
                   double_quoted_body(file, inside,
                                      [](std::string_view part) {
                                          return escape_quotes(replace_all(part, "''", "'"));
                                      });
               !file.needs_no_escapes(inside) || contains(quoted, "\\u0020")) {
        file.replace(span, '"' + quoted + '"');
    } else {
        file.replace(span, file.substitute(span, [](std::string_view value) {
            return replace_all(value, "'", "''");
        }));
    }
}

void fill_block_scalar(ConfigTemplate& file, const BlockScalar& block) {
    const auto first = file.first_placeholder(block.lines);
    if (!first) {
        return;
    }
    Strings values;
    const std::string unescaped = file.substitute(
        block.lines, [&](std::string_view value) { return values.emplace_back(value); });
    BlockScalar explicit_indent = block;
    explicit_indent.fixed_indent = true;
    std::string expected;
    auto value = values.begin();
    for (const char c : read_block(file.text(block.lines), explicit_indent).value_or("")) {
        expected += c == placeholder ? *value++ : std::string(1, c);
    }
    // A block scalar has no escapes, so try each way to write the line breaks and read it back.
    const std::string new_line = "\n" + std::string(block.indent, ' ');
    for (const bool unfold : {false, true}) {
        const std::string lines = file.substitute(block.lines, [&](std::string_view text) {
            return replace_all(unfold ? escape_folding(text) : text, "\n", new_line);
        });
        if (!has_control_chars(replace_all(replace_all(unescaped, "\n", " "), "\t", " ")) &&
            read_block(lines, block) == expected) {
            file.replace(block.lines, lines);
            return;
        }
    }
    file.fail_at(*first, fmt::format("a block scalar cannot hold the text '{}' exactly; write it "
                                     "in double quotes",
                                     excerpt(expected)));
}

/// Finds the scalars and comments of the file. It accepts any tag and does not check the structure.
class YamlFiller {
public:
    explicit YamlFiller(ConfigTemplate& file) : file_(&file), text_(file.text()) {}

    void run() {
        while (at_ < text_.size()) {
            if (text_[at_] == '\n' && flow_depth_ == 0) {
                key_column_.reset();
            }
            if (is_space(text_[at_])) {
                ++at_;
            } else if (text_[at_] == '#') {
                comment();
            } else if (is_document_mark(at_)) {
                indents_.clear();
                at_ += 3;
            } else {
                token();
            }
        }
    }

private:
    [[nodiscard]] bool is_blank(std::size_t at) const {
        return at >= text_.size() || is_space(text_[at]);
    }
    [[nodiscard]] bool ends_word(std::size_t at) const {
        return is_blank(at) || (flow_depth_ > 0 && is_any(text_[at], ",[]{}"));
    }
    [[nodiscard]] std::size_t column(std::size_t at) const {
        return at == 0 ? 0 : at - (text_.rfind('\n', at - 1) + 1);
    }
    [[nodiscard]] std::size_t skip(std::size_t at, std::string_view characters) const {
        return std::min(text_.find_first_not_of(characters, at), text_.size());
    }
    [[nodiscard]] bool is_document_mark(std::size_t at) const {
        return (at == 0 || text_[at - 1] == '\n') && one_of(text_.substr(at, 3), {"---", "..."}) &&
               is_blank(at + 3);
    }
    /// Returns the smallest indent of a line that continues the current scalar.
    [[nodiscard]] std::size_t inner_indent() const {
        return indents_.empty() ? 0 : indents_.back() + 1;
    }

    void comment() {
        const Span span{at_, file_->line_end(at_)};
        file_->fill_comment(span);
        at_ = span.end;
    }

    /// Tracks the indents of block lists and maps. Returns true at a `-`, `?` or `:` indicator.
    bool block_indicator() {
        const std::size_t here = column(at_);
        while (!indents_.empty() && indents_.back() > here) {
            indents_.pop_back();
        }
        if (!is_any(text_[at_], "-?:") || !is_blank(at_ + 1)) {
            key_column_ = key_column_.value_or(here);
            return false;
        }
        const std::size_t indent = text_[at_] == ':' ? key_column_.value_or(here) : here;
        if (indent >= inner_indent()) {
            indents_.push_back(indent);
        }
        key_column_.reset();
        return true;
    }

    void token() {
        const char c = text_[at_];
        if (flow_depth_ == 0 ? block_indicator()
                             : is_any(c, ",:") || (c == '?' && is_blank(at_ + 1))) {
            ++at_;
        } else if (is_any(c, "[{]}")) {
            flow_depth_ = is_any(c, "[{") ? flow_depth_ + 1 : std::max(flow_depth_ - 1, 0);
            ++at_;
        } else if (is_any(c, "&*!")) {
            anchor_or_tag();
        } else if (is_any(c, "'\"")) {
            quoted();
        } else if (is_any(c, "|>") && flow_depth_ == 0) {
            block();
        } else {
            plain();
        }
    }

    /// Fills an anchor, an alias or a tag.
    void anchor_or_tag() {
        Span span{at_, at_};
        while (!ends_word(span.end)) {
            ++span.end;
        }
        file_->replace(span, file_->substitute(span, [&](std::string_view value) {
            if (value.empty() || !std::ranges::all_of(value, [](char c) {
                    return is_name_char(c) || is_any(c, "-.");
                })) {
                file_->fail_at(at_, "a value in an anchor, alias or tag must be a plain name");
            }
            return std::string(value);
        }));
        at_ = span.end;
    }

    void quoted() {
        const std::string_view quote = text_.substr(at_, 1);
        Span span{at_, file_->quote_end(at_, quote)};
        while (quote == "'" && text_.substr(span.end).starts_with(quote)) {
            span.end = file_->quote_end(span.end, quote);
        }
        fill_quoted_scalar(*file_, span, text_.substr(skip(span.end, " \t")).starts_with(':'));
        at_ = span.end;
    }

    void plain() {
        Span span{at_, at_ + 1};
        for (std::size_t at = span.end;; span.end = ++at) {
            at = skip(at, " \t\r\n");
            const bool new_line = contains(file_->text({span.end, at}), "\n");
            if (ends_word(at) || (text_[at] == ':' && ends_word(at + 1)) ||
                (text_[at] == '#' && at > span.end) || is_document_mark(at) ||
                (new_line && flow_depth_ == 0 && column(at) < inner_indent())) {
                break;
            }
        }
        fill_plain_scalar(*file_, span, flow_depth_ > 0);
        at_ = span.end;
    }

    void block() {
        BlockScalar block;
        block.folded = text_[at_] == '>';
        block.indent = std::max<std::size_t>(inner_indent(), 1);
        for (++at_; at_ < text_.size() && is_any(text_[at_], "+-123456789"); ++at_) {
            if (is_digit(text_[at_])) {
                block.indent += static_cast<std::size_t>(text_[at_] - '1');
                block.fixed_indent = true;
            } else {
                block.chomping = text_[at_];
            }
        }
        at_ = skip(at_, " \t");
        if (!is_blank(at_) && text_[at_] != '#') {
            file_->fail_at(at_, "this is not valid YAML: a block's text starts on the next line");
        }
        comment();
        at_ = std::min(at_ + 1, text_.size());
        if (!block.fixed_indent) {
            block.indent = std::max(block.indent, column(skip(at_, " \n")));
        }
        block.lines.begin = at_;
        while (at_ < text_.size() &&
               skip(at_, " ") >= std::min(at_ + block.indent, file_->line_end(at_))) {
            at_ = std::min(file_->line_end(at_) + 1, text_.size());
        }
        block.lines.end = at_;
        fill_block_scalar(*file_, block);
        key_column_.reset();
    }

    ConfigTemplate* file_;
    std::string_view text_;
    std::size_t at_ = 0;
    int flow_depth_ = 0;
    /// The columns of the open block lists and maps.
    std::vector<std::size_t> indents_;
    /// The column of the node that becomes a key if a `:` follows on this line.
    std::optional<std::size_t> key_column_;
};

} // namespace

void fill_yaml(ConfigTemplate& file) {
    YamlFiller(file).run();
}

} // namespace ztune::config
