#include "cli/input_check.hpp"

#include "search/suggest.hpp"
#include "study/job_secrets.hpp"
#include "study/rescore.hpp"
#include "study/standings.hpp"
#include "util/log.hpp"

namespace ztune {

std::string InputCheck::changes() {
    return guard_.changes([this] { return glance(); });
}

void InputCheck::save(bool begins) {
    if (begins && !std::exchange(begun_, true)) {
        guard_.take_unsaved();
        record_secrets(*study_);
        store_->save_study(*study_);
    } else if (begun_ && guard_.take_unsaved()) {
        store_->save_study(*study_);
    }
}

void InputCheck::begin() {
    study_->ending.clear();
    if (!guard_.knows_objective_hook()) {
        guard_.note_objective_hook();
    }
    // A study that is over needs no files, and perhaps cannot reach them.
    save((*engine_)->is_over() || changes().empty());
}

bool InputCheck::runs_out_of_points() const {
    const Glance now = glance();
    History history;
    for (const Trial* const trial : now.trials) {
        if (!trial->has_result()) {
            return false;
        }
        history.push_back(observe(*spec_, *trial));
    }
    return now.to_start > 0 && !suggest(*spec_, study_->seed, history);
}

std::string InputCheck::changed_input() {
    const std::string message = changes();
    save(message.empty());
    return message.empty() || runs_out_of_points() ? "" : message;
}

void InputCheck::note_result(const Run& run) {
    has_new_results_ = true;
    // The hook may have put secrets of its own into the job.
    if (begun_ && spec_->patch.exec && record_new_hashes(*study_)) {
        store_->save_study(*study_);
    }
    if (run.value) {
        guard_.note_value();
        save(false);
    }
}

bool InputCheck::follow_objective_hook() {
    const auto goes_on = [&] { return glance().to_start > 0 && !runs_out_of_points(); };
    if (!begun_ || !guard_.objective_hook_changed() || !(has_new_results_ || goes_on())) {
        return false;
    }
    log_progress("objective.exec has changed, so it reads the saved logs again");
    std::string obstacle;
    try {
        obstacle = rescore(*store_, *study_, study_->source).refusal;
    } catch (const Error& error) {
        obstacle = error.what();
    }
    if (!obstacle.empty()) {
        log_warning("the earlier trials keep their values: " + obstacle);
        return false;
    }
    guard_.note_objective_hook();
    save(false);
    return true;
}

} // namespace ztune
