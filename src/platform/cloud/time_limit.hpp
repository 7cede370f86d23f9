#pragma once

#include "platform/cloud/job_schema.hpp"

namespace ztune::cloud {

/// Makes the service enforce the spec's `timeout`, so that it applies even while ztune is not
/// running.
///
/// A service's limit may include the download of a job's data and image, which `timeout` does not.
/// The limit therefore has an extra allowance, which grows if it proves too short.
class ServiceTimeLimit {
public:
    /// `schema` must outlive this object.
    ServiceTimeLimit(const JobSchema& schema, const Json& base_job, std::optional<Duration> timeout,
                     Duration allowance)
        : schema_(&schema), base_limit_(schema.time_limit(base_job)), timeout_(timeout),
          allowance_(allowance) {}

    /// Sets the job's time limit, unless the job already has a shorter one.
    void apply_to(Json& job) const;
    /// Corrects the failure of a job that this limit has ended. If the program had run for less
    /// than `timeout`, the job is marked as lost, so that it runs again with a longer allowance.
    void adjust_failure(const JobSnapshot& snapshot, JobStatus& status);

private:
    const JobSchema* schema_;
    std::optional<Duration> base_limit_;
    std::optional<Duration> timeout_;
    Duration allowance_;
};

} // namespace ztune::cloud
