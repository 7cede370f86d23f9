#include "simulation/database.hpp"

#include "analysis/confirmation/confirmation.hpp"
#include "search/suggester.hpp"
#include "study/setup/setup.hpp"

namespace ztune::simulation {
namespace {

using namespace std::chrono_literals;

const Run* find_run(const std::vector<Trial>& trials, const JobRef& job) {
    for (const Trial& trial : trials) {
        const auto run = std::ranges::find(trial.runs, job.name, &Run::job);
        if (run != trial.runs.end()) {
            return &*run;
        }
    }
    return nullptr;
}

bool was_retried(const Trial& trial) {
    return std::ranges::any_of(trial.runs, &Run::retried);
}

void check_run(const Spec& spec, const FakeCluster& cluster, const fs::path& logs,
               const Trial& trial, const Run& run) {
    const bool stops_after = spec.objective.stop_after() > 0;
    const auto job = std::ranges::find(cluster.jobs(), run.job_id,
                                       [](const FakeJob& one) { return one.ref.id; });
    if (run.state == RunState::cancelled) {
        expect(!run.value, "a cancelled run has no value");
        return;
    }
    expect(job != cluster.jobs().end(), "a result comes from a job");
    if (run.failed_by(FailureReason::lost)) {
        expect(job->deleted || job->evicted, "a healthy job is never given up");
        return;
    }
    const std::int64_t x = trial.point.values.at(0).second.integer();
    // A job with enough readings for `stop_after` is complete, even if it would have failed. The
    // exceptions are a job that was deleted before its log was saved, and one that timed out and
    // had to be stopped without its log.
    const bool log_may_be_gone =
        job->deleted ||
        (job->expected_failure() == FailureReason::timeout && job->failed_collections >= 2);
    const bool has_enough = stops_after && job->expected_failure() != FailureReason::cannot_start &&
                            (run.value || !log_may_be_gone);
    const auto failure = has_enough ? std::nullopt : job->expected_failure();
    // A create is at most a minute late, and a job queues for at most 46 seconds.
    expect(failure == FailureReason::cannot_start || job->start - run.submitted <= 106s,
           "a job's wait in the queue is counted from its submit");
    expect((run.retried || &run == trial.last_attempt(run.repeat)) && job->x == x,
           "a trial has one result, of its own point");
    expect(failure || !job->collected_early || run.value == static_cast<double>(x),
           "a log line that arrives late corrects the value");
    expect(failure ? run.failed_by(*failure) && !run.value : run.value == static_cast<double>(x),
           "the result is the job's");
    expect(failure || read_file(logs / log_file_name(trial.number, run), 1000) == job->full_log(),
           "the saved log is the job's");
}

/// The jobs have no noise, so one repeat of the leader and of the baseline proves a gain.
void check_confirmation(const Spec& spec, const std::vector<Trial>& trials) {
    int repeats = 0;
    bool any_lost = false;
    const Trial* best = nullptr;
    for (const Trial& trial : trials) {
        best = spec.ranking().beats(trial, best) ? &trial : best;
        for (const Run& run : trial.runs) {
            if (run.repeat > 0 && &run == trial.last_attempt(run.repeat)) {
                ++repeats;
                any_lost = any_lost || !run.value;
            }
        }
    }
    const bool has_leader = trials[0].run().value && best != trials.data();
    expect(repeats <= (has_leader ? std::min(spec.trials, 8) : 0),
           "confirm: auto keeps within its limit, and runs no job without a leader");
    const Confirmation confirmation = confirmation_state(spec, trial_pointers(trials));
    expect(!has_leader || any_lost ||
               (confirmation.best == best && confirmation.gain.value_or(Gain{}).significant),
           "confirm: auto proves the leader's gain");
}

/// `max_failures` may end a study before it has had all its trials.
bool has_only_failures(const Spec& spec, const std::vector<Trial>& trials) {
    const auto failed = std::ranges::count_if(trials, [](const Trial& trial) {
        return trial.has_result() && trial.run().state == RunState::failed;
    });
    return failed >= spec.max_failures && std::ranges::none_of(trials, [](const Trial& trial) {
               return trial.has_result() && trial.run().value;
           });
}

void check_lost_attempts(const Spec& spec, const Trial& trial, const Run& run) {
    const bool is_last = &run == trial.last_attempt(run.repeat);
    const auto losses = std::ranges::count_if(trial.runs, [&](const Run& one) {
        return one.repeat == run.repeat && !one.retried && one.failed_by(FailureReason::lost);
    });
    expect(is_last && !run.retried && run.failed_by(FailureReason::lost)
               ? losses == spec.retries + 1
               : !is_last || losses <= spec.retries,
           "a lost trial is run again as often as retries says");
}

} // namespace

std::vector<Trial> Database::trials() const {
    return Store(path, Store::Open::or_create).trials(plan.id);
}

std::optional<StudyRecord> Database::study() const {
    return Store(path, Store::Open::or_create).find_study(plan.name);
}

bool Database::last_ran_here() const {
    return study().value_or(StudyRecord{}).database_path == path;
}

void Database::check_creation(const Spec& spec, const FakeCluster& cluster,
                              const JobRef& ref) const {
    const std::vector<Trial> trials = this->trials();
    expect(find_run(trials, ref) != nullptr, "a run is stored before its job is made");
    int live = 0;
    for (const FakeJob& job : cluster.jobs()) {
        if (!jobs.contains(job.ref.name)) {
            continue;
        }
        live += job.is_live(cluster.now()) ? 1 : 0;
        if (job.ref.trial == ref.trial) {
            expect(!job.is_live(cluster.now()), "a trial has at most one live job");
            const Run& run = *find_run(trials, job.ref);
            expect(job.deleted || job.over_quota_until || run.failed_by(FailureReason::lost) ||
                       run.is_discarded() || run.repeat != find_run(trials, ref)->repeat,
                   "a trial runs again only if its job was lost or cancelled, or on request");
        }
    }
    expect(live < spec.parallel, "no more jobs run than parallel allows");
}

void Database::check_ending(const FakeJob& job, const std::vector<Time>& cancel_times) const {
    const std::vector<Trial> trials = this->trials();
    const Run* const run = find_run(trials, job.ref);
    const bool withdrawn = job.over_quota_until && run != nullptr && run->job_id.empty();
    expect(withdrawn || (run != nullptr && run->ended()),
           "a result is stored before its job is removed");
    if (run->state == RunState::cancelled && !run->job_id.empty()) {
        const Time cancel_time =
            *std::prev(std::ranges::upper_bound(cancel_times, run->finished.value_or(Time())));
        expect(!job.has_ended(cancel_time), "a job that had ended is counted, not cancelled");
    }
}

void Database::check_nothing_left(const FakeCluster& cluster, bool none_kept) const {
    for (const FakeJob& job : cluster.jobs()) {
        if (jobs.contains(job.ref.name)) {
            expect(!job.is_live(cluster.now()), "no job is left running");
            expect(!none_kept || !job.exists(), "no job is left");
        }
    }
}

void Database::check_no_duplicates(const FakeCluster& cluster) const {
    for (const std::string& name : cluster.duplicates()) {
        expect(!jobs.contains(name), "no duplicate job is left running");
    }
}

void Database::check_results(const Spec& spec, const FakeCluster& cluster) const {
    const std::vector<Trial> trials = this->trials();
    const fs::path logs = logs_folder(study().value_or(plan), path);
    const bool gave_up = has_only_failures(spec, trials);
    // A retry or a corrected value changes the history that later trials were chosen from, and may
    // change the leaders.
    const bool history_changed = std::ranges::any_of(trials, was_retried) ||
                                 std::ranges::any_of(cluster.jobs(), &FakeJob::collected_early);
    expect(gave_up || std::ssize(trials) == spec.trials, "every trial is there");
    History history;
    for (const Trial& trial : trials) {
        for (const Run& run : trial.runs) {
            check_run(spec, cluster, logs, trial, run);
            const bool is_last = &run == trial.last_attempt(run.repeat);
            const bool is_needless =
                run.repeat > 0 ? history_changed : gave_up && !was_retried(trial);
            expect(!is_last || !run.is_discarded() || is_needless,
                   "a trial that is cancelled or retried is run again");
            check_lost_attempts(spec, trial, run);
        }
        const auto better = std::ranges::count_if(
            trials, [&](const Trial& other) { return spec.ranking().beats(other, &trial); });
        const Run& last = trial.runs.back();
        const int rounds = trial.run().value && better < 3 ? spec.confirm : 0;
        const bool is_eliminated =
            last.repeat > 0 && !last.value && !last.failed_by(FailureReason::lost);
        expect(spec.confirm_auto || history_changed || last.repeat == rounds ||
                   (is_eliminated && last.repeat < rounds),
               "the leaders, and no others, are repeated as often as confirm says");
        const auto point = suggest(spec, plan.seed, history);
        expect(spec.parallel > 1 || history_changed || (point && point->key() == trial.point.key()),
               "one at a time, the trials are those of an undisturbed study");
        history.push_back(to_observation(spec.ranking(), trial));
    }
    expect(!confirmation_state(spec, trial_pointers(trials)).next, "no repeat is still owed");
    if (spec.confirm_auto && !history_changed) {
        check_confirmation(spec, trials);
    }
}

} // namespace ztune::simulation
