#pragma once

#include "core/value.hpp"
#include "patch/arg_syntax.hpp"
#include "patch/shell/editor.hpp"
#include "patch/shell/trace.hpp"

namespace ztune {

/// Whether the option has no leading dash, and so is written as `key=value`.
inline bool is_key_option(std::string_view option) {
    return !option.starts_with('-');
}

/// The values that a rule gives an option. With no values, the option is removed.
struct OptionSetting {
    std::string option;
    std::vector<Value> values;
    bool is_list = false;
    /// Whether one template gave all the values, as a list. An empty list keeps the option.
    bool is_list_value = false;

    [[nodiscard]] bool is_switch() const {
        return !is_list && values.size() == 1 && values[0].is_boolean();
    }
};

/// Finds the fields that could be a given option, without a linear search.
class OptionIndex {
public:
    /// The fields must outlive this.
    explicit OptionIndex(const shell::Fields& fields);

    /// Returns the positions of the option in any spelling. Other fields may be included too.
    [[nodiscard]] std::span<const std::size_t> candidates(std::string_view option) const;
    [[nodiscard]] bool has_option(const std::string& option) const;

private:
    const shell::Fields* fields_;
    std::map<std::string, std::vector<std::size_t>> positions_;
};

/// Edits the options of one command. Each method throws `Error` if its edit cannot be made.
class OptionEditor {
public:
    /// `program` is the value of `patch.command.program`, or empty.
    OptionEditor(const shell::Invocation& command, const std::string& program, ArgParsers parsers,
                 shell::Editor& editor, Strings& warnings);

    void set(const OptionSetting& setting);
    void set_for_launcher(const OptionSetting& setting);
    /// Returns false if the command does not have the option.
    bool remove(const std::string& option);
    void append(const Strings& words);

private:
    /// One use of an option in the command: `--lr 1`, `--lr=1`, `-j4` or `lr=1`.
    struct Occurrence {
        std::size_t at = 0;
        /// Where the value starts, if it is attached to the option.
        std::optional<std::size_t> offset;
        /// The end of the fields that could be its values.
        std::size_t limit = 0;
    };
    using Occurrences = std::vector<Occurrence>;

    [[nodiscard]] Occurrences find_in_program(const std::string& option) const;
    [[nodiscard]] Occurrences find_in_launchers(const std::string& option, bool wrappers_too) const;
    [[nodiscard]] Occurrences find_anywhere(const std::string& option) const;
    [[nodiscard]] std::size_t count_values(const Occurrence& found, bool several) const;
    [[nodiscard]] const shell::Field& launcher_end(const std::string& option) const;

    // These three methods are in options_format.cpp.
    // Formats the values for the program, in the style of the `old` value if there is one.
    [[nodiscard]] Strings format_values(const OptionSetting& setting,
                                        std::string_view old = {}) const;
    /// Whether the option and its texts must be one word, with `=` between them.
    [[nodiscard]] bool must_attach(const OptionSetting& setting, const Strings& texts) const;
    /// Returns the words to add for an option that the command lacks.
    [[nodiscard]] Strings new_words(const OptionSetting& setting) const;

    /// Returns false if the setting still has to be added.
    bool overwrite(const Occurrences& found, const OptionSetting& setting);
    bool overwrite_values(const Occurrence& found, const OptionSetting& setting);
    void overwrite_switch(const Occurrence& found, const OptionSetting& setting);
    void erase(const Occurrence& found, std::size_t values);
    /// Checks whether the word after the replaced values could be another value of the option.
    /// Throws `Error` if that word is a number, and adds a warning otherwise.
    void check_extra_values(const Occurrence& found, std::size_t values);
    /// Returns the field after which a new option goes.
    [[nodiscard]] const shell::Field& options_end() const;
    /// Throws `Error` if the option may come from an expansion that ztune cannot evaluate.
    void require_visible(const std::string& option) const;
    void add(const Strings& words, const shell::Field& after);

    const shell::Invocation* command_;
    const shell::Fields* fields_;
    shell::Editor* editor_;
    Strings* warnings_;
    ArgParsers parsers_;
    /// The field that `program` names.
    std::optional<std::size_t> program_field_;
    OptionIndex index_;
};

} // namespace ztune
