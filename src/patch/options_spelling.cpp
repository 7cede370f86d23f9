// Spells the values of a rule for the program that reads them.
#include "patch/options.hpp"
#include "util/error.hpp"
#include "util/unicode.hpp"

namespace ztune {

Strings OptionEditor::texts_of(const Setting& setting, std::string_view old) const {
    const bool key = setting.is_key();
    // A program that accepts an old value which Hydra would reject is not Hydra.
    const bool hydra =
        key && readers_.hydra && (contains(old, {&shell::unknown_text, 1}) || is_hydra_value(old));
    Strings texts;
    for (const Value& value : setting.values) {
        if (hydra) {
            texts.push_back(setting.list ? hydra_item(value) : hydra_text(value.text()));
        } else {
            texts.push_back(key ? value.text() : without_negative_exponent(value.text()));
        }
    }
    if (setting.list_value && old.starts_with('[') && !hydra) {
        return {Value::of_list(setting.values).text()};
    }
    if (setting.list_value && contains(old, ",") && !old.starts_with('[') && !hydra) {
        return {old.starts_with('(') ? "(" + join(texts, ",") + ")" : join(texts, ",")};
    }
    return key && setting.list ? Strings{"[" + join(texts, ",") + "]"} : texts;
}

bool OptionEditor::must_attach(const Setting& setting, const Strings& texts) const {
    const auto dashed = std::ranges::find_if(texts, looks_like_option);
    if (!readers_.argparse || setting.is_key() || dashed == texts.end() ||
        (setting.list && !setting.list_value)) {
        return false;
    }
    if (texts.size() > 1) {
        fail("the program would take '{}' for an option, and not for one of the values of {}; pass "
             "the list in patch.env, or as one text",
             excerpt(*dashed), setting.option);
    }
    return true;
}

Strings OptionEditor::new_words(const Setting& setting) const {
    Strings words = texts_of(setting);
    if (words.empty() && !setting.list_value) {
        return {};
    }
    if (setting.is_key() || must_attach(setting, words)) {
        return {setting.option + "=" + words[0]};
    }
    if (setting.is_switch()) {
        return setting.values[0].truthy() ? Strings{setting.option} : Strings{};
    }
    words.insert(words.begin(), setting.option);
    return words;
}

} // namespace ztune
