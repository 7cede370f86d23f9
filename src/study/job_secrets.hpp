#pragma once

#include "store/study_record.hpp"

namespace ztune {

/// Has the secrets of a study masked from now on: those in its spec, its base job and its
/// templates, and those that an earlier process has recorded.
void learn_secrets(const StudyRecord& study);

/// Learns the secrets in the scripts and config files that the job reads on this machine. Then it
/// adds the hashes of all known secrets to the record, so that a later process can mask them in the
/// saved logs although they are not in its environment.
void record_secrets(StudyRecord& study);

/// Adds the hashes of the secrets that were learned since then. Returns whether there were any.
bool record_new_hashes(StudyRecord& study);

} // namespace ztune
