#pragma once

#include "patch/shell/trace.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// The command of a process that a block of rules should edit.
struct TargetCommand {
    /// Every variant of the command. Empty if the process has no such command.
    std::vector<const shell::Invocation*> invocations;
    shell::ProgramKind kind = shell::ProgramKind::utility;
    /// An error message if several commands could be meant, and otherwise empty.
    std::string ambiguity;
};

TargetCommand find_target(const shell::Trace& trace, const CommandRules& rules);

/// Returns the index of the field that matches the last word of `program`, if all its words match.
std::optional<std::size_t> find_program(const shell::Fields& fields, const std::string& program);

/// Returns the commands as indented lines, for a message.
std::string list_commands(const shell::Trace& trace);

} // namespace ztune
