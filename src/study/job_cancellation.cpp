#include "study/job_cancellation.hpp"

#include "io/log.hpp"
#include "study/retry_policy.hpp"
#include "study/setup.hpp"
#include "util/files.hpp"

#include <fcntl.h>

namespace ztune {
namespace {

using namespace std::chrono_literals;

constexpr Duration cancel_poll_interval = 100ms;

bool holds_no_resources(const JobStatus& status) {
    const FailureReason reason = status.failure.value_or(Failure{}).reason;
    return status.phase == JobStatus::Phase::ended && status.blocking_helpers.empty() &&
           (reason == FailureReason::exit_code || reason == FailureReason::oom) &&
           std::ranges::none_of(status.streams, &LogStream::unfinished);
}

/// Repeats one request for each job until it is answered.
class JobCanceller {
public:
    enum class Kind : std::uint8_t { watch, cancel, remove };

    JobCanceller(Backend& backend, std::function<Time()> now)
        : backend_(&backend), now_(std::move(now)) {}

    /// A job that is watched is cancelled unless it turns out to hold nothing. `before_cancel` is
    /// called first.
    void add(const JobRef& job, Kind kind, std::function<void()> before_cancel = {}) {
        pending_.emplace(
            job.name, Request{job, kind, std::move(before_cancel), RetryPolicy(job.name), Time()});
    }

    CancelResult run(const std::function<bool()>& leave) {
        while (!pending_.empty() && !leave()) {
            for (auto& [name, request] : pending_) {
                if (now_() >= request.due) {
                    send(request);
                }
            }
            for (const Event& event : backend_->wait(cancel_poll_interval)) {
                handle(event);
            }
        }
        if (!error_.empty()) {
            throw BackendDown(error_);
        }
        for (const auto& [name, request] : pending_) {
            result_.remaining.push_back(name);
        }
        return result_;
    }

private:
    struct Request {
        JobRef job;
        Kind kind;
        std::function<void()> before_cancel;
        RetryPolicy retry;
        Time due;
    };

    void send(Request& request) {
        request.due = Time::max();
        if (request.kind == Kind::watch) {
            backend_->watch(request.job, {});
        } else if (request.kind == Kind::remove) {
            backend_->remove(request.job);
        } else {
            if (request.before_cancel) {
                request.before_cancel();
            }
            backend_->cancel(request.job);
        }
    }

    void handle(const Event& event) {
        const auto* const fault = std::get_if<Fault>(&event.payload);
        if (event.job.empty() && fault != nullptr) {
            retry_.next_delay(*fault, now_(), true);
        } else if (event.job.empty()) {
            retry_.reset();
        } else if (const auto found = pending_.find(event.job);
                   found != pending_.end() && apply_event(event, found->second)) {
            pending_.erase(found);
        }
    }

    bool apply_event(const Event& event, Request& request) {
        const auto* const fault = std::get_if<Fault>(&event.payload);
        if (request.kind == Kind::watch) {
            const auto* const status = std::get_if<JobStatus>(&event.payload);
            if (status != nullptr || fault != nullptr) {
                request.kind = Kind::cancel;
                request.due = Time();
            }
            return status != nullptr && holds_no_resources(*status);
        }
        if (const auto* const done = std::get_if<Done>(&event.payload)) {
            (done->job_remains ? result_.remaining : result_.ended).push_back(event.job);
            return true;
        }
        try {
            if (fault != nullptr) {
                request.due = now_() + request.retry.next_delay(*fault, now_(), true);
            }
        } catch (const BackendDown& error) {
            error_ = error.what();
            return true;
        }
        return false;
    }

    Backend* backend_;
    std::function<Time()> now_;
    std::map<std::string, Request> pending_;
    RetryPolicy retry_{"requests"};
    CancelResult result_;
    /// Why a job could not be ended.
    std::string error_;
};

void create_marker(const fs::path& path) {
    try {
        File::try_open(path, O_WRONLY | O_CREAT | O_EXCL);
    } catch (const std::runtime_error& error) {
        log_verbose(error.what()); // The run will count as lost, and not as cancelled.
    }
}

} // namespace

CancelResult remove_jobs(Backend& backend, const std::vector<JobRef>& jobs,
                         const std::function<Time()>& now, const std::function<bool()>& leave) {
    JobCanceller requests(backend, now);
    for (const JobRef& job : jobs) {
        requests.add(job, JobCanceller::Kind::remove);
    }
    return requests.run(leave);
}

CancelResult cancel_without_saving(const Store& store, const StudyRecord& study, Backend& backend,
                                   const std::function<bool()>& leave) {
    JobCanceller requests(backend, current_time);
    const fs::path logs = logs_folder(study, store.path());
    for (const Trial& trial : store.trials(study.id)) {
        for (const Run& run : trial.runs) {
            const JobRef job{run.job, run.job_id, trial.number, run.backend_state};
            if (run.cleanup_state == CleanupState::live && run.ended()) {
                requests.add(job, JobCanceller::Kind::cancel);
            } else if (run.cleanup_state == CleanupState::live) {
                requests.add(
                    job, job.id.empty() ? JobCanceller::Kind::cancel : JobCanceller::Kind::watch,
                    [mark = cancel_marker_path(logs, run)] { create_marker(mark); });
            }
        }
    }
    return requests.run(leave);
}

fs::path cancel_marker_path(const fs::path& logs, const Run& run) {
    return logs / (run.job + ".cancelled");
}

} // namespace ztune
