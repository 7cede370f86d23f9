#pragma once

#include "spec/spec.hpp"

namespace ztune {

Strings parameter_names(const Spec& spec);

/// Throws `Error` for the first name in `used` that is not in `known`.
void check_known_names(const Strings& used, const Strings& known);
/// Throws `Error` for a name that a template cannot use.
void check_template_names(const Strings& used, const Spec& spec);

/// Returns the names in `unused` that neither the patch nor `base_job`'s templates pass to the job.
Strings names_unused_by_job(Strings unused, const Spec& spec, const Json& base_job);

std::string unused_message(const std::string& parameter);

/// Throws `Error` with a line for each parameter that nothing uses at all.
void check_parameters_are_used(const Spec& spec, const Json& base_job);

} // namespace ztune
