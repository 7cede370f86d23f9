#include "search/encoded_space.hpp"

#include "util/error.hpp"

#include <limits>
#include <unordered_map>

namespace ztune {
namespace {

constexpr double inactive_unit = std::numeric_limits<double>::quiet_NaN();

/// Larger than the violation of any numeric comparison.
constexpr double max_violation = 1000;

} // namespace

/// Evaluates constraints at one point. Each constraint gets a scope with only its own parameters,
/// which keeps name lookups fast.
class EncodedSpace::ConstraintEvaluator {
public:
    ConstraintEvaluator(const EncodedSpace& space, const UnitVector& units)
        : space_(&space), units_(&units),
          values_(space.constraint_axes_.empty() ? 0 : space.size()) {}

    double violation(std::size_t constraint) {
        const std::vector<std::size_t>& axes = space_->constraint_axes_[constraint];
        if (in_scope_ == nullptr || *in_scope_ != axes) {
            fill_scope(axes);
        }
        try {
            return std::fmin(space_->spec().constraints[constraint].condition.violation(scope_),
                             max_violation);
        } catch (const Error&) {
            return max_violation;
        }
    }

private:
    void fill_scope(const std::vector<std::size_t>& axes) {
        in_scope_ = &axes;
        scope_.values.clear();
        for (const std::size_t i : axes) {
            std::optional<Value>& value = values_[i];
            if (!value && !std::isnan((*units_)[i])) {
                value = space_->value_at(i, (*units_)[i]);
            }
            if (value) {
                scope_.values.emplace_back(space_->spec().space[i].name, *value);
            }
        }
    }

    const EncodedSpace* space_;
    const UnitVector* units_;
    std::vector<std::optional<Value>> values_;
    Scope scope_;
    const std::vector<std::size_t>* in_scope_ = nullptr;
};

bool EncodedSpace::ParentCondition::holds_in(const UnitVector& units) const {
    return !std::isnan(units[parent]) && std::ranges::binary_search(parent_units, units[parent]);
}

EncodedSpace::EncodedSpace(const Spec& spec, Point fixed, bool require_fixed)
    : spec_(&spec), fixed_(std::move(fixed)), require_fixed_(require_fixed),
      axes_(spec.space.size()), conditions_(spec.space.size()),
      order_(dependency_order(spec.space)) {
    const SearchSpace& parameters = spec.space;
    std::unordered_map<std::string_view, std::size_t> index_of;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
        index_of.emplace(parameters[i].name, i);
    }
    for (std::size_t i = 0; i < parameters.size(); ++i) {
        axes_[i].count = static_cast<double>(parameters[i].size().value_or(0));
        axes_[i].ordered = parameters[i].is_ordered();
        if (const Value* const value = fixed_.find(parameters[i].name)) {
            axes_[i].fixed = parameters[i].to_unit(*value);
        }
        for (const Condition& condition : parameters[i].when) {
            ParentCondition encoded{index_of.at(condition.parent), {}};
            axes_[encoded.parent].is_parent = true;
            for (const Value& value : condition.values) {
                if (const auto result = parameters[encoded.parent].to_unit(value)) {
                    encoded.parent_units.push_back(*result);
                }
            }
            std::ranges::sort(encoded.parent_units);
            conditions_[i].push_back(std::move(encoded));
        }
    }
    for (const Constraint& constraint : spec.constraints) {
        constraint_axes_.emplace_back();
        for (const std::string& name : constraint.condition.names()) {
            add_with_parents(index_of.at(name), constraint_axes_.back());
        }
    }
}

void EncodedSpace::fix(std::size_t axis, double unit, Value value) {
    axes_[axis].fixed = unit;
    fixed_.set(spec_->space[axis].name, std::move(value));
}

void EncodedSpace::activate(std::size_t axis, UnitVector& units) const {
    for (const ParentCondition& encoded : conditions_[axis]) {
        const bool parent_is_absent = std::isnan(units[encoded.parent]);
        if (!encoded.holds_in(units)) {
            units[encoded.parent] = encoded.parent_units.at(0);
        }
        if (parent_is_absent) {
            activate(encoded.parent, units);
        }
    }
}

void EncodedSpace::add_with_parents(std::size_t axis, std::vector<std::size_t>& axes) const {
    if (!has(axes, axis)) {
        axes.push_back(axis);
        for (const ParentCondition& encoded : conditions_[axis]) {
            add_with_parents(encoded.parent, axes);
        }
    }
}

Value EncodedSpace::value_at(std::size_t axis, double unit) const {
    const Parameter& parameter = spec_->space[axis];
    return axes_[axis].fixed ? *fixed_.find(parameter.name) : parameter.from_unit(unit);
}

double EncodedSpace::snap(std::size_t axis, double unit) const {
    const Parameter& parameter = spec_->space[axis];
    const double count = axes_[axis].count;
    unit = std::clamp(unit, 0.0, 1.0);
    if (parameter.type == Parameter::Type::categorical) {
        return (std::min(std::floor(unit * count), count - 1) + 0.5) / count;
    }
    return count == 0 ? unit : parameter.to_unit(parameter.from_unit(unit)).value_or(unit);
}

void EncodedSpace::normalize(UnitVector& units, Random& random) const {
    for (const std::size_t i : order_) {
        const bool present =
            std::ranges::all_of(conditions_[i], [&](const ParentCondition& encoded) {
                return encoded.holds_in(units);
            });
        if (!present) {
            units[i] = inactive_unit;
        } else if (const auto fixed = axes_[i].fixed) {
            units[i] = *fixed;
        } else {
            units[i] = snap(i, std::isnan(units[i]) ? random.uniform() : units[i]);
        }
    }
}

UnitVector EncodedSpace::sample(Random& random) const {
    UnitVector units(size(), inactive_unit);
    normalize(units, random);
    return units;
}

double EncodedSpace::step_along(std::size_t axis, double unit, double by) const {
    const Parameter& parameter = spec_->space[axis];
    if (parameter.type == Parameter::Type::categorical) {
        return snap(axis, unit + (by / axes_[axis].count));
    }
    const double step = parameter.step ? parameter.step->number() : 1;
    const double number = std::clamp(parameter.from_unit(unit).number() + (by * step),
                                     parameter.low.number(), parameter.high.number());
    return snap(axis, parameter.to_unit(Value::from_real(number)).value_or(unit));
}

double EncodedSpace::perturb(std::size_t axis, double unit, double reach, Random& random) const {
    const double count = axes_[axis].count;
    if (!axes_[axis].ordered) {
        const double others = 1 + std::floor(random.uniform() * (count - 1));
        return snap(axis, std::fmod(unit + (others / count), 1));
    }
    const double shift = reach * random.normal();
    const double result = snap(axis, unit + shift);
    return result != unit || count == 0 ? result : step_along(axis, unit, shift > 0 ? 1 : -1);
}

double EncodedSpace::violation(const UnitVector& units, std::vector<std::size_t>* culprits) const {
    std::size_t suspect = 0;
    return violation_up_to(HUGE_VAL, units, suspect, culprits);
}

double EncodedSpace::violation_up_to(double limit, const UnitVector& units, std::size_t& suspect,
                                     std::vector<std::size_t>* culprits) const {
    double total = 0;
    for (std::size_t i = 0; require_fixed_ && i < size(); ++i) {
        if (axes_[i].fixed && std::isnan(units[i])) {
            total += max_violation;
            if (culprits != nullptr) {
                add_with_parents(i, *culprits);
            }
        }
    }
    ConstraintEvaluator evaluator(*this, units);
    if (suspect > 0 && evaluator.violation(suspect) > limit) {
        return HUGE_VAL;
    }
    for (std::size_t k = 0; k < constraint_axes_.size(); ++k) {
        const double part = evaluator.violation(k);
        total += part;
        if (total > limit) {
            suspect = k;
            return HUGE_VAL;
        }
        if (part > 0 && culprits != nullptr) {
            culprits->insert(culprits->end(), constraint_axes_[k].begin(),
                             constraint_axes_[k].end());
        }
    }
    return total;
}

Point EncodedSpace::decode(const UnitVector& units) const {
    Point point;
    for (std::size_t i = 0; i < size(); ++i) {
        if (!std::isnan(units[i])) {
            point.values.emplace_back(spec_->space[i].name, value_at(i, units[i]));
        }
    }
    return point;
}

UnitVector EncodedSpace::encode(const Point& point) const {
    UnitVector units;
    for (const Parameter& parameter : spec_->space) {
        const Value* const value = point.find(parameter.name);
        units.push_back(value != nullptr
                            ? parameter.to_unit_unbounded(*value).value_or(inactive_unit)
                            : inactive_unit);
    }
    return units;
}

bool EncodedSpace::allows(const Point& point) const {
    return is_feasible(*spec_, point) && std::ranges::all_of(fixed_.values, [&](const auto& entry) {
               const Value* const value = point.find(entry.first);
               return value != nullptr ? *value == entry.second : !require_fixed_;
           });
}

} // namespace ztune
