#include "report/number_text.hpp"

#include "util/masking.hpp"
#include "util/numbers.hpp"

#include <fmt/core.h>

#include <cmath>

namespace ztune {
namespace {

/// Numbers that agree in this many digits differ only by floating-point rounding.
constexpr int max_value_digits = 15;
constexpr int difference_digits = 4;

std::string format_ratio(double ratio) {
    return std::abs(ratio) < 1e6 ? fmt::format("{:.1f}", ratio) : fmt::format("{:.3g}", ratio);
}

} // namespace

std::string format_value(const std::optional<double>& value, int digits) {
    if (!value) {
        return "-";
    }
    return fmt::format("{:.{}g}", *value, std::abs(*value) >= 1e4 ? std::max(digits, 12) : digits);
}

std::string format_with_unit(const std::optional<double>& value, const std::string& unit,
                             int digits) {
    const bool is_joined = unit.empty() || unit == "%";
    return value ? format_value(value, digits) + (is_joined ? "" : " ") + safe_for_display(unit)
                 : format_value(value);
}

bool has_custom_name(const Objective& objective) {
    return objective.name != Objective().name;
}

std::string with_objective_name(const Objective& objective, const std::string& value) {
    return has_custom_name(objective) ? safe_for_display(objective.name) + " " + value : value;
}

std::string column_title(const std::string& name, const std::string& unit) {
    return safe_for_display(unit.empty() ? name : fmt::format("{} ({})", name, unit));
}

int distinguishing_digits(std::vector<double> numbers) {
    std::ranges::sort(numbers);
    const auto hides_a_difference = [&](int digits) {
        return std::ranges::adjacent_find(numbers, [&](double a, double b) {
                   // The HTML page rounds to exactly `digits`, but `format_value` may use more.
                   return (round_to_digits(a, digits) == round_to_digits(b, digits) ||
                           format_value(a, digits) == format_value(b, digits)) &&
                          b - a > std::abs(b) * 1e-14;
               }) != numbers.end();
    };
    int digits = display_digits;
    while (digits < max_value_digits && hides_a_difference(digits)) {
        ++digits;
    }
    return digits;
}

std::vector<double> leading_values(const Spec& spec, const std::vector<const Trial*>& trials) {
    constexpr std::size_t leader_count = 5;
    std::vector<double> values;
    for (const Trial* const trial : spec.ranking().best_first(trials, leader_count)) {
        values.push_back(trial->run().value.value_or(0));
    }
    if (!trials.empty() && trials[0]->baseline && trials[0]->run().value) {
        values.push_back(trials[0]->run().value.value_or(0));
    }
    return values;
}

std::string format_percent(double share) {
    constexpr int max_decimals = 6;
    const double size = std::abs(share) * 100;
    for (int decimals = 1; decimals <= max_decimals; ++decimals) {
        const double rounded = parse_decimal(fmt::format("{:.{}f}", size, decimals)).value_or(size);
        if (rounded == size || (rounded != 0 && rounded != 100)) {
            return fmt::format("{:.{}f}%", share == 0 ? 0 : share * 100, decimals);
        }
    }
    return fmt::format("{:.{}g}%", share * 100, size < 1 ? 2 : max_value_digits + 2);
}

ValueChange::ValueChange(double before, double after, std::string unit)
    : before_(before), after_(after), unit_(std::move(unit)) {
    const double ratio = after / before;
    if (!std::isfinite(ratio)) {
        form_ = Form::none;
    } else if (ratio >= 2) {
        form_ = Form::ratio;
    } else if (ratio < 0) {
        form_ = Form::difference;
    }
}

std::string ValueChange::magnitude() const {
    switch (form_) {
    case Form::none:
        return "";
    case Form::ratio:
        return format_ratio(after_ / before_);
    case Form::difference:
        return format_with_unit(std::abs(after_ - before_), unit_, difference_digits);
    case Form::percentage:
        break;
    }
    // For such a small `after_`, the subtraction would round the change up to 100%.
    const bool nearly_all = after_ != 0 && after_ / before_ < 1e-6;
    return nearly_all ? "over 99.9999%" : format_percent(std::abs((after_ - before_) / before_));
}

std::string ValueChange::brief(std::string_view word) const {
    return std::string(trim(fmt::format("{} {}", magnitude(), is_ratio() ? "times" : word)));
}

std::string ValueChange::against_baseline(std::string_view word) const {
    return brief(word) + (is_ratio() ? " the baseline" : " than the baseline");
}

std::string ValueChange::interval(std::pair<double, double> gains, Direction direction) const {
    const auto [low, high] = gains;
    if (form_ == Form::ratio) {
        const double sign = to_loss(direction, before_ > 0 ? -1 : 1);
        const double one = 1 + (sign * low);
        const double other = 1 + (sign * high);
        return fmt::format("{} to {} times", format_ratio(std::min(one, other)),
                           format_ratio(std::max(one, other)));
    }
    if (form_ == Form::difference) {
        return fmt::format("{} to {}", format_value(low * std::abs(before_), difference_digits),
                           format_with_unit(high * std::abs(before_), unit_, difference_digits));
    }
    return fmt::format("{} to {}", format_percent(low), format_percent(high));
}

} // namespace ztune
