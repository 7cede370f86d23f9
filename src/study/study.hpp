#pragma once

#include "study/confirmation.hpp"
#include "study/flight.hpp"
#include "study/scoreboard.hpp"
#include "study/scout.hpp"
#include "study/spending.hpp"
#include "study/throttle.hpp"

#include <deque>
#include <functional>
#include <set>

namespace ztune {

/// A script or config file has changed since the baseline ran, so no further job may start. It is
/// thrown once the jobs that were under way have been collected.
class InputChanged : public Error {
public:
    using Error::Error;
};

/// Decides which trials run. It reads no clock and never waits: time and events are passed in.
class Study {
public:
    /// Told of each run that gives its trial, or a repeat of it, a result; and of the best trial
    /// so far, which may be null.
    using Listener = std::function<void(const Trial& trial, const Run& run, const Trial* best)>;

    /// Goes on from whatever the store holds.
    Study(Equipment equipment, Listener listener);
    Study(const Study&) = delete;
    Study& operator=(const Study&) = delete;
    Study(Study&&) = delete;
    Study& operator=(Study&&) = delete;
    ~Study() = default;

    /// Starts the trials that there is room for, and makes the requests that are due.
    void advance(Time now);
    void handle(const Event& event, Time now);

    /// From now on it starts nothing, and cancels the jobs that have not ended.
    void cancel() { shop_.halt = std::max(shop_.halt, Halt::cancel); }
    /// Stores all that it knows, as the process is about to end.
    void put_away(Time now);

    /// Whether there is nothing left to do.
    [[nodiscard]] bool is_over() const;
    /// How long `advance` can wait if no event comes.
    [[nodiscard]] Duration idle_time(Time now) const;
    /// Why the study has finished; empty while it has not, even if it has halted.
    [[nodiscard]] std::string ending() const;
    /// How many jobs may be under way.
    [[nodiscard]] int width() const { return shop_.width(); }
    /// How many trials have begun.
    [[nodiscard]] std::size_t size() const { return trials_.size(); }
    /// Whether any of its jobs was ever accepted.
    [[nodiscard]] bool has_begun() const { return shop_.accepted != nullptr; }
    [[nodiscard]] Glance glance(Time now) const;

private:
    /// Why no more trials start; empty while they do.
    [[nodiscard]] std::string reason_to_stop() const;
    /// Whether `parallel` allows another run.
    [[nodiscard]] bool has_room() const;
    /// How many jobs count against a quota.
    [[nodiscard]] std::int64_t jobs_out() const;
    /// The run that `confirm` calls for next, once every trial has its result.
    [[nodiscard]] std::optional<Confirmation::Repeat> next_repeat() const;
    /// Sees what is left of the budget, and cancels the runs that the study has no use for.
    void take_stock(Time now);
    /// Submits one more job, if there is one to submit.
    bool fill(Time now);
    /// False while its point is being worked out, or where there is none.
    bool start_trial(Time now);
    void start_run(Trial& trial, int repeat, Time now);
    /// Gives the trial's first run that is not cleaned up a flight, so that two never overlap.
    void take_up(Trial& trial, bool fresh);
    /// Lets a flight act, and takes note of a result that it reaches.
    void drive(Flight& flight, Time now, const std::function<void()>& act);
    void take_result(Flight& flight);
    void warn_if_all_alike(const Trial& latest, const Run& run) const;

    Workshop shop_;
    Listener listener_;
    std::deque<Trial> trials_;
    Scout scout_;
    Scoreboard scores_;
    Spending spending_;
    Spending::Verdict budget_;
    /// How many more repeats of `confirm: auto` the budget has room for, counted up to two.
    int repeats_in_budget_ = 2;
    Throttle throttle_;
    /// By job name.
    std::map<std::string, Flight> flights_;
    /// The numbers of the trials that were cancelled, and run again before any new one.
    std::set<int> cancelled_;
    /// The numbers of those that `--retry` has asked for, which run before all others.
    std::set<int> retries_;
    Patience patience_;
    /// Cancelled trials that are no longer in the space. They do not count against `trials`.
    int left_out_ = 0;
    /// Why a halt had to give up on a job. It pauses the study once the others are stopped.
    std::string unstoppable_;
    /// Names the changed file that keeps new jobs from starting.
    std::string changed_input_;
    bool used_up_ = false;
    bool awaits_point_ = false;
};

} // namespace ztune
