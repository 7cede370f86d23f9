#pragma once

#include "patch/isolation/run_settings.hpp"

/// Isolation stops a run from overwriting the outputs of the base job and of other runs. It lists
/// the job's values (scan.hpp), finds the paths that are written (outputs.hpp), and edits the job
/// (steps.hpp).
namespace ztune::isolation {

/// An output path of the base job, and the path that a run uses instead.
struct MovedPath {
    std::string name;
    /// Both paths are written as seen from the job's starting folder.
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

/// Gives the job separate output paths, ports and a new experiment tracker run, and turns
/// publishing off. Throws `Error`, with the lines to add to the spec, for anything that cannot be
/// separated.
IsolationResult isolate(const RunSettings& run, JobParts& job);

} // namespace ztune::isolation
