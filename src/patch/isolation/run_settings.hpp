#pragma once

#include "patch/isolation/scan.hpp"
#include "spec/spec.hpp"

namespace ztune::isolation {

/// What isolation needs to know about one run.
struct RunSettings {
    const JobHost* host = nullptr;
    const SharedSettings* shared = nullptr;
    /// The job's name, which is unique across all runs of all studies.
    std::string job_name;
    /// The first of the run's ports. Unset if runs never overlap on one machine.
    std::optional<int> first_port;
    static constexpr int ports_per_run = 8;

    /// Returns the text that is added to a path or a name to make it unique to this run.
    [[nodiscard]] std::string tag() const { return "ztune-" + job_name; }
    /// Whether the spec's `shared` lists this setting or path.
    [[nodiscard]] bool is_shared(std::string_view name) const;
    [[nodiscard]] bool is_shared(const JobValue& value) const;
};

/// One thing that isolation did to a job.
struct Change {
    /// The option, variable or key, as `shared` would list it.
    std::string name;
    /// A sentence for the user, without a full stop.
    std::string description;
    /// Whether the old path is known only when the job runs.
    bool is_dynamic = false;
    /// Whether the change concerns only a file that receives a command's printed output.
    bool is_log = false;

    bool operator==(const Change&) const = default;
};
using Changes = std::vector<Change>;

/// Adds the change unless it is listed already.
void add_change(Changes& changes, Change change);

/// Throws the `Error` for something that all trials would share. `remedy` says how to separate it,
/// and `name` is what `shared` must list to accept it.
[[noreturn]] void fail_shared(std::string_view problem, std::string_view remedy,
                              std::string_view name);

} // namespace ztune::isolation
