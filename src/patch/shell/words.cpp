// Words: their quotes and expansions.
#include "patch/shell/parser.hpp"

#include <fmt/core.h>

namespace ztune::shell {
namespace {

Part part_at(const Place& place) {
    Part part;
    part.kind = Part::Kind::unknown;
    part.place = place;
    return part;
}

/// The here-document that a list only prints, if that is all it does.
std::shared_ptr<const Word> printed_document(const Node& node) {
    if (node.kind != Node::Kind::command) {
        return node.children.size() == 1 ? printed_document(node.children[0]) : nullptr;
    }
    return node.words.size() == 1 && node.words[0].written() == "cat" ? node.input : nullptr;
}

void name_variable(Part& part, std::string_view name) {
    if (name == "@" || name == "*") {
        part.kind = Part::Kind::items;
        part.name = "@";
        part.joined = name == "*";
    } else if (is_identifier(name) || is_digits(name)) {
        part.kind = Part::Kind::variable;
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
    word.place = {source_, at_, at_, Quote::bare};
    word.lead = lead_for_ == at_ ? lead_ : at_;
    while (true) {
        const std::string_view so_far = text_.substr(word.place.begin, at_ - word.place.begin);
        const std::size_t begin = at_;
        if (peek() == '(' && so_far.ends_with('=')) {
            array_items(word);
        } else if (peek() == '(' && !so_far.empty() && is_any(so_far.back(), "?*+@!")) {
            balanced(); // an extended glob
        } else if (accept("<(") || accept(">(")) {
            substitution(word);
            word.parts.push_back(part_at({source_, begin, at_, Quote::bare}));
        } else if (at_word()) {
            unquoted(word);
        } else {
            break;
        }
        // A continuation at the end belongs to the blanks that follow.
        if (!text_.substr(begin).starts_with("\\\n")) {
            word.place.end = at_;
        }
    }
    at_ = std::max(word.place.end, word.place.begin + 1);
    return word;
}

void Parser::array_items(Word& word) {
    descend();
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
        expanding(word, Quote::double_, text_.size());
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

void Parser::expanding(Word& word, Quote quote, std::size_t limit) {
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
    descend();
    Part part = part_at({source_, at_, at_, quote});
    if (accept("`")) {
        backticks(word, quote);
    } else if (peek(1) == '(' && peek(2) == '(') {
        ++at_;
        balanced();
    } else if (accept("$(")) {
        substitution(word);
        part.document = printed_document(word.substitutions.back());
    } else if (accept("${")) {
        braces(word, part);
    } else if (is_digit(peek(1)) || is_any(peek(1), "@*#?-$!")) {
        name_variable(part, text_.substr(at_ + 1, 1));
        at_ += 2;
    } else if (is_name_char(peek(1))) {
        for (++at_; is_name_char(peek()); ++at_) {
        }
        name_variable(part, text_.substr(part.place.begin + 1, at_ - part.place.begin - 1));
    }
    --depth_;
    part.place.end = at_;
    if (part.place.end == part.place.begin) {
        return false;
    }
    word.parts.push_back(std::move(part));
    return true;
}

void Parser::braced_name(Part& part) {
    const std::size_t start = at_;
    if (!accept("@") && !accept("*")) {
        while (is_name_char(peek())) {
            ++at_;
        }
    }
    name_variable(part, text_.substr(start, at_ - start));
    if (part.kind == Part::Kind::variable && (accept("[@]") || accept("[*]"))) {
        part.kind = Part::Kind::items;
        part.joined = text_[at_ - 2] == '*';
    }
    // The positional parameters count from 1, an array's items from 0.
    const char first = part.name == "@" ? '1' : '0';
    if (part.kind == Part::Kind::items && peek() == ':' && peek(1) >= first && peek(1) <= '9' &&
        peek(2) == '}') {
        part.skipped = static_cast<std::size_t>(peek(1) - first);
        at_ += 2;
    }
}

void Parser::braces(Word& word, Part& part) {
    const std::size_t start = at_;
    braced_name(part);
    part.if_set = accept(":+") || accept("+");
    const bool has_text = part.if_set || accept(":-") || accept(":=") || accept("-") || accept("=");
    if (!has_text && peek() != '}' && !accept(":?") && !accept("?")) {
        part.kind = Part::Kind::unknown;
    }

    Word inner;
    const bool bare = part.place.quote == Quote::bare;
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
        // `${ARGS[@]+"${ARGS[@]}"}` is how scripts under `set -u` write the inner part.
        part.kind = inner.parts[0].kind;
        part.place.quote = inner.parts[0].place.quote;
        part.if_set = false;
    } else if (has_text) {
        part.fallback = std::make_shared<const std::vector<Part>>(std::move(inner.parts));
    }
}

void Parser::backticks(Word& word, Quote quote) {
    const std::string_view special = quote == Quote::double_ ? "\\$`\"" : "\\$`";
    Cells cells;
    while (!accept("`")) {
        if (at_end()) {
            syntax_error("a ` is never closed");
        }
        const std::size_t begin = at_;
        at_ += peek() == '\\' && is_any(peek(1), special) ? 2U : 1U;
        cells.push_back({text_[at_ - 1], {source_, begin, at_, Quote::backticks}, nullptr});
    }
    Parser inner(arena_->derive(cells), *arena_, depth_);
    inner.commands_ = commands_;
    word.substitutions.push_back(inner.script());
    commands_ = inner.commands_;
}

void Parser::substitution(Word& word) {
    word.substitutions.push_back(list());
    expect(")");
}

std::string_view Parser::balanced() {
    const std::size_t start = at_;
    for (int open = 0; at_ == start || open > 0; step(Quote::restricted)) {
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
    step(quote);
    Part& part = word.parts.emplace_back(part_at({source_, begin, at_, quote}));
    part.kind = Part::Kind::character;
    part.c = c;
}

} // namespace ztune::shell
