#include "platform/kubernetes/status_debouncer.hpp"

#include "io/log.hpp"

namespace ztune::kube {
namespace {

using namespace std::chrono_literals;

/// A job ends with its Master or its first crash. The other pods get this long to finish, as the
/// last rank may print the number, or be the one that ran out of memory. So does a sidecar.
constexpr Duration grace_after_success = 15s;
constexpr Duration grace_after_failure = 3s;
/// One failed pull may be the registry's fault.
constexpr Duration blocked_timeout = 30s;
/// Twice as long as a cluster usually waits before it evicts from a silent node, if it does.
constexpr Duration unreachable_node_timeout = 10min;
constexpr Duration initial_query_interval = 3s;
constexpr Duration max_query_interval = 1min;
/// A queue says why it stopped a job a moment after it did so. It is asked this often.
constexpr std::size_t queries_after_stop = 3;
constexpr Duration query_interval_after_stop = 1s;
constexpr Duration query_timeout_after_stop = 20s;
/// A job that was seen queued this recently cannot have used up its time since.
constexpr Duration recently_queued_window = 30s;

/// Whether `holds` has been true for `long_enough`, where `since` remembers its start.
bool has_held_for(bool holds, std::optional<Clock::time_point>& since, Duration long_enough,
                  Clock::time_point now) {
    since = holds ? std::optional(since.value_or(now)) : std::nullopt;
    return since && now - *since >= long_enough;
}

} // namespace

std::optional<JobStatus> StatusDebouncer::update(KubeJobSnapshot sighting, Clock::time_point now) {
    JobStatus& status = sighting.status;
    if (sighting.failure_if_started &&
        !(queued_at_ && now - *queued_at_ < recently_queued_window)) {
        status.phase = JobStatus::Phase::ended;
        status.failure = sighting.failure_if_started;
        status.over_quota = false;
    }
    const bool ended = status.phase == JobStatus::Phase::ended;
    if (std::exchange(queries_, sighting.pending.queries) != queries_) {
        answers_.assign(queries_.size(), std::nullopt);
        answer_count_ = 0;
        query_interval_ = initial_query_interval;
        next_query_at_ = ended ? now : now + query_interval_;
    }
    const PendingReason told = combined_reason();
    // A job that ran unseen looks as if it were still queued.
    if (told.exceeded_max_time) {
        status.phase = JobStatus::Phase::ended;
        status.failure = {FailureReason::timeout, "its queue stopped it: " + told.message};
        status.over_quota = false;
        return status;
    }
    if (ended) {
        return update_ended(std::move(sighting), now);
    }
    ended_since_.reset();
    queued_at_ = status.phase == JobStatus::Phase::queued ? std::optional(now) : std::nullopt;
    if (status.over_quota) {
        return status;
    }
    if (sighting.node_failure && !unreachable_since_) {
        log_note(sighting.node_failure->message);
    }
    if (has_held_for(sighting.node_failure.has_value(), unreachable_since_,
                     unreachable_node_timeout, now)) {
        status.phase = JobStatus::Phase::ended;
        status.failure = sighting.node_failure;
        return status;
    }
    const bool explained = sighting.pending.severity != Severity::normal || told.message.empty();
    status.queue_reason = sighting.pending.message + (explained ? "" : ": " + told.message);
    status.over_quota = !explained && contains(told.message, "exceeded quota");
    const Severity outlook = std::max(sighting.pending.severity, told.severity);
    if (has_held_for(outlook != Severity::normal, blocked_since_,
                     outlook == Severity::fatal ? 0s : blocked_timeout, now) &&
        !told.pulling) {
        status.phase = JobStatus::Phase::ended;
        status.failure = {FailureReason::cannot_start, status.queue_reason};
    }
    return status;
}

std::optional<JobStatus> StatusDebouncer::update_ended(KubeJobSnapshot sighting,
                                                       Clock::time_point now) {
    JobStatus& status = sighting.status;
    const bool lost = status.failure && status.failure->reason == FailureReason::lost;
    const bool settled = has_held_for(
        true, ended_since_, status.failure ? grace_after_failure : grace_after_success, now);
    if (answer_count_ < queries_after_stop * queries_.size() &&
        !has_held_for(true, ended_since_, query_timeout_after_stop, now)) {
        return std::nullopt;
    }
    const bool running = !lost && sighting.has_running_pod;
    return settled || !(running || sighting.end_is_inferred) ? std::optional(status) : std::nullopt;
}

PendingReason StatusDebouncer::combined_reason() const {
    PendingReason all;
    for (const std::optional<PendingReason>& answer : answers_) {
        if (!answer) {
            return {};
        }
        const auto weight = [](const PendingReason& wait) {
            return std::tuple(wait.exceeded_max_time, wait.severity,
                              contains(wait.message, "exceeded quota"), !wait.message.empty());
        };
        all = weight(*answer) > weight(all) ? *answer : all;
    }
    return all;
}

std::vector<PendingQuery> StatusDebouncer::due_queries(Clock::time_point now) {
    if (queries_.empty() || now < next_query_at_) {
        return {};
    }
    // What would fail the trial is kept up to date.
    query_interval_ =
        blocked_since_ ? initial_query_interval : std::min(2 * query_interval_, max_query_interval);
    next_query_at_ = now + (ended_since_ ? query_interval_after_stop : query_interval_);
    return queries_;
}

void StatusDebouncer::handle_response(const PendingQuery& query, const Json& list) {
    if (const auto found = std::ranges::find(queries_, query); found != queries_.end()) {
        answers_.at(static_cast<std::size_t>(found - queries_.begin())) =
            parse_pending_reason(query, list);
        ++answer_count_;
    }
}

} // namespace ztune::kube
