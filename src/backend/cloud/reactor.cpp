#include "backend/cloud/reactor.hpp"

namespace ztune::cloud {

/// A task's place among those that are due. It leaves nothing behind if the task is dropped.
class Reactor::Wait : public std::suspend_always {
public:
    explicit Wait(Reactor& reactor) : reactor_(&reactor), id_(++reactor.waits_) {}
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;
    Wait(Wait&&) = delete;
    Wait& operator=(Wait&&) = delete;
    ~Wait() {
        reactor_->due_.erase({time_, id_});
        if (sending_) {
            reactor_->http_.abandon(id_);
        }
    }

    void until(Clock::time_point time) { time_ = time; }
    void send(HttpRequest request, HttpResponse& response) {
        sending_ = true;
        const auto done = [this, &response](const HttpResponse& answer) {
            response = answer;
            sending_ = false;
            time_ = Clock::now();
            reactor_->due_[{time_, id_}] = task_;
        };
        reactor_->http_.start(std::move(request), done, id_);
    }

    void await_suspend(std::coroutine_handle<> task) {
        task_ = task;
        if (!sending_) {
            reactor_->due_[{time_, id_}] = task;
        }
    }

private:
    Reactor* reactor_;
    std::uint64_t id_;
    Clock::time_point time_;
    bool sending_ = false;
    std::coroutine_handle<> task_;
};

Task<> Reactor::sleep(Duration pause) {
    return sleep_until(Clock::now() + real(pause));
}

Task<> Reactor::sleep_until(Clock::time_point time) {
    Wait wait(*this);
    wait.until(time);
    co_await wait;
}

Task<HttpResponse> Reactor::send(HttpRequest request) {
    HttpResponse response;
    Wait wait(*this);
    wait.send(std::move(request), response);
    co_await wait;
    co_return response;
}

void Reactor::poll(Duration longest) {
    if (!due_.empty()) {
        longest = std::min(longest,
                           std::chrono::ceil<Duration>(due_.begin()->first.first - Clock::now()));
    }
    http_.poll(longest);
    const auto now = Clock::now();
    const std::uint64_t last = waits_;
    while (!due_.empty() && due_.begin()->first.first <= now &&
           due_.begin()->first.second <= last) {
        due_.extract(due_.begin()).mapped().resume();
    }
}

} // namespace ztune::cloud
