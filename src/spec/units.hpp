#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ztune {

/// A unit of time, size, rate, power or energy, such as `ms`, `GiB`, `tokens/s` or `kW`, or a bare
/// factor such as `k`.
struct Unit {
    /// The names that `measure` and `per` have for time and size. No word of a log can be one.
    static constexpr std::string_view time = "<time>";
    static constexpr std::string_view size = "<size>";

    /// As it was written.
    std::string text;
    /// What is measured, such as time, size, or a thing that is counted. It is empty for a bare
    /// factor.
    std::string measure;
    /// What stands after the first slash, if anything.
    std::string per;
    /// The further divisors, such as `/gpu`.
    std::string qualifier;
    /// The unit's size in seconds, bytes and single things.
    long double scale = 1;

    [[nodiscard]] bool is_time() const { return measure == time && per.empty(); }
    [[nodiscard]] bool is_factor() const { return measure.empty() && per.empty(); }
    /// Such as `it/s`.
    [[nodiscard]] bool is_rate() const { return per == time; }
    /// Such as `s/it`.
    [[nodiscard]] bool is_time_per_item() const { return measure == time && !per.empty(); }
    [[nodiscard]] bool is_speed() const { return is_rate() || is_time_per_item(); }
    /// Whether both measure the same, so that a factor converts between them.
    [[nodiscard]] bool same_dimension(const Unit& other) const;
    [[nodiscard]] bool is_inverse_of(const Unit& other) const;
    /// A text that is equal for two units only if they are two spellings of one.
    [[nodiscard]] std::string fingerprint() const;
};

/// Returns nothing for a text that ztune does not know as a unit, such as `dB` or `%`.
std::optional<Unit> parse_unit(std::string_view text);

/// What a letter such as `k` or `M` after a number multiplies it by, or 0 for any other letter.
double suffix_factor(char letter);

/// The letter for a factor such as `k` or `million`, or 0 for any other word.
char suffix_for_word(std::string_view word);

/// `s/it` for `it/s`, and the reverse. It is empty for a unit that is no speed with one slash.
std::string inverse_spelling(const Unit& unit);

/// Returns nothing if the units measure different things.
std::optional<double> convert_unit(double number, const Unit& from, const Unit& to);

/// Multiplies as in decimal arithmetic, so that 1.1 times 1000 is exactly 1100.
double scale_decimal(double number, long double factor);

} // namespace ztune
