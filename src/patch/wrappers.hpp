#pragma once

#include "patch/environment.hpp"
#include "patch/shell/editor.hpp"
#include "patch/shell/trace.hpp"

namespace ztune {

/// Whether any of the fields has text that the shell took from the variable, as in `--lr $LR`.
bool expands_variable(std::span<const shell::Field> fields, const std::string& name);

/// A quick test for whether the slot names any wrapper that can keep a variable from its program.
bool may_drop_variables(const ProcessSpec& process);

/// Whether the word names such a wrapper.
bool is_wrapper(std::string_view word);

/// Whether one of those wrappers takes part in the command.
bool has_wrapper(const shell::Invocation& command);

/// Edits each wrapper of the command that would keep the variable from a program, such as `docker
/// run`, `sudo` or `env -i`, so that it passes the variable on. A wrapper that assigns the variable
/// itself is left to the caller. Adds other variables that must get the same value to `aliases`.
/// Throws `Error` where no edit can do it.
void forward_through_wrappers(const ProcessSpec& process, const shell::Trace& trace,
                              const shell::Invocation& command, const EnvSetting& variable,
                              shell::Editor& editor, Strings& aliases);

/// Whether a wrapper in this command of the slot keeps the variable from the program, as it is
/// written.
bool drops_variable(const ProcessSpec& process, const shell::Trace& trace,
                    shell::Invocation command, const std::string& name);

} // namespace ztune
