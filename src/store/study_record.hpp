#pragma once

#include "core/base_job.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// Everything that the database stores about a study, except its trials.
struct StudyRecord {
    /// A short random id that labels the study's jobs.
    std::string id;
    std::string name;
    SpecSource source;
    BaseJob base;
    /// These three come from the spec, unless the command line overrode them.
    std::int64_t seed = 0;
    int trials = 0;
    int parallel = 1;
    /// The log folder. A relative path starts at the database's folder, so the two can move
    /// together.
    std::filesystem::path logs;
    /// Why the study ended, or empty if it has not ended.
    std::string stop_reason;
    /// Copies of the trials that `warm_start` names.
    Json warm_start = Json::object();
    /// The fingerprints of the scripts and config files that the trials ran with.
    Json inputs = Json::object();
    /// Where the database was when the study last ran, which reveals a moved or copied database.
    /// Both are empty in formats before 6.
    std::filesystem::path database_path = {}; // NOLINT(readability-redundant-member-init)
    std::string host = {};                    // NOLINT(readability-redundant-member-init)
};

} // namespace ztune
