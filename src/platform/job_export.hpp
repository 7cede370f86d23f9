#pragma once

#include "core/base_job.hpp"
#include "platform/backend.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// What a job that is made for its owner is called.
std::string exported_job_name(const BaseJob& base, const std::string& study_name);

/// A patched base job, with its config files, in the form that the back end's own tools take.
std::string export_job(const Spec& spec, const BaseJob& base, const std::string& name,
                       const Submission& submission, Strings& warnings);

} // namespace ztune
