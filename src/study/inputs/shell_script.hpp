#pragma once

#include "patch/shell/trace.hpp"
#include "study/inputs/finder.hpp"

namespace ztune::inputs {

/// These limit the work for scripts that call each other many times.
constexpr int max_script_depth = 8;
constexpr int max_scripts = 200;

/// The facts about a shell script that are needed to find its files.
struct ShellScript {
    shell::Trace trace;
    bool was_parsed = true;
    /// The script's initial variables, updated with the last value of each variable that it sets.
    Variables variables;
    /// The targets of the script's redirections.
    Strings read;
    Strings written;
    /// An inner subshell comes before the subshell around it.
    std::vector<shell::SourceRange> subshells;
};

/// Traces a process's command, with `variables` in place of the process's environment. The result
/// has no commands if the script cannot be parsed.
ShellScript analyze_script(ProcessSpec process, const Variables& variables);

/// Returns a process that runs the text of a script file, with `path` as its `$0`.
ProcessSpec script_process(std::string_view text, const std::string& path,
                           const Strings& arguments);

/// Adds the variables that the process defines, and those in which a scheduler names the workdir.
void add_job_variables(const ProcessSpec& process, const std::string& workdir,
                       Variables& variables);

} // namespace ztune::inputs
