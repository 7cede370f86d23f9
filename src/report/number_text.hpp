#pragma once

#include "spec/spec.hpp"

// How reports write measured numbers, and the change from one number to another.

namespace ztune {

constexpr int display_digits = 7;

/// A measured number as people read it, or `-` for none.
std::string format_value(const std::optional<double>& value, int digits = display_digits);
/// `41.2 ms`
std::string format_with_unit(const std::optional<double>& value, const std::string& unit,
                             int digits = display_digits);
/// `latency 41.2 ms`. An objective that has no name of its own gives only `41.2 ms`.
std::string with_objective_name(const Objective& objective, const std::string& value);
bool has_custom_name(const Objective& objective);
/// `latency (ms)`, for the head of a column.
std::string column_title(const std::string& name, const std::string& unit);

/// The significant digits that it takes for different numbers to look different.
int distinguishing_digits(std::vector<double> numbers);
/// The values of the baseline and of the few best trials, which a reader will compare.
std::vector<double> leading_values(const Spec& spec, const std::vector<const Trial*>& trials);

/// `30.1%`. It has more decimals where one would round the share to 0% or to 100%.
std::string format_percent(double share);

/// The change from the baseline's number to another. It is written as a percentage, as a multiple
/// from a doubling on, and as a difference where the two numbers differ in sign.
class ValueChange {
public:
    ValueChange(double before, double after, std::string unit);

    [[nodiscard]] bool is_ratio() const { return form_ == Form::ratio; }
    /// `30.1%`, `6.0` or `4 ms`. It is empty where the baseline's number is 0.
    [[nodiscard]] std::string magnitude() const;
    /// `30.1% better` or `6.0 times`, where `word` is such as `better`.
    [[nodiscard]] std::string brief(std::string_view word) const;
    /// `30.1% better than the baseline` or `6.0 times the baseline`.
    [[nodiscard]] std::string against_baseline(std::string_view word) const;
    /// An interval of gains, given as shares of the baseline, in the same form as the change.
    [[nodiscard]] std::string interval(std::pair<double, double> gains, Direction direction) const;

private:
    enum class Form : std::uint8_t { none, percentage, ratio, difference };

    double before_;
    double after_;
    std::string unit_;
    Form form_ = Form::percentage;
};

} // namespace ztune
