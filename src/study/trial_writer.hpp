#pragma once

#include "store/store.hpp"

namespace ztune {

/// Writes a study's trials to the store. Changes that are safe to lose in a crash are delayed
/// briefly, so that they can share a transaction.
class TrialWriter {
public:
    /// `store` must outlive this object, and so must each trial that is passed in.
    TrialWriter(Store& store, std::string study_id)
        : store_(&store), study_id_(std::move(study_id)) {}

    /// Queues a change that the back end would report again after a crash.
    void save_later(const Trial& trial, Time now);
    /// Stores a change now, with all queued ones. Use this before acting on the change.
    void commit(const Trial& trial);
    /// Stores the queued changes.
    void flush();
    /// Returns when `flush` should be called.
    [[nodiscard]] std::optional<Time> due() const { return due_; }
    void erase_trials();

private:
    Store* store_;
    std::string study_id_;
    std::vector<const Trial*> changed_;
    std::optional<Time> due_;
};

} // namespace ztune
