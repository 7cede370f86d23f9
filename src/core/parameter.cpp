#include "core/parameter.hpp"

#include "util/numbers.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace ztune {
namespace {

constexpr int min_sample_digits = 6;
constexpr int exact_digits = 15;

double step_size(const Parameter& parameter) {
    if (parameter.step) {
        return parameter.step->number();
    }
    return parameter.type == Parameter::Type::integer ? 1 : 0;
}

std::uint64_t integer_step(const Parameter& parameter) {
    return parameter.step ? static_cast<std::uint64_t>(parameter.step->integer()) : 1;
}

std::uint64_t integer_distance(const Value& from, const Value& to) {
    return static_cast<std::uint64_t>(to.integer()) - static_cast<std::uint64_t>(from.integer());
}

double magnitude(const Parameter& parameter) {
    return std::max(std::abs(parameter.low.number()), std::abs(parameter.high.number()));
}

/// Returns the range on the parameter's linear or log scale. A stepped range is extended by half a
/// step at each end, so that the end values are as likely as their neighbours.
std::pair<double, double> scaled_range(const Parameter& parameter) {
    const double half = step_size(parameter) / 2;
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
    return clamped_index(std::round((number - parameter.low.number()) / step_size(parameter)),
                         count);
}

/// Returns 6 digits, plus one for each power of ten by which the values exceed the range's width.
int sampled_digits(const Parameter& parameter) {
    const double width = parameter.high.number() - parameter.low.number();
    const double narrowness = std::floor(std::log10(magnitude(parameter) / width));
    return std::clamp(min_sample_digits + static_cast<int>(narrowness), min_sample_digits, 17);
}

/// Returns whether two values differ at most in their spelling, as 0.10 and 0.1 do.
bool is_equivalent(const Value& a, const Value& b) {
    if (a.is_list() && b.is_list()) {
        return std::ranges::equal(a.items(), b.items(), is_equivalent);
    }
    const bool numeric = (a.is_number() && b.is_number()) || (a.is_boolean() && b.is_boolean());
    return numeric ? a.number() == b.number() : a.text() == b.text();
}

std::pair<Value::Type, std::string_view> value_sort_key(const Value& value) {
    return {value.type(), value.text()};
}

} // namespace

ValueList::ValueList(std::vector<Value> values)
    : values_(std::move(values)), sorted_(values_.size()) {
    std::iota(sorted_.begin(), sorted_.end(), 0);
    std::ranges::stable_sort(sorted_, {},
                             [this](std::size_t i) { return value_sort_key(values_[i]); });
}

std::optional<std::size_t> ValueList::index_of(const Value& value) const {
    const auto found =
        std::ranges::lower_bound(sorted_, value_sort_key(value), {},
                                 [this](std::size_t i) { return value_sort_key(values_[i]); });
    return found != sorted_.end() && values_[*found] == value ? std::optional(*found)
                                                              : std::nullopt;
}

bool Parameter::is_active_in(const Point& point) const {
    return std::ranges::all_of(when, [&](const Condition& condition) {
        const Value* const value = point.find(condition.parent);
        return value != nullptr && condition.values.index_of(*value).has_value();
    });
}

bool Parameter::is_ordered() const {
    return std::ranges::all_of(choices, &Value::is_number);
}

std::optional<std::uint64_t> Parameter::size() const {
    if (type == Type::categorical) {
        return choices.size();
    }
    if (type == Type::integer) {
        return (integer_distance(low, high) / integer_step(*this)) + 1;
    }
    if (!step) {
        return low.number() == high.number() ? std::optional<std::uint64_t>(1) : std::nullopt;
    }
    // The slack prevents rounding error from dropping the highest value.
    const double slack = magnitude(*this) * 1e-15;
    return static_cast<std::uint64_t>((high.number() - low.number() + slack) / step->number()) + 1;
}

Value Parameter::at(std::uint64_t index) const {
    if (type == Type::categorical) {
        return choices[index];
    }
    if (type == Type::integer) {
        const auto start = static_cast<std::uint64_t>(low.integer());
        return Value::from_integer(
            static_cast<std::int64_t>(start + (index * integer_step(*this))));
    }
    if (index == 0) {
        return Value::from_real(low.number());
    }
    // The sum is exact only down to the last digit of its larger term.
    const double offset = static_cast<double>(index) * step_size(*this);
    const double sum = low.number() + offset;
    const double larger = std::max(std::abs(low.number()), offset);
    const double lost_digits = std::ceil(std::log10(larger / std::abs(sum)));
    if (lost_digits >= exact_digits - 1) {
        return Value::from_real(0);
    }
    const int digits = exact_digits - std::max(0, static_cast<int>(lost_digits));
    return Value::from_real(std::min(round_to_digits(sum, digits), high.number()));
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
    return Value::from_real(std::clamp(rounded, low.number(), high.number()));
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

std::optional<double> Parameter::to_unit_unbounded(const Value& value) const {
    if (const auto unit = to_unit(canonical_value(value).value_or(value))) {
        return unit;
    }
    if (!value.is_number() || !is_ordered() || size() == 1U || (log && value.number() <= 0)) {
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

std::optional<Value> Parameter::canonical_value(const Value& value) const {
    if (type == Type::categorical) {
        if (const auto index = choices.index_of(value)) {
            return choices[*index];
        }
        const auto found = std::ranges::find_if(
            choices, [&](const Value& choice) { return is_equivalent(choice, value); });
        return found == choices.end() ? std::nullopt : std::optional(*found);
    }
    if (!to_unit(value)) {
        return std::nullopt;
    }
    if (type == Type::integer) {
        const bool on_step =
            value.is_integer() && integer_distance(low, value) % integer_step(*this) == 0;
        return on_step ? std::optional(Value::from_integer(value.integer())) : std::nullopt;
    }
    if (step &&
        at(nearest_index(*this, value.number(), size().value_or(1))).number() != value.number()) {
        return std::nullopt;
    }
    return Value::from_real(value.number());
}

bool is_in_space(const SearchSpace& space, const Point& point) {
    return std::ranges::all_of(space, [&](const Parameter& parameter) {
        const Value* const value = point.find(parameter.name);
        return parameter.is_active_in(point) ? value != nullptr && parameter.to_unit(*value)
                                             : value == nullptr;
    });
}

std::vector<std::size_t> dependency_order(const SearchSpace& space) {
    std::vector<std::size_t> order;
    std::set<std::string_view> placed;
    for (bool grew = true; grew;) {
        grew = false;
        for (std::size_t i = 0; i < space.size(); ++i) {
            const bool ready = std::ranges::all_of(space[i].when, [&](const Condition& condition) {
                return placed.contains(condition.parent);
            });
            if (ready && placed.insert(space[i].name).second) {
                order.push_back(i);
                grew = true;
            }
        }
    }
    return order;
}

} // namespace ztune
