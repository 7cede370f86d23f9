#pragma once

#include "search/suggester.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace ztune {

/// Works out the next point on a thread of its own, so that a slow sampler holds up nothing.
class AsyncSampler : NonCopyable {
public:
    enum class Mode : std::uint8_t {
        synchronous, ///< with no thread, for a simulation
        on_demand,   ///< each point follows from all the results before it
        prefetch,    ///< it keeps a point ready, which is taken if a newer one is slow to come
    };

    /// No point means that the space is used up.
    struct Suggestion {
        std::optional<Point> point;
    };

    /// A point for a trial beyond the first `trials` is only worked out on demand.
    AsyncSampler(std::unique_ptr<Suggester> suggester, Mode mode, std::size_t trials);
    ~AsyncSampler();

    /// As `Sampler::set`.
    void tell(std::size_t number, Observation observation);
    /// The next trial's point, if it is ready. Otherwise `wake_up` is called when it is.
    std::optional<Suggestion> try_ask(Time now);
    /// When `take` would settle for a point that is ready.
    [[nodiscard]] std::optional<Time> due() const { return due_; }

private:
    /// What the sampler knew.
    struct HistoryVersion {
        std::size_t trials = 0;
        std::uint64_t changes = 0;

        bool operator==(const HistoryVersion&) const = default;
    };

    void worker_loop();

    std::unique_ptr<Suggester> suggester_;
    Mode mode_;
    std::size_t trials_;
    std::optional<Time> due_;
    std::thread thread_;

    /// Guards all that follows.
    std::mutex mutex_;
    std::condition_variable condition_;
    std::vector<std::pair<std::size_t, Observation>> updates_;
    HistoryVersion version_;
    std::optional<HistoryVersion> suggested_at_;
    Suggestion suggestion_;
    std::exception_ptr error_;
    bool requested_ = false;
    bool stopping_ = false;
};

} // namespace ztune
