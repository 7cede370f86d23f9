#pragma once

#include "backend/kubernetes/pod.hpp"

#include <cstdint>

namespace ztune::kube {

/// Why a job has not started.
struct Wait {
    enum class Outlook : std::uint8_t {
        open,     ///< it may start whenever there is room
        blocked,  ///< it lacks something that seldom comes, such as an image or a Secret
        hopeless, ///< no change to the cluster would help
    };

    /// Empty where nothing tells.
    std::string why;
    Outlook outlook = Outlook::open;
    /// A field selector for the events that may tell more: those of a pod, or of what makes it.
    std::string ask;
    /// An image is being pulled. Meanwhile a pod still shows how its last pull failed.
    bool pulling = false;
};

Wait find_wait(const Kind& kind, const Json& job, const Layout& layout,
               const std::vector<Pod>& pods);

/// What a list of one object's events says. Only the newest counts, as the others may be overcome.
Wait wait_in_events(const Json& events);

} // namespace ztune::kube
