#pragma once

#include "platform/inspection.hpp"
#include "spec/job_section.hpp"

#include <span>

namespace ztune {

/// What one back end's folder contributes to ztune. `registry.cpp` has one line for each folder.
struct PlatformFactory {
    /// The sections under `job` that the folder reads. Each sets `Spec::platform` and `traits`.
    std::vector<JobSection> sections;
    /// The options that the folder adds to `ztune init`.
    std::vector<InitOption> init_options;
    /// Returns the job that `ztune init` was given, or nothing if it belongs to another back end.
    /// It may be null.
    std::optional<InspectedJob> (*inspect)(const InitRequest& request) = nullptr;
    /// Runs a hidden command with which the back end starts ztune again, and returns whether the
    /// arguments were such a command. It may be null.
    bool (*run_internal_command)(std::span<char*> arguments) = nullptr;
};

const std::vector<PlatformFactory>& platform_factories();

/// Parses a spec for any registered back end. Throws one `Error` that has a line for each mistake.
Spec parse_spec(const SpecSource& source);

/// Returns the job that `ztune init` should write a spec for. Throws `Error` or `Unavailable`.
InspectedJob inspect_job(const InitRequest& request);

/// Returns a spec that serves only to find and stop jobs on this machine when no database is left.
Spec spec_for_local_orphans();

} // namespace ztune
