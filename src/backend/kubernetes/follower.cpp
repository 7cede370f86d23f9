#include "backend/kubernetes/follower.hpp"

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

/// Whether `holds` has been true for `long_enough`, where `since` remembers its start.
bool lasted(bool holds, std::optional<Clock::time_point>& since, Duration long_enough,
            Clock::time_point now) {
    since = holds ? std::optional(since.value_or(now)) : std::nullopt;
    return since && now - *since >= long_enough;
}

} // namespace

std::optional<JobStatus> Follower::see(Sighting sighting, Clock::time_point now) {
    JobStatus& status = sighting.status;
    if (std::exchange(subject_, sighting.wait.ask) != subject_) {
        heard_ = {};
        ask_interval_ = first_question;
        ask_at_ = now + ask_interval_;
    }
    const bool ended = status.phase == JobStatus::Phase::ended;
    const bool lost = status.failure && status.failure->reason == Reason::lost;
    const bool settled = lasted(ended, ended_since_,
                                status.failure ? grace_after_failure : grace_after_success, now);
    if (ended) {
        const bool running = !lost && sighting.lingers;
        return settled || !(running || sighting.inferred) ? std::optional(status) : std::nullopt;
    }
    if (sighting.silence && !silent_since_) {
        log_note(sighting.silence->message);
    }
    if (lasted(sighting.silence.has_value(), silent_since_, patience_with_silence, now)) {
        status.phase = JobStatus::Phase::ended;
        status.failure = sighting.silence;
        return status;
    }
    const bool explained = sighting.wait.outlook != Wait::Outlook::open || heard_.why.empty();
    status.waiting = sighting.wait.why + (explained ? "" : ": " + heard_.why);
    status.over_quota = !explained && contains(heard_.why, "exceeded quota");
    const Wait::Outlook outlook = std::max(sighting.wait.outlook, heard_.outlook);
    if (lasted(outlook != Wait::Outlook::open, blocked_since_,
               outlook == Wait::Outlook::hopeless ? 0s : patience_when_blocked, now) &&
        !heard_.pulling) {
        status.phase = JobStatus::Phase::ended;
        status.failure = {Reason::cannot_start, status.waiting};
    }
    return status;
}

std::optional<std::string> Follower::question(Clock::time_point now) {
    if (subject_.empty() || now < ask_at_) {
        return std::nullopt;
    }
    // What would fail the trial is kept up to date.
    ask_interval_ = blocked_since_ ? first_question : std::min(2 * ask_interval_, rarest_question);
    ask_at_ = now + ask_interval_;
    return subject_;
}

void Follower::hear(const std::string& uid, const Json& events) {
    if (uid == subject_) {
        heard_ = wait_in_events(events);
    }
}

} // namespace ztune::kube
