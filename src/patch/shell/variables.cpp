#include "patch/shell/variables.hpp"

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

/// Returns a subset of the values, since twenty optional additions to a variable give a million.
/// Edits need only the shortest value, which shows what may be absent, and enough others to include
/// every character that the script writes.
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

} // namespace ztune::shell
