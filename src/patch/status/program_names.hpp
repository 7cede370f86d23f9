#pragma once

#include "patch/shell/trace.hpp"

/// Guesses a command's role in a job from the name of its program.
namespace ztune::program_names {

/// Returns the name of the program's file or module, or empty for inline code.
std::string_view program_name(const shell::Invocation& invocation);

/// Whether the name suggests the job's main program, such as `train.py`.
bool is_main_program(const shell::Invocation& invocation);

/// Whether the name suggests a program that sets up or cleans up, such as `plot_training.py`.
bool is_helper(const shell::Invocation& invocation);

/// Whether the name suggests a program that processes the results of training, such as `eval.py`.
bool is_evaluation(const shell::Invocation& invocation);

/// Whether the command may be one of the user's programs, as opposed to a system utility.
bool is_user_program(const shell::Invocation& invocation);

/// Whether this is a utility, such as `make`, that may do the job's work if nothing else does.
bool is_programmable_tool(const shell::Invocation& invocation);

} // namespace ztune::program_names
