#include "core/operators.hpp"

#include "util/error.hpp"
#include "util/numbers.hpp"

#include <cmath>
#include <compare>

namespace ztune {
namespace {

bool is_numeric(const Value& value) {
    return value.is_number() || value.is_boolean();
}

bool is_integral(const Value& value) {
    return value.is_integer() || value.is_boolean();
}

Number integer_number(std::int64_t integer) {
    return {true, integer, static_cast<double>(integer)};
}

bool is_division(std::string_view op) {
    return op[0] == '/' || op[0] == '%';
}

bool satisfies(std::string_view op, std::partial_ordering order) {
    if (op[0] == '=' || op[0] == '!') {
        return std::is_eq(order) == (op[0] == '=');
    }
    return (op.size() == 2 && std::is_eq(order)) ||
           (op[0] == '<' ? std::is_lt(order) : std::is_gt(order));
}

void require_number(std::string_view op, const Value& value) {
    if (!is_numeric(value)) {
        fail("'{}' needs numbers, not {}", op, value.to_json().dump());
    }
}

std::int64_t checked_arithmetic(char op, std::int64_t a, std::int64_t b) {
    std::int64_t result = 0;
    if ((op == '+' && __builtin_add_overflow(a, b, &result)) ||
        (op == '-' && __builtin_sub_overflow(a, b, &result)) ||
        (op == '*' && __builtin_mul_overflow(a, b, &result))) {
        fail("the result is too large for a whole number");
    }
    return result;
}

std::int64_t integer_power(std::int64_t base, std::int64_t exponent) {
    if (exponent == 0) {
        return 1;
    }
    const std::int64_t half = integer_power(base, exponent / 2);
    return checked_arithmetic('*', checked_arithmetic('*', half, half),
                              exponent % 2 == 1 ? base : 1);
}

/// Returns nothing if the result is not an integer.
std::optional<std::int64_t> integer_arithmetic(std::string_view op, std::int64_t a,
                                               std::int64_t b) {
    if (op == "**") {
        return b >= 0 ? std::optional(integer_power(a, b)) : std::nullopt;
    }
    if (!is_division(op)) {
        return checked_arithmetic(op[0], a, b);
    }
    std::int64_t quotient = b == -1 ? checked_arithmetic('-', 0, a) : a / b;
    std::int64_t remainder = a - (quotient * b);
    if (remainder != 0 && (remainder < 0) != (b < 0)) {
        --quotient;
        remainder += b;
    }
    if (op == "%") {
        return remainder;
    }
    return op == "//" || remainder == 0 ? std::optional(quotient) : std::nullopt;
}

double real_arithmetic(std::string_view op, double a, double b) {
    if (op == "**") {
        return std::pow(a, b);
    }
    if (op == "//") {
        return std::floor(a / b);
    }
    switch (op[0]) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '/':
        return a / b;
    default:
        return a - (b * std::floor(a / b));
    }
}

Value integer_if_exact(double number) {
    const auto integer = exact_integer(number);
    return integer ? Value::from_integer(*integer) : Value::from_real(number);
}

Value round_value(const std::vector<Value>& arguments) {
    if (arguments.size() > 2 || (arguments.size() == 2 && !arguments[1].is_integer())) {
        fail("round takes a number and, optionally, a whole number of decimals");
    }
    const Value& value = arguments[0];
    const double decimals = arguments.size() == 2 ? arguments[1].number() : 0;
    if (is_integral(value) && decimals >= 0) {
        return Value::from_integer(value.integer());
    }
    const double scale = std::pow(10.0, std::clamp(decimals, -100.0, 100.0));
    const double rounded = round_to_digits(std::nearbyint(value.number() * scale) / scale, 15);
    return decimals > 0 ? Value::from_real(rounded) : integer_if_exact(rounded);
}

} // namespace

std::optional<Number> Number::from_value(const Value& value) {
    return is_numeric(value)
               ? std::optional(Number{ztune::is_integral(value), value.integer(), value.number()})
               : std::nullopt;
}

std::optional<Number> try_arithmetic(std::string_view op, const Number& a, const Number& b) {
    if (is_division(op) && b.real == 0) {
        return std::nullopt;
    }
    if (a.is_integer && b.is_integer) {
        if (const auto result = integer_arithmetic(op, a.integer, b.integer)) {
            return integer_number(*result);
        }
    }
    const double result = real_arithmetic(op, a.real, b.real);
    if (!std::isfinite(result)) {
        return std::nullopt;
    }
    if (op == "//") {
        const auto integer = exact_integer(result);
        return integer ? integer_number(*integer) : Number{false, 0, result};
    }
    // Rounding to 15 digits hides binary rounding error, so that 0.1 * 3 is 0.3.
    return Number{false, 0, round_to_digits(result, 15)};
}

bool apply_comparison(std::string_view op, const Number& a, const Number& b) {
    return satisfies(op,
                     a.is_integer && b.is_integer ? a.integer <=> b.integer : a.real <=> b.real);
}

Value arithmetic(std::string_view op, const Value& a, const Value& b) {
    if (op == "+" && a.is_text() && b.is_text()) {
        return Value::from_text(a.text() + b.text());
    }
    if (op == "+" && a.is_text() != b.is_text()) {
        fail(
            "'+' takes two numbers or two texts; to mix them, write the text outside the template");
    }
    require_number(op, a);
    require_number(op, b);
    if (const auto result = try_arithmetic(op, Number::from_value(a).value_or(Number{}),
                                           Number::from_value(b).value_or(Number{}))) {
        return result->is_integer ? Value::from_integer(result->integer)
                                  : Value::from_real(result->real);
    }
    if (is_division(op) && b.number() == 0) {
        fail("division by zero");
    }
    fail("{} {} {} is not a finite number", a.text(), op, b.text());
}

bool apply_comparison(std::string_view op, const Value& a, const Value& b) {
    if (a.is_list() && b.is_list() && (op == "==" || op == "!=")) {
        const auto equal = [](const Value& x, const Value& y) {
            return apply_comparison("==", x, y);
        };
        return std::ranges::equal(a.items(), b.items(), equal) == (op == "==");
    }
    if (const auto x = Number::from_value(a), y = Number::from_value(b); x && y) {
        return apply_comparison(op, *x, *y);
    }
    const std::partial_ordering order = a.type() == b.type() && !a.is_list()
                                            ? a.text() <=> b.text()
                                            : std::partial_ordering::unordered;
    if (op != "==" && op != "!=" && (order == std::partial_ordering::unordered || a.is_null())) {
        fail("cannot compare {} with {}", a.to_json().dump(), b.to_json().dump());
    }
    return satisfies(op, order);
}

Value item_at(const Value& list, const Value& index) {
    const std::int64_t size = std::ssize(list.items());
    if (!index.is_integer() || index.integer() >= size || index.integer() < -size) {
        fail("{} has no item {}", list.to_json().dump(), index.to_json().dump());
    }
    return list.items()[static_cast<std::size_t>((index.integer() + size) % size)];
}

Value call_function(std::string_view name, const std::vector<Value>& arguments) {
    if (name == "len") {
        if (arguments.size() != 1 || !arguments[0].is_list()) {
            fail("len takes one list");
        }
        return Value::from_integer(std::ssize(arguments[0].items()));
    }
    if (name != "round" && arguments.size() == 1 && arguments[0].is_list() &&
        arguments[0].truthy()) {
        return call_function(name, arguments[0].items());
    }
    for (const Value& argument : arguments) {
        require_number(name, argument);
    }
    if (name == "round") {
        return round_value(arguments);
    }
    Value result = arguments.at(0);
    for (const Value& argument : arguments) {
        if (apply_comparison(name == "min" ? "<" : ">", argument, result)) {
            result = argument;
        }
    }
    return result;
}

} // namespace ztune
