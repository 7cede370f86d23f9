#pragma once

#include "patch/shell/source_text.hpp"

#include <deque>
#include <memory>

namespace ztune::shell {

/// Owns the sources and variable uses that characters point to, and limits the work of one trace.
struct Arena {
    std::deque<SourceText> sources;
    std::deque<VariableUse> uses;
    /// Where each template's placeholder starts, in every source that was parsed.
    std::vector<SourceRange> placeholders;
    std::size_t work_done = 0;

    const SourceText& add_source(SourceChars chars);
    /// Adds to the work done. Throws `Error` if the work exceeds the limit.
    void charge(std::size_t characters);
};

struct Word;

/// A character or an expansion in a word.
struct WordPart {
    enum class Kind : std::uint8_t {
        character,
        variable,
        /// `"$@"`, `${NAME[@]}` and their `*` forms
        items,
        unknown,
    };

    Kind kind = Kind::character;
    char c = 0;
    SourceRange range;
    std::string name;
    /// `*` rather than `@`.
    bool joined = false;
    /// The default in `${NAME:-...}`, or, with `if_set`, the alternative in `${NAME:+...}`.
    std::shared_ptr<const std::vector<WordPart>> fallback;
    bool if_set = false;
    /// How many items `${NAME[@]:n}` leaves out.
    std::size_t skipped = 0;
    /// The here-document of `$(cat <<END ...)`.
    std::shared_ptr<const Word> heredoc;
};

struct Node;

struct Word {
    SourceRange range;
    /// Where the blanks before the word begin.
    std::size_t blanks_begin = 0;
    std::vector<WordPart> parts;
    /// The word has quotes, so it gives a field even if it is empty.
    bool has_quotes = false;
    /// The commands in the word's `$(...)`, backticks and `<(...)`.
    std::vector<Node> substitutions;
    /// The operator, such as `>>`, if the word is the target of a redirection.
    std::string_view redirection;
    /// The word is an array assignment, `NAME=(...)`.
    bool array = false;
    std::vector<Word> items;

    [[nodiscard]] std::string_view source_text() const { return range.text(); }
};

struct Node {
    enum class Kind : std::uint8_t {
        command,
        sequence,
        subshell,
        /// An and-or list: children joined by `&&` and `||`.
        and_or,
        /// Exactly one child runs.
        branches,
        function,
    };

    /// What a sequence was written as. The last child of a conditional or a loop holds its
    /// branches, and the children before that are its condition.
    enum class Form : std::uint8_t { list, pipeline, conditional, for_loop, while_loop };

    Kind kind = Kind::sequence;
    Form form = Form::list;
    /// Where a command, a pipeline or an and-or list is written, including a final `&`.
    SourceRange range;
    /// An and-or list that is followed by `&`.
    bool background = false;
    /// A pipeline that starts with `!`.
    bool negated = false;
    /// A command that redirects its standard error, or that is followed by `|&`.
    bool redirects_stderr = false;
    /// The commands of a script are numbered in the order in which they are written.
    std::size_t number = 0;
    /// A command's words, including its leading assignments.
    std::vector<Word> words;
    /// Words that are not arguments: redirection targets, and the words of `for`, `case` and `[[`.
    std::vector<Word> other_words;
    /// A command's here-document or here-string.
    std::shared_ptr<const Word> input;
    std::vector<Node> children;
    /// In an and-or list, the node follows `||`.
    bool follows_or = false;
    /// A function's name.
    std::string name;
    /// Variables that a loop or arithmetic sets.
    Strings computed_vars;

    [[nodiscard]] std::string_view source_text() const { return range.text(); }
};

/// Returns the length of the `NAME=`, `NAME+=` or `NAME[i]=` that the word starts with, or 0.
std::size_t assignment_length(const Word& word);

/// Parses POSIX shell with bash's additions. Throws `Error` for bad syntax.
Node parse_script(const SourceText& source, Arena& arena);

} // namespace ztune::shell
