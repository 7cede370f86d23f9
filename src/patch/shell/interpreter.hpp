#pragma once

#include "patch/shell/expand.hpp"
#include "patch/shell/trace.hpp"

#include <functional>

namespace ztune::shell {

/// Walks scripts in order, taking every branch, and records what they run and assign.
class Interpreter {
public:
    Interpreter(Trace& trace, Variables variables)
        : trace_(&trace), variables_(std::move(variables)) {}

    /// Follows a script that starts with these positional parameters.
    void run_script(SourceChars text, Fields arguments);
    /// Follows one command. Any new arguments would be inserted after `last`.
    void invoke(Fields fields, const Field& last, const SourceChars* input = nullptr);

private:
    void run(const Node& node, PathStep::Via entry = PathStep::Via::child);
    void run_and_or(const Node& node);
    void run_branches(const Node& node);
    void run_substitutions(const Word& word);
    void record_operand(const Word& word, const Node& node);
    void run_command(const Node& node);
    void evaluate(SourceChars text, PathStep::Via entry);
    void call(const Node& body, Fields arguments);
    void start_shell(const Invocation& invocation, SourceChars text);

    // These are defined in assignments.cpp.
    void assign(const Word& word, const Node* sole_command);
    void mark_exported(const std::string& name);
    void declare(std::span<const Word> words, const Node& node);
    void shift(std::optional<std::int64_t> count);
    void apply_control(const Fields& fields);
    void apply_builtin(const Fields& fields);
    void mark_computed(const std::string& name);

    /// Calls `step` once for each variant of the variables that `step` expands.
    void for_each_variant(const std::function<void(Expander&)>& step);

    Trace* trace_;
    Variables variables_;
    std::map<std::string, const Node*> functions_;
    NodePath path_;
    /// The invocation that started the current shell.
    std::optional<std::size_t> started_by_;
    /// The nested scripts and the function calls that lead to the current command. Together with
    /// the command's number in `command_`, they make up `Invocation::id`.
    std::string script_path_;
    std::string call_path_;
    std::string command_;
    std::vector<Branch> branches_;
    std::size_t branches_at_call_ = 0;
    /// The variables at each `return` of the current function.
    std::optional<Variables> returned_;
    std::size_t construct_count_ = 0;
    bool in_substitution_ = false;
    int depth_ = 0;
};

/// Returns a field with the word's position and no text, for use with `Editor`.
Field as_field(const Word& word);

} // namespace ztune::shell
