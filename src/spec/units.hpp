#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ztune {

/// A unit of time, size, rate, power or energy, such as `ms`, `GiB`, `tokens/s` or `kW`, or a bare
/// factor such as `k`.
struct Unit {
    /// The values of `measure` and `per` for time and size. No word in a log can equal them.
    static constexpr std::string_view time = "<time>";
    static constexpr std::string_view size = "<size>";

    /// The unit as it was written.
    std::string text;
    /// What is measured, such as time, size, or a thing that is counted. It is empty for a bare
    /// factor.
    std::string measure;
    /// The divisor after the first slash, if there is one.
    std::string per;
    /// The further divisors, such as `/gpu`.
    std::string qualifier;
    /// The size of the unit in base units: seconds, bytes and single items.
    long double scale = 1;

    [[nodiscard]] bool is_time() const { return measure == time && per.empty(); }
    [[nodiscard]] bool is_factor() const { return measure.empty() && per.empty(); }
    /// Returns true for units such as `it/s`.
    [[nodiscard]] bool is_rate() const { return per == time; }
    /// Returns true for units such as `s/it`.
    [[nodiscard]] bool is_time_per_item() const { return measure == time && !per.empty(); }
    [[nodiscard]] bool is_speed() const { return is_rate() || is_time_per_item(); }
    /// Returns whether both units measure the same thing, so that a factor converts between them.
    [[nodiscard]] bool same_dimension(const Unit& other) const;
    [[nodiscard]] bool is_inverse_of(const Unit& other) const;
    /// Returns a text that two units share only if they are spellings of the same unit.
    [[nodiscard]] std::string fingerprint() const;
};

/// Returns nothing for a text that ztune does not know as a unit, such as `dB` or `%`.
std::optional<Unit> parse_unit(std::string_view text);

/// Returns the factor that a suffix such as `k` or `M` stands for, or 0 for any other letter.
double suffix_factor(char letter);

/// Returns the suffix letter for a word such as `k` or `million`, or 0 for any other word.
char suffix_for_word(std::string_view word);

/// Returns `s/it` for `it/s`, and the reverse. The result is empty unless the unit is a speed with
/// one slash.
std::string inverse_spelling(const Unit& unit);

/// Returns nothing if the units measure different things.
std::optional<double> convert_unit(double number, const Unit& from, const Unit& to);

/// Multiplies as in decimal arithmetic, so that 1.1 times 1000 is exactly 1100.
double scale_decimal(double number, long double factor);

} // namespace ztune
