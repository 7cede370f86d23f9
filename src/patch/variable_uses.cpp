#include "patch/variable_uses.hpp"

#include "util/error.hpp"

namespace ztune {
namespace {

using shell::Invocation;
using shell::ProgramKind;
using shell::SourceChar;

/// Whether `name` stands in the text as a whole name.
bool contains_identifier(std::string_view text, const std::string& name) {
    for (std::size_t at = text.find(name); at != std::string_view::npos;
         at = text.find(name, at + 1)) {
        const std::string_view rest = text.substr(at + name.size());
        if ((at == 0 || (!is_name_char(text[at - 1]) && text[at - 1] != '-')) &&
            (rest.empty() || !is_name_char(rest[0]))) {
            return true;
        }
    }
    return false;
}

bool came_from_variable(const SourceChar& cell, const std::string& name) {
    const auto names_it = [&](const shell::SourceRange& place) {
        return place.source != nullptr &&
               contains_identifier(std::string_view(place.source->text)
                                       .substr(place.begin, place.end - place.begin),
                                   name);
    };
    for (const shell::VariableUse* use = cell.use; use != nullptr; use = use->inner) {
        if (names_it(use->range)) {
            return true;
        }
    }
    const shell::SourceText* const source = cell.range.source;
    return (cell.c == shell::unknown_text && names_it(cell.range)) ||
           (source != nullptr && cell.range.begin < source->chars.size() &&
            came_from_variable(source->chars[cell.range.begin], name));
}

bool any_from_variable(const shell::SourceChars& cells, const std::string& name) {
    return std::ranges::any_of(
        cells, [&](const SourceChar& cell) { return came_from_variable(cell, name); });
}

ProgramKind top_program_kind(const shell::Trace& trace) {
    ProgramKind best = ProgramKind::utility;
    for (const Invocation& command : trace.invocations) {
        best = command.starts_shell || command.in_substitution
                   ? best
                   : std::max(best, command.layout.kind);
    }
    return best;
}

ProgramKind script_program_kind(const std::string& script) {
    ProcessSpec slot;
    slot.is_script = true;
    slot.command = {script};
    try {
        return top_program_kind(shell::trace_process(slot));
    } catch (const Error&) {
        return ProgramKind::other;
    }
}

} // namespace

std::string searchable_text(const ProcessSpec& slot) {
    std::string text = join(slot.command, " ") + " " + join(slot.args, " ");
    for (const ProcessSpec::EnvVar& variable : slot.env) {
        text += " " + variable.text.value_or("");
    }
    return text;
}

bool expands_variable(std::span<const shell::Field> fields, const std::string& name) {
    return std::ranges::any_of(
        fields, [&](const shell::Field& field) { return any_from_variable(field.chars, name); });
}

bool may_read_variable(const shell::Trace& trace, const Invocation& command,
                       const std::string& name) {
    const shell::CommandLayout& layout = command.layout;
    const bool detached =
        std::ranges::any_of(layout.containers, [](const shell::ContainerCommand& one) {
            return one.has_flag("-d --detach");
        });
    if (!command.starts_shell && layout.runs == shell::CommandLayout::Runs::nothing) {
        // An image's own command is the job's program, unless it is a service beside another.
        return !layout.containers.empty() && (!(detached || command.in_substitution) ||
                                              top_program_kind(trace) == ProgramKind::utility);
    }
    if (command.starts_shell && (contains_identifier(command.fields[layout.program].text, name) ||
                                 contains_identifier(shell::text_of(command.input), name))) {
        return true;
    }
    const ProgramKind least = detached || command.in_substitution
                                  ? std::max(ProgramKind::other, top_program_kind(trace))
                                  : ProgramKind::other;
    return std::ranges::any_of(trace.invocations, [&](const Invocation& one) {
        const bool prints_it = one.fields[one.layout.program].text == "printenv";
        return !one.starts_shell &&
               (one.id == command.id || one.id.starts_with(command.id + "/")) &&
               (one.layout.kind >= least || prints_it);
    });
}

bool remote_lacks_variable(const shell::Trace& trace, const Invocation& command, std::size_t first,
                           const EnvSetting& variable) {
    Strings words;
    for (const shell::Field& field :
         std::span(command.fields).subspan(std::min(first, command.fields.size()))) {
        words.push_back(field.text);
    }
    const std::string script = join(words, " ") + "\n" + shell::text_of(command.input);
    const auto sends_it = [&](const shell::Field& field) {
        return contains(lower(field.text), "sendenv") &&
               contains_identifier(field.text, variable.name);
    };
    return !expands_variable(command.fields, variable.name) &&
           !any_from_variable(command.input, variable.name) &&
           !contains(script, variable.name + "=" + variable.value.text()) &&
           std::ranges::none_of(command.fields, sends_it) &&
           script_program_kind(script) >= std::max(ProgramKind::other, top_program_kind(trace));
}

} // namespace ztune
