#include "study/job_ending.hpp"

#include "study/patience.hpp"
#include "study/setup.hpp"
#include "util/files.hpp"
#include "util/log.hpp"

#include <fcntl.h>

namespace ztune {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_wait = 100ms;

bool holds_nothing(const JobStatus& status) {
    const Reason reason = status.failure.value_or(Failure{}).reason;
    return status.phase == JobStatus::Phase::ended && status.held_by.empty() &&
           (reason == Reason::exit_code || reason == Reason::oom) &&
           std::ranges::none_of(status.streams, &Stream::unfinished);
}

/// Repeats one request for each job until it is answered.
class Requests {
public:
    enum class Kind : std::uint8_t { watch, cancel, remove };

    Requests(Backend& backend, std::function<Time()> now)
        : backend_(&backend), now_(std::move(now)) {}

    /// A job that is watched is cancelled unless it turns out to hold nothing. `before_cancel` is
    /// called first.
    void add(const JobRef& job, Kind kind, std::function<void()> before_cancel = {}) {
        open_.emplace(job.name,
                      Request{job, kind, std::move(before_cancel), Patience(job.name), Time()});
    }

    EndedJobs carry_out(const std::function<bool()>& leave) {
        while (!open_.empty() && !leave()) {
            for (auto& [name, request] : open_) {
                if (now_() >= request.due) {
                    send(request);
                }
            }
            for (const Event& event : backend_->wait(longest_wait)) {
                handle(event);
            }
        }
        if (!trouble_.empty()) {
            throw BackendDown(trouble_);
        }
        for (const auto& [name, request] : open_) {
            result_.left.push_back(name);
        }
        return result_;
    }

private:
    struct Request {
        JobRef job;
        Kind kind;
        std::function<void()> before_cancel;
        Patience patience;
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
        const auto* const fault = std::get_if<Fault>(&event.what);
        if (event.job.empty() && fault != nullptr) {
            patience_.after(*fault, now_(), true);
        } else if (event.job.empty()) {
            patience_.reset();
        } else if (const auto found = open_.find(event.job);
                   found != open_.end() && is_done_by(event, found->second)) {
            open_.erase(found);
        }
    }

    bool is_done_by(const Event& event, Request& request) {
        const auto* const fault = std::get_if<Fault>(&event.what);
        if (request.kind == Kind::watch) {
            const auto* const status = std::get_if<JobStatus>(&event.what);
            if (status != nullptr || fault != nullptr) {
                request.kind = Kind::cancel;
                request.due = Time();
            }
            return status != nullptr && holds_nothing(*status);
        }
        if (const auto* const done = std::get_if<Done>(&event.what)) {
            (done->job_is_left ? result_.left : result_.ended).push_back(event.job);
            return true;
        }
        try {
            if (fault != nullptr) {
                request.due = now_() + request.patience.after(*fault, now_(), true);
            }
        } catch (const BackendDown& error) {
            trouble_ = error.what();
            return true;
        }
        return false;
    }

    Backend* backend_;
    std::function<Time()> now_;
    std::map<std::string, Request> open_;
    Patience patience_{"requests"};
    EndedJobs result_;
    /// Why a job could not be ended.
    std::string trouble_;
};

void leave_mark(const fs::path& path) {
    try {
        File::try_open(path, O_WRONLY | O_CREAT | O_EXCL);
    } catch (const std::runtime_error& error) {
        log_detail(error.what()); // The run will count as lost, and not as cancelled.
    }
}

} // namespace

EndedJobs remove_jobs(Backend& backend, const std::vector<JobRef>& jobs,
                      const std::function<Time()>& now, const std::function<bool()>& leave) {
    Requests requests(backend, now);
    for (const JobRef& job : jobs) {
        requests.add(job, Requests::Kind::remove);
    }
    return requests.carry_out(leave);
}

EndedJobs cancel_without_saving(const Store& store, const StudyRecord& study, Backend& backend,
                                const std::function<bool()>& leave) {
    Requests requests(backend, current_time);
    const fs::path logs = logs_folder(study, store.path());
    for (const Trial& trial : store.trials(study.id)) {
        for (const Run& run : trial.runs) {
            const JobRef job{run.job, run.job_id, trial.number, run.witness};
            if (run.remains == Remains::live && run.ended()) {
                requests.add(job, Requests::Kind::cancel);
            } else if (run.remains == Remains::live) {
                requests.add(job, job.id.empty() ? Requests::Kind::cancel : Requests::Kind::watch,
                             [mark = cancel_mark(logs, run)] { leave_mark(mark); });
            }
        }
    }
    return requests.carry_out(leave);
}

fs::path cancel_mark(const fs::path& logs, const Run& run) {
    return logs / (run.job + ".cancelled");
}

} // namespace ztune
