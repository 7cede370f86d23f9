#pragma once

#include "search/observation.hpp"
#include "store/study_record.hpp"

namespace ztune {

/// A copy of the trials of each study that `warm_start` names, to be stored with this one, which is
/// `name` in `database`. What `copied` has already is not read again. Throws `Error` for a study
/// that cannot be read or has nothing to teach.
Json copy_warm_start_trials(const Spec& spec, const std::string& name,
                            const std::filesystem::path& database, const Json& copied);

/// Those copies, as a sampler takes them.
std::vector<History> warm_start_histories(const Json& copies);

} // namespace ztune
