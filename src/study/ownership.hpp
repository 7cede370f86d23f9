#pragma once

#include "store/store.hpp"

namespace ztune {

// A job belongs to one database. A database that was moved, or restored on another machine, keeps
// its jobs. A copy leaves them to the original, and runs their trials again under new names.

/// Returns random letters and digits for a job's name.
std::string random_name_part(std::size_t length);

/// Returns what this process adds to the study's id in the names of new jobs. Only the process that
/// begins a study adds nothing, so no two copies of a database ever choose the same name.
std::string new_name_suffix(const Store& store, const StudyRecord& study);

/// Returns the database that this one is a copy of. That is the file at the path where the study
/// last ran, if it is another file and still holds the study.
std::optional<std::filesystem::path> original_database(const StudyRecord& study,
                                                       const std::filesystem::path& database);

/// Returns whether `other` is not `database`, and holds the study too. A file that cannot be read
/// is taken to hold it.
bool is_other_copy(const std::filesystem::path& other, const StudyRecord& study,
                   const std::filesystem::path& database);

/// Returns the study's trials as `take_ownership` will leave them.
std::vector<Trial> owned_trials(const Store& store, const StudyRecord& study, const Spec& spec);

/// Returns whether any of the trials' jobs has not been cleaned up yet.
bool has_jobs_left(const std::vector<Trial>& trials);

/// Where the spec was moved or copied with the database, points the study at the spec and the
/// working folder in their new places. Throws `Error` where a copy's jobs would run in the
/// original's folder.
void relocate_spec(const Store& store, StudyRecord& study);

/// Makes this database the study's home. In a copy, the same commit gives up the original's jobs.
void take_ownership(Store& store, StudyRecord& study, const Spec& spec);

} // namespace ztune
