#include "patch/container_env.hpp"

namespace ztune {
namespace {

using shell::Container;
using shell::Field;

void drop(const shell::Fields& fields, const Container::Variable& variable, shell::Editor& editor) {
    const Field& field = fields[variable.value_at];
    if (variable.end < field.text.size()) {
        editor.erase(part_of(field, variable.begin, variable.end + 1));
    } else if (variable.listed) {
        editor.erase(part_of(field, variable.begin - 1, variable.end));
    } else if (variable.bundled) {
        // `-ite NAME` passes nothing on while the variable is not set.
        editor.erase(part_of(field, variable.begin + variable.name.size(), variable.end));
    } else {
        for (std::size_t at = variable.at; at <= variable.value_at; ++at) {
            editor.erase(fields[at]);
        }
    }
}

void overwrite(const Field& field, Container::Family family, const Container::Variable& variable,
               const std::string& text, shell::Editor& editor) {
    const Field part = part_of(field, variable.begin, variable.end);
    const bool in_row = variable.listed || contains(text, "=");
    if (part.text.starts_with('"') ||
        (family == Container::Family::apptainer && in_row && contains_any(text, ",\"\n"))) {
        editor.replace(part, '"' + variable.name + "=" + replace_all(text, "\"", "\"\"") + '"');
    } else if (variable.end == field.text.size()) {
        editor.replace(field, text, variable.begin + variable.name.size() + 1);
    } else {
        editor.replace(part, text, variable.name.size() + 1);
    }
}

} // namespace

Field part_of(const Field& field, std::size_t begin, std::size_t end) {
    if (begin == 0 && end == field.text.size()) {
        return field;
    }
    Field part;
    part.cells.assign(field.cells.begin() + static_cast<std::ptrdiff_t>(begin),
                      field.cells.begin() + static_cast<std::ptrdiff_t>(end));
    part.text = shell::text_of(part.cells);
    part.split = field.split || field.splits_variables;
    return part;
}

std::string apptainer_assignment(const std::string& name, const std::string& text) {
    const bool needs_quotes = (contains(text, "=") && contains_any(text, ",\"\n"));
    return needs_quotes ? '"' + name + "=" + replace_all(text, "\"", "\"\"") + '"'
                        : name + "=" + text;
}

Strings container_aliases(const std::string& name) {
    return {"APPTAINERENV_" + name, "SINGULARITYENV_" + name};
}

void overwrite_in_container(const shell::Fields& fields, const Container& container,
                            const std::string& name, const Value& value, shell::Editor& editor) {
    for (const Container::Variable& variable : container.variables) {
        if (variable.name != name || !variable.assigned) {
            continue;
        }
        if (value.is_null()) {
            drop(fields, variable, editor);
        } else {
            overwrite(fields[variable.value_at], container.family, variable, value.text(), editor);
        }
    }
}

} // namespace ztune
