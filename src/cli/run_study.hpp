#pragma once

#include "cli/commands.hpp"
#include "store/store.hpp"
#include "store/study_lock.hpp"
#include "study/job_builder.hpp"

namespace ztune {

/// Stores the study and runs it until it ends, pauses or is interrupted. Prints the report, and
/// returns the exit code.
int run_study(Store& store, const StudyLock& lock, StudyRecord& study, const Spec& spec,
              const JobBuilder& maker, const Options& options);

} // namespace ztune
