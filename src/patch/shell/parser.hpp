#pragma once

#include "patch/shell/syntax.hpp"

namespace ztune::shell {

/// A recursive descent parser. grammar.cpp reads commands, words.cpp words and syntax.cpp tokens.
class Parser {
public:
    Parser(const SourceText& source, Arena& arena, int depth = 0)
        : source_(&source), arena_(&arena), text_(source.text), depth_(depth) {}

    Node script();

private:
    struct Heredoc {
        std::string delimiter;
        bool quoted = false;
        bool strip_tabs = false;
        std::shared_ptr<Word> body;
    };

    Node list();
    Node and_or();
    Node pipeline();
    Node command();
    bool compound(Node& node);
    Node if_clause();
    Node loop(Node head);
    Node for_clause();
    Node case_clause();
    Node test_clause();
    Node function(std::string name);
    Node simple_command();
    bool redirection(Node& node);
    void heredoc_bodies();

    Word word();
    void array_items(Word& word);
    void unquoted(Word& word);
    void single_quoted(Word& word);
    void ansi_quoted(Word& word);
    /// Reads up to `limit`, or for a double-quoted text up to its closing quote.
    void expandable_text(Word& word, Quote quote, std::size_t limit);
    /// Returns false if no expansion starts here.
    bool expansion(Word& word, Quote quote);
    void braced_name(WordPart& part);
    void braces(Word& word, WordPart& part);
    void backticks(Word& word, Quote quote);
    void substitution(Word& word);
    /// Skips from `(` to the matching `)`, and returns the skipped text.
    std::string_view skip_parens();
    void character(Word& word, Quote quote, std::size_t length = 1);

    [[nodiscard]] char peek(std::size_t ahead = 0) const {
        return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
    }
    [[nodiscard]] bool at_end() const { return at_ >= text_.size(); }
    [[nodiscard]] bool at_word() const;
    /// Returns the start of the next word, which is long enough to compare with any keyword.
    [[nodiscard]] std::string_view keyword() const;
    bool accept(std::string_view token);
    bool accept_keyword(std::string_view word);
    void expect(std::string_view token);
    /// Skips blanks, continuations and a comment.
    void skip_blanks();
    void skip_lines();
    void advance(Quote quote);
    void enter_nesting();
    [[noreturn]] void syntax_error(std::string_view problem) const;

    const SourceText* source_;
    Arena* arena_;
    std::string_view text_;
    std::size_t at_ = 0;
    /// Where the blanks before `at_` begin.
    std::size_t blanks_begin_ = 0;
    std::size_t blanks_end_ = std::string_view::npos;
    int depth_;
    std::size_t command_count_ = 0;
    std::vector<Heredoc> heredocs_;
};

} // namespace ztune::shell
