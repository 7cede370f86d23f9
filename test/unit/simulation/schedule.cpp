#include "simulation/schedule.hpp"

#include "search/suggest.hpp"
#include "simulation/disk.hpp"
#include "study/loop.hpp"
#include "study/setup.hpp"
#include "study/standings.hpp"
#include "support/temporary_folder.hpp"
#include "util/log.hpp"

namespace ztune::simulation {
namespace {

using namespace std::chrono_literals;

constexpr int most_steps = 100'000;

std::string spec_text(Chance& chance) {
    const Strings cleanups{"always", "always", "on_success", "never"};
    const std::size_t trials = 2 + chance.below(7);
    const std::size_t parallel = 1 + chance.below(3);
    const std::size_t retries = chance.below(4);
    const Strings confirms{"0", "0", "0", "0", "1", "2", "auto", "auto"};
    const std::string& confirm = confirms[chance.below(confirms.size())];
    const std::string stop_after = chance.below(4) == 0 ? "2" : "null";
    return fmt::format(R"(
job: {{local: {{command: run}}}}
parameters: {{x: {{type: int, low: 1, high: 1000{}}}}}
patch: {{env: {{X: '${{{{ x }}}}'}}}}
objective: {{regex: 'value: {{number}}', direction: minimize, stop_after: {}}}
timeout: 40s
start_timeout: 5m
trials: {}
parallel: {}
retries: {}
cleanup: {}
confirm: {}
sampler: tpe
)",
                       confirm == "auto" ? ", default: 601" : "", stop_after, trials, parallel,
                       retries, cleanups[chance.below(cleanups.size())], confirm);
}

class Simulation {
public:
    Simulation(const Schedule& schedule, Tally& tally)
        : chance_(schedule.seed, schedule.trouble, schedule.fatal_point, tally),
          planted_(schedule.planted), source_{folder_ / "spec.yaml", spec_text(chance_)},
          spec_(parse_spec(source_)),
          record_(plan_study("s", source_, spec_, {{}, {}, schedule.seed, {}}, folder_ / "study.db",
                             {}, {})),
          maker_(spec_, record_, folder_ / "study.db"),
          cluster_(chance_, chance_.below(2) == 0 ? Strings{""} : Strings{"master", "worker"},
                   stops_after()) {
        record_.id = "k3x9q2";
        cluster_.before_creation = [this](const JobRef& job) { check_creation(job); };
        cluster_.before_ending = [this](const Job& job) { check_ending(job); };
    }

    void run() {
        while (!run_process(chance_.strikes("stop", 0.1) ? Halt::stop : Halt::no)) {
            cluster_.pass(chance_.up_to(chance_.below(4) == 0 ? 10min : 5s));
        }
        check_results();
        check_nothing_left(spec_.cleanup == Cleanup::always);
        while (!run_process(Halt::stop)) {
        }
        check_results();
    }

    [[nodiscard]] long points() const { return chance_.points(); }

    /// The spec, and what the cluster and the database hold.
    [[nodiscard]] std::string scene() const {
        std::string text = source_.text;
        for (const Job& job : cluster_.jobs()) {
            text += fmt::format("job {} {} x={} evicted={} deleted={} stopped={} removed={}\n",
                                job.ref.name, job.ref.id, job.x, job.evicted.has_value(),
                                job.deleted, job.stopped, job.removed);
        }
        for (const Trial& trial : committed()) {
            for (const Run& run : trial.runs) {
                text += fmt::format("run {} {} {} {} {}\n", run.job, run.job_id, name_of(run.state),
                                    name_of(run.remains), run.failure.value_or(Failure{}).message);
            }
        }
        return text;
    }

private:
    [[nodiscard]] bool stops_after() const {
        return spec_.objective.reading.value_or(Reading{}).stop_after > 0;
    }

    /// True where the study has finished.
    bool run_process(Halt halt) {
        chance_.revive();
        if (halt != Halt::no) {
            note_order();
        }
        try {
            const FaultyDisk disk(chance_);
            Store store(folder_ / "study.db", Store::Open::or_create);
            store.save_study(record_);
            Client client(cluster_, chance_, planted_);
            Study study({&spec_, &record_, &maker_, &store, &client, folder_ / "logs", halt, false},
                        [this](const Trial& trial, const Run& run, const Trial* /*best*/) {
                            expect(told_.emplace(trial.number, run.repeat).second,
                                   "a result is told once");
                        });
            Order order = halt == Halt::no ? Order::go_on : Order::cancel;
            const bool over = run_loop(
                study, client, [this] { return cluster_.now(); },
                [&] { return order = next_order(order); });
            if (over) {
                check_nothing_left(halt == Halt::stop);
            }
            return over && !study.ending().empty();
        } catch (const Crash&) {
            return false;
        } catch (const Unavailable&) {
            return false;
        }
    }

    void note_order() { orders_.push_back(cluster_.now()); }

    Order next_order(Order order) {
        expect(++steps_ < most_steps, "the study ends");
        if (order == Order::go_on && chance_.strikes("cancel", 0.004)) {
            note_order();
            return Order::cancel;
        }
        return chance_.strikes("interrupt", 0.004) ? Order::leave : order;
    }

    /// What another process would find.
    [[nodiscard]] std::vector<Trial> committed() const {
        return Store(folder_ / "study.db", Store::Open::existing).trials(record_.id);
    }

    static const Run* run_of(const std::vector<Trial>& trials, const JobRef& job) {
        for (const Trial& trial : trials) {
            const auto run = std::ranges::find(trial.runs, job.name, &Run::job);
            if (run != trial.runs.end()) {
                return &*run;
            }
        }
        return nullptr;
    }

    void check_creation(const JobRef& ref) const {
        const std::vector<Trial> trials = committed();
        expect(run_of(trials, ref) != nullptr, "a run is stored before its job is made");
        int live = 0;
        for (const Job& job : cluster_.jobs()) {
            live += job.is_live(cluster_.now()) ? 1 : 0;
            if (job.ref.trial == ref.trial) {
                expect(!job.is_live(cluster_.now()), "a trial has at most one live job");
                const Run& run = *run_of(trials, job.ref);
                expect(job.deleted || job.crowded_until || run.failed_by(Reason::lost) ||
                           run.state == State::cancelled ||
                           run.repeat < run_of(trials, ref)->repeat,
                       "a trial runs again only if its job was lost or cancelled");
            }
        }
        expect(live < spec_.parallel, "no more jobs run than parallel allows");
    }

    void check_ending(const Job& job) const {
        const std::vector<Trial> trials = committed();
        const Run* const run = run_of(trials, job.ref);
        const bool withdrawn = job.crowded_until && run != nullptr && run->job_id.empty();
        expect(withdrawn || (run != nullptr && run->ended()),
               "a result is stored before its job is removed");
        if (run->state == State::cancelled && !run->job_id.empty()) {
            const Time order =
                *std::prev(std::ranges::upper_bound(orders_, run->finished.value_or(Time())));
            expect(!job.has_ended(order), "a job that had ended is counted, not cancelled");
        }
    }

    void check_nothing_left(bool none_kept) const {
        for (const Job& job : cluster_.jobs()) {
            expect(!job.is_live(cluster_.now()), "no job is left running");
            expect(!none_kept || !job.exists(), "no job is left");
        }
    }

    void check_run(const Trial& trial, const Run& run) const {
        const auto job = std::ranges::find(cluster_.jobs(), run.job_id,
                                           [](const Job& one) { return one.ref.id; });
        if (run.state == State::cancelled) {
            expect(!run.value && &run != trial.last_of(run.repeat),
                   "a cancelled trial is run again");
            return;
        }
        expect(job != cluster_.jobs().end(), "a result comes from a job");
        if (run.failed_by(Reason::lost)) {
            expect(job->deleted || job->evicted || (stops_after() && job->failed_collections >= 2),
                   "a healthy job is never given up");
            return;
        }
        const std::int64_t x = trial.point.values.at(0).second.integer();
        // Its readings outweigh its fate, unless it was deleted before they were saved, or was
        // past its timeout and had to be stopped although its log could not be had.
        const bool log_may_be_gone =
            job->deleted || (Job::fate(x) == Reason::timeout && job->failed_collections >= 2);
        const bool has_enough = stops_after() && Job::fate(x) != Reason::cannot_start &&
                                (run.value || !log_may_be_gone);
        const auto fate = has_enough ? std::nullopt : Job::fate(x);
        // A create is at most a minute late, and a job queues for at most 46 seconds.
        expect(fate == Reason::cannot_start || job->start - run.submitted <= 106s,
               "a job's wait in the queue is counted from its submit");
        expect(&run == trial.last_of(run.repeat) && job->x == x,
               "a trial has one result, of its own point");
        expect(fate ? run.failed_by(*fate) && !run.value : run.value == static_cast<double>(x),
               "the result is the job's");
        expect(fate || read_file(folder_ / "logs" / log_file_name(trial.number, run), 1000) ==
                           job->whole_log(),
               "the saved log is the job's");
    }

    void check_results() const {
        const std::vector<Trial> trials = committed();
        expect(std::ssize(trials) == spec_.trials, "every trial is there");
        History history;
        for (const Trial& trial : trials) {
            for (const Run& run : trial.runs) {
                check_run(trial, run);
                const auto losses = std::ranges::count_if(trial.runs, [&](const Run& one) {
                    return one.repeat == run.repeat && one.failed_by(Reason::lost);
                });
                expect(trial.last_of(run.repeat)->failed_by(Reason::lost)
                           ? losses == spec_.retries + 1
                           : losses <= spec_.retries,
                       "a lost trial is run again as often as retries says");
            }
            const auto better = std::ranges::count_if(
                trials, [&](const Trial& other) { return beats(spec_, other, &trial); });
            const Run& last = trial.runs.back();
            const int rounds = trial.run().value && better < 3 ? spec_.confirm : 0;
            const bool is_out = last.repeat > 0 && !last.value && !last.failed_by(Reason::lost);
            expect(spec_.confirm_auto || last.repeat == rounds || (is_out && last.repeat < rounds),
                   "the leaders, and no others, are repeated as often as confirm says");
            const auto point = suggest(spec_, record_.seed, history);
            expect(spec_.parallel > 1 || (point && point->key() == trial.point.key()),
                   "one at a time, the trials are those of an undisturbed study");
            history.push_back(observe(spec_, trial));
        }
        if (spec_.confirm_auto) {
            check_confirmation(trials);
        }
    }

    /// The jobs have no noise, so one repeat of the leader and of the baseline proves a gain.
    void check_confirmation(const std::vector<Trial>& trials) const {
        int repeats = 0;
        bool any_lost = false;
        const Trial* best = nullptr;
        for (const Trial& trial : trials) {
            best = beats(spec_, trial, best) ? &trial : best;
            for (const Run& run : trial.runs) {
                if (run.repeat > 0 && &run == trial.last_of(run.repeat)) {
                    ++repeats;
                    any_lost = any_lost || !run.value;
                }
            }
        }
        const bool has_leader = trials[0].run().value && best != trials.data();
        expect(repeats <= (has_leader ? std::min(spec_.trials, 8) : 0),
               "confirm: auto keeps within its limit, and runs no job without a leader");
        const Confirmation confirmation = confirmation_of(spec_, addresses_of(trials));
        expect(!has_leader || any_lost ||
                   (confirmation.best == best && confirmation.gain.value_or(Gain{}).real),
               "confirm: auto proves the leader's gain");
    }

    /// In memory where that is possible, since no fsync matters here.
    TemporaryFolder folder_{fs::is_directory("/dev/shm") ? "/dev/shm" : fs::temp_directory_path()};
    Chance chance_;
    Planted planted_;
    SpecSource source_;
    Spec spec_;
    StudyRecord record_;
    JobMaker maker_;
    Cluster cluster_;
    std::set<std::pair<int, int>> told_;
    /// When each order to cancel or stop was given.
    std::vector<Time> orders_;
    int steps_ = 0;
};

} // namespace

Outcome simulate(const Schedule& schedule, Tally& tally) {
    Simulation simulation(schedule, tally);
    Outcome outcome;
    mute_log(true);
    try {
        simulation.run();
    } catch (const Violation& violation) {
        outcome.violation = violation.what;
    } catch (const std::exception& error) {
        outcome.violation = fmt::format("only a pause stops a study, not: {}", error.what());
    }
    mute_log(false);
    outcome.scene = outcome.violation.empty() ? "" : simulation.scene();
    outcome.points = simulation.points();
    return outcome;
}

} // namespace ztune::simulation
