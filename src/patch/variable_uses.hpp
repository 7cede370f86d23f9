#pragma once

#include "patch/environment.hpp"
#include "patch/shell/trace.hpp"

#include <span>

/// Questions about which commands of a script need a variable.
namespace ztune {

/// The slot's command and the values of its variables, as one text to search.
std::string searchable_text(const ProcessSpec& slot);

/// Whether any of the fields has text that the shell took from the variable, as in `--lr $LR`.
bool expands_variable(std::span<const shell::Field> fields, const std::string& name);

/// Whether the command runs something that may read the variable: more than utilities, and more
/// than a service or helper beside the job.
bool may_read_variable(const shell::Trace& trace, const shell::Invocation& command,
                       const std::string& name);

/// Whether a command such as `ssh`, which passes no variable on, runs the job's program from its
/// field `first` on, and does not hand it the variable's value.
bool remote_lacks_variable(const shell::Trace& trace, const shell::Invocation& command,
                           std::size_t first, const EnvSetting& variable);

} // namespace ztune
