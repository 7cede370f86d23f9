#include "patch/shell/expand.hpp"

#include "util/numbers.hpp"

#include <utility>

namespace ztune::shell {
namespace {

bool is_blank(const Cell& cell) {
    return cell.c == ' ' || cell.c == '\t' || cell.c == '\n';
}

void append(Cells& to, const Cells& more) {
    to.insert(to.end(), more.begin(), more.end());
}

/// Gathers the pieces that word splitting makes.
class Splitter {
public:
    void keep(const Cells& cells) { append(current_, cells); }

    void split(const Cells& cells) {
        for (const Cell& cell : cells) {
            if (is_blank(cell)) {
                flush();
            } else {
                current_.push_back(cell);
            }
        }
    }

    Fields finish() {
        flush();
        return std::move(pieces_);
    }

private:
    void flush() {
        if (!current_.empty()) {
            Field& piece = pieces_.emplace_back();
            piece.cells = std::exchange(current_, {});
            piece.text = text_of(piece.cells);
            piece.split = true;
        }
    }

    Cells current_;
    Fields pieces_;
};

std::string holder_of(const std::string& name) {
    return is_digits(name) && name != "0" ? "@" : name;
}

} // namespace

Cells joined(std::span<const Field> fields) {
    Cells cells;
    for (const Field& field : fields) {
        if (&field != fields.data()) {
            cells.push_back({' ', {}, nullptr});
        }
        append(cells, field.cells);
    }
    return cells;
}

Cells through_use(Cells cells, const Place& place, const Possible& possible, Arena& arena) {
    arena.spend(cells.size());
    const bool certain = possible->size() == 1;
    const bool extensible = certain || std::ranges::none_of(*possible, [](const Binding& value) {
                                return contains_any(text_of(value.cells), "|&;<>#\n");
                            });
    const std::size_t id = arena.uses.size();
    const Use* use = nullptr;
    for (Cell& cell : cells) {
        if (use == nullptr || use->inner != cell.use) {
            use = &arena.uses.emplace_back(
                Use{id, place, cells.size(), certain, extensible, cell.use});
        }
        cell.use = use;
    }
    return cells;
}

Binding Expander::binding(const std::string& name) {
    const std::string holder = holder_of(name);
    const Possible possible = variables_->get(holder);
    more_ = more_ || variant_ + 1 < possible->size();
    const Binding& chosen = (*possible)[std::min(variant_, possible->size() - 1)];
    if (holder == name || chosen.kind != Binding::Kind::array) {
        return chosen;
    }
    if (std::ranges::any_of(chosen.items, &Field::several)) {
        return {};
    }
    const auto index = static_cast<std::size_t>(parse_integer(name).value_or(0) - 1);
    return {
        Binding::Kind::text, index < chosen.items.size() ? chosen.items[index].cells : Cells{}, {}};
}

Binding Expander::binding(const Part& part) {
    if (part.document) {
        Cells cells = text(part.document->parts);
        while (!cells.empty() && cells.back().c == '\n') {
            cells.pop_back();
        }
        return {Binding::Kind::text, std::move(cells), {}};
    }
    Binding found = part.kind == Part::Kind::unknown ? Binding{} : binding(part.name);
    const auto skipped = static_cast<std::ptrdiff_t>(std::min(part.skipped, found.items.size()));
    found.items.erase(found.items.begin(), found.items.begin() + skipped);
    if (part.if_set && part.fallback) {
        // A variable that is not known is taken as set in the first variant only.
        const bool maybe = found.kind == Binding::Kind::unknown && variant_ == 0;
        more_ = more_ || maybe;
        const bool set = maybe || !found.cells.empty() || !found.items.empty();
        return {Binding::Kind::text, set ? text(*part.fallback) : Cells{}, {}};
    }
    return found;
}

Cells Expander::value(const Part& part) {
    if (part.kind == Part::Kind::character) {
        return {{part.c, part.place, nullptr}};
    }
    const Binding found = binding(part);
    Cells cells = found.cells;
    if (part.kind == Part::Kind::items) {
        append(cells, joined(found.items));
    } else if (!found.items.empty()) {
        cells = found.items[0].cells;
    }
    if (cells.empty() && part.fallback && !part.if_set) {
        cells = text(*part.fallback);
    } else if (found.kind == Binding::Kind::unknown) {
        return {{unknown_text, part.place, nullptr}};
    }
    return through_use(std::move(cells), part.place, variables_->get(holder_of(part.name)),
                       *arena_);
}

Cells Expander::text(std::span<const Part> parts) {
    Cells cells;
    for (const Part& part : parts) {
        append(cells, value(part));
    }
    return cells;
}

Fields Expander::item_fields(const Word& word, const Binding& array) {
    Fields fields;
    for (Field item : array.items) {
        arena_->spend(item.cells.size());
        const bool split = word.parts[0].place.quote == Quote::bare;
        item.split = item.split || split;
        if (split && (item.cells.empty() || std::ranges::any_of(item.cells, is_blank))) {
            Splitter splitter;
            splitter.split(item.cells);
            std::ranges::move(splitter.finish(), std::back_inserter(fields));
        } else {
            fields.push_back(std::move(item));
        }
    }
    return fields;
}

Fields Expander::word_fields(const Word& word) {
    const bool spreads = word.parts.size() == 1 && word.parts[0].kind == Part::Kind::items &&
                         (!word.parts[0].joined || word.parts[0].place.quote == Quote::bare);
    const Binding array = spreads ? binding(word.parts[0]) : Binding{};
    if (array.kind == Binding::Kind::array) {
        return item_fields(word, array);
    }
    Splitter splitter;
    bool split = false;
    bool varies = false;
    for (const Part& part : word.parts) {
        const Cells cells = value(part);
        if (part.kind == Part::Kind::character || part.place.quote != Quote::bare) {
            splitter.keep(cells);
            continue;
        }
        splitter.split(cells);
        if (!cells.empty() && cells[0].use != nullptr) {
            split = true;
            varies = varies || !cells[0].use->certain;
        }
    }
    Fields fields = splitter.finish();
    if (fields.empty() && word.has_quotes) {
        fields.emplace_back();
    }
    if (fields.size() == 1 && !varies) {
        fields[0].kind = Field::Kind::word;
        fields[0].place = word.place;
        fields[0].lead = word.lead;
        fields[0].split = false;
        fields[0].splits_variables = split;
        fields[0].several = spreads;
    }
    return fields;
}

Fields Expander::fields(std::span<const Word> words) {
    Fields fields;
    for (const Word& word : words) {
        arena_->spend(word.parts.size());
        std::ranges::move(word_fields(word), std::back_inserter(fields));
    }
    return fields;
}

} // namespace ztune::shell
