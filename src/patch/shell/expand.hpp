#pragma once

#include "patch/shell/syntax.hpp"
#include "patch/shell/variables.hpp"

namespace ztune::shell {

/// Expands words as the shell would, as far as that can be known. Where variables have several
/// possible values, variant n takes the n-th of each, so that all the variants show every value.
class Expander {
public:
    Expander(const Variables& variables, Arena& arena, std::size_t variant)
        : variables_(&variables), arena_(&arena), variant_(variant) {}

    /// With word splitting.
    Fields fields(std::span<const Word> words);
    /// As one text, as in an assignment.
    SourceChars text(std::span<const WordPart> parts);
    /// The value of a variable or of `$1` in this variant.
    VariableValue lookup(const std::string& name);

    /// Whether a variable that was met has a value beyond this variant's.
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

/// The fields' texts with a space between each two.
SourceChars join_fields(std::span<const Field> fields);

/// `cells` as they come out of a variable that is used at `place`.
SourceChars record_use(SourceChars cells, const SourceRange& place, const PossibleValues& possible,
                       Arena& arena);

} // namespace ztune::shell
