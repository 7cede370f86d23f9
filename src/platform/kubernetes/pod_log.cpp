#include "platform/kubernetes/pod_log.hpp"

#include "io/log.hpp"

namespace ztune::kube {
namespace {

using namespace std::chrono_literals;

/// ztune gives up quickly on a running pod, which holds GPUs. It waits longer for a finished pod,
/// whose log may hold a result.
constexpr int max_tries_while_running = 5;
constexpr Duration finished_log_timeout = std::chrono::minutes(5);

/// A request starts this long before the saved position, because lines can be out of order.
constexpr Duration resume_overlap = 2s;
/// Kubelets before 1.29 stop sending when the log rotates, which is likely only for a busy log.
constexpr std::uint64_t busy_log_size = std::uint64_t{256} << 10U;
constexpr Duration busy_idle_timeout = 10s;
constexpr Duration quiet_idle_timeout = 10min;
/// A follow request normally ends within a second of its container.
constexpr Duration finished_idle_timeout = 2s;
constexpr Duration max_follow_time = 24h;
/// A log's start counts as lost only if reading began late and the first line is later than the
/// container's start time, which has a resolution of one second.
constexpr Duration late_start_threshold = 5s;
constexpr Duration max_line_delay = 2s;
constexpr Duration max_response_delay = 2s;
/// A follow request that falls two rotations behind skips a file. Kubelets rotate a log at most
/// once in ten seconds.
constexpr Duration backlog_lag = 5s;
constexpr std::uint64_t max_backlog_size = std::uint64_t{1} << 20U;
constexpr Duration min_rotation_interval = 8s;
constexpr Duration fault_warning_delay = 20s;

} // namespace

LogRetryPolicy::Outcome LogRetryPolicy::classify(const KubeResponse& reply,
                                                 const ContainerState& container,
                                                 Clock::time_point now) {
    // A container that never started also gives 400, and has no log.
    if (reply.status == 404 || (reply.status == 400 && container.has_run)) {
        return Outcome::gone;
    }
    if (!reply.fault || reply.status == 400) {
        failures_ = 0;
        return Outcome::read;
    }
    // If the API server cannot reach the node, it answers 500 or not at all.
    if (container.maybe_unreachable && reply.fault->is_transient() &&
        (reply.status == 500 || reply.status == 0)) {
        return Outcome::unreachable;
    }
    if (reply.status != 500) {
        return Outcome::fault;
    }
    failing_since_ = failures_++ == 0 ? now : failing_since_;
    const bool give_up = container.unfinished ? failures_ >= max_tries_while_running
                                              : now - failing_since_ >= finished_log_timeout;
    return give_up ? Outcome::unreachable : Outcome::fault;
}

void PodLogReader::resume_from(const std::string& cursor) {
    if (cursor != position_.to_cursor()) {
        cancel_request();
        const std::string instance = position_.instance;
        position_ = PodLogPosition::from_cursor(cursor);
        position_.instance = position_.is_start() ? instance : position_.instance;
        continuity_ = Continuity::unknown;
        followed_to_end_ = timed_out_ = false;
    }
}

void PodLogReader::update(const ContainerState& container, const Json& pod, Time now) {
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
    const std::int64_t restarts = (*status)["restartCount"].integer().value_or(0) -
                                  (container.use_previous_log && started_ ? 1 : 0);
    if (const std::string instance = fmt::format("{}/{}", pod["metadata"]["uid"].text(), restarts);
        container.has_run && instance != position_.instance) {
        discard_log(instance);
        restart_seen_ = false;
    }
}

void PodLogReader::discard_log(std::string instance) {
    if (!position_.is_start()) {
        context_->events->push_back({job_, LogBytes{pod_, "", "", GapKind::none, true}});
    }
    cancel_request();
    position_ = {std::move(instance), {}, 0, 0};
    followed_to_end_ = false;
}

void PodLogReader::collect() {
    collecting_ = true;
    outcome_.reset();
}

bool PodLogReader::is_stalled() const {
    const auto silence = Clock::now() - received_at_;
    if (collecting_) {
        return container_.unfinished || silence >= finished_idle_timeout;
    }
    return silence >= (bytes_read_ >= busy_log_size ? busy_idle_timeout : quiet_idle_timeout);
}

void PodLogReader::advance() {
    if (following_ && parser_.search_failed()) {
        cancel_request();
    } else if (following_ && is_stalled()) {
        timed_out_ = !parser_.is_seeking() || continuity_ != Continuity::unknown;
        continuity_ = timed_out_ ? Continuity::intact_if_empty : Continuity::unknown;
        cancel_request();
    }
    if (request_ != 0 || outcome_) {
        return;
    }
    // A finished pod is read too, because its job may run for hours more.
    const bool has_more = container_.has_run && !container_.use_previous_log &&
                          (container_.unfinished || !followed_to_end_);
    if (collecting_) {
        start_request(RequestKind::collect);
    } else if (has_more && context_->free_follows > 0 && Clock::now() >= not_before_) {
        const bool needs_probe = timed_out_ || position_.fingerprint != 0;
        start_request(needs_probe && request_kind_ != RequestKind::probe ? RequestKind::probe
                                                                         : RequestKind::follow);
    }
}

std::string PodLogReader::log_path() const {
    return fmt::format("{}/{}/log?container={}&timestamps=true", context_->pods_path,
                       url_escape(container_.pod.empty() ? pod_ : container_.pod),
                       url_escape(container_.name));
}

void PodLogReader::start_request(RequestKind kind) {
    const bool follow = kind == RequestKind::follow;
    std::string path = log_path() + (follow ? "&follow=true" : "");
    if (container_.use_previous_log || restart_seen_) {
        path += "&previous=true";
    }
    if (position_.timestamp) {
        const Time since =
            std::chrono::floor<std::chrono::seconds>(*position_.timestamp - resume_overlap);
        path += "&sinceTime=" + url_escape(replace_all(format_time(since), ".000Z", "Z"));
    }
    started_late_ =
        position_.is_start() && continuity_ == Continuity::unknown && age_ >= late_start_threshold;
    parser_ = TimestampedLogParser(position_);
    request_kind_ = kind;
    following_ = follow;
    context_->free_follows -= follow ? 1 : 0;
    bytes_read_ = backlog_ = 0;
    min_lag_ = Duration::max();
    requested_at_ = received_at_ = Clock::now();
    request_ = context_->api->stream(
        path, [this](std::string_view bytes) { on_bytes(bytes); },
        [this](const KubeResponse& reply) { on_end(reply); },
        follow ? std::optional(max_follow_time) : std::nullopt);
}

void PodLogReader::on_bytes(std::string_view bytes) {
    received_at_ = Clock::now();
    emit(parser_.feed(bytes), false);
    if (const auto newest = parser_.position().timestamp; newest && !parser_.is_seeking()) {
        const Duration lag = wall_time() - *newest;
        min_lag_ = std::min(min_lag_, lag);
        backlog_ = following_ && lag - min_lag_ >= backlog_lag ? backlog_ + bytes.size() : 0;
    }
}

bool PodLogReader::is_fast_response() const {
    return Clock::now() - requested_at_ <= max_response_delay;
}

bool PodLogReader::is_jump_lossless() const {
    return continuity_ == Continuity::intact ||
           (timed_out_ && is_fast_response() &&
            parser_.first_timestamp() <= position_.timestamp.value_or(Time()) + max_line_delay);
}

void PodLogReader::cancel_request() {
    context_->api->cancel(request_);
    context_->free_follows += std::exchange(following_, false) ? 1U : 0U;
}

void PodLogReader::emit(std::string text, bool ended) {
    GapKind gap = GapKind::none;
    const bool jumped = parser_.take_jumped();
    const bool skipped =
        parser_.take_longest_pause() >= min_rotation_interval && backlog_ >= max_backlog_size;
    if ((jumped && !is_jump_lossless()) || skipped ||
        (ended && parser_.is_seeking() && continuity_ == Continuity::unknown)) {
        gap = GapKind::middle;
    } else if (started_late_ &&
               parser_.first_timestamp() > started_.value_or(Time()) + max_line_delay) {
        gap = GapKind::start;
    }
    if (text.empty() && gap == GapKind::none && !jumped) {
        return;
    }
    started_late_ = timed_out_ = false;
    failing_since_.reset();
    continuity_ = Continuity::unknown;
    followed_to_end_ = false;
    backoff_.reset();
    bytes_read_ += text.size();
    position_ = parser_.position();
    context_->events->push_back(
        {job_, LogBytes{pod_, std::move(text), position_.to_cursor(), gap, false, true}});
}

void PodLogReader::report_fault(const KubeResponse& reply) {
    if (reply.status == 403 && reply.fault && reply.fault->kind == Fault::Kind::forbidden) {
        context_->events->push_back({job_, *reply.fault});
    }
    // An outage is reported once for the study, so only errors from the server count here.
    const bool refused = (reply.fault && reply.status != 0) || parser_.has_kubelet_error();
    failing_since_ = refused && container_.unfinished
                         ? std::optional(failing_since_.value_or(Clock::now()))
                         : std::nullopt;
    if (failing_since_ && Clock::now() - *failing_since_ >= fault_warning_delay) {
        log_warning(fmt::format(
            "the log of {} cannot be followed, so its trial cannot be stopped early: {}", pod_,
            reply.fault ? reply.fault->message : "its node cannot open it"));
        failing_since_ = Clock::now() + max_follow_time;
    }
}

void PodLogReader::on_end(const KubeResponse& reply) {
    if (!reply.fault) {
        // Only a collect request reaches the log's end. The last line of any other may be
        // incomplete.
        std::string rest = parser_.finish();
        if (request_kind_ == RequestKind::collect || parser_.search_failed()) {
            emit(std::move(rest), !parser_.has_kubelet_error() && !parser_.search_failed());
        }
    }
    const bool clean = !reply.fault && !parser_.has_kubelet_error();
    cancel_request();
    if (parser_.search_failed()) {
        return;
    }
    if (request_kind_ != RequestKind::collect) {
        const bool only_rotated =
            clean && timed_out_ && is_fast_response() && !parser_.first_timestamp();
        if (!clean || !parser_.is_seeking()) {
            continuity_ = clean ? Continuity::intact_if_empty : Continuity::unknown;
        } else if (request_kind_ == RequestKind::probe && only_rotated) {
            continuity_ = Continuity::intact;
        }
        timed_out_ = false;
        followed_to_end_ = clean && request_kind_ == RequestKind::follow;
        if (!clean || request_kind_ == RequestKind::follow) {
            not_before_ = Clock::now() + backoff_.next();
        }
        report_fault(reply);
        return;
    }
    using enum LogRetryPolicy::Outcome;
    outcome_ = parser_.has_kubelet_error()
                   ? gone
                   : retry_policy_.classify(reply, container_, Clock::now());
    fault_ = reply.fault.value_or(Fault{});
    if (outcome_ == read && container_.may_restart && !restart_seen_) {
        check_for_restart();
    }
}

// The kubelet has a `previous` log only after a restart. Then that log holds the crash.
void PodLogReader::check_for_restart() {
    outcome_.reset();
    parser_ = TimestampedLogParser();
    request_ = context_->api->stream(
        log_path() + "&previous=true&limitBytes=1024",
        [this](std::string_view bytes) { parser_.feed(bytes); },
        [this](const KubeResponse& reply) {
            cancel_request();
            parser_.finish();
            restart_seen_ = !reply.fault && !parser_.has_kubelet_error();
            if (restart_seen_) {
                discard_log(position_.instance);
                return;
            }
            using enum LogRetryPolicy::Outcome;
            outcome_ =
                retry_policy_.classify(reply, container_, Clock::now()) == fault ? fault : read;
            fault_ = reply.fault.value_or(Fault{});
        });
}

} // namespace ztune::kube
