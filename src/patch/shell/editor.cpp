#include "patch/shell/editor.hpp"

#include "util/error.hpp"
#include "util/unicode.hpp"

#include <array>
#include <utility>

namespace ztune::shell {
namespace {

bool came_through(const SourceChar& ch, const VariableUse& use) {
    const VariableUse* link = ch.use;
    while (link != nullptr && link->id != use.id) {
        link = link->inner;
    }
    return link != nullptr;
}

bool all_came_through(std::span<const SourceChar> chars, const VariableUse& use) {
    return std::ranges::all_of(chars, [&](const SourceChar& ch) { return came_through(ch, use); });
}

std::size_t use_id(const SourceChar& ch) {
    return ch.use == nullptr ? 0 : ch.use->id + 1;
}

/// Whether the blanks before a word may be erased with it. Blanks outside the variable that holds
/// the word must stay, because they separate the variable's other values from the previous word.
bool owns_leading_blanks(const Field& word) {
    const SourceChars& chars = word.range.source->chars;
    return chars.empty() || use_id(chars[word.blanks_begin]) == use_id(chars[word.range.begin]);
}

/// Adds a space where a final digit would become the descriptor of a following redirection.
std::string pad_before_redirect(std::string syntax, const SourceRange& range) {
    const std::string_view next = std::string_view(range.source->text).substr(range.end, 1);
    const bool joins = range.quote == Quote::bare && !syntax.empty() && is_digit(syntax.back()) &&
                       one_of(next, {"<", ">"});
    return joins ? syntax + " " : std::move(syntax);
}

/// Returns the start of a `$NAME` directly before the range, whose name new text would extend.
std::optional<std::size_t> variable_before(const SourceRange& range) {
    const std::string& text = range.source->text;
    std::size_t at = range.begin;
    while (at > 0 && is_name_char(text[at - 1])) {
        --at;
    }
    const bool expands = has(
        std::array{Quote::bare, Quote::double_, Quote::heredoc, Quote::restricted}, range.quote);
    const bool found = expands && at > 0 && at < range.begin && !is_digit(text[at]) &&
                       text[at - 1] == '$' && (at < 2 || text[at - 2] != '\\');
    return found ? std::optional(at - 1) : std::nullopt;
}

/// Returns where the character at `at` was written. If it came through variables, this returns the
/// use of the first one whose text lies entirely inside `range`, since other commands may share the
/// variable's value.
std::optional<SourceRange> origin_within(const SourceRange& range, std::size_t at) {
    const std::span<const SourceChar> chars(range.source->chars);
    for (const VariableUse* use = chars[at].use; use != nullptr; use = use->inner) {
        const auto from_use = [&](const SourceChar& ch) { return came_through(ch, *use); };
        const bool inside = std::ranges::none_of(chars.first(range.begin), from_use) &&
                            std::ranges::none_of(chars.subspan(range.end), from_use);
        if (inside && use->extensible) {
            return use->range;
        }
        if (!use->single_valued) {
            return std::nullopt;
        }
    }
    return chars[at].range.source != nullptr ? std::optional(chars[at].range) : std::nullopt;
}

void check_can_hold(const Field& field, const Strings& texts) {
    if (!Editor::can_hold(field, texts)) {
        fail("'{}' cannot stay one word beside '{}', because the script splits the variable that "
             "holds it; keep such options in an array, used as \"${{NAME[@]}}\"",
             excerpt(join(texts, " ")), excerpt(field.text));
    }
}

} // namespace

bool Editor::can_hold(const Field& field, const Strings& texts) {
    return !field.word_split || std::ranges::all_of(texts, survives_splitting);
}

void Editor::replace(const Field& field, std::string_view text, std::size_t offset) {
    const std::string new_text = field.text.substr(0, offset).append(text);
    check_can_hold(field, {new_text});
    const std::span<const SourceChar> chars(field.chars);
    if (field.kind != Field::Kind::split_part &&
        (offset == 0 || (field.splits_variables && !survives_splitting(new_text)))) {
        splice(*field.range.source, field.range.begin, field.range.end,
               pad_before_redirect(quoted(new_text, field.range.quote), field.range),
               AtUse::always);
    } else if (offset < chars.size()) {
        replace_chars(chars.subspan(offset), text, AtUse::always);
    } else {
        insert_after_part(chars, text);
    }
}

void Editor::replace_raw(const Field& word, std::string_view syntax) {
    splice(*word.range.source, word.range.begin, word.range.end, std::string(syntax),
           AtUse::if_single_valued);
}

void Editor::replace_range(const SourceRange& range, std::string_view text) {
    std::string syntax = pad_before_redirect(quoted(text, range.quote), range);
    const std::size_t begin = variable_before(range).value_or(range.begin);
    if (begin < range.begin) {
        syntax = fmt::format("${{{}}}{}",
                             range.source->text.substr(begin + 1, range.begin - begin - 1), syntax);
    }
    splice(*range.source, begin, range.end, syntax, AtUse::never);
}

void Editor::erase(const Field& field, bool is_value) {
    const AtUse at_use = is_value ? AtUse::always : AtUse::if_single_valued;
    if (field.kind == Field::Kind::argument) {
        erased_arguments_.insert(field.range.source->root_index);
    } else if (field.kind == Field::Kind::word) {
        splice(*field.range.source,
               owns_leading_blanks(field) ? field.blanks_begin : field.range.begin, field.range.end,
               "", at_use);
    } else {
        replace_chars(field.chars, "", at_use);
    }
}

void Editor::insert_after(const Field& field, const Strings& words) {
    if (words.empty()) {
        return;
    }
    check_can_hold(field, words);
    if (field.kind == Field::Kind::argument) {
        std::vector<Strings>& added = added_arguments_[field.range.source->root_index];
        if (!has(added, words)) {
            added.push_back(words);
        }
    } else if (field.kind == Field::Kind::word) {
        splice(*field.range.source, field.range.end, field.range.end,
               pad_before_redirect(" " + quoted_words(words), field.range), AtUse::never);
    } else {
        insert_after_part(field.chars, " " + join(words, " "));
    }
}

bool Editor::surround(const SourceRange& range, const std::string& before,
                      const std::string& after) {
    SourceRange first = range;
    SourceRange last = range;
    std::string opening = before;
    std::string closing = after;
    while (first.source->depth > 0 || last.source->depth > 0) {
        // If both ends are in one source, the range between them is mapped back as a whole.
        SourceRange both = first;
        both.end = last.end;
        const bool together = first.source == last.source && first.begin < last.end;
        const bool is_first = first.source->depth >= last.source->depth;
        const bool is_last = last.source->depth >= first.source->depth;
        const auto begin = is_first ? origin_within(together ? both : first, first.begin) : first;
        const auto end = is_last ? origin_within(together ? both : last, last.end - 1) : last;
        if (!begin || !end) {
            return false;
        }
        first = *begin;
        last = *end;
        opening = is_first && !opening.empty() ? quoted(opening, first.quote) : opening;
        closing = is_last && !closing.empty() ? quoted(closing, last.quote) : closing;
    }
    splice(*first.source, first.begin, first.begin, opening, AtUse::never);
    splice(*last.source, last.end, last.end, closing, AtUse::never);
    return true;
}

void Editor::splice_quoted(const SourceRange& range, std::string_view text, AtUse at_use) {
    if (range.source != nullptr) {
        splice(*range.source, range.begin, range.end, text.empty() ? "" : quoted(text, range.quote),
               at_use);
    } else if (!text.empty()) {
        fail("cannot place '{}': the text that it would replace is not written in the script",
             excerpt(trim(text)));
    }
}

void Editor::splice(const SourceText& source, std::size_t begin, std::size_t end,
                    const std::string& syntax, AtUse at_use) {
    const std::span<const SourceChar> chars(source.chars);
    if (source.depth == 0) {
        const Splice edit{begin, end, syntax};
        if (!has(splices_[source.root_index], edit)) {
            splices_[source.root_index].push_back(edit);
        }
    } else if (begin < end) {
        replace_chars(chars.subspan(begin, end - begin), syntax, at_use);
    } else {
        insert_after_part(chars.first(end), syntax);
    }
}

void Editor::replace_chars(std::span<const SourceChar> chars, std::string_view text, AtUse at_use) {
    std::vector<SourceRange> ranges;
    while (!chars.empty()) {
        const VariableUse* use = at_use == AtUse::never ? nullptr : chars[0].use;
        while (use != nullptr && (use->length > chars.size() ||
                                  (at_use == AtUse::if_single_valued && !use->single_valued) ||
                                  !all_came_through(chars.first(use->length), *use))) {
            use = use->inner;
        }
        const SourceRange& range = use != nullptr ? use->range : chars[0].range;
        if (!ranges.empty() && ranges.back().source == range.source &&
            ranges.back().end == range.begin) {
            ranges.back().end = range.end;
        } else {
            ranges.push_back(range);
        }
        chars = chars.subspan(use != nullptr ? use->length : 1);
    }
    for (const SourceRange& range : ranges) {
        splice_quoted(range, std::exchange(text, {}), at_use);
    }
}

void Editor::insert_after_part(std::span<const SourceChar> chars, std::string_view text) {
    // Insert after the use of a variable, not in its value, which other commands may share.
    const VariableUse* use = chars.empty() ? nullptr : chars.back().use;
    while (use != nullptr && (use->length > chars.size() || !use->extensible ||
                              !all_came_through(chars.last(use->length), *use))) {
        use = use->inner;
    }
    SourceRange range;
    if (!chars.empty()) {
        range = use != nullptr ? use->range : chars.back().range;
    }
    range.begin = range.end;
    splice_quoted(range, text, AtUse::never);
}

std::string Editor::apply_splices(std::size_t root, const std::string& text) const {
    const auto found = splices_.find(root);
    if (found == splices_.end()) {
        return text;
    }
    std::vector<Splice> edits = found->second;
    std::ranges::stable_sort(edits, {},
                             [](const Splice& edit) { return std::pair(edit.begin, edit.end); });
    std::string result;
    std::size_t at = 0;
    bool deleted = false;
    for (const Splice& edit : edits) {
        if (edit.begin < at && !(deleted && edit.text.empty())) {
            fail("two edits overlap at '{}'; write the option out in the command, or drop one rule",
                 excerpt(text.substr(edit.begin), 40));
        }
        result.append(text, at, std::max(edit.begin, at) - at).append(edit.text);
        at = std::max(at, edit.end);
        deleted = edit.text.empty();
    }
    return result.append(text, at);
}

void Editor::apply(ProcessSpec& process) const {
    const Quote quote = base_quoting(process);
    std::size_t root = 0;
    for (Strings* const list : {&process.command, &process.args}) {
        Strings result;
        for (const std::string& original : *list) {
            if (!erased_arguments_.contains(root)) {
                result.push_back(apply_splices(root, original));
            }
            const auto added = added_arguments_.find(root++);
            for (const Strings& words :
                 added == added_arguments_.end() ? std::vector<Strings>{} : added->second) {
                std::ranges::transform(
                    words, std::back_inserter(result),
                    [&](const std::string& word) { return quoted(word, quote); });
            }
        }
        *list = std::move(result);
    }
    for (ProcessSpec::EnvVar& variable : process.env) {
        if (variable.text) {
            variable.text = apply_splices(root, *variable.text);
        }
        ++root;
    }
}

} // namespace ztune::shell
