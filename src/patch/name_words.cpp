#include "patch/name_words.hpp"

namespace ztune {

Strings split_name(std::string_view name) {
    const auto is_lower = [&](std::size_t at) {
        return at < name.size() && name[at] >= 'a' && name[at] <= 'z';
    };
    std::string spaced;
    for (std::size_t at = 0; at < name.size(); ++at) {
        // A capital starts a word only between small letters, so that `mAP` stays whole.
        if (at > 0 && is_lower(at - 1) && is_letter(name[at]) && !is_lower(at) &&
            is_lower(at + 1)) {
            spaced += ' ';
        }
        spaced += is_letter(name[at]) || is_digit(name[at]) ? name[at] : ' ';
    }
    return split(lower(spaced), " ");
}

bool any_in_word_list(const Strings& words, std::string_view list) {
    return std::ranges::any_of(words,
                               [&](const std::string& word) { return in_word_list(word, list); });
}

} // namespace ztune
