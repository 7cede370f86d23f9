#pragma once

#include "patch/shell/source_text.hpp"

#include <map>
#include <set>

namespace ztune::shell {

/// Gathers edits to the fields of one trace, then makes them in the slot that was traced. An edit
/// that is asked for twice, as by two variants of a command, is made once.
class Editor {
public:
    /// Whether the texts can stand in or beside this field as a word each.
    static bool can_hold(const Field& field, const Strings& texts);

    /// Replaces the field's text from `offset` on.
    void replace(const Field& field, std::string_view text, std::size_t offset = 0);
    /// Replaces what a word of a script says with other shell syntax.
    void replace_raw(const Field& word, std::string_view syntax);
    /// Replaces a place with what means exactly `text` there.
    void replace_range(const SourceRange& place, std::string_view text);
    /// An option's value is erased where it is used; anything else where it was written, if its
    /// variable could also hold something else.
    void erase(const Field& field, bool is_value = false);
    void insert_after(const Field& field, const Strings& words);
    /// Replaces some of the characters of a word, or adds text after them. Where they are all that
    /// a variable gave, the edit is made at the variable's use.
    void replace_part(std::span<const SourceChar> cells, std::string_view text) {
        replace_chars(cells, text, AtUse::always);
    }
    void insert_after_part(std::span<const SourceChar> cells, std::string_view text);
    /// Puts shell syntax before and after a place in a script. Returns false, and edits nothing,
    /// where the place starts or ends in a variable that may have other values.
    [[nodiscard]] bool surround(const SourceRange& place, const std::string& before,
                                const std::string& after);

    /// Throws `Error` if edits overlap.
    void apply(ProcessSpec& slot) const;

private:
    /// Whether an edit of all that a variable gave is made at the variable's use.
    enum class AtUse : std::uint8_t { never, if_single_valued, always };

    struct Splice {
        std::size_t begin = 0;
        std::size_t end = 0;
        std::string text;

        bool operator==(const Splice&) const = default;
    };

    void splice_quoted(const SourceRange& place, std::string_view text, AtUse at_use);
    void splice(const SourceText& source, std::size_t begin, std::size_t end,
                const std::string& syntax, AtUse at_use);
    void replace_chars(std::span<const SourceChar> cells, std::string_view text, AtUse at_use);
    [[nodiscard]] std::string apply_splices(std::size_t root, const std::string& text) const;

    std::map<std::size_t, std::vector<Splice>> splices_;
    std::set<std::size_t> erased_arguments_;
    std::map<std::size_t, std::vector<Strings>> added_arguments_;
};

} // namespace ztune::shell
