#include "backend/kubernetes/pod_log.hpp"

#include "util/clock.hpp"
#include "util/log.hpp"

#include <fmt/core.h>

namespace ztune::kube {
namespace {

using namespace std::chrono_literals;

/// A request starts this much before its place, for the lines that are out of order.
constexpr Duration overlap = 2s;
/// Kubelets before 1.29 fall silent at a rotation, which is likely only in a busy log.
constexpr std::uint64_t busy_size = std::uint64_t{256} << 10U;
constexpr Duration silence_when_busy = 10s;
constexpr Duration silence_when_quiet = 10min;
/// A follow ends within a second of its container.
constexpr Duration silence_when_finished = 2s;
constexpr Duration longest_follow = 24h;
/// A log's start can be gone only if nobody read it for a while, and its first line is not from
/// the container's start, which is dated to the second.
constexpr Duration late_start = 5s;
constexpr Duration prompt_line = 2s;
constexpr Duration prompt_answer = 2s;
/// A follow that is held up for two rotations skips a file, and kubelets rotate at most every 10 s.
constexpr Duration late_line = 5s;
constexpr std::uint64_t full_buffers = std::uint64_t{1} << 20U;
constexpr Duration shortest_file = 8s;
constexpr Duration patience_with_faults = 20s;

} // namespace

void PodLog::go_on_from(const std::string& cursor) {
    if (cursor != place_.to_cursor()) {
        hang_up();
        const std::string instance = place_.instance;
        place_ = LogPlace::from_cursor(cursor);
        place_.instance = place_.is_start() ? instance : place_.instance;
        trust_ = Trust::none;
        followed_to_end_ = fell_silent_ = false;
    }
}

void PodLog::see(const Container& container, const Json& pod, Time now) {
    container_ = container;
    const std::vector<Json> statuses = container_statuses(pod);
    const auto status = std::ranges::find(statuses, container.name,
                                          [](const Json& one) { return one["name"].text(); });
    if (status == statuses.end()) {
        return;
    }
    const Json& state = (*status)["state"];
    started_ =
        parse_time(state[state.has("running") ? "running" : "terminated"]["startedAt"].text());
    age_ = now - started_.value_or(now);
    const std::int64_t restarts =
        (*status)["restartCount"].integer().value_or(0) - (container.previous && started_ ? 1 : 0);
    if (const std::string instance = fmt::format("{}/{}", pod["metadata"]["uid"].text(), restarts);
        container.has_run && instance != place_.instance) {
        if (!place_.is_start()) {
            desk_->events->push_back({job_, LogBytes{pod_, "", "", Gap::none, true}});
        }
        hang_up();
        place_ = {instance, {}, 0, 0};
        followed_to_end_ = false;
    }
}

void PodLog::collect() {
    collecting_ = true;
    outcome_.reset();
}

bool PodLog::is_stalled() const {
    const auto silence = Clock::now() - heard_at_;
    if (collecting_) {
        return container_.unfinished || silence >= silence_when_finished;
    }
    return silence >= (carried_ >= busy_size ? silence_when_busy : silence_when_quiet);
}

void PodLog::advance() {
    if (following_ && answer_.has_missed()) {
        hang_up();
    } else if (following_ && is_stalled()) {
        fell_silent_ = !answer_.is_seeking() || trust_ != Trust::none;
        trust_ = fell_silent_ ? Trust::if_empty : Trust::none;
        hang_up();
    }
    if (request_ != 0 || outcome_) {
        return;
    }
    // A pod that has finished is read too: its job may go on for hours.
    const bool has_more =
        container_.has_run && !container_.previous && (container_.unfinished || !followed_to_end_);
    if (collecting_) {
        request(Purpose::collect);
    } else if (has_more && desk_->spare_follows > 0 && Clock::now() >= not_before_) {
        const bool doubtful = fell_silent_ || place_.fingerprint != 0;
        request(doubtful && purpose_ != Purpose::check ? Purpose::check : Purpose::follow);
    }
}

void PodLog::request(Purpose purpose) {
    const bool follow = purpose == Purpose::follow;
    std::string path = fmt::format("{}/{}/log?container={}&timestamps=true{}", desk_->pods,
                                   url_escape(container_.pod.empty() ? pod_ : container_.pod),
                                   url_escape(container_.name), follow ? "&follow=true" : "");
    if (container_.previous) {
        path += "&previous=true";
    }
    if (place_.newest) {
        const Time since = std::chrono::floor<std::chrono::seconds>(*place_.newest - overlap);
        path += "&sinceTime=" + url_escape(replace_all(format_time(since), ".000Z", "Z"));
    }
    late_ = place_.is_start() && trust_ == Trust::none && age_ >= late_start;
    answer_ = StampedLog(place_);
    purpose_ = purpose;
    following_ = follow;
    desk_->spare_follows -= follow ? 1 : 0;
    carried_ = backlog_ = 0;
    least_lag_ = Duration::max();
    asked_at_ = heard_at_ = Clock::now();
    request_ = desk_->api->stream(
        path, [this](std::string_view bytes) { take(bytes); },
        [this](const Reply& reply) { on_end(reply); },
        follow ? std::optional(longest_follow) : std::nullopt);
}

void PodLog::take(std::string_view bytes) {
    heard_at_ = Clock::now();
    emit(answer_.take(bytes), false);
    if (const auto newest = answer_.place().newest; newest && !answer_.is_seeking()) {
        const Duration lag = wall_time() - *newest;
        least_lag_ = std::min(least_lag_, lag);
        backlog_ = following_ && lag - least_lag_ >= late_line ? backlog_ + bytes.size() : 0;
    }
}

bool PodLog::is_prompt() const {
    return Clock::now() - asked_at_ <= prompt_answer;
}

bool PodLog::trusts_leap() const {
    return trust_ == Trust::whole ||
           (fell_silent_ && is_prompt() &&
            answer_.first_stamp() <= place_.newest.value_or(Time()) + prompt_line);
}

void PodLog::hang_up() {
    desk_->api->abandon(request_);
    desk_->spare_follows += std::exchange(following_, false) ? 1U : 0U;
}

void PodLog::emit(std::string text, bool ended) {
    Gap gap = Gap::none;
    const bool leapt = answer_.take_leap();
    const bool skipped = answer_.take_longest_pause() >= shortest_file && backlog_ >= full_buffers;
    if ((leapt && !trusts_leap()) || skipped ||
        (ended && answer_.is_seeking() && trust_ == Trust::none)) {
        gap = Gap::middle;
    } else if (late_ && answer_.first_stamp() > started_.value_or(Time()) + prompt_line) {
        gap = Gap::start;
    }
    if (text.empty() && gap == Gap::none && !leapt) {
        return;
    }
    late_ = fell_silent_ = false;
    failing_since_.reset();
    trust_ = Trust::none;
    followed_to_end_ = false;
    backoff_.reset();
    carried_ += text.size();
    place_ = answer_.place();
    desk_->events->push_back(
        {job_, LogBytes{pod_, std::move(text), place_.to_cursor(), gap, false, true}});
}

void PodLog::report(const Reply& reply) {
    if (reply.status == 403 && reply.fault && reply.fault->kind == Fault::Kind::forbidden) {
        desk_->events->push_back({job_, *reply.fault});
    }
    // An outage is told as that of the whole study.
    const bool refused = (reply.fault && reply.status != 0) || answer_.has_excuse();
    failing_since_ = refused && container_.unfinished
                         ? std::optional(failing_since_.value_or(Clock::now()))
                         : std::nullopt;
    if (failing_since_ && Clock::now() - *failing_since_ >= patience_with_faults) {
        log_warning(fmt::format(
            "the log of {} cannot be read as it grows, so no reading can stop it early: {}", pod_,
            reply.fault ? reply.fault->message : "its node cannot open it"));
        failing_since_ = Clock::now() + longest_follow;
    }
}

void PodLog::on_end(const Reply& reply) {
    if (!reply.fault) {
        // Before the log's end, a line may be cut short.
        std::string rest = answer_.finish();
        if (purpose_ == Purpose::collect || answer_.has_missed()) {
            emit(std::move(rest), !answer_.has_excuse() && !answer_.has_missed());
        }
    }
    const bool clean = !reply.fault && !answer_.has_excuse();
    hang_up();
    if (answer_.has_missed()) {
        return;
    }
    if (purpose_ != Purpose::collect) {
        const bool only_rotated = clean && fell_silent_ && is_prompt() && !answer_.first_stamp();
        if (!clean || !answer_.is_seeking()) {
            trust_ = clean ? Trust::if_empty : Trust::none;
        } else if (purpose_ == Purpose::check && only_rotated) {
            trust_ = Trust::whole;
        }
        fell_silent_ = false;
        followed_to_end_ = clean && purpose_ == Purpose::follow;
        if (!clean || purpose_ == Purpose::follow) {
            not_before_ = Clock::now() + backoff_.next();
        }
        report(reply);
        return;
    }
    using enum LogAttempts::Outcome;
    outcome_ = answer_.has_excuse() ? gone : attempts_.judge(reply, container_, Clock::now());
    fault_ = reply.fault.value_or(Fault{});
}

} // namespace ztune::kube
