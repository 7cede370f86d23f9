#include "study/ledger.hpp"

namespace ztune {
namespace {

constexpr Duration longest_delay = std::chrono::milliseconds(100);

} // namespace

void Ledger::note(const Trial& trial, Time now) {
    if (!has(changed_, &trial)) {
        changed_.push_back(&trial);
    }
    due_ = std::min(due_.value_or(Time::max()), now + longest_delay);
}

void Ledger::commit(const Trial& trial) {
    note(trial, {});
    flush();
}

void Ledger::flush() {
    if (!changed_.empty()) {
        store_->save_trials(study_id_, changed_);
    }
    changed_.clear();
    due_.reset();
}

void Ledger::erase_trials() {
    changed_.clear();
    store_->erase_trials(study_id_);
}

} // namespace ztune
