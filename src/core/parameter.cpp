#include "core/parameter.hpp"

#include "util/numbers.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace ztune {
namespace {

constexpr int usual_digits = 6;
constexpr int exact_digits = 15;

double step_of(const Parameter& parameter) {
    if (parameter.step) {
        return parameter.step->number();
    }
    return parameter.type == Parameter::Type::integer ? 1 : 0;
}

std::uint64_t whole_step(const Parameter& parameter) {
    return parameter.step ? static_cast<std::uint64_t>(parameter.step->integer()) : 1;
}

std::uint64_t whole_distance(const Value& from, const Value& to) {
    return static_cast<std::uint64_t>(to.integer()) - static_cast<std::uint64_t>(from.integer());
}

double magnitude(const Parameter& parameter) {
    return std::max(std::abs(parameter.low.number()), std::abs(parameter.high.number()));
}

/// The range on the parameter's own scale. Each end of a stepped range gets half a step more, so
/// that the ends are as likely as their neighbours.
std::pair<double, double> scaled_range(const Parameter& parameter) {
    const double half = step_of(parameter) / 2;
    const double low = parameter.low.number();
    const auto count = parameter.size();
    const double high = (count ? parameter.at(*count - 1) : parameter.high).number();
    if (parameter.log) {
        return {std::log(std::max(low - half, low / 2)), std::log(high + half)};
    }
    return {low - half, high + half};
}

std::uint64_t clamped_index(double index, std::uint64_t count) {
    return index >= static_cast<double>(count - 1)
               ? count - 1
               : static_cast<std::uint64_t>(std::max(index, 0.0));
}

std::uint64_t nearest_index(const Parameter& parameter, double number, std::uint64_t count) {
    return clamped_index(std::round((number - parameter.low.number()) / step_of(parameter)), count);
}

/// Six digits, and one more for each power of ten by which the range is narrower than its values.
int sampled_digits(const Parameter& parameter) {
    const double width = parameter.high.number() - parameter.low.number();
    const double narrowness = std::floor(std::log10(magnitude(parameter) / width));
    return std::clamp(usual_digits + static_cast<int>(narrowness), usual_digits, 17);
}

/// Whether two values differ at most in their spelling, as 0.10 and 0.1 do.
bool means_the_same(const Value& a, const Value& b) {
    if (a.is_list() && b.is_list()) {
        return std::ranges::equal(a.items(), b.items(), means_the_same);
    }
    const bool numeric = (a.is_number() && b.is_number()) || (a.is_boolean() && b.is_boolean());
    return numeric ? a.number() == b.number() : a.text() == b.text();
}

} // namespace

bool Condition::holds_in(const Point& point) const {
    const Value* const value = point.find(parent);
    return value != nullptr && values.index_of(*value).has_value();
}

bool Parameter::belongs_in(const Point& point) const {
    return std::ranges::all_of(when, [&](const Condition& one) { return one.holds_in(point); });
}

bool Parameter::ordered() const {
    return std::ranges::all_of(choices, &Value::is_number);
}

std::optional<std::uint64_t> Parameter::size() const {
    if (type == Type::categorical) {
        return choices.size();
    }
    if (type == Type::integer) {
        return (whole_distance(low, high) / whole_step(*this)) + 1;
    }
    if (!step) {
        return low.number() == high.number() ? std::optional<std::uint64_t>(1) : std::nullopt;
    }
    // Rounding error must not cost the top value.
    const double slack = magnitude(*this) * 1e-15;
    return static_cast<std::uint64_t>((high.number() - low.number() + slack) / step->number()) + 1;
}

Value Parameter::at(std::uint64_t index) const {
    if (type == Type::categorical) {
        return choices[index];
    }
    if (type == Type::integer) {
        const auto start = static_cast<std::uint64_t>(low.integer());
        return Value::of_integer(static_cast<std::int64_t>(start + (index * whole_step(*this))));
    }
    if (index == 0) {
        return Value::of_real(low.number());
    }
    // The sum is exact only down to the last digit of its larger term.
    const double offset = static_cast<double>(index) * step_of(*this);
    const double sum = low.number() + offset;
    const double larger = std::max(std::abs(low.number()), offset);
    const double lost = std::ceil(std::log10(larger / std::abs(sum)));
    if (lost >= exact_digits - 1) {
        return Value::of_real(0);
    }
    const int digits = exact_digits - std::max(0, static_cast<int>(lost));
    return Value::of_real(std::min(round_to_digits(sum, digits), high.number()));
}

Value Parameter::from_unit(double unit) const {
    const auto count = size();
    if (count && (type == Type::categorical || *count == 1)) {
        return at(clamped_index(unit * static_cast<double>(*count), *count));
    }
    const auto [from, to] = scaled_range(*this);
    const double scaled = from + (unit * (to - from));
    const double number = log ? std::exp(scaled) : scaled;
    if (count) {
        return at(nearest_index(*this, number, *count));
    }
    const double rounded = round_to_digits(number, sampled_digits(*this));
    return Value::of_real(std::clamp(rounded, low.number(), high.number()));
}

std::optional<double> Parameter::to_unit(const Value& value) const {
    if (type == Type::categorical) {
        const auto index = choices.index_of(value);
        if (!index) {
            return std::nullopt;
        }
        return (static_cast<double>(*index) + 0.5) / static_cast<double>(choices.size());
    }
    if (!value.is_number() || value.number() < low.number() || value.number() > high.number()) {
        return std::nullopt;
    }
    const auto [from, to] = scaled_range(*this);
    const double scaled = log ? std::log(value.number()) : value.number();
    return to > from ? std::clamp((scaled - from) / (to - from), 0.0, 1.0) : 0.5;
}

std::optional<double> Parameter::locate(const Value& value) const {
    if (const auto unit = to_unit(match(value).value_or(value))) {
        return unit;
    }
    if (!value.is_number() || !ordered() || size() == 1U || (log && value.number() <= 0)) {
        return std::nullopt;
    }
    if (type != Type::categorical) {
        const auto [from, to] = scaled_range(*this);
        return ((log ? std::log(value.number()) : value.number()) - from) / (to - from);
    }
    const auto above = std::ranges::upper_bound(choices.begin() + 1, choices.end() - 1,
                                                value.number(), {}, &Value::number);
    const bool positive = value.number() > 0 && choices[0].number() > 0;
    const auto scaled = [&](const Value& one) {
        return positive ? std::log(one.number()) : one.number();
    };
    const double gap = scaled(*above) - scaled(*(above - 1));
    const double beyond = gap > 0 ? (scaled(value) - scaled(*above)) / gap : 0;
    return (static_cast<double>(above - choices.begin()) + beyond + 0.5) /
           static_cast<double>(choices.size());
}

std::optional<Value> Parameter::match(const Value& value) const {
    if (type == Type::categorical) {
        if (const auto index = choices.index_of(value)) {
            return choices[*index];
        }
        const auto found = std::ranges::find_if(
            choices, [&](const Value& choice) { return means_the_same(choice, value); });
        return found == choices.end() ? std::nullopt : std::optional(*found);
    }
    if (!to_unit(value)) {
        return std::nullopt;
    }
    if (type == Type::integer) {
        const bool on_step =
            value.is_integer() && whole_distance(low, value) % whole_step(*this) == 0;
        return on_step ? std::optional(Value::of_integer(value.integer())) : std::nullopt;
    }
    if (step &&
        at(nearest_index(*this, value.number(), size().value_or(1))).number() != value.number()) {
        return std::nullopt;
    }
    return Value::of_real(value.number());
}

bool lies_in(const Space& space, const Point& point) {
    return std::ranges::all_of(space, [&](const Parameter& parameter) {
        const Value* const value = point.find(parameter.name);
        return parameter.belongs_in(point) ? value != nullptr && parameter.to_unit(*value)
                                           : value == nullptr;
    });
}

std::vector<std::size_t> parents_first(const Space& space) {
    std::vector<std::size_t> order;
    std::set<std::string_view> placed;
    for (bool grew = true; grew;) {
        grew = false;
        for (std::size_t i = 0; i < space.size(); ++i) {
            const bool ready = std::ranges::all_of(
                space[i].when, [&](const Condition& one) { return placed.contains(one.parent); });
            if (ready && placed.insert(space[i].name).second) {
                order.push_back(i);
                grew = true;
            }
        }
    }
    return order;
}

} // namespace ztune
