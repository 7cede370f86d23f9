#pragma once

#include "spec/spec.hpp"

#include <map>

namespace ztune {

/// Tracks how much of the study's `budget` of time and GPU-hours its runs have used.
class BudgetTracker {
public:
    struct Decision {
        /// Why no more trials may start. It is empty while they may.
        std::string reason;
        /// The active runs must be cancelled too.
        bool exhausted = false;
    };

    /// `spec` must outlive this object.
    explicit BudgetTracker(const Spec& spec) : spec_(&spec) {}

    /// The repeats of `confirm: auto` count against the budget; those of `confirm: N` do not.
    [[nodiscard]] bool counts(const Run& run) const {
        return run.repeat == 0 || spec_->confirm_auto;
    }
    void add(const Run& ended);
    /// Returns a reason to stop, unless `jobs` more jobs would probably end within the budget.
    [[nodiscard]] Decision check(const std::vector<const Run*>& active_runs, Time now,
                                 int jobs = 1) const;
    /// Returns for how many jobs the search should leave budget, so that `confirm: auto` can
    /// finish. A small budget goes entirely to the search.
    [[nodiscard]] int jobs_to_reserve() const;

private:
    /// Returns the total time with at least one active job, counting `since` to `now` as such time.
    [[nodiscard]] Duration busy_time(Time since, Time now) const;

    const Spec* spec_;
    /// The disjoint intervals in which a job was active, as a map from start to end.
    std::map<Time, Time> busy_;
    double gpu_hours_ = 0;
    /// The totals of the completed runs, which predict the cost of the next run.
    int complete_runs_ = 0;
    Duration complete_time_{};
    double complete_gpu_hours_ = 0;
};

} // namespace ztune
