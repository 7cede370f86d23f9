// Checks that each fast path gives the same result as the general code.
#include "metrics/log_reader.hpp"
#include "support/test.hpp"
#include "util/numbers.hpp"
#include "util/unicode.hpp"

#include <bit>
#include <cmath>
#include <numeric>

using namespace ztune;

namespace {

/// A regex comment, which changes no match but turns off the prefilter.
constexpr const char* comment = "(?#)";

std::string random_log(Random& random) {
    static const Strings pieces = split(
        "t=|t=|t=|T=|loss: |LOSS: |lo\u017Fs: | s| "
        "s|1|2.5|0.25|e-3|1e-05|-|,|.|234|nan|inf|INFO|\n|"
        "\n|\n|\r|\r\n| | |\v|\x1b[1m|\x1b[2A|\x1b|[|\x1b]|\a|\xE2|\x96|\x88|\u2588\u2588\u2588|"
        "\u00E9|\u2212|\U0001F600|\xED\xA0\x80|\xFF|x|k|%|ms| min|/it|it/s|:30|tensor(|)|N/A|=|"
        "words that fill more than a block",
        "|");
    std::string log = random_text(random, pieces, 80);
    if (random.below(8) == 0) { // This is longer than the context kept for a multiline match.
        log += std::string(1500, '\n') + random_text(random, pieces, 40) + std::string(1500, 'x');
        log += random_text(random, pieces, 40);
    }
    return log;
}

MetricPattern random_pattern(Random& random) {
    static const Strings starts =
        split(R"(t=~t=~\bt=~^t=~t=\s*~loss:\s+~(?i)loss: ~(?:loss: |t=)~^~^\s*~t=.*loss: ~t=?~)"
              R"(x|t=~(?<=t=)~(?!x)~\d+\.\d+ ~[a-z]+=~t=\n^~\x{2588}*~(?:t=)?~x{0,2}t=~(?:))",
              "~");
    static const Strings numbers =
        split(R"({number} {number} ([0-9.]+) ([0-9.]*) (\S+) (\d+) (?<value>\d+\.\d+))", " ");
    static const Strings ends = split(R"( s~\s*s~$~%~k~t=~\b~.*s~(?= s)~(?: s|%)~\n~it/s)", "~");
    return {starts[random.below(starts.size())] + numbers[random.below(numbers.size())] +
                random_text(random, ends, 1),
            random.below(3) == 0, random.below(2) == 0 ? Aggregation::mean : Aggregation::last, 0,
            random.below(4) == 0 ? 2 : 0};
}

/// Returns a summary of everything that a reader finds in a log.
std::string read_in_chunks_of(const MetricPattern& pattern, std::string_view log,
                              std::size_t chunk_size) {
    Spec spec;
    spec.objective.pattern = pattern;
    spec.metrics.push_back({"m", {"{number}", false, Aggregation::mean}, {}, {}});
    LogReader reader(spec);
    for (std::size_t at = 0; at < log.size(); at += chunk_size) {
        reader.feed(log.substr(at, chunk_size));
    }
    std::string summary = fmt::format("{} so far\n", reader.reading_count());
    const ParsedLog parsed = reader.finish();
    for (const PatternResult& found : {parsed.objective, parsed.metrics[0]}) {
        summary += fmt::format("{} {} {} {}\n", found.count, found.value.value_or(-1),
                               found.problem, join(caveat_messages(found.caveats), "\n"));
    }
    return replace_all(summary, comment, "") + parsed.last_line;
}

} // namespace

TEST_CASE("how a log is split into chunks does not change the result") {
    Random random(6, 0);
    for (int i = 0; i < 3000; ++i) {
        const std::string log = random_log(random);
        const MetricPattern pattern = random_pattern(random);
        CAPTURE(pattern.regex, pattern.multiline, printable(log));
        REQUIRE(read_in_chunks_of(pattern, log, 1 + random.below(i % 2 == 0 ? 5 : 100)) ==
                read_in_chunks_of(pattern, log, log.size()));
        const std::string cleaned(AnsiStripper().strip(log));
        REQUIRE(valid_utf8(cleaned) == cleaned);
    }
}

TEST_CASE("the prefilter does not change the result") {
    Random random(7, 0);
    for (int i = 0; i < 600; ++i) {
        const MetricPattern pattern = random_pattern(random);
        MetricPattern plain = pattern;
        plain.regex += comment;
        for (int j = 0; j < 10; ++j) {
            const std::string log = random_log(random);
            CAPTURE(pattern.regex, pattern.multiline, printable(log));
            REQUIRE(read_in_chunks_of(pattern, log, log.size()) ==
                    read_in_chunks_of(plain, log, log.size()));
        }
    }
}

TEST_CASE("common patterns have a prefilter") {
    const std::string line = "step 12, 3.5it/s, Loss=4";
    const auto start = [&](const std::string& regex) {
        const RequiredLiterals literals = build_prefilter(regex, 1).literals[0];
        return line.substr(literals.earliest_start(line, 0, literals.words.find(line, 0)));
    };
    CHECK(start("{number}it/s") == "3.5it/s, Loss=4");
    CHECK(start(R"((?:error|Loss)=(\d+))") == "Loss=4");
    CHECK(start("top1={number}").empty());
    CHECK(start(std::string("top1={number}") + comment) == line);
    CHECK(SimplePattern::parse(R"(\bloss:\s*([0-9.]+) s)"));
    CHECK_FALSE(SimplePattern::parse("loss.{number}"));
}

TEST_CASE("a decimal is parsed to exactly the same bits as by the C library") {
    const Strings digits = split("0 0 1 3 5 7 9 99999", " ");
    const Strings signs{"", "-", "+"};
    const Strings exponents{"", "", "", "e5", "E-17", "e400", "e-400"};
    Random random(8, 0);
    for (int i = 0; i < 20'000; ++i) {
        std::string text = signs[random.below(signs.size())] + random_text(random, digits, 8);
        text += i % 4 == 0 ? "4" : ".4";
        text += random_text(random, digits, 10);
        text += exponents[random.below(exponents.size())];
        CAPTURE(text);
        REQUIRE(std::bit_cast<std::uint64_t>(parse_decimal(text).value_or(NAN)) ==
                std::bit_cast<std::uint64_t>(std::strtod(text.c_str(), nullptr)));
    }
}

TEST_CASE("a median is exact however many of its values are distinct") {
    Random random(9, 0);
    for (const std::size_t distinct : {1U, 3U, 100U, 5000U, 1'000'000'000U}) {
        Median median;
        std::vector<double> values;
        for (std::size_t check = 1; values.size() < 30'000;) {
            values.push_back((static_cast<double>(random.below(distinct)) / 7) - 5);
            median.add(values.back());
            if (values.size() == check) {
                std::ranges::sort(values);
                REQUIRE(median.result() ==
                        std::midpoint(values[(check - 1) / 2], values[check / 2]));
                check += 1 + (check / 3);
            }
        }
    }
}
