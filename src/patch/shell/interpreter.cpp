#include "patch/shell/interpreter.hpp"

#include <utility>

namespace ztune::shell {
namespace {

/// How deep functions and scripts in scripts are followed.
constexpr int deepest = 8;

/// Gives a variable another value until the end of the scope.
template <typename T> class Override {
public:
    Override(T& variable, T value)
        : variable_(&variable), old_(std::exchange(variable, std::move(value))) {}
    Override(const Override&) = delete;
    Override& operator=(const Override&) = delete;
    Override(Override&&) = delete;
    Override& operator=(Override&&) = delete;
    ~Override() { *variable_ = std::move(old_); }

private:
    T* variable_;
    T old_;
};

Fields after(const Fields& fields, std::size_t count) {
    return {fields.begin() + static_cast<std::ptrdiff_t>(std::min(count, fields.size())),
            fields.end()};
}

} // namespace

Field as_field(const Word& word) {
    Field field;
    field.kind = Field::Kind::word;
    field.place = word.place;
    field.lead = word.lead;
    return field;
}

void Interpreter::run_script(Cells text, Fields arguments) {
    variables_.set_arguments(std::move(arguments));
    evaluate(std::move(text), Frame::Entry::shell);
}

void Interpreter::evaluate(Cells text, Frame::Entry entry) {
    const Override depth(depth_, depth_ + 1);
    const Override path(script_path_, script_path_ + command_ + "/");
    Arena& arena = *trace_->arena;
    trace_->scripts.push_back(
        std::make_unique<const Node>(parse_script(arena.derive(std::move(text)), arena)));
    run(*trace_->scripts.back(), entry);
}

void Interpreter::run(const Node& node, Frame::Entry entry) {
    trace_->arena->spend(0);
    path_.push_back({&node, entry, entry == Frame::Entry::shell ? starter_ : std::nullopt});
    for (const Word& word : node.other_words) {
        run_substitutions(word);
        record_operand(word, node);
    }
    for (const std::string& name : node.computed) {
        compute(name);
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
        const Override own(variables_, variables_);
        run(node.children[0]);
        break;
    }
    case Node::Kind::chain:
        run_chain(node);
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

void Interpreter::run_chain(const Node& node) {
    run(node.children[0]);
    // The variables on all the paths that left the chain early.
    std::optional<Variables> left;
    for (const Node& child : std::span(node.children).subspan(1)) {
        trace_->arena->spend(variables_.size());
        if (left) {
            left->merge(variables_);
        } else {
            left = variables_;
        }
        if (child.after_failure) {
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
    arms_.emplace_back(constructs_++, 0);
    for (const Node& arm : node.children) {
        trace_->arena->spend(before.size());
        variables_ = before;
        run(arm);
        if (merged) {
            variables_.merge(*merged);
        }
        merged = variables_;
        ++arms_.back().second;
    }
    arms_.pop_back();
}

void Interpreter::run_substitutions(const Word& word) {
    for (const Node& substitution : word.substitutions) {
        const Override own(variables_, variables_);
        const Override captured(captured_, true);
        run(substitution, Frame::Entry::substitution);
    }
    for (const Word& item : word.items) {
        run_substitutions(item);
    }
}

void Interpreter::record_operand(const Word& word, const Node& node) {
    if (auto& operands = trace_->operands) {
        each_variant([&](Expander& expander) {
            operands->push_back({expander.text(word.parts), "", false, word.redirection, &node,
                                 trace_->invocations.size()});
        });
    }
}

void Interpreter::each_variant(const std::function<void(Expander&)>& step) {
    const Variables before = variables_;
    trace_->arena->spend(before.size());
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
    if (listed(words[0].written(), "export declare typeset local readonly")) {
        declare(words, node);
        return;
    }
    // A command's words are expanded before its own assignments, which last only while it runs.
    std::vector<std::pair<Fields, Cells>> variants;
    each_variant([&](Expander& expander) {
        variants.emplace_back(expander.fields(words),
                              node.input ? expander.text(node.input->parts) : Cells{});
    });
    std::optional<Override<Variables>> own;
    if (!prefix.empty()) {
        own.emplace(variables_, variables_);
        variables_.export_all();
    }
    for (const Word& word : prefix) {
        assign(word, nullptr);
    }
    const Override command(command_, std::to_string(node.number));
    for (auto& [fields, input] : variants) {
        invoke(std::move(fields), as_field(words.back()), node.input ? &input : nullptr);
    }
}

void Interpreter::invoke(Fields fields, const Field& last, const Cells* input) {
    if (fields.empty()) {
        return;
    }
    const auto function = functions_.find(fields[0].text);
    if (depth_ < deepest && function != functions_.end()) {
        call(*function->second, after(fields, 1));
        return;
    }
    if (depth_ < deepest && fields[0].text == "eval") {
        evaluate(joined(after(fields, 1)), Frame::Entry::eval);
        return;
    }
    apply_control(fields);
    apply_builtin(fields);

    const Layout layout = layout_of(fields);
    Invocation invocation{script_path_ + command_,
                          std::move(fields),
                          layout,
                          last,
                          false,
                          captured_,
                          arms_,
                          input != nullptr ? *input : Cells{},
                          path_};
    trace_->arena->spend(path_.size());
    // In `run() { "$@"; }` each call is a command of its own, and its end is at the call.
    if (invocation.fields[layout.program].positional && invocation.fields.back().positional) {
        invocation.last = invocation.fields.back();
        invocation.id += call_path_;
    }
    const bool has_text = layout.runs == Layout::Runs::shell_text;
    invocation.followed =
        depth_ < deepest &&
        (has_text || (layout.runs == Layout::Runs::shell_input && input != nullptr));
    trace_->invocations.push_back(invocation);
    if (invocation.followed) {
        start_shell(invocation, has_text ? invocation.fields[layout.program].cells : *input);
    }
}

void Interpreter::call(const Node& body, Fields arguments) {
    const Override depth(depth_, depth_ + 1);
    const Override path(call_path_, call_path_ + "<" + script_path_ + command_);
    const Possible outer = variables_.get("@");
    variables_.set_arguments(std::move(arguments));
    const Override arms(arms_at_call_, arms_.size());
    const Override<std::optional<Variables>> returned(returned_, std::nullopt);
    run(body, Frame::Entry::call);
    if (returned_) {
        variables_.merge(*returned_);
    }
    variables_.set("@", outer);
}

void Interpreter::start_shell(const Invocation& invocation, Cells text) {
    const Override own(variables_, variables_.inherited());
    const Override functions(functions_, functions_);
    const Override starter(starter_, std::optional(trace_->invocations.size() - 1));
    const Fields& fields = invocation.fields;
    const std::size_t program = invocation.layout.program;
    for (const Field& field : std::span(fields).first(program)) {
        if (const auto name = assigned_name(field.text)) { // `env NAME=value sh -c ...`
            const auto value = field.cells.begin() + std::ssize(*name) + 1;
            variables_.set(*name, {{Binding::Kind::text, Cells(value, field.cells.end()), {}}});
            variables_.mark_exported(*name);
        }
    }
    if (invocation.layout.runs != Layout::Runs::shell_text) {
        variables_.forget("@");
        evaluate(std::move(text), Frame::Entry::shell);
        return;
    }
    if (program + 1 < fields.size()) {
        variables_.set("0", {{Binding::Kind::text, fields[program + 1].cells, {}}});
    }
    run_script(std::move(text), after(fields, program + 2));
}

} // namespace ztune::shell
