#pragma once

#include "store/store.hpp"
#include "util/error.hpp"

namespace ztune {

/// Returns `ztune <command>` with the options that select this study, quoted for a shell.
std::string study_command_line(std::string_view command, const Store& store,
                               const StudyRecord& study);

std::string resume_advice(const Store& store, const StudyRecord& study);
std::string stop_advice(const Store& store, const StudyRecord& study);

/// Returns the error with `advice` added on a line of its own.
Unavailable with_advice(const std::exception& error, const std::string& advice);

} // namespace ztune
