#pragma once

#include "patch/job_format.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// Applies one block of rules to the processes that run the program, or to all if `edit_all` is
/// set. `workdir` is passed to `detect_parsers`. Throws `Error` for an edit that cannot be made.
void apply_command_rules(const CommandRules& rules, const Scope& scope,
                         const std::vector<ProcessSpec*>& processes, bool edit_all,
                         const std::string& workdir, Strings& warnings);

} // namespace ztune
