#include "study/stop_criteria.hpp"

#include <fmt/core.h>

namespace ztune {

void StopCriteria::add_result(const Trial& trial) {
    const Run& run = trial.run();
    ++results_;
    complete_ += run.state == RunState::complete ? 1 : 0;
    failed_ += run.state == RunState::failed ? 1 : 0;
    since_gain_ += best_ != nullptr && !run.failed_by(FailureReason::lost) ? 1 : 0;
    if (spec_->ranking().beats(trial, best_)) {
        since_gain_ = best_ != nullptr && best_->run().value == run.value ? since_gain_ : 0;
        best_ = &trial;
    }
}

void StopCriteria::add_stored_results(std::vector<const Trial*> trials) {
    std::erase_if(trials, [](const Trial* trial) { return !trial->has_result(); });
    std::ranges::stable_sort(trials, {}, [](const Trial* trial) { return trial->run().finished; });
    for (const Trial* const trial : trials) {
        add_result(*trial);
    }
}

bool StopCriteria::has_met_target() const {
    const auto target = spec_->budget.target;
    return target && best_ != nullptr &&
           !spec_->ranking().is_better(*target, best_->run().value.value_or(0));
}

// `rescore` compares these messages with the one that a study has stored, so do not reword them.
std::string StopCriteria::stop_reason() const {
    if (has_met_target()) {
        return fmt::format("trial {} met the target of {}", best_->number,
                           spec_->budget.target.value_or(0));
    }
    if (const auto patience = spec_->budget.patience; patience && since_gain_ >= *patience) {
        return fmt::format("{} trial{} brought no gain, and budget.patience is {}", since_gain_,
                           since_gain_ == 1 ? "" : "s in a row", *patience);
    }
    if (complete_ == 0 && failed_ >= spec_->max_failures) {
        return fmt::format(
            "{} failed and none succeeded; to go on, raise max_failures or use a new --name",
            failed_);
    }
    return "";
}

} // namespace ztune
