#pragma once

#include "patch/shell/trace.hpp"
#include "study/inputs/finder.hpp"

namespace ztune::inputs {

/// These limit the work for scripts that call each other many times.
constexpr int max_script_depth = 8;
constexpr int max_scripts = 200;

/// What a shell script does, as far as finding its files needs to know.
struct ShellScript {
    shell::Trace trace;
    bool was_parsed = true;
    /// The variables that it starts with, and the last value of each one that it sets.
    Variables variables;
    /// The targets of its redirections.
    Strings read;
    Strings written;
    /// An inner one comes before the one around it.
    std::vector<shell::SourceRange> subshells;
};

/// Follows the command of a slot, ignoring the slot's own variables. A script that cannot be
/// parsed does nothing.
ShellScript analyze_script(ProcessSpec slot, const Variables& variables);

/// Returns a process that runs the text of a script file, with `path` as its `$0`.
ProcessSpec script_process(std::string_view text, const std::string& path,
                           const Strings& arguments);

/// Adds the variables that the process defines, and those in which a scheduler names the workdir.
void add_job_variables(const ProcessSpec& slot, const std::string& workdir, Variables& variables);

} // namespace ztune::inputs
