#pragma once

#include "patch/shell/command_layout.hpp"
#include "patch/shell/syntax.hpp"

#include <map>
#include <set>

namespace ztune::shell {

/// The number of an `if`, `case` or loop, and of one of its arms.
using Branch = std::pair<std::size_t, std::size_t>;

/// One of the nodes that lead from a slot's script to a command.
struct PathStep {
    /// How the node is reached from the one before it.
    enum class Via : std::uint8_t { child, substitution, call, eval, shell };

    const Node* node = nullptr;
    Via via = Via::child;
    /// For a new shell, the index of the invocation that starts it.
    std::optional<std::size_t> started_by;
};
using NodePath = std::vector<PathStep>;

/// A command that a slot may run, with its variables expanded.
struct Invocation {
    /// Shared by the variants of one command, as its variables take their possible values.
    std::string id;
    Fields fields;
    CommandLayout layout;
    /// New words go after this.
    Field last_word;
    /// It only starts a script, whose commands are listed in their own right.
    bool starts_shell = false;
    /// It is inside `$(...)`.
    bool in_substitution = false;
    /// Those that it is in, outermost first.
    std::vector<Branch> branches;
    /// What a here-document gives it to read.
    SourceChars input;
    /// The nodes that lead to it, ending with its own. Empty where no script runs it.
    NodePath path;

    [[nodiscard]] const std::string& first_word() const { return fields[0].text; }
    [[nodiscard]] const Field& program() const { return fields[layout.program]; }
    [[nodiscard]] std::span<const Field> options_of(const Prefix& prefix) const {
        return std::span(fields).subspan(prefix.begin, prefix.end - prefix.begin);
    }
    [[nodiscard]] bool sources_file() const { return one_of(first_word(), {"source", "."}); }
};

/// A place where a script sets a variable.
struct Assignment {
    std::string name;
    /// The `NAME=value` word; nothing where a loop, `read` or the like computes the value.
    std::optional<Field> word;
    /// The whole command, if it does nothing else.
    std::optional<Field> command;
};

/// A value that is no argument of a command: that of a variable, the target of a redirection, or a
/// word of a `for`, a `case` or a `[[ ]]`.
struct Operand {
    SourceChars cells;
    /// The variable that gets the value, or empty.
    std::string variable;
    bool exported = false;
    /// The operator, such as `>>`, if it is the target of a redirection.
    std::string_view redirection;
    /// Null for a variable.
    const Node* node = nullptr;
    /// The number of invocations that come before it.
    std::size_t position = 0;
};

/// What a slot would do, found by following its script without running anything.
struct Trace {
    /// On the heap, so that a trace can move while its cells point into this.
    std::unique_ptr<Arena> arena = std::make_unique<Arena>();
    /// The scripts that paths point into.
    std::vector<std::unique_ptr<const Node>> scripts;
    /// The body of each function that a script defines.
    std::map<std::string, const Node*> functions;
    std::vector<Invocation> invocations;
    std::vector<Assignment> assignments;
    /// The arms that end the script.
    std::set<Branch> exiting_branches;
    /// Each variant of each operand, starting with the slot's own variables, if they are asked for.
    std::optional<std::vector<Operand>> operands;

    /// Whether a command that starts with the word `name` passes the test.
    template <typename Test>
    [[nodiscard]] bool any_command(std::string_view name, Test test) const {
        return std::ranges::any_of(invocations, [&](const Invocation& command) {
            return command.first_word() == name && test(command);
        });
    }
};

enum class OperandMode : std::uint8_t { skip, record };

/// Throws `Error` for a script that cannot be parsed.
Trace trace_process(const ProcessSpec& slot, OperandMode operands = OperandMode::skip);

/// The script's text from the end of the command's last word on, without its line continuations.
std::string text_after(const Invocation& invocation);

/// The command as people would write it, for messages.
std::string describe(const Invocation& invocation);

} // namespace ztune::shell
