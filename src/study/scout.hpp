#pragma once

#include "search/suggest.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace ztune {

/// Works out the next point on a thread of its own, so that a slow sampler holds up nothing.
class Scout {
public:
    enum class Mode : std::uint8_t {
        in_place,  ///< with no thread, for a simulation
        on_demand, ///< each point follows from all the results before it
        ahead,     ///< it keeps a point ready, which is taken if a newer one is slow to come
    };

    /// No point means that the space is used up.
    struct Answer {
        std::optional<Point> point;
    };

    /// A point for a trial beyond the first `trials` is only worked out on demand.
    Scout(Searcher searcher, Mode mode, std::size_t trials);
    Scout(const Scout&) = delete;
    Scout& operator=(const Scout&) = delete;
    Scout(Scout&&) = delete;
    Scout& operator=(Scout&&) = delete;
    ~Scout();

    /// As `Searcher::set`.
    void tell(std::size_t number, Observation seen);
    /// The next trial's point, if it is ready. Otherwise `wake_up` is called when it is.
    std::optional<Answer> take(Time now);
    /// When `take` would settle for a point that is ready.
    [[nodiscard]] std::optional<Time> due() const { return due_; }

private:
    /// What the sampler knew.
    struct Knowledge {
        std::size_t trials = 0;
        std::uint64_t changes = 0;

        bool operator==(const Knowledge&) const = default;
    };

    void work();

    Searcher searcher_;
    Mode mode_;
    std::size_t trials_;
    std::optional<Time> due_;
    std::thread thread_;

    /// Guards all that follows.
    std::mutex mutex_;
    std::condition_variable signal_;
    std::vector<std::pair<std::size_t, Observation>> news_;
    Knowledge known_;
    std::optional<Knowledge> answered_;
    Answer answer_;
    std::exception_ptr error_;
    bool wanted_ = false;
    bool ending_ = false;
};

} // namespace ztune
