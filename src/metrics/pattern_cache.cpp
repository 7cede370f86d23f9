#include "metrics/pattern_cache.hpp"

#include "util/error.hpp"

#include <map>

namespace ztune {
namespace {

/// When the cache reaches this size, the patterns that no reader uses are dropped.
constexpr std::size_t max_cached_patterns = 64;

Strings literal_words(const std::string& regex) {
    static Regex token(R"(\\.|\[(?:\\.|[^\]])*\]|\{[^}]*\}|\(\?P?<\w+>|([A-Za-z][A-Za-z0-9]*))");
    Strings words;
    for (std::size_t at = 0; token.search(regex, at); at = token.group(0).value_or(Span{}).end) {
        if (const auto word = token.group(1)) {
            words.emplace_back(word->slice(regex));
        }
    }
    return words;
}

bool accepts_any_digits(std::string_view group) {
    if (contains(group, number_placeholder)) {
        return true;
    }
    try {
        Regex anchored("\\A" + std::string(group) + "\\z");
        return std::ranges::all_of(
            Strings{"7", "0.5", "1.0", "1234567.8901234"},
            [&](const std::string& number) { return anchored.search(number); });
    } catch (const Error&) {
        return false; // The group refers to another group.
    }
}

} // namespace

CachedPattern::CachedPattern(const std::string& regex)
    : pattern(compile_pattern(regex)), prefilter(build_prefilter(pattern.text, pattern.group)),
      words(literal_words(regex)), word_finder(words.empty() ? Strings{""} : words),
      prefix_finder({prefilter.before}),
      accepts_any_number(accepts_any_digits(pattern.context.source.slice(regex))) {
    ends_with_any_number = accepts_any_number && pattern.context.source.end == regex.size();
    std::ranges::transform(words, words.begin(), lower);
    if (pattern.unit && !pattern.context.label.empty()) {
        literal_unit = (pattern.context.word_is_spaced ? " " : "") + pattern.unit->text;
    }

    // Remove the optimizations that would hide part of a value from the matcher.
    if (pattern.context.before == AdjacentText::anything) {
        prefilter.simple.reset();
    }
    // A line that has the label but a different unit must not be filtered out.
    if (!literal_unit.empty()) {
        std::erase_if(prefilter.literals,
                      [](const RequiredLiterals& literals) { return literals.follows_number; });
    }
    if (prefilter.literals.empty()) {
        prefilter.literals.push_back({LiteralFinder({""}), {}});
    }
}

std::shared_ptr<CachedPattern> CachedPattern::get(const std::string& regex) {
    static std::map<std::string, std::shared_ptr<CachedPattern>> cache;
    if (const auto found = cache.find(regex); found != cache.end()) {
        return found->second;
    }
    if (cache.size() >= max_cached_patterns) {
        std::erase_if(cache, [](const auto& entry) { return entry.second.use_count() == 1; });
    }
    return cache.emplace(regex, std::make_shared<CachedPattern>(regex)).first->second;
}

} // namespace ztune
