#include "patch/shell/expand.hpp"

#include "util/numbers.hpp"

#include <utility>

namespace ztune::shell {
namespace {

using OriginSet = std::set<std::pair<const SourceText*, std::size_t>>;

/// Returns where the value's characters were written.
OriginSet char_origins(const VariableValue& value) {
    OriginSet origins;
    const auto add = [&](const SourceChars& chars) {
        for (const SourceChar& ch : chars) {
            origins.emplace(ch.range.source, ch.range.begin);
        }
    };
    add(value.chars);
    std::ranges::for_each(value.items, add, &Field::chars);
    if (value.kind == VariableValue::Kind::unknown) {
        origins.emplace(nullptr, 1);
    }
    return origins;
}

/// Returns a subset of the values, since twenty optional additions to a variable give a million
/// combinations. Edits need only the shortest value, which shows what may be absent, and enough
/// others to include every character that the script writes.
std::vector<VariableValue> covering_values(const std::vector<VariableValue>& values) {
    std::vector<std::pair<OriginSet, const VariableValue*>> ranked;
    ranked.reserve(values.size());
    for (const VariableValue& value : values) {
        ranked.emplace_back(char_origins(value), &value);
    }
    std::ranges::stable_sort(ranked, std::greater{},
                             [](const auto& entry) { return entry.first.size(); });
    std::ranges::rotate(ranked, ranked.end() - 1);

    constexpr std::size_t always_kept = 4;
    std::vector<VariableValue> kept;
    std::set<OriginSet> seen;
    OriginSet covered;
    for (const auto& [origins, value] : ranked) {
        const std::size_t before = covered.size();
        covered.insert(origins.begin(), origins.end());
        if (covered.size() > before || (kept.size() < always_kept && !seen.contains(origins))) {
            kept.push_back(*value);
            seen.insert(origins);
        }
    }
    return kept;
}

bool is_blank(const SourceChar& ch) {
    return ch.c == ' ' || ch.c == '\t' || ch.c == '\n';
}

void append(SourceChars& to, const SourceChars& more) {
    to.insert(to.end(), more.begin(), more.end());
}

/// Collects the fields that word splitting produces.
class WordSplitter {
public:
    void keep(const SourceChars& chars) { append(current_, chars); }

    void split(const SourceChars& chars) {
        for (const SourceChar& ch : chars) {
            if (is_blank(ch)) {
                flush();
            } else {
                current_.push_back(ch);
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
            piece.chars = std::exchange(current_, {});
            piece.text = text_of(piece.chars);
            piece.word_split = true;
        }
    }

    SourceChars current_;
    Fields pieces_;
};

std::string storage_name(const std::string& name) {
    return is_digits(name) && name != "0" ? "@" : name;
}

} // namespace

PossibleValues Variables::get(const std::string& name) const {
    static const PossibleValues unknown = std::make_shared<const std::vector<VariableValue>>(1);
    const auto found = values_.find(name);
    return found == values_.end() ? unknown : found->second;
}

void Variables::set(const std::string& name, std::vector<VariableValue> values) {
    values_[name] = std::make_shared<const std::vector<VariableValue>>(
        values.size() > 1 ? covering_values(values) : std::move(values));
    if (export_all_) {
        mark_exported(name);
    }
}

void Variables::set_arguments(Fields arguments) {
    for (Field& argument : arguments) {
        argument.positional = true;
    }
    set("@", {{VariableValue::Kind::array, {}, std::move(arguments)}});
}

Variables Variables::inherited() const {
    Variables child;
    child.exported_ = exported_;
    for (const std::string& name : exported_) {
        child.values_[name] = get(name);
    }
    return child;
}

void Variables::merge(const Variables& other) {
    for (const auto& [name, values] : other.values_) {
        values_.try_emplace(name, get(name));
    }
    for (auto& [name, values] : values_) {
        if (const PossibleValues theirs = other.get(name); theirs != values) {
            std::vector<VariableValue> both = *values;
            both.insert(both.end(), theirs->begin(), theirs->end());
            values = std::make_shared<const std::vector<VariableValue>>(covering_values(both));
        }
    }
    exported_.insert(other.exported_.begin(), other.exported_.end());
}

SourceChars join_fields(std::span<const Field> fields) {
    SourceChars chars;
    for (const Field& field : fields) {
        if (&field != fields.data()) {
            chars.push_back({' ', {}, nullptr});
        }
        append(chars, field.chars);
    }
    return chars;
}

SourceChars record_use(SourceChars chars, const SourceRange& range, const PossibleValues& possible,
                       Arena& arena) {
    arena.charge(chars.size());
    const bool single_valued = possible->size() == 1;
    const bool extensible =
        single_valued || std::ranges::none_of(*possible, [](const VariableValue& value) {
            return contains_any(text_of(value.chars), "|&;<>#\n");
        });
    const std::size_t id = arena.uses.size();
    const VariableUse* use = nullptr;
    for (SourceChar& ch : chars) {
        if (use == nullptr || use->inner != ch.use) {
            use = &arena.uses.emplace_back(
                VariableUse{id, range, chars.size(), single_valued, extensible, ch.use});
        }
        ch.use = use;
    }
    return chars;
}

VariableValue Expander::lookup(const std::string& name) {
    const std::string stored_name = storage_name(name);
    const PossibleValues possible = variables_->get(stored_name);
    more_ = more_ || variant_ + 1 < possible->size();
    const VariableValue& chosen = (*possible)[std::min(variant_, possible->size() - 1)];
    if (stored_name == name || chosen.kind != VariableValue::Kind::array) {
        return chosen;
    }
    if (std::ranges::any_of(chosen.items, &Field::variadic)) {
        return {};
    }
    const auto index = static_cast<std::size_t>(parse_integer(name).value_or(0) - 1);
    return {VariableValue::Kind::text,
            index < chosen.items.size() ? chosen.items[index].chars : SourceChars{},
            {}};
}

VariableValue Expander::lookup(const WordPart& part) {
    if (part.heredoc) {
        SourceChars chars = text(part.heredoc->parts);
        while (!chars.empty() && chars.back().c == '\n') {
            chars.pop_back();
        }
        return {VariableValue::Kind::text, std::move(chars), {}};
    }
    VariableValue found =
        part.kind == WordPart::Kind::unknown ? VariableValue{} : lookup(part.name);
    const auto skipped = static_cast<std::ptrdiff_t>(std::min(part.skipped, found.items.size()));
    found.items.erase(found.items.begin(), found.items.begin() + skipped);
    if (part.if_set && part.fallback) {
        // An unknown variable counts as set in the first variant, and as unset in the others.
        const bool maybe = found.kind == VariableValue::Kind::unknown && variant_ == 0;
        more_ = more_ || maybe;
        const bool set = maybe || !found.chars.empty() || !found.items.empty();
        return {VariableValue::Kind::text, set ? text(*part.fallback) : SourceChars{}, {}};
    }
    return found;
}

SourceChars Expander::value(const WordPart& part) {
    if (part.kind == WordPart::Kind::character) {
        return {{part.c, part.range, nullptr}};
    }
    const VariableValue found = lookup(part);
    SourceChars chars = found.chars;
    if (part.kind == WordPart::Kind::items) {
        append(chars, join_fields(found.items));
    } else if (!found.items.empty()) {
        chars = found.items[0].chars;
    }
    if (chars.empty() && part.fallback && !part.if_set) {
        chars = text(*part.fallback);
    } else if (found.kind == VariableValue::Kind::unknown) {
        return {{unknown_text, part.range, nullptr}};
    }
    return record_use(std::move(chars), part.range, variables_->get(storage_name(part.name)),
                      *arena_);
}

SourceChars Expander::text(std::span<const WordPart> parts) {
    SourceChars chars;
    for (const WordPart& part : parts) {
        append(chars, value(part));
    }
    return chars;
}

Fields Expander::item_fields(const Word& word, const VariableValue& array) {
    Fields fields;
    for (Field item : array.items) {
        arena_->charge(item.chars.size());
        const bool split = word.parts[0].range.quote == Quote::bare;
        item.word_split = item.word_split || split;
        if (split && (item.chars.empty() || std::ranges::any_of(item.chars, is_blank))) {
            WordSplitter splitter;
            splitter.split(item.chars);
            std::ranges::move(splitter.finish(), std::back_inserter(fields));
        } else {
            fields.push_back(std::move(item));
        }
    }
    return fields;
}

Fields Expander::word_fields(const Word& word) {
    const bool spreads = word.parts.size() == 1 && word.parts[0].kind == WordPart::Kind::items &&
                         (!word.parts[0].joined || word.parts[0].range.quote == Quote::bare);
    const VariableValue array = spreads ? lookup(word.parts[0]) : VariableValue{};
    if (array.kind == VariableValue::Kind::array) {
        return item_fields(word, array);
    }
    WordSplitter splitter;
    bool split = false;
    bool varies = false;
    for (const WordPart& part : word.parts) {
        const SourceChars chars = value(part);
        if (part.kind == WordPart::Kind::character || part.range.quote != Quote::bare) {
            splitter.keep(chars);
            continue;
        }
        splitter.split(chars);
        if (!chars.empty() && chars[0].use != nullptr) {
            split = true;
            varies = varies || !chars[0].use->single_valued;
        }
    }
    Fields fields = splitter.finish();
    if (fields.empty() && word.has_quotes) {
        fields.emplace_back();
    }
    if (fields.size() == 1 && !varies) {
        fields[0].kind = Field::Kind::word;
        fields[0].range = word.range;
        fields[0].blanks_begin = word.blanks_begin;
        fields[0].word_split = false;
        fields[0].splits_variables = split;
        fields[0].variadic = spreads;
    }
    return fields;
}

Fields Expander::fields(std::span<const Word> words) {
    Fields fields;
    for (const Word& word : words) {
        arena_->charge(word.parts.size());
        std::ranges::move(word_fields(word), std::back_inserter(fields));
    }
    return fields;
}

} // namespace ztune::shell
