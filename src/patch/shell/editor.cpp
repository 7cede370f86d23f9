#include "patch/shell/editor.hpp"

#include "util/error.hpp"
#include "util/unicode.hpp"

#include <array>
#include <utility>

namespace ztune::shell {
namespace {

bool came_through(const Cell& cell, const Use& use) {
    const Use* link = cell.use;
    while (link != nullptr && link->id != use.id) {
        link = link->inner;
    }
    return link != nullptr;
}

bool all_came_through(std::span<const Cell> cells, const Use& use) {
    return std::ranges::all_of(cells, [&](const Cell& cell) { return came_through(cell, use); });
}

std::size_t use_id(const Cell& cell) {
    return cell.use == nullptr ? 0 : cell.use->id + 1;
}

/// Blanks that were written outside a variable also part its other values from what precedes.
bool blanks_go_with(const Field& word) {
    const Cells& cells = word.place.source->cells;
    return cells.empty() || use_id(cells[word.lead]) == use_id(cells[word.place.begin]);
}

/// A digit straight before `>` would become that redirection's descriptor.
std::string apart_from_redirection(std::string syntax, const Place& place) {
    const std::string_view next = std::string_view(place.source->text).substr(place.end, 1);
    const bool joins = place.quote == Quote::bare && !syntax.empty() && is_digit(syntax.back()) &&
                       one_of(next, {"<", ">"});
    return joins ? syntax + " " : std::move(syntax);
}

/// Where the `$NAME` starts that ends at `place`, and so would take in a text put there.
std::optional<std::size_t> variable_before(const Place& place) {
    const std::string& text = place.source->text;
    std::size_t at = place.begin;
    while (at > 0 && is_name_char(text[at - 1])) {
        --at;
    }
    const bool expands = has(
        std::array{Quote::bare, Quote::double_, Quote::heredoc, Quote::restricted}, place.quote);
    const bool found = expands && at > 0 && at < place.begin && !is_digit(text[at]) &&
                       text[at - 1] == '$' && (at < 2 || text[at - 2] != '\\');
    return found ? std::optional(at - 1) : std::nullopt;
}

/// Where the character at `at` was written. Of the variables that it came through, this takes the
/// use of the first that gives no text outside `range`, since other commands may share its value.
std::optional<Place> origin_within(const Place& range, std::size_t at) {
    const std::span<const Cell> cells(range.source->cells);
    for (const Use* use = cells[at].use; use != nullptr; use = use->inner) {
        const auto from_use = [&](const Cell& cell) { return came_through(cell, *use); };
        const bool inside = std::ranges::none_of(cells.first(range.begin), from_use) &&
                            std::ranges::none_of(cells.subspan(range.end), from_use);
        if (inside && use->extensible) {
            return use->place;
        }
        if (!use->certain) {
            return std::nullopt;
        }
    }
    return cells[at].place.source != nullptr ? std::optional(cells[at].place) : std::nullopt;
}

void require_fit(const Field& field, const Strings& texts) {
    if (!Editor::fits(field, texts)) {
        fail("'{}' cannot stay one word beside '{}', because the script splits the variable that "
             "holds it; keep such options in an array, used as \"${{NAME[@]}}\"",
             excerpt(join(texts, " ")), excerpt(field.text));
    }
}

} // namespace

bool Editor::fits(const Field& field, const Strings& texts) {
    return !field.split || std::ranges::all_of(texts, survives_splitting);
}

void Editor::replace(const Field& field, std::string_view text, std::size_t offset) {
    const std::string whole = field.text.substr(0, offset).append(text);
    require_fit(field, {whole});
    const std::span<const Cell> cells(field.cells);
    if (field.kind != Field::Kind::piece &&
        (offset == 0 || (field.splits_variables && !survives_splitting(whole)))) {
        splice(*field.place.source, field.place.begin, field.place.end,
               apart_from_redirection(quoted(whole, field.place.quote), field.place),
               AtUse::always);
    } else if (offset < cells.size()) {
        replace_cells(cells.subspan(offset), text, AtUse::always);
    } else {
        insert_after_cells(cells, text);
    }
}

void Editor::rewrite(const Field& word, std::string_view syntax) {
    splice(*word.place.source, word.place.begin, word.place.end, std::string(syntax),
           AtUse::if_certain);
}

void Editor::fill(const Place& place, std::string_view text) {
    std::string syntax = apart_from_redirection(quoted(text, place.quote), place);
    const std::size_t begin = variable_before(place).value_or(place.begin);
    if (begin < place.begin) {
        syntax = fmt::format("${{{}}}{}",
                             place.source->text.substr(begin + 1, place.begin - begin - 1), syntax);
    }
    splice(*place.source, begin, place.end, syntax, AtUse::never);
}

void Editor::erase(const Field& field, bool is_value) {
    const AtUse at_use = is_value ? AtUse::always : AtUse::if_certain;
    if (field.kind == Field::Kind::argument) {
        erased_arguments_.insert(field.place.source->root);
    } else if (field.kind == Field::Kind::word) {
        splice(*field.place.source, blanks_go_with(field) ? field.lead : field.place.begin,
               field.place.end, "", at_use);
    } else {
        replace_cells(field.cells, "", at_use);
    }
}

void Editor::insert_after(const Field& field, const Strings& words) {
    if (words.empty()) {
        return;
    }
    require_fit(field, words);
    if (field.kind == Field::Kind::argument) {
        std::vector<Strings>& added = added_arguments_[field.place.source->root];
        if (!has(added, words)) {
            added.push_back(words);
        }
    } else if (field.kind == Field::Kind::word) {
        std::string syntax;
        for (const std::string& word : words) {
            syntax += " " + quoted(word, Quote::bare);
        }
        splice(*field.place.source, field.place.end, field.place.end,
               apart_from_redirection(syntax, field.place), AtUse::never);
    } else {
        insert_after_cells(field.cells, " " + join(words, " "));
    }
}

bool Editor::surround(const Place& place, const std::string& before, const std::string& after) {
    Place first = place;
    Place last = place;
    std::string opening = before;
    std::string closing = after;
    while (first.source->depth > 0 || last.source->depth > 0) {
        // Where both ends are in one source, all that lies between them is surrounded.
        Place both = first;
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

void Editor::put(const Place& place, std::string_view text, AtUse at_use) {
    if (place.source != nullptr) {
        splice(*place.source, place.begin, place.end, text.empty() ? "" : quoted(text, place.quote),
               at_use);
    } else if (!text.empty()) {
        fail("cannot place '{}': the script does not spell out what it would replace",
             excerpt(trim(text)));
    }
}

void Editor::splice(const Source& source, std::size_t begin, std::size_t end,
                    const std::string& syntax, AtUse at_use) {
    const std::span<const Cell> cells(source.cells);
    if (source.depth == 0) {
        const Splice edit{begin, end, syntax};
        if (!has(splices_[source.root], edit)) {
            splices_[source.root].push_back(edit);
        }
    } else if (begin < end) {
        replace_cells(cells.subspan(begin, end - begin), syntax, at_use);
    } else {
        insert_after_cells(cells.first(end), syntax);
    }
}

void Editor::replace_cells(std::span<const Cell> cells, std::string_view text, AtUse at_use) {
    std::vector<Place> places;
    while (!cells.empty()) {
        const Use* use = at_use == AtUse::never ? nullptr : cells[0].use;
        while (use != nullptr &&
               (use->length > cells.size() || (at_use == AtUse::if_certain && !use->certain) ||
                !all_came_through(cells.first(use->length), *use))) {
            use = use->inner;
        }
        const Place& place = use != nullptr ? use->place : cells[0].place;
        if (!places.empty() && places.back().source == place.source &&
            places.back().end == place.begin) {
            places.back().end = place.end;
        } else {
            places.push_back(place);
        }
        cells = cells.subspan(use != nullptr ? use->length : 1);
    }
    for (const Place& place : places) {
        put(place, std::exchange(text, {}), at_use);
    }
}

void Editor::insert_after_cells(std::span<const Cell> cells, std::string_view text) {
    // After the use of a variable rather than in its value, which other commands may share.
    const Use* use = cells.empty() ? nullptr : cells.back().use;
    while (use != nullptr && (use->length > cells.size() || !use->extensible ||
                              !all_came_through(cells.last(use->length), *use))) {
        use = use->inner;
    }
    Place place;
    if (!cells.empty()) {
        place = use != nullptr ? use->place : cells.back().place;
    }
    place.begin = place.end;
    put(place, text, AtUse::never);
}

std::string Editor::edited(std::size_t root, const std::string& text) const {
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
            fail("two edits meet at '{}'; write the option out in the command, or drop one rule",
                 excerpt(text.substr(edit.begin), 40));
        }
        result.append(text, at, std::max(edit.begin, at) - at).append(edit.text);
        at = std::max(at, edit.end);
        deleted = edit.text.empty();
    }
    return result.append(text, at);
}

void Editor::apply(Slot& slot) const {
    const Quote quote = quote_of(slot);
    std::size_t root = 0;
    for (Strings* const list : {&slot.command, &slot.args}) {
        Strings result;
        for (const std::string& word : *list) {
            if (!erased_arguments_.contains(root)) {
                result.push_back(edited(root, word));
            }
            const auto added = added_arguments_.find(root++);
            for (const Strings& words :
                 added == added_arguments_.end() ? std::vector<Strings>{} : added->second) {
                std::ranges::transform(words, std::back_inserter(result),
                                       [&](const std::string& one) { return quoted(one, quote); });
            }
        }
        *list = std::move(result);
    }
    for (Slot::Variable& variable : slot.env) {
        if (variable.text) {
            variable.text = edited(root, *variable.text);
        }
        ++root;
    }
}

} // namespace ztune::shell
