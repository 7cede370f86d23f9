#include "platform/cloud/time_limit.hpp"

namespace ztune::cloud {

void ServiceTimeLimit::apply_to(Json& job) const {
    if (!timeout_) {
        return;
    }
    const auto limit = std::chrono::ceil<std::chrono::seconds>(*timeout_ + allowance_);
    if (const auto current = schema_->time_limit(job); !current || limit < *current) {
        schema_->set_time_limit(limit, job);
    }
}

void ServiceTimeLimit::adjust_failure(const JobSnapshot& snapshot, JobStatus& status) {
    if (!timeout_ || !status.failure || status.failure->reason != FailureReason::timeout) {
        return;
    }
    const Duration run_time = status.run_time.value_or(Duration::zero());
    if (run_time >= *timeout_) {
        status.failure->message = "still running after " + format_duration(*timeout_);
    } else if (snapshot.time_limit && *snapshot.time_limit > *timeout_ &&
               snapshot.time_limit != base_limit_) {
        constexpr int growth = 4;
        allowance_ = std::max(allowance_, growth * (*snapshot.time_limit - run_time));
        status.failure = {FailureReason::lost,
                          "the job took so long to start that the service's time limit ended it "
                          "before its timeout"};
    }
}

} // namespace ztune::cloud
