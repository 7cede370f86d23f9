#include "patch/options.hpp"

#include "patch/target_command.hpp"
#include "util/error.hpp"
#include "util/numbers.hpp"
#include "util/unicode.hpp"

#include <array>

namespace ztune {
namespace {

using shell::CommandLayout;
using shell::Editor;
using shell::Field;

/// Returns where the value starts, if the word is this option with its value attached.
std::optional<std::size_t> attached_offset(std::string_view word, std::string_view option) {
    // Hydra adds a key with `+key=` or `++key=`.
    const std::size_t start = is_key_option(option) && !option.starts_with('+')
                                  ? std::min(word.find_first_not_of('+'), word.size())
                                  : 0;
    if (!word.substr(start).starts_with(option)) {
        return std::nullopt;
    }
    const std::size_t end = start + option.size();
    if (word.substr(end).starts_with('=')) {
        return end + 1;
    }
    const bool short_option = option.size() == 2 && !is_key_option(option);
    return short_option && is_digits(word.substr(end)) ? std::optional(end) : std::nullopt;
}

bool is_occurrence(std::string_view word, std::string_view option) {
    return (!is_key_option(option) && word == option) || attached_offset(word, option);
}

/// Launchers treat `--nproc-per-node` and `--nproc_per_node` as the same option.
std::string with_dashes(std::string_view word) {
    return replace_all(word, "_", "-");
}

/// Returns a key that is the same for an option and all its occurrences, however they are spelled.
std::string lookup_key(std::string_view word) {
    word.remove_prefix(std::min(word.find_first_not_of('+'), word.size()));
    const std::string name = with_dashes(word.substr(0, word.find('=')));
    return name.starts_with('-') && !name.starts_with("--") ? name.substr(0, 2) : name;
}

/// Returns `flag` written in the style of `old`, such as `Yes` or `0`, if `old` is a boolean.
std::optional<std::string> format_bool_like(const std::string& old, bool flag) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 6> styles{
        {{"true", "false"}, {"1", "0"}, {"yes", "no"}, {"on", "off"}, {"t", "f"}, {"y", "n"}}};
    for (const auto& [yes, no] : styles) {
        if (one_of(lower(old), {yes, no})) {
            const std::string word(flag ? yes : no);
            if (old == upper(old)) {
                return upper(word);
            }
            return old == lower(old) ? word : upper(word.substr(0, 1)) + word.substr(1);
        }
    }
    return std::nullopt;
}

} // namespace

OptionIndex::OptionIndex(const shell::Fields& fields) : fields_(&fields) {
    for (std::size_t at = 0; at < fields.size(); ++at) {
        positions_[lookup_key(fields[at].text)].push_back(at);
    }
}

std::span<const std::size_t> OptionIndex::candidates(std::string_view option) const {
    const auto found = positions_.find(lookup_key(option));
    return found != positions_.end() ? found->second : std::span<const std::size_t>();
}

bool OptionIndex::has_option(const std::string& option) const {
    return std::ranges::any_of(candidates(option), [&](std::size_t at) {
        return is_occurrence(with_dashes((*fields_)[at].text), with_dashes(option));
    });
}

OptionEditor::OptionEditor(const shell::Invocation& command, const std::string& program,
                           ArgParsers parsers, Editor& editor, Strings& warnings)
    : command_(&command), fields_(&command.fields), editor_(&editor), warnings_(&warnings),
      parsers_(parsers), program_field_(find_program(command.fields, program)),
      index_(command.fields) {}

OptionEditor::Occurrences OptionEditor::find_in_program(const std::string& option) const {
    Occurrences found;
    Occurrences respelled;
    for (const std::size_t at : index_.candidates(option)) {
        if (at <= command_->layout.program) {
            continue;
        }
        const std::string& word = (*fields_)[at].text;
        if (is_occurrence(word, option)) {
            found.push_back({at, attached_offset(word, option), fields_->size()});
        } else if (option.starts_with("--") &&
                   is_occurrence(with_dashes(word), with_dashes(option))) {
            respelled.push_back(
                {at, attached_offset(with_dashes(word), with_dashes(option)), fields_->size()});
        }
    }
    return found.empty() ? respelled : found;
}

OptionEditor::Occurrences OptionEditor::find_in_launchers(const std::string& option,
                                                          bool wrappers_too) const {
    std::vector<shell::Prefix> prefixes = command_->layout.prefixes;
    if (program_field_ && *program_field_ > command_->layout.program) {
        prefixes.push_back({"", command_->layout.program + 1, *program_field_, true, false});
    }
    // Search launchers before wrappers, so that `-n` belongs to mpirun and not to nice.
    std::ranges::stable_partition(prefixes, &shell::Prefix::launcher);
    // Do not mistake a container's short option for a launcher's, as with `srun -c` and `exec -c`.
    if (!option.starts_with("--") && std::ranges::any_of(prefixes, &shell::Prefix::launcher)) {
        std::erase_if(prefixes, [](const shell::Prefix& prefix) { return prefix.container; });
    }
    Occurrences found;
    for (const shell::Prefix& prefix : prefixes) {
        if (!prefix.launcher && (!found.empty() || !wrappers_too)) {
            break;
        }
        for (std::size_t at = prefix.begin; at < prefix.end; ++at) {
            const std::string word = with_dashes((*fields_)[at].text);
            if (is_occurrence(word, with_dashes(option))) {
                found.push_back({at, attached_offset(word, with_dashes(option)), prefix.end});
            }
        }
    }
    return found;
}

/// Only long options are also looked for in launchers. Short ones clash too easily, as the `-m` of
/// `python` and the `-n` of `mpirun` do.
OptionEditor::Occurrences OptionEditor::find_anywhere(const std::string& option) const {
    const Occurrences found = find_in_program(option);
    return found.empty() && option.starts_with("--") ? find_in_launchers(option, false) : found;
}

std::size_t OptionEditor::count_values(const Occurrence& found, bool several) const {
    const auto is_number = [](const Field& field) { return parse_decimal(field.text).has_value(); };
    std::size_t end = found.at + 1;
    for (; !found.offset && end < found.limit; ++end) {
        const Field& first = (*fields_)[found.at + 1];
        const Field& next = (*fields_)[end];
        const bool like_first =
            is_number(first) ? is_number(next)
                             : several && contains(first.text, "=") == contains(next.text, "=");
        if (shell::is_option(next.text) || next.variadic || (&next != &first && !like_first)) {
            break;
        }
    }
    return end - found.at - 1;
}

void OptionEditor::erase(const Occurrence& found, std::size_t values) {
    for (std::size_t i = 0; i <= values; ++i) {
        editor_->erase((*fields_)[found.at + i], i > 0);
    }
}

void OptionEditor::check_extra_values(const Occurrence& found, std::size_t values) {
    const std::size_t all = count_values(found, true);
    if (values < count_values(found, false)) {
        fail("{0} is followed by several numbers, and the rule gives one value; list them all, as "
             "in '{0}: [VALUE, {1}]', or write '{0}: [VALUE]' to replace them all",
             (*fields_)[found.at].text, (*fields_)[found.at + values + 1].text);
    }
    if (values < all && found.at + all + 1 < found.limit) {
        warnings_->push_back(
            fmt::format("patch.command leaves '{}' in place, assuming that it is not a value of "
                        "{}; if it is one, set the option to a list",
                        (*fields_)[found.at + values + 1].text, (*fields_)[found.at].text));
    }
}

void OptionEditor::require_visible(const std::string& option) const {
    for (const Field& field : *fields_) {
        const std::string written = shell::unknown_expansion(field);
        if (!is_key_option(option) && has(split(written, " \t\n\"'`(){};+="), option)) {
            fail("cannot drop {} from inside '{}'; write the option out in the command", option,
                 excerpt(written));
        }
    }
}

void OptionEditor::overwrite_switch(const Occurrence& found, const OptionSetting& setting) {
    const bool flag = setting.values[0].truthy();
    const Field& option = (*fields_)[found.at];
    if (found.offset) {
        const auto text = format_bool_like(option.text.substr(*found.offset), flag);
        editor_->replace(option, text.value_or(setting.values[0].text()), *found.offset);
        return;
    }
    if (count_values(found, false) > 0) {
        const Field& next = (*fields_)[found.at + 1];
        if (const auto text = format_bool_like(next.text, flag)) {
            editor_->replace(next, *text);
            return;
        }
        if (shell::is_unknown(next.text)) {
            fail("cannot tell whether the variable after {} is its value; give that variable a "
                 "value in the job's env, or set the option to a text such as 'True'",
                 setting.option);
        }
    }
    if (!flag) {
        erase(found, 0);
    }
}

bool OptionEditor::overwrite_values(const Occurrence& found, const OptionSetting& setting) {
    const Field& option = (*fields_)[found.at];
    const std::size_t value_count = count_values(found, setting.is_list);
    const std::string single = value_count == 1 ? (*fields_)[found.at + 1].text : "";
    Strings texts =
        format_values(setting, found.offset ? option.text.substr(*found.offset) : single);
    const bool drops = texts.empty();
    const std::size_t old =
        setting.is_list || drops ? value_count : std::min<std::size_t>(value_count, 1);
    check_extra_values(found, old);
    const Field& last = (*fields_)[found.at + std::min(old, texts.size())];
    if (found.offset && !drops && contains(option.text, ",")) {
        texts = {join(texts, ",")};
    }
    const bool fits = Editor::can_hold(last, texts) &&
                      (!must_attach(setting, texts) || Editor::can_hold(option, texts)) &&
                      Editor::can_hold((*fields_)[found.at + std::min<std::size_t>(old, 1)], texts);
    if (drops || !fits || (found.offset && texts.size() > 1)) {
        erase(found, old);
        return drops && !setting.is_list_value;
    }
    if (!found.offset && must_attach(setting, texts)) {
        editor_->replace(option, "=" + texts[0], option.text.size());
        for (std::size_t i = 1; i <= old; ++i) {
            editor_->erase((*fields_)[found.at + i], true);
        }
        return true;
    }
    if (found.offset) {
        editor_->replace(option, texts[0], *found.offset);
        return true;
    }
    for (std::size_t i = 0; i < old; ++i) {
        if (i < texts.size()) {
            editor_->replace((*fields_)[found.at + 1 + i], texts[i]);
        } else {
            editor_->erase((*fields_)[found.at + 1 + i], true);
        }
    }
    const auto placed = static_cast<std::ptrdiff_t>(std::min(old, texts.size()));
    editor_->insert_after(last, {texts.begin() + placed, texts.end()});
    return true;
}

bool OptionEditor::overwrite(const Occurrences& found, const OptionSetting& setting) {
    bool placed = !found.empty();
    for (const Occurrence& occurrence : found) {
        if (setting.is_switch()) {
            overwrite_switch(occurrence, setting);
        } else {
            placed = overwrite_values(occurrence, setting) && placed;
        }
    }
    return placed;
}

void OptionEditor::set(const OptionSetting& setting) {
    const Occurrences found = find_anywhere(setting.option);
    if (!found.empty() && found[0].at < command_->layout.program) {
        set_for_launcher(setting);
    } else if (!overwrite(found, setting)) {
        add(new_words(setting), options_end());
    }
    if (new_words(setting).empty()) {
        require_visible(setting.option);
    }
}

/// Python's parsers read everything after `--` as positional arguments, so options go before it.
const Field& OptionEditor::options_end() const {
    const auto program = fields_->begin() + static_cast<std::ptrdiff_t>(command_->layout.program);
    const auto dashes = std::ranges::find(program, fields_->end(), "--", &Field::text);
    const bool plain_words = program->text.ends_with(".py") && dashes != fields_->end() &&
                             std::none_of(dashes + 1, fields_->end(), [](const Field& field) {
                                 return shell::is_option(field.text);
                             });
    return plain_words ? *(dashes - 1) : command_->last_word;
}

const Field& OptionEditor::launcher_end(const std::string& option) const {
    const std::vector<shell::Prefix>& prefixes = command_->layout.prefixes;
    const auto launcher =
        std::ranges::find_if(prefixes.rbegin(), prefixes.rend(), &shell::Prefix::launcher);
    if (launcher != prefixes.rend()) {
        const bool module = launcher->end > launcher->begin &&
                            one_of((*fields_)[launcher->end - 1].text, {"-m", "--module"});
        return (*fields_)[launcher->end - (module ? 2 : 1)];
    }
    if (program_field_ && *program_field_ > command_->layout.program) {
        return (*fields_)[*program_field_ - 1];
    }
    if (prefixes.empty() || (prefixes.back().python && option.starts_with("--"))) {
        fail("'{}' has no launcher to take {}; put the program's own options under "
             "patch.command.set",
             describe(*command_), option);
    }
    return (*fields_)[prefixes.back().end - 1];
}

void OptionEditor::set_for_launcher(const OptionSetting& setting) {
    if (!overwrite(find_in_launchers(setting.option, true), setting)) {
        editor_->insert_after(launcher_end(setting.option), new_words(setting));
    }
}

bool OptionEditor::remove(const std::string& option) {
    const Occurrences found = find_anywhere(option);
    for (const Occurrence& occurrence : found) {
        check_extra_values(occurrence, count_values(occurrence, false));
        erase(occurrence, count_values(occurrence, false));
    }
    require_visible(option);
    return !found.empty();
}

void OptionEditor::append(const Strings& words) {
    add(words, command_->last_word);
}

void OptionEditor::add(const Strings& words, const Field& after) {
    if (words.empty()) {
        return;
    }
    const CommandLayout& layout = command_->layout;
    const Field& program = (*fields_)[layout.program];
    const std::string shown = join(words, " ");
    if (layout.runs == shell::Runs::script_file &&
        (!program_field_ || *program_field_ < layout.program)) {
        fail("'{}' would follow the script file in '{}', which may ignore it; if the script "
             "passes its arguments on, say so with 'program: {}' under patch.command",
             shown, describe(*command_), base_name(program.text));
    }
    const bool image =
        !layout.containers.empty() && layout.containers.back().command == layout.program + 1;
    const bool is_unreadable = !image && layout.program + 1 == fields_->size() &&
                               shell::is_unknown(program.text) &&
                               (layout.prefixes.empty() || !layout.prefixes.back().python);
    if (is_unreadable ||
        (layout.runs != shell::Runs::program && layout.runs != shell::Runs::script_file)) {
        fail("'{}' would not reach a program after '{}', because ztune cannot tell what that "
             "command runs; write the command out, or pass the value in patch.env",
             shown, describe(*command_));
    }
    editor_->insert_after(after, words);
}

} // namespace ztune
