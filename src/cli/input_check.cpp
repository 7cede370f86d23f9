#include "cli/input_check.hpp"

#include "io/log.hpp"
#include "search/suggester.hpp"
#include "study/jobs/job_secrets.hpp"
#include "study/scoring/rescore.hpp"

namespace ztune {

std::string InputCheck::describe_changes() {
    return guard_.describe_changes([this] { return snapshot(); });
}

void InputCheck::save(bool can_start) {
    if (can_start && !std::exchange(begun_, true)) {
        guard_.take_dirty();
        record_secrets(*study_);
        store_->save_study(*study_);
    } else if (begun_ && guard_.take_dirty()) {
        store_->save_study(*study_);
    }
}

void InputCheck::check_and_store_study() {
    study_->stop_reason.clear();
    if (!guard_.has_objective_hook_hash()) {
        guard_.record_objective_hook();
    }
    // A finished study does not need its input files, and may be unable to reach them.
    save((*active_study_)->is_done() || describe_changes().empty());
}

bool InputCheck::is_space_exhausted() const {
    const StudySnapshot now = snapshot();
    History history;
    for (const Trial* const trial : now.trials) {
        if (!trial->has_result()) {
            return false;
        }
        history.push_back(to_observation(spec_->ranking(), *trial));
    }
    return now.to_start > 0 && !suggest(*spec_, study_->seed, history);
}

std::string InputCheck::changed_input() {
    const std::string message = describe_changes();
    save(message.empty());
    return message.empty() || is_space_exhausted() ? "" : message;
}

void InputCheck::on_result(const Run& run) {
    has_new_results_ = true;
    // `patch.exec` may have added new secrets to the job.
    if (begun_ && spec_->patch.exec && record_new_hashes(*study_)) {
        store_->save_study(*study_);
    }
    if (run.value) {
        guard_.on_value();
        save(false);
    }
}

bool InputCheck::rescore_if_hook_changed() {
    const auto will_continue = [&] { return snapshot().to_start > 0 && !is_space_exhausted(); };
    if (!begun_ || !guard_.objective_hook_changed() || !(has_new_results_ || will_continue())) {
        return false;
    }
    log_progress("objective.exec has changed, so ztune reads the saved logs again");
    std::string problem;
    try {
        problem = rescore(*store_, *study_, study_->source).error;
    } catch (const Error& error) {
        problem = error.what();
    }
    if (!problem.empty()) {
        log_warning("the earlier trials keep their values: " + problem);
        return false;
    }
    guard_.record_objective_hook();
    save(false);
    return true;
}

} // namespace ztune
