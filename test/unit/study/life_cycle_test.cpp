#include "study/setup.hpp"
#include "study/study.hpp"
#include "support/fake_backend.hpp"
#include "support/test.hpp"
#include "util/regex.hpp"

using namespace ztune;
using namespace std::chrono_literals;

namespace {

constexpr int trial_count = 8;

const char* const spec_text = R"(
job: {local: {command: run}}
parameters: {x: {type: int, low: 1, high: 1000}}
patch: {env: {X: '${{ x }}'}}
objective: {regex: 'value: {number}', direction: minimize}
)";

/// Runs a study to its end, starting again after each crash, and checks what must always hold.
/// Returns its points.
Strings run_with_trouble(int seed, int parallel, double trouble) {
    const TemporaryFolder folder;
    const SpecSource source{folder / "spec.yaml", spec_text};
    const Spec spec = parse_spec(source);
    Store store(folder / "study.db", Store::Open::or_create);
    const StudyRecord record =
        plan_study("s", source, spec, {trial_count, parallel, 1, {}}, store.path(), {}, {});
    store.save_study(record);
    const JobMaker maker(spec, record);

    FakeService service;
    service.before_removal = [&](const JobRef& job) {
        REQUIRE(store.trials(record.id).at(static_cast<std::size_t>(job.trial)).run().ended());
    };
    Random random(seed, 0);
    Time now;
    for (bool over = false; !over;) {
        FakeBackend backend(service, random, trouble);
        Study study({&spec, &record, &maker, &store, &backend, folder / "logs", true},
                    [](const Trial&, const Trial*) {});
        try {
            for (study.advance(now); study.ending().empty(); study.advance(now += 4s)) {
                for (const Event& event : backend.wait(study.idle_time(now))) {
                    study.handle(event, now);
                }
            }
            over = true;
        } catch (const Crash&) {
            now += 1min;
        }
    }

    Strings points;
    for (const Trial& trial : store.trials(record.id)) {
        const FakeService::Job& job = service.jobs.at(trial.run().job);
        REQUIRE(service.starts.at(trial.run().job) == 1);
        REQUIRE(job.removed);
        REQUIRE(trial.run().value == trial.point.values.at(0).second.number());
        REQUIRE(read_file(folder / "logs" / log_file_name(trial.number, trial.run()), 100) ==
                job.log);
        points.push_back(trial.point.describe());
    }
    REQUIRE(points.size() == trial_count);
    REQUIRE(service.jobs.size() == trial_count);
    REQUIRE(std::cmp_less_equal(service.most_at_once, parallel));
    return points;
}

} // namespace

TEST_CASE("through crashes and lost answers each trial runs once, is stored and is removed") {
    const Strings undisturbed = run_with_trouble(0, 1, 0);
    for (int seed = 0; seed < 30; ++seed) {
        CAPTURE(seed);
        CHECK(run_with_trouble(seed, 1, 0.08) == undisturbed);
        run_with_trouble(seed, 3, 0.08);
    }
}

TEST_CASE("a saved log goes on from its position, unless something else has written it") {
    const TemporaryFolder folder;
    const fs::path logs = folder / "logs";
    Trial trial{0, {}, false, {Run{}}};
    RunLogs first(logs, trial);
    first.append({"", "value: 400\n", "cursor"});
    first.sync();
    first.append({"", "cut off", ""});
    CHECK(RunLogs(logs, trial).rewind({""}).at("") == "cursor");
    CHECK(read_file(logs / "trial_0.txt", 100) == "value: 400\n");

    write_atomically(logs / "trial_0.txt", "value: 100\n");
    CHECK(RunLogs(logs, trial).rewind({""}).at("").empty());
    CHECK(read_file(logs / "trial_0.txt", 100).empty());
}

TEST_CASE("a study pauses at once for credentials, late for an outage, and never for quota") {
    const auto minutes_until_pause = [](Fault::Kind kind, bool never_answered) {
        Patience patience;
        Time now;
        try {
            while (now < Time(1h)) {
                now += patience.after({kind, "down"}, now, never_answered);
            }
        } catch (const Unavailable&) {
            return now.time_since_epoch() / 1min;
        }
        return decltype(now.time_since_epoch() / 1min){-1};
    };
    CHECK(minutes_until_pause(Fault::Kind::credentials, false) == 0);
    CHECK(minutes_until_pause(Fault::Kind::passing, true) == 0);
    CHECK(minutes_until_pause(Fault::Kind::passing, false) == 10);
    CHECK(minutes_until_pause(Fault::Kind::over_quota, false) == -1);
}

TEST_CASE("any study's name gives job names that leave room for every suffix") {
    Regex label("^[a-z]([a-z0-9]|-(?!-))*[a-z0-9]$");
    const Strings pieces = split("a|B|7|_|.|-| |\xC3\xA9|resnet", "|");
    Random random(11, 0);
    for (int i = 0; i < 500; ++i) {
        const std::string name = job_name(random_text(random, pieces, 30), "k3x9q2", 999'999);
        CAPTURE(name);
        REQUIRE(label.search(name));
        REQUIRE(name.size() <= 32);
    }
    CHECK(job_name("resnet-speed", "k3x9q2", 0) == "resnet-speed-k3x9q2-0");
    CHECK(job_name("7B_run.v2", "k3x9q2", 1000) == "z7b-run-v2-k3x9q2-1000");
}
