#pragma once

#include "search/suggester.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace ztune {

/// Runs a `Suggester` on a thread of its own, so that a slow sampler never blocks the event loop.
class AsyncSampler : NonCopyable {
public:
    enum class Mode : std::uint8_t {
        synchronous, ///< uses no thread, for simulations
        on_demand,   ///< every suggestion includes all results so far
        prefetch,    ///< computes a suggestion in advance, to use if a newer one takes too long
    };

    /// An empty point means that the search space is exhausted.
    struct Suggestion {
        std::optional<Point> point;
    };

    /// Suggestions are computed in advance only for the first `trials` trials.
    AsyncSampler(std::unique_ptr<Suggester> suggester, Mode mode, std::size_t trials);
    ~AsyncSampler();

    /// See `Suggester::tell`.
    void tell(std::size_t number, Observation observation);
    /// Returns the next trial's point if it is ready. Otherwise `wake_up` is called once it is.
    std::optional<Suggestion> try_ask(Time now);
    /// Returns the time at which `try_ask` will stop waiting and use the older suggestion.
    [[nodiscard]] std::optional<Time> due() const { return due_; }

private:
    /// Identifies the history that a suggestion is based on.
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

    /// Guards all the members below.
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
