#include "platform/kubernetes/status_debouncer.hpp"

#include "io/log.hpp"

namespace ztune::kube {
namespace {

using namespace std::chrono_literals;

/// A job ends with its leader or its first crash. The other pods and any sidecars get this long to
/// finish, because the last rank may print the result or be the one that ran out of memory.
constexpr Duration grace_after_success = 15s;
constexpr Duration grace_after_failure = 3s;
/// A blocked job fails only after this long, because a failed pull may be a brief registry error.
constexpr Duration blocked_timeout = 30s;
/// This is twice the time that a cluster usually waits before it evicts pods from an unreachable
/// node.
constexpr Duration unreachable_node_timeout = 10min;
constexpr Duration initial_query_interval = 3s;
constexpr Duration max_query_interval = 1min;
/// A queue reports why it stopped a job only a moment later, so ztune asks this many times.
constexpr std::size_t queries_after_stop = 3;
constexpr Duration query_interval_after_stop = 1s;
constexpr Duration query_timeout_after_stop = 20s;
/// A job that was seen queued this recently cannot have used up its time since.
constexpr Duration recently_queued_window = 30s;

/// Returns whether `holds` has been true for `long_enough`. `since` stores when it became true.
bool has_held_for(bool holds, std::optional<Clock::time_point>& since, Duration long_enough,
                  Clock::time_point now) {
    since = holds ? std::optional(since.value_or(now)) : std::nullopt;
    return since && now - *since >= long_enough;
}

} // namespace

std::optional<JobStatus> StatusDebouncer::update(KubeJobSnapshot snapshot, Clock::time_point now) {
    JobStatus& status = snapshot.status;
    if (snapshot.failure_if_started &&
        !(queued_at_ && now - *queued_at_ < recently_queued_window)) {
        status.phase = JobStatus::Phase::ended;
        status.failure = snapshot.failure_if_started;
        status.over_quota = false;
    }
    const bool ended = status.phase == JobStatus::Phase::ended;
    if (std::exchange(queries_, snapshot.pending.queries) != queries_) {
        answers_.assign(queries_.size(), std::nullopt);
        answer_count_ = 0;
        query_interval_ = initial_query_interval;
        next_query_at_ = ended ? now : now + query_interval_;
    }
    const PendingReason queried = combined_reason();
    // A job that ran and was stopped while ztune was not watching looks as if it were still queued.
    if (queried.exceeded_max_time) {
        status.phase = JobStatus::Phase::ended;
        status.failure = {FailureReason::timeout, "its queue stopped it: " + queried.message};
        status.over_quota = false;
        return status;
    }
    if (ended) {
        return update_ended(std::move(snapshot), now);
    }
    ended_since_.reset();
    queued_at_ = status.phase == JobStatus::Phase::queued ? std::optional(now) : std::nullopt;
    if (status.over_quota) {
        return status;
    }
    if (snapshot.node_failure && !unreachable_since_) {
        log_note(snapshot.node_failure->message);
    }
    if (has_held_for(snapshot.node_failure.has_value(), unreachable_since_,
                     unreachable_node_timeout, now)) {
        status.phase = JobStatus::Phase::ended;
        status.failure = snapshot.node_failure;
        return status;
    }
    const bool explained = snapshot.pending.severity != Severity::normal || queried.message.empty();
    status.queue_reason = snapshot.pending.message + (explained ? "" : ": " + queried.message);
    status.over_quota = !explained && contains(queried.message, "exceeded quota");
    const Severity severity = std::max(snapshot.pending.severity, queried.severity);
    if (has_held_for(severity != Severity::normal, blocked_since_,
                     severity == Severity::fatal ? 0s : blocked_timeout, now) &&
        !queried.pulling) {
        status.phase = JobStatus::Phase::ended;
        status.failure = {FailureReason::cannot_start, status.queue_reason};
    }
    return status;
}

std::optional<JobStatus> StatusDebouncer::update_ended(KubeJobSnapshot snapshot,
                                                       Clock::time_point now) {
    JobStatus& status = snapshot.status;
    const bool lost = status.failure && status.failure->reason == FailureReason::lost;
    const bool settled = has_held_for(
        true, ended_since_, status.failure ? grace_after_failure : grace_after_success, now);
    if (answer_count_ < queries_after_stop * queries_.size() &&
        !has_held_for(true, ended_since_, query_timeout_after_stop, now)) {
        return std::nullopt;
    }
    const bool running = !lost && snapshot.has_running_pod;
    return settled || !(running || snapshot.end_is_inferred) ? std::optional(status) : std::nullopt;
}

PendingReason StatusDebouncer::combined_reason() const {
    PendingReason all;
    for (const std::optional<PendingReason>& answer : answers_) {
        if (!answer) {
            return {};
        }
        const auto weight = [](const PendingReason& reason) {
            return std::tuple(reason.exceeded_max_time, reason.severity,
                              contains(reason.message, "exceeded quota"), !reason.message.empty());
        };
        all = weight(*answer) > weight(all) ? *answer : all;
    }
    return all;
}

std::vector<PendingQuery> StatusDebouncer::due_queries(Clock::time_point now) {
    if (queries_.empty() || now < next_query_at_) {
        return {};
    }
    // A reason that would fail the trial is refreshed often, without backoff.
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
