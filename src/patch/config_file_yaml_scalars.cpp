#include "patch/config_file_yaml.hpp"
#include "util/error.hpp"
#include "util/unicode.hpp"

namespace ztune::config {
namespace {

/// Whether some reader may take it for a null, a boolean, a number or a date.
bool looks_non_string(std::string_view text) {
    const std::string word = lower(text);
    return in_word_list(word, "~ = << null y n yes no on off true false .inf +.inf -.inf .nan") ||
           (is_any(word[0], "0123456789+-.") &&
            word.find_first_not_of("0123456789abcdefox_+-.:tz \t") == std::string::npos);
}

/// Whether one line, with no quotes, is read as that very text.
bool can_be_plain(std::string_view text, bool in_flow) {
    return !text.empty() && trim(text) == text && !has_control_chars(text) &&
           !looks_non_string(text) && !is_any(text[0], "?:,[]{}#&*!|>'\"%@`") &&
           !text.starts_with("- ") && !text.starts_with("---") && !text.starts_with("...") &&
           !text.ends_with(':') && !contains(text, ": ") && !contains(text, " #") &&
           !contains(text, "\u00A0") && !(in_flow && contains_any(text, ",[]{}?:"));
}

/// A value that is not text. YAML 1.1 wants a point and a sign with an exponent.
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

/// A scalar's content for the inside of double quotes, which fold lines as the other forms do.
std::string double_quoted_body(const ConfigTemplate& draft, Span inside,
                               const ConfigTemplate::Escaper& between) {
    if (!contains(draft.text(inside), "\n")) {
        return draft.substitute(inside, escape_string, between);
    }
    const std::string& text = draft.text();
    Span rest = inside;
    while (const auto at = draft.first_placeholder(rest)) {
        rest.begin = *at + 1;
        const char before = *at > inside.begin ? text[*at - 1] : '"';
        const char after = *at + 1 < inside.end ? text[*at + 1] : '"';
        const std::size_t last = text.find_last_not_of(" \t", *at - 1);
        const std::size_t next = text.find_first_not_of(" \t", *at + 1);
        if (is_space(before) && is_space(after) && draft.substitute({*at, *at + 1}).empty() &&
            (last >= text.size() || text[last] == '\n' || next >= text.size() ||
             text[next] == '\n')) {
            draft.fail_at(*at, "an empty value at a line's end or start would change how the lines "
                               "are joined; put this text on one line");
        }
    }
    return draft.substitute(inside, escape_multiline, between);
}

/// What a reader makes of a block's lines, or nothing if they would not have its indent.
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

/// With one more line break in each run of them, since folding takes one away.
std::string escape_folding(std::string_view text) {
    std::string out;
    for (const char c : text) {
        out.append(c == '\n' && !out.ends_with('\n') ? 2 : 1, c);
    }
    return out;
}

} // namespace

void fill_plain_scalar(ConfigTemplate& draft, Span span, bool in_flow) {
    if (!draft.first_placeholder(span)) {
        return;
    }
    if (const auto text = format_non_string(draft.sole_value(span))) {
        draft.replace(span, *text);
        return;
    }
    const std::string text = draft.substitute(span);
    const std::string quoted = '"' + double_quoted_body(draft, span, escape_quotes) + '"';
    const bool stays_plain = draft.needs_no_escapes(span) &&
                             can_be_plain(replace_all(text, "\n", " "), in_flow) &&
                             !contains(quoted, "\\u0020");
    draft.replace(span, stays_plain ? text : quoted);
}

void fill_quoted_scalar(ConfigTemplate& draft, Span span, bool is_key) {
    const Span inside{span.begin + 1, span.end - 1};
    if (!draft.first_placeholder(inside)) {
        return;
    }
    if (const auto text = format_non_string(is_key ? nullptr : draft.sole_value(inside))) {
        draft.replace(span, *text);
    } else if (draft.text()[span.begin] == '"') {
        draft.replace(span, '"' + double_quoted_body(draft, inside, {}) + '"');
    } else if (const std::string quoted =
                   double_quoted_body(draft, inside,
                                      [](std::string_view part) {
                                          return escape_quotes(replace_all(part, "''", "'"));
                                      });
               !draft.needs_no_escapes(inside) || contains(quoted, "\\u0020")) {
        draft.replace(span, '"' + quoted + '"');
    } else {
        draft.replace(span, draft.substitute(span, [](std::string_view value) {
            return replace_all(value, "'", "''");
        }));
    }
}

void fill_block_scalar(ConfigTemplate& draft, const BlockScalar& block) {
    const auto first = draft.first_placeholder(block.lines);
    if (!first) {
        return;
    }
    Strings values;
    const std::string as_they_are = draft.substitute(
        block.lines, [&](std::string_view value) { return values.emplace_back(value); });
    BlockScalar known = block;
    known.fixed_indent = true;
    std::string meant;
    auto value = values.begin();
    for (const char c : read_block(draft.text(block.lines), known).value_or("")) {
        meant += c == placeholder ? *value++ : std::string(1, c);
    }
    // A block has no escapes, so each way to write the line breaks is tried and read back.
    const std::string new_line = "\n" + std::string(block.indent, ' ');
    for (const bool unfold : {false, true}) {
        const std::string lines = draft.substitute(block.lines, [&](std::string_view text) {
            return replace_all(unfold ? escape_folding(text) : text, "\n", new_line);
        });
        if (!has_control_chars(replace_all(replace_all(as_they_are, "\n", " "), "\t", " ")) &&
            read_block(lines, block) == meant) {
            draft.replace(block.lines, lines);
            return;
        }
    }
    draft.fail_at(*first, fmt::format("a block scalar cannot hold the text '{}' exactly; write it "
                                      "in double quotes",
                                      excerpt(meant)));
}

} // namespace ztune::config
