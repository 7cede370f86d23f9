#include "platform/cloud/event_loop.hpp"

namespace ztune::cloud {

/// A task's place among those that are due. It leaves nothing behind if the task is dropped.
class EventLoop::Awaiter : public std::suspend_always {
public:
    explicit Awaiter(EventLoop& reactor) : loop_(&reactor), id_(++reactor.last_id_) {}
    ~Awaiter() {
        loop_->timers_.erase({time_, id_});
        if (sending_) {
            loop_->http_.cancel(id_);
        }
    }

    void until(Clock::time_point time) { time_ = time; }
    void send(HttpRequest request, HttpResponse& response) {
        sending_ = true;
        const auto done = [this, &response](const HttpResponse& answer) {
            response = answer;
            sending_ = false;
            time_ = Clock::now();
            loop_->timers_[{time_, id_}] = task_;
        };
        loop_->http_.start(std::move(request), done, id_);
    }

    void await_suspend(std::coroutine_handle<> task) {
        task_ = task;
        if (!sending_) {
            loop_->timers_[{time_, id_}] = task;
        }
    }

private:
    EventLoop* loop_;
    std::uint64_t id_;
    Clock::time_point time_;
    bool sending_ = false;
    std::coroutine_handle<> task_;
};

Task<> EventLoop::sleep(Duration pause) {
    return sleep_until(Clock::now() + real_duration(pause));
}

Task<> EventLoop::sleep_until(Clock::time_point time) {
    Awaiter wait(*this);
    wait.until(time);
    co_await wait;
}

Task<HttpResponse> EventLoop::send(HttpRequest request) {
    HttpResponse response;
    Awaiter wait(*this);
    wait.send(std::move(request), response);
    co_await wait;
    co_return response;
}

void EventLoop::poll(Duration longest) {
    if (!timers_.empty()) {
        longest = std::min(
            longest, std::chrono::ceil<Duration>(timers_.begin()->first.first - Clock::now()));
    }
    http_.poll(longest);
    const auto now = Clock::now();
    const std::uint64_t last = last_id_;
    while (!timers_.empty() && timers_.begin()->first.first <= now &&
           timers_.begin()->first.second <= last) {
        timers_.extract(timers_.begin()).mapped().resume();
    }
}

} // namespace ztune::cloud
