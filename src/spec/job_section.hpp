#pragma once

#include "spec/section.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// How to read one back end's section under `job`. The back ends in `platform/` supply these.
struct JobSection {
    /// The key under `job`, such as `slurm`.
    std::string name;
    /// The keys that the section may have.
    Strings keys;
    /// Reads the section into `spec`. Relative paths start at `folder`.
    std::function<void(const SpecSection& section, const std::filesystem::path& folder, Spec& spec)>
        read;
};

/// Parses a spec whose `job` is one of `sections`, and reads no file. Most callers want the
/// overload in `platform/registry.hpp`.
Spec parse_spec(const SpecSource& source, const std::vector<JobSection>& sections);

/// Reads a section that names its base job by exactly one of the keys `name` and `file`.
void read_name_or_file(const SpecSection& section, std::string_view advice,
                       const std::filesystem::path& folder, std::string& name,
                       std::filesystem::path& file);

/// Returns a scalar's text as written. Throws `Error` if one of its templates is invalid.
std::string to_template_text(const Yaml& node, const Spec& spec);

/// Returns whether a path, as a spec writes it, starts at the spec's folder.
bool is_relative_to_spec(std::string_view path);

} // namespace ztune
