#pragma once

#include "platform/cloud/job_schema.hpp"

namespace ztune::cloud {

/// Has the service enforce the spec's `timeout`, so that it holds while no ztune runs.
///
/// A service's limit may also count the download of a job's data and image, which `timeout` does
/// not. So the limit has an allowance on top, which grows if it proves too short.
class ServiceTimeLimit {
public:
    /// `dialect` must outlive this.
    ServiceTimeLimit(const JobSchema& schema, const Json& base_job, std::optional<Duration> timeout,
                     Duration allowance)
        : schema_(&schema), base_limit_(schema.time_limit(base_job)), timeout_(timeout),
          allowance_(allowance) {}

    /// Shortens the job's time limit. One that is already shorter stays.
    void apply_to(Json& job) const;
    /// Corrects the failure of a job that this deadline has ended. If its program had not yet run
    /// for the whole `timeout`, the job is lost, so that it runs again with a longer allowance.
    void adjust_failure(const JobSnapshot& snapshot, JobStatus& status);

private:
    const JobSchema* schema_;
    std::optional<Duration> base_limit_;
    std::optional<Duration> timeout_;
    Duration allowance_;
};

} // namespace ztune::cloud
