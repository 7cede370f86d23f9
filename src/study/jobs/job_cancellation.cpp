#include "study/jobs/job_cancellation.hpp"

#include "io/log.hpp"
#include "study/retry_policy.hpp"
#include "study/setup/setup.hpp"
#include "util/files.hpp"

#include <fcntl.h>

namespace ztune {
namespace {

bool holds_no_resources(const JobStatus& status) {
    const FailureReason reason = status.failure.value_or(Failure{}).reason;
    return status.phase == JobStatus::Phase::ended && status.blocking_helpers.empty() &&
           (reason == FailureReason::exit_code || reason == FailureReason::oom) &&
           std::ranges::none_of(status.streams, &LogStream::unfinished);
}

void create_marker(const fs::path& path) {
    try {
        File::try_open(path, O_WRONLY | O_CREAT | O_EXCL);
    } catch (const std::runtime_error& error) {
        log_verbose(error.what()); // The run will count as lost instead of cancelled.
    }
}

/// Sends one request for each job, and repeats it until it is answered.
class JobCanceller : public StateMachine {
public:
    enum class Kind : std::uint8_t { watch, cancel, remove };

    explicit JobCanceller(Backend& backend) : backend_(&backend) {}

    /// A watched job is cancelled unless it turns out to hold no resources. The file `marker`, if
    /// one is named, is created before the job is cancelled.
    void add(const JobRef& job, Kind kind, fs::path marker = {}) {
        pending_.emplace(job.name, Request{job, kind, std::move(marker), RequestTimer(job.name)});
    }

    void advance(Time now) override {
        for (auto& [name, request] : pending_) {
            if (request.timer.take_if_due(now)) {
                send(request);
            }
        }
    }

    void handle_event(const Event& event, Time now) override {
        const auto* const fault = std::get_if<Fault>(&event.payload);
        if (event.job.empty() && fault != nullptr) {
            retry_.next_delay(*fault, now, true);
        } else if (event.job.empty()) {
            retry_.reset();
        } else if (const auto found = pending_.find(event.job);
                   found != pending_.end() && apply_event(event, found->second, now)) {
            pending_.erase(found);
        }
    }

    [[nodiscard]] bool is_done() const override { return pending_.empty(); }

    [[nodiscard]] Duration idle_time(Time now) const override {
        Duration idle = Duration::max();
        for (const auto& [name, request] : pending_) {
            idle = std::min(idle, request.timer.time_left(now));
        }
        return idle;
    }

    /// Throws `BackendDown` if a request had to be given up.
    [[nodiscard]] CancelResult result() const {
        if (!error_.empty()) {
            throw BackendDown(error_);
        }
        CancelResult result = answered_;
        for (const auto& [name, request] : pending_) {
            result.remaining.push_back(name);
        }
        return result;
    }

private:
    struct Request {
        JobRef job;
        Kind kind;
        fs::path marker;
        RequestTimer timer;
    };

    void send(const Request& request) {
        if (request.kind == Kind::watch) {
            backend_->watch(request.job, {});
        } else if (request.kind == Kind::remove) {
            backend_->remove(request.job);
        } else {
            if (!request.marker.empty()) {
                create_marker(request.marker);
            }
            backend_->cancel(request.job);
        }
    }

    /// Returns true if nothing more is to be done for the job.
    bool apply_event(const Event& event, Request& request, Time now) {
        const auto* const fault = std::get_if<Fault>(&event.payload);
        if (request.kind == Kind::watch) {
            const auto* const status = std::get_if<JobStatus>(&event.payload);
            if (status != nullptr || fault != nullptr) {
                request.kind = Kind::cancel;
                request.timer.make_due();
            }
            return status != nullptr && holds_no_resources(*status);
        }
        if (const auto* const done = std::get_if<Done>(&event.payload)) {
            (done->job_remains ? answered_.remaining : answered_.ended).push_back(event.job);
            return true;
        }
        try {
            if (fault != nullptr) {
                request.timer.on_fault(*fault, now, true);
            }
        } catch (const BackendDown& error) {
            error_ = error.what();
            return true;
        }
        return false;
    }

    Backend* backend_;
    std::map<std::string, Request> pending_;
    /// For faults that concern the back end and not one job.
    RetryPolicy retry_{"requests"};
    CancelResult answered_;
    /// Why a job could not be stopped.
    std::string error_;
};

} // namespace

CancelResult remove_jobs(Backend& backend, const std::vector<JobRef>& jobs, const TimeSource& now,
                         const InterruptCheck& interrupted) {
    JobCanceller canceller(backend);
    for (const JobRef& job : jobs) {
        canceller.add(job, JobCanceller::Kind::remove);
    }
    run_until_interrupted(canceller, backend, now, interrupted);
    return canceller.result();
}

CancelResult cancel_without_saving(const Store& store, const StudyRecord& study, Backend& backend,
                                   const TimeSource& now, const InterruptCheck& interrupted) {
    JobCanceller canceller(backend);
    const fs::path logs = logs_folder(study, store.path());
    for (const Trial& trial : store.trials(study.id)) {
        for (const Run& run : trial.runs) {
            const JobRef job{run.job, run.job_id, trial.number, run.backend_state};
            if (run.cleanup_state == CleanupState::live && run.ended()) {
                canceller.add(job, JobCanceller::Kind::cancel);
            } else if (run.cleanup_state == CleanupState::live) {
                canceller.add(
                    job, job.id.empty() ? JobCanceller::Kind::cancel : JobCanceller::Kind::watch,
                    cancel_marker_path(logs, run));
            }
        }
    }
    run_until_interrupted(canceller, backend, now, interrupted);
    return canceller.result();
}

fs::path cancel_marker_path(const fs::path& logs, const Run& run) {
    return logs / (run.job + ".cancelled");
}

} // namespace ztune
