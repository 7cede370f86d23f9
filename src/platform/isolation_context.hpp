#pragma once

#include "core/base_job.hpp"
#include "patch/isolation/isolation.hpp"
#include "spec/spec.hpp"

#include <memory>

namespace ztune {

/// Tells isolation where the jobs of a study run, and reads their files for it. Each file is read
/// once, since a study stops when one of them changes.
class IsolationContext {
public:
    /// Both must outlive this. It contacts nothing until a file is read.
    IsolationContext(const Spec& spec, const BaseJob& base);

    /// The result must not outlive this or the job. Its `environment` is left empty.
    [[nodiscard]] isolation::JobHost site_of(const Json& job, const std::string& job_name) const;
    /// Returns the variables that a job gets from outside its own description: from ztune's
    /// environment, or from whole ConfigMaps. Throws `Unavailable`.
    [[nodiscard]] std::map<std::string, std::string> inherited_variables(const Json& job) const;
    /// Whether two jobs can run on one machine and share its ports.
    [[nodiscard]] bool jobs_share_ports() const;
    /// Returns the values that a job gives its program outside its command and its variables, as
    /// SageMaker's hyperparameters are given. Each is a list of its name and its value, under its
    /// JSON pointer.
    [[nodiscard]] Json hyperparameters_of(const Json& job) const;
    /// Isolates the fields through which the platform itself writes for the job, and adds to
    /// `result`. Throws `Error` for one that cannot be separated.
    void isolate_fields(const isolation::RunSettings& request, Json& job,
                        isolation::IsolationResult& result) const;

private:
    struct FileCache;

    const Spec* spec_;
    std::shared_ptr<FileCache> files_;
};

} // namespace ztune
