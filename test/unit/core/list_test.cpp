#include "support/test.hpp"

using namespace ztune;

TEST_CASE("a list is stored with the spelling and type of each item") {
    const Value list = Value::from_list(
        {Value::parse_scalar("007"), Value::from_text("1"), Value::from_list({{}})});
    const Value again = Value::from_stored(Json::parse(list.to_stored().dump()));
    CHECK(again == list);
    CHECK(again.items() == list.items());
}

TEST_CASE("expressions compare, index and measure lists") {
    const Scope scope{
        {{"k", Value::from_list({Value::from_integer(32), Value::from_integer(64)})}}};
    for (const auto& [text, result] : Cases{{"k == [32, 64.0]", "true"},
                                            {"k != [32]", "true"},
                                            {"k[0] + k[-1]", "96"},
                                            {"len(k) * max(k)", "128"},
                                            {"[k[0], 'a'] if k else []", R"([32,"a"])"},
                                            {"not []", "true"}}) {
        CHECK(Expression::parse(text).evaluate(scope).text() == result);
    }
    for (const auto& one : Cases{{"k[2]", "has no item 2"},
                                 {"k < [1]", "cannot compare"},
                                 {"len(1)", "one list"},
                                 {"k * 2", "needs numbers"},
                                 {"[1 2]", "']' is missing"}}) {
        check_contains(error_of([&] { return Expression::parse(one.first).evaluate(scope); }),
                       one.second);
    }
}
