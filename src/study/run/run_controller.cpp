// The core of RunController, and the Watching state.
#include "study/run/run_controller.hpp"

#include "io/log.hpp"
#include "study/jobs/job_cancellation.hpp"

namespace ztune {
namespace {

using namespace std::chrono_literals;

/// How often the position in a growing log is stored. If the back end may rotate the log, a kill
/// loses the bytes after that position. Such a position is stored more often: a few dozen times a
/// second, over all runs together.
constexpr Duration checkpoint_interval = 10s;
constexpr Duration rotating_log_interval = 50ms;
constexpr std::uint64_t large_unsynced_bytes = std::uint64_t{256} << 10U;
constexpr Duration quiet_queue_time = 10s;
/// A cluster reports start and end times only to the second.
constexpr Duration clock_slack = 1s;

} // namespace

RunController::RunController(StudyContext& context, Trial& trial, std::size_t index, bool is_new)
    : context_(&context), trial_(&trial), index_(index),
      logs_(*context.spec, context.units, context.logs, trial, index), retry_(run().job),
      up_to_date_(is_new), seen_active_(is_new), last_checkpoint_(run().submitted) {
    if (run().ended()) {
        enter<CleaningUp>();
    } else if (!run().job_id.empty()) {
        enter<Watching>();
    } else if (is_new) {
        enter<Submitting>();
    }
    if (!run().devices.empty() && run().cleanup_state == CleanupState::live) {
        context.assigned_gpus[run().job] = run().devices;
    }
}

JobRef RunController::job_ref() const {
    return {run().job, run().job_id, trial_->number, run().backend_state, context_->origin};
}

bool RunController::occupies_slot() const {
    const auto* const state = std::get_if<CleaningUp>(&state_);
    return run().cleanup_state == CleanupState::live || state == nullptr || !state->final_status ||
           std::ranges::any_of(state->final_status->streams, &LogStream::unfinished);
}

RunActivity::Stage RunController::stage() const {
    using Stage = RunActivity::Stage;
    if (is_in<CleaningUp>()) {
        return Stage::cleaning;
    }
    if (is_in<Collecting>() || is_in<Evaluating>()) {
        return is_in<Collecting>() ? Stage::collecting : Stage::scoring;
    }
    if (cancelling_) {
        return Stage::cancelling;
    }
    if (run().state == RunState::running) {
        return Stage::running;
    }
    return is_in<Watching>() || is_over_quota() ? Stage::queued : Stage::submitting;
}

RunActivity RunController::activity(Time now) const {
    RunActivity activity;
    activity.trial = trial_;
    activity.run = &run();
    activity.stage = stage();
    activity.over_quota = is_over_quota();
    if (activity.stage == RunActivity::Stage::running) {
        activity.time = now - run().started.value_or(run().submitted);
    } else if (activity.stage == RunActivity::Stage::queued) {
        activity.time = quota_.earlier_waits + (now - run().submitted);
        const auto* const state = std::get_if<Watching>(&state_);
        activity.wait_reason = state != nullptr && state->last_status
                                   ? state->last_status->queue_reason
                                   : quota_.last_message;
    }
    if (objective_stream_ && !logs_.has_unread()) {
        activity.log = logs_.reader(*objective_stream_);
    }
    return activity;
}

void RunController::cancel(Time now) {
    if (std::exchange(cancelling_, true)) {
        return;
    }
    if (is_in<WaitingForQuota>()) {
        resubmit(now);
    } else if (is_in<Watching>() || due_) {
        // A new watch gives a status at once, so a job that has just ended keeps its result.
        due_ = Time();
    } else if (is_in<Submitting>()) {
        context_->backend->drop_pending_submit(job_ref());
    }
}

std::optional<Time> RunController::checkpoint_due() const {
    if (logs_.unsynced_bytes() == 0 || run().ended()) {
        return std::nullopt;
    }
    const int intervals =
        logs_.unsynced_bytes() >= large_unsynced_bytes ? 2 : std::max(context_->parallelism(), 5);
    return last_checkpoint_ +
           (log_may_rotate_ ? std::min(intervals * rotating_log_interval, checkpoint_interval)
                            : checkpoint_interval);
}

void RunController::checkpoint(Time now) {
    if (checkpoint_due()) {
        logs_.sync();
        context_->writer.save_later(*trial_, now);
        last_checkpoint_ = now;
    }
}

std::optional<Time> RunController::due() const {
    if (logs_.has_unread()) {
        return Time();
    }
    const auto checkpoint = checkpoint_due();
    return due_ && checkpoint ? std::min(due_, checkpoint) : std::max(due_, checkpoint);
}

void RunController::advance(Time now) {
    if (logs_.has_unread()) {
        logs_.read_more();
        check_readings();
    }
    if (now >= checkpoint_due().value_or(Time::max())) {
        checkpoint(now);
    }
    if (!due_ || now < *due_) {
        return;
    }
    due_.reset();
    std::visit([this, now](auto& state) { this->act(state, now); }, state_);
}

void RunController::handle_event(const Event& event, Time now) {
    std::visit([this, now](const auto& payload) { this->on_event(payload, now); }, event.payload);
}

void RunController::on_event(const Fault& fault, Time now) {
    if (is_in<Submitting>()) {
        on_submit_fault(fault, now);
        return;
    }
    if (is_in<Watching>() && cancelling_) {
        return; // A log that cannot be followed must not keep the job from being stopped.
    }
    if (auto* const state = std::get_if<Collecting>(&state_);
        state != nullptr && should_skip_logs(*state, fault)) {
        log_warning(
            fmt::format("the log of trial {} is incomplete: {}", trial_->number, fault.message));
        finish_collecting(state->ending, {}, now);
        return;
    }
    const Duration delay = retry_.next_delay(fault, now, context_->should_fail_fast());
    if (is_in<Withdrawing>()) {
        enter<Finding>(); // The job may have started by the time of the retry.
    }
    due_ = now + delay;
}

void RunController::act(Watching& /*state*/, Time /*now*/) {
    context_->backend->watch(job_ref(), logs_.rewind(logs_.streams()));
}

std::optional<Failure> RunController::check_timeouts(const JobStatus& status, Time now) const {
    const bool ended = status.phase == JobStatus::Phase::ended;
    // A job that ran too long while ztune was not running is a timeout too.
    if (const auto limit = context_->spec->timeout;
        limit && status.run_time && !status.failure &&
        *status.run_time > *limit + (ended ? clock_slack : 0s)) {
        return Failure{FailureReason::timeout, "still running after " + format_duration(*limit)};
    }
    if (const auto limit = context_->spec->start_timeout;
        limit && status.phase == JobStatus::Phase::queued && run().state == RunState::queued &&
        quota_.earlier_waits + (now - run().submitted) > *limit) {
        Strings parts{"still queued after the start_timeout of " + format_duration(*limit),
                      status.over_quota ? "" : quota_.last_message, status.queue_reason};
        std::erase(parts, "");
        return Failure{FailureReason::cannot_start, join(parts, ": ")};
    }
    return std::nullopt;
}

void RunController::record_status(const JobStatus& status, Time now) {
    const bool has_started =
        status.phase == JobStatus::Phase::running && run().state == RunState::queued;
    if (has_started) {
        run().state = RunState::running;
        run().started = status.started;
    }
    if (std::exchange(run().backend_state, status.backend_state) != status.backend_state ||
        has_started) {
        context_->writer.save_later(*trial_, now);
    }
    if (status.phase == JobStatus::Phase::queued && now - run().submitted >= quiet_queue_time) {
        log_wait_reason(status.queue_reason, now);
    }
    if (context_->pruner.limits_run_time() && status.elapsed && !logs_.has_unread()) {
        prune_reason_ = context_->pruner.check_run_time(
            *trial_, run(), *status.elapsed, logs_.reader(logs_.objective_stream(status.streams)));
    }
}

void RunController::on_event(const JobStatus& status, Time now) {
    auto* const state = std::get_if<Watching>(&state_);
    if (state == nullptr) {
        return;
    }
    up_to_date_ = true;
    run().gpus = std::max(run().gpus, status.gpus);
    if (status.resources != ResourceRequest{}) {
        const bool estimated = run().resources.estimated;
        run().resources = status.resources;
        run().resources.estimated = estimated;
    }
    const auto timeout = check_timeouts(status, now);
    const bool ended = status.phase == JobStatus::Phase::ended;
    if (!ended) {
        seen_active_ = true;
        state->last_status = status;
        record_status(status, now);
    }
    const bool pruned = !prune_reason_.empty() && status.elapsed;
    const bool over_quota = status.over_quota && run().state == RunState::queued;
    if (!ended && !timeout && !cancelling_ && !pruned && !over_quota) {
        check_readings();
    } else if (!status.up_to_date) {
        context_->backend->refresh(job_ref());
    } else if (ended || timeout) {
        JobStatus last = status;
        last.failure = timeout ? timeout : status.failure;
        const bool was_cancelled =
            ended && status.failure && fs::exists(cancel_marker_path(context_->logs, run()));
        begin_collecting(std::move(last), was_cancelled ? StopCause::cancelled : StopCause::none);
    } else if (cancelling_ || pruned) {
        begin_collecting(status, pruned ? StopCause::pruned : StopCause::cancelled);
    } else {
        withdraw(status.queue_reason, now);
    }
}

void RunController::on_event(const LogBytes& piece, Time /*now*/) {
    if (is_over_quota()) {
        return;
    }
    logs_.append(piece);
    log_may_rotate_ = piece.may_be_rotated;
    if (piece.restarted && objective_stream_ == piece.stream) {
        run().curve.clear();
    }
    check_readings();
}

LogReader* RunController::update_curve(const std::vector<LogStream>& streams) {
    const std::string stream = logs_.objective_stream(streams);
    LogReader* const reader = logs_.reader(stream);
    if (reader != nullptr && reader->reading_count() > 0) {
        if (std::exchange(objective_stream_, stream).value_or(stream) != stream) {
            run().curve.clear();
        }
        extend_curve(*context_->spec, trial_->point, *reader, run());
    }
    return reader;
}

void RunController::check_readings() {
    const auto* const state = std::get_if<Watching>(&state_);
    if (state == nullptr || !state->last_status || logs_.has_unread() || !prune_reason_.empty()) {
        return;
    }
    const auto last_step = [&] { return run().curve.empty() ? 0 : run().curve.back().step; };
    const std::int64_t checked_step = last_step();
    const JobStatus& status = *state->last_status;
    const LogReader* const reader = update_curve(status.streams);
    if (reader != nullptr && reader->has_enough()) {
        begin_collecting(status, StopCause::stop_after);
    } else if (last_step() > checked_step) {
        prune_reason_ = context_->pruner.check_curve(*trial_, run(), checked_step);
        if (!prune_reason_.empty()) {
            context_->backend->refresh(job_ref());
        }
    }
}

} // namespace ztune
