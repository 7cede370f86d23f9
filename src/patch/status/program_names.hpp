#pragma once

#include "patch/shell/trace.hpp"

/// What the words of a command say about its part in a job.
namespace ztune::program_names {

/// The name of the program's file or module. Empty for code that is written in the command.
std::string_view program_name(const shell::Invocation& invocation);

/// Whether it is named like a program that does a job's main work, such as `train.py`.
bool is_main_program(const shell::Invocation& invocation);

/// Whether it is named like a program that sets up or cleans up, such as `plot_training.py`.
bool is_helper(const shell::Invocation& invocation);

/// Whether it is named like a program that works on what the training program has left.
bool is_evaluation(const shell::Invocation& invocation);

/// Whether it may be a program of the user's, and is no utility of the system.
bool is_user_program(const shell::Invocation& invocation);

/// Whether it is a utility that can do a job's work where no other program does, such as `make`.
bool is_programmable_tool(const shell::Invocation& invocation);

} // namespace ztune::program_names
