#pragma once

#include "search/observation.hpp"
#include "store/study_record.hpp"

namespace ztune {

/// Returns a copy of the trials of each study that `warm_start` names, to be stored with the study
/// `name` in `database`. Studies that are already in `copied` are not read again. Throws `Error` if
/// a study cannot be read or has no usable trials.
Json copy_warm_start_trials(const Spec& spec, const std::string& name,
                            const std::filesystem::path& database, const Json& copied);

/// Converts the result of `copy_warm_start_trials` to histories for a sampler.
std::vector<History> warm_start_histories(const Json& copies);

} // namespace ztune
