#pragma once

#include "io/http.hpp"
#include "platform/cloud/task.hpp"

#include <map>

namespace ztune::cloud {

/// Resumes coroutines when their HTTP responses arrive or their timers expire. The scheduler must
/// outlive its tasks.
class TaskScheduler {
public:
    /// Tests set `speed` above 1 to make the service's time pass faster than real time.
    explicit TaskScheduler(double speed) : speed_(speed) {}

    /// `pause` is in the service's time.
    Task<> sleep(Duration pause);
    Task<> sleep_until(Clock::time_point time);
    Task<HttpResponse> send(HttpRequest request);

    /// Resumes every task that is ready. First waits up to `max_wait` for one, or for a signal.
    void poll(Duration max_wait);
    template <typename T> T run(Task<T> task) {
        for (task.start(); task.is_running();) {
            poll(std::chrono::seconds(1));
        }
        return task.await_resume();
    }

    /// Converts a span of the service's time to real time.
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
