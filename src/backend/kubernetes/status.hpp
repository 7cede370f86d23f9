#pragma once

#include "backend/backend.hpp"
#include "backend/kubernetes/waiting.hpp"

namespace ztune::kube {

struct Container {
    std::string name;
    bool has_run = false;
    bool unfinished = false;
    /// Its node may never answer for it again.
    bool doubtful = false;
    /// It crashed and is restarted, so the log that tells why is the `previous` one.
    bool previous = false;
    std::string pod = {}; // NOLINT(readability-redundant-member-init)
};

/// What a job and its pods show at one moment.
struct Sighting {
    JobStatus status;
    /// By stream: each pod's main container, and any init container or sidecar that failed it.
    std::map<std::string, Container> containers;
    Wait wait;
    /// How it ends if a node that is silent stays so.
    std::optional<Failure> silence;
    /// The job is over although it does not say so, as its controller may be about to.
    bool inferred = false;
    /// A pod still runs that may yet print the result, or show why the job failed.
    bool lingers = false;
    /// If the job's start was too slow for its deadline, the time that later jobs get for theirs.
    Duration start_allowance{};
    /// The pod that stopped waiting for a leading pod which was only slow, if there is one.
    std::string pod_that_gave_up;
    /// Set where the job seems not to have started, but the pods that would prove it are gone. It
    /// is how the job ends unless it was seen in the queue.
    std::optional<Failure> if_it_ran;
};

/// `container` is the spec's, or empty. `witness` is that of an earlier sighting. `now` is by the
/// server's clock.
Sighting sight(const Kind& kind, const Json& job, const std::vector<const Json*>& pods,
               const std::string& container, const std::string& witness, Time now);

} // namespace ztune::kube
