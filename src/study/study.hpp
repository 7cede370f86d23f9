#pragma once

#include "search/observation.hpp"
#include "study/flight.hpp"

#include <deque>
#include <functional>

namespace ztune {

/// Decides which trials run. It reads no clock and never waits: time and events are passed in.
class Study {
public:
    /// Told of each trial as it gets its result, with the best so far, which may be null.
    using Listener = std::function<void(const Trial& trial, const Trial* best)>;

    /// Goes on from whatever the store holds.
    Study(Workshop shop, Listener listener);
    Study(const Study&) = delete;
    Study& operator=(const Study&) = delete;
    Study(Study&&) = delete;
    Study& operator=(Study&&) = delete;
    ~Study() = default;

    /// Starts the trials that there is room for, and makes the requests that are due.
    void advance(Time now);
    void handle(const Event& event, Time now);

    /// How long `advance` can wait if no event comes.
    [[nodiscard]] Duration idle_time(Time now) const;
    /// Why the study is over; empty while it is not.
    [[nodiscard]] std::string ending() const;
    /// Whether any of its jobs was ever accepted.
    [[nodiscard]] bool has_begun() const { return shop_.accepted; }

private:
    /// Why no more trials start; empty while they do.
    [[nodiscard]] std::string reason_to_stop() const;
    [[nodiscard]] bool has_room() const;
    void start_trial(Time now);
    /// Lets a flight act, and takes note of a result that it reaches.
    void drive(Flight& flight, const std::function<void()>& act);
    void count(const Trial& trial);
    void warn_if_all_alike() const;

    Workshop shop_;
    Listener listener_;
    std::deque<Trial> trials_;
    History history_;
    /// By job name.
    std::map<std::string, Flight> flights_;
    Patience patience_;
    const Trial* best_ = nullptr;
    int complete_ = 0;
    int failed_ = 0;
    bool used_up_ = false;
};

} // namespace ztune
