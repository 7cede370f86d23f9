#include "patch/container_env.hpp"

namespace ztune {
namespace {

using shell::ContainerCommand;
using shell::Field;

/// Returns `NAME=text` as a quoted CSV field.
std::string csv_assignment(const std::string& name, const std::string& text) {
    return '"' + name + "=" + replace_all(text, "\"", "\"\"") + '"';
}

void drop_env_option(const shell::Fields& fields, const ContainerCommand::EnvOption& variable,
                     shell::Editor& editor) {
    const Field& field = fields[variable.value_at];
    if (variable.end < field.text.size()) {
        editor.erase(subfield(field, variable.begin, variable.end + 1));
    } else if (variable.in_list) {
        editor.erase(subfield(field, variable.begin - 1, variable.end));
    } else if (variable.bundled) {
        // Only the value is erased. `-ite NAME` passes nothing on while the variable is unset.
        editor.erase(subfield(field, variable.begin + variable.name.size(), variable.end));
    } else {
        for (std::size_t at = variable.at; at <= variable.value_at; ++at) {
            editor.erase(fields[at]);
        }
    }
}

void overwrite_env_option(const Field& field, ContainerCommand::Family family,
                          const ContainerCommand::EnvOption& variable, const std::string& text,
                          shell::Editor& editor) {
    const Field part = subfield(field, variable.begin, variable.end);
    const bool in_row = variable.in_list || contains(text, "=");
    if (part.text.starts_with('"') ||
        (family == ContainerCommand::Family::apptainer && in_row && contains_any(text, ",\"\n"))) {
        editor.replace(part, csv_assignment(variable.name, text));
    } else if (variable.end == field.text.size()) {
        editor.replace(field, text, variable.begin + variable.name.size() + 1);
    } else {
        editor.replace(part, text, variable.name.size() + 1);
    }
}

} // namespace

Field subfield(const Field& field, std::size_t begin, std::size_t end) {
    if (begin == 0 && end == field.text.size()) {
        return field;
    }
    Field part;
    part.chars.assign(field.chars.begin() + static_cast<std::ptrdiff_t>(begin),
                      field.chars.begin() + static_cast<std::ptrdiff_t>(end));
    part.text = shell::text_of(part.chars);
    part.word_split = field.word_split || field.splits_variables;
    return part;
}

std::string apptainer_assignment(const std::string& name, const std::string& text) {
    const bool needs_quotes = contains(text, "=") && contains_any(text, ",\"\n");
    return needs_quotes ? csv_assignment(name, text) : name + "=" + text;
}

Strings container_aliases(const std::string& name) {
    return {"APPTAINERENV_" + name, "SINGULARITYENV_" + name};
}

void overwrite_in_container(const shell::Fields& fields, const ContainerCommand& container,
                            const std::string& name, const Value& value, shell::Editor& editor) {
    for (const ContainerCommand::EnvOption& variable : container.variables) {
        if (variable.name != name || !variable.assigned) {
            continue;
        }
        if (value.is_null()) {
            drop_env_option(fields, variable, editor);
        } else {
            overwrite_env_option(fields[variable.value_at], container.family, variable,
                                 value.text(), editor);
        }
    }
}

} // namespace ztune
