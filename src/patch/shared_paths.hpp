#pragma once

#include "patch/slot.hpp"

namespace ztune {

/// Where what a job writes is seen by other jobs. `shared_storage` gives it for a job.
struct Storage {
    bool everywhere = true;
    /// Otherwise only below these folders, and at URLs.
    Strings folders;
};

/// An option or variable that names a place where a job writes its results or checkpoints.
struct SharedPath {
    /// As `patch.command.set` or `patch.env` names it.
    std::string name;
    bool variable = false;
    /// For messages: what only the running job knows is as it was written.
    std::string path;
    /// A template for a path of each trial's own. Empty where a part of the path is not known.
    std::string own;
    /// False where its name could also be that of an input, as `--ckpt-dir` can.
    bool certain = true;

    bool operator==(const SharedPath&) const = default;
};

/// Those of the main slots that every copy of the job would have, going by their names. A path to
/// resume from is among them if the job also writes there.
std::vector<SharedPath> shared_paths(const std::vector<Slot>& slots, const Storage& storage);

/// Says what is shared, and gives the rule that ends it.
std::string warning_about(const SharedPath& shared);

} // namespace ztune
