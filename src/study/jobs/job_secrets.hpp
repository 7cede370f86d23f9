#pragma once

#include "store/study_record.hpp"

namespace ztune {

/// Registers a study's secrets for masking: the secrets in its spec, base job and templates, and
/// the hashes that an earlier process recorded.
void learn_secrets(const StudyRecord& study);

/// Registers the secrets in the scripts and config files that the job reads on this machine, and
/// records the hashes of all known secrets in the study. The hashes let a later process mask
/// secrets in the saved logs that are not in its environment.
void record_secrets(StudyRecord& study);

/// Records the hashes of any newly registered secrets. Returns whether there were any.
bool record_new_hashes(StudyRecord& study);

} // namespace ztune
