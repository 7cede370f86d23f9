#pragma once

#include "study/inputs/fingerprints.hpp"
#include "study/jobs/job_builder.hpp"
#include "study/study_snapshot.hpp"

namespace ztune {

/// Keeps a study's trials comparable. It fingerprints the scripts and config files that the job and
/// `patch.exec` read, stores the fingerprints in `StudyRecord::inputs`, and detects changes.
///
/// Until a run has a value, a changed file is simply fingerprinted again, so that the user can fix
/// a broken script. The first run with a value also shows which files the job writes itself.
class InputGuard {
public:
    /// All three arguments must outlive the guard.
    InputGuard(const Spec& spec, StudyRecord& study, const JobBuilder& builder);

    /// Returns a message that names the changed files, or empty if there are none. The first line
    /// also works as a summary. The first call reads every file, and throws `Unavailable` if that
    /// fails while no job is active. Later calls read only the files that were written, and call
    /// `snapshot` only if there are any.
    std::string describe_changes(const std::function<StudySnapshot()>& snapshot);
    /// Must be called when a run has produced a value.
    void on_value();
    /// Lets remote files be checked in the background. It never waits.
    void poll() { job_.poll(); }

    [[nodiscard]] bool has_objective_hook_hash() const;
    /// Returns whether the scripts of `objective.exec` have changed since it read the saved logs.
    [[nodiscard]] bool objective_hook_changed() const;
    /// Records that the current `objective.exec` has read the saved logs.
    void record_objective_hook();

    /// Returns whether the study's record has changed since the last call, and should be saved.
    bool take_dirty() { return std::exchange(dirty_, false); }

private:
    void record();
    void refresh(bool read_all);
    void store(std::string_view key, Json value);
    void store_fingerprints(bool outputs_known);

    const Spec* spec_;
    StudyRecord* study_;
    const JobBuilder* builder_;
    inputs::Fingerprints job_;
    inputs::Fingerprints hook_;
    /// Every file has been read by this process.
    bool verified_ = false;
    bool dirty_ = false;
};

} // namespace ztune
