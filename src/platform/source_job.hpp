#pragma once

#include "spec/spec.hpp"

namespace ztune {

/// A job as its owner wrote it, before anything is done to make it a trial.
struct SourceJob {
    struct Log {
        /// The pod's name.
        std::string stream;
        std::string text;
    };

    /// With its annotations, namespace and status.
    Json job;
    /// In rank order; of a large job, only the first and last few.
    std::vector<Log> logs;
    /// Why there are no logs, if there are none.
    std::string no_logs_reason;
    /// It has ended well, so its logs hold all that a trial's would.
    bool succeeded = false;
};

/// Reads the job from the cluster or from its file; a file has no logs, and needs no cluster.
/// Throws `BaseJobMissing`, another `Error` or `Unavailable`.
SourceJob read_source_job(const KubernetesSettings& settings, bool with_logs);
/// The same for any back end; the others' jobs have no log that ztune can find.
SourceJob read_source_job(const Spec& spec);

} // namespace ztune
