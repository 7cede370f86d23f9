// What assignments and builtins do to variables.
#include "patch/shell/interpreter.hpp"
#include "util/numbers.hpp"

namespace ztune::shell {
namespace {

std::string_view leading_name(std::string_view text) {
    const auto* const end = std::ranges::find_if_not(text, is_name_char);
    return text.substr(0, static_cast<std::size_t>(end - text.begin()));
}

VariableValue assigned_value(const Word& word, const std::string& name, Expander& expander) {
    const std::size_t length = assignment_length(word);
    const bool adds = word.source_text()[length - 2] == '+';
    VariableValue value = adds ? expander.lookup(name) : VariableValue{};
    // When text is appended to an unknown value, the old part stays unknown and cannot be edited.
    if (adds && value.kind == VariableValue::Kind::unknown && !word.array) {
        value.chars = {{unknown_text, {}, nullptr}};
    }
    if (word.array) {
        std::ranges::move(expander.fields(word.items), std::back_inserter(value.items));
        return {VariableValue::Kind::array, {}, std::move(value.items)};
    }
    if (value.kind != VariableValue::Kind::array) {
        const std::size_t skipped = std::min(length, word.parts.size());
        const SourceChars more = expander.text(std::span(word.parts).subspan(skipped));
        value.chars.insert(value.chars.end(), more.begin(), more.end());
        value.kind = VariableValue::Kind::text;
    }
    return value;
}

Assignment make_assignment(const std::string& name, const Word& word, const Node* sole_command) {
    Assignment assignment{name, word.array ? std::nullopt : std::optional(as_field(word)), {}};
    if (sole_command != nullptr) {
        Field command = as_field(sole_command->words.front());
        command.range.end = word.range.end;
        assignment.command = command;
    }
    return assignment;
}

} // namespace

std::size_t assignment_length(const Word& word) {
    const std::string_view text = word.source_text();
    const std::string_view name = leading_name(text);
    std::size_t at = name.size();
    if (text.substr(at).starts_with('[')) {
        at = std::min(text.find(']', at), text.size() - 1) + 1;
    }
    at += text.substr(at).starts_with('+') ? 1U : 0U;
    return is_identifier(name) && text.substr(at).starts_with('=') ? at + 1 : 0;
}

void Interpreter::assign(const Word& word, const Node* sole_command) {
    const std::string name(leading_name(word.source_text()));
    if (word.source_text()[name.size()] == '[') {
        mark_computed(name);
        return;
    }
    trace_->assignments.push_back(make_assignment(name, word, sole_command));

    std::vector<VariableValue> values;
    for_each_variant(
        [&](Expander& expander) { values.push_back(assigned_value(word, name, expander)); });
    if (auto& operands = trace_->operands; operands && !word.array) {
        for (const VariableValue& value : values) {
            operands->push_back(
                {value.chars, name, false, {}, nullptr, trace_->invocations.size()});
        }
    }
    variables_.set(name, std::move(values));
    if (trace_->operands && variables_.is_exported(name)) {
        mark_exported(name);
    }
}

void Interpreter::mark_exported(const std::string& name) {
    variables_.mark_exported(name);
    if (auto& operands = trace_->operands) {
        trace_->arena->charge(operands->size() / 64);
        for (Operand& operand : *operands) {
            operand.exported = operand.exported || operand.variable == name;
        }
    }
}

void Interpreter::declare(std::span<const Word> words, const Node& node) {
    bool exports = words[0].source_text() == "export";
    const auto operands = std::ranges::count_if(
        words.subspan(1), [](const Word& word) { return !is_option(word.source_text()); });
    for (const Word& word : words.subspan(1)) {
        const Node* const sole_command = operands == 1 ? &node : nullptr;
        std::string name(leading_name(word.source_text()));
        if (is_option(word.source_text())) {
            exports = exports || contains(word.source_text(), "x");
        } else if (assignment_length(word) > 0) {
            assign(word, sole_command);
        } else if (const auto quoted_name = assigned_name(
                       text_of(Expander(variables_, *trace_->arena, 0).text(word.parts)))) {
            name = *quoted_name; // `export "NAME=value"`
            variables_.set_unknown(name);
            trace_->assignments.push_back(make_assignment(name, word, sole_command));
        }
        if (exports && !name.empty()) {
            mark_exported(name);
        }
    }
}

void Interpreter::mark_computed(const std::string& name) {
    variables_.set_unknown(name);
    trace_->assignments.push_back({name, {}, {}});
}

void Interpreter::shift(std::optional<std::int64_t> count) {
    const PossibleValues arguments = variables_.get("@");
    const Fields& items = arguments->front().items;
    // In a loop or a branch, the remaining arguments depend on how often `shift` runs.
    if (branches_.size() > branches_at_call_ || arguments->size() > 1 || !count || *count < 0 ||
        *count > std::ssize(items) || std::ranges::any_of(items, &Field::variadic)) {
        variables_.set_unknown("@");
    } else {
        variables_.set_arguments({items.begin() + *count, items.end()});
    }
}

void Interpreter::apply_control(const Fields& fields) {
    const std::string& builtin = fields[0].text;
    if (builtin == "shift") {
        shift(fields.size() > 1 ? parse_integer(fields[1].text) : 1);
    }
    if (builtin == "return") {
        Variables now = variables_;
        if (returned_) {
            now.merge(*returned_);
        }
        returned_ = now;
    }
    if (!branches_.empty() && !in_substitution_ &&
        (builtin == "exit" || (builtin == "exec" && fields.size() > 1))) {
        trace_->exiting_branches.insert(branches_.back());
    }
}

void Interpreter::apply_builtin(const Fields& fields) {
    const std::string& builtin = fields[0].text;
    for (std::size_t i = 1; i < fields.size(); ++i) {
        const std::string& word = fields[i].text;
        const std::string& before = fields[i - 1].text;
        if (builtin == "set" && word == "--") {
            variables_.set_arguments(
                {fields.begin() + static_cast<std::ptrdiff_t>(i) + 1, fields.end()});
            return;
        }
        if (builtin == "set" && (word == "allexport" || (is_option(word) && contains(word, "a")))) {
            variables_.export_all();
        } else if (builtin == "unset" && fields[1].text == "-f") {
            functions_.erase(word);
        } else if (builtin == "unset") {
            variables_.set_unknown(word);
        } else if (builtin == "let" || (builtin == "printf" && before == "-v") ||
                   (builtin == "getopts" && i == 2) ||
                   (in_word_list(builtin, "read mapfile readarray") && before != "-p")) {
            mark_computed(std::string(leading_name(word)));
        }
    }
}

} // namespace ztune::shell
