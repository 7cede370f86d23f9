#include "analysis/confirmation/confirmation.hpp"
#include "metrics/log_reader.hpp"
#include "report/live/live_text.hpp"
#include "support/test.hpp"
#include "util/unicode.hpp"

#include <deque>

using namespace ztune;
using namespace std::chrono_literals;

namespace {

using Stage = RunActivity::Stage;

Time time_at(int seconds) {
    return Time(24h) + std::chrono::seconds(seconds);
}

/// A study snapshot that a test builds by hand. All times are in seconds.
struct FakeStudy {
    FakeStudy(int trials, int parallelism, const std::string& keys = "")
        : spec(spec_from("job: {local: {command: 'train ${{ x }}'}}\n"
                         "parameters: {x: {type: int, low: 0, high: 999}}\n"
                         "objective: {regex: 'v={number}', direction: minimize, skip: 1}\n" +
                         keys)) {
        spec.confirm_auto = false;
        spec.objective.name = "value";
        snapshot.planned = snapshot.to_start = trials;
        snapshot.parallelism = parallelism;
    }

    Trial& start_trial(int from) {
        Trial& trial = all_trials.emplace_back();
        trial.number = static_cast<int>(all_trials.size()) - 1;
        trial.baseline = trial.number == 0;
        trial.point.set("x", Value::from_text(std::to_string(trial.number)));
        trial.runs.reserve(8);
        Run& run = trial.runs.emplace_back();
        run.started = run.submitted = time_at(from);
        run.state = RunState::running;
        run.gpus = 1;
        snapshot.trials.push_back(&trial);
        --snapshot.to_start;
        return trial;
    }

    void add_finished(int from, int to, std::optional<double> value = 1) {
        Trial& trial = start_trial(from);
        trial.runs[0].finished = time_at(to);
        trial.runs[0].state = value ? RunState::complete : RunState::failed;
        trial.runs[0].value = value;
        snapshot.best = spec.ranking().beats(trial, snapshot.best) ? &trial : snapshot.best;
    }

    RunActivity& add_running(int from) {
        RunActivity& one = snapshot.activities.emplace_back();
        one.trial = &start_trial(from);
        one.run = one.trial->runs.data();
        one.stage = Stage::running;
        one.time = 65s;
        return one;
    }

    /// Returns -1 if there is no estimate.
    [[nodiscard]] std::int64_t seconds_left(int now, int since = 0) const {
        const Eta eta = estimate_eta(spec, snapshot, count_repeats(spec, snapshot), time_at(since),
                                     time_at(now));
        return std::chrono::round<std::chrono::seconds>(eta.remaining.value_or(-1s)).count();
    }

    [[nodiscard]] Strings lines(const TerminalInfo& terminal, int now, int since = 0) const {
        return live_lines(spec, snapshot, terminal, time_at(since), time_at(now));
    }

    Spec spec;
    std::deque<Trial> all_trials;
    StudySnapshot snapshot;
};

} // namespace

TEST_CASE("no time is estimated until a trial is complete", "[live]") {
    FakeStudy study(10, 2);
    study.add_running(0);
    study.add_finished(0, 3, std::nullopt);
    CHECK(study.seconds_left(50) == -1);
    study.spec.budget.time = 1h;
    CHECK(study.seconds_left(50) == 3550);
}

TEST_CASE("the time left counts full rounds of parallel trials", "[live]") {
    FakeStudy study(13, 4);
    for (int i = 0; i < 4; ++i) {
        study.add_finished(0, 100);
    }
    for (int i = 0; i < 4; ++i) {
        study.add_running(100);
    }
    CHECK(study.seconds_left(130) == 270);
    study.snapshot.to_start = 0;
    CHECK(study.seconds_left(130) == 70);
    CHECK(study.seconds_left(240) == 40);
}

TEST_CASE("the time between trials counts, and a pause does not", "[live]") {
    FakeStudy study(5, 1);
    study.add_finished(0, 10);
    study.add_finished(90'000, 90'010);
    study.add_running(90'015);
    CHECK(study.seconds_left(90'015, 90'000) == 10 + (2 * 15));
}

TEST_CASE("a budget limits the time left to the trials that fit in it", "[live]") {
    FakeStudy study(1000, 1);
    study.add_finished(0, 3600);
    study.add_running(50'000);
    study.spec.budget.time = 4h + 30min;
    CHECK(study.seconds_left(50'600, 50'000) == 3000 + (2 * 3600));
    study.spec.budget.gpu_hours = 3.5;
    CHECK(study.seconds_left(50'600, 50'000) == 3000 + 3600);
    study.spec.budget.patience = 5;
    check_contains(study.lines({80, 24}, 50'600, 50'000).at(0), "1/1000 trials  up to 1h50m left");
}

TEST_CASE("the remaining runs of confirm count down to zero", "[live]") {
    FakeStudy study(6, 1, "confirm: 3\n");
    study.add_finished(0, 10, 9);
    CHECK(study.seconds_left(10) == (5 + 12) * std::int64_t{10});
    for (int i = 1; i < 6; ++i) {
        study.add_finished(10 * i, 10 * (i + 1), i);
    }
    int to_start = 12;
    while (const auto next = confirmation_state(study.spec, study.snapshot.trials).next) {
        CHECK(study.seconds_left(60) == std::int64_t{10} * to_start);
        check_contains(study.lines({}, 60).at(0), fmt::format("confirming {}/12", 12 - to_start--));
        auto& runs = study.all_trials.at(static_cast<std::size_t>(next->trial)).runs;
        runs.push_back(runs[0]);
        runs.back().repeat = next->repeat;
    }
    CHECK(to_start == 0);
    CHECK(study.seconds_left(60) == 0);
}

TEST_CASE("the display follows confirm: auto, and calls its gain unconfirmed", "[live]") {
    FakeStudy study(3, 1);
    study.spec.confirm_auto = true;
    study.spec.objective.name = "throughput";
    study.spec.objective.unit = "it/s";
    study.spec.objective.direction = Direction::maximize;
    study.add_finished(0, 10, 100);
    study.add_finished(10, 20, 600);
    CHECK(study.seconds_left(20) == 30);
    study.add_finished(20, 30, 300);
    CHECK(study.seconds_left(30) == 20);
    const Strings lines = study.lines({100, 24}, 30);
    check_contains(lines.at(0), "3/3 trials, confirming, 0 of at most 3 jobs done");
    CHECK(lines.at(1) ==
          "best throughput 600 it/s (trial 1), 6.0 times the baseline, unconfirmed  x=1");
    for (int columns = 20; columns < 100; ++columns) {
        const std::string line = study.lines({columns, 24}, 30).at(1);
        CHECK(contains(line, "6.0") == contains(line, "unconfirmed"));
    }
}

TEST_CASE("the display is shortened on a narrow terminal", "[live]") {
    FakeStudy study(20, 3);
    study.add_finished(0, 100, 58.9);
    study.add_finished(0, 100, 41.2);
    study.add_finished(0, 100, std::nullopt);
    LogReader log(study.spec);
    LogReader warming(study.spec);
    log.feed("v=99\nv=43.5\n");
    warming.feed("v=99\n");
    study.add_running(100).log = &log;
    study.add_running(100).log = &warming;
    RunActivity& queued = study.add_running(100);
    queued.stage = Stage::queued;
    queued.wait_reason = "0/3 nodes have a free GPU";
    CHECK(study.lines({80, 24}, 165) ==
          Strings{"###-----------------------  3/20 trials, 1 failed  about 9m left",
                  "best 41.2 (trial 1), 30.1% better than the baseline  x=1",
                  "  trial 3  running 1m05s  43.5     x=3",
                  "  trial 4  running 1m05s  warm-up  x=4",
                  "  trial 5  queued 1m05s   0/3 nodes have a free GPU  x=5"});
    CHECK(study.lines({40, 24}, 165) ==
          Strings{"#-------  3/20, 1 failed  about 9m left",
                  "best 41.2 (trial 1), 30.1% better  x=1", "#3  running 1m05s  43.5     x=3",
                  "#4  running 1m05s  warm-up  x=4", "#5  queued 1m05s   0/3 nodes have a ..."});
    CHECK(status_line(study.spec, study.snapshot, time_at(0), time_at(165)) ==
          "status: 3/20 trials, 1 failed; about 9m left; best 41.2 (trial 1), 30.1% better than "
          "the baseline; 2 running, 1 queued (0/3 nodes have a free GPU)");
}

TEST_CASE("the display fits any terminal and escapes control characters", "[live]") {
    const Strings pieces{"a",  " ",  "学習率", "e\u0301", "\x1b[2J",
                         "\n", "\r", "\xff",   "🙂",      "\xc2\x9b"};
    Random random(1, 0);
    for (int round = 0; round < 300; ++round) {
        FakeStudy study(200, 100);
        study.add_finished(0, 100);
        for (std::size_t left = random.below(101); left > 0; --left) {
            study.add_running(100).wait_reason = random_text(random, pieces, 8);
            study.all_trials.back().point.set("y",
                                              Value::from_text(random_text(random, pieces, 20)));
        }
        const TerminalInfo terminal{1 + static_cast<int>(random.below(100)),
                                    1 + static_cast<int>(random.below(40)), round % 2 == 0, false};
        const Strings lines = study.lines(terminal, 150);
        REQUIRE(std::ssize(lines) < terminal.rows);
        for (const std::string& line : lines) {
            REQUIRE(display_width(line) < terminal.columns);
            REQUIRE(line == printable(terminal.unicode ? line : ascii_only(line)));
        }
    }
}

TEST_CASE("text is measured and cut in a terminal's columns", "[live]") {
    CHECK(display_width("a学e\u0301🙂") == 6);
    CHECK(truncate_to_width("学習率", 6, "…") == "学習率");
    CHECK(truncate_to_width("学習率", 4, "…") == "学…");
    CHECK(truncate_to_width("e\u0301xyz", 2, "…") == "e\u0301…");
    CHECK(truncate_to_width("学習率", 2, "…").empty());
    CHECK(ascii_only("a学b") == "a?b");
}
