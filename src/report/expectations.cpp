#include "report/expectations.hpp"

#include "report/gain_text.hpp"
#include "spec/names.hpp"
#include "util/error.hpp"
#include "util/masking.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

/// A variable that an `--expect` expression can use.
struct ExpectVariable {
    std::string name;
    Value value;
    std::string null_reason;
};

Value value_or_null(const std::optional<double>& number) {
    return number ? Value::from_real(*number) : Value();
}

std::vector<ExpectVariable> expect_variables(const StudySummary& summary) {
    const auto value_at = [&](const std::optional<std::size_t>& index) {
        return value_or_null(index ? summary.reported_value(summary.trials[*index]) : std::nullopt);
    };
    return {{"best.value", value_at(summary.best), "there is no best trial"},
            {"baseline.value", value_at(summary.baseline), why_no_baseline(summary)},
            {"improvement", value_or_null(summary.improvement), why_no_improvement(summary)},
            {"failed", Value::from_integer(summary.count(RunState::failed)), ""},
            {"complete", Value::from_integer(summary.count(RunState::complete)), ""}};
}

void require_boolean(const Expression& expression, const Value& result) {
    if (!result.is_boolean()) {
        fail("'{}' is not true or false; compare it, as in 'improvement > 0.05'",
             excerpt(expression.text()));
    }
}

/// Evaluates the expression on dummy values, so that a mistake is reported even if the study's real
/// values are null.
void validate_expectation(const Expression& expression,
                          const std::vector<ExpectVariable>& variables) {
    Strings names;
    Scope scope;
    for (const ExpectVariable& variable : variables) {
        names.push_back(variable.name);
        scope.set(variable.name, Value::from_real(1.0 / static_cast<double>(names.size() + 6)));
    }
    check_known_names(expression.names(), names);
    Value result;
    try {
        result = expression.evaluate(scope);
    } catch (const Error&) {
        fail("'{}' mixes numbers with text or null, or has no result", excerpt(expression.text()));
    }
    require_boolean(expression, result);
}

Expectation evaluate_expectation(const std::string& text,
                                 const std::vector<ExpectVariable>& variables) {
    const Expression expression = Expression::parse(text);
    validate_expectation(expression, variables);
    Scope scope;
    Strings values;
    for (const std::string& name : expression.names()) {
        const ExpectVariable& variable = *std::ranges::find(variables, name, &ExpectVariable::name);
        values.push_back(name + " is " + variable.value.text());
        if (variable.value.is_null()) {
            values.back() += ", because " + variable.null_reason;
        } else {
            scope.set(name, variable.value);
        }
    }
    std::optional<Value> result;
    try {
        result = expression.evaluate_if_present(scope);
    } catch (const Error&) {
        values.emplace_back("the expression cannot be computed from these values");
    }
    if (result) {
        require_boolean(expression, *result);
    }
    return {safe_for_display(trim(text)), result && result->truthy(), join(values, "; ")};
}

} // namespace

Expectations check_expectations(const StudySummary& summary, const Strings& texts) {
    const std::vector<ExpectVariable> variables = expect_variables(summary);
    Expectations expectations;
    for (const std::string& text : texts) {
        try {
            expectations.push_back(evaluate_expectation(text, variables));
        } catch (const Error& error) {
            fail("--expect: {}", error.what());
        }
    }
    return expectations;
}

} // namespace ztune
