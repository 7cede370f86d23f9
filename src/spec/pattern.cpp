#include "spec/pattern.hpp"

#include "util/error.hpp"
#include "util/strings.hpp"

namespace ztune {
namespace {

constexpr std::string_view number_regex =
    R"((?<![0-9][eE])(?<![0-9][eE][-+])[-+]?(?:(?<![0-9])(?<![0-9]\.)(?:)"
    R"([1-9][0-9]{0,2}(?:,[0-9]{3})+(?!,?[0-9])(?:\.[0-9]*)?)" // 1,234.5
    R"(|[0-9]+,[0-9]++(?![.,][0-9]))"                          // 0,93
    R"(|[0-9]+(?:\.[0-9]*)?|\.[0-9]+)"
    R"()(?:[eE][-+]?[0-9]+)?(?![0-9]))"
    R"(|(?<![A-Za-z])(?i:nan|infinity|inf)(?![A-Za-z])))";

Regex expand_and_compile(const std::string& text) {
    std::string expanded;
    for (std::size_t at = 0; at < text.size();) {
        if (std::string_view(text).substr(at).starts_with(number_placeholder)) {
            expanded += fmt::format("({})", number_regex);
            at += number_placeholder.size();
        } else {
            const std::size_t length = text[at] == '\\' ? 2 : 1;
            expanded += text.substr(at, length);
            at += length;
        }
    }
    return Regex(expanded);
}

void choose_groups(CompiledPattern& pattern) {
    const auto step = pattern.regex.group_named("step");
    if (const auto named = pattern.regex.group_named("value")) {
        pattern.group = *named;
    } else if (step == 1) {
        // A regex whose only group is called `step` takes its number from it.
        const std::size_t next = group_after(pattern.text, 1);
        pattern.group = next <= pattern.regex.group_count() ? next : 1;
    }
    pattern.step_group = step == pattern.group ? std::nullopt : step;
}

/// Returns a regex for the units that a progress bar switches to as its speed changes: `s/it` for
/// `it/s`, and `s/step` for `ms/step`. The result is empty for other units.
std::string alternative_unit_regex(const Unit& unit, bool spaced) {
    const std::string inverse = inverse_spelling(unit);
    if (inverse.empty()) {
        return "";
    }
    const bool is_rate = unit.is_rate();
    const Strings words = split(is_rate ? unit.text : inverse, "/");
    Strings spellings;
    if (!is_rate && in_word_list(words[1], "ns us \u00B5s ms s")) {
        spellings.push_back("[nu\u00B5m]?s/" + words[0]);
    }
    // A log that puts a space before its units may print a speed both ways on one line.
    if (words[1] == "s" && !spaced) {
        spellings.push_back(inverse);
    }
    return join(spellings, "|");
}

} // namespace

CompiledPattern compile_pattern(const std::string& text) {
    CompiledPattern pattern{expand_and_compile(text), text, 1, {}, false, {}, {}};
    if (pattern.regex.group_count() == 0) {
        fail("it has no group for the number; put {} where the number appears", number_placeholder);
    }
    choose_groups(pattern);
    pattern.context = number_context(text, pattern.group);
    pattern.ignores_placeholder =
        !pattern.regex.group_named("value") && pattern.context.precedes_placeholder;
    if (auto unit = parse_unit(pattern.context.word); unit && !unit->is_factor()) {
        pattern.unit = std::move(unit);
    }
    const std::string others =
        pattern.unit ? alternative_unit_regex(*pattern.unit, pattern.context.word_is_spaced) : "";
    if (!others.empty()) {
        const Span word = pattern.context.word_source;
        pattern.text.replace(word.begin, word.end - word.begin,
                             fmt::format("(?:{}|{})", word.slice(text), others));
        pattern.regex = expand_and_compile(pattern.text);
        pattern.context.after = AdjacentText::other;
    }
    return pattern;
}

void check_regex(const std::string& text, const std::string& key) {
    if (compile_pattern(text).ignores_placeholder) {
        fail("{} has a group before {{number}}, so it is unclear which is the reading. Name the "
             "reading's group, as in (?<value>{{number}}), or write the other as (?:...). To match "
             "a literal parenthesis, write \\(",
             key);
    }
    if (contains_any(text, "\a\b\f\v\x1b")) {
        fail("{} holds a control character. In \"double quotes\" YAML reads \\b as a backspace, so "
             "write a regex in 'single quotes'. To match such a character, write it as \\x08",
             key);
    }
}

} // namespace ztune
