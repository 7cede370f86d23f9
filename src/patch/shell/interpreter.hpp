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
    /// Follows one command, after whose `last` field or word new ones would go.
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

    // In assignments.cpp.
    void assign(const Word& word, const Node* only_thing_in);
    void mark_exported(const std::string& name);
    void declare(std::span<const Word> words, const Node& node);
    void shift(std::optional<std::int64_t> count);
    void apply_control(const Fields& fields);
    void apply_builtin(const Fields& fields);
    void mark_computed(const std::string& name);

    /// Calls `step` with an expander for each variant of the variables that it meets.
    void for_each_variant(const std::function<void(Expander&)>& step);

    Trace* trace_;
    Variables variables_;
    std::map<std::string, const Node*> functions_;
    NodePath path_;
    /// The invocation that started the current shell.
    std::optional<std::size_t> started_by_;
    /// Where the current command is, through nested scripts and through function calls.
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

/// A word as a place to edit.
Field as_field(const Word& word);

} // namespace ztune::shell
