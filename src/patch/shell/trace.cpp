#include "patch/shell/interpreter.hpp"
#include "util/unicode.hpp"

namespace ztune::shell {
namespace {

/// Reads the strings of a `ProcessSpec` as the platform passes them to the program.
class ProcessReader {
public:
    ProcessReader(const ProcessSpec& process, Arena& arena)
        : arena_(&arena), quote_(base_quoting(process)) {}

    Field read(const std::string& text, std::size_t root) {
        arena_->charge(text.size());
        const SourceText& source = arena_->sources.emplace_back(SourceText{text, {}, root, 0});
        Field field;
        field.kind = Field::Kind::argument;
        field.range = {&source, 0, text.size(), quote_};
        for (std::size_t at = 0; at < text.size();) {
            at = read_at(source, at, field.chars);
        }
        field.text = text_of(field.chars);
        return field;
    }

    void define(const ProcessSpec::EnvVar& variable, std::size_t root) {
        VariableValue value;
        if (variable.text && !variable.removed) {
            value = {VariableValue::Kind::text, read(*variable.text, root).chars, {}};
        }
        variables_.set(variable.name, {value});
        variables_.mark_exported(variable.name);
        defined_.insert(variable.name);
    }

    [[nodiscard]] const Variables& variables() const { return variables_; }

private:
    std::size_t read_at(const SourceText& source, std::size_t at, SourceChars& chars) {
        const std::string_view rest = std::string_view(source.text).substr(at);
        SourceRange range{&source, at, at + 1, quote_};
        if (rest[0] == placeholder_start) {
            arena_->placeholders.push_back(range);
        }
        if (quote_ == Quote::kubernetes && rest.starts_with("$$")) {
            ++range.end;
        } else if (quote_ == Quote::kubernetes && rest.starts_with("$(")) {
            const std::string name(rest.substr(2, rest.find(')') - 2));
            if (defined_.contains(name) && contains(rest, ")")) {
                range.end = at + name.size() + 3;
                const PossibleValues possible = variables_.get(name);
                const SourceChars value =
                    possible->front().kind == VariableValue::Kind::unknown
                        ? SourceChars{{unknown_text, range, nullptr}}
                        : record_use(possible->front().chars, range, possible, *arena_);
                chars.insert(chars.end(), value.begin(), value.end());
                return range.end;
            }
        }
        chars.push_back({rest[0], range, nullptr});
        return range.end;
    }

    Arena* arena_;
    Quote quote_;
    Variables variables_;
    std::set<std::string> defined_;
};

/// Returns a stand-in for the image's entrypoint, to put before the arguments that it receives.
Field entrypoint_field(const Fields& arguments) {
    const std::string& first = arguments[0].text;
    const bool shell = first.starts_with('-') && !first.starts_with("--") && first.ends_with('c') &&
                       arguments.size() > 1 && contains_any(arguments[1].text, " \n");
    Field field;
    field.text = shell ? "sh" : "(entrypoint)";
    return field;
}

} // namespace

Trace trace_process(const ProcessSpec& process, OperandMode operands) {
    Trace trace;
    if (operands == OperandMode::record) {
        trace.operands.emplace();
    }
    ProcessReader reader(process, *trace.arena);
    Strings words = process.command;
    words.insert(words.end(), process.args.begin(), process.args.end());
    for (std::size_t i = 0; i < process.env.size(); ++i) {
        const ProcessSpec::EnvVar& variable = process.env[i];
        reader.define(variable, words.size() + i);
        if (trace.operands && variable.text && !variable.removed) {
            const SourceChars chars = reader.variables().get(variable.name)->front().chars;
            trace.operands->push_back({chars, variable.name, true, {}, nullptr, 0});
        }
    }
    Fields fields;
    for (const std::string& word : words) {
        fields.push_back(reader.read(word, fields.size()));
    }
    if (fields.empty()) {
        return trace;
    }
    Interpreter interpreter(trace, reader.variables());
    if (process.is_script) {
        interpreter.run_script(fields[0].chars, {});
        return trace;
    }
    if (process.command.empty() && (is_option(fields[0].text) || contains(fields[0].text, "="))) {
        fields.insert(fields.begin(), entrypoint_field(fields));
    }
    interpreter.invoke(fields, fields.back());
    return trace;
}

bool in_different_branches(const Invocation& a, const Invocation& b) {
    const auto [x, y] = std::ranges::mismatch(a.branches, b.branches);
    return x != a.branches.end() && y != b.branches.end() && x->first == y->first;
}

std::string text_after(const Invocation& invocation) {
    const SourceRange& end = invocation.last_word.range;
    return end.source == nullptr
               ? ""
               : replace_all(std::string_view(end.source->text).substr(end.end), "\\\n", "");
}

std::string describe(const Invocation& invocation) {
    const std::string text = join(texts_of(invocation.fields), " ");
    return excerpt(replace_all(text, std::string(1, unknown_text), "$..."), 100);
}

} // namespace ztune::shell
