#pragma once

#include "backend/kubernetes/layout.hpp"
#include "util/time.hpp"

#include <tuple>

namespace ztune::kube {

/// What one of a job's pods shows. Its times are those of its main container.
struct Pod {
    const Json* json = nullptr;
    std::string name;
    std::string uid;
    std::string container;
    /// Null if the job has no such role.
    const Group* group = nullptr;
    /// The job's success waits for its own.
    bool decides = false;
    /// Role, index, age, name.
    std::tuple<std::ptrdiff_t, std::int64_t, std::string, std::string> rank;
    std::optional<Time> started;
    std::optional<Time> finished;
    /// Its main container ended with an error, and is not rightly restarted.
    bool crashed = false;
    /// It is restarted all the same, and its times are those of the run that crashed.
    bool runs_again = false;
    bool failed = false;
    bool over = false;
    /// Its deletion was asked for before its main container ended.
    bool cut_short = false;
    /// Its node has stopped reporting, so the rest may be out of date.
    bool out_of_touch = false;
    /// The containers that run on after the main one has ended.
    Strings sidecars;

    [[nodiscard]] bool is(Part part) const {
        return (group != nullptr ? group->part : Part::rank) == part;
    }
};

/// `layout` and `json` must outlive the result. `wanted` is the spec's container, or empty.
Pod read_pod(const Kind& kind, const Layout& layout, const Json& json, const std::string& wanted);

/// Null unless the object has this condition and it is true. The list's order means nothing.
const Json* true_condition(const Json& object, std::string_view type);

/// How a container ended, or null. A crash is not hidden by the run that followed it.
const Json& ending_of(const Json& container_status);

/// When the deletion of a pod was asked for, if it was.
std::optional<Time> deletion_time(const Json& pod);

/// Whether the pod's node has stopped reporting.
bool is_out_of_touch(const Json& pod);

/// Which of its role's Jobs a JobSet's pod belongs to; 0 for any other pod.
std::int64_t job_index_of(const Json& pod);

/// Those of the init containers first.
std::vector<Json> container_statuses(const Json& pod);

} // namespace ztune::kube
