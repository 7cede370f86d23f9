#pragma once

#include "patch/shell/trace.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// The command of a slot that a block of rules is meant for.
struct TargetCommand {
    /// Every variant of it. Empty where the slot has no such command.
    std::vector<const shell::Invocation*> invocations;
    shell::ProgramKind kind = shell::ProgramKind::utility;
    /// Where several commands could be meant, the message that says so.
    std::string ambiguity;
};

TargetCommand find_target(const shell::Trace& trace, const CommandRules& rules);

/// Where in the command the words of `program` end, if it has them.
std::optional<std::size_t> find_program(const shell::Fields& fields, const std::string& program);

/// The slot's commands as indented lines, for a message.
std::string list_commands(const shell::Trace& trace);

} // namespace ztune
