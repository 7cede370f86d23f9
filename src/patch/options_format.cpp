// Formats the values of a rule for the program that reads them.
#include "patch/options.hpp"
#include "util/error.hpp"
#include "util/unicode.hpp"

namespace ztune {

Strings OptionEditor::format_values(const OptionSetting& setting, std::string_view old) const {
    const bool key = is_key_option(setting.option);
    // If Hydra would reject the old value, the program does not use Hydra.
    const bool hydra =
        key && parsers_.hydra && (contains(old, {&shell::unknown_text, 1}) || is_hydra_value(old));
    Strings texts;
    for (const Value& value : setting.values) {
        if (hydra) {
            texts.push_back(setting.is_list ? format_hydra_item(value)
                                            : format_hydra_value(value.text()));
        } else {
            texts.push_back(key ? value.text() : without_negative_exponent(value.text()));
        }
    }
    if (setting.is_list_value && old.starts_with('[') && !hydra) {
        return {Value::from_list(setting.values).text()};
    }
    if (setting.is_list_value && contains(old, ",") && !old.starts_with('[') && !hydra) {
        return {old.starts_with('(') ? "(" + join(texts, ",") + ")" : join(texts, ",")};
    }
    return key && setting.is_list ? Strings{"[" + join(texts, ",") + "]"} : texts;
}

bool OptionEditor::must_attach(const OptionSetting& setting, const Strings& texts) const {
    const auto dashed = std::ranges::find_if(texts, looks_like_option);
    if (!parsers_.argparse || is_key_option(setting.option) || dashed == texts.end() ||
        (setting.is_list && !setting.is_list_value)) {
        return false;
    }
    if (texts.size() > 1) {
        fail("the program would read '{}' as an option, and not as one of the values of {}; pass "
             "the list in patch.env, or as one string",
             excerpt(*dashed), setting.option);
    }
    return true;
}

Strings OptionEditor::new_words(const OptionSetting& setting) const {
    Strings words = format_values(setting);
    if (words.empty() && !setting.is_list_value) {
        return {};
    }
    if (is_key_option(setting.option) || must_attach(setting, words)) {
        return {setting.option + "=" + words[0]};
    }
    if (setting.is_switch()) {
        return setting.values[0].truthy() ? Strings{setting.option} : Strings{};
    }
    words.insert(words.begin(), setting.option);
    return words;
}

} // namespace ztune
