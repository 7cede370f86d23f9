#include "extract/prepared.hpp"

#include "util/error.hpp"

#include <map>

namespace ztune {
namespace {

/// With more than this many, those that no reader uses are dropped.
constexpr std::size_t most_kept = 64;

Strings plain_words(const std::string& regex) {
    static Regex token(R"(\\.|\[(?:\\.|[^\]])*\]|\{[^}]*\}|\(\?P?<\w+>|([A-Za-z][A-Za-z0-9]*))");
    Strings words;
    for (std::size_t at = 0; token.search(regex, at); at = token.group(0).value_or(Span{}).end) {
        if (const auto word = token.group(1)) {
            words.emplace_back(word->of(regex));
        }
    }
    return words;
}

bool takes_any_digits(std::string_view group) {
    if (contains(group, number_placeholder)) {
        return true;
    }
    try {
        Regex whole("\\A" + std::string(group) + "\\z");
        return std::ranges::all_of(Strings{"7", "0.5", "1.0", "1234567.8901234"},
                                   [&](const std::string& number) { return whole.search(number); });
    } catch (const Error&) {
        return false; // It refers to another group.
    }
}

/// Leaves out the shortcuts that would hide a part of a value from the matcher.
void keep_sound_shortcuts(const Prepared& prepared, Outline& outline) {
    if (prepared.pattern.place.before == Neighbour::anything) {
        outline.frame.reset();
    }
    // A line with the label and another unit must be seen too.
    if (!prepared.spelled_unit.empty()) {
        std::erase_if(outline.clues, [](const Clue& clue) { return clue.follows_number; });
    }
    if (outline.clues.empty()) {
        outline.clues.push_back({Finder({""}), {}});
    }
}

} // namespace

Prepared::Prepared(const std::string& regex)
    : pattern(compile_pattern(regex)), outline(outline_of(pattern.text, pattern.group)),
      words(plain_words(regex)), any_word(words.empty() ? Strings{""} : words),
      text_before({outline.before}),
      takes_any_number(takes_any_digits(pattern.place.source.of(regex))) {
    takes_any_digit = takes_any_number && pattern.place.source.end == regex.size();
    std::ranges::transform(words, words.begin(), lower);
    if (pattern.unit && !pattern.place.label.empty()) {
        spelled_unit = (pattern.place.word_is_spaced ? " " : "") + pattern.unit->text;
    }
    keep_sound_shortcuts(*this, outline);
}

std::shared_ptr<Prepared> Prepared::of(const std::string& regex) {
    static std::map<std::string, std::shared_ptr<Prepared>> known;
    if (const auto found = known.find(regex); found != known.end()) {
        return found->second;
    }
    if (known.size() >= most_kept) {
        std::erase_if(known, [](const auto& entry) { return entry.second.use_count() == 1; });
    }
    return known.emplace(regex, std::make_shared<Prepared>(regex)).first->second;
}

} // namespace ztune
