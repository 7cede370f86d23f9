// A flight once its job is over, or is to be.
#include "study/run_controller.hpp"

#include "io/log.hpp"
#include "metrics/evaluate_run.hpp"
#include "study/job_cancellation.hpp"
#include "study/ranking.hpp"

namespace ztune {
namespace {

/// Whether ztune, and not the job, decided that it is over.
bool may_still_run(const Run& run, const JobStatus& status) {
    const auto is_imposed = [](const std::optional<Failure>& failure) {
        return failure && (failure->reason == FailureReason::timeout ||
                           failure->reason == FailureReason::cannot_start ||
                           failure->reason == FailureReason::lost);
    };
    // An MPIJob's workers, say, never end by themselves.
    const bool idles_on_gpus =
        run.gpus > 0 && std::ranges::any_of(status.streams, [](const LogStream& stream) {
            return stream.unfinished && stream.superseded;
        });
    return status.phase != JobStatus::Phase::ended || !status.blocking_helpers.empty() ||
           idles_on_gpus || is_imposed(run.failure) || is_imposed(status.failure);
}

} // namespace

void RunController::begin_collecting(JobStatus status, StopCause cut) {
    // What was saved of a pod that has since gone is kept.
    for (const std::string& name : logs_.streams()) {
        if (std::ranges::count(status.streams, name, &LogStream::name) == 0) {
            status.streams.emplace_back().name = name;
            status.streams.back().superseded = !status.failure && !status.logs_missing;
        }
    }
    status_ = std::move(status);
    stop_cause_ = cut;
    go_to(Step::collect);
}

void RunController::collect() {
    Strings streams;
    for (const JobStatus status = status_.value_or(JobStatus{});
         const LogStream& stream : status.streams) {
        streams.push_back(stream.name);
    }
    context_->backend->collect(job_ref(), logs_.rewind(streams));
}

void RunController::on_event(const Collected& collected, Time now) {
    for (const std::string& stream : logs_.is_intact() ? logs_.streams() : Strings{}) {
        if (!has(collected.lost_streams, stream)) {
            logs_.finish(stream);
        }
    }
    finish_collecting(collected, now);
}

void RunController::finish_collecting(const Collected& collected, Time now) {
    if (!logs_.is_intact()) {
        due_ = now + retry_.next_delay(
                         {Fault::Kind::transient,
                          "something else keeps changing the files in " + context_->logs.string()},
                         now, false);
        return;
    }
    JobStatus status = status_.value_or(JobStatus{});
    if (collected.cut_off_failure && status.failure &&
        status.failure->reason == FailureReason::exit_code) {
        status.failure = collected.cut_off_failure;
    }
    const Strings saved = logs_.streams();
    for (LogStream& stream : status.streams) {
        if (has(collected.lost_streams, stream.name)) {
            status.logs_missing = status.logs_missing || !stream.superseded;
            stream.first_rank = false; // so that the part which is saved gives no value
            if (!has(saved, stream.name)) {
                logs_.discard(stream.name);
            }
        }
    }
    status_ = std::move(status);
    step_ = Step::evaluate;
    evaluate(now);
}

void RunController::check_enough_readings(JobStatus& status) {
    const LogReader* const leader = update_curve(status.streams);
    if (stop_cause_ != StopCause::none && leader != nullptr && leader->has_enough()) {
        stop_cause_ = StopCause::stop_after;
    } else if (stop_cause_ == StopCause::stop_after && !status.failure) {
        status.failure = {FailureReason::lost, "its last readings could not be fetched: log lost"};
        status_ = status;
    }
}

void RunController::evaluate(Time now) {
    const Spec& spec = *context_->spec;
    JobStatus status = status_.value_or(JobStatus{});
    if (logs_.has_unread()) {
        due_ = now;
        return;
    }
    if (!findings_) {
        logs_.sync();
        check_enough_readings(status);
        findings_.emplace();
        for (const LogStream& stream : status.streams) {
            if (LogReader* const reader = logs_.reader(stream.name);
                reader != nullptr && !stream.superseded) {
                findings_->emplace_back(reader->finish()).stream = stream.name;
            }
        }
        if (spec.objective.exec && stop_cause_ == StopCause::none && !status.failure) {
            context_->writer.save_later(*trial_, now);
            log_verbose(fmt::format("trial {}: starting objective.exec, {}", trial_->number,
                                    spec.objective.exec->argv.at(0)));
            objective_hook_.emplace(*context_, logs_, hook_run_info(*trial_, run()), *findings_);
        }
    }
    if (objective_hook_ && !objective_hook_->poll(*findings_)) {
        due_ = now + HookCall::poll_interval;
        return;
    }
    auto findings = std::move(*findings_);
    record_outcome(status);
    run().has_log = !findings.empty();
    run().units = context_->units;
    evaluate_run(spec, trial_->point, run().outcome, std::move(findings)).store_in(run());
    if (run().has_log) {
        logs_.promote(run().stream);
    }
    if (stop_cause_ == StopCause::pruned || stop_cause_ == StopCause::cancelled) {
        run().state = stop_cause_ == StopCause::pruned ? RunState::pruned : RunState::cancelled;
        run().prune_reason = stop_cause_ == StopCause::pruned ? prune_reason_ : "";
        run().value.reset();
        run().failure.reset();
        run().metrics.clear();
        run().caveats.clear();
    }
    commit_result(status, now);
}

void RunController::record_outcome(const JobStatus& status) {
    JobOutcome& outcome = run().outcome;
    outcome.failure = status.failure;
    outcome.run_time = status.run_time;
    outcome.cut_short =
        stop_cause_ == StopCause::stop_after && status.phase != JobStatus::Phase::ended;
    outcome.logs_missing = status.logs_missing;
    outcome.sidecars = status.blocking_helpers;
    outcome.streams = status.streams;
    outcome.caveats = status.caveats;
    if (const std::string change = context_->changed_input ? context_->changed_input() : "";
        !change.empty()) {
        outcome.caveats.push_back(
            {Caveat::Kind::input_changed,
             "its job may have read a changed file: " + split(change, "\n").at(0)});
    }
    for (const auto& [stream, position] : run().log_positions) {
        if (position.gap.kind != GapKind::none) {
            outcome.gaps[stream] = position.gap;
        }
    }
}

bool RunController::needs_rerun_for_gap() const {
    if (!has_caveat(run().caveats, Caveat::Kind::log_gap)) {
        return false;
    }
    const auto loss = [&](const Run& one) {
        return to_loss(*context_->spec, one.value.value_or(0));
    };
    return run().repeat > 0 || trial_->baseline || context_->best == nullptr ||
           loss(run()) < loss(context_->best->run());
}

void RunController::commit_result(const JobStatus& status, Time now) {
    run().log_positions.clear();
    run().backend_state.clear();
    run().started = status.started ? status.started : run().started;
    // One that vanished during a pause, perhaps of days, is not charged for that.
    const bool vanished = !seen_active_ && run().failed_by(FailureReason::lost);
    run().finished =
        status.finished.value_or(vanished ? run().started.value_or(run().submitted) : now);
    run().cleanup_state = may_still_run(run(), status) ? CleanupState::live : CleanupState::ended;
    const auto losses = std::ranges::count_if(trial_->runs, [&](const Run& one) {
        return one.repeat == run().repeat && !one.retried && !was_estimate_dropped(one) &&
               (one.failed_by(FailureReason::lost) ||
                has_caveat(one.caveats, Caveat::Kind::log_gap));
    });
    const bool needs_longer = failed_by_estimate(run(), context_->spec->timeout);
    const bool again = !needs_longer &&
                       (run().failed_by(FailureReason::lost) || needs_rerun_for_gap()) &&
                       losses <= context_->spec->retries;
    if (again || needs_longer) {
        trial_->add(context_->next_run(*trial_, run().repeat, now));
    }
    save();
    if (again) {
        log_progress(fmt::format("trial {} will run again (retry {} of {}): {}", trial_->number,
                                 losses, context_->spec->retries, run().message()));
    } else if (needs_longer) {
        log_progress(fmt::format("trial {} will run again with its script's time limit: {} "
                                 "the {} that walltime: auto asked for",
                                 trial_->number,
                                 was_estimate_dropped(run()) ? "the queue dropped its job with"
                                                             : "it needs more than",
                                 format_duration(run().resources.time.value_or(Duration()))));
    }
    if (run().cleanup_state != CleanupState::live) {
        context_->assigned_gpus.erase(run().job);
    }
    retry_.reset();
    go_to(Step::clean_up);
}

void RunController::clean_up(Time now) {
    const CleanupPolicy cleanup = context_->spec->cleanup;
    const bool succeeded = run().state == RunState::complete || run().state == RunState::pruned;
    if (cleanup == CleanupPolicy::always || context_->halt == HaltMode::stop ||
        run().job_id.empty() || (cleanup == CleanupPolicy::on_success && succeeded)) {
        next_cleanup_state_ = CleanupState::removed;
        context_->backend->remove(job_ref());
    } else if (run().cleanup_state == CleanupState::live) {
        context_->backend->cancel(job_ref());
    } else {
        if (status_ && std::ranges::any_of(status_->streams, &LogStream::unfinished)) {
            log_warning(fmt::format("the job {} is kept, as cleanup says, and some of its pods "
                                    "still run; delete it to free them",
                                    run().job));
        }
        on_event(Done{}, now);
    }
}

void RunController::on_event(const Done& done, Time now) {
    if (step_ == Step::withdraw) {
        wait_for_quota(now);
        return;
    }
    std::error_code ignored;
    fs::remove(cancel_marker_path(context_->logs, run()), ignored);
    // `stop` goes back over the jobs that are kept.
    run().cleanup_state = done.job_remains ? CleanupState::kept : next_cleanup_state_;
    context_->assigned_gpus.erase(run().job);
    context_->writer.save_later(*trial_, now);
}

} // namespace ztune
