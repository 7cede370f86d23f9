#pragma once

#include "study/inputs/input_guard.hpp"
#include "study/study.hpp"

namespace ztune {

/// Connects an `InputGuard` to a running study and its database. It also decides when the study's
/// record is saved, because a rejected command must leave the stored study unchanged.
class InputCheck {
public:
    /// All arguments must outlive this object. `active_study` may be replaced, and must be set
    /// before `check_and_store_study` is called.
    InputCheck(Store& store, StudyRecord& study, const Spec& spec, const JobBuilder& builder,
               const std::unique_ptr<Study>& active_study)
        : store_(&store), study_(&study), spec_(&spec), active_study_(&active_study),
          guard_(spec, study, builder) {}

    /// Saves the study as unfinished, unless a changed file prevents it from starting jobs.
    void check_and_store_study();
    /// Returns whether this process has been allowed to start jobs at any time.
    [[nodiscard]] bool has_saved_study() const { return begun_; }

    /// Implements `StudyDeps::changed_input`.
    std::string changed_input();
    void on_result(const Run& run);
    void poll() { guard_.poll(); }

    /// Rescores all saved logs if the scripts of `objective.exec` have changed, so that every value
    /// comes from the same hook. Returns true if it did, and the caller must then replace the
    /// `Study`.
    bool rescore_if_hook_changed();

private:
    [[nodiscard]] StudySnapshot snapshot() const {
        return (*active_study_)->snapshot(current_time());
    }
    std::string describe_changes();
    /// Returns whether the study is about to find that it has no point left to try.
    [[nodiscard]] bool is_space_exhausted() const;
    void save(bool can_start);

    Store* store_;
    StudyRecord* study_;
    const Spec* spec_;
    const std::unique_ptr<Study>* active_study_;
    InputGuard guard_;
    bool begun_ = false;
    bool has_new_results_ = false;
};

} // namespace ztune
