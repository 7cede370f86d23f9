#include "simulation/schedule.hpp"

#include "io/log.hpp"
#include "platform/registry.hpp"
#include "simulation/database.hpp"
#include "simulation/faulty_disk.hpp"
#include "study/jobs/job_cancellation.hpp"
#include "study/scoring/late_log_sync.hpp"
#include "study/setup/ownership.hpp"
#include "study/setup/retry_request.hpp"
#include "study/setup/setup.hpp"
#include "study/study.hpp"
#include "support/temporary_folder.hpp"

namespace ztune::simulation {
namespace {

using namespace std::chrono_literals;

constexpr int max_steps = 100'000;

/// How often the user may retry, copy, move or delete in one schedule.
constexpr int max_user_actions = 3;

std::map<fs::path, std::string> logs_below(const fs::path& folder) {
    std::map<fs::path, std::string> logs;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
        if (entry.path().extension() == ".txt") {
            logs[entry.path()] = read_file(entry.path(), 1000);
        }
    }
    return logs;
}

std::string spec_text(FaultInjector& faults) {
    const Strings cleanups{"always", "always", "on_success", "never"};
    const std::size_t trials = 2 + faults.below(7);
    const std::size_t parallel = 1 + faults.below(3);
    const std::size_t retries = faults.below(4);
    const Strings confirms{"0", "0", "0", "0", "1", "2", "auto", "auto"};
    const std::string& confirm = confirms[faults.below(confirms.size())];
    const std::string stop_after = faults.below(4) == 0 ? "2" : "null";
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
max_failures: 3
)",
                       confirm == "auto" ? ", default: 601" : "", stop_after, trials, parallel,
                       retries, cleanups[faults.below(cleanups.size())], confirm);
}

class Simulation {
public:
    Simulation(const Schedule& schedule, FaultCounts& counts)
        : faults_(schedule.seed, schedule.fault_rate, schedule.crash_at, counts),
          bug_(schedule.bug), seed_(schedule.seed),
          source_{folder_ / "spec.yaml", spec_text(faults_)}, spec_(parse_spec(source_)),
          cluster_(faults_, faults_.below(2) == 0 ? Strings{""} : Strings{"master", "worker"},
                   spec_.objective.stop_after() > 0) {
        make_directories(folder_ / "first");
        add_database(fs::canonical(folder_ / "first") / "study.db");
        cluster_.is_managed_service = schedule.managed_service;
        cluster_.fails_jobs = faults_.injects("temporary failure of every job", 0.05);
        cluster_.before_creation = [this](const JobRef& job) {
            if (const Database& owner = owner_of(job); !owner.deleted) {
                owner.check_creation(spec_, cluster_, job);
            }
        };
        cluster_.before_ending = [this](const FakeJob& job) {
            if (const Database& owner = owner_of(job.ref); !owner.deleted) {
                owner.check_ending(job, cancel_times_);
            }
        };
    }

    void run() {
        while (Database* const database = next_database()) {
            database->finished = run_process(
                *database, faults_.injects("stop", 0.1) ? HaltMode::stop : HaltMode::none);
            cluster_.advance(faults_.up_to(faults_.below(4) == 0 ? 10min : 5s));
            act_as_user(*database);
        }
        for (Database& database : databases_) {
            if (!database.deleted) {
                database.check_results(spec_, cluster_);
                database.check_no_duplicates(cluster_);
                database.check_nothing_left(cluster_, spec_.cleanup == CleanupPolicy::always);
                while (!run_process(database, HaltMode::stop)) {
                }
                database.check_results(spec_, cluster_);
            }
        }
        remove_orphans();
    }

    [[nodiscard]] long crash_points() const { return faults_.crash_points(); }

    /// Returns the spec, and what the cluster and the databases hold.
    [[nodiscard]] std::string dump_state() const {
        std::string text = source_.text;
        for (const FakeJob& job : cluster_.jobs()) {
            text += fmt::format("job {} {} x={} evicted={} deleted={} stopped={} removed={}\n",
                                job.ref.name, job.ref.id, job.x, job.evicted.has_value(),
                                job.deleted, job.stopped, job.removed);
        }
        for (const Database& database : databases_) {
            text +=
                fmt::format("database {} deleted={}\n", database.path.string(), database.deleted);
            for (const Trial& trial : database.deleted ? std::vector<Trial>() : database.trials()) {
                for (const Run& run : trial.runs) {
                    text += fmt::format("run {} {} {} {} retried={} {}\n", run.job, run.job_id,
                                        name_of(run.state), name_of(run.cleanup_state), run.retried,
                                        run.message());
                }
            }
        }
        return text;
    }

private:
    void add_database(const fs::path& path) {
        StudyRecord plan = plan_study("s", source_, spec_,
                                      {{}, {}, seed_, path.parent_path() / "logs"}, path, {}, {});
        plan.id = fmt::format("k3x9q{}", databases_.size());
        databases_.push_back({path, plan});
    }

    /// Returns a random database whose study is not finished, or null.
    Database* next_database() {
        std::vector<Database*> open;
        for (Database& database : databases_) {
            if (!database.deleted && !database.finished) {
                open.push_back(&database);
            }
        }
        return open.empty() ? nullptr : open[faults_.below(open.size())];
    }

    [[nodiscard]] const Database& owner_of(const JobRef& job) const {
        return *std::ranges::find_if(
            databases_, [&](const Database& one) { return one.jobs.contains(job.name); });
    }

    void record_request(Database& database, const JobRef& job) const {
        for (const Database& other : databases_) {
            expect(&other == &database || !other.jobs.contains(job.name),
                   "a study touches only its own jobs");
        }
        database.jobs.insert(job.name);
    }

    void act_as_user(Database& database) {
        if (database.finished && std::exchange(cluster_.fails_jobs, false)) {
            retry_failures_of_all();
        }
        if (user_actions_ >= max_user_actions || !database.last_ran_here()) {
            return;
        }
        if (faults_.injects("retry", database.finished ? 0.1 : 0.01)) {
            const std::size_t trials = database.trials().size();
            retry(database, trials == 0 || faults_.below(2) == 0
                                ? RetryRequest{true, {}}
                                : RetryRequest{false, {static_cast<int>(faults_.below(trials))}});
        } else if (faults_.injects("copied database", 0.01)) {
            copy(database);
        } else if (databases_.size() == 1 && faults_.injects("moved database", 0.005)) {
            const fs::path folder = new_folder(database);
            fs::rename(database.path.parent_path(), folder);
            database.path = folder / database.path.filename();
        } else if (databases_.size() == 1 && faults_.injects("deleted database", 0.005)) {
            fs::remove(database.path);
            fs::remove(database.path.string() + "-journal");
            database.deleted = true;
            logs_of_deleted_ = logs_below(database.path.parent_path());
            add_database(database.path);
        } else {
            return;
        }
        ++user_actions_;
    }

    [[nodiscard]] fs::path new_folder(const Database& database) const {
        return database.path.parent_path().parent_path() / fmt::format("folder{}", user_actions_);
    }

    /// Copies either the database's folder, or the database alone, which then shares the logs
    /// folder.
    void copy(const Database& original) {
        Database copy{original.path, original.plan};
        if (faults_.below(2) == 0) {
            fs::copy(original.path.parent_path(), new_folder(original),
                     fs::copy_options::recursive);
            copy.path = new_folder(original) / original.path.filename();
        } else {
            copy.path.replace_filename(fmt::format("copy{}.db", user_actions_));
            fs::copy_file(original.path, copy.path);
        }
        databases_.push_back(copy);
    }

    void retry_failures_of_all() {
        for (Database& database : databases_) {
            if (!database.deleted && database.study()) {
                retry(database, {true, {}});
            }
        }
    }

    /// A process can crash while it stores the request, which must be stored fully or not at all.
    void retry(Database& database, const RetryRequest& retry) {
        const auto count_results = [&] {
            return std::ranges::count_if(database.trials(), &Trial::has_result);
        };
        const auto is_asked_for = [&](const Trial& trial) {
            return trial.has_result() && (retry.trials.contains(trial.number) ||
                                          (retry.failed && trial.run().state == RunState::failed));
        };
        const auto before = count_results();
        const auto asked = std::ranges::count_if(database.trials(), is_asked_for);
        for (bool stored = false; !stored;) {
            faults_.restart();
            try {
                const FaultyDisk disk(faults_);
                Store store(database.path, Store::Open::existing);
                StudyRecord study = load_study(store, "s");
                request_retries(store, study, spec_, retry);
                stored = true;
            } catch (const Unavailable&) {
                stored = false;
            }
            const auto forgotten = before - count_results();
            expect(forgotten == asked || (forgotten == 0 && !stored),
                   "a retry forgets all the results that it names, or none");
        }
        database.finished = false;
    }

    /// Simulates one `run` or `stop` process. Returns true if the study has finished.
    bool run_process(Database& database, HaltMode halt) {
        faults_.restart();
        if (halt != HaltMode::none) {
            record_cancel_time();
        }
        try {
            const FaultyDisk disk(faults_);
            Store store(database.path, Store::Open::or_create);
            StudyRecord record = store.find_study("s").value_or(database.plan);
            if (bug_ == InjectedBug::takes_a_copy_for_the_original) {
                record.database_path.clear();
            }
            if (halt == HaltMode::stop && original_database(record, store.path())) {
                return false;
            }
            // A schedule must be repeatable, so a counter replaces the random letters.
            const bool has_suffix =
                !new_name_suffix(store, record).empty() && bug_ != InjectedBug::reuses_names;
            const std::string suffix = has_suffix ? fmt::format("{:04}", ++processes_) : "";
            take_ownership(store, record, spec_);
            const File claim = claim_logs_folder(store, record);
            store.save_study(record);
            const JobBuilder builder(spec_, record, database.path);
            FakeBackend backend(cluster_, faults_, bug_);
            backend.before_request = [&](const JobRef& job) { record_request(database, job); };
            Study study({&spec_,
                         &record,
                         &builder,
                         &store,
                         &backend,
                         logs_folder(record, store.path()),
                         halt,
                         false,
                         {},
                         suffix},
                        [&](const Trial& trial, const Run& run, const Trial* /*best*/) {
                            const long retried = std::ranges::count_if(trial.runs, &Run::retried);
                            expect(
                                database.reported.emplace(trial.number, run.repeat, retried).second,
                                "a result is reported once");
                        });
            if (halt == HaltMode::none) {
                start_duplicate_scan(store, record, backend);
            }
            LoopAction action = halt == HaltMode::none ? LoopAction::proceed : LoopAction::cancel;
            const bool done =
                run_loop(study, backend, now_, [&] { return action = next_action(action); });
            if (done) {
                database.check_nothing_left(cluster_, halt == HaltMode::stop);
            }
            const bool finished = done && !study.final_stop_reason().empty();
            const bool must_sync =
                backend.logs_can_lag() && (finished || (done && halt == HaltMode::stop));
            return (!must_sync || sync_logs(database, store, record, backend)) && finished;
        } catch (const Crash&) {
            return false;
        } catch (const Unavailable&) {
            return false;
        }
    }

    /// Simulates the last steps of `run` or `stop` on a managed service. Returns false if they were
    /// interrupted or corrected a result, because the study may then have more to do.
    bool sync_logs(const Database& database, Store& store, const StudyRecord& record,
                   FakeBackend& backend) {
        // A copy of a database may read the logs of its original's finished jobs.
        backend.before_request = [](const JobRef& /*job*/) {};
        // Each log is downloaded again only once, so ztune cannot see lines that are later still.
        if (bug_ != InjectedBug::syncs_logs_too_soon) {
            cluster_.advance(max_log_lag);
        }
        const auto interrupted = [this] {
            return next_action(LoopAction::proceed) != LoopAction::proceed;
        };
        if (!cancel_duplicates(store, record, backend, now_, interrupted)) {
            return false;
        }
        database.check_no_duplicates(cluster_);
        return sync_late_logs(store, record, spec_, backend, now_, interrupted) ==
               SyncResult::unchanged;
    }

    /// Simulates `stop --orphans` if a database was deleted.
    void remove_orphans() {
        const Database& lost = databases_.front();
        if (!lost.deleted) {
            return;
        }
        cluster_.advance(1min); // Any delayed create request arrives within this time.
        for (bool done = false; !done;) {
            expect(++steps_ < max_steps, "the orphans are removed in the end");
            const auto known = Store(lost.path, Store::Open::existing).job_names();
            std::vector<JobRef> orphans;
            for (const FakeJob& job : cluster_.jobs()) {
                if (job.exists() && !known.contains(job.ref.name) &&
                    owner_of(job.ref).path == lost.path) {
                    expect(lost.jobs.contains(job.ref.name), "only a lost database has orphans");
                    orphans.push_back(job.ref);
                }
            }
            faults_.restart();
            try {
                FakeBackend backend(cluster_, faults_, bug_);
                done = remove_jobs(backend, orphans, now_, [] { return false; }).remaining.empty();
            } catch (const Crash&) {
                done = false;
            } catch (const Unavailable&) {
                done = false;
            }
        }
        lost.check_nothing_left(cluster_, true);
        for (const auto& [path, text] : logs_of_deleted_) {
            expect(read_file(path, 1000) == text, "a deleted database's logs are not overwritten");
        }
    }

    void record_cancel_time() { cancel_times_.push_back(cluster_.now()); }

    LoopAction next_action(LoopAction action) {
        expect(++steps_ < max_steps, "the study ends");
        if (action == LoopAction::proceed && faults_.injects("cancel", 0.004)) {
            record_cancel_time();
            return LoopAction::cancel;
        }
        return faults_.injects("interrupt", 0.004) ? LoopAction::detach : action;
    }

    /// The folder is in memory if possible, since fsync does not matter here.
    TemporaryFolder folder_{fs::is_directory("/dev/shm") ? "/dev/shm" : fs::temp_directory_path()};
    FaultInjector faults_;
    InjectedBug bug_;
    int seed_;
    SpecSource source_;
    Spec spec_;
    FakeCluster cluster_;
    TimeSource now_ = [this] { return cluster_.now(); };
    std::deque<Database> databases_;
    std::map<fs::path, std::string> logs_of_deleted_;
    /// The times at which the user cancelled or stopped a study.
    std::vector<Time> cancel_times_;
    int steps_ = 0;
    int processes_ = 0;
    int user_actions_ = 0;
};

} // namespace

SimulationResult simulate(const Schedule& schedule, FaultCounts& counts) {
    Simulation simulation(schedule, counts);
    SimulationResult outcome;
    redirect_log([](std::string_view /*line*/) {});
    try {
        simulation.run();
    } catch (const Violation& violation) {
        outcome.violation = violation.what;
    } catch (const std::exception& error) {
        outcome.violation = fmt::format("only a pause stops a study, not: {}", error.what());
    }
    redirect_log({});
    outcome.state_dump = outcome.violation.empty() ? "" : simulation.dump_state();
    outcome.crash_points = simulation.crash_points();
    return outcome;
}

} // namespace ztune::simulation
