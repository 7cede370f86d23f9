#include "metrics/log_reader.hpp"
#include "support/test.hpp"

#include <cmath>

using namespace ztune;

namespace {

Spec incremental_spec(const MetricPattern& pattern) {
    Spec spec;
    spec.objective.pattern = pattern;
    spec.metrics.push_back({"m", {"m={number}"}, {}, {}});
    return spec;
}

} // namespace

TEST_CASE("a reading counts as soon as its line is complete") {
    for (const bool multiline : {false, true}) {
        LogReader reader(incremental_spec({"t=\\s*{number}", multiline}));
        reader.feed("m=4 t=1");
        CHECK(reader.reading_count() == 0);
        CHECK_FALSE(reader.metrics_so_far()[0]);
        reader.feed("2\nt=3");
        CHECK(reader.reading_count() == 1);
        CHECK(reader.metrics_so_far()[0] == 4);
        CHECK(reader.curve().empty());
        CHECK_FALSE(reader.has_enough());
        CHECK(reader.finish().objective.kept == 2);
    }
}

TEST_CASE("each point of the curve has the metrics as of its line, however the log is split") {
    const Spec spec = parse_spec({"s.yaml", R"(
job: {kubernetes: {file: f}}
parameters: {x: [1, 2]}
objective: {regex: 't={number}', direction: minimize, value: reading + m}
metrics: {m: {regex: 'm={number}'}}
stop_early: median
)"});
    const std::string log = "t=1\nt=2 m=20\nm=30\nt=3\nm=40\n";
    for (std::size_t cut = 0; cut < log.size(); ++cut) {
        LogReader reader(spec);
        reader.feed(log.substr(0, cut));
        reader.feed(log.substr(cut));
        CHECK_FALSE(reader.metrics_at(0).at(0));
        CHECK(reader.metrics_at(1).at(0) == 20);
        CHECK(reader.metrics_at(2).at(0) == 30);
    }
}

TEST_CASE("a match across lines waits only for the lines that can change it") {
    LogReader reader(incremental_spec({R"(^a\n^(?:t=(\d+)\n)+)", true}));
    for (const char* const line : {"a\n", "t=1\n", "t=2\n"}) {
        reader.feed(line);
        CHECK(reader.reading_count() == 0);
    }
    reader.feed("end\n");
    CHECK(reader.reading_count() == 1);
    CHECK(reader.finish().objective.value == 2);
}

TEST_CASE("nothing counts after the last reading that stop_after asks for") {
    const std::string enough = "t=9\nm=1\nt=1\nt=2 t=7 m=2\n";
    const std::string log = enough + "m=3k\nt=5k\nt=-1\nt=nan\n";
    for (const bool multiline : {false, true}) {
        for (std::size_t cut = enough.size(); cut <= log.size(); ++cut) {
            LogReader reader(incremental_spec({"t=([0-9.]+)", multiline, Aggregation::last, 1, 2}));
            reader.feed(log.substr(0, cut));
            CHECK(reader.has_enough());
            const ParsedLog found = reader.finish();
            CHECK(found.objective.value == 2);
            CHECK(found.objective.count == 3);
            CHECK(found.objective.kept == 2);
            CHECK(found.objective.has_enough);
            CHECK(found.objective.caveats.empty());
            CHECK(found.metrics[0].value == 2);
        }
    }
}

TEST_CASE("the curve has the value so far at each step that stop_early checks") {
    Spec spec = incremental_spec({"t={number}", false, Aggregation::median, 1});
    spec.stop_early.rule = StopEarly::Rule::median;
    LogReader reader(spec);
    reader.feed("t=1000\n");
    for (int i = 1; i <= 100; ++i) {
        reader.feed(fmt::format("t={}\n", i));
    }
    Curve expected;
    for (std::int64_t step = 1; step <= 100; step = spec.stop_early.next_report_step(step)) {
        expected.push_back({step, static_cast<double>(step + 1) / 2});
    }
    CHECK(reader.curve() == expected);
    for (int i = 0; i < 20; ++i) {
        reader.feed("t=nan\n");
    }
    CHECK(std::isnan(reader.curve().back().value));
}
