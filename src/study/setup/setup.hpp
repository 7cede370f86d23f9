#pragma once

#include "platform/backend.hpp"
#include "store/store.hpp"

namespace ztune {

/// The command-line options that override the spec.
struct CliOverrides {
    std::optional<int> trials;
    std::optional<int> parallel;
    std::optional<std::int64_t> seed;
    /// The folder that contains each study's log folder.
    std::optional<std::filesystem::path> output;
};

SpecSource read_spec_file(const std::filesystem::path& path);

/// Loads the base job, and returns the study that `run` should run. This is `earlier` updated from
/// the spec, or a new study if `trials` is empty. Throws `Error` if new trials would not be
/// comparable with the existing ones.
StudyRecord plan_study(const std::string& name, const SpecSource& source, const Spec& spec,
                       const CliOverrides& overrides, const std::filesystem::path& database,
                       const std::optional<StudyRecord>& earlier, const std::vector<Trial>& trials);

/// Throws `Error` if the spec differs from the study's spec in more than how logs are scored.
void check_only_scoring_differs(const StudyRecord& study, const Spec& spec);

/// Returns the named study, or the one that ran last if `name` is empty. Throws `Error` if there is
/// no such study.
StudyRecord load_study(const Store& store, const std::string& name);

/// Returns the absolute path of the study's log folder.
std::filesystem::path logs_folder(const StudyRecord& study, const std::filesystem::path& database);

std::unique_ptr<Backend> open_study_backend(const Store& store, const StudyRecord& study,
                                            const Spec& spec);

/// Makes `current_time` consistent with the times that earlier processes stored for the study, in
/// case the system clock has been changed since.
void continue_study_clock(const Store& store, const StudyRecord& study, const Spec& spec);

/// Returns the file's role for the studies in a database, such as `the spec of the study x`, or an
/// empty string if it has none. Links are followed, and the file need not exist yet.
std::string describe_study_file(const std::filesystem::path& file, const Store& store);

} // namespace ztune
