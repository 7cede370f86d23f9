#pragma once

#include "core/value.hpp"
#include "patch/shell/containers.hpp"
#include "patch/shell/editor.hpp"

namespace ztune {

/// The variables from which Apptainer and Singularity set this one inside a container.
Strings container_aliases(const std::string& name);

/// The bytes `[begin, end)` of a field, as something to edit.
shell::Field subfield(const shell::Field& field, std::size_t begin, std::size_t end);

/// `NAME=text` as the whole value of an `--env` of Apptainer, which may read it as a row of CSV.
std::string apptainer_assignment(const std::string& name, const std::string& text);

/// Overwrites, or with null drops, each value that the container's `--env` gives the variable.
void overwrite_in_container(const shell::Fields& fields, const shell::ContainerCommand& container,
                            const std::string& name, const Value& value, shell::Editor& editor);

} // namespace ztune
