#pragma once

#include "patch/shell/source_text.hpp"

#include <map>
#include <set>

namespace ztune::shell {

/// Collects edits to the fields of one trace, and then applies them to the process that was traced.
/// An edit that is requested twice, for example by two variants of a command, is applied once.
class Editor {
public:
    /// Whether each text would stay one word if it replaced the field or were inserted beside it.
    static bool can_hold(const Field& field, const Strings& texts);

    /// Replaces the field's text from `offset` on.
    void replace(const Field& field, std::string_view text, std::size_t offset = 0);
    /// Replaces a word of a script with shell syntax, which is not quoted.
    void replace_raw(const Field& word, std::string_view syntax);
    /// Replaces the range with `text`, quoted so that it is read literally there.
    void replace_range(const SourceRange& range, std::string_view text);
    /// Erases a field. If the field came from a variable, this erases the use of the variable. The
    /// exception is a field that is not an option's value and whose variable has several possible
    /// values: that field is erased from the assignment.
    void erase(const Field& field, bool is_value = false);
    void insert_after(const Field& field, const Strings& words);
    /// Replaces some characters of a word, or adds text after them. If the characters are the
    /// entire value of a variable, the edit is made where the variable is used.
    void replace_part(std::span<const SourceChar> chars, std::string_view text) {
        replace_chars(chars, text, AtUse::always);
    }
    void insert_after_part(std::span<const SourceChar> chars, std::string_view text);
    /// Puts shell syntax before and after a range of a script. Returns false, and edits nothing, if
    /// the range starts or ends inside a variable that has several possible values.
    [[nodiscard]] bool surround(const SourceRange& range, const std::string& before,
                                const std::string& after);

    /// Throws `Error` if edits overlap.
    void apply(ProcessSpec& process) const;

private:
    /// Says when to edit a variable's entire value where it is used, not where it is assigned.
    enum class AtUse : std::uint8_t { never, if_single_valued, always };

    struct Splice {
        std::size_t begin = 0;
        std::size_t end = 0;
        std::string text;

        bool operator==(const Splice&) const = default;
    };

    void splice_quoted(const SourceRange& range, std::string_view text, AtUse at_use);
    void splice(const SourceText& source, std::size_t begin, std::size_t end,
                const std::string& syntax, AtUse at_use);
    void replace_chars(std::span<const SourceChar> chars, std::string_view text, AtUse at_use);
    [[nodiscard]] std::string apply_splices(std::size_t root, const std::string& text) const;

    std::map<std::size_t, std::vector<Splice>> splices_;
    std::set<std::size_t> erased_arguments_;
    std::map<std::size_t, std::vector<Strings>> added_arguments_;
};

} // namespace ztune::shell
