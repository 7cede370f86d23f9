#pragma once

#include "patch/environment.hpp"
#include "patch/shell/editor.hpp"
#include "patch/shell/trace.hpp"

/// A wrapper is a program such as `docker run`, `sudo` or `env -i` that runs another command and
/// may not pass environment variables on to it.
namespace ztune {

/// Whether any of the fields has text that the shell took from the variable, as in `--lr $LR`.
bool expands_variable(std::span<const shell::Field> fields, const std::string& name);

/// A quick test for whether the process names any wrapper.
bool may_drop_variables(const ProcessSpec& process);

bool is_wrapper(std::string_view word);

bool has_wrapper(const shell::Invocation& command);

/// Edits each wrapper of the command so that it passes the variable on. The caller handles wrappers
/// that assign the variable themselves. Adds to `aliases` any other variables that must get the
/// same value. Throws `Error` if no edit can pass the variable on.
void forward_through_wrappers(const ProcessSpec& process, const shell::Trace& trace,
                              const shell::Invocation& command, const EnvSetting& variable,
                              shell::Editor& editor, Strings& aliases);

/// Whether a wrapper in the unedited command stops the variable from reaching the program.
bool drops_variable(const ProcessSpec& process, const shell::Trace& trace,
                    shell::Invocation command, const std::string& name);

} // namespace ztune
