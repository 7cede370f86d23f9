#pragma once

#include "spec/spec.hpp"

namespace ztune {

/// The results so far, and the reasons that they give to start no more trials.
class StopCriteria {
public:
    /// `spec` must outlive this, and so must each trial that it is given.
    explicit StopCriteria(const Spec& spec) : spec_(&spec) {}

    /// Takes the trials that have results, in the order in which they got them.
    void add_result(const Trial& trial);

    /// Null while there is none.
    [[nodiscard]] const Trial* best() const { return best_; }
    [[nodiscard]] int result_count() const { return results_; }
    [[nodiscard]] bool has_met_target() const;
    /// Empty while there is none.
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
