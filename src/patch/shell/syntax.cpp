// The arena, and the parser's handling of tokens, blanks and errors.
#include "patch/shell/parser.hpp"
#include "util/error.hpp"
#include "util/unicode.hpp"

namespace ztune::shell {
namespace {

constexpr std::size_t max_characters = 4'000'000;
constexpr int max_parse_depth = 100;
constexpr std::string_view word_delimiters = " \t\n;&|()<>";

} // namespace

const SourceText& Arena::add_source(SourceChars chars) {
    charge(chars.size());
    int depth = 0;
    for (const SourceChar& ch : chars) {
        depth = std::max(depth, ch.range.source != nullptr ? ch.range.source->depth : 0);
    }
    std::string text = text_of(chars);
    return sources.emplace_back(SourceText{std::move(text), std::move(chars), 0, depth + 1});
}

void Arena::charge(std::size_t characters) {
    work_done += characters + 1;
    if (work_done > max_characters) {
        fail("the script expands to more than {} characters, too much to follow", max_characters);
    }
}

Node parse_script(const SourceText& source, Arena& arena) {
    return Parser(source, arena).script();
}

bool Parser::at_word() const {
    return !at_end() && (!contains(word_delimiters, text_.substr(at_, 1)) ||
                         one_of(text_.substr(at_, 2), {"<(", ">("}));
}

std::string_view Parser::keyword() const {
    constexpr std::size_t past_longest = 9;
    const std::string_view ahead = text_.substr(at_, past_longest);
    return ahead.substr(0, std::min(ahead.find_first_of(word_delimiters), ahead.find("\\\n")));
}

bool Parser::accept(std::string_view token) {
    // Most calls fail at the first character, which is much cheaper to compare than the whole
    // token.
    const bool found =
        at_ < text_.size() && text_[at_] == token[0] && text_.substr(at_).starts_with(token);
    at_ += found ? token.size() : 0;
    return found;
}

bool Parser::accept_keyword(std::string_view word) {
    skip_blanks();
    return keyword() == word && accept(word);
}

void Parser::expect(std::string_view token) {
    skip_lines();
    if (!(token == ")" ? accept(token) : accept_keyword(token))) {
        syntax_error(fmt::format("'{}' is missing", token));
    }
}

void Parser::skip_blanks() {
    if (blanks_end_ != at_) {
        blanks_begin_ = at_;
    }
    while (accept(" ") || accept("\t") || accept("\\\n")) {
    }
    if (peek() == '#') {
        while (!at_end() && peek() != '\n') {
            advance(Quote::comment);
        }
    }
    blanks_end_ = at_;
}

void Parser::skip_lines() {
    for (skip_blanks(); accept("\n"); skip_blanks()) {
        heredoc_bodies();
    }
}

void Parser::advance(Quote quote) {
    if (peek() == placeholder_start) {
        arena_->placeholders.push_back({source_, at_, at_ + 1, quote});
    }
    at_ += at_end() ? 0U : 1U;
}

void Parser::enter_nesting() {
    if (++depth_ > max_parse_depth) {
        syntax_error(fmt::format("it is nested more than {} deep", max_parse_depth));
    }
}

void Parser::syntax_error(std::string_view problem) const {
    const std::string_view before = text_.substr(0, std::min(at_, trim(text_).size()));
    const std::string_view line = text_.substr(before.rfind('\n') + 1);
    fail("cannot read the shell script: {}, at its line {}: {}", problem,
         std::ranges::count(before, '\n') + 1, excerpt(trim(line.substr(0, line.find('\n')))));
}

} // namespace ztune::shell
