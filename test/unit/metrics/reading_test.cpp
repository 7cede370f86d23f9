#include "metrics/objective.hpp"
#include "support/test.hpp"

using namespace ztune;

namespace {

Spec spec_for(const MetricPattern& pattern) {
    Spec spec;
    spec.objective.pattern = pattern;
    return spec;
}

ParsedLog parse_log(const MetricPattern& pattern, std::string_view log,
                    std::size_t chunk_size = 65536) {
    LogReader reader(spec_for(pattern));
    for (std::size_t at = 0; at < log.size(); at += chunk_size) {
        reader.feed(log.substr(at, chunk_size));
    }
    return reader.finish();
}

/// Returns the value, with a `!` for each caveat.
std::string describe_result(const PatternResult& found) {
    if (found.value && std::isnan(*found.value)) {
        return "nan";
    }
    return (found.value ? fmt::format("{}", *found.value) : "none") +
           std::string(found.caveats.size(), '!');
}

} // namespace

TEST_CASE("a captured number is read completely, or with a caveat, or not at all") {
    const std::vector<Strings> cases{
        {"a={number}", "a=0,93", "0.93"},
        {"a={number}", "a=0,123", "0.123"},
        {"a={number}", "a=-1,234,567", "-1234567"},
        {"a={number}", "a=1,2,3", "1"},
        {"a={number}", "a=0.5,b=2", "0.5"},
        {"a={number}", "a=3, b=2", "3"},
        {"a={number}", "a=5 a=6", "6"},
        {"a={number}", "a=info", "none"},
        {"a={number}", "a=1e999", "inf"},
        {"a={number}", "a=2epochs", "2"},
        {"{number},{number}", "3,4", "3"},
        {".*{number} s", "took 12.5 s", "12.5"},
        {R"re((\d+) a=(?<value>{number}))re", "3 a=4", "4"},
        {R"re(a=(\S+))re", "a=1.234,5", "1234.5"},
        {R"re(a=(\S+))re", "a=93%,", "93"},
        {R"re(a=(\S+))re", "a=300ms", "300"},
        {R"re(a=(\S+))re", "a=1\na=N/A", "none"},
        {"a=([0-9.e]+)", "a=1.5e-05", "1.5e-05"},
        {"a=([0-9.]+)", "a=1.E+2", "100"},
        {"a=([0-9.]+).*", "a=0,93", "0.93"},
        {R"re(a=(\d+))re", "a=12.5", "12.5"},
        {"([0-9.]+) s", "1,234.5 s", "1234.5"},
        {"([0-9.]+) s", "t: 1.5e-05 s", "1.5e-05"},
        {"([0-9.]+) dB", "gain -3.2 dB", "-3.2"},
        {R"re(^\d+,([0-9.]+),)re", "3,0.5,7", "0.5"},
        {"a=([0-9.]+)", "a=inf\na=2", "2"},
        {"a=([0-9.]+)", "a=2 b=nan", "2"},
        {R"re(a=(\d+\.\d+) s)re", "a=2.5 s\na=nan s", "nan"},
        {R"re(a=(\d+\.\d{4}))re", "a=0.9000\na=nan", "nan"},
        {R"re(a (\d\.\d+E[+-]\d+))re", "a 1.2E+00\na NAN", "nan"},
        {"a=([0-9.]+) b=([0-9.]+)", "a=0.9 b=0.5\na=nan b=nan", "nan"},
        {"t: ([0-9.]+) s", "t: 2.0 s\nt: 1.5e-05 s", "1.5e-05"},
        {"t: ([0-9.]+) s", "t: 999.0 s\nt: 1,234.5 s", "1234.5"},
        {"t: ([0-9.]+)", "t: 0.3 lr 1e-4\nt: -0.2", "-0.2"},
        {"t: ([0-9.]+)", "t: 0.3\nbest: -0.2x lr 1e-4", "-0.2"},
        {R"re(\bt: ([0-9.]+))re", "t: 0.3\nbest: -0.2x lr 1e-4", "0.3"},
        {"t={number}", "t=0:01:23.45", "83.45"},
        {"t={number}", "t=1m23.4s", "83.4"},
        {"t={number}", "t=1'234.5", "1234.5"},
        {"t={number}", "t=1.234.567", "1234567"},
        {"t={number}", "t=1.2.3", "1.2!"},
        {"t={number}", "t=12.3k", "12300"},
        {"t={number}k", "t=12.3k", "12.3"},
        {"t={number}", "t=12MB", "12"},
        {"t={number}", "t=0,987 t=1,012", "1012!"},
        {"t={number}", "t=\u22120.5", "-0.5"},
        {"t={number}", "t=0.5\x1b[2K\x1b[1G12/20", "0.5"},
        {"t.*{number}", "t=1.5e-05", "1.5e-05"},
        {"t.*{number}", "t: .5", "0.5"},
        {"([0-9.]+) s", "1.5e3 s", "1500"},
        {"a={number}|b={number}", "a=1 b=2", "1!"},
        {"a={number}$", "a=1\r\n", "1"},
        {"a={number}", "\x1b]0;title\aa=\x1b(B\x1b[m4\x1b[K", "4"},
        {"a.*={number}", "a\xFF\xE2\x96=4", "4"},
        {"\xC2\xB5s.{number}",
         "\xC2\xB5s\xE2\x96\x88"
         "7",
         "7"},
    };
    for (const Strings& row : cases) {
        CAPTURE(row[0], row[1]);
        CHECK(describe_result(parse_log({row[0]}, row[1]).objective) == row[2]);
    }
}

TEST_CASE("take aggregates the readings that remain after skip") {
    const std::vector<std::tuple<Aggregation, std::string, std::string>> cases{
        {Aggregation::last, "6", "6"},
        {Aggregation::first, "2", "nan"},
        {Aggregation::min, "2", "6"},
        {Aggregation::max, "6", "6"},
        {Aggregation::mean, "3.5", "nan"},
        {Aggregation::median, "3", "nan"},
        {Aggregation::harmonic_mean, "3", "nan"}};
    for (const auto& [take, plain, with_nan] : cases) {
        const MetricPattern pattern{"t={number}", false, take, 1};
        CHECK(describe_result(parse_log(pattern, "t=99 t=2 t=3 t=3 t=6").objective) == plain);
        CHECK(describe_result(parse_log(pattern, "t=99 t=nan t=6").objective) == with_nan);
        check_contains(parse_log(pattern, "t=99").objective.problem, "skip drops 1");
    }
}

TEST_CASE("every reading counts once when a line is longer than the buffer") {
    constexpr int count = 40'000;
    for (const bool multiline : {false, true}) {
        std::string log;
        for (int i = 1; i <= count; ++i) {
            log +=
                fmt::format("\xC3\xA9{} t={}{};", std::string(400, '.'), multiline ? "\n" : "", i);
        }
        const PatternResult found =
            parse_log({"t=\\s*{number}", multiline, Aggregation::mean, 0}, log).objective;
        CHECK(found.count == count);
        CHECK(describe_result(found) == "20000.5");
    }
}

TEST_CASE("a log ends out of memory only if no other error follows") {
    const std::string error = "RuntimeError: CUDA out of memory. Tried to allocate 2 GiB\n";
    const auto is_oom = [](const std::string& log) {
        return parse_log({"(x)"}, log).out_of_memory;
    };
    CHECK(is_oom(error + "torch.distributed.elastic.multiprocessing.errors.ChildFailedError:\n"));
    CHECK_FALSE(is_oom(error + "retrying with less\nKeyError: 'loss'\n"));
    CHECK_FALSE(is_oom(error + std::string(100'000, '.')));
}

TEST_CASE("the end of a log gives the same result for any chunk size") {
    const std::string error = "x\ntorch.OutOfMemoryError";
    constexpr std::size_t max_distance = (32 << 10) - 22;
    for (const std::size_t chunk_size : {7U, 1000U, 65536U}) {
        const std::string after = std::string(max_distance - 10, '\n') + " bye 1 \n \n";
        const ParsedLog found = parse_log({"(x)"}, error + after, chunk_size);
        CHECK(found.out_of_memory);
        CHECK(found.last_line == "bye 1");
        CHECK_FALSE(parse_log({"(x)"}, error + after + "\n", chunk_size).out_of_memory);
    }
}

TEST_CASE("the nearest line is found in the middle of a long log") {
    std::string filler;
    while (filler.size() < 1'500'000) {
        filler += "step 1 val loss 3\n";
    }
    const PatternResult found =
        parse_log({"val top1={number}"}, filler + "Val Top1: 0.8\n" + filler).objective;
    check_contains(found.problem, "'Val Top1: 0.8'");
}

TEST_CASE("the objective comes from rank 0, or else from the last rank that has readings") {
    const auto chosen = [](LogChoice choice, const Strings& logs) {
        Spec spec = spec_for({"t={number}"});
        spec.logs = choice;
        std::vector<ParsedLog> parsed;
        for (const std::string& log : logs) {
            parsed.push_back(parse_log({"t={number}"}, log));
        }
        order_logs(spec, parsed);
        return evaluate_objective(spec, {}, parsed, {}).value;
    };
    CHECK(chosen(LogChoice::automatic, {"t=0", "t=1", "t=2"}) == 0);
    CHECK(chosen(LogChoice::automatic, {"", "t=1", "t=2", ""}) == 2);
    CHECK(chosen(LogChoice::last, {"t=0", "t=1", "t=2"}) == 2);
    CHECK_FALSE(chosen(LogChoice::first, {"", "t=1"}));
}
