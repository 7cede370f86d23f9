#include "extract/prepared.hpp"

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

std::string longest(const Strings& words) {
    return words.empty() ? "" : std::ranges::max(words, {}, &std::string::size);
}

} // namespace

Prepared::Prepared(const std::string& regex)
    : pattern(compile_pattern(regex)), outline(outline_of(regex, pattern.group)),
      words(plain_words(regex)), longest_word(longest(words)),
      signs_of_miss({"nan", "inf", longest_word}) {
    std::ranges::transform(words, words.begin(), lower);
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
