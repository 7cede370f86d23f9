#pragma once

#include "spec/spec.hpp"

#include <map>

namespace ztune {

/// What a study's runs have used of its `budget` of time and GPU-hours.
class Spending {
public:
    struct Verdict {
        /// Why no more trials start; empty while they do.
        std::string reason;
        /// Those under way are to be cancelled too.
        bool spent = false;
    };

    void add(const Run& ended);
    /// No trial starts that would probably not end within the budget.
    [[nodiscard]] Verdict judge(const Budget& budget, const std::vector<const Run*>& under_way,
                                Time now) const;

private:
    /// The time in which some job was under way, if one has been from `since` until `now`.
    [[nodiscard]] Duration time_with(Time since, Time now) const;

    /// From their starts to their ends; they lie apart.
    std::map<Time, Time> busy_;
    double gpu_hours_ = 0;
    /// Those of the runs that completed.
    int whole_runs_ = 0;
    Duration whole_time_{};
    double whole_gpu_hours_ = 0;
};

} // namespace ztune
