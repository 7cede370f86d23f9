#pragma once

#include "patch/job_format.hpp"
#include "util/strings.hpp"

#include <span>

/// A command's text has layers. A string in a manifest holds a script, the script holds quoted
/// strings and variables, and those may hold scripts again. Every character records where it was
/// written and how it was quoted, so an edit in any layer changes only the original bytes.
namespace ztune::shell {

/// A marker for text that is only known when the job runs.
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
    /// Null for text that appears in no source, such as the spaces that join the items of `$*`.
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
    /// Text that is added after the use joins the same command, whichever value the variable has.
    bool extensible = true;
    const VariableUse* inner = nullptr;
};

struct SourceChar {
    char c = 0;
    SourceRange range;
    /// The variables that the character came through, as a list that starts with the outermost.
    const VariableUse* use = nullptr;
};
using SourceChars = std::vector<SourceChar>;

struct SourceText {
    std::string text;
    /// Where each byte comes from. Empty for a root, which is a string of the `ProcessSpec` itself.
    SourceChars chars;
    /// For a root, its index among the process's words followed by its environment variables.
    std::size_t root_index = 0;
    int depth = 0;
};

/// One argument as the program receives it, after expansion and word splitting.
struct Field {
    enum class Kind : std::uint8_t {
        argument,   ///< an item of an argument list
        word,       ///< the entire expansion of a word in a script
        split_part, ///< one of several fields that a variable was split into
    };

    Kind kind = Kind::split_part;
    SourceChars chars;
    std::string text;
    /// The entire argument or word in the source.
    SourceRange range;
    /// Where the blanks before the word begin.
    std::size_t blanks_begin = 0;
    /// Any text that replaces the field goes through word splitting.
    bool word_split = false;
    /// Only the variables that the field's word uses go through word splitting.
    bool splits_variables = false;
    /// The field came from a positional parameter, such as `$1` or `$@`.
    bool positional = false;
    /// The field represents any number of unknown arguments.
    bool variadic = false;
};
using Fields = std::vector<Field>;

std::string text_of(const SourceChars& chars);
Strings texts_of(std::span<const Field> fields);

/// Whether the text is one expansion whose value is not known, and nothing else.
constexpr bool is_unknown(std::string_view text) {
    return text.size() == 1 && text[0] == unknown_text;
}

/// Returns the source text, such as `$!`, of a field that is just one unknown expansion, or empty.
std::string unknown_expansion(const Field& field);

/// Returns the quoting that applies to the strings of the `ProcessSpec` itself.
inline Quote base_quoting(const ProcessSpec& process) {
    return process.expands_dollars ? Quote::kubernetes : Quote::verbatim;
}

/// Whether word splitting and globbing leave the text unchanged.
bool survives_splitting(std::string_view text);

/// Escapes `text` so that it is read literally under this quoting. Throws `Error` if it cannot be.
std::string quoted(std::string_view text, Quote quote);
/// Returns the words as a shell command line, each quoted where it needs to be.
std::string quoted_words(const Strings& words);

} // namespace ztune::shell
