#include "study/late_log_sync.hpp"

#include "io/log.hpp"
#include "study/rescore.hpp"
#include "study/retry_policy.hpp"
#include "study/saved_logs.hpp"
#include "study/setup.hpp"
#include "util/non_copyable.hpp"

#include <fcntl.h>

#include <deque>

namespace ztune {
namespace {

using namespace std::chrono_literals;

// The witness of a run that is over. Its files are replaced before its result is.
constexpr std::string_view log_grew_marker = "its log grew";
constexpr std::string_view log_synced_marker = "reviewed";

constexpr std::size_t max_parallel_fetches = 8;
constexpr Duration sync_poll_interval = 100ms;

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

class LateLogSync : NonCopyable {
public:
    LateLogSync(Store& store, const StudyRecord& study, const Spec& spec, Backend& backend)
        : store_(&store), study_(&study), spec_(&spec), backend_(&backend),
          logs_(logs_folder(study, store.path())), trials_(store.trials(study.id)) {
        for (Trial& trial : trials_) {
            for (Run& run : trial.runs) {
                if (can_rescore(run) && run.state != RunState::pruned &&
                    run.backend_state != log_synced_marker) {
                    waiting_.push_back({&trial, &run, RetryPolicy(run.job), Time()});
                }
            }
        }
        std::ranges::sort(waiting_, {}, [](const Fetch& one) { return one.run->finished; });
    }

    SyncResult run_all(const std::function<bool()>& leave) {
        if (!waiting_.empty()) {
            log_progress(fmt::format("reading {} log{} once more, for lines that came late",
                                     waiting_.size(), waiting_.size() == 1 ? "" : "s"));
        }
        while (!waiting_.empty() || !active_.empty()) {
            if (leave()) {
                return SyncResult::interrupted;
            }
            for (; !waiting_.empty() && active_.size() < max_parallel_fetches;
                 waiting_.pop_front()) {
                active_.emplace(waiting_.front().run->job, waiting_.front());
            }
            for (auto& [name, reading] : active_) {
                if (current_time() >= reading.due) {
                    request_logs(reading);
                }
            }
            for (const Event& event : backend_->wait(sync_poll_interval)) {
                if (const auto found = active_.find(event.job);
                    found != active_.end() && apply_event(event, found->second)) {
                    active_.erase(found);
                }
            }
        }
        return changed_ ? SyncResult::changed : SyncResult::unchanged;
    }

    ~LateLogSync() {
        for (const auto& [name, reading] : active_) {
            discard(reading);
        }
    }

private:
    struct Fetch {
        Trial* trial;
        Run* run;
        RetryPolicy retry;
        Time due;
        /// By stream. Each is read again into a file beside it.
        std::map<std::string, fs::path> saved = {}; // NOLINT(readability-redundant-member-init)
    };

    static fs::path partial_path(const fs::path& saved) { return saved.string() + ".part"; }

    static void discard(const Fetch& reading) {
        for (const auto& [stream, saved] : reading.saved) {
            std::error_code ignored;
            fs::remove(partial_path(saved), ignored);
        }
    }

    void request_logs(Fetch& reading) {
        const Run& run = *reading.run;
        Cursors cursors;
        for (const std::string& stream :
             logs_.streams(*spec_->platform, study_->base, reading.trial->number, run)) {
            reading.saved[stream] = logs_.path(reading.trial->number, run, stream);
            fs::remove(partial_path(reading.saved[stream])); // It may be a link to another file.
            const File emptied(partial_path(reading.saved[stream]), O_WRONLY | O_CREAT | O_EXCL,
                               File::owner_only);
            cursors[stream] = "";
        }
        reading.due = Time::max();
        backend_->collect({run.job, run.job_id, reading.trial->number}, cursors);
    }

    bool apply_event(const Event& event, Fetch& reading) {
        if (const auto* const piece = std::get_if<LogBytes>(&event.payload)) {
            File(partial_path(reading.saved.at(piece->stream)),
                 O_WRONLY | (piece->restarted ? O_TRUNC : O_APPEND))
                .write(piece->bytes);
            return false;
        }
        const auto* const fault = std::get_if<Fault>(&event.payload);
        if (fault != nullptr && fault->kind != Fault::Kind::rejected) {
            reading.due = current_time() + reading.retry.next_delay(*fault, current_time(), false);
            return false;
        }
        if (fault != nullptr) {
            const Caveat caveat{Caveat::Kind::log_incomplete,
                                "its log could not be read again for lines that came late: " +
                                    fault->message};
            reading.run->outcome.caveats.push_back(caveat);
            reading.run->caveats.push_back(caveat);
            log_warning(fmt::format("trial {}: {}", reading.trial->number, caveat.message));
        } else {
            keep_longer_logs(reading);
        }
        discard(reading);
        finish_run(*reading.trial, *reading.run);
        return true;
    }

    /// A service drops old lines, so a log that is shorter now is not the better one.
    void keep_longer_logs(const Fetch& reading) {
        for (const auto& [stream, saved] : reading.saved) {
            std::error_code missing;
            if (const File again(partial_path(saved), O_RDONLY);
                again.size() > fs::file_size(saved, missing)) {
                again.sync();
                reading.run->backend_state = log_grew_marker;
                store_->save_trials(study_->id, {reading.trial});
                fs::rename(partial_path(saved), saved);
                File(saved.parent_path(), O_RDONLY).sync();
            }
        }
    }

    void finish_run(Trial& trial, Run& run) {
        const std::string before = format_run_value(run);
        if (std::exchange(run.backend_state, log_synced_marker) != log_grew_marker) {
            store_->save_trials(study_->id, {&trial});
        } else if (rescore_run(*store_, *study_, *spec_, trial, run)) {
            changed_ = true;
            log_warning(fmt::format(
                "trial {}: lines reached its log after the grace, so its result is corrected: {} "
                "(it was {}); a longer {}.grace would have waited for them",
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
                       const std::function<bool()>& leave) {
    RetryPolicy patience(study.id);
    for (Time due; backend.logs_can_lag();) {
        if (leave()) {
            return false;
        }
        if (current_time() >= due && !backend.cancel_duplicates(settled_jobs(store, study))) {
            break;
        }
        due = current_time() >= due ? Time::max() : due;
        for (const Event& event : backend.wait(sync_poll_interval)) {
            const auto* const fault = std::get_if<Fault>(&event.payload);
            if (event.job == Backend::cancel_duplicates_job && fault == nullptr) {
                return true;
            }
            if (event.job == Backend::cancel_duplicates_job) {
                due = current_time() + patience.next_delay(*fault, current_time(), true);
            }
        }
    }
    return true;
}

SyncResult sync_late_logs(Store& store, const StudyRecord& study, const Spec& spec,
                          Backend& backend, const std::function<bool()>& leave) {
    if (!backend.logs_can_lag()) {
        return SyncResult::unchanged;
    }
    const SyncResult result = LateLogSync(store, study, spec, backend).run_all(leave);
    // One more surplus job may be listed by now.
    return result == SyncResult::interrupted || cancel_duplicates(store, study, backend, leave)
               ? result
               : SyncResult::interrupted;
}

} // namespace ztune
