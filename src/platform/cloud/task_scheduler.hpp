#pragma once

#include "io/http.hpp"
#include "platform/cloud/task.hpp"

#include <map>

namespace ztune::cloud {

/// Resumes tasks when their answers come or their pauses end. It must outlive them.
class TaskScheduler {
public:
    /// The service's pauses and rates count as `speed` times faster.
    explicit TaskScheduler(double speed) : speed_(speed) {}

    /// In the service's time.
    Task<> sleep(Duration pause);
    Task<> sleep_until(Clock::time_point time);
    Task<HttpResponse> send(HttpRequest request);

    /// Resumes all that is due, after waiting at most `longest` for something to be, or a signal.
    void poll(Duration max_wait);
    template <typename T> T run(Task<T> task) {
        for (task.start(); task.is_running();) {
            poll(std::chrono::seconds(1));
        }
        return task.await_resume();
    }

    /// How long a span of the service's time really takes.
    [[nodiscard]] Duration real_duration(Duration span) const {
        return std::chrono::duration_cast<Duration>(span / speed_);
    }

private:
    class Awaiter;

    double speed_;
    HttpClient http_{ConnectionOptions{}};
    std::uint64_t last_id_ = 0;
    std::map<std::pair<Clock::time_point, std::uint64_t>, std::coroutine_handle<>> timers_;
};

} // namespace ztune::cloud
