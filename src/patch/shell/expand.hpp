#pragma once

#include "patch/shell/syntax.hpp"

#include <map>
#include <set>

// Tracks the values that variables may have, and expands words with them.
namespace ztune::shell {

/// One value that a variable may have.
struct VariableValue {
    enum class Kind : std::uint8_t { unknown, text, array };

    Kind kind = Kind::unknown;
    SourceChars chars;
    Fields items;
};

/// The values that a variable may have, depending on the branches taken. Never empty.
using PossibleValues = std::shared_ptr<const std::vector<VariableValue>>;

/// What is known of a shell's variables at one point. `@` is its positional parameters.
class Variables {
public:
    [[nodiscard]] PossibleValues get(const std::string& name) const;
    void set(const std::string& name, std::vector<VariableValue> values);
    void set(const std::string& name, PossibleValues values) { values_[name] = std::move(values); }
    void set_unknown(const std::string& name) { values_.erase(name); }
    void set_arguments(Fields arguments);

    void mark_exported(const std::string& name) { exported_.insert(name); }
    [[nodiscard]] bool is_exported(const std::string& name) const {
        return exported_.contains(name);
    }
    /// Exports every variable that is set from now on, like `set -a`.
    void export_all() { export_all_ = true; }
    /// Returns the variables that a child shell starts with.
    [[nodiscard]] Variables inherited() const;

    /// Adds the possible values from `other`, at a point where two paths through the script join.
    void merge(const Variables& other);

    [[nodiscard]] std::size_t size() const { return values_.size(); }

private:
    std::map<std::string, PossibleValues> values_;
    std::set<std::string> exported_;
    bool export_all_ = false;
};

/// Expands words as the shell would, as far as the values are known. A variable may have several
/// possible values. Variant n takes the n-th value of each, so every value is in some variant.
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

    /// Whether an expanded variable has more values, so that another variant is needed.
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
