#pragma once

#include "core/value.hpp"
#include "patch/shell/containers.hpp"
#include "patch/shell/editor.hpp"

namespace ztune {

/// Returns the host variables from which Apptainer and Singularity set `name` in a container.
Strings container_aliases(const std::string& name);

/// Returns the bytes `[begin, end)` of a field as a field that can be edited.
shell::Field subfield(const shell::Field& field, std::size_t begin, std::size_t end);

/// Returns `NAME=text` for Apptainer's `--env`, quoted where Apptainer would parse it as CSV.
std::string apptainer_assignment(const std::string& name, const std::string& text);

/// Overwrites each value that the container's `--env` options give the variable. Null removes them.
void overwrite_in_container(const shell::Fields& fields, const shell::ContainerCommand& container,
                            const std::string& name, const Value& value, shell::Editor& editor);

} // namespace ztune
