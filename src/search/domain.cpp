#include "search/domain.hpp"

#include "util/error.hpp"

#include <limits>
#include <unordered_map>

namespace ztune {
namespace {

constexpr double absent = std::numeric_limits<double>::quiet_NaN();

/// More than any comparison of numbers falls short by.
constexpr double hopeless = 1000;

} // namespace

/// Evaluates constraints at one point. Each gets a scope of only its own parameters, in which a
/// name is quick to find.
class Domain::ConstraintTester {
public:
    ConstraintTester(const Domain& domain, const Units& units)
        : domain_(&domain), units_(&units), values_(domain.involved_.empty() ? 0 : domain.size()) {}

    double shortfall(std::size_t constraint) {
        const std::vector<std::size_t>& axes = domain_->involved_[constraint];
        if (in_scope_ == nullptr || *in_scope_ != axes) {
            fill_scope(axes);
        }
        try {
            return std::fmin(domain_->spec().constraints[constraint].condition.shortfall(scope_),
                             hopeless);
        } catch (const Error&) {
            return hopeless;
        }
    }

private:
    void fill_scope(const std::vector<std::size_t>& axes) {
        in_scope_ = &axes;
        scope_.values.clear();
        for (const std::size_t i : axes) {
            std::optional<Value>& value = values_[i];
            if (!value && !std::isnan((*units_)[i])) {
                value = domain_->value_at(i, (*units_)[i]);
            }
            if (value) {
                scope_.values.emplace_back(domain_->spec().space[i].name, *value);
            }
        }
    }

    const Domain* domain_;
    const Units* units_;
    std::vector<std::optional<Value>> values_;
    Scope scope_;
    const std::vector<std::size_t>* in_scope_ = nullptr;
};

bool Domain::Link::holds_in(const Units& units) const {
    return !std::isnan(units[parent]) && std::ranges::binary_search(places, units[parent]);
}

Domain::Domain(const Spec& spec, Point held, bool insist)
    : spec_(&spec), held_(std::move(held)), insist_(insist), axes_(spec.space.size()),
      links_(spec.space.size()), order_(parents_first(spec.space)) {
    const Space& space = spec.space;
    std::unordered_map<std::string_view, std::size_t> index_of;
    for (std::size_t i = 0; i < space.size(); ++i) {
        index_of.emplace(space[i].name, i);
    }
    for (std::size_t i = 0; i < space.size(); ++i) {
        axes_[i].count = static_cast<double>(space[i].size().value_or(0));
        axes_[i].ordered = space[i].ordered();
        if (const Value* const value = held_.find(space[i].name)) {
            axes_[i].held = space[i].to_unit(*value);
        }
        for (const Condition& condition : space[i].when) {
            Link link{index_of.at(condition.parent), {}};
            axes_[link.parent].parent = true;
            for (const Value& value : condition.values) {
                if (const auto place = space[link.parent].to_unit(value)) {
                    link.places.push_back(*place);
                }
            }
            std::ranges::sort(link.places);
            links_[i].push_back(std::move(link));
        }
    }
    for (const Constraint& constraint : spec.constraints) {
        involved_.emplace_back();
        for (const std::string& name : constraint.condition.names()) {
            add_with_parents(index_of.at(name), involved_.back());
        }
    }
}

void Domain::hold(std::size_t axis, double unit, Value value) {
    axes_[axis].held = unit;
    held_.set(spec_->space[axis].name, std::move(value));
}

void Domain::make_present(std::size_t axis, Units& units) const {
    for (const Link& link : links_[axis]) {
        const bool parent_is_absent = std::isnan(units[link.parent]);
        if (!link.holds_in(units)) {
            units[link.parent] = link.places.at(0);
        }
        if (parent_is_absent) {
            make_present(link.parent, units);
        }
    }
}

void Domain::add_with_parents(std::size_t axis, std::vector<std::size_t>& axes) const {
    if (!has(axes, axis)) {
        axes.push_back(axis);
        for (const Link& link : links_[axis]) {
            add_with_parents(link.parent, axes);
        }
    }
}

Value Domain::value_at(std::size_t axis, double unit) const {
    const Parameter& parameter = spec_->space[axis];
    return axes_[axis].held ? *held_.find(parameter.name) : parameter.from_unit(unit);
}

double Domain::snapped(std::size_t axis, double unit) const {
    const Parameter& parameter = spec_->space[axis];
    const double count = axes_[axis].count;
    unit = std::clamp(unit, 0.0, 1.0);
    if (parameter.type == Parameter::Type::categorical) {
        return (std::min(std::floor(unit * count), count - 1) + 0.5) / count;
    }
    return count == 0 ? unit : parameter.to_unit(parameter.from_unit(unit)).value_or(unit);
}

void Domain::settle(Units& units, Random& random) const {
    for (const std::size_t i : order_) {
        const bool present =
            std::ranges::all_of(links_[i], [&](const Link& link) { return link.holds_in(units); });
        if (!present) {
            units[i] = absent;
        } else if (const auto held = axes_[i].held) {
            units[i] = *held;
        } else {
            units[i] = snapped(i, std::isnan(units[i]) ? random.uniform() : units[i]);
        }
    }
}

Units Domain::draw(Random& random) const {
    Units units(size(), absent);
    settle(units, random);
    return units;
}

double Domain::stepped(std::size_t axis, double unit, double by) const {
    const Parameter& parameter = spec_->space[axis];
    if (parameter.type == Parameter::Type::categorical) {
        return snapped(axis, unit + (by / axes_[axis].count));
    }
    const double step = parameter.step ? parameter.step->number() : 1;
    const double number = std::clamp(parameter.from_unit(unit).number() + (by * step),
                                     parameter.low.number(), parameter.high.number());
    return snapped(axis, parameter.to_unit(Value::of_real(number)).value_or(unit));
}

double Domain::moved(std::size_t axis, double unit, double reach, Random& random) const {
    const double count = axes_[axis].count;
    if (!axes_[axis].ordered) {
        const double others = 1 + std::floor(random.uniform() * (count - 1));
        return snapped(axis, std::fmod(unit + (others / count), 1));
    }
    const double shift = reach * random.normal();
    const double place = snapped(axis, unit + shift);
    return place != unit || count == 0 ? place : stepped(axis, unit, shift > 0 ? 1 : -1);
}

double Domain::shortfall(const Units& units, std::vector<std::size_t>* culprits) const {
    std::size_t suspect = 0;
    return shortfall_up_to(HUGE_VAL, units, suspect, culprits);
}

double Domain::shortfall_up_to(double limit, const Units& units, std::size_t& suspect,
                               std::vector<std::size_t>* culprits) const {
    double total = 0;
    for (std::size_t i = 0; insist_ && i < size(); ++i) {
        if (axes_[i].held && std::isnan(units[i])) {
            total += hopeless;
            if (culprits != nullptr) {
                add_with_parents(i, *culprits);
            }
        }
    }
    ConstraintTester tester(*this, units);
    if (suspect > 0 && tester.shortfall(suspect) > limit) {
        return HUGE_VAL;
    }
    for (std::size_t k = 0; k < involved_.size(); ++k) {
        const double part = tester.shortfall(k);
        total += part;
        if (total > limit) {
            suspect = k;
            return HUGE_VAL;
        }
        if (part > 0 && culprits != nullptr) {
            culprits->insert(culprits->end(), involved_[k].begin(), involved_[k].end());
        }
    }
    return total;
}

Point Domain::to_point(const Units& units) const {
    Point point;
    for (std::size_t i = 0; i < size(); ++i) {
        if (!std::isnan(units[i])) {
            point.values.emplace_back(spec_->space[i].name, value_at(i, units[i]));
        }
    }
    return point;
}

Units Domain::to_units(const Point& point) const {
    Units units;
    for (const Parameter& parameter : spec_->space) {
        const Value* const value = point.find(parameter.name);
        units.push_back(value != nullptr ? parameter.locate(*value).value_or(absent) : absent);
    }
    return units;
}

bool Domain::allows(const Point& point) const {
    return is_legal(*spec_, point) && std::ranges::all_of(held_.values, [&](const auto& entry) {
               const Value* const value = point.find(entry.first);
               return value != nullptr ? *value == entry.second : !insist_;
           });
}

} // namespace ztune
