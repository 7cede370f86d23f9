#include "extract/score.hpp"
#include "support/test.hpp"
#include "util/unicode.hpp"

using namespace ztune;

namespace {

Spec spec_for(const Reading& reading) {
    Spec spec;
    spec.objective.reading = reading;
    return spec;
}

LogFindings read(const Reading& reading, std::string_view log, std::size_t piece = 65536) {
    LogReader reader(spec_for(reading));
    for (std::size_t at = 0; at < log.size(); at += piece) {
        reader.feed(log.substr(at, piece));
    }
    return reader.finish();
}

/// The value, with `!` for each warning.
std::string outcome(const Found& found) {
    if (found.value && std::isnan(*found.value)) {
        return "nan";
    }
    return (found.value ? fmt::format("{}", *found.value) : "none") +
           std::string(found.warnings.size(), '!');
}

} // namespace

TEST_CASE("a capture is read whole, or with a warning, or not at all") {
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
        {"{number},{number}", "3,4", "3!"},
        {".*{number} s", "took 12.5 s", "12.5"},
        {"(\\d+) a=(?<value>{number})", "3 a=4", "4"},
        {"a=(\\S+)", "a=1.234,5", "1234.5"},
        {"a=(\\S+)", "a=93%,", "93"},
        {"a=(\\S+)", "a=300ms", "none"},
        {"a=(\\S+)", "a=1\na=N/A", "1!"},
        {"a=([0-9.e]+)", "a=1.5e-05", "1.5e-05"},
        {"a=([0-9.]+)", "a=1.E+2", "100"},
        {"a=([0-9.]+).*", "a=0,93", "0!"},
        {"a=(\\d+)", "a=12.5", "12!"},
        {"([0-9.]+) s", "1,234.5 s", "234.5!"},
        {"([0-9.]+) s", "t: 1.5e-05 s", "5!"},
        {"([0-9.]+) dB", "gain -3.2 dB", "3.2!"},
        {"^\\d+,([0-9.]+),", "3,0.5,7", "0.5"},
        {"a=([0-9.]+)", "a=inf\na=2", "2!"},
        {"a=([0-9.]+)", "a=2 b=nan", "2"},
        {"a=(\\d+\\.\\d+) s", "a=2.5 s\na=nan s", "nan"},
        {"a={number}$", "a=1\r\n", "1"},
        {"a={number}", "\x1b]0;title\aa=\x1b(B\x1b[m4\x1b[K", "4"},
        {"a.*={number}", "a\xFF\xE2\x96=4", "4"},
        {"\xC2\xB5s.{number}",
         "\xC2\xB5s\xE2\x96\x88"
         "7",
         "7"},
    };
    for (const Strings& one : cases) {
        CAPTURE(one[0], one[1]);
        CHECK(outcome(read({one[0]}, one[1]).objective) == one[2]);
    }
}

TEST_CASE("take reduces the readings that skip leaves") {
    const std::vector<std::tuple<Take, std::string, std::string>> cases{
        {Take::last, "6", "6"},
        {Take::first, "2", "nan"},
        {Take::min, "2", "6"},
        {Take::max, "6", "6"},
        {Take::mean, "3.5", "nan"},
        {Take::median, "3", "nan"},
        {Take::harmonic_mean, "3", "nan"}};
    for (const auto& [take, plain, with_nan] : cases) {
        const Reading reading{"t={number}", false, take, 1};
        CHECK(outcome(read(reading, "t=99 t=2 t=3 t=3 t=6").objective) == plain);
        CHECK(outcome(read(reading, "t=99 t=nan t=6").objective) == with_nan);
        check_contains(read(reading, "t=99").objective.problem, "skip drops 1");
    }
}

TEST_CASE("how a log is cut into pieces changes nothing") {
    const Strings pieces =
        split("t=|1|2.5|e-3|,|nan|\n|\r|\r\n| |\x1b[1m|\x1b|[|\x1b]|\a|\xE2|\x96|"
              "\x88|\xC3\xA9|\xFF|x",
              "|");
    Random random(6, 0);
    for (int i = 0; i < 600; ++i) {
        const std::string log = random_text(random, pieces, 60);
        const Reading reading{i % 3 == 0 ? "t=([0-9.]*)" : "t=\\s*{number}", i % 2 == 0, Take::mean,
                              0};
        const Found whole = read(reading, log).objective;
        const Found cut = read(reading, log, 1 + random.below(5)).objective;
        CAPTURE(printable(log));
        REQUIRE(cut.readings == whole.readings);
        REQUIRE(outcome(cut) == outcome(whole));
        const std::string cleaned(Cleaner().clean(log));
        REQUIRE(valid_utf8(cleaned) == cleaned);
    }
}

TEST_CASE("every reading counts once where text outgrows what is held") {
    constexpr int count = 40'000;
    for (const bool multiline : {false, true}) {
        std::string log;
        for (int i = 1; i <= count; ++i) {
            log +=
                fmt::format("\xC3\xA9{} t={}{};", std::string(400, '.'), multiline ? "\n" : "", i);
        }
        const Found found = read({"t=\\s*{number}", multiline, Take::mean, 0}, log).objective;
        CHECK(found.readings == count);
        CHECK(outcome(found) == "20000.5");
    }
}

TEST_CASE("a log ends out of memory only if no other error follows") {
    const std::string error = "RuntimeError: CUDA out of memory. Tried to allocate 2 GiB\n";
    const auto is_oom = [](const std::string& log) { return read({"(x)"}, log).out_of_memory; };
    CHECK(is_oom(error + "torch.distributed.elastic.multiprocessing.errors.ChildFailedError:\n"));
    CHECK_FALSE(is_oom(error + "retrying with less\nKeyError: 'loss'\n"));
    CHECK_FALSE(is_oom(error + std::string(100'000, '.')));
}

TEST_CASE("the log that is read is rank 0's, else the last rank's that has readings") {
    const auto chosen = [](LogChoice choice, const Strings& logs) {
        Spec spec = spec_for({"t={number}"});
        spec.logs = choice;
        std::vector<LogFindings> findings;
        for (const std::string& log : logs) {
            findings.push_back(read({"t={number}"}, log));
        }
        order_logs(spec, findings);
        return score(spec, {}, findings, {}).value;
    };
    CHECK(chosen(LogChoice::automatic, {"t=0", "t=1", "t=2"}) == 0);
    CHECK(chosen(LogChoice::automatic, {"", "t=1", "t=2", ""}) == 2);
    CHECK(chosen(LogChoice::last, {"t=0", "t=1", "t=2"}) == 2);
    CHECK_FALSE(chosen(LogChoice::first, {"", "t=1"}));
}
