#include "patch/config/render.hpp"
#include "support/test.hpp"
#include "util/yaml.hpp"

using namespace ztune;
using namespace std::string_literals;

namespace {

/// `@` stands for the template of the value.
std::string render(const std::string& file, const std::string& text, const Value& value) {
    return render_config(file, replace_all(text, "@", "${{ v }}"), {{{"v", value}}});
}

struct RenderCase {
    std::string text;
    Value value;
    std::string result;
};

void check_results(const std::string& file, const std::vector<RenderCase>& cases) {
    for (const RenderCase& one : cases) {
        CAPTURE(one.text, one.value.text());
        CHECK(render(file, one.text, one.value) == one.result);
    }
}

void check_errors(const std::string& file, const std::vector<RenderCase>& cases) {
    for (const RenderCase& one : cases) {
        check_contains(error_of([&] { render(file, one.text, one.value); }), one.result);
    }
}

Value text(const std::string& content) {
    return Value::from_text(content);
}

Value plain(const std::string& spelling) {
    return Value::parse_scalar(spelling);
}

std::string awkward_text(Random& random) {
    return random_text(random, {"a",  " ", ": ", " #", "no", "007", "'",    "\"", "\\",  "\n",
                                "\t", ",", "[",  "}",  "- ", "é",   "\x01", "*/", "1e3", "${{"},
                       4);
}

} // namespace

TEST_CASE("a config template is decoded to UTF-8, and a binary or oversized one is refused") {
    const TemporaryFolder folder;
    const auto read = [&](const std::string& bytes) {
        write_atomically(folder / "t", bytes);
        return read_config_template(folder / "t");
    };
    CHECK(read("\xEF\xBB\xBFk: é\r\n") == "k: é\n");
    CHECK(read("\xFF\xFEk\0\xE9\0\r\0\n\0"s) == "ké\n");
    CHECK(read("").empty());
    CHECK(read(std::string(1U << 20U, 'a')).size() == 1U << 20U);
    for (const std::size_t size : {(1U << 20U) + 1, 5U << 20U}) {
        check_contains(error_of([&] { read(std::string(size, 'a')); }), "limit of 1 MiB");
    }
    check_contains(error_of([&] { read("PK\3\4\0\0"s); }), "not a text file");
    check_contains(error_of([&] { read("caf\xE9 au lait"); }), "save it as UTF-8");
    check_contains(error_of([&] { read_config_template(folder / "missing"); }), "missing");
    check_contains(error_of([&] { read_config_template(folder / "."); }), "directory");
}

TEST_CASE("a config template lists its names, and reports the position of a syntax error") {
    CHECK(config_template_names("${{ a * b }} ${c.d} $${{ e }} ${{ '}}' if f else trial.name }}") ==
          Strings{"a", "b", "f", "trial.name"});
    for (const auto& [source, message] : Cases{
             {"a: 1\né: ${{ 1 + }}", "2:4: in the expression '1 +'"},
             {"a: ${{ x }\nb: ${{ y }}", "1:4: the template '${{ x }"},
         }) {
        check_contains(error_of([&] { config_template_names(source); }), message);
    }
    check_errors("f", {{"\n ${{ 1 / v }}", plain("0"), "f:2:2: in the expression '1 / v'"},
                       {"@@", text(std::string(600'000, 'a')), "limit of 1 MiB"}});
}

TEST_CASE("a value in a JSON config keeps its type") {
    check_results("ds.JSON",
                  {
                      {R"({"a": @, "b": "@"})", plain("3"), R"({"a": 3, "b": 3})"},
                      {R"([@,"@"])", plain("True"), "[true,true]"},
                      {R"([@,"@"])", {}, "[null,null]"},
                      {R"([@,"@"])", plain("1e-4"), "[1e-4,1e-4]"},
                      {R"([@,"@"])", plain("007"), R"(["007","007"])"},
                      {R"([@,"x@"])", text("\"\\\n"), R"(["\"\\\n","x\"\\\n"])"},
                      {R"({"@": 1e-@, @: "\"@"})", plain("3"), R"({"3": 1e-3, "3": "\"3"})"},
                      {R"({"a":{"b":${{ absent }}}})", {}, R"({"a":{"b":null}})"},
                      {R"(["$${{ v }}", "${{inputs.x}}"])", {}, R"(["${{ v }}", "${{inputs.x}}"])"},
                      {"[ // it's \"@\n NaN, /* @ */ ]", text("*/\n"),
                       "[ // it's \"*/\\n\n NaN, /* * \\/\\n */ ]"},
                  });
    check_errors("ds.json",
                 {
                     {"{\"a\": @\n \"b\": 1}", {}, "ds.json:2:2: this is not valid JSON"},
                     {R"({"a": @ "b": 1})", {}, "1:16: this is not valid JSON: expected ','"},
                     {"[run-@]", plain("1"), "found 'run-1'; text needs double quotes"},
                     {"[1@]", text(",2"), "found '1,2'"},
                     {"[1,,]", {}, "1:4: this is not valid JSON: expected a value"},
                     {"{} {}", {}, "expected the end"},
                     {"{a: 1}", {}, "expected a key"},
                     {"", {}, "expected a value"},
                     {R"(["C:\x"])", {}, "backslash doubled"},
                     {R"(["C:\@"])", text("n"), "1:6: the backslash before"},
                     {R"(["x@"])", {}, "1:4: this template is null or absent"},
                     {R"(["x)", {}, "never closed"},
                     {std::string(100'000, '['), {}, "nested more than"},
                 });
}

TEST_CASE("a value in a YAML config is read alike by YAML 1.1 and 1.2") {
    for (const std::string word : {"a: b", "#x", "no", "Y", "Off", "007", "1_000", "1:30", "1e3",
                                   "2026-01-05", ".inf", "~", "", " a", "*a", "- a", "=", "<<"}) {
        CHECK(render("c.yml", "k: @ # c", text(word)) == "k: \"" + word + "\" # c");
    }
    check_results(
        "c.Yaml",
        {
            {"- @\n- '@'\n- [\"@\", @]", plain("1e-4"), "- 1.0e-4\n- 1.0e-4\n- [1.0e-4, 1.0e-4]"},
            {"k: @", plain("2.5E3"), "k: 2.5E+3"},
            {"k: @", plain("5."), "k: 5.0"},
            {"k: @", plain("3.10"), "k: 3.10"},
            {"k: @", plain("007"), "k: \"007\""},
            {"k: '@'", plain("false"), "k: false"},
            {"k: \"@\" # @", {}, "k: null # null"},
            {"k: @.@", plain("3"), "k: \"3.3\""},
            {"k: ${a.b}/it's-@ # ${c}", text("adam"), "k: ${a.b}/it's-adam # ${c}"},
            {"k: a\\b @", text("#x"), R"(k: "a\\b #x")"},
            {"k: @\nl: {m: @}", text("a,b"), "k: a,b\nl: {m: \"a,b\"}"},
            {"k: 'it''s @'", text("'\\"), "k: 'it''s ''\\'"},
            {"k: 'it''s \"@'", text("\n"), R"(k: "it's \"\n")"},
            {"k: \"@\"", text("\u2028\x7F"), R"(k: "\u2028\u007f")"},
            {"{\"@\":@}", plain("1"), "{\"1\":1}"},
            {"k: a\n  'b @\nl: @", text("'"), "k: a\n  'b '\nl: \"'\""},
            {"# it's @\nk: !t &a @\nl: *a", text("a\nb"),
             "# it's a\\nb\nk: !t &a \"a\\nb\"\nl: *a"},
            {"- k: |\n    # '@\n  l: @", text("a\nb"), "- k: |\n    # 'a\n    b\n  l: \"a\\nb\""},
            {"k: >-\n  x\n  @\n", text("a\nb"), "k: >-\n  x\n  a\n  \n  b\n"},
            {"k: |2\n  @\n", text(" a"), "k: |2\n   a\n"},
            {"a\n---\n@: *@", text("b"), "a\n---\nb: *b"},
        });
    check_errors("c.yaml", {
                               {"k: |\n  @\n", text(" a"), "c.yaml:2:3: a block scalar cannot"},
                               {"k: |-\n  a@\n", text("\n"), "a block scalar cannot"},
                               {"k: >\n  a@\n", text("\r"), "a block scalar cannot"},
                               {"k: |\n  @\n", {}, "null or absent"},
                               {"k: run-@", {}, "1:8: this template is null or absent"},
                               {"k: a @\n  b", text(""), "put this text on one line"},
                               {"k: *@", text("a b"), "must be a plain name"},
                               {"k: | @", text("a"), "starts on the next line"},
                               {"k: 'a", {}, "1:4: this quote is never closed"},
                           });
}

TEST_CASE("a value in a TOML config keeps its type") {
    check_results(
        "c.toml",
        {
            {"a = @\nb = ['@', \"@\"]", plain("0.5"), "a = 0.5\nb = [0.5, 0.5]"},
            {"[t.@]\nx@ = {@ = @}", plain("0.5"), "[t.\"0.5\"]\n\"x0.5\" = {\"0.5\" = 0.5}"},
            {"a = @ # it's @", text("a\n"), R"(a = "a\n" # it's a\n)"},
            {"a = '''@\nb'''", text(""), "a = '''\n\nb'''"},
            {"a = 'c:\\@'", text("b"), "a = 'c:\\b'"},
            {"a = 'c:\\@'", text("'"), R"(a = "c:\\'")"},
            {"a = \"\"\"\n\"@\"\"\"\"", text("\""), "a = \"\"\"\n\"\\\"\"\"\"\""},
        });
    check_errors("c.toml", {{"a = @", {}, "c.toml:1:5: this template is null or absent, and TOML"},
                            {"a = x@", plain("1"), "text needs quotes"}});
}

TEST_CASE("any other config gets the value's plain text") {
    check_results("train.gin", {{"a = \"@\" $${{ ${b}", text("\"\n"), "a = \"\"\n\" ${{ ${b}"},
                                {"a=@\n", plain("1e-4"), "a=1e-4\n"},
                                {"a=@\n", {}, "a=null\n"}});
    check_errors("json", {{"a=run-@", {}, "json:1:7: this template is null or absent"}});
}

TEST_CASE("any text survives a round trip through a JSON config") {
    Random random(1, 0);
    for (int i = 0; i < 2000; ++i) {
        const std::string value = awkward_text(random);
        CAPTURE(value);
        CHECK(Json::parse(render("c.json", R"([@, "@", "\\@\"@", {"@": 1}])", text(value))) ==
              Json::array({value, value, "\\" + value + "\"" + value, Json::object({{value, 1}})}));
    }
}

TEST_CASE(
    "any text survives a round trip through a YAML config, unless a block scalar refuses it") {
    const Cases forms{
        {"@", "@"},
        {"x@", "x@"},
        {"@ y # @", "@ y"},
        {"x@\n    @y", "x@ @y"},
        {"'@'", "@"},
        {"'''x@\n    @y'", "'x@ @y"},
        {R"("\"@\\")", "\"@\\"},
        {"[@, 1]", "@"},
        {"[x@y]", "x@y"},
        {"|\n    x @\n    y", "x @\ny\n"},
        {">-\n    x\n    y@z", "x y@z"},
    };
    Random random(2, 0);
    int blocks = 0;
    for (int i = 0; i < 5000; ++i) {
        const auto& [form, expected] = forms[random.below(forms.size())];
        const std::string value = awkward_text(random);
        CAPTURE(form, value);
        std::string result;
        const std::string error = error_of(
            [&] { result = render("c.yaml", "a:\n  k: " + form + "\n  l: 1\n", text(value)); });
        if (is_any(form[0], "|>") && contains(error, "a block scalar cannot")) {
            continue;
        }
        CAPTURE(result);
        REQUIRE(error.empty());
        blocks += is_any(form[0], "|>") ? 1 : 0;
        const Yaml map = parse_yaml(result, "c.yaml").at(0)["a"];
        const Yaml& found = map["k"].is_list() ? map["k"].items.at(0) : map["k"];
        CHECK(found.text == replace_all(expected, "@", value));
        CHECK((found.quoted || Value::parse_scalar(found.text).is_text()));
        CHECK(map["l"].text == "1");
    }
    CHECK(blocks > 700);
}
