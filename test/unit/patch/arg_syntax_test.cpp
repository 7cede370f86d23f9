#include "patch/arg_syntax.hpp"
#include "patch/config/render.hpp"
#include "patch/patch.hpp"
#include "platform/local/format.hpp"
#include "support/test.hpp"
#include "util/numbers.hpp"

using namespace ztune;

namespace {

Spec spec_with(const std::string& choice, const std::string& rules) {
    return spec_from("job: {kubernetes: {file: f}}\nparameters: {v: [" + choice +
                     "]}\nobjective: {source: duration, direction: minimize}\npatch: {command: {" +
                     replace_all(rules, "@", "${{ v }}") + "}}");
}

Scope scope_of(const Spec& spec) {
    return {{{"v", spec.space.at(0).choices[0]}}};
}

/// Each case has the choice, the command, the rules and the result. `@` is the template.
void check_edits(const std::vector<Strings>& cases) {
    for (const Strings& one : cases) {
        const Spec spec = spec_with(one[0], one[2]);
        const Json job = Json::object({{"command", replace_all(one[1], "@", "${{ v }}")}});
        CHECK(apply_patch(spec.patch, local::LocalFormat(), job, true, scope_of(spec))
                  .job["command"]
                  .text() == one[3]);
    }
}

} // namespace

TEST_CASE("a value that starts with a dash is formatted for argparse") {
    check_edits({
        {"-1e-05", "python t.py --s 1", "set: {--s: '@'}", "python t.py --s -0.00001"},
        {"-2.5E+3", "python t.py", "append: [--s, '@']", "python t.py --s -2500.0"},
        {"-1e-05", "S=@; python t.py --s $S", "", "S=-0.00001; python t.py --s $S"},
        {"1e-05", "python t.py --s @", "", "python t.py --s 1e-05"},
        {"-O3", "python t.py --s 1 x", "set: {--s: '@'}", "python t.py --s=-O3 x"},
        {"-inf", "python t.py", "set: {--s: '@'}", "python t.py --s=-inf"},
        {"-O3", "python t.py --s @ x", "", "python t.py --s=-O3 x"},
        {"-O3", "python t.py", "append: [--s, '@']", "python t.py --s=-O3"},
        {"-O3", "gcc -c @ x.c", "", "gcc -c -O3 x.c"},
        {"--amp", "python t.py --verbose @", "", "python t.py --verbose --amp"},
        {"1", "python t.py --verbose ${{ '-q' if v else null }}", "", "python t.py --verbose -q"},
    });
}

TEST_CASE("a list is several words, or takes the form of the value that it replaces") {
    check_edits({
        {"[1, 2]", "python t.py --k 3 4 5 --x", "set: {--k: '@'}", "python t.py --k 1 2 --x"},
        {"[1, 2]", "python t.py --k=3", "set: {--k: '@'}", "python t.py --k 1 2"},
        {"[1, 2]", "python t.py --k 3,4", "set: {--k: '@'}", "python t.py --k 1,2"},
        {"[1, 2]", "python t.py --k='[3]'", "set: {--k: '@'}", "python t.py --k='[1,2]'"},
        {"[1, 2]", "python t.py", "set: {--k: ['@', 3]}", "python t.py --k 1 2 3"},
        {"[]", "python t.py --k 3", "set: {--k: '@'}", "python t.py --k"},
        {"[--a, b c]", "python t.py", "append: ['@']", "python t.py --a 'b c'"},
        {"[1, -1e-5]", "python t.py --k @ --j=@", "", "python t.py --k 1 -0.00001 --j 1 -0.00001"},
        {"[1, 2]", "sh -c 'python t.py --k @'", "", "sh -c 'python t.py --k 1 2'"},
        {"[a, [1]]", "python t.py", "set: {k: '@'}", "python t.py 'k=[a,[1]]'"},
    });
}

TEST_CASE("only Hydra's values get Hydra's quotes") {
    check_edits({
        {"'a,b'", "python t.py", "set: {k: '@'}", R"(python t.py 'k='\''a,b'\''')"},
        {"'[1,2]'", "python t.py", "set: {k: '@'}", "python t.py 'k=[1,2]'"},
        {"'a,b'", "yolo train k=1", "set: {k: '@'}", "yolo train k=a,b"},
        {"'a,b'", "make k=@", "", "make k=a,b"},
        {"'a,b'", "python t.py k=c,d", "set: {k: '@'}", "python t.py k=a,b"},
        {"'a,b'", "python t.py --model_args k=@", "", "python t.py --model_args k=a,b"},
        {"'1,2'", "python t.py k=[@]", "", "python t.py k=[1,2]"},
    });
}

TEST_CASE("a list value stays a list in a config file") {
    const Scope scope = scope_of(spec_with("[1e-4, 'no', [true]]", ""));
    CHECK(render_config("c.json", R"({"k": "${{ v }}"})", scope) ==
          R"({"k": [1e-4, "no", [true]]})");
    CHECK(render_config("c.yaml", "k: ${{ v }}", scope) == R"(k: [1.0e-4, "no", [true]])");
    CHECK(render_config("c.toml", "k = ${{ v }}", scope) == R"(k = [1e-4, "no", [true]])");
}

TEST_CASE("any negative number keeps its value without its exponent") {
    Random random(3, 0);
    for (int i = 0; i < 2000; ++i) {
        const std::string text =
            fmt::format("-{}{}e{}", random.below(1000), Strings{"", ".", ".050"}[random.below(3)],
                        static_cast<int>(random.below(61)) - 30);
        const std::string plain = without_negative_exponent(text);
        CAPTURE(text, plain);
        REQUIRE((parse_decimal(plain) == parse_decimal(text) && !contains(plain, "e") &&
                 is_digit(plain.back())));
    }
}

TEST_CASE("any text becomes one Hydra value, and formatting it again changes nothing") {
    const Strings pieces = split("a|1| |,|'|\"|\\|[|]|{|}|(|)|:|=|&|${|int(|\n", "|");
    Random random(4, 0);
    for (int i = 0; i < 5000; ++i) {
        const std::string formatted = format_hydra_value(random_text(random, pieces, 7));
        CAPTURE(formatted);
        REQUIRE((is_hydra_value(formatted) && format_hydra_value(formatted) == formatted));
    }
}
