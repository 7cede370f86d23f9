#pragma once

#include "core/value.hpp"
#include "patch/shell/containers.hpp"
#include "patch/shell/editor.hpp"

namespace ztune {

/// The variables from which Apptainer and Singularity set this one inside a container.
Strings container_aliases(const std::string& name);

/// Overwrites, or with null drops, each value that the container's `--env` gives the variable.
void overwrite_in_container(const shell::Fields& fields, const shell::Container& container,
                            const std::string& name, const Value& value, shell::Editor& editor);

} // namespace ztune
