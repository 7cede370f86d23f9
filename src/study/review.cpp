#include "study/review.hpp"

#include "study/patience.hpp"
#include "study/rescore.hpp"
#include "study/saved_logs.hpp"
#include "study/setup.hpp"
#include "util/log.hpp"

#include <fcntl.h>

#include <deque>

namespace ztune {
namespace {

using namespace std::chrono_literals;

// The witness of a run that is over. Its files are replaced before its result is.
constexpr std::string_view log_grew = "its log grew";
constexpr std::string_view reviewed = "reviewed";

constexpr std::size_t most_at_once = 8;
constexpr Duration longest_wait = 100ms;

std::vector<JobRef> jobs_that_are_over(const Store& store, const StudyRecord& study) {
    std::vector<JobRef> jobs;
    for (const Trial& trial : store.trials(study.id)) {
        for (const Run& run : trial.runs) {
            if (run.remains != Remains::foreign && (run.cleaned() || !run.job_id.empty())) {
                jobs.push_back({run.job, run.job_id, trial.number});
            }
        }
    }
    return jobs;
}

std::string result_of(const Run& run) {
    return run.value ? fmt::format("{}", *run.value) : "no value";
}

class Review {
public:
    Review(Store& store, const StudyRecord& study, const Spec& spec, Backend& backend)
        : store_(&store), study_(&study), spec_(&spec), backend_(&backend),
          logs_(logs_folder(study, store.path())), trials_(store.trials(study.id)) {
        for (Trial& trial : trials_) {
            for (Run& run : trial.runs) {
                if (can_be_read(run) && run.state != State::pruned && run.witness != reviewed) {
                    waiting_.push_back({&trial, &run, Patience(run.job), Time()});
                }
            }
        }
        std::ranges::sort(waiting_, {}, [](const Reading& one) { return one.run->finished; });
    }

    Reviewed carry_out(const std::function<bool()>& leave) {
        if (!waiting_.empty()) {
            log_progress(fmt::format("reading {} log{} once more, for lines that came late",
                                     waiting_.size(), waiting_.size() == 1 ? "" : "s"));
        }
        while (!waiting_.empty() || !under_way_.empty()) {
            if (leave()) {
                return Reviewed::left;
            }
            for (; !waiting_.empty() && under_way_.size() < most_at_once; waiting_.pop_front()) {
                under_way_.emplace(waiting_.front().run->job, waiting_.front());
            }
            for (auto& [name, reading] : under_way_) {
                if (current_time() >= reading.due) {
                    ask(reading);
                }
            }
            for (const Event& event : backend_->wait(longest_wait)) {
                if (const auto found = under_way_.find(event.job);
                    found != under_way_.end() && is_done_by(event, found->second)) {
                    under_way_.erase(found);
                }
            }
        }
        return changed_ ? Reviewed::changed : Reviewed::unchanged;
    }

    ~Review() {
        for (const auto& [name, reading] : under_way_) {
            discard(reading);
        }
    }
    Review(const Review&) = delete;
    Review& operator=(const Review&) = delete;
    Review(Review&&) = delete;
    Review& operator=(Review&&) = delete;

private:
    struct Reading {
        Trial* trial;
        Run* run;
        Patience patience;
        Time due;
        /// By stream. Each is read again into a file beside it.
        std::map<std::string, fs::path> saved = {}; // NOLINT(readability-redundant-member-init)
    };

    static fs::path beside(const fs::path& saved) { return saved.string() + ".part"; }

    static void discard(const Reading& reading) {
        for (const auto& [stream, saved] : reading.saved) {
            std::error_code ignored;
            fs::remove(beside(saved), ignored);
        }
    }

    void ask(Reading& reading) {
        const Run& run = *reading.run;
        Cursors cursors;
        for (const std::string& stream : logs_.streams(study_->base, reading.trial->number, run)) {
            reading.saved[stream] = logs_.path(reading.trial->number, run, stream);
            fs::remove(beside(reading.saved[stream])); // It may be a link to another file.
            const File emptied(beside(reading.saved[stream]), O_WRONLY | O_CREAT | O_EXCL,
                               File::owner_only);
            cursors[stream] = "";
        }
        reading.due = Time::max();
        backend_->collect({run.job, run.job_id, reading.trial->number}, cursors);
    }

    bool is_done_by(const Event& event, Reading& reading) {
        if (const auto* const piece = std::get_if<LogBytes>(&event.what)) {
            File(beside(reading.saved.at(piece->stream)),
                 O_WRONLY | (piece->anew ? O_TRUNC : O_APPEND))
                .write(piece->bytes);
            return false;
        }
        const auto* const fault = std::get_if<Fault>(&event.what);
        if (fault != nullptr && fault->kind != Fault::Kind::rejected) {
            reading.due = current_time() + reading.patience.after(*fault, current_time(), false);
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
            keep_what_grew(reading);
        }
        discard(reading);
        conclude(*reading.trial, *reading.run);
        return true;
    }

    /// A service drops old lines, so a log that is shorter now is not the better one.
    void keep_what_grew(const Reading& reading) {
        for (const auto& [stream, saved] : reading.saved) {
            std::error_code missing;
            if (const File again(beside(saved), O_RDONLY);
                again.size() > fs::file_size(saved, missing)) {
                again.sync();
                reading.run->witness = log_grew;
                store_->save_trials(study_->id, {reading.trial});
                fs::rename(beside(saved), saved);
                File(saved.parent_path(), O_RDONLY).sync();
            }
        }
    }

    void conclude(Trial& trial, Run& run) {
        const std::string before = result_of(run);
        if (std::exchange(run.witness, reviewed) != log_grew) {
            store_->save_trials(study_->id, {&trial});
        } else if (rescore_run(*store_, *study_, *spec_, trial, run)) {
            changed_ = true;
            log_warning(fmt::format(
                "trial {}: lines reached its log after the grace, so its result is corrected: {} "
                "(it was {}); a longer {}.grace would have waited for them",
                trial.number, result_of(run), before, std::get<CloudSettings>(spec_->job).key()));
        }
    }

    Store* store_;
    const StudyRecord* study_;
    const Spec* spec_;
    Backend* backend_;
    SavedLogs logs_;
    std::vector<Trial> trials_;
    std::deque<Reading> waiting_;
    std::map<std::string, Reading> under_way_;
    bool changed_ = false;
};

} // namespace

void begin_sweeping(const Store& store, const StudyRecord& study, Backend& backend) {
    if (backend.logs_can_lag()) {
        backend.sweep(jobs_that_are_over(store, study));
    }
}

bool sweep(const Store& store, const StudyRecord& study, Backend& backend,
           const std::function<bool()>& leave) {
    Patience patience(study.id);
    for (Time due; backend.logs_can_lag();) {
        if (leave()) {
            return false;
        }
        if (current_time() >= due && !backend.sweep(jobs_that_are_over(store, study))) {
            break;
        }
        due = current_time() >= due ? Time::max() : due;
        for (const Event& event : backend.wait(longest_wait)) {
            const auto* const fault = std::get_if<Fault>(&event.what);
            if (event.job == Backend::sweeper && fault == nullptr) {
                return true;
            }
            if (event.job == Backend::sweeper) {
                due = current_time() + patience.after(*fault, current_time(), true);
            }
        }
    }
    return true;
}

Reviewed review(Store& store, const StudyRecord& study, const Spec& spec, Backend& backend,
                const std::function<bool()>& leave) {
    if (!backend.logs_can_lag()) {
        return Reviewed::unchanged;
    }
    const Reviewed result = Review(store, study, spec, backend).carry_out(leave);
    // One more surplus job may be listed by now.
    return result == Reviewed::left || sweep(store, study, backend, leave) ? result
                                                                           : Reviewed::left;
}

} // namespace ztune
