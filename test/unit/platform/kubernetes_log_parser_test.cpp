#include "platform/kubernetes/log_parser.hpp"
#include "support/test.hpp"

using namespace ztune;
using namespace ztune::kube;
using namespace std::chrono_literals;

namespace {

struct LogLine {
    Time stamp;
    std::string text;
};

/// Some of the lines share a timestamp, and some are out of order.
std::vector<LogLine> random_lines(Random& random) {
    const Strings pieces{"tps=1", " ", "\r", "2026-01-05T09:00:00Z ", std::string(3000, '#')};
    std::vector<LogLine> lines;
    Time clock(1000h);
    for (std::size_t left = 1 + random.below(40); left > 0; --left) {
        clock += random.below(3) * 700ms;
        lines.push_back(
            {clock - (random.below(5) == 0 ? 900ms : 0ms), random_text(random, pieces, 4) + "\n"});
    }
    return lines;
}

std::string kubelet_response(const std::vector<LogLine>& lines, const PodLogPosition& position) {
    std::string bytes;
    for (const LogLine& line : lines) {
        if (!position.timestamp || line.stamp >= *position.timestamp - 2s) {
            bytes += format_time(line.stamp) + " " + line.text;
        }
    }
    return bytes;
}

} // namespace

TEST_CASE("a log that is cut off repeatedly at any point is saved completely, without duplicates") {
    Random random(5, 0);
    for (int round = 0; round < 300; ++round) {
        const std::vector<LogLine> lines = random_lines(random);
        std::string saved;
        std::string cursor;
        for (std::size_t cuts = random.below(6) + 1; cuts > 0; --cuts) {
            TimestampedLogParser answer(PodLogPosition::from_cursor(cursor));
            std::string bytes = kubelet_response(lines, answer.position());
            bytes.resize(cuts > 1 ? random.below(bytes.size()) : bytes.size());
            for (std::size_t at = 0, size = 0; at < bytes.size(); at += size) {
                size = 1 + random.below(random.below(2) == 0 ? 20 : 6000);
                saved += answer.feed(std::string_view(bytes).substr(at, size));
            }
            REQUIRE_FALSE(answer.take_jumped());
            cursor = answer.position().to_cursor();
        }
        std::string whole;
        for (const LogLine& line : lines) {
            whole += line.text;
        }
        CAPTURE(round);
        REQUIRE(saved == whole);
    }
}

TEST_CASE("a response that lacks the last saved line is reported as a jump") {
    TimestampedLogParser first;
    CHECK(first.feed("2026-01-05T09:00:01.5Z tps=100\n2026-01-05T09:00:02Z tps=2") == "tps=100\n");
    TimestampedLogParser second(first.position());
    CHECK(second.is_seeking());
    CHECK(second.feed("2026-01-05T18:00:03+09:00 tps=300\n") == "tps=300\n");
    CHECK(second.take_jumped());
}

TEST_CASE("a position in a long line is found again after a rotation has split that line") {
    std::string bar;
    for (int step = 0; step < 5000; ++step) {
        bar += fmt::format("tps={}\r", step);
    }
    Random random(6, 0);
    for (int round = 0; round < 100; ++round) {
        TimestampedLogParser first;
        std::string saved =
            first.feed("2026-01-05T09:00:01Z " + bar.substr(0, 10'000 + random.below(10'000)));
        const bool overlaps = round % 2 == 0;
        const std::size_t cut = overlaps ? random.below(saved.size() - LogFingerprint::window_size)
                                         : saved.size() + random.below(1000);
        const std::string rest = "2026-01-05T09:01:00Z " + bar.substr(cut) + "\n";
        const std::string expected = overlaps ? bar : saved + bar.substr(cut);

        TimestampedLogParser second(PodLogPosition::from_cursor(first.position().to_cursor()));
        saved += second.feed(rest);
        saved += second.finish();
        REQUIRE(second.take_jumped() == !overlaps);
        REQUIRE(second.search_failed() == !overlaps);
        TimestampedLogParser third(PodLogPosition::from_cursor(second.position().to_cursor()));
        saved += third.feed(rest);
        REQUIRE_FALSE(third.take_jumped());
        REQUIRE(saved == expected + "\n");
    }
}

TEST_CASE("a line with no timestamp is text, unless it is the kubelet's own error") {
    TimestampedLogParser plain;
    CHECK(plain.feed("one\ntwo") == "one\n");
    CHECK(TimestampedLogParser(plain.position()).feed("one\ntwo\n") == "two\n");
    CHECK(plain.finish() == "two");

    TimestampedLogParser excused;
    CHECK(excused.feed("2026-01-05T09:00:01Z rpc error: mine\nrpc error: its") ==
          "rpc error: mine\n");
    CHECK(excused.finish().empty());
    CHECK(excused.has_kubelet_error());
}
