#include "spec/units.hpp"

#include "util/numbers.hpp"
#include "util/strings.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

namespace ztune {
namespace {

/// One side of a unit's slash.
struct UnitPart {
    std::string measure;
    long double scale = 1;
};

struct TimeUnit {
    /// The spellings in lower case. Letter case only matters for spellings of one letter.
    std::string_view spellings;
    long double seconds;
};

constexpr std::array<TimeUnit, 7> time_units{{
    {"ns nsec nsecs nanosecond nanoseconds", 1e-9L},
    {"us \u00B5s \u03BCs usec usecs \u00B5sec \u03BCsec microsecond microseconds", 1e-6L},
    {"ms msec msecs millis millisecond milliseconds", 1e-3L},
    {"s sec secs second seconds", 1},
    {"m min mins minute minutes", 60},
    {"h hr hrs hour hours", 3600},
    {"d day days", 86400},
}};

struct SiUnit {
    std::string_view spellings;
    std::string_view measure;
    long double scale;
};

constexpr std::string_view power_measure = "<power>";
constexpr std::string_view energy_measure = "<energy>";

/// Each of these units may have a prefix from `m` to `P`.
constexpr std::array<SiUnit, 3> si_units{{
    {"W watt watts Watt Watts", power_measure, 1},
    {"J joule joules Joule Joules", energy_measure, 1},
    {"Wh", energy_measure, 3600},
}};

constexpr std::array<std::pair<std::string_view, std::string_view>, 9> prefix_words{{
    {"milli", "m"},
    {"kilo", "k"},
    {"mega", "M"},
    {"giga", "G"},
    {"tera", "T"},
    {"kibi", "Ki"},
    {"mebi", "Mi"},
    {"gibi", "Gi"},
    {"tebi", "Ti"},
}};

/// The words in each row count the same thing.
constexpr std::array<std::string_view, 6> item_synonyms{
    "step it iter iteration batch batche update",
    "sample example ex img image im frame",
    "token tok",
    "request req query querie",
    "flop",
    "op"};

/// Rates that are written without a slash.
constexpr std::array<std::pair<std::string_view, std::string_view>, 9> rate_abbreviations{{
    {"fps", "frames/s"},
    {"qps", "queries/s"},
    {"rps", "requests/s"},
    {"tps", "tokens/s"},
    {"wps", "words/s"},
    {"hz", "/s"},
    {"khz", "k/s"},
    {"mhz", "M/s"},
    {"ghz", "G/s"},
}};

/// Factors that are written as words, and the suffix that each stands for.
constexpr std::array<std::pair<std::string_view, char>, 4> factor_words{
    {{"thousand", 'k'}, {"million", 'M'}, {"billion", 'B'}, {"trillion", 'T'}}};

/// Returns the power of 1000 or 1024 that a prefix such as `M` stands for, or 0.
int prefix_power(char prefix) {
    return static_cast<int>(std::string_view("KMGTP").find(upper({&prefix, 1})) + 1);
}

std::optional<UnitPart> parse_time_part(std::string_view word) {
    const std::string spelling = word.size() > 1 ? lower(word) : std::string(word);
    for (const TimeUnit& unit : time_units) {
        if (in_word_list(spelling, unit.spellings)) {
            return UnitPart{std::string(Unit::time), unit.seconds};
        }
    }
    return std::nullopt;
}

/// `MB` is 1000 × 1000 bytes, and `MiB` is 1024 × 1024. `Mb` means bits only in a rate.
std::optional<UnitPart> parse_size_part(std::string_view word, bool in_rate) {
    const int power = word.size() > 1 ? prefix_power(word[0]) : 0;
    const bool capital = word[0] >= 'A' && word[0] <= 'Z';
    std::string_view rest = word.substr(power > 0 ? 1 : 0);
    const bool binary = power > 0 && is_any(rest[0], "iI");
    rest.remove_prefix(binary ? 1 : 0);
    const bool bits = (power > 0 || in_rate) && in_word_list(lower(rest), "bit bits");
    const bool bytes = rest == "B" || in_word_list(lower(rest), "byte bytes") ||
                       (power > 0 && rest == "b") || (binary && capital && rest.empty());
    if (!bits && !bytes) {
        return std::nullopt;
    }
    const bool in_bits = bits || (in_rate && capital && rest == "b");
    return UnitPart{std::string(Unit::size),
                    std::pow(binary ? 1024.0L : 1000.0L, power) / (in_bits ? 8 : 1)};
}

std::optional<UnitPart> parse_si_part(std::string_view word) {
    for (const SiUnit& unit : si_units) {
        const int power = word[0] == 'm' ? -1 : prefix_power(word[0]);
        if (word.size() > 1 && power != 0 && in_word_list(word.substr(1), unit.spellings)) {
            return UnitPart{std::string(unit.measure), unit.scale * std::pow(1000.0L, power)};
        }
        if (in_word_list(word, unit.spellings)) {
            return UnitPart{std::string(unit.measure), unit.scale};
        }
    }
    return std::nullopt;
}

/// Shortens a prefix, so that `megabytes` becomes `Mbytes`.
std::string with_short_prefix(std::string_view word) {
    for (const auto& [prefix, symbol] : prefix_words) {
        if (word.size() > prefix.size() && lower(word).starts_with(prefix)) {
            return std::string(symbol).append(word.substr(prefix.size()));
        }
    }
    return std::string(word);
}

std::string singular(std::string_view word) {
    std::string noun = lower(word);
    noun.resize(noun.size() - (noun.size() > 2 && noun.ends_with('s') ? 1 : 0));
    return noun;
}

/// Returns the first word in this word's row of `item_synonyms`, or an empty string.
std::string canonical_item(std::string_view word) {
    for (const std::string_view row : item_synonyms) {
        if (!word.empty() && in_word_list(singular(word), row)) {
            return std::string(row.substr(0, row.find(' ')));
        }
    }
    return "";
}

UnitPart parse_item_part(std::string_view word) {
    if (const std::string item = canonical_item(word); !item.empty()) {
        return {item};
    }
    const std::string item = canonical_item(word.substr(1));
    if (prefix_power(word[0]) > 0 && word[0] != 'm' && !item.empty()) {
        return {item, std::pow(1000.0L, prefix_power(word[0]))};
    }
    return {singular(word)};
}

UnitPart parse_unit_part(std::string_view word, bool in_rate) {
    if (word.empty()) {
        return {};
    }
    if (const auto time = parse_time_part(word)) {
        return *time;
    }
    const std::string shortened = with_short_prefix(word);
    if (const auto size = parse_size_part(shortened, in_rate)) {
        return *size;
    }
    if (const auto si = parse_si_part(shortened)) {
        return *si;
    }
    if (const char suffix = suffix_for_word(word); suffix != 0) {
        return {"", static_cast<long double>(suffix_factor(suffix))};
    }
    return parse_item_part(word);
}

/// Rewrites rates such as `fps`, `Gbps`, `TFLOPS` and `tokens per second` with a slash.
std::string expand_rate(std::string_view text) {
    const std::string_view first = text.substr(0, text.find('/'));
    const std::string rest(text.substr(first.size()));
    const std::string word = lower(first);
    for (const auto& [abbreviation, rate] : rate_abbreviations) {
        if (word == abbreviation) {
            return std::string(rate) + rest;
        }
    }
    if (word.ends_with("bps") && word.size() <= 4) {
        const bool bytes = first.ends_with("Bps");
        return fmt::format("{}{}/s{}", first.substr(0, first.size() - 3), bytes ? "B" : "bit",
                           rest);
    }
    const bool is_operations =
        (word.ends_with("flops") && word.size() <= 6) || in_word_list(first, "MOPS GOPS TOPS");
    if (is_operations && !in_word_list(rest, "/s /sec")) {
        return fmt::format("{}/s{}", first, rest);
    }
    return replace_all(replace_all(text, " per ", "/"), " / ", "/");
}

} // namespace

bool Unit::same_dimension(const Unit& other) const {
    return measure == other.measure && per == other.per && qualifier == other.qualifier;
}

bool Unit::is_inverse_of(const Unit& other) const {
    return is_speed() && other.is_speed() && measure == other.per && per == other.measure &&
           qualifier == other.qualifier;
}

std::string Unit::fingerprint() const {
    return fmt::format("{:.12g} {}/{}{}", static_cast<double>(scale), measure, per, qualifier);
}

double suffix_factor(char letter) {
    if (letter == 'B') {
        return 1e9;
    }
    return is_any(letter, "kKMGT") ? std::pow(1000.0, prefix_power(letter)) : 0;
}

char suffix_for_word(std::string_view word) {
    for (const auto& [name, suffix] : factor_words) {
        if (singular(word) == name) {
            return suffix;
        }
    }
    return word.size() == 1 && suffix_factor(word[0]) > 0 ? word[0] : '\0';
}

std::optional<Unit> parse_unit(std::string_view text) {
    const std::string spelled = expand_rate(text);
    Strings words = split(spelled, "/");
    if (words.empty() || contains(spelled, " ")) {
        return std::nullopt;
    }
    if (spelled.starts_with('/')) {
        words.insert(words.begin(), "");
    }
    const UnitPart per = words.size() > 1 ? parse_unit_part(words[1], false) : UnitPart{};
    const UnitPart measure = parse_unit_part(words[0], per.measure == Unit::time);
    Unit unit{std::string(text), measure.measure, per.measure, "", measure.scale / per.scale};
    for (std::size_t i = 2; i < words.size(); ++i) {
        unit.qualifier += "/" + singular(words[i]);
    }
    const bool physical =
        one_of(unit.measure, {Unit::time, Unit::size, power_measure, energy_measure});
    // `m/s`, `min/max` and `w/h` only look like units.
    const bool only_looks_like_unit =
        (words.size() > 1 && unit.measure == unit.per) ||
        (!unit.per.empty() && in_word_list(unit.per, "max avg mean")) || unit.measure.size() == 1;
    const bool known = physical || unit.is_rate() || (unit.is_factor() && words.size() == 1);
    return known && !only_looks_like_unit ? std::optional(unit) : std::nullopt;
}

std::string inverse_spelling(const Unit& unit) {
    const Strings words = split(unit.text, "/");
    if (!unit.is_speed() || words.size() != 2) {
        return "";
    }
    const std::string inverse = words[1] + "/" + words[0];
    const auto parsed = parse_unit(inverse);
    return parsed && parsed->is_inverse_of(unit) ? inverse : "";
}

double scale_decimal(double number, long double factor) {
    constexpr int exact_digits = 15;
    const auto product = static_cast<double>(static_cast<long double>(number) * factor);
    return factor == 1 ? number : round_to_digits(product, exact_digits);
}

std::optional<double> convert_unit(double number, const Unit& from, const Unit& to) {
    if (from.same_dimension(to)) {
        return scale_decimal(number, from.scale / to.scale);
    }
    if (from.is_inverse_of(to)) {
        return scale_decimal(1 / number, 1 / (from.scale * to.scale));
    }
    return std::nullopt;
}

} // namespace ztune
