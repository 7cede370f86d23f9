#include "spec/fingerprint.hpp"
#include "spec/pattern.hpp"
#include "support/test.hpp"

using namespace ztune;

namespace {

Spec spec_with_objective(const std::string& objective) {
    return spec_from("job: {kubernetes: {file: f}}\nparameters: {batch: [1, 2]}\n"
                     "metrics: {memory: {regex: 'm={number}'}}\n"
                     "objective: {direction: minimize, " +
                     objective + "}\n");
}

} // namespace

TEST_CASE("an objective's default name says what is measured") {
    const Cases cases{
        {"regex: 'Elapsed time: ([0-9.]+) seconds'", "Elapsed time"},
        {R"(regex: '\bval_loss[=: ]+{number}')", "val_loss"},
        {R"(regex: "'eval_loss': '?{number}")", "eval_loss"},
        {R"(regex: 'step (?<step>\d+), val\s+[Ll]oss\s*=\s*{number}')", "val loss"},
        {R"(regex: '(?<!aux )\bloss=tensor\({number}')", "loss"},
        {R"(regex: 'P99 TTFT \(ms\): +{number}')", "P99 TTFT (ms)"},
        {R"(regex: '\bValidation\b.*?\bAcc@1 {number}')", "Acc@1"},
        {R"(regex: '^ *\d.*\d, +{number}it/s\b')", "throughput"},
        {R"(regex: 'epoch \d+: {number}')", "value"},
        {"regex: '^{number}$'", "value"},
        {"regex: 'loss={number}', name: final loss", "final loss"},
        {"regex: 'step time: {number}', value: batch / reading", "batch / step time"},
        {"regex: 't={number}', name: dur\u00E9e, unit: \u00B5s", "dur\u00E9e"},
        {"value: memory", "memory"},
        {"source: duration, unit: min", "run time"},
        {"exec: [python3, tools/bleu.py]", "bleu"},
    };
    for (const auto& [objective, name] : cases) {
        CHECK(spec_with_objective(objective).objective.name == name);
    }
}

TEST_CASE("a unit that would mislabel the value is refused") {
    const Cases cases{
        {"regex: 't={number} ms', unit: s", "take 'ms' out of the regex"},
        {"source: duration, unit: GB", "from s to GB"},
        {R"(regex: 't={number}', unit: "a\nb")", "one line"},
        {"regex: 't={number}', stop_after: 2, min_readings: 3", "every trial would fail"},
        {"source: duration, min_readings: 3", "needs objective.regex"},
    };
    for (const auto& one : cases) {
        check_contains(error_of([&] { spec_with_objective(one.first); }), one.second);
    }
    CHECK(spec_with_objective("regex: 't={number} ms', value: reading / 1000, unit: s")
              .objective.unit == "s");
}

TEST_CASE("a unit changes the fingerprint only if it changes the conversion") {
    const auto same = [](const std::string& objective, const std::string& more,
                         const std::string& seen) {
        const ReadingUnits units{{"reading", seen}};
        return differing_pointers(
                   spec_fingerprint(spec_with_objective(objective), units),
                   spec_fingerprint(spec_with_objective(objective + ", " + more), units))
            .empty();
    };
    const std::string regex = "regex: 't={number}'";
    CHECK(same(regex, "name: time", "ms"));
    CHECK(same(regex, "unit: milliseconds", "ms"));
    CHECK(same(regex, "unit: s", ""));
    CHECK(same(regex, "unit: dB", ""));
    CHECK(same(regex + ", value: 1 / reading", "unit: Hz", "ms"));
    CHECK(same("regex: 't={number} seconds'", "unit: s", "seconds"));
    CHECK(same("source: duration", "unit: s", ""));
    CHECK_FALSE(same(regex, "unit: s", "ms"));
    CHECK_FALSE(same(regex, "min_readings: 2", ""));
    CHECK_FALSE(same("source: duration", "unit: min", ""));
}

TEST_CASE("any regex that compiles has its number in one of its groups") {
    const Strings pieces = split(
        R"re({number}~(~)~(?:~(?<step>~(?<value>~(?=~(?<!a)~(?i)~(?#x)~|~[~]~\~\d~+~?~*~{2}~ ~ms~it/s~loss~:~é~\Q~\E~.~^)re",
        "~");
    Random random(18, 0);
    int compiled = 0;
    for (int round = 0; round < 2000; ++round) {
        std::string regex = random_text(random, pieces, 4) + "{number}";
        regex += random_text(random, pieces, 4);
        CAPTURE(regex);
        std::optional<CompiledPattern> pattern;
        if (error_of([&] { pattern = compile_pattern(regex); }).empty() && pattern) {
            ++compiled;
            REQUIRE(pattern->group <= pattern->regex.group_count());
            REQUIRE(pattern->step_group != pattern->group);
            REQUIRE(pattern->context.source.end <= regex.size());
        }
    }
    CHECK(compiled > 200);
}
