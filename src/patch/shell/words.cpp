// Parses words, with their quotes and expansions.
#include "patch/shell/parser.hpp"

#include <fmt/core.h>

namespace ztune::shell {
namespace {

WordPart unknown_part(const SourceRange& range) {
    WordPart part;
    part.kind = WordPart::Kind::unknown;
    part.range = range;
    return part;
}

/// Returns the here-document of a command list that is just `cat <<END`, or null.
std::shared_ptr<const Word> cat_heredoc(const Node& node) {
    if (node.kind != Node::Kind::command) {
        return node.children.size() == 1 ? cat_heredoc(node.children[0]) : nullptr;
    }
    return node.words.size() == 1 && node.words[0].source_text() == "cat" ? node.input : nullptr;
}

void set_variable_name(WordPart& part, std::string_view name) {
    if (name == "@" || name == "*") {
        part.kind = WordPart::Kind::items;
        part.name = "@";
        part.joined = name == "*";
    } else if (is_identifier(name) || is_digits(name)) {
        part.kind = WordPart::Kind::variable;
        part.name = name;
    }
}

} // namespace

Word Parser::word() {
    if (!at_word()) {
        syntax_error(at_end() || peek() == '\n' ? "a word is missing"
                                                : fmt::format("unexpected '{}'", peek()));
    }
    Word word;
    word.range = {source_, at_, at_, Quote::bare};
    word.blanks_begin = blanks_end_ == at_ ? blanks_begin_ : at_;
    while (true) {
        const std::string_view so_far = text_.substr(word.range.begin, at_ - word.range.begin);
        const std::size_t begin = at_;
        if (peek() == '(' && so_far.ends_with('=')) {
            array_items(word);
        } else if (peek() == '(' && !so_far.empty() && is_any(so_far.back(), "?*+@!")) {
            skip_parens(); // an extended glob
        } else if (accept("<(") || accept(">(")) {
            substitution(word);
            word.parts.push_back(unknown_part({source_, begin, at_, Quote::bare}));
        } else if (at_word()) {
            unquoted(word);
        } else {
            break;
        }
        // A continuation at the end belongs to the blanks that follow.
        if (!text_.substr(begin).starts_with("\\\n")) {
            word.range.end = at_;
        }
    }
    at_ = std::max(word.range.end, word.range.begin + 1);
    return word;
}

void Parser::array_items(Word& word) {
    enter_nesting();
    word.array = true;
    ++at_;
    for (skip_lines(); !accept(")"); skip_lines()) {
        word.items.push_back(this->word());
    }
    --depth_;
}

void Parser::unquoted(Word& word) {
    if (accept("\\\n")) {
        return;
    }
    if (accept("'")) {
        single_quoted(word);
    } else if (accept("$'")) {
        ansi_quoted(word);
    } else if (accept("\"") || accept("$\"")) {
        word.has_quotes = true;
        expandable_text(word, Quote::double_, text_.size());
    } else if (peek() == '\\' && peek(1) != '\0' && peek(1) != placeholder_start) {
        character(word, Quote::bare, 2);
    } else if (!expansion(word, Quote::bare)) {
        character(word, Quote::bare);
    }
}

void Parser::single_quoted(Word& word) {
    word.has_quotes = true;
    if (text_.find('\'', at_) == std::string_view::npos) {
        syntax_error("a ' is never closed");
    }
    while (!accept("'")) {
        character(word, Quote::single);
    }
}

void Parser::ansi_quoted(Word& word) {
    word.has_quotes = true;
    while (!accept("'")) {
        if (at_end()) {
            syntax_error("a $' is never closed");
        }
        const char escaped = peek() == '\\' ? peek(1) : '\0';
        character(word, Quote::ansi, is_any(escaped, "\\'\"nt") ? 2 : 1);
        if (escaped == 'n' || escaped == 't') {
            word.parts.back().c = escaped == 'n' ? '\n' : '\t';
        }
    }
}

void Parser::expandable_text(Word& word, Quote quote, std::size_t limit) {
    const bool in_quotes = quote == Quote::double_;
    const std::size_t start = at_;
    while (at_ < limit) {
        if (in_quotes && accept("\"")) {
            return;
        }
        if (accept("\\\n")) {
            continue;
        }
        if (peek() == '\\' && is_any(peek(1), in_quotes ? "\\$`\"" : "\\$`")) {
            character(word, quote, 2);
        } else if (!expansion(word, quote)) {
            character(word, quote);
        }
    }
    if (in_quotes) {
        at_ = start;
        syntax_error("a \" is never closed");
    }
}

bool Parser::expansion(Word& word, Quote quote) {
    if (peek() != '$' && peek() != '`') {
        return false;
    }
    enter_nesting();
    WordPart part = unknown_part({source_, at_, at_, quote});
    if (accept("`")) {
        backticks(word, quote);
    } else if (peek(1) == '(' && peek(2) == '(') {
        ++at_;
        skip_parens();
    } else if (accept("$(")) {
        substitution(word);
        part.heredoc = cat_heredoc(word.substitutions.back());
    } else if (accept("${")) {
        braces(word, part);
    } else if (is_digit(peek(1)) || is_any(peek(1), "@*#?-$!")) {
        set_variable_name(part, text_.substr(at_ + 1, 1));
        at_ += 2;
    } else if (is_name_char(peek(1))) {
        for (++at_; is_name_char(peek()); ++at_) {
        }
        set_variable_name(part, text_.substr(part.range.begin + 1, at_ - part.range.begin - 1));
    }
    --depth_;
    part.range.end = at_;
    if (part.range.end == part.range.begin) {
        return false;
    }
    word.parts.push_back(std::move(part));
    return true;
}

void Parser::braced_name(WordPart& part) {
    const std::size_t start = at_;
    if (!accept("@") && !accept("*")) {
        while (is_name_char(peek())) {
            ++at_;
        }
    }
    set_variable_name(part, text_.substr(start, at_ - start));
    if (part.kind == WordPart::Kind::variable && (accept("[@]") || accept("[*]"))) {
        part.kind = WordPart::Kind::items;
        part.joined = text_[at_ - 2] == '*';
    }
    // The positional parameters count from 1, an array's items from 0.
    const char first = part.name == "@" ? '1' : '0';
    if (part.kind == WordPart::Kind::items && peek() == ':' && peek(1) >= first && peek(1) <= '9' &&
        peek(2) == '}') {
        part.skipped = static_cast<std::size_t>(peek(1) - first);
        at_ += 2;
    }
}

void Parser::braces(Word& word, WordPart& part) {
    const std::size_t start = at_;
    braced_name(part);
    part.if_set = accept(":+") || accept("+");
    const bool has_text = part.if_set || accept(":-") || accept(":=") || accept("-") || accept("=");
    if (!has_text && peek() != '}' && !accept(":?") && !accept("?")) {
        part.kind = WordPart::Kind::unknown;
    }

    Word inner;
    const bool bare = part.range.quote == Quote::bare;
    while (!accept("}")) {
        if (at_end()) {
            at_ = start;
            syntax_error("a ${ is never closed");
        }
        if (bare || peek() == '"') {
            unquoted(inner);
        } else if (!expansion(inner, Quote::restricted)) {
            character(inner, Quote::restricted, peek() == '\\' && peek(1) > ' ' ? 2 : 1);
        }
    }
    std::ranges::move(inner.substitutions, std::back_inserter(word.substitutions));
    if (part.if_set && inner.parts.size() == 1 && inner.parts[0].name == part.name) {
        // Scripts that use `set -u` write `"${ARGS[@]}"` as `${ARGS[@]+"${ARGS[@]}"}`.
        part.kind = inner.parts[0].kind;
        part.range.quote = inner.parts[0].range.quote;
        part.if_set = false;
    } else if (has_text) {
        part.fallback = std::make_shared<const std::vector<WordPart>>(std::move(inner.parts));
    }
}

void Parser::backticks(Word& word, Quote quote) {
    const std::string_view special = quote == Quote::double_ ? "\\$`\"" : "\\$`";
    SourceChars chars;
    while (!accept("`")) {
        if (at_end()) {
            syntax_error("a ` is never closed");
        }
        const std::size_t begin = at_;
        at_ += peek() == '\\' && is_any(peek(1), special) ? 2U : 1U;
        chars.push_back({text_[at_ - 1], {source_, begin, at_, Quote::backticks}, nullptr});
    }
    Parser inner(arena_->add_source(chars), *arena_, depth_);
    inner.command_count_ = command_count_;
    word.substitutions.push_back(inner.script());
    command_count_ = inner.command_count_;
}

void Parser::substitution(Word& word) {
    word.substitutions.push_back(list());
    expect(")");
}

std::string_view Parser::skip_parens() {
    const std::size_t start = at_;
    for (int open = 0; at_ == start || open > 0; advance(Quote::restricted)) {
        if (at_end()) {
            at_ = start;
            syntax_error("a ( is never closed");
        }
        open += (peek() == '(' ? 1 : 0) - (peek() == ')' ? 1 : 0);
    }
    return text_.substr(start, at_ - start);
}

void Parser::character(Word& word, Quote quote, std::size_t length) {
    const std::size_t begin = at_;
    at_ += length - 1;
    const char c = peek();
    advance(quote);
    WordPart& part = word.parts.emplace_back(unknown_part({source_, begin, at_, quote}));
    part.kind = WordPart::Kind::character;
    part.c = c;
}

} // namespace ztune::shell
