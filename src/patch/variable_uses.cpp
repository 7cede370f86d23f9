#include "patch/variable_uses.hpp"

#include "util/error.hpp"

namespace ztune {
namespace {

using shell::Cell;
using shell::Invocation;
using shell::Rank;

/// Whether `name` stands in the text as a whole name.
bool has_name(std::string_view text, const std::string& name) {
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

bool came_from(const Cell& cell, const std::string& name) {
    const auto names_it = [&](const shell::Place& place) {
        return place.source != nullptr &&
               has_name(std::string_view(place.source->text)
                            .substr(place.begin, place.end - place.begin),
                        name);
    };
    for (const shell::Use* use = cell.use; use != nullptr; use = use->inner) {
        if (names_it(use->place)) {
            return true;
        }
    }
    const shell::Source* const source = cell.place.source;
    return (cell.c == shell::unknown_text && names_it(cell.place)) ||
           (source != nullptr && cell.place.begin < source->cells.size() &&
            came_from(source->cells[cell.place.begin], name));
}

bool expands_in(const shell::Cells& cells, const std::string& name) {
    return std::ranges::any_of(cells, [&](const Cell& cell) { return came_from(cell, name); });
}

Rank best_rank(const shell::Trace& trace) {
    Rank best = Rank::utility;
    for (const Invocation& command : trace.invocations) {
        best = command.followed || command.captured ? best : std::max(best, command.layout.rank);
    }
    return best;
}

Rank rank_of_script(const std::string& script) {
    Slot slot;
    slot.script = true;
    slot.command = {script};
    try {
        return best_rank(shell::trace_slot(slot));
    } catch (const Error&) {
        return Rank::other;
    }
}

} // namespace

std::string all_text(const Slot& slot) {
    std::string text = join(slot.command, " ") + " " + join(slot.args, " ");
    for (const Slot::Variable& variable : slot.env) {
        text += " " + variable.text.value_or("");
    }
    return text;
}

bool expands_variable(std::span<const shell::Field> fields, const std::string& name) {
    return std::ranges::any_of(
        fields, [&](const shell::Field& field) { return expands_in(field.cells, name); });
}

bool may_read_variable(const shell::Trace& trace, const Invocation& command,
                       const std::string& name) {
    const shell::Layout& layout = command.layout;
    const bool detached = std::ranges::any_of(
        layout.containers, [](const shell::Container& one) { return one.is_on("-d --detach"); });
    if (!command.followed && layout.runs == shell::Layout::Runs::nothing) {
        // An image's own command is the job's program, unless it is a service beside another.
        return !layout.containers.empty() &&
               (!(detached || command.captured) || best_rank(trace) == Rank::utility);
    }
    if (command.followed && (has_name(command.fields[layout.program].text, name) ||
                             has_name(shell::text_of(command.input), name))) {
        return true;
    }
    const Rank least =
        detached || command.captured ? std::max(Rank::other, best_rank(trace)) : Rank::other;
    return std::ranges::any_of(trace.invocations, [&](const Invocation& one) {
        const bool prints_it = one.fields[one.layout.program].text == "printenv";
        return !one.followed && (one.id == command.id || one.id.starts_with(command.id + "/")) &&
               (one.layout.rank >= least || prints_it);
    });
}

bool remote_program_lacks(const shell::Trace& trace, const Invocation& command, std::size_t first,
                          const VariableSetting& variable) {
    Strings words;
    for (const shell::Field& field :
         std::span(command.fields).subspan(std::min(first, command.fields.size()))) {
        words.push_back(field.text);
    }
    const std::string script = join(words, " ") + "\n" + shell::text_of(command.input);
    const auto sends_it = [&](const shell::Field& field) {
        return contains(lower(field.text), "sendenv") && has_name(field.text, variable.name);
    };
    return !expands_variable(command.fields, variable.name) &&
           !expands_in(command.input, variable.name) &&
           !contains(script, variable.name + "=" + variable.value.text()) &&
           std::ranges::none_of(command.fields, sends_it) &&
           rank_of_script(script) >= std::max(Rank::other, best_rank(trace));
}

} // namespace ztune
