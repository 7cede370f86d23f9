#include "backend/kubernetes/follower.hpp"

#include "backend/kubernetes/events.hpp"
#include "util/log.hpp"

namespace ztune::kube {
namespace {

using namespace std::chrono_literals;

/// A job ends with its Master or its first crash. The other pods get this long to finish, as the
/// last rank may print the number, or be the one that ran out of memory. So does a sidecar.
constexpr Duration grace_after_success = 15s;
constexpr Duration grace_after_failure = 3s;
/// One failed pull may be the registry's fault.
constexpr Duration patience_when_blocked = 30s;
/// Twice as long as a cluster usually waits before it evicts from a silent node, if it does.
constexpr Duration patience_with_silence = 10min;
constexpr Duration first_question = 3s;
constexpr Duration rarest_question = 1min;
/// A queue says why it stopped a job a moment after it did so. It is asked this often.
constexpr std::size_t questions_after_a_stop = 3;
constexpr Duration between_questions_after_a_stop = 1s;
constexpr Duration patience_after_a_stop = 20s;
/// A job that was seen queued this recently cannot have used up its time since.
constexpr Duration recently = 30s;

/// Whether `holds` has been true for `long_enough`, where `since` remembers its start.
bool lasted(bool holds, std::optional<Clock::time_point>& since, Duration long_enough,
            Clock::time_point now) {
    since = holds ? std::optional(since.value_or(now)) : std::nullopt;
    return since && now - *since >= long_enough;
}

} // namespace

std::optional<JobStatus> Follower::see(Sighting sighting, Clock::time_point now) {
    JobStatus& status = sighting.status;
    if (sighting.if_it_ran && !(queued_at_ && now - *queued_at_ < recently)) {
        status.phase = JobStatus::Phase::ended;
        status.failure = sighting.if_it_ran;
        status.over_quota = false;
    }
    const bool ended = status.phase == JobStatus::Phase::ended;
    if (std::exchange(queries_, sighting.wait.ask) != queries_) {
        answers_.assign(queries_.size(), std::nullopt);
        answer_count_ = 0;
        ask_interval_ = first_question;
        ask_at_ = ended ? now : now + ask_interval_;
    }
    const Wait told = heard();
    // A job that ran unseen looks as if it were still queued.
    if (told.out_of_time) {
        status.phase = JobStatus::Phase::ended;
        status.failure = {Reason::timeout, "its queue stopped it: " + told.why};
        status.over_quota = false;
        return status;
    }
    if (ended) {
        return see_end(std::move(sighting), now);
    }
    ended_since_.reset();
    queued_at_ = status.phase == JobStatus::Phase::queued ? std::optional(now) : std::nullopt;
    if (status.over_quota) {
        return status;
    }
    if (sighting.silence && !silent_since_) {
        log_note(sighting.silence->message);
    }
    if (lasted(sighting.silence.has_value(), silent_since_, patience_with_silence, now)) {
        status.phase = JobStatus::Phase::ended;
        status.failure = sighting.silence;
        return status;
    }
    const bool explained = sighting.wait.outlook != Wait::Outlook::open || told.why.empty();
    status.waiting = sighting.wait.why + (explained ? "" : ": " + told.why);
    status.over_quota = !explained && contains(told.why, "exceeded quota");
    const Wait::Outlook outlook = std::max(sighting.wait.outlook, told.outlook);
    if (lasted(outlook != Wait::Outlook::open, blocked_since_,
               outlook == Wait::Outlook::hopeless ? 0s : patience_when_blocked, now) &&
        !told.pulling) {
        status.phase = JobStatus::Phase::ended;
        status.failure = {Reason::cannot_start, status.waiting};
    }
    return status;
}

std::optional<JobStatus> Follower::see_end(Sighting sighting, Clock::time_point now) {
    JobStatus& status = sighting.status;
    const bool lost = status.failure && status.failure->reason == Reason::lost;
    const bool settled =
        lasted(true, ended_since_, status.failure ? grace_after_failure : grace_after_success, now);
    if (answer_count_ < questions_after_a_stop * queries_.size() &&
        !lasted(true, ended_since_, patience_after_a_stop, now)) {
        return std::nullopt;
    }
    const bool running = !lost && sighting.lingers;
    return settled || !(running || sighting.inferred) ? std::optional(status) : std::nullopt;
}

Wait Follower::heard() const {
    Wait all;
    for (const std::optional<Wait>& answer : answers_) {
        if (!answer) {
            return {};
        }
        const auto weight = [](const Wait& wait) {
            return std::tuple(wait.out_of_time, wait.outlook, contains(wait.why, "exceeded quota"),
                              !wait.why.empty());
        };
        all = weight(*answer) > weight(all) ? *answer : all;
    }
    return all;
}

std::vector<Query> Follower::questions(Clock::time_point now) {
    if (queries_.empty() || now < ask_at_) {
        return {};
    }
    // What would fail the trial is kept up to date.
    ask_interval_ = blocked_since_ ? first_question : std::min(2 * ask_interval_, rarest_question);
    ask_at_ = now + (ended_since_ ? between_questions_after_a_stop : ask_interval_);
    return queries_;
}

void Follower::hear(const Query& query, const Json& list) {
    if (const auto found = std::ranges::find(queries_, query); found != queries_.end()) {
        answers_.at(static_cast<std::size_t>(found - queries_.begin())) = wait_in(query, list);
        ++answer_count_;
    }
}

} // namespace ztune::kube
