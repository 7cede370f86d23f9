#pragma once

#include "spec/job_section.hpp"

namespace ztune {

// Each of these functions reads some of the spec's top-level keys into `spec`. Call
// `read_parameters` first, because the others refer to the parameters.

void read_parameters(const SpecSection& top, Spec& spec);
/// Reads `constraints`, `enqueue` and `warm_start`.
void read_search_keys(const SpecSection& top, const std::filesystem::path& folder, Spec& spec);
void read_job(const SpecSection& top, const std::vector<JobSection>& sections,
              const std::filesystem::path& folder, Spec& spec);
/// Reads `patch.files`. This must precede `read_job`, whose templates may refer to the files.
void read_file_rules(const SpecSection& top, const std::filesystem::path& folder, Spec& spec);
void read_patch(const SpecSection& top, const std::filesystem::path& folder, Spec& spec);
void read_objective(const SpecSection& top, const std::filesystem::path& folder, Spec& spec);
/// Reads `stop_early` and `budget`.
void read_stopping(const SpecSection& top, Spec& spec);

// These conversions throw `Error` if the node is invalid.

Duration to_duration(const Yaml& node);
Hook to_hook(const Yaml& node, const std::filesystem::path& folder);

/// Returns the parameter that the key names, or null if its definition has errors.
const Parameter* to_parameter(const Yaml& key, const Spec& spec);
/// Returns one of the parameter's values, spelled as the parameter spells it.
Value to_parameter_value(const Parameter& parameter, const Yaml& node);

/// Parses an expression, with or without `${{ }}` around it.
Expression to_expression(const Yaml& node);
/// Parses a scalar as a template, which may only use names that exist.
Template to_template(const Yaml& node, const Spec& spec);

/// Returns the key's text, which must be a valid name for an environment variable.
std::string to_variable_name(const Yaml& key);

} // namespace ztune
