#pragma once

#include "patch/shell/command_layout.hpp"
#include "patch/shell/syntax.hpp"

#include <map>
#include <set>

namespace ztune::shell {

/// The number of an `if`, `case` or loop, and the number of one of its branches.
using Branch = std::pair<std::size_t, std::size_t>;

/// One of the syntax nodes that lead from a process's script to a command.
struct PathStep {
    /// How the node is reached from the one before it.
    enum class Via : std::uint8_t { child, substitution, call, eval, shell };

    const Node* node = nullptr;
    Via via = Via::child;
    /// For a new shell, the index of the invocation that starts it.
    std::optional<std::size_t> started_by;
};
using NodePath = std::vector<PathStep>;

/// A command that a process may run, with its variables expanded.
struct Invocation {
    /// The variants of a command, which differ in the values of variables, all have the same id.
    std::string id;
    Fields fields;
    CommandLayout layout;
    /// New arguments are inserted after this field.
    Field last_word;
    /// The command only starts an inline script, whose commands are separate invocations.
    bool starts_shell = false;
    /// The command is inside `$(...)`.
    bool in_substitution = false;
    /// The branches that contain the command, outermost first.
    std::vector<Branch> branches;
    /// The text of the command's here-document or here-string.
    SourceChars input;
    /// The nodes that lead to the command, ending with its node. Empty if no script runs it.
    NodePath path;

    [[nodiscard]] const std::string& first_word() const { return fields[0].text; }
    [[nodiscard]] const Field& program() const { return fields[layout.program]; }
    [[nodiscard]] std::span<const Field> options_of(const Prefix& prefix) const {
        return std::span(fields).subspan(prefix.begin, prefix.end - prefix.begin);
    }
    [[nodiscard]] bool sources_file() const { return one_of(first_word(), {"source", "."}); }
    [[nodiscard]] bool is_in_background() const {
        return std::ranges::any_of(path, &Node::background, &PathStep::node);
    }
};

/// A place where a script sets a variable.
struct Assignment {
    std::string name;
    /// The `NAME=value` word. Empty if a loop, `read` or the like computes the value.
    std::optional<Field> word;
    /// The entire command, if it does nothing but this assignment.
    std::optional<Field> command;
};

/// A value that is not an argument of a command: the value of a variable, the target of a
/// redirection, or a word of a `for`, a `case` or a `[[ ]]`.
struct Operand {
    SourceChars chars;
    /// The variable that gets the value, or empty.
    std::string variable;
    bool exported = false;
    /// The operator, such as `>>`, if the operand is the target of a redirection.
    std::string_view redirection;
    /// Null for a variable.
    const Node* node = nullptr;
    /// The number of invocations that come before the operand.
    std::size_t position = 0;
};

/// What a process would do, found by following its script without running anything.
struct Trace {
    /// The arena is on the heap so that pointers into it stay valid when the trace is moved.
    std::unique_ptr<Arena> arena = std::make_unique<Arena>();
    /// The scripts that paths point into.
    std::vector<std::unique_ptr<const Node>> scripts;
    /// The body of each function that a script defines.
    std::map<std::string, const Node*> functions;
    std::vector<Invocation> invocations;
    std::vector<Assignment> assignments;
    /// The branches that end the script.
    std::set<Branch> exiting_branches;
    /// With `OperandMode::record`, each variant of each operand. The environment comes first.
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
Trace trace_process(const ProcessSpec& process, OperandMode operands = OperandMode::skip);

/// Whether the commands are in different branches of the same `if` or `case`.
bool in_different_branches(const Invocation& a, const Invocation& b);

/// Returns the script's text after the command's last word, without line continuations.
std::string text_after(const Invocation& invocation);

/// Returns the command as text for a message.
std::string describe(const Invocation& invocation);

} // namespace ztune::shell
