#include "patch/shell/interpreter.hpp"
#include "util/unicode.hpp"

namespace ztune::shell {
namespace {

/// Reads a slot's own strings, as the platform hands them to the program.
class Roots {
public:
    Roots(const Slot& slot, Arena& arena) : arena_(&arena), quote_(quote_of(slot)) {}

    Field read(const std::string& text, std::size_t root) {
        arena_->spend(text.size());
        const Source& source = arena_->sources.emplace_back(Source{text, {}, root, 0});
        Field field;
        field.kind = Field::Kind::argument;
        field.place = {&source, 0, text.size(), quote_};
        for (std::size_t at = 0; at < text.size();) {
            at = read_at(source, at, field.cells);
        }
        field.text = text_of(field.cells);
        return field;
    }

    void define(const Slot::Variable& variable, std::size_t root) {
        Binding value;
        if (variable.text && !variable.removed) {
            value = {Binding::Kind::text, read(*variable.text, root).cells, {}};
        }
        variables_.set(variable.name, {value});
        variables_.mark_exported(variable.name);
        defined_.insert(variable.name);
    }

    [[nodiscard]] const Variables& variables() const { return variables_; }

private:
    std::size_t read_at(const Source& source, std::size_t at, Cells& cells) {
        const std::string_view rest = std::string_view(source.text).substr(at);
        Place place{&source, at, at + 1, quote_};
        if (rest[0] == placeholder_start) {
            arena_->placeholders.push_back(place);
        }
        if (quote_ == Quote::dollars && rest.starts_with("$$")) {
            ++place.end;
        } else if (quote_ == Quote::dollars && rest.starts_with("$(")) {
            const std::string name(rest.substr(2, rest.find(')') - 2));
            if (defined_.contains(name) && contains(rest, ")")) {
                place.end = at + name.size() + 3;
                const Possible possible = variables_.get(name);
                const Cells value =
                    possible->front().kind == Binding::Kind::unknown
                        ? Cells{{unknown_text, place, nullptr}}
                        : through_use(possible->front().cells, place, possible, *arena_);
                cells.insert(cells.end(), value.begin(), value.end());
                return place.end;
            }
        }
        cells.push_back({rest[0], place, nullptr});
        return place.end;
    }

    Arena* arena_;
    Quote quote_;
    Variables variables_;
    std::set<std::string> defined_;
};

/// Stands before arguments that go to an image's entrypoint.
Field entrypoint(const Fields& arguments) {
    const std::string& first = arguments[0].text;
    const bool shell = first.starts_with('-') && !first.starts_with("--") && first.ends_with('c') &&
                       arguments.size() > 1 && contains_any(arguments[1].text, " \n");
    Field field;
    field.text = shell ? "sh" : "(entrypoint)";
    return field;
}

} // namespace

Trace trace_slot(const Slot& slot, Operands operands) {
    Trace trace;
    if (operands == Operands::record) {
        trace.operands.emplace();
    }
    Roots roots(slot, *trace.arena);
    Strings words = slot.command;
    words.insert(words.end(), slot.args.begin(), slot.args.end());
    for (std::size_t i = 0; i < slot.env.size(); ++i) {
        const Slot::Variable& variable = slot.env[i];
        roots.define(variable, words.size() + i);
        if (trace.operands && variable.text && !variable.removed) {
            const Cells cells = roots.variables().get(variable.name)->front().cells;
            trace.operands->push_back({cells, variable.name, true, {}, nullptr, 0});
        }
    }
    Fields fields;
    for (const std::string& word : words) {
        fields.push_back(roots.read(word, fields.size()));
    }
    if (fields.empty()) {
        return trace;
    }
    Interpreter interpreter(trace, roots.variables());
    if (slot.script) {
        interpreter.run_script(fields[0].cells, {});
        return trace;
    }
    if (slot.command.empty() && (is_option(fields[0].text) || contains(fields[0].text, "="))) {
        fields.insert(fields.begin(), entrypoint(fields));
    }
    interpreter.invoke(fields, fields.back());
    return trace;
}

std::string text_after(const Invocation& invocation) {
    const Place& end = invocation.last.place;
    return end.source == nullptr
               ? ""
               : replace_all(std::string_view(end.source->text).substr(end.end), "\\\n", "");
}

std::string describe(const Invocation& invocation) {
    Strings words;
    for (const Field& field : invocation.fields) {
        words.push_back(replace_all(field.text, std::string(1, unknown_text), "$..."));
    }
    return excerpt(join(words, " "), 100);
}

} // namespace ztune::shell
