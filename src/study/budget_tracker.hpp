#pragma once

#include "spec/spec.hpp"

#include <map>

namespace ztune {

/// What a study's runs have used of its `budget` of time and GPU-hours.
class BudgetTracker {
public:
    struct Decision {
        /// Why no more trials start; empty while they do.
        std::string reason;
        /// Those under way are to be cancelled too.
        bool exhausted = false;
    };

    /// The spec must outlive this.
    explicit BudgetTracker(const Spec& spec) : spec_(&spec) {}

    /// The repeats of `confirm: auto` count against the budget; those of `confirm: N` do not.
    [[nodiscard]] bool counts(const Run& run) const {
        return run.repeat == 0 || spec_->confirm_auto;
    }
    void add(const Run& ended);
    /// Gives a reason to stop unless so many more jobs would probably end within the budget.
    [[nodiscard]] Decision check(const std::vector<const Run*>& under_way, Time now,
                                 int jobs = 1) const;
    /// How many jobs the search should leave room for, so that `confirm: auto` can finish. A small
    /// budget goes to the search alone.
    [[nodiscard]] int jobs_to_reserve() const;

private:
    /// The time in which some job was under way, if one has been from `since` until `now`.
    [[nodiscard]] Duration busy_time(Time since, Time now) const;

    const Spec* spec_;
    /// From their starts to their ends; they lie apart.
    std::map<Time, Time> busy_;
    double gpu_hours_ = 0;
    /// Those of the runs that completed.
    int complete_runs_ = 0;
    Duration complete_time_{};
    double complete_gpu_hours_ = 0;
};

} // namespace ztune
