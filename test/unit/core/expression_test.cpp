#include "support/test.hpp"

using namespace ztune;

namespace {

Scope sample_scope() {
    return trial_scope({{{"n", Value::from_integer(8)},
                         {"optim.lr", Value::parse_scalar("1e-4")},
                         {"opt", Value::from_text("sgd")},
                         {"none", Value()}}},
                       "study", 3, 0, "job-3");
}

std::string evaluate_to_text(const std::string& text) {
    return Expression::parse(text).evaluate(sample_scope()).text();
}

} // namespace

TEST_CASE("expressions compute as in Python, and integer results stay integers") {
    for (const auto& [text, result] : Cases{{"1 + 2 * 3", "7"},
                                            {"(1 + 2) * 3", "9"},
                                            {"n / 2", "4"},
                                            {"n / 16", "0.5"},
                                            {"-7 // 2", "-4"},
                                            {"-7 % 3", "2"},
                                            {"7.5 // 2", "3"},
                                            {"-2 ** 2", "-4"},
                                            {"2 ** 3 ** 2", "512"},
                                            {"2 ** -1", "0.5"},
                                            {"0.1 * 3", "0.3"},
                                            {"optim.lr", "1e-4"},
                                            {"optim.lr / 100", "1.0e-06"},
                                            {"9007199254740992 + 1", "9007199254740993"},
                                            {"1 < n <= 8", "true"},
                                            {"1 < n < 8", "false"},
                                            {"n == 8.0 and not opt != 'sgd'", "true"},
                                            {"none == null or 1 / 0", "true"},
                                            {"opt == 8", "false"},
                                            {"'a' if n > 8 else \"b\" if n else 'c'", "b"},
                                            {"opt + '-' + trial.name", "sgd-job-3"},
                                            {"min(n, 3, 5) + max(1, 2.5)", "5.5"},
                                            {"round(2.6)", "3"},
                                            {"round(1 / 3, 2)", "0.33"}}) {
        CAPTURE(text);
        CHECK(evaluate_to_text(text) == result);
    }
}

TEST_CASE("an expression with no result says why") {
    for (const auto& [text, cause] : Cases{{"", "a value is missing"},
                                           {"1 +", "a value is missing"},
                                           {"(1", "')' is missing"},
                                           {"1 2", "unexpected '2'"},
                                           {"1 if n", "'else' is missing"},
                                           {"n && n", "write and, or, not"},
                                           {"'a", "never closed"},
                                           {"sqrt(n)", "no function 'sqrt'"},
                                           {"n % 0", "division by zero"},
                                           {"2 ** 64", "too large"},
                                           {"(-1) ** 0.5", "not a finite number"},
                                           {"opt * 2", "needs numbers"},
                                           {"opt < 2", "cannot compare"},
                                           {std::string(9999, '('), "at most 500 tokens"}}) {
        check_contains(error_of([&] { return evaluate_to_text(text); }), cause);
    }
}

TEST_CASE("any sequence of tokens is rejected, or means the same once its spacing is normalised") {
    const Strings pieces =
        split("n|opt|none|1|0|2.5|'a'|+|-|*|/|//|%|**|<|==|(|)|,|min(|round(| and "
              "| or | not | if | else | |9223372036854775807",
              "|");
    Random random(3, 0);
    int evaluated = 0;
    for (int i = 0; i < 5000; ++i) {
        const std::string text = random_text(random, pieces, 6);
        std::string result;
        if (error_of([&] { result = evaluate_to_text(text); }).empty()) {
            CAPTURE(text);
            REQUIRE(evaluate_to_text(Expression::parse(text).text()) == result);
            ++evaluated;
        }
    }
    CHECK(evaluated > 100);
}

TEST_CASE("a template that is one expression keeps its type, and any other gives text") {
    for (const auto& [text, json] : Cases{{"${{ n }}", "8"},
                                          {"${{n > 1}}", "true"},
                                          {"${{ n }}${{ n }}", "\"88\""},
                                          {"out/${{ trial.number }}", "\"out/3\""},
                                          {"${{ '}}' }}", "\"}}\""},
                                          {"a${{ none }}", "null"},
                                          {"$${{ n }}", "\"${{ n }}\""},
                                          {"${{inputs.x}}", "\"${{inputs.x}}\""}}) {
        CHECK(Template::parse(text).evaluate(sample_scope()).to_json().dump() == json);
    }
    check_contains(error_of([] { return Template::parse("${{ n }"); }), "no closing }}");
}

TEST_CASE("a value comes back from the database with its type and spelling") {
    for (const char* const spelling :
         {"1", "007", "+3", "0x1F", "3.10", ".5", "1e-4", "True", "false", "null", "on", "-0"}) {
        for (const Value& value : {Value::parse_scalar(spelling), Value::from_text(spelling)}) {
            CHECK(Value::from_stored(Json::parse(value.to_stored().dump())) == value);
        }
    }
}
