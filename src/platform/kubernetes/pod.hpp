#pragma once

#include "platform/kubernetes/layout.hpp"
#include "util/time.hpp"

#include <tuple>

namespace ztune::kube {

/// The state of one of a job's pods. The times are those of its main container.
struct Pod {
    const Json* json = nullptr;
    std::string name;
    std::string uid;
    std::string container;
    /// The pod's group, or null if the job has no such role.
    const PodGroup* group = nullptr;
    /// The job succeeds only when this pod does.
    bool is_required = false;
    /// Orders pods by role, index, creation time and name.
    std::tuple<std::ptrdiff_t, std::int64_t, std::string, std::string> sort_key;
    std::optional<Time> started;
    std::optional<Time> finished;
    /// The main container ended with an error, and the job is not meant to restart it.
    bool crashed = false;
    /// The container was restarted despite that. The times are those of the run that crashed.
    bool restarted = false;
    /// The container has crashed once, and the kubelet has not restarted it yet.
    bool awaits_first_restart = false;
    bool failed = false;
    bool terminated = false;
    /// The pod's deletion was requested before its main container ended.
    bool deleted_early = false;
    /// The pod's node has stopped reporting, so the other members may be out of date.
    bool node_unreachable = false;
    /// The containers that are still running after the main container has ended.
    Strings running_sidecars;

    [[nodiscard]] bool is(PodPurpose purpose) const {
        return (group != nullptr ? group->purpose : PodPurpose::rank) == purpose;
    }
};

inline bool is_rank(const Pod& pod) {
    return pod.is(PodPurpose::rank);
}

/// `layout` and `json` must outlive the result. `wanted` is the spec's container, and may be empty.
Pod read_pod(const JobKind& kind, const PodLayout& layout, const Json& json,
             const std::string& wanted);

/// Returns the condition of this type if its status is True, and otherwise null.
const Json* true_condition(const Json& object, std::string_view type);

/// Returns a container's `terminated` state, or null. A crash takes precedence over a later run.
const Json& terminated_state(const Json& container_status);

/// Returns the time at which the pod's deletion was requested, if it was.
std::optional<Time> deletion_time(const Json& pod);

bool is_node_unreachable(const Json& pod);

/// Returns the index of the Job that a JobSet's pod belongs to, or 0 for any other pod.
std::int64_t job_index_of(const Json& pod);

/// Returns the statuses of the init containers, followed by those of the other containers.
std::vector<Json> container_statuses(const Json& pod);

/// Returns the most GPUs that these pods have held at one time. An unscheduled pod holds none.
int count_gpus(const PodLayout& layout, const std::vector<Pod>& pods);

} // namespace ztune::kube
