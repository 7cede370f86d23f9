#include "platform/cloud/task_scheduler.hpp"

namespace ztune::cloud {

/// Suspends a task until a time or a response. Destroying the task cancels the timer or request.
class TaskScheduler::Awaiter : public std::suspend_always {
public:
    explicit Awaiter(TaskScheduler& scheduler, Clock::time_point time = {})
        : scheduler_(&scheduler), id_(++scheduler.last_id_), time_(time) {}
    ~Awaiter() {
        scheduler_->timers_.erase({time_, id_});
        if (sending_) {
            scheduler_->http_.cancel(id_);
        }
    }

    void send(HttpRequest request, HttpResponse& response) {
        sending_ = true;
        const auto done = [this, &response](const HttpResponse& received) {
            response = received;
            sending_ = false;
            time_ = Clock::now();
            scheduler_->timers_[{time_, id_}] = task_;
        };
        scheduler_->http_.start(std::move(request), done, id_);
    }

    void await_suspend(std::coroutine_handle<> task) {
        task_ = task;
        if (!sending_) {
            scheduler_->timers_[{time_, id_}] = task;
        }
    }

private:
    TaskScheduler* scheduler_;
    std::uint64_t id_;
    Clock::time_point time_;
    bool sending_ = false;
    std::coroutine_handle<> task_;
};

Task<> TaskScheduler::sleep(Duration pause) {
    return sleep_until(Clock::now() + real_duration(pause));
}

Task<> TaskScheduler::sleep_until(Clock::time_point time) {
    Awaiter awaiter(*this, time); // NOLINT(misc-const-correctness): `co_await` modifies it
    co_await awaiter;
}

Task<HttpResponse> TaskScheduler::send(HttpRequest request) {
    HttpResponse response;
    Awaiter awaiter(*this);
    awaiter.send(std::move(request), response);
    co_await awaiter;
    co_return response;
}

void TaskScheduler::poll(Duration max_wait) {
    if (!timers_.empty()) {
        max_wait = std::min(
            max_wait, std::chrono::ceil<Duration>(timers_.begin()->first.first - Clock::now()));
    }
    http_.poll(max_wait);
    const auto now = Clock::now();
    const std::uint64_t last = last_id_;
    while (!timers_.empty() && timers_.begin()->first.first <= now &&
           timers_.begin()->first.second <= last) {
        timers_.extract(timers_.begin()).mapped().resume();
    }
}

} // namespace ztune::cloud
