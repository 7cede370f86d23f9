#include "report/searched_space.hpp"

#include "report/parameter_values.hpp"

#include <algorithm>

namespace ztune {
namespace {

void add_choice(const Value& value, Parameter& parameter) {
    if (parameter.canonical_value(value)) {
        return;
    }
    std::vector<Value> choices = parameter.choices.items();
    choices.insert(value.is_number() && parameter.is_ordered()
                       ? std::ranges::upper_bound(choices, value.number(), {}, &Value::number)
                       : choices.end(),
                   value);
    parameter.choices = ValueList(std::move(choices));
}

void widen_range(const Value& value, Parameter& parameter) {
    if (!value.is_number() || parameter.to_unit(value)) {
        return;
    }
    (value.number() < parameter.low.number() ? parameter.low : parameter.high) = value;
    // The earlier range may have had another step, scale or type.
    parameter.step.reset();
    parameter.log = parameter.log && value.number() > 0;
    if (!value.is_integer()) {
        parameter.type = Parameter::Type::real;
    }
}

bool spans_decades(const Parameter& parameter) {
    return parameter.low.number() > 0 && parameter.high.number() >= 100 * parameter.low.number();
}

} // namespace

SearchSpace searched_space(const SearchSpace& present, const std::vector<Trial>& trials) {
    SearchSpace space = present;
    for (const Trial& trial : trials) {
        const std::vector<const Value*> values = parameter_values(space, trial.point);
        for (std::size_t i = 0; i < space.size(); ++i) {
            if (values[i] == nullptr) {
                continue;
            }
            if (space[i].type == Parameter::Type::categorical) {
                add_choice(*values[i], space[i]);
            } else {
                widen_range(*values[i], space[i]);
            }
        }
    }
    for (std::size_t i = 0; i < space.size(); ++i) {
        // A range that was narrowed to one number seldom still says that its scale was logarithmic.
        space[i].log = space[i].log || (present[i].size() == 1U && spans_decades(space[i]));
    }
    return space;
}

} // namespace ztune
