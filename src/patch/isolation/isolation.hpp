#pragma once

#include "patch/isolation/run_settings.hpp"

/// Keeps a run from touching what the base job and the other runs write.
namespace ztune::isolation {

/// An output path of the base job, and the one that a run has in its place.
struct MovedPath {
    std::string name;
    /// Both are as the job would write them from the folder in which it starts.
    std::string original;
    std::string moved;
    bool is_file = false;
};

struct IsolationResult {
    std::vector<MovedPath> outputs;
    Changes changes;
    /// The volumes that the runs share with the base job.
    Strings shared_mounts;
};

/// Gives the job its own output paths, tracker run and ports, and turns publishing off. Throws
/// `Error`, with the lines to add to the spec, for anything shared that cannot be separated.
IsolationResult isolate(const RunSettings& run, JobParts& job);

} // namespace ztune::isolation
