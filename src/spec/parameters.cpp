#include "spec/names.hpp"
#include "spec/readers.hpp"

#include <cmath>
#include <set>

namespace ztune {
namespace {

constexpr std::size_t max_parameters = 1000;
constexpr double max_float_bound = 1e300;
/// Neighbouring values must differ in their first 15 significant digits.
constexpr double min_relative_step = 1e-13;

enum class DeclaredType : std::uint8_t { real, integer, categorical, boolean };

void check_parameter_name(const std::string& name) {
    const Strings parts = split(name, ".");
    if (parts.empty() || join(parts, ".") != name || !is_identifier(replace_all(name, ".", "_"))) {
        fail("a name starts with a letter and has only letters, digits, _ and dots, so that "
             "expressions can use it");
    }
    if (Expression::is_keyword(name) || name == "reading" || name.starts_with("trial.") ||
        name.starts_with("study.")) {
        fail("expressions reserve this name; choose another");
    }
}

Value to_choice(const Yaml& node) {
    if (!node.is_list()) {
        return to_value(node);
    }
    std::vector<Value> items;
    std::ranges::transform(node.items, std::back_inserter(items), to_choice);
    return Value::from_list(items);
}

void read_choices(const Yaml& list, Parameter& parameter) {
    if (!list.is_list() || list.items.empty()) {
        fail("expected a list of choices, such as [16, 32, 64]");
    }
    std::set<std::pair<bool, std::string>> seen;
    std::vector<Value> choices;
    for (const Yaml& item : list.items) {
        const Value choice = to_choice(item);
        if (!seen.emplace(choice.is_null(), choice.text()).second) {
            fail("the choice '{}' is repeated{}", choice.text(),
                 !item.quoted && contains_any(item.text, "()")
                     ? "; YAML has no tuples, so write a list such as [3, 5]"
                     : "");
        }
        choices.push_back(choice);
    }
    if (std::ranges::all_of(choices, &Value::is_number)) {
        std::ranges::stable_sort(choices, {}, &Value::number);
    }
    parameter.choices = ValueList(std::move(choices));
}

Value to_bound(const Yaml& node, const Parameter& parameter) {
    constexpr std::int64_t largest_integer = (std::int64_t{1} << 62U) + (std::int64_t{1} << 61U);
    if (parameter.type == Parameter::Type::integer) {
        return Value::from_integer(to_integer(node, -largest_integer, largest_integer));
    }
    const double number = to_number(node).number();
    if (std::abs(number) > max_float_bound) {
        fail("must lie between -{0} and {0}", max_float_bound);
    }
    return Value::from_real(number);
}

void read_range(const SpecSection& section, Parameter& parameter) {
    section.require("low", "the smallest value",
                    [&](const Yaml& node) { parameter.low = to_bound(node, parameter); });
    section.require("high", "the largest value", [&](const Yaml& node) {
        parameter.high = to_bound(node, parameter);
        if (!parameter.low.is_null() && (parameter.high.number() < parameter.low.number() ||
                                         parameter.high.integer() < parameter.low.integer())) {
            fail("{} is below low, {}", node.text, parameter.low.text());
        }
    });
    section.read("log", [&](const Yaml& node) {
        parameter.log = to_boolean(node);
        if (parameter.log && !parameter.low.is_null() && parameter.low.number() <= 0) {
            fail("a log scale needs low above 0, found {}", parameter.low.text());
        }
    });
    section.read("step", [&](const Yaml& node) {
        const Value step = to_bound(node, parameter);
        const double largest =
            std::max(std::abs(parameter.low.number()), std::abs(parameter.high.number()));
        if (step.number() <= 0) {
            fail("must be above 0, found {}", node.text);
        }
        if (!step.is_integer() && step.number() < largest * min_relative_step) {
            fail("is too small for this range; leave it out");
        }
        parameter.step = step;
    });
}

void read_default(const SpecSection& section, Parameter& parameter) {
    if (parameter.type == Parameter::Type::categorical && section.has_key("default")) {
        parameter.default_value = parameter.canonical_value({});
    }
    section.read("default", [&](const Yaml& node) {
        parameter.default_value = to_parameter_value(parameter, node);
    });
}

std::optional<DeclaredType> read_declared_type(const SpecSection& section) {
    if (section.find("type") == nullptr && section.find("choices") != nullptr) {
        return DeclaredType::categorical;
    }
    std::optional<DeclaredType> type;
    section.require("type", "float, int, categorical or bool", [&](const Yaml& node) {
        type = static_cast<DeclaredType>(
            to_keyword_index(node, {"float", "int", "categorical", "bool"}));
    });
    return type;
}

void read_parameter(const SpecSection& section, Parameter& parameter) {
    const auto type = read_declared_type(section);
    if (!type) {
        return;
    }
    const std::size_t errors_before = section.diagnostics().error_count();
    const bool range = *type == DeclaredType::real || *type == DeclaredType::integer;
    for (const std::string_view key : {"low", "high", "log", "step", "choices"}) {
        const bool allowed = key == "choices" ? *type == DeclaredType::categorical : range;
        if (!allowed && section.has_key(key)) {
            section.add_error(key, section.path(key) + " does not go with this type");
        }
    }
    if (range) {
        parameter.type =
            *type == DeclaredType::real ? Parameter::Type::real : Parameter::Type::integer;
        read_range(section, parameter);
    } else if (*type == DeclaredType::boolean) {
        parameter.choices = ValueList({Value::from_bool(false), Value::from_bool(true)});
    } else {
        section.require("choices", "a list such as [16, 32, 64]",
                        [&](const Yaml& node) { read_choices(node, parameter); });
    }
    const bool has_bounds = !range || (!parameter.low.is_null() && !parameter.high.is_null());
    if (has_bounds && section.diagnostics().error_count() == errors_before) {
        read_default(section, parameter);
    } else {
        parameter.low = {};
        parameter.choices = {};
    }
}

Condition to_when_condition(const Yaml::Entry& entry, const Spec& spec) {
    Condition condition{entry.key.text, {}};
    const Parameter* const parent = to_parameter(entry.key, spec);
    if (parent == nullptr) {
        return condition;
    }
    if (!parent->size()) {
        fail(
            "'{}' is a float with no step, so it almost never equals a given value; give it a step",
            parent->name);
    }
    // In `when: {widths: [32, 32]}`, the list may be a single choice rather than a list of values.
    const auto is_a_choice = [&](const Yaml& node) {
        return parent->canonical_value(to_choice(node)).has_value();
    };
    const bool several =
        entry.value.is_list() &&
        (!is_a_choice(entry.value) ||
         (!entry.value.items.empty() && std::ranges::all_of(entry.value.items, is_a_choice)));
    std::vector<Value> values;
    for (const Yaml& item : several ? entry.value.items : std::vector{entry.value}) {
        values.push_back(to_parameter_value(*parent, item));
    }
    condition.values = ValueList(std::move(values));
    if (condition.values.empty()) {
        fail("the list is empty, so the parameter would never exist");
    }
    return condition;
}

/// Reads the `when` keys. This runs last, because a parent may be defined after its child.
void read_conditions(const std::map<std::size_t, SpecSection>& sections, Spec& spec) {
    for (const auto& [index, section] : sections) {
        std::vector<Condition>& when = spec.space[index].when;
        section.for_each_entry("when", [&](const Yaml::Entry& entry) {
            when.push_back(to_when_condition(entry, spec));
        });
    }
    const std::vector<std::size_t> order = dependency_order(spec.space);
    for (const auto& [index, section] : sections) {
        if (!spec.space[index].when.empty() && !has(order, index)) {
            section.add_error("when", section.path("when") +
                                          ": the conditions depend on each other in a cycle");
        }
    }
}

std::ptrdiff_t open_parentheses(const Value& value) {
    return value.is_text()
               ? std::ranges::count(value.text(), '(') - std::ranges::count(value.text(), ')')
               : 0;
}

/// Returns the first piece of an unquoted tuple that YAML has split at a comma, or null.
const Value* find_split_tuple(const std::vector<Value>& values, std::string_view source) {
    for (auto value = values.begin(); value != values.end(); ++value) {
        if (const Value* const inner = find_split_tuple(value->items(), source)) {
            return inner;
        }
        const auto closes = [](const Value& later) { return open_parentheses(later) < 0; };
        if (open_parentheses(*value) > 0 && std::any_of(value, values.end(), closes) &&
            !contains(source, "'" + value->text() + "'") &&
            !contains(source, '"' + value->text() + '"')) {
            return &*value;
        }
    }
    return nullptr;
}

} // namespace

const Parameter* to_parameter(const Yaml& key, const Spec& spec) {
    check_known_names({to_text(key)}, parameter_names(spec));
    const Parameter& found = *std::ranges::find(spec.space, key.text, &Parameter::name);
    return found.choices.empty() && found.low.is_null() ? nullptr : &found;
}

Value to_parameter_value(const Parameter& parameter, const Yaml& node) {
    if (parameter.type != Parameter::Type::categorical) {
        if (const auto value = parameter.canonical_value(to_number(node))) {
            return *value;
        }
        fail("{} is not one of its values, {} to {}{}", node.text, parameter.low.text(),
             parameter.high.text(), parameter.step ? " in steps of " + parameter.step->text() : "");
    }
    const Value choice = to_choice(node);
    for (const Value& written :
         {choice, choice.is_list() ? choice : Value::parse_scalar(node.text)}) {
        if (const auto value = parameter.canonical_value(written)) {
            return *value;
        }
    }
    fail("'{}' is not one of its choices; add it to the choices",
         choice.is_list() ? choice.text() : node.text);
}

void read_parameters(const SpecSection& top, Spec& spec) {
    top.require("parameters", "what to tune, such as 'batch_size: [16, 32, 64]'",
                [](const Yaml& node) {
                    if (node.is_map() && node.entries.empty()) {
                        fail("there is nothing to tune");
                    }
                });
    std::map<std::size_t, SpecSection> sections;
    top.for_each_entry("parameters", [&](const Yaml::Entry& entry) {
        if (spec.space.size() == max_parameters) {
            fail("a spec can have at most {} parameters", max_parameters);
        }
        Parameter& parameter = spec.space.emplace_back();
        parameter.name = entry.key.text;
        spec.parameter_locations[parameter.name] = top.diagnostics().location(entry.key);
        check_parameter_name(parameter.name);
        if (entry.value.is_list()) {
            read_choices(entry.value, parameter);
            return;
        }
        if (!entry.value.is_map()) {
            fail("expected a list of choices, or a map such as {{type: int, low: 1, high: 8}}");
        }
        const SpecSection section(
            entry.value, "parameters." + parameter.name,
            {"type", "low", "high", "log", "step", "choices", "default", "when"},
            top.diagnostics());
        sections.emplace(spec.space.size() - 1, section);
        read_parameter(section, parameter);
    });
    read_conditions(sections, spec);
}

void check_no_split_tuples(const Spec& spec, std::string_view source) {
    for (const Parameter& parameter : spec.space) {
        if (const Value* const start = find_split_tuple(parameter.choices.items(), source)) {
            fail(
                "{}: parameters.{}: YAML has no tuples and splits the choice that starts with '{}' "
                "at its comma; write a list such as [3, 5], or text in quotes such as '(3, 5)'",
                spec.parameter_locations.at(parameter.name), parameter.name, start->text());
        }
    }
}

} // namespace ztune
