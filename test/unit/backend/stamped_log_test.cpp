#include "backend/kubernetes/stamped_log.hpp"
#include "support/test.hpp"

using namespace ztune;
using namespace ztune::kube;
using namespace std::chrono_literals;

namespace {

struct Line {
    Time stamp;
    std::string text;
};

/// Some share a timestamp, and some are out of order.
std::vector<Line> random_lines(Random& random) {
    const Strings pieces{"tps=1", " ", "\r", "2026-01-05T09:00:00Z ", std::string(3000, '#')};
    std::vector<Line> lines;
    Time clock(1000h);
    for (std::size_t left = 1 + random.below(40); left > 0; --left) {
        clock += random.below(3) * 700ms;
        lines.push_back(
            {clock - (random.below(5) == 0 ? 900ms : 0ms), random_text(random, pieces, 4) + "\n"});
    }
    return lines;
}

std::string served(const std::vector<Line>& lines, const LogPlace& place) {
    std::string bytes;
    for (const Line& line : lines) {
        if (!place.newest || line.stamp >= *place.newest - 2s) {
            bytes += format_time(line.stamp) + " " + line.text;
        }
    }
    return bytes;
}

} // namespace

TEST_CASE("a log that is cut off anywhere, again and again, is saved once and whole") {
    Random random(5, 0);
    for (int round = 0; round < 300; ++round) {
        const std::vector<Line> lines = random_lines(random);
        std::string saved;
        std::string cursor;
        for (std::size_t cuts = random.below(6) + 1; cuts > 0; --cuts) {
            StampedLog answer(LogPlace::from_cursor(cursor));
            std::string bytes = served(lines, answer.place());
            bytes.resize(cuts > 1 ? random.below(bytes.size()) : bytes.size());
            for (std::size_t at = 0, size = 0; at < bytes.size(); at += size) {
                size = 1 + random.below(random.below(2) == 0 ? 20 : 6000);
                saved += answer.take(std::string_view(bytes).substr(at, size));
            }
            REQUIRE_FALSE(answer.take_leap());
            cursor = answer.place().to_cursor();
        }
        std::string whole;
        for (const Line& line : lines) {
            whole += line.text;
        }
        CAPTURE(round);
        REQUIRE(saved == whole);
    }
}

TEST_CASE("a log that goes on without the last line that was saved has leapt") {
    StampedLog first;
    CHECK(first.take("2026-01-05T09:00:01.5Z tps=100\n2026-01-05T09:00:02Z tps=2") == "tps=100\n");
    StampedLog second(first.place());
    CHECK(second.is_seeking());
    CHECK(second.take("2026-01-05T18:00:03+09:00 tps=300\n") == "tps=300\n");
    CHECK(second.take_leap());
}

TEST_CASE("a place in a long line is found again after a rotation has cut that line") {
    std::string bar;
    for (int step = 0; step < 5000; ++step) {
        bar += fmt::format("tps={}\r", step);
    }
    Random random(6, 0);
    for (int round = 0; round < 100; ++round) {
        StampedLog first;
        std::string saved =
            first.take("2026-01-05T09:00:01Z " + bar.substr(0, 10'000 + random.below(10'000)));
        const bool overlaps = round % 2 == 0;
        const std::size_t cut = overlaps ? random.below(saved.size() - Fingerprint::size)
                                         : saved.size() + random.below(1000);
        const std::string rest = "2026-01-05T09:01:00Z " + bar.substr(cut) + "\n";
        const std::string expected = overlaps ? bar : saved + bar.substr(cut);

        StampedLog second(LogPlace::from_cursor(first.place().to_cursor()));
        saved += second.take(rest);
        saved += second.finish();
        REQUIRE(second.take_leap() == !overlaps);
        REQUIRE(second.has_missed() == !overlaps);
        StampedLog third(LogPlace::from_cursor(second.place().to_cursor()));
        saved += third.take(rest);
        REQUIRE_FALSE(third.take_leap());
        REQUIRE(saved == expected + "\n");
    }
}

TEST_CASE("a line with no timestamp is text, unless it is the kubelet's own error") {
    StampedLog plain;
    CHECK(plain.take("one\ntwo") == "one\n");
    CHECK(StampedLog(plain.place()).take("one\ntwo\n") == "two\n");
    CHECK(plain.finish() == "two");

    StampedLog excused;
    CHECK(excused.take("2026-01-05T09:00:01Z rpc error: mine\nrpc error: its") ==
          "rpc error: mine\n");
    CHECK(excused.finish().empty());
    CHECK(excused.has_excuse());
}
