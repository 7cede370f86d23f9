#pragma once

#include "study/job_builder.hpp"

namespace ztune {

/// The base job with a trial's settings, for its owner to run. It logs what it leaves out.
class BestJob {
public:
    /// `spec` and `study` must outlive this. Throws `Error`.
    BestJob(const Spec& spec, const StudyRecord& study, const Trial& trial,
            const std::filesystem::path& database);

    /// As the back end's own tools take it.
    [[nodiscard]] std::string job() const;
    /// For a shell.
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
