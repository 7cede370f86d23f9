#pragma once

#include "spec/job_section.hpp"

namespace ztune {

// Each reads its keys of the spec's top level into `spec`. Parameters come first.

void read_parameters(const SpecSection& top, Spec& spec);
/// `constraints`, `enqueue` and `warm_start`.
void read_search_keys(const SpecSection& top, const std::filesystem::path& folder, Spec& spec);
void read_job(const SpecSection& top, const std::vector<JobSection>& sections,
              const std::filesystem::path& folder, Spec& spec);
/// `patch.files`, which the job's templates may name.
void read_file_rules(const SpecSection& top, const std::filesystem::path& folder, Spec& spec);
void read_patch(const SpecSection& top, const std::filesystem::path& folder, Spec& spec);
void read_objective(const SpecSection& top, const std::filesystem::path& folder, Spec& spec);
/// `stop_early` and `budget`.
void read_stopping(const SpecSection& top, Spec& spec);

/// These throw `Error` for a node that is something else.
Duration to_duration(const Yaml& node);
Hook to_hook(const Yaml& node, const std::filesystem::path& folder);

/// The parameter that the key names, or null if that has mistakes of its own. Throws `Error` if
/// there is none.
const Parameter* to_parameter(const Yaml& key, const Spec& spec);
/// The parameter's own spelling of a value. Throws `Error` if it is not one of its values.
Value to_parameter_value(const Parameter& parameter, const Yaml& node);

/// Parses an expression, with or without `${{ }}` around it.
Expression to_expression(const Yaml& node);
/// A scalar whose templates use only names that exist. Throws `Error` otherwise.
Template to_template(const Yaml& node, const Spec& spec);

/// Throws `Error` unless the key can name an environment variable.
std::string to_variable_name(const Yaml& key);

} // namespace ztune
