#include "study/trial_writer.hpp"

namespace ztune {
namespace {

constexpr Duration max_flush_delay = std::chrono::milliseconds(100);

} // namespace

void TrialWriter::save_later(const Trial& trial, Time now) {
    if (!has(changed_, &trial)) {
        changed_.push_back(&trial);
    }
    due_ = std::min(due_.value_or(Time::max()), now + max_flush_delay);
}

void TrialWriter::commit(const Trial& trial) {
    save_later(trial, {});
    flush();
}

void TrialWriter::flush() {
    if (!changed_.empty()) {
        store_->save_trials(study_id_, changed_);
    }
    changed_.clear();
    due_.reset();
}

void TrialWriter::erase_trials() {
    changed_.clear();
    store_->erase_trials(study_id_);
}

} // namespace ztune
