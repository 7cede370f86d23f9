// The input is an expression, or with `${{` in it a template.
#include "target.hpp"

void ztune::fuzz(std::string_view input) {
    const Scope scope{{{"i", Value::from_integer(7)},
                       {"big", Value::from_integer(INT64_MIN)},
                       {"f", Value::from_real(1e-300)},
                       {"s", Value::from_text("a 'b'")},
                       {"t", Value::parse_scalar("true")},
                       {"n", Value()}}};
    if (contains(input, "${{")) {
        std::ignore = Template::parse(input).evaluate(scope).to_json().dump();
        return;
    }
    const Expression expression = Expression::parse(input);
    const Json value = expression.evaluate(scope).to_json();
    const Json again = unrefused("an expression's own text is one", [&] {
        return Expression::parse(expression.text()).evaluate(scope).to_json();
    });
    insist(value == again, "spacing changes no value");
    if (value.type() == Json::Type::boolean) {
        const double shortfall =
            unrefused("a condition has a shortfall", [&] { return expression.violation(scope); });
        insist((shortfall == 0) == value.is_true(), "only a true condition has no shortfall");
    }
}
