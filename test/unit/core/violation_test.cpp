#include "support/test.hpp"
#include "util/numbers.hpp"

using namespace ztune;

TEST_CASE("rounding to digits agrees with printing and parsing the decimal") {
    Random random(5, 0);
    for (int round = 0; round < 20'000; ++round) {
        const int digits = round % 2 == 0 ? 15 : 1 + static_cast<int>(random.below(17));
        // Short decimals test ties. Numbers near powers of ten test where the digit count changes.
        const double size = round % 3 == 0 ? static_cast<double>(random.below(2000)) * 5
                                           : 1 + (random.normal() * std::pow(0.1, round % 17));
        const double number = size * std::pow(10, static_cast<double>(random.below(40)) - 22);
        if (const auto printed = parse_decimal(fmt::format("{:.{}e}", number, digits - 1));
            round_to_digits(number, digits) != printed) {
            FAIL(fmt::format("{} to {} digits", number, digits));
        }
    }
}

TEST_CASE("a condition has a positive violation exactly when it is false") {
    const Scope scope{{{"n", Value::from_integer(3)},
                       {"x", Value::from_real(0.1)},
                       {"t", Value::from_text("a")},
                       {"b", Value::from_bool(true)}}};
    const Strings terms{"n",      "x * 3",  "0.3",   "t",        "b + 2",
                        "absent", "n // 0", "7 % n", "min(n, 1)"};
    const Strings comparisons{" < ", " <= ", " == ", " != "};
    Random random(6, 0);
    const auto pick = [&](const Strings& from) { return from[random.below(from.size())]; };
    for (int round = 0; round < 2000; ++round) {
        std::string text = pick(terms);
        for (std::size_t left = random.below(3); left > 0; --left) {
            text += pick(comparisons) + pick(terms) + pick({" and ", " or ", " and not ", " < "}) +
                    pick(terms);
        }
        const Expression condition = Expression::parse(text + pick(comparisons) + pick(terms));
        CAPTURE(condition.text());
        std::optional<Value> value;
        double violation = 0;
        CHECK(error_of([&] { value = condition.evaluate_if_present(scope); }) ==
              error_of([&] { violation = condition.violation(scope); }));
        CHECK((violation > 0) == (value && !value->truthy()));
    }
}
