#include "report/number_text.hpp"

#include "study/standings.hpp"
#include "util/masking.hpp"
#include "util/numbers.hpp"

#include <fmt/core.h>

#include <cmath>

namespace ztune {
namespace {

/// Numbers that agree in this many digits differ only by the rounding of arithmetic.
constexpr int most_digits = 15;
constexpr int digits_of_a_difference = 4;

std::string multiple(double ratio) {
    return std::abs(ratio) < 1e6 ? fmt::format("{:.1f}", ratio) : fmt::format("{:.3g}", ratio);
}

} // namespace

std::string shown(const std::optional<double>& value, int digits) {
    if (!value) {
        return "-";
    }
    return fmt::format("{:.{}g}", *value, std::abs(*value) >= 1e4 ? std::max(digits, 12) : digits);
}

std::string with_unit(const std::optional<double>& value, const std::string& unit, int digits) {
    const bool is_joined = unit.empty() || unit == "%";
    return value ? shown(value, digits) + (is_joined ? "" : " ") + displayed(unit) : shown(value);
}

bool has_own_name(const Objective& objective) {
    return objective.name != Objective().name;
}

std::string named_value(const Objective& objective, const std::string& value) {
    return has_own_name(objective) ? displayed(objective.name) + " " + value : value;
}

std::string column_title(const std::string& name, const std::string& unit) {
    return displayed(unit.empty() ? name : fmt::format("{} ({})", name, unit));
}

int digits_to_tell_apart(std::vector<double> numbers) {
    std::ranges::sort(numbers);
    const auto hides_a_difference = [&](int digits) {
        return std::ranges::adjacent_find(numbers, [&](double a, double b) {
                   // The page rounds to exactly these digits, and `shown` may use more.
                   return (round_to_digits(a, digits) == round_to_digits(b, digits) ||
                           shown(a, digits) == shown(b, digits)) &&
                          b - a > std::abs(b) * 1e-14;
               }) != numbers.end();
    };
    int digits = usual_digits;
    while (digits < most_digits && hides_a_difference(digits)) {
        ++digits;
    }
    return digits;
}

std::vector<double> leading_values(const Spec& spec, const std::vector<const Trial*>& trials) {
    constexpr std::ptrdiff_t leader_count = 5;
    std::vector<double> values;
    for (const Trial* const trial : trials) {
        if (can_win(spec, *trial)) {
            values.push_back(trial->run().value.value_or(0));
        }
    }
    const auto end = values.begin() + std::min(leader_count, std::ssize(values));
    std::ranges::partial_sort(values, end, {}, [&](double value) { return loss_of(spec, value); });
    values.erase(end, values.end());
    if (!trials.empty() && trials[0]->baseline && trials[0]->run().value) {
        values.push_back(trials[0]->run().value.value_or(0));
    }
    return values;
}

std::string percent(double share) {
    constexpr int most_decimals = 6;
    const double size = std::abs(share) * 100;
    for (int decimals = 1; decimals <= most_decimals; ++decimals) {
        const double rounded = parse_decimal(fmt::format("{:.{}f}", size, decimals)).value_or(size);
        if (rounded == size || (rounded != 0 && rounded != 100)) {
            return fmt::format("{:.{}f}%", share == 0 ? 0 : share * 100, decimals);
        }
    }
    return fmt::format("{:.{}g}%", share * 100, size < 1 ? 2 : most_digits + 2);
}

Change::Change(double before, double after, std::string unit)
    : before_(before), after_(after), unit_(std::move(unit)) {
    const double ratio = after / before;
    if (!std::isfinite(ratio)) {
        form_ = Form::none;
    } else if (ratio >= 2) {
        form_ = Form::multiple;
    } else if (ratio < 0) {
        form_ = Form::difference;
    }
}

std::string Change::size() const {
    switch (form_) {
    case Form::none:
        return "";
    case Form::multiple:
        return multiple(after_ / before_);
    case Form::difference:
        return with_unit(std::abs(after_ - before_), unit_, digits_of_a_difference);
    case Form::percentage:
        break;
    }
    // The subtraction itself would round the share up to 100% here.
    const bool nearly_all = after_ != 0 && after_ / before_ < 1e-6;
    return nearly_all ? "over 99.9999%" : percent(std::abs((after_ - before_) / before_));
}

std::string Change::brief(std::string_view word) const {
    return std::string(trim(fmt::format("{} {}", size(), is_multiple() ? "times" : word)));
}

std::string Change::against_baseline(std::string_view word) const {
    return brief(word) + (is_multiple() ? " the baseline" : " than the baseline");
}

std::string Change::interval(std::pair<double, double> gains, Direction direction) const {
    const auto [low, high] = gains;
    if (form_ == Form::multiple) {
        const double sign = (direction == Direction::maximize) == (before_ > 0) ? 1 : -1;
        const double one = 1 + (sign * low);
        const double other = 1 + (sign * high);
        return fmt::format("{} to {} times", multiple(std::min(one, other)),
                           multiple(std::max(one, other)));
    }
    if (form_ == Form::difference) {
        return fmt::format("{} to {}", shown(low * std::abs(before_), digits_of_a_difference),
                           with_unit(high * std::abs(before_), unit_, digits_of_a_difference));
    }
    return fmt::format("{} to {}", percent(low), percent(high));
}

} // namespace ztune
