#pragma once

#include "patch/job_format.hpp"
#include "util/strings.hpp"

#include <span>

/// A command's text is read in layers: a manifest's string, the script in it, a quoted string or
/// variable in that, a script in that again. Every character remembers where it was written and
/// how it was quoted there, so an edit at any depth becomes an edit of just those original bytes.
namespace ztune::shell {

/// Stands for text that only the running job will know.
constexpr char unknown_text = '\x01';
/// Starts a template's placeholder.
constexpr char placeholder_start = '\x02';

enum class Quote : std::uint8_t {
    verbatim,   ///< no quoting applies
    kubernetes, ///< Kubernetes expands `$(NAME)` and `$$`
    bare,
    single,
    double_,
    ansi, ///< `$'...'`
    backticks,
    heredoc,
    quoted_heredoc,
    comment,
    restricted, ///< arithmetic and the like, where nothing can be quoted
};

struct SourceText;

/// Bytes `[begin, end)` of a source, and the quoting in force there.
struct SourceRange {
    /// Null for a separator that nobody wrote.
    const SourceText* source = nullptr;
    std::size_t begin = 0;
    std::size_t end = 0;
    Quote quote = Quote::verbatim;

    /// Returns the bytes of the range, or empty if it has no source.
    [[nodiscard]] std::string_view text() const;
    bool operator==(const SourceRange&) const = default;
};

/// One use of a variable that a character came through.
struct VariableUse {
    /// The same for all the characters of this use.
    std::size_t id = 0;
    SourceRange range;
    std::size_t length = 0;
    /// The variable has just one possible value.
    bool single_valued = true;
    /// Text added after the use follows the same command, whichever value the variable has.
    bool extensible = true;
    const VariableUse* inner = nullptr;
};

struct SourceChar {
    char c = 0;
    SourceRange range;
    /// The outermost first.
    const VariableUse* use = nullptr;
};
using SourceChars = std::vector<SourceChar>;

struct SourceText {
    std::string text;
    /// Where each byte comes from; empty for one of the slot's own strings.
    SourceChars chars;
    /// For one of those, its index among the slot's words and then its variables.
    std::size_t root_index = 0;
    int depth = 0;
};

/// One argument as a program gets it.
struct Field {
    enum class Kind : std::uint8_t {
        argument,   ///< an item of an argument list
        word,       ///< all that a word of a script gives
        split_part, ///< one of several that a variable was split into
    };

    Kind kind = Kind::split_part;
    SourceChars chars;
    std::string text;
    /// The whole argument or word.
    SourceRange range;
    /// Where the blanks before the word begin.
    std::size_t blanks_begin = 0;
    /// Whatever stands in its place goes through word splitting.
    bool word_split = false;
    /// Only the variables that its word uses do.
    bool splits_variables = false;
    /// It came from `$1` or `$@`.
    bool positional = false;
    /// It stands for any number of unknown arguments.
    bool variadic = false;
};
using Fields = std::vector<Field>;

std::string text_of(const SourceChars& cells);
Strings texts_of(std::span<const Field> fields);

/// Whether the text is one expansion whose value is not known, and nothing else.
constexpr bool is_unknown(std::string_view text) {
    return text.size() == 1 && text[0] == unknown_text;
}

/// How a field was written, if it is just one expansion whose value is not known.
std::string unknown_expansion(const Field& field);

/// The quoting in force in a slot's own strings.
inline Quote base_quoting(const ProcessSpec& slot) {
    return slot.expands_dollars ? Quote::kubernetes : Quote::verbatim;
}

/// Whether the text is one word, unchanged, where the shell splits and globs it.
bool survives_splitting(std::string_view text);

/// What to write under this quoting to mean exactly `text`. Throws `Error` where nothing does.
std::string quoted(std::string_view text, Quote quote);
/// Returns the words as a shell command line, each quoted where it needs to be.
std::string quoted_words(const Strings& words);

} // namespace ztune::shell
