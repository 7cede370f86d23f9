#include "platform/batch/status.hpp"

#include "util/unicode.hpp"

namespace ztune::batch {
namespace {

using namespace std::chrono_literals;
using Phase = JobStatus::Phase;

/// After this long, a job's end record is trusted even if the scheduler is still cleaning up.
constexpr Duration max_epilogue = 60s;
/// A file may become visible this long after a newer file in the same folder.
constexpr Duration max_file_reordering = 20s;
/// A time limit starts to count slightly before the script starts.
constexpr Duration prologue_margin = 2s;

struct JobEnd {
    std::optional<Failure> failure;
};
/// Empty while the job is active, or while a file that explains its end may still appear.
using MaybeJobEnd = std::optional<JobEnd>;

JobEnd lost_end(std::string message) {
    return {Failure{FailureReason::lost, std::move(message)}};
}

JobEnd end_from_exit_code(const JobRecords::End& end) {
    if (end.exit_code == 0) {
        return {};
    }
    return {Failure{FailureReason::exit_code, fmt::format("exit code {}", end.exit_code)}};
}

/// Returns the last lines that the scheduler or the login shell printed for the job.
std::string scheduler_output_tail(const JobRecords& records) {
    constexpr std::ptrdiff_t max_lines = 3;
    const Strings lines = split(records.scheduler_output.value_or(""), "\n");
    return excerpt(join({lines.end() - std::min(std::ssize(lines), max_lines), lines.end()}, "; "),
                   400);
}

/// Adds the scheduler's output to a failure that has no other explanation.
JobEnd with_scheduler_output(Failure failure, const JobRecords& records) {
    const std::string output = scheduler_output_tail(records);
    failure.message += output.empty() ? "" : "; the scheduler printed: " + output;
    return {failure};
}

JobEnd end_before_start(const Scheduler& scheduler, const JobObservation& observation) {
    const JobRecords& records = observation.records;
    if (observation.entry && observation.entry->failure) {
        return with_scheduler_output(*observation.entry->failure, records);
    }
    if (const auto output_failure =
            scheduler.parse_output_failure(records.scheduler_output.value_or(""))) {
        return {output_failure};
    }
    const std::string output = scheduler_output_tail(records);
    if (!observation.entry && output.empty()) {
        return lost_end("the job left the queue without running");
    }
    return {Failure{FailureReason::cannot_start,
                    "the job ended before its script began: " +
                        (output.empty() ? "do the nodes share its folder?" : output)}};
}

/// Returns whether the job ended within `margin` of its time limit.
bool ended_near_limit(const JobObservation& observation, Duration margin) {
    const JobRecords& records = observation.records;
    return records.start && records.end && observation.resources.time &&
           records.end->time - records.start->time + margin >= *observation.resources.time;
}

/// Returns whether the job probably got the warning signal before its time limit. A signal sent
/// only to the job's steps is not recorded, so in that case the run time has to decide.
bool got_time_limit_signal(const JobObservation& observation) {
    const JobRecords::End end = observation.records.end.value_or(JobRecords::End{});
    const bool seen =
        end.has_flag(JobRecords::End::signalled) || end.has_flag(JobRecords::End::terminated);
    const Duration half = observation.resources.time.value_or(Duration()) / 2;
    return observation.signal_lead_time > Duration() &&
           ended_near_limit(observation, seen ? observation.signal_lead_time
                                              : std::min(observation.signal_lead_time, half));
}

MaybeJobEnd end_from_flags(const JobObservation& observation) {
    const JobRecords::End end = observation.records.end.value_or(JobRecords::End{});
    if (end.has_flag(JobRecords::End::preempted)) {
        return lost_end("the job was preempted");
    }
    if (end.has_flag(JobRecords::End::log_changed)) {
        return lost_end(
            "the job's log could not be written, or something overwrote it; if the script "
            "copies files back into workdir, set jobs_dir to another folder");
    }
    if (got_time_limit_signal(observation)) {
        return JobEnd{Failure{FailureReason::timeout,
                              "it came so near its time limit that --signal told it to stop"}};
    }
    return std::nullopt;
}

/// A script can catch a fatal signal and exit with 0, so its end record alone is not enough.
MaybeJobEnd end_of_finished_job(const Scheduler& scheduler, const JobObservation& observation) {
    const JobRecords& records = observation.records;
    const QueueEntry listed = observation.entry.value_or(QueueEntry{});
    const bool files_may_be_late = observation.finished_for < max_file_delay;
    if (records.start_blocked) {
        return end_before_start(scheduler, observation);
    }
    if (listed.failure && !listed.cause_unknown) {
        return JobEnd{listed.failure};
    }
    const auto output_failure =
        scheduler.parse_output_failure(records.scheduler_output.value_or(""));
    const bool scheduler_agrees =
        observation.entry ? listed.exit_code == 0 : !scheduler.fails_job_on_oom();
    const bool succeeded = scheduler_agrees && records.end && records.end->exit_code == 0 &&
                           !records.end->was_disrupted();
    // A job can succeed even though one of its processes ran out of memory and was killed.
    if (output_failure && (output_failure->reason != FailureReason::oom || !succeeded)) {
        return JobEnd{output_failure};
    }
    if (MaybeJobEnd flagged = end_from_flags(observation)) {
        return flagged;
    }
    if (records.end && !records.end->was_disrupted() && !listed.failure) {
        return end_from_exit_code(*records.end);
    }
    if (ended_near_limit(observation, prologue_margin)) {
        return JobEnd{Failure{FailureReason::timeout, "the scheduler ended it at its time limit"}};
    }
    const bool all_delivered = scheduler.writes_output_at_end() && records.scheduler_output &&
                               !observation.entry && observation.finished_for > max_file_reordering;
    const bool was_killed =
        records.end || (observation.entry && !listed.exit_code) || all_delivered;
    if ((files_may_be_late && !(was_killed && records.scheduler_output)) ||
        (!files_may_be_late && records.has_recent_heartbeat())) {
        return std::nullopt;
    }
    if (listed.failure) {
        return with_scheduler_output(*listed.failure, records);
    }
    return with_scheduler_output(
        {FailureReason::lost, was_killed ? "the job was cancelled or killed"
                                         : "the job is gone, and left no record of its end"},
        records);
}

/// Returns the end, if any, of a job that the scheduler does not yet report as finished.
MaybeJobEnd end_of_active_job(const JobObservation& observation, const QueueEntry& listed) {
    const JobRecords& records = observation.records;
    const bool was_stopped =
        records.end ? records.end->was_disrupted()
                    : records.start && records.now - records.start->time > max_listing_delay;
    if (listed.phase == QueueEntry::Phase::queued && observation.had_started && was_stopped) {
        return lost_end("the scheduler requeued the job");
    }
    if (listed.failure && !records.start) {
        return JobEnd{listed.failure};
    }
    if (listed.phase == QueueEntry::Phase::completing && records.end &&
        !records.end->was_disrupted() && records.now - records.end->time > max_epilogue) {
        return end_from_flags(observation).value_or(end_from_exit_code(*records.end));
    }
    return std::nullopt;
}

MaybeJobEnd determine_end(const Scheduler& scheduler, const JobObservation& observation) {
    const JobRecords& records = observation.records;
    if (!records.exists) {
        return lost_end("the job's folder is gone");
    }
    if (records.requeued) {
        return lost_end("the scheduler requeued the job");
    }
    if (records.end && records.end->has_flag(JobRecords::End::timed_out)) {
        return JobEnd{Failure{FailureReason::timeout, "still running after the study's timeout"}};
    }
    if (observation.is_finished()) {
        return end_of_finished_job(scheduler, observation);
    }
    return records.start_blocked
               ? lost_end("the job was stopped before it ran")
               : end_of_active_job(observation, observation.entry.value_or(QueueEntry{}));
}

} // namespace

std::optional<QueueEntry> select_entry(const std::vector<QueueEntry>& entries,
                                       const JobRecords& records) {
    std::optional<QueueEntry> best;
    for (const QueueEntry& job : entries) {
        const bool has_claim =
            !records.start || job_number(job.id) == job_number(records.start->id);
        // A moved job leaves an entry behind that is not updated when the job ends.
        const bool is_outdated = job.moved && records.end;
        if (has_claim && !is_outdated && (!best || job.phase < best->phase)) {
            best = job;
        }
    }
    return best;
}

bool is_gone(const std::vector<QueueEntry>& entries, const JobRecords& records) {
    const bool is_held = std::ranges::any_of(entries, [](const QueueEntry& job) {
        return job.phase != QueueEntry::Phase::finished && !job.moved;
    });
    const auto entry = select_entry(entries, records);
    return !is_held && ((entry && !entry->moved) || !records.has_recent_heartbeat());
}

JobStatus derive_status(const Scheduler& scheduler, const JobObservation& observation) {
    const JobRecords& records = observation.records;
    JobStatus status;
    LogStream& stream = status.streams.emplace_back();
    stream.first_rank = true;
    status.resources = observation.resources;
    status.gpus = observation.entry.value_or(QueueEntry{}).gpus;
    status.queue_reason = observation.entry.value_or(QueueEntry{}).queue_reason;
    const bool runs_unlisted =
        records.has_recent_heartbeat() && observation.finished_for > heartbeat_timeout;
    status.up_to_date =
        observation.queried && !records.end && (!observation.is_finished() || runs_unlisted);
    if (records.start) {
        status.phase = Phase::running;
        status.started = records.start->time;
        status.gpus = std::max(status.gpus, records.start->gpus);
        stream.node = records.start->node;
        const Time until = records.end ? records.end->time : records.now;
        status.run_time =
            std::max(records.elapsed.value_or(until - records.start->time), Duration::zero());
        status.elapsed = status.up_to_date ? status.run_time : std::nullopt;
    }
    const MaybeJobEnd job_end = determine_end(scheduler, observation);
    const bool log_is_late =
        records.end && (records.log_size < records.end->log_size || !records.start);
    if (!job_end || (log_is_late && observation.finished_for < max_file_delay &&
                     (observation.is_finished() || !job_end->failure))) {
        return status;
    }
    status.phase = Phase::ended;
    status.up_to_date = true;
    status.failure = job_end->failure;
    status.elapsed.reset();
    status.logs_missing = log_is_late;
    stream.first_rank = !log_is_late;
    if (records.end) {
        status.finished = records.end->time;
    } else {
        status.run_time.reset();
        if (records.start) {
            const Time last_seen =
                std::max(records.heartbeat.value_or(Time()), records.start->time);
            const auto listed_end = observation.entry.value_or(QueueEntry{}).finished;
            status.finished = std::max(listed_end.value_or(Time()), last_seen);
        }
    }
    return status;
}

} // namespace ztune::batch
