#pragma once

#include "study/study.hpp"

namespace ztune {

std::unique_ptr<Backend> open_study_backend(const Store& store, const StudyRecord& study,
                                            const Spec& spec);

/// Prints a line for each result. `spec` must outlive it.
Study::Listener make_progress_listener(const Spec& spec, const fs::path& logs);

/// Cancels the study's jobs although `obstacle` keeps their logs and results from being saved, and
/// says so. Throws `Unavailable` if some may still run.
void force_cancel_jobs(const std::string& obstacle, const Store& store, const StudyRecord& study,
                       const Spec& spec, const std::function<bool()>& leave);

} // namespace ztune
