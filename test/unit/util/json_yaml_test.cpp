#include "support/test.hpp"
#include "util/yaml.hpp"
#include "util/yaml_tidy.hpp"

using namespace ztune;

namespace {

Json random_json(Random& random, int depth) {
    const Strings pieces{"a", "\"", "\\", "\n", "/", "~", "\x01", "\xC3\xA9", " ", "0"};
    const std::size_t kind = random.below(depth == 0 ? 5 : 7);
    const std::vector<Json> scalars{
        Json(), Json(random.below(2) == 0), Json(random.normal() * 1e-5),
        Json(static_cast<std::int64_t>(random.bits())), Json(random_text(random, pieces, 6))};
    if (kind < scalars.size()) {
        return scalars[kind];
    }
    Json json = kind == 5 ? Json::array() : Json::object();
    for (std::size_t left = random.below(4); left > 0; --left) {
        if (json.is_array()) {
            json.push(random_json(random, depth - 1));
        } else {
            json.member(random_text(random, pieces, 3)) = random_json(random, depth - 1);
        }
    }
    return json;
}

} // namespace

TEST_CASE("only the surrogate pairs of JSON strings are decoded") {
    const auto value = [](const std::string& text) {
        return parse_yaml(text, "f").at(0)["a"].text;
    };
    CHECK(value(R"({"a": "\ud83d\ude00", "b": 1})") == "\U0001F600");
    CHECK(value(R"({a: 'echo "\ud83d\ude00"x'})") == R"(echo "\ud83d\ude00"x)");
    check_contains(error_of([&] { value(R"({"a": "caf\udce9", "b": "c"})"); }), "unicode");
}

TEST_CASE("any JSON value survives dumping and parsing") {
    Random random(2, 0);
    for (int i = 0; i < 500; ++i) {
        const Json json = random_json(random, 4);
        REQUIRE(Json::parse(json.dump(i % 2 == 0)) == json);
    }
}

TEST_CASE("text that is not one JSON value is an error") {
    for (const std::string& bad : Strings{"", "{", "[1,]", "1 2"}) {
        check_contains(error_of([&] { return Json::parse(bad); }), "invalid JSON");
    }
    check_contains(error_of([] { return Json::parse(std::string(100'000, '[')); }), "nested more");
}

TEST_CASE("a JSON pointer creates missing parents, and cannot pass through a scalar") {
    Json json = Json::parse(R"({"list":[1],"n":2})");
    json.ensure("/a/b~1c") = 3;
    json.ensure("/list/-") = 4;
    json.ensure("/new/0/x") = 5;
    json.erase_at("/list/0");
    json.erase_at("/not/there");
    CHECK(json.dump() == R"({"list":[4],"n":2,"a":{"b/c":3},"new":[{"x":5}]})");
    check_contains(error_of([&] { json.ensure("/n/x"); }), "/n is a single value");
    check_contains(error_of([&] { json.ensure("/list/5"); }), "no item '5'");
    check_contains(error_of([&] { json.ensure("spec.x"); }), "not a JSON pointer");
}

TEST_CASE("a YAML map's keys override the keys that it merges") {
    const auto documents = parse_yaml("a: &a {x: 1, y: 2}\nb:\n  <<: *a\n  y: '3'\n", "f");
    const Yaml& merged = documents.at(0)["b"];
    CHECK(merged["x"].text == "1");
    CHECK(merged["y"].text == "3");
    CHECK(merged["y"].quoted);
    CHECK(merged["y"].line == 4);
}

TEST_CASE("YAML from a chat or an editor reads like a clean file") {
    const std::string clean = "\na:\n  b: x\u00A0y\n  c:\n    - |\n      if\n      \tthen\n";
    CHECK(tidy_yaml(clean) == clean);
    for (const std::string& text :
         {"```yaml" + clean + "```\n", replace_all(clean, "  ", "\t"),
          replace_all(clean, "    ", "\t\t"), replace_all(clean, " ", "\u00A0")}) {
        CHECK(tidy_yaml(text) == clean);
    }
    CHECK(tidy_yaml("a:\n  b:\n\tc: 1\nd: 2\n") == "a:\n  b:\n    c: 1\nd: 2\n");
    CHECK(tidy_yaml("a:\n  - b: 1\n\tc: 2\n    d: 3\n") == "a:\n  - b: 1\n    c: 2\n    d: 3\n");
    CHECK(tidy_yaml("a:\n  b: 1\n\tc: 2\n") == "a:\n  b: 1\n  c: 2\n");
    CHECK(parse_yaml("[a,\u00A0b\u00A0]", "f").at(0).items.at(1).text == "b");
}

TEST_CASE("tidying keeps the line count of any text and the content of block scalars") {
    const Strings pieces{"a", ":", "-", " ", "  ", "\t", "\u00A0", "\n", "|", "#", "\"", "```"};
    Random random(4, 0);
    for (int i = 0; i < 2000; ++i) {
        const std::string text = "k:\n" + random_text(random, pieces, 20) + "\nend";
        CAPTURE(text);
        REQUIRE(std::ranges::count(tidy_yaml(text), '\n') == std::ranges::count(text, '\n'));
        const std::string block = "script: |\n  " + replace_all(text, "\n", "\n  ") + "\n";
        REQUIRE(parse_yaml(block, "f").at(0)["script"].text == text + "\n");
    }
}

TEST_CASE("bad YAML is rejected with its position and its cause") {
    std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
    for (int i = 1; i < 20; ++i) {
        bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
    }
    for (const auto& [text, cause] :
         Cases{{"a: 1\na: 2\n", "f:2:1: the key 'a' is repeated"},
               {"a: {b: ${{ x }}}\n", "a template needs quotes"},
               {"a: [b, ${{ x }}]\n", "a template needs quotes"},
               {"a: [\n  b,\n  ${{ x }}\n]\n", "a template needs quotes"},
               {"a: {{ x }}\n", "${{ name }}"},
               {"a: 1\nb: \"echo\nc: 3\n", "f:2:4: this quote is never closed"},
               {"a:\n  b:\n    c: 1\n\td: 2\n", "never tabs"},
               {"a:\n  b:\n    c: '1'\n\td: 2\n", "never tabs"},
               {"a:\n  b: [1]\n\t- 2\n", "never tabs"},
               {"a:\n  b:\n    - x\n\t- y\n", "never tabs"},
               {"a: 'it\n", "f:1:4: this quote is never closed"},
               {"a: !include b\n", "f:1:4: ztune knows no YAML tags"},
               {"a: 4\u00A0# threads\n", "no-break space"},
               {"a: {b:\u00A01}\n", "no-break space"},
               {"a: " + std::string(1'000'000, '['), "f:1:1: more than 200000 values"},
               {"a: &a [*a]\n", "inside its own anchor"},
               {", a\n", "f:1:1"},
               {bomb, "once aliases are expanded"},
               {std::string(300, '[') + std::string(300, ']'), "nested more than"}}) {
        check_contains(error_of([&] { return parse_yaml(text, "f"); }), cause);
    }
}
