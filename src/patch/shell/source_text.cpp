#include "patch/shell/source_text.hpp"

#include "util/error.hpp"
#include "util/unicode.hpp"

namespace ztune::shell {
namespace {

bool needs_no_quotes(std::string_view text) {
    return std::ranges::all_of(text,
                               [](char c) { return is_name_char(c) || is_any(c, "@%+=:,./-"); });
}

std::string backslash_escape(std::string_view text, std::string_view special) {
    std::string result;
    for (const char c : text) {
        result.append(is_any(c, special) ? "\\" : "").push_back(c);
    }
    return result;
}

} // namespace

std::string_view SourceRange::text() const {
    return source == nullptr ? "" : std::string_view(source->text).substr(begin, end - begin);
}

std::string text_of(const SourceChars& chars) {
    std::string text;
    std::ranges::transform(chars, std::back_inserter(text), &SourceChar::c);
    return text;
}

Strings texts_of(std::span<const Field> fields) {
    Strings texts;
    std::ranges::transform(fields, std::back_inserter(texts), &Field::text);
    return texts;
}

std::string unknown_expansion(const Field& field) {
    if (!is_unknown(field.text)) {
        return "";
    }
    SourceRange range = field.chars[0].range;
    while (range.source != nullptr && range.source->depth > 0 &&
           range.source->text[range.begin] == unknown_text) {
        range = range.source->chars[range.begin].range;
    }
    return std::string(range.text());
}

bool survives_splitting(std::string_view text) {
    return !text.empty() && !contains_any(text, " \t\n*?");
}

std::string quoted(std::string_view text, Quote quote) {
    switch (quote) {
    case Quote::verbatim:
        break;
    case Quote::kubernetes:
        return replace_all(text, "$", "$$");
    case Quote::bare:
        if (text.empty() || !needs_no_quotes(text)) {
            return "'" + quoted(text, Quote::single) + "'";
        }
        break;
    case Quote::single:
        return replace_all(text, "'", "'\\''");
    case Quote::double_:
        return backslash_escape(text, "\\\"$`");
    case Quote::ansi:
        return backslash_escape(text, "\\'");
    case Quote::backticks:
        return backslash_escape(text, "\\$`");
    case Quote::heredoc:
    case Quote::quoted_heredoc:
        if (contains(text, "\n")) {
            fail("the value '{}' has a line break, which could end the here-document that it is "
                 "put in; pass it in patch.env",
                 excerpt(text));
        }
        return quote == Quote::heredoc ? quoted(text, Quote::backticks) : std::string(text);
    case Quote::comment:
        return replace_all(text, "\n", " ");
    case Quote::restricted:
        if (!needs_no_quotes(text)) {
            fail(
                "the value '{}' cannot be quoted inside $((...)) or ${{...}}; pass it in patch.env",
                excerpt(text));
        }
        break;
    }
    return std::string(text);
}

std::string quoted_words(const Strings& words) {
    std::string line;
    for (const std::string& word : words) {
        line += (line.empty() ? "" : " ") + quoted(word, Quote::bare);
    }
    return line;
}

} // namespace ztune::shell
