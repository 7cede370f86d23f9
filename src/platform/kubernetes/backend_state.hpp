#pragma once

#include "core/trial.hpp"
#include "platform/kubernetes/pod.hpp"

namespace ztune::kube {

// Some evictions and preemptions leave no trace but new pods. A job's witness is what shows them.

/// The parts of the text that is stored with a run.
struct BackendState {
    /// When the job started. Its pods show this too, but a deadline can delete them.
    std::optional<Time> start;
    /// What `witness_of` returned. The functions below take this part.
    std::string running_pods;

    static BackendState parse(const std::string& text);
    [[nodiscard]] std::string to_string() const;
};

/// `name=uid` for each pod that runs, and when a queue last let the job go. Empty if none runs.
std::string encode_running_pods(const Json& job, const std::vector<Pod>& pods);
bool was_seen_running(const Pod& pod, const std::string& witness);

/// A pod that has been deleted in mid-run. Once the job's work is `done`, one that is simply gone
/// may have finished first, and only ranks matter.
std::optional<Failure> pod_deletion_failure(const std::vector<Pod>& pods,
                                            const std::string& witness, bool done);

/// Whether a queue holds the job back now.
bool is_suspended(const JobKind& kind, const Json& job);
/// Whether the job has been suspended or resumed since it gave this witness, or ever if that is
/// empty.
bool was_suspended(const Json& job, const std::string& witness);

} // namespace ztune::kube
