#pragma once

#include "patch/job_format.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// Applies one block of rules to those of `slots` that run the program, or with `every` to all.
/// `workdir` is as for `readers_of`. Throws `Error` for an edit that cannot be placed.
void apply_command_rules(const CommandRules& rules, const Scope& scope,
                         const std::vector<ProcessSpec*>& processes, bool edit_all,
                         const std::string& workdir, Strings& warnings);

} // namespace ztune
