#pragma once

#include "store/store.hpp"

namespace ztune {

/// Writes a study's trials to the store. What a crash may lose waits a moment, and shares a
/// transaction with the rest.
class TrialWriter {
public:
    /// `store` must outlive this, and so must each trial that it is given.
    TrialWriter(Store& store, std::string study_id)
        : store_(&store), study_id_(std::move(study_id)) {}

    /// For a change that the back end would tell of again.
    void save_later(const Trial& trial, Time now);
    /// For a change that must be stored before it is acted on.
    void commit(const Trial& trial);
    /// Stores what was noted.
    void flush();
    /// When `flush` should be called.
    [[nodiscard]] std::optional<Time> due() const { return due_; }
    void erase_trials();

private:
    Store* store_;
    std::string study_id_;
    std::vector<const Trial*> changed_;
    std::optional<Time> due_;
};

} // namespace ztune
