#pragma once

#include "core/base_job.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// All that the database keeps of a study beside its trials.
struct StudyRecord {
    /// Short and random; it labels the study's jobs.
    std::string id;
    std::string name;
    SpecSource source;
    BaseJob base;
    /// The spec's, unless the command line said otherwise.
    std::int64_t seed = 0;
    int trials = 0;
    int parallel = 1;
    /// The folder of its logs. If relative, then to the database's folder, so both can be moved.
    std::filesystem::path logs;
    /// Why it ended; empty until then.
    std::string stop_reason;
    /// Copies of the trials that `warm_start` names.
    Json warm_start = Json::object();
    /// The fingerprints of the scripts and config files that its trials ran with.
    Json inputs = Json::object();
    /// Where its database was when it last ran, which shows a database that was moved or copied.
    /// Both are empty in formats before 6.
    std::filesystem::path database_path = {}; // NOLINT(readability-redundant-member-init)
    std::string host = {};                    // NOLINT(readability-redundant-member-init)
};

} // namespace ztune
