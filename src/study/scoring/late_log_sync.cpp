#include "study/scoring/late_log_sync.hpp"

#include "io/log.hpp"
#include "study/retry_policy.hpp"
#include "study/run/saved_logs.hpp"
#include "study/scoring/rescore.hpp"
#include "study/setup/setup.hpp"

#include <fcntl.h>

#include <deque>

namespace ztune {
namespace {

// A finished run's `backend_state` starts as the sizes of the logs that gave its result, and these
// values then record the progress of the sync. The first one is stored before the log files are
// replaced, so that the run is rescored even after a crash.
constexpr std::string_view log_grew_marker = "its log grew";
constexpr std::string_view log_synced_marker = "reviewed";

constexpr std::size_t max_parallel_fetches = 8;

/// Returns the jobs whose ids can no longer change, so any other job of the same name is a
/// duplicate.
std::vector<JobRef> settled_jobs(const Store& store, const StudyRecord& study) {
    std::vector<JobRef> jobs;
    for (const Trial& trial : store.trials(study.id)) {
        for (const Run& run : trial.runs) {
            if (run.cleanup_state != CleanupState::foreign &&
                (run.is_cleaned_up() || !run.job_id.empty())) {
                jobs.push_back({run.job, run.job_id, trial.number});
            }
        }
    }
    return jobs;
}

std::string format_run_value(const Run& run) {
    return run.value ? fmt::format("{}", *run.value) : "no value";
}

/// Asks the back end to cancel duplicate jobs, and waits for its answer.
class DuplicateScan : public StateMachine {
public:
    DuplicateScan(const Store& store, const StudyRecord& study, Backend& backend)
        : store_(&store), study_(&study), backend_(&backend), timer_(study.id),
          done_(!backend.logs_can_lag()) {}

    void advance(Time now) override {
        if (!done_ && timer_.take_if_due(now)) {
            done_ = !backend_->cancel_duplicates(settled_jobs(*store_, *study_));
        }
    }

    void handle_event(const Event& event, Time now) override {
        if (done_ || event.job != Backend::cancel_duplicates_job) {
            return;
        }
        if (const auto* const fault = std::get_if<Fault>(&event.payload)) {
            timer_.on_fault(*fault, now, true);
        } else {
            done_ = true;
        }
    }

    [[nodiscard]] bool is_done() const override { return done_; }
    [[nodiscard]] Duration idle_time(Time now) const override { return timer_.time_left(now); }

private:
    const Store* store_;
    const StudyRecord* study_;
    Backend* backend_;
    RequestTimer timer_;
    bool done_;
};

/// Downloads the logs of finished runs again, and rescores the runs whose logs have grown.
class LateLogSync : public StateMachine {
public:
    LateLogSync(Store& store, const StudyRecord& study, const Spec& spec, Backend& backend)
        : store_(&store), study_(&study), spec_(&spec), backend_(&backend),
          logs_(logs_folder(study, store.path())), trials_(store.trials(study.id)) {
        for (Trial& trial : trials_) {
            for (Run& run : trial.runs) {
                if (can_rescore(run) && run.state != RunState::pruned &&
                    run.backend_state != log_synced_marker) {
                    waiting_.push_back({&trial, &run, RequestTimer(run.job)});
                }
            }
        }
        std::ranges::sort(waiting_, {}, [](const Fetch& one) { return one.run->finished; });
        if (!waiting_.empty()) {
            log_progress(fmt::format("reading {} log{} again, to look for lines that arrived late",
                                     waiting_.size(), waiting_.size() == 1 ? "" : "s"));
        }
    }

    ~LateLogSync() override {
        for (const auto& [name, fetch] : active_) {
            discard(fetch);
        }
    }

    void advance(Time now) override {
        for (; !waiting_.empty() && active_.size() < max_parallel_fetches; waiting_.pop_front()) {
            active_.emplace(waiting_.front().run->job, waiting_.front());
        }
        for (auto& [name, fetch] : active_) {
            if (fetch.timer.take_if_due(now)) {
                request_logs(fetch);
            }
        }
    }

    void handle_event(const Event& event, Time now) override {
        if (const auto found = active_.find(event.job);
            found != active_.end() && apply_event(event, found->second, now)) {
            active_.erase(found);
        }
    }

    [[nodiscard]] bool is_done() const override { return waiting_.empty() && active_.empty(); }

    [[nodiscard]] Duration idle_time(Time now) const override {
        Duration idle = Duration::max();
        for (const auto& [name, fetch] : active_) {
            idle = std::min(idle, fetch.timer.time_left(now));
        }
        return idle;
    }

    [[nodiscard]] bool changed_a_result() const { return changed_; }

private:
    struct Fetch {
        Trial* trial;
        Run* run;
        RequestTimer timer;
        /// The saved file of each stream. The new download goes to its `partial_path`.
        std::map<std::string, fs::path> saved = {}; // NOLINT(readability-redundant-member-init)
    };

    static fs::path partial_path(const fs::path& saved) { return saved.string() + ".part"; }

    static void discard(const Fetch& fetch) {
        for (const auto& [stream, saved] : fetch.saved) {
            std::error_code ignored;
            fs::remove(partial_path(saved), ignored);
        }
    }

    void request_logs(Fetch& fetch) {
        const Run& run = *fetch.run;
        Cursors cursors;
        for (const std::string& stream :
             logs_.streams(*spec_->platform, study_->base, fetch.trial->number, run)) {
            fetch.saved[stream] = logs_.path(fetch.trial->number, run, stream);
            fs::remove(partial_path(fetch.saved[stream])); // It may be a link to another file.
            const File emptied(partial_path(fetch.saved[stream]), O_WRONLY | O_CREAT | O_EXCL,
                               File::owner_only);
            cursors[stream] = "";
        }
        backend_->collect({run.job, run.job_id, fetch.trial->number}, cursors);
    }

    /// Returns true if the run is finished.
    bool apply_event(const Event& event, Fetch& fetch, Time now) {
        if (const auto* const piece = std::get_if<LogBytes>(&event.payload)) {
            File(partial_path(fetch.saved.at(piece->stream)),
                 O_WRONLY | (piece->restarted ? O_TRUNC : O_APPEND))
                .write(piece->bytes);
            return false;
        }
        const auto* const fault = std::get_if<Fault>(&event.payload);
        if (fault != nullptr && fault->kind != Fault::Kind::rejected) {
            fetch.timer.on_fault(*fault, now, false);
            return false;
        }
        if (fault != nullptr) {
            const Caveat caveat{Caveat::Kind::log_incomplete,
                                "its log could not be read again for lines that came late: " +
                                    fault->message};
            fetch.run->outcome.caveats.push_back(caveat);
            fetch.run->caveats.push_back(caveat);
            log_warning(fmt::format("trial {}: {}", fetch.trial->number, caveat.message));
        } else {
            keep_longer_logs(fetch);
        }
        discard(fetch);
        finish_run(fetch);
        return true;
    }

    /// A service may drop old lines, so a download replaces the saved log only if it is longer.
    void keep_longer_logs(const Fetch& fetch) {
        for (const auto& [stream, saved] : fetch.saved) {
            std::error_code missing;
            if (const File download(partial_path(saved), O_RDONLY);
                download.size() > fs::file_size(saved, missing)) {
                download.sync();
                fetch.run->backend_state = log_grew_marker;
                store_->save_trials(study_->id, {fetch.trial});
                fs::rename(partial_path(saved), saved);
                File(saved.parent_path(), O_RDONLY).sync();
            }
        }
    }

    /// A copy of the database may share the logs, and may have saved the late lines already.
    static bool has_grown(const Fetch& fetch) {
        const std::string& state = fetch.run->backend_state;
        if (!state.starts_with('{')) {
            return state == log_grew_marker;
        }
        const Json scored = Json::parse(state);
        return std::ranges::any_of(fetch.saved, [&](const auto& entry) {
            const auto& [stream, saved] = entry;
            return fs::exists(saved) &&
                   std::cmp_greater(fs::file_size(saved), scored[stream].integer().value_or(0));
        });
    }

    void finish_run(const Fetch& fetch) {
        Trial& trial = *fetch.trial;
        Run& run = *fetch.run;
        const std::string before = format_run_value(run);
        const bool grew = has_grown(fetch);
        run.backend_state = log_synced_marker;
        if (!grew) {
            store_->save_trials(study_->id, {&trial});
        } else if (rescore_run(*store_, *study_, *spec_, trial, run)) {
            changed_ = true;
            log_warning(fmt::format(
                "trial {}: lines reached its log after the grace period, so its result is "
                "corrected: {} (it was {}); a longer {}.grace would have waited for them",
                trial.number, format_run_value(run), before, spec_->traits.section));
        }
    }

    Store* store_;
    const StudyRecord* study_;
    const Spec* spec_;
    Backend* backend_;
    SavedLogs logs_;
    std::vector<Trial> trials_;
    std::deque<Fetch> waiting_;
    std::map<std::string, Fetch> active_;
    bool changed_ = false;
};

} // namespace

void start_duplicate_scan(const Store& store, const StudyRecord& study, Backend& backend) {
    if (backend.logs_can_lag()) {
        backend.cancel_duplicates(settled_jobs(store, study));
    }
}

bool cancel_duplicates(const Store& store, const StudyRecord& study, Backend& backend,
                       const TimeSource& now, const InterruptCheck& interrupted) {
    DuplicateScan scan(store, study, backend);
    return run_until_interrupted(scan, backend, now, interrupted);
}

SyncResult sync_late_logs(Store& store, const StudyRecord& study, const Spec& spec,
                          Backend& backend, const TimeSource& now,
                          const InterruptCheck& interrupted) {
    if (!backend.logs_can_lag()) {
        return SyncResult::unchanged;
    }
    LateLogSync sync(store, study, spec, backend);
    // Another duplicate job may have appeared while the logs were downloaded.
    if (!run_until_interrupted(sync, backend, now, interrupted) ||
        !cancel_duplicates(store, study, backend, now, interrupted)) {
        return SyncResult::interrupted;
    }
    return sync.changed_a_result() ? SyncResult::changed : SyncResult::unchanged;
}

} // namespace ztune
