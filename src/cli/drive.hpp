#pragma once

#include "store/store.hpp"
#include "store/study_lock.hpp"
#include "study/job_maker.hpp"

namespace ztune {

/// Stores the study and runs it until it ends, pauses or is interrupted. Prints the report, and
/// returns the exit code.
int drive_study(Store& store, const StudyLock& lock, StudyRecord& study, const Spec& spec,
                const JobMaker& maker);

/// Saves the logs of the study's jobs, counts those that have ended, and removes them all. Returns
/// the exit code.
int stop_study(Store& store, StudyRecord& study, const Spec& spec);

/// The error, with the command that goes on with the study.
Unavailable paused(const std::exception& error, const Store& store, const StudyRecord& study);

/// Throws `Error` or `Unavailable` if stdout does not take it all.
void print_result(std::string_view text);

} // namespace ztune
