#include "support/test.hpp"
#include "util/numbers.hpp"
#include "util/unicode.hpp"

#include <bit>

using namespace ztune;
using namespace std::chrono_literals;

TEST_CASE("floats are formatted so that every parser reads them as floats") {
    const std::vector<std::pair<double, std::string>> cases{
        {0.001, "0.001"}, {0.0001, "0.0001"}, {3e-6, "3.0e-06"}, {9.5e-5, "9.5e-05"},
        {2, "2.0"},       {-0.0, "0.0"},      {1e20, "1.0e+20"}, {123456.5, "123456.5"}};
    for (const auto& [number, text] : cases) {
        CHECK(format_float(number) == text);
    }
}

TEST_CASE("any float survives formatting and parsing exactly") {
    Random random(1, 0);
    for (int i = 0; i < 2000; ++i) {
        const auto number = std::bit_cast<double>(random.bits());
        if (std::isfinite(number)) {
            REQUIRE(parse_decimal(format_float(number)) == number);
        }
    }
}

TEST_CASE("durations are read in seconds, minutes, hours and days") {
    CHECK(parse_duration("90") == 90s);
    CHECK(parse_duration("0.5s") == 500ms);
    CHECK(parse_duration("1H 30m") == 90min);
    CHECK(parse_duration("2d") == 48h);
    for (const char* const bad : {"", "m", "-5", "5x", "1m1h", "1h30", "500ms", "1e99", "1:30"}) {
        CAPTURE(bad);
        CHECK_FALSE(parse_duration(bad));
    }
}

TEST_CASE("times are formatted and parsed as RFC 3339") {
    const Time time(1767603600120ms);
    CHECK(format_time(time) == "2026-01-05T09:00:00.120Z");
    CHECK(parse_time("2026-01-05T09:00:00.120Z") == time);
    CHECK(parse_time("2026-01-05T09:00:00Z") == time - 120ms);
    CHECK(parse_time("2026-01-05T18:30:00.120+09:30") == time);
    CHECK(parse_time("2026-01-04T23:00:00.120-10:00") == time);
    CHECK_FALSE(parse_time("2026-01-05T09:00:00"));
    CHECK_FALSE(parse_time("2026-01-05T09:00:00+2"));
}

TEST_CASE("any bytes survive a base64 round trip") {
    CHECK(encode_base64("user:pw") == "dXNlcjpwdw==");
    CHECK(decode_base64("dXNl\ncjpwdw") == "user:pw");
    CHECK(!decode_base64("QUJDR"));
    Random random(3, 0);
    for (int i = 0; i < 300; ++i) {
        const std::string bytes = random_text(random, {"a", "\xFF", std::string(1, '\0'), "\n"}, 9);
        REQUIRE(decode_base64(encode_base64(bytes)) == bytes);
    }
}

TEST_CASE("a keyword reads the same however it was typed") {
    for (const char* const typed : {"min", " MIN ", "Min.", "\uFF2D\uFF49\uFF4E"}) {
        CHECK(normalize_keyword(typed) == "min");
    }
}

TEST_CASE("a text file reads the same in any encoding and with any line ends") {
    using namespace std::string_literals;
    for (const std::string& bytes : {"a\n\xF0\x9F\x99\x82"s,
                                     "\xEF\xBB\xBF"
                                     "a\r\n\xF0\x9F\x99\x82"s,
                                     "\xFF\xFE"
                                     "a\0\r\0\n\0\x3D\xD8\x42\xDE"s,
                                     "\xFE\xFF\0a\0\n\xD8\x3D\xDE\x42"s}) {
        CHECK(decode_text_file(bytes) == "a\n\xF0\x9F\x99\x82");
    }
}

TEST_CASE("text for a terminal has no control characters") {
    CHECK(printable("a\x1b[2J\n\xC2\x9B\xFF\xC3\xA9") == "a\\x1b[2J\\n\\u009b\xEF\xBF\xBD\xC3\xA9");
    CHECK(excerpt("ab\xC3\xA9", 3) == "ab...");
}
