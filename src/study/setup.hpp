#pragma once

#include "platform/backend.hpp"
#include "store/store.hpp"

namespace ztune {

/// What the command line says over the spec.
struct CliOverrides {
    std::optional<int> trials;
    std::optional<int> parallel;
    std::optional<std::int64_t> seed;
    /// The folder that holds a folder of logs for each study.
    std::optional<std::filesystem::path> output;
};

SpecSource read_spec_file(const std::filesystem::path& path);

/// The study that `run` is to go on with: `earlier` with the spec's changes, or a new one if that
/// has no `trials`. It reads the base job. Throws `Error` where the study's meaning would change.
StudyRecord plan_study(const std::string& name, const SpecSource& source, const Spec& spec,
                       const CliOverrides& overrides, const std::filesystem::path& database,
                       const std::optional<StudyRecord>& earlier, const std::vector<Trial>& trials);

/// Throws `Error` unless the spec means what the study's does, apart from how logs are read.
void check_only_scoring_differs(const StudyRecord& study, const Spec& spec);

/// The named study, or with an empty name the one last run. Throws `Error` if there is none.
StudyRecord load_study(const Store& store, const std::string& name);

/// Absolute.
std::filesystem::path logs_folder(const StudyRecord& study, const std::filesystem::path& database);

std::unique_ptr<Backend> open_study_backend(const Store& store, const StudyRecord& study,
                                            const Spec& spec);

/// Makes `current_time` consistent with the times that earlier processes stored for the study, in
/// case the system clock has been changed since.
void continue_study_clock(const Store& store, const StudyRecord& study, const Spec& spec);

} // namespace ztune
