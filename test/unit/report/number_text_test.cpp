#include "report/number_text.hpp"
#include "search/random.hpp"
#include "support/test.hpp"

#include <cmath>

using namespace ztune;

TEST_CASE("a change is a percentage, a multiple or a difference", "[numbers]") {
    const auto text = [](double before, double after) {
        return ValueChange(before, after, "s").against_baseline("better");
    };
    CHECK(text(100, 80) == "20.0% better than the baseline");
    CHECK(text(100, 199) == "99.0% better than the baseline");
    CHECK(text(100, 199.97) == "99.97% better than the baseline");
    CHECK(text(100, 200) == "2.0 times the baseline");
    CHECK(text(100, 603.8) == "6.0 times the baseline");
    CHECK(text(-1, -6) == "6.0 times the baseline");
    CHECK(text(100, 0.004) == "99.996% better than the baseline");
    CHECK(text(100, 1e-30) == "over 99.9999% better than the baseline");
    CHECK(text(100, 99.998) == "0.002% better than the baseline");
    CHECK(text(-1, 5) == "6 s better than the baseline");
    CHECK(text(0, 5) == "better than the baseline");
}

TEST_CASE("an interval is written in the same form as its change", "[numbers]") {
    CHECK(ValueChange(100, 80, "").interval({0.17, 0.23}, Direction::minimize) == "17.0% to 23.0%");
    CHECK(ValueChange(1, 6, "").interval({4.5, 5.5}, Direction::maximize) == "5.5 to 6.5 times");
    CHECK(ValueChange(-1, -6, "").interval({4.5, 5.5}, Direction::minimize) == "5.5 to 6.5 times");
    CHECK(ValueChange(1, 3, "").interval({-2.5, -1.5}, Direction::minimize) == "2.5 to 3.5 times");
    CHECK(ValueChange(-2, 4, "s").interval({2.5, 3.5}, Direction::maximize) == "5 to 7 s");
}

TEST_CASE("no change is rounded to 0% or to 100%", "[numbers]") {
    Random random(1, 0);
    for (int round = 0; round < 2000; ++round) {
        const double tiny = std::pow(10, -14 * random.uniform()) / 2;
        for (const double after : {tiny, 1 - tiny, 1 + tiny, 2 - tiny}) {
            const std::string size = ValueChange(1, after, "").magnitude();
            CAPTURE(after, size);
            const double number = std::stod(replace_all(size, "over ", ""));
            REQUIRE((number > 0 && number < 100));
        }
    }
}

TEST_CASE("different numbers get enough digits to look different", "[numbers]") {
    CHECK(distinguishing_digits({0.5, 0.5, 0.25}) == display_digits);
    CHECK(distinguishing_digits({0.3, 0.1 + 0.2}) == display_digits);
    Random random(1, 0);
    for (int round = 0; round < 2000; ++round) {
        const double one = random.normal() * std::pow(10, 9 * random.normal());
        const double other = one * (1 + std::pow(10, -13 * random.uniform()));
        const int digits = distinguishing_digits({other, 1, one});
        REQUIRE(format_value(one, digits) != format_value(other, digits));
    }
}
