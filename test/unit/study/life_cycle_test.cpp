#include "study/study.hpp"
#include "support/test.hpp"
#include "util/regex.hpp"

using namespace ztune;
using namespace std::chrono_literals;

TEST_CASE("a saved log continues from its position, unless another program has changed it") {
    const TemporaryFolder folder;
    const fs::path logs = folder / "logs";
    Trial trial{0, {}, false, {Run{}}};
    const Spec spec;
    ReadingUnits units;
    RunLogs first(spec, units, logs, trial, 0);
    first.append({"", "value: 400\n", "cursor"});
    first.sync();
    first.append({"", "cut off", ""});
    CHECK(RunLogs(spec, units, logs, trial, 0).rewind({""}).at("") == "cursor");
    CHECK(read_file(logs / "trial_0.txt", 100) == "value: 400\n");

    write_atomically(logs / "trial_0.txt", "value: 100\n");
    CHECK(RunLogs(spec, units, logs, trial, 0).rewind({""}).at("").empty());
    CHECK(read_file(logs / "trial_0.txt", 100).empty());
}

TEST_CASE("bytes after the last cursor stay until different bytes replace them") {
    const TemporaryFolder folder;
    const fs::path path = folder / "logs";
    Trial trial{0, {}, false, {Run{}}};
    const Spec spec;
    ReadingUnits units;
    RunLogs logs(spec, units, path, trial, 0);
    const auto saved = [&] { return read_file(path / "trial_0.txt", 100); };
    logs.append({"", "one\n", "first"});
    logs.append({"", "two\nthree\n", ""});

    // This request fails after it has resent some of the same bytes.
    CHECK(logs.rewind({""}).at("") == "first");
    logs.append({"", "two\n", "second"});
    CHECK(saved() == "one\ntwo\nthree\n");

    CHECK(logs.rewind({""}).at("") == "second");
    logs.append({"", "three\nfour\n", ""});
    CHECK(saved() == "one\ntwo\nthree\nfour\n");

    logs.rewind({""});
    logs.append({"", "other\n", ""});
    CHECK(saved() == "one\ntwo\nother\n");

    logs.rewind({""});
    logs.finish("");
    CHECK(saved() == "one\ntwo\n");
}

TEST_CASE("a study pauses at once for bad credentials, and only later for an outage") {
    const auto minutes_until_pause = [](Fault::Kind kind, bool fail_fast) {
        RetryPolicy retry("job");
        Time now;
        try {
            while (now < Time(1h)) {
                now += retry.next_delay({kind, "down"}, now, fail_fast);
            }
        } catch (const Unavailable&) {
            return now.time_since_epoch() / 1min;
        }
        return decltype(now.time_since_epoch() / 1min){-1};
    };
    CHECK(minutes_until_pause(Fault::Kind::credentials, false) == 0);
    CHECK(minutes_until_pause(Fault::Kind::transient, true) == 0);
    CHECK(minutes_until_pause(Fault::Kind::transient, false) == 10);
}

TEST_CASE("retry delays grow to fifteen seconds, and differ between jobs") {
    RetryPolicy one("one");
    RetryPolicy other("other");
    Duration delay{};
    for (int i = 0; i < 20; ++i) {
        delay = one.next_delay({}, {}, false);
        CHECK(delay != other.next_delay({}, {}, false));
        CHECK(delay <= std::min<Duration>(250ms * (1 << i), 15s));
    }
    CHECK(delay > 7s);
}

TEST_CASE("any study's name gives job names that leave room for every suffix") {
    Regex label("^[a-z]([a-z0-9]|-(?!-))*[a-z0-9]$");
    const Strings pieces = split("a|B|7|_|.|-| |\xC3\xA9|resnet", "|");
    Random random(11, 0);
    for (int i = 0; i < 500; ++i) {
        const std::string name =
            job_name(random_text(random, pieces, 30), "k3x9q2", 999'999, i % 3 * i, i % 2 * 2 * i);
        CAPTURE(name);
        REQUIRE(label.search(name));
        REQUIRE(name.size() <= 32);
    }
    CHECK(job_name("resnet-speed", "k3x9q2", 0, 0, 0) == "resnet-speed-k3x9q2-0");
    CHECK(job_name("resnet-speed", "k3x9q2", 4, 0, 1) == "resnet-speed-k3x9q2-4-a1");
    CHECK(job_name("resnet-speed", "k3x9q2", 4, 2, 1) == "resnet-speed-k3x9q2-4-r2a1");
    CHECK(job_name("7B_run.v2", "k3x9q2", 1000, 0, 0) == "z7b-run-v2-k3x9q2-1000");
}
