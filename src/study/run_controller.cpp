// A flight's steps, and its course while its job is out.
#include "study/run_controller.hpp"

#include "io/log.hpp"
#include "study/job_cancellation.hpp"

namespace ztune {
namespace {

using namespace std::chrono_literals;

/// How often a growing log's position is noted. What the back end may drop is lost if a process is
/// killed before that, so it is noted sooner: in all, a few dozen times a second.
constexpr Duration checkpoint_interval = 10s;
constexpr Duration rotating_log_interval = 50ms;
constexpr std::uint64_t large_unsynced_bytes = std::uint64_t{256} << 10U;
constexpr Duration quiet_queue_time = 10s;
/// A cluster dates starts and ends to the second.
constexpr Duration clock_slack = 1s;

} // namespace

RunController::RunController(StudyContext& shop, Trial& trial, std::size_t index, bool fresh)
    : context_(&shop), trial_(&trial), index_(index),
      logs_(*shop.spec, shop.units, shop.logs, trial, index), retry_(run().job),
      step_(fresh ? Step::submit : Step::find), up_to_date_(fresh), seen_active_(fresh),
      last_checkpoint_(run().submitted) {
    if (run().ended()) {
        step_ = Step::clean_up;
    } else if (!run().job_id.empty()) {
        step_ = Step::watch;
    }
    if (!run().devices.empty() && run().cleanup_state == CleanupState::live) {
        shop.assigned_gpus[run().job] = run().devices;
    }
}

bool RunController::occupies_slot() const {
    return run().cleanup_state == CleanupState::live || !status_ ||
           std::ranges::any_of(status_->streams, &LogStream::unfinished);
}

RunActivity::Stage RunController::stage() const {
    using Stage = RunActivity::Stage;
    if (step_ == Step::clean_up) {
        return Stage::cleaning;
    }
    if (step_ == Step::collect || step_ == Step::evaluate) {
        return step_ == Step::collect ? Stage::collecting : Stage::scoring;
    }
    if (cancelling_) {
        return Stage::cancelling;
    }
    if (run().state == RunState::running) {
        return Stage::running;
    }
    return step_ == Step::watch || is_over_quota() ? Stage::queued : Stage::submitting;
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
        activity.time = waited_for_quota_ + (now - run().submitted);
        activity.wait_reason = status_ && !is_over_quota() ? status_->queue_reason : quota_message_;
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
    if (step_ == Step::wait_for_quota) {
        resubmit(now);
    } else if (step_ == Step::watch || due_) {
        go_to(
            step_); // watching anew gives a status at once: a job that has just ended still counts
    } else if (step_ == Step::submit) {
        context_->backend->drop_pending_submit(job_ref());
    }
}

void RunController::go_to(Step step) {
    step_ = step;
    due_ = Time();
}

std::optional<Time> RunController::checkpoint_due() const {
    if (logs_.unsynced_bytes() == 0 || run().ended()) {
        return std::nullopt;
    }
    const int sharing =
        logs_.unsynced_bytes() >= large_unsynced_bytes ? 2 : std::max(context_->parallelism(), 5);
    return last_checkpoint_ + (log_may_rotate_
                                   ? std::min(sharing * rotating_log_interval, checkpoint_interval)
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
    switch (step_) {
    case Step::find:
        context_->backend->find(job_ref());
        break;
    case Step::submit:
        submit(now);
        break;
    case Step::withdraw:
        context_->backend->remove(job_ref());
        break;
    case Step::wait_for_quota:
        fail_to_start(check_timeouts({}, now).value_or(Failure{}).message, now);
        break;
    case Step::watch:
        context_->backend->watch(job_ref(), logs_.rewind(logs_.streams()));
        break;
    case Step::collect:
        collect();
        break;
    case Step::evaluate:
        evaluate(now);
        break;
    case Step::clean_up:
        clean_up(now);
        break;
    }
}

void RunController::handle_event(const Event& event, Time now) {
    std::visit([this, now](const auto& what) { this->on_event(what, now); }, event.payload);
}

void RunController::on_event(const Fault& fault, Time now) {
    const bool refused =
        fault.kind == Fault::Kind::rejected ||
        (fault.kind == Fault::Kind::forbidden && context_->accepted_trial == nullptr);
    if (refused && step_ == Step::submit && run().resources.estimated) {
        walltime_rejection_ = fault.message;
        run().resources = {};
        go_to(Step::find);
    } else if (refused && step_ == Step::submit) {
        fail_to_start(fault.message, now);
    } else if (fault.kind == Fault::Kind::over_quota && step_ == Step::submit) {
        quota_message_ = fault.message;
        log_wait_reason(quota_message_, now);
        wait_for_quota(now);
    } else if (step_ == Step::watch && cancelling_) {
        return; // its log cannot be followed, which must not keep it from being stopped
    } else if (step_ == Step::collect && should_skip_log(fault)) {
        log_warning(
            fmt::format("the log of trial {} is not whole: {}", trial_->number, fault.message));
        finish_collecting({}, now);
    } else {
        due_ = now + retry_.next_delay(fault, now, context_->should_fail_fast());
        if (step_ == Step::submit || step_ == Step::withdraw) {
            step_ = Step::find; // it may have arrived, or have found room by then
        }
    }
}

bool RunController::should_skip_log(const Fault& fault) {
    const auto failure = status_.value_or(JobStatus{}).failure;
    const bool timed_out = failure && failure->reason == FailureReason::timeout;
    if (stop_cause_ == StopCause::none && !timed_out) {
        return false;
    }
    // Where no request works, the job could not be stopped either.
    const bool answers =
        fault.kind == Fault::Kind::transient ||
        (fault.kind == Fault::Kind::unreachable && context_->halt != HaltMode::none);
    return fault.kind == Fault::Kind::forbidden || fault.kind == Fault::Kind::rejected ||
           (answers && std::exchange(log_failed_, true));
}

std::optional<Failure> RunController::check_timeouts(const JobStatus& status, Time now) const {
    const bool ended = status.phase == JobStatus::Phase::ended;
    // A job that overran while nobody watched counts the same as one that was stopped.
    if (const auto limit = context_->spec->timeout;
        limit && status.run_time && !status.failure &&
        *status.run_time > *limit + (ended ? clock_slack : 0s)) {
        return Failure{FailureReason::timeout, "still running after " + format_duration(*limit)};
    }
    if (const auto limit = context_->spec->start_timeout;
        limit && status.phase == JobStatus::Phase::queued && run().state == RunState::queued &&
        waited_for_quota_ + (now - run().submitted) > *limit) {
        Strings words{"still queued after the start_timeout of " + format_duration(*limit),
                      status.over_quota ? "" : quota_message_, status.queue_reason};
        std::erase(words, "");
        return Failure{FailureReason::cannot_start, join(words, ": ")};
    }
    return std::nullopt;
}

void RunController::record_status(const JobStatus& status, Time now) {
    status_ = status;
    const bool begins =
        status.phase == JobStatus::Phase::running && run().state == RunState::queued;
    if (begins) {
        run().state = RunState::running;
        run().started = status.started;
    }
    if (std::exchange(run().backend_state, status.backend_state) != status.backend_state ||
        begins) {
        context_->writer.save_later(*trial_, now);
    }
    if (status.phase == JobStatus::Phase::queued && now - run().submitted >= quiet_queue_time) {
        log_wait_reason(status.queue_reason, now);
    }
    if (context_->spec->stop_early.rule == StopEarly::Rule::slower && status.elapsed &&
        !logs_.has_unread()) {
        prune_reason_ = context_->pruner.check_run_time(
            *trial_, run(), *status.elapsed, logs_.reader(logs_.objective_stream(status.streams)));
    }
}

void RunController::on_event(const JobStatus& status, Time now) {
    if (step_ != Step::watch) {
        return;
    }
    up_to_date_ = true;
    run().gpus = std::max(run().gpus, status.gpus);
    if (status.resources != ResourceRequest{}) {
        const bool guessed = run().resources.estimated;
        run().resources = status.resources;
        run().resources.estimated = guessed;
    }
    const auto late = check_timeouts(status, now);
    const bool ended = status.phase == JobStatus::Phase::ended;
    if (!ended) {
        seen_active_ = true;
        record_status(status, now);
    }
    const bool pruned = !prune_reason_.empty() && status.elapsed;
    const bool crowded_out = status.over_quota && run().state == RunState::queued;
    if (!ended && !late && !cancelling_ && !pruned && !crowded_out) {
        check_readings();
    } else if (!status.up_to_date) {
        context_->backend->refresh(job_ref());
    } else if (ended || late) {
        JobStatus last = status;
        last.failure = late ? late : status.failure;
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
    const std::string leader = logs_.objective_stream(streams);
    LogReader* const reader = logs_.reader(leader);
    if (reader != nullptr && reader->reading_count() > 0) {
        if (std::exchange(objective_stream_, leader).value_or(leader) != leader) {
            run().curve.clear();
        }
        extend_curve(*context_->spec, trial_->point, *reader, run());
    }
    return reader;
}

void RunController::check_readings() {
    if (step_ != Step::watch || !status_ || logs_.has_unread() || !prune_reason_.empty()) {
        return;
    }
    const auto last_step = [&] { return run().curve.empty() ? 0 : run().curve.back().step; };
    const std::int64_t judged = last_step();
    const JobStatus& status = *status_;
    const LogReader* const reader = update_curve(status.streams);
    if (reader != nullptr && reader->has_enough()) {
        begin_collecting(status, StopCause::stop_after);
    } else if (last_step() > judged) {
        prune_reason_ = context_->pruner.check_curve(*trial_, run(), judged);
        if (!prune_reason_.empty()) {
            context_->backend->refresh(job_ref());
        }
    }
}

} // namespace ztune
