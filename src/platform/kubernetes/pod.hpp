#pragma once

#include "platform/kubernetes/layout.hpp"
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
    const PodGroup* group = nullptr;
    /// The job's success waits for its own.
    bool is_required = false;
    /// Role, index, age, name.
    std::tuple<std::ptrdiff_t, std::int64_t, std::string, std::string> sort_key;
    std::optional<Time> started;
    std::optional<Time> finished;
    /// Its main container ended with an error, and is not rightly restarted.
    bool crashed = false;
    /// It is restarted all the same, and its times are those of the run that crashed.
    bool restarted = false;
    bool failed = false;
    bool terminated = false;
    /// Its deletion was asked for before its main container ended.
    bool deleted_early = false;
    /// Its node has stopped reporting, so the rest may be out of date.
    bool node_unreachable = false;
    /// The containers that run on after the main one has ended.
    Strings running_sidecars;

    [[nodiscard]] bool is(PodPurpose part) const {
        return (group != nullptr ? group->purpose : PodPurpose::rank) == part;
    }
};

inline bool is_rank(const Pod& pod) {
    return pod.is(PodPurpose::rank);
}

/// `layout` and `json` must outlive the result. `wanted` is the spec's container, or empty.
Pod read_pod(const JobKind& kind, const PodLayout& layout, const Json& json,
             const std::string& wanted);

/// Null unless the object has this condition and it is true. The list's order means nothing.
const Json* true_condition(const Json& object, std::string_view type);

/// How a container ended, or null. A crash is not hidden by the run that followed it.
const Json& terminated_state(const Json& container_status);

/// When the deletion of a pod was asked for, if it was.
std::optional<Time> deletion_time(const Json& pod);

/// Whether the pod's node has stopped reporting.
bool is_node_unreachable(const Json& pod);

/// Which of its role's Jobs a JobSet's pod belongs to; 0 for any other pod.
std::int64_t job_index_of(const Json& pod);

/// Those of the init containers first.
std::vector<Json> container_statuses(const Json& pod);

/// The most GPUs that these pods hold, or held, at one time. One that has no node holds none.
int count_gpus(const PodLayout& layout, const std::vector<Pod>& pods);

} // namespace ztune::kube
