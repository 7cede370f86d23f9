#pragma once

#include "backend/backend.hpp"
#include "backend/kubernetes/kinds.hpp"

namespace ztune::kube {

struct Container {
    std::string name;
    bool has_run = false;
};

/// What a job and its pods show at one moment.
struct Sighting {
    JobStatus status;
    /// Each pod's main container.
    std::map<std::string, Container> containers;
    /// It waits for something that seldom comes, such as an image that cannot be pulled.
    bool blocked = false;
};

/// `container` is the spec's, or empty. `now` is by the server's clock.
Sighting sight(const Kind& kind, const Json& job, const std::vector<const Json*>& pods,
               const std::string& container, Time now);

} // namespace ztune::kube
