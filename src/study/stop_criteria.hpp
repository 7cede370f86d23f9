#pragma once

#include "spec/spec.hpp"

namespace ztune {

/// Tracks the results so far, and decides whether they end the search.
class StopCriteria {
public:
    /// `spec` must outlive this object, and so must each trial that is passed in.
    explicit StopCriteria(const Spec& spec) : spec_(&spec) {}

    /// Call this for each trial that has a result, in the order in which the results arrived.
    void add_result(const Trial& trial);
    /// Calls `add_result` for the trials that have a result, in the order in which they finished.
    void add_stored_results(std::vector<const Trial*> trials);

    /// Returns the best trial so far, or null.
    [[nodiscard]] const Trial* best() const { return best_; }
    [[nodiscard]] int result_count() const { return results_; }
    [[nodiscard]] bool has_met_target() const;
    /// Returns why no more trials may start, or an empty string if they may.
    [[nodiscard]] std::string stop_reason() const;

private:
    const Spec* spec_;
    const Trial* best_ = nullptr;
    int results_ = 0;
    int complete_ = 0;
    int failed_ = 0;
    int since_gain_ = 0;
};

} // namespace ztune
