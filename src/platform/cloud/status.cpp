#include "platform/cloud/status.hpp"

#include "platform/cloud/job_logs.hpp"

namespace ztune::cloud {
namespace {

// The values of `JobStatus::backend_state`, which are stored in the database.
constexpr const char* state_ran = "ran";
constexpr const char* state_interrupted = "interrupted";

/// Handles a job that the service has restarted. If the restart would change the job's value, the
/// job is marked as lost so that it runs again. Otherwise the value is kept, with a caveat.
void handle_interruption(const Spec& spec, JobStatus& status) {
    const bool overran = (status.failure && status.failure->reason == FailureReason::timeout) ||
                         (spec.timeout && status.run_time > spec.timeout && !status.failure);
    const auto mark_lost = [&](std::string_view consequence) {
        status.phase = Phase::ended;
        status.failure = {FailureReason::lost,
                          fmt::format("the service interrupted the job, so {}", consequence)};
    };
    if (overran || (spec.objective.duration && !status.failure)) {
        mark_lost("its run time would be wrong");
    } else if (!status.failure && needs_one_attempt(spec)) {
        mark_lost("its value would mix the readings of two attempts");
    } else if (!status.failure) {
        status.caveats.push_back({Caveat::Kind::restarted,
                                  "the service interrupted the job and started it again, so its "
                                  "log holds the lines of more than one attempt"});
    }
    if (status.elapsed) {
        status.elapsed = Duration::zero();
    }
}

} // namespace

bool needs_one_attempt(const Spec& spec) {
    const Objective& objective = spec.objective;
    return objective.duration || objective.exec ||
           (objective.pattern && objective.pattern->needs_whole_log()) ||
           std::ranges::any_of(spec.metrics, &MetricPattern::needs_whole_log, &Metric::pattern);
}

JobStatus to_job_status(const Spec& spec, const JobRef& job, const JobSnapshot& snapshot,
                        Time now) {
    const bool ran_before = !job.backend_state.empty();
    JobStatus status;
    if (snapshot.no_capacity && !snapshot.exceeds_quota && !ran_before) {
        status.over_quota = true;
        status.queue_reason = snapshot.failure.value_or(Failure{}).message;
        return status;
    }
    const bool interrupted = snapshot.interrupted || job.backend_state == state_interrupted ||
                             (ran_before && snapshot.phase == Phase::queued);
    status.phase = interrupted && snapshot.phase == Phase::queued ? Phase::running : snapshot.phase;
    status.failure = snapshot.failure;
    status.queue_reason = snapshot.waiting;
    status.gpus = snapshot.gpus;
    status.finished = snapshot.finished;
    const bool never_ran =
        status.phase == Phase::queued ||
        (snapshot.failure && snapshot.failure->reason != FailureReason::exit_code &&
         !snapshot.started && !ran_before);
    if (never_ran) {
        return status;
    }
    status.started = snapshot.started;
    status.backend_state = interrupted ? state_interrupted : state_ran;
    status.run_time = snapshot.run_time;
    if (snapshot.started && !snapshot.run_time) {
        status.run_time =
            std::max(snapshot.finished.value_or(now) - *snapshot.started, Duration::zero());
    }
    if (status.phase == Phase::running) {
        status.elapsed = status.run_time.value_or(Duration::zero());
    }
    for (const std::string& name : log_stream_names(job.name, snapshot.ranks)) {
        LogStream& stream = status.streams.emplace_back();
        stream.name = name;
        stream.first_rank = status.streams.size() == 1;
    }
    // ztune may have cancelled the job for its timeout, and then been killed before recording that.
    if (snapshot.failure == external_cancel_failure() && spec.timeout &&
        status.run_time > spec.timeout) {
        status.failure = {FailureReason::timeout,
                          "still running after " + format_duration(*spec.timeout)};
    }
    if (interrupted) {
        handle_interruption(spec, status);
    }
    return status;
}

JobStatus lost_job_status(const JobRef& job, const std::string& reason) {
    JobStatus status;
    status.phase = Phase::ended;
    status.failure = {FailureReason::lost, fmt::format("the job {} {}", job.name, reason)};
    return status;
}

Failure parse_crash(const std::string& message) {
    const std::string code = first_capture(
        R"((?i)\b(?:non-zero status of|exit(?:ed)? ?(?:with )?(?:status code|status|code))\W{1,3}(-?\d+))",
        message);
    const bool out_of_memory = matches(
        R"((?i)(?:out of|low on) memory|OutOfMemory|OOM ?Kill|instance type with more memory)",
        message);
    return {out_of_memory ? FailureReason::oom : FailureReason::exit_code,
            code.empty() ? message : fmt::format("exit code {} ({})", code, message)};
}

Failure external_cancel_failure() {
    return {FailureReason::lost, "the job was cancelled from outside"};
}

Failure time_limit_failure(const std::string& field) {
    return {FailureReason::timeout, "the job reached its own time limit, " + field};
}

} // namespace ztune::cloud
