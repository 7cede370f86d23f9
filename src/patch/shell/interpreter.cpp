#include "patch/shell/interpreter.hpp"

#include "util/non_copyable.hpp"

#include <utility>

namespace ztune::shell {
namespace {

/// How deeply function calls and nested scripts are followed.
constexpr int max_call_depth = 8;

/// Gives a variable another value until the end of the scope.
template <typename T> class ScopedValue : NonCopyable {
public:
    ScopedValue(T& variable, T value)
        : variable_(&variable), old_(std::exchange(variable, std::move(value))) {}
    ~ScopedValue() { *variable_ = std::move(old_); }

private:
    T* variable_;
    T old_;
};

Fields drop_fields(const Fields& fields, std::size_t count) {
    return {fields.begin() + static_cast<std::ptrdiff_t>(std::min(count, fields.size())),
            fields.end()};
}

} // namespace

Field as_field(const Word& word) {
    return {Field::Kind::word, {}, "", word.range, word.blanks_begin};
}

void Interpreter::run_script(SourceChars text, Fields arguments) {
    variables_.set_arguments(std::move(arguments));
    evaluate(std::move(text), PathStep::Via::shell);
}

void Interpreter::evaluate(SourceChars text, PathStep::Via entry) {
    const ScopedValue depth(depth_, depth_ + 1);
    const ScopedValue path(script_path_, script_path_ + command_ + "/");
    Arena& arena = *trace_->arena;
    trace_->scripts.push_back(
        std::make_unique<const Node>(parse_script(arena.add_source(std::move(text)), arena)));
    run(*trace_->scripts.back(), entry);
}

void Interpreter::run(const Node& node, PathStep::Via entry) {
    trace_->arena->charge(0);
    path_.push_back({&node, entry, entry == PathStep::Via::shell ? started_by_ : std::nullopt});
    for (const Word& word : node.other_words) {
        run_substitutions(word);
        record_operand(word, node);
    }
    for (const std::string& name : node.computed_vars) {
        mark_computed(name);
    }
    switch (node.kind) {
    case Node::Kind::command:
        run_command(node);
        break;
    case Node::Kind::sequence:
        for (const Node& child : node.children) {
            run(child);
        }
        break;
    case Node::Kind::subshell: {
        const ScopedValue scope(variables_, variables_);
        run(node.children[0]);
        break;
    }
    case Node::Kind::and_or:
        run_and_or(node);
        break;
    case Node::Kind::branches:
        run_branches(node);
        break;
    case Node::Kind::function:
        functions_[node.name] = node.children.data();
        trace_->functions[node.name] = node.children.data();
        break;
    }
    path_.pop_back();
}

void Interpreter::run_and_or(const Node& node) {
    run(node.children[0]);
    // The variables on all the paths that have left the and-or list early.
    std::optional<Variables> left;
    for (const Node& child : std::span(node.children).subspan(1)) {
        trace_->arena->charge(variables_.size());
        if (left) {
            left->merge(variables_);
        } else {
            left = variables_;
        }
        if (child.follows_or) {
            variables_ = *left;
        }
        run(child);
    }
    if (left) {
        variables_.merge(*left);
    }
}

void Interpreter::run_branches(const Node& node) {
    const Variables before = variables_;
    std::optional<Variables> merged;
    branches_.emplace_back(construct_count_++, 0);
    for (const Node& arm : node.children) {
        trace_->arena->charge(before.size());
        variables_ = before;
        run(arm);
        if (merged) {
            variables_.merge(*merged);
        }
        merged = variables_;
        ++branches_.back().second;
    }
    branches_.pop_back();
}

void Interpreter::run_substitutions(const Word& word) {
    for (const Node& substitution : word.substitutions) {
        const ScopedValue scope(variables_, variables_);
        const ScopedValue captured(in_substitution_, true);
        run(substitution, PathStep::Via::substitution);
    }
    for (const Word& item : word.items) {
        run_substitutions(item);
    }
}

void Interpreter::record_operand(const Word& word, const Node& node) {
    if (auto& operands = trace_->operands) {
        for_each_variant([&](Expander& expander) {
            operands->push_back({expander.text(word.parts), "", false, word.redirection, &node,
                                 trace_->invocations.size()});
        });
    }
}

void Interpreter::for_each_variant(const std::function<void(Expander&)>& step) {
    const Variables before = variables_;
    trace_->arena->charge(before.size());
    bool more = true;
    for (std::size_t variant = 0; more; ++variant) {
        Expander expander(before, *trace_->arena, variant);
        step(expander);
        more = expander.has_more();
    }
}

void Interpreter::run_command(const Node& node) {
    for (const Word& word : node.words) {
        run_substitutions(word);
    }
    if (node.input) {
        run_substitutions(*node.input);
    }
    const auto name = std::ranges::find(node.words, 0U, assignment_length);
    const std::span<const Word> prefix(node.words.begin(), name);
    const std::span<const Word> words(name, node.words.end());
    if (words.empty()) {
        for (const Word& word : prefix) {
            assign(word, prefix.size() == 1 ? &node : nullptr);
        }
        return;
    }
    if (in_word_list(words[0].source_text(), "export declare typeset local readonly")) {
        declare(words, node);
        return;
    }
    // A command's words are expanded before its leading assignments, which last only while it runs.
    std::vector<std::pair<Fields, SourceChars>> variants;
    for_each_variant([&](Expander& expander) {
        variants.emplace_back(expander.fields(words),
                              node.input ? expander.text(node.input->parts) : SourceChars{});
    });
    std::optional<ScopedValue<Variables>> scope;
    if (!prefix.empty()) {
        scope.emplace(variables_, variables_);
        variables_.export_all();
    }
    for (const Word& word : prefix) {
        assign(word, nullptr);
    }
    const ScopedValue command(command_, std::to_string(node.number));
    for (auto& [fields, input] : variants) {
        invoke(std::move(fields), as_field(words.back()), node.input ? &input : nullptr);
    }
}

void Interpreter::invoke(Fields fields, const Field& last, const SourceChars* input) {
    if (fields.empty()) {
        return;
    }
    const auto function = functions_.find(fields[0].text);
    if (depth_ < max_call_depth && function != functions_.end()) {
        call(*function->second, drop_fields(fields, 1));
        return;
    }
    if (depth_ < max_call_depth && fields[0].text == "eval") {
        evaluate(join_fields(drop_fields(fields, 1)), PathStep::Via::eval);
        return;
    }
    apply_control(fields);
    apply_builtin(fields);

    const CommandLayout layout = parse_layout(fields);
    Invocation invocation{script_path_ + command_,
                          std::move(fields),
                          layout,
                          last,
                          false,
                          in_substitution_,
                          branches_,
                          input != nullptr ? *input : SourceChars{},
                          path_};
    trace_->arena->charge(path_.size());
    // In `run() { "$@"; }`, each call is a separate command, and new arguments go to the call.
    if (invocation.program().positional && invocation.fields.back().positional) {
        invocation.last_word = invocation.fields.back();
        invocation.id += call_path_;
    }
    const bool has_text = layout.runs == Runs::shell_text;
    invocation.starts_shell = depth_ < max_call_depth &&
                              (has_text || (layout.runs == Runs::shell_stdin && input != nullptr));
    trace_->invocations.push_back(invocation);
    if (invocation.starts_shell) {
        start_shell(invocation, has_text ? invocation.program().chars : *input);
    }
}

void Interpreter::call(const Node& body, Fields arguments) {
    const ScopedValue depth(depth_, depth_ + 1);
    const ScopedValue path(call_path_, call_path_ + "<" + script_path_ + command_);
    const PossibleValues outer = variables_.get("@");
    variables_.set_arguments(std::move(arguments));
    const ScopedValue arms(branches_at_call_, branches_.size());
    const ScopedValue<std::optional<Variables>> returned(returned_, std::nullopt);
    run(body, PathStep::Via::call);
    if (returned_) {
        variables_.merge(*returned_);
    }
    variables_.set("@", outer);
}

void Interpreter::start_shell(const Invocation& invocation, SourceChars text) {
    const ScopedValue scope(variables_, variables_.inherited());
    const ScopedValue functions(functions_, functions_);
    const ScopedValue starter(started_by_, std::optional(trace_->invocations.size() - 1));
    const Fields& fields = invocation.fields;
    const std::size_t program = invocation.layout.program;
    for (const Field& field : std::span(fields).first(program)) {
        if (const auto name = assigned_name(field.text)) { // `env NAME=value sh -c ...`
            const auto value = field.chars.begin() + std::ssize(*name) + 1;
            variables_.set(
                *name, {{VariableValue::Kind::text, SourceChars(value, field.chars.end()), {}}});
            variables_.mark_exported(*name);
        }
    }
    if (invocation.layout.runs != Runs::shell_text) {
        variables_.set_unknown("@");
        evaluate(std::move(text), PathStep::Via::shell);
        return;
    }
    if (program + 1 < fields.size()) {
        variables_.set("0", {{VariableValue::Kind::text, fields[program + 1].chars, {}}});
    }
    run_script(std::move(text), drop_fields(fields, program + 2));
}

} // namespace ztune::shell
