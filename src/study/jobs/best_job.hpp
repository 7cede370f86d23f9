#pragma once

#include "study/jobs/job_builder.hpp"

namespace ztune {

/// The base job with a trial's parameter values, for `ztune best`. It warns about each patch rule
/// that it leaves out.
class BestJob {
public:
    /// `spec` and `study` must outlive this object. Throws `Error`.
    BestJob(const Spec& spec, const StudyRecord& study, const Trial& trial,
            const std::filesystem::path& database);

    /// Returns the job in the format that the platform's tools accept.
    [[nodiscard]] std::string job() const;
    /// Returns the job as a shell command.
    [[nodiscard]] std::string command() const;

private:
    /// Writes the config files beside the logs.
    void save_files() const;

    const Spec* spec_;
    const StudyRecord* study_;
    JobBuilder builder_;
    std::filesystem::path folder_;
    std::string name_;
    Submission submission_;
    Strings tuned_variables_;
};

} // namespace ztune
