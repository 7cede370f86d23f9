#pragma once

#include "patch/shell/syntax.hpp"
#include "patch/shell/variables.hpp"

namespace ztune::shell {

/// Expands words as the shell would, as far as the values are known. A variable may have several
/// possible values. Variant n takes the n-th value of each variable, so that every value appears in
/// some variant.
class Expander {
public:
    Expander(const Variables& variables, Arena& arena, std::size_t variant)
        : variables_(&variables), arena_(&arena), variant_(variant) {}

    /// Expands the words with word splitting.
    Fields fields(std::span<const Word> words);
    /// Expands the parts without word splitting, as in an assignment.
    SourceChars text(std::span<const WordPart> parts);
    /// Returns the value that a variable, or a parameter such as `$1`, has in this variant.
    VariableValue lookup(const std::string& name);

    /// Whether a variable that has been expanded has more values, so that another variant is
    /// needed.
    [[nodiscard]] bool has_more() const { return more_; }

private:
    VariableValue lookup(const WordPart& part);
    SourceChars value(const WordPart& part);
    Fields word_fields(const Word& word);
    Fields item_fields(const Word& word, const VariableValue& array);

    const Variables* variables_;
    Arena* arena_;
    std::size_t variant_;
    bool more_ = false;
};

/// Returns the characters of the fields, separated by spaces.
SourceChars join_fields(std::span<const Field> fields);

/// Returns the characters, marked as having come through a variable that is used at `range`.
SourceChars record_use(SourceChars chars, const SourceRange& range, const PossibleValues& possible,
                       Arena& arena);

} // namespace ztune::shell
