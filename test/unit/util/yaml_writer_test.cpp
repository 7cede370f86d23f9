
#include "support/test.hpp"
#include "util/diff.hpp"
#include "util/yaml.hpp"

namespace ztune {

TEST_CASE("strings that a YAML parser could read as another type are quoted") {
    for (const auto& [text, written] : Cases{{"--lr", "--lr"},
                                             {"busybox:1.35", "busybox:1.35"},
                                             {"no", "\"no\""},
                                             {"1e3", "\"1e3\""},
                                             {"-1", "\"-1\""},
                                             {"a:", "\"a:\""},
                                             {"", "\"\""},
                                             {"\x7f\u009b", R"("\u007f\u009b")"},
                                             {"a\n b\n", "|\n  a\n   b"}}) {
        CHECK(to_yaml(text) == written + "\n");
    }
}

TEST_CASE("any string survives a YAML round trip") {
    const Strings pieces{"a",  "\n",   " ", ":",    "#", "-", "--", "'",      "\"",     "\\",  "\t",
                         "\r", "\x1b", "é", "null", "1", "|", "{",  "\u2028", "\u0085", "---", "/"};
    Random random(1, 0);
    for (int i = 0; i < 3000; ++i) {
        const std::string text = random_text(random, pieces, 6);
        const std::string yaml = to_yaml(Json::object(
            {{"list", Json::array({text, Json::object({{"k" + text, text}, {"end", 1}})})}}));
        CAPTURE(yaml);
        const Yaml list = parse_yaml(yaml, "written").at(0)["list"];
        CHECK(list.items.at(0).text == text);
        CHECK(list.items.at(1)["k" + text].text == text);
    }
}

TEST_CASE("a diff shows each change under its parents, and nothing else") {
    const std::string before = "a:\n  b: 1\n  c:\n  - x\n  - --lr\n  - 1\n  d: 2\ne: 3\n";
    CHECK(context_diff(before, before).empty());
    CHECK(context_diff(before, replace_all(before, "- 1", "- 2") + "f: 4\n") ==
          Strings{"  a:", "    c:", "    - --lr", "-   - 1", "+   - 2", "+ f: 4"});
}

} // namespace ztune
