#pragma once

#include "spec/spec.hpp"

// Formatting of measured values, and of the change from one value to another.

namespace ztune {

constexpr int display_digits = 7;

/// Formats a measured value for people to read. A missing value is `-`.
std::string format_value(const std::optional<double>& value, int digits = display_digits);
/// Returns, for example, `41.2 ms`.
std::string format_with_unit(const std::optional<double>& value, const std::string& unit,
                             int digits = display_digits);
/// Returns `latency 41.2 ms`, or only `41.2 ms` if the objective has the default name.
std::string with_objective_name(const Objective& objective, const std::string& value);
bool has_custom_name(const Objective& objective);
/// Returns, for example, `latency (ms)`.
std::string column_title(const std::string& name, const std::string& unit);

/// Returns how many significant digits are needed for different numbers to look different.
int distinguishing_digits(std::vector<double> numbers);
/// Returns the values that a reader will compare: those of the baseline and the few best trials.
std::vector<double> leading_values(const Spec& spec, const std::vector<const Trial*>& trials);

/// Returns, for example, `30.1%`. It uses more decimals if one decimal would round to 0% or 100%.
std::string format_percent(double share);

/// The change from the baseline's value to another value. It is normally written as a percentage.
/// It is a multiple if the value at least doubled, and a difference if the signs differ.
class ValueChange {
public:
    ValueChange(double before, double after, std::string unit);

    [[nodiscard]] bool is_ratio() const { return form_ == Form::ratio; }
    /// Returns `30.1%`, `6.0` or `4 ms`, or "" if the baseline's value is 0.
    [[nodiscard]] std::string magnitude() const;
    /// Returns `30.1% better` or `6.0 times`. `word` is the comparative, such as `better`.
    [[nodiscard]] std::string brief(std::string_view word) const;
    /// Returns `30.1% better than the baseline` or `6.0 times the baseline`.
    [[nodiscard]] std::string against_baseline(std::string_view word) const;
    /// Formats an interval in the same form as the change. `gains` are fractions of the baseline.
    [[nodiscard]] std::string interval(std::pair<double, double> gains, Direction direction) const;

private:
    enum class Form : std::uint8_t { none, percentage, ratio, difference };

    double before_;
    double after_;
    std::string unit_;
    Form form_ = Form::percentage;
};

} // namespace ztune
