#pragma once

#include "store/store.hpp"
#include "util/files.hpp"

namespace ztune {

// A job belongs to one database. A database that was moved, or restored on another machine, keeps
// its jobs. A copy leaves them to the original, and runs their trials again under new names.

/// Returns random letters and digits for a job's name.
std::string random_name_part(std::size_t length);

/// Returns the text that this process appends to the study's id in new job names. It is empty for
/// the process that creates the study and random for later ones, so two copies of a database never
/// choose the same name.
std::string new_name_suffix(const Store& store, const StudyRecord& study);

/// Returns the database that this one was copied from, if any. The original is at the path where
/// the study last ran, is a different file, and still contains the study.
std::optional<std::filesystem::path> original_database(const StudyRecord& study,
                                                       const std::filesystem::path& database);

/// Returns the study's trials as `take_ownership` will leave them.
std::vector<Trial> owned_trials(const Store& store, const StudyRecord& study, const Spec& spec);

/// Returns whether any of the trials' jobs has not been cleaned up yet.
bool has_jobs_left(const std::vector<Trial>& trials);

/// Updates the study's spec path and working folder if the spec was moved or copied with the
/// database. Throws `Error` if a copy's jobs would run in the original's folder.
void relocate_spec(const Store& store, StudyRecord& study);

/// Records this database as the study's owner. If the database is a copy, the same commit gives up
/// the original's jobs.
void take_ownership(Store& store, StudyRecord& study, const Spec& spec);

/// Returns the file that records which study owns a log folder. It is beside the folder, so that
/// the folder contains only logs.
fs::path owner_file(const fs::path& folder);

/// Reserves a log folder for the study, and returns a lock on the folder. If another study owns the
/// folder, this study switches to `<folder>-2` or the next free name. A copied study copies its
/// logs to the new folder.
File claim_logs_folder(Store& store, StudyRecord& study);

} // namespace ztune
