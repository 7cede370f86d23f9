// The states of RunController after its job has ended or must be stopped.
#include "study/run/run_controller.hpp"

#include "io/log.hpp"
#include "metrics/evaluate_run.hpp"
#include "study/jobs/job_cancellation.hpp"

namespace ztune {
namespace {

/// Returns whether the job may still hold resources, although its run has a result.
bool may_still_run(const Run& run, const JobStatus& status) {
    const auto may_leave_pods = [](const std::optional<Failure>& failure) {
        return failure && (failure->reason == FailureReason::timeout ||
                           failure->reason == FailureReason::cannot_start ||
                           failure->reason == FailureReason::lost);
    };
    // Some pods, such as an MPIJob's workers, never end by themselves.
    const bool idles_on_gpus =
        run.gpus > 0 && std::ranges::any_of(status.streams, [](const LogStream& stream) {
            return stream.unfinished && stream.superseded;
        });
    return status.phase != JobStatus::Phase::ended || !status.blocking_helpers.empty() ||
           idles_on_gpus || may_leave_pods(run.failure) || may_leave_pods(status.failure);
}

} // namespace

void RunController::begin_collecting(JobStatus status, StopCause stop_cause) {
    // The saved log of a pod is kept even if the pod has since disappeared.
    for (const std::string& name : logs_.streams()) {
        if (std::ranges::count(status.streams, name, &LogStream::name) == 0) {
            status.streams.emplace_back().name = name;
            status.streams.back().superseded = !status.failure && !status.logs_missing;
        }
    }
    enter<Collecting>().ending = {std::move(status), stop_cause};
}

void RunController::act(Collecting& state, Time /*now*/) {
    Strings streams;
    for (const LogStream& stream : state.ending.status.streams) {
        streams.push_back(stream.name);
    }
    context_->backend->collect(job_ref(), logs_.rewind(streams));
}

bool RunController::should_skip_logs(Collecting& state, const Fault& fault) const {
    const auto& failure = state.ending.status.failure;
    const bool timed_out = failure && failure->reason == FailureReason::timeout;
    if (state.ending.stop_cause == StopCause::none && !timed_out) {
        return false;
    }
    // During an outage the job cannot be stopped either, so only a halting study gives up then.
    const bool counts =
        fault.kind == Fault::Kind::transient ||
        (fault.kind == Fault::Kind::unreachable && context_->halt != HaltMode::none);
    return fault.kind == Fault::Kind::forbidden || fault.kind == Fault::Kind::rejected ||
           (counts && ++state.failed_requests > 1);
}

void RunController::on_event(const Collected& collected, Time now) {
    const auto* const state = std::get_if<Collecting>(&state_);
    if (state == nullptr) {
        return;
    }
    for (const std::string& stream : logs_.is_intact() ? logs_.streams() : Strings{}) {
        if (!has(collected.lost_streams, stream)) {
            logs_.finish(stream);
        }
    }
    finish_collecting(state->ending, collected, now);
}

void RunController::finish_collecting(JobEnding ending, const Collected& collected, Time now) {
    if (!logs_.is_intact()) {
        due_ = now + retry_.next_delay(
                         {Fault::Kind::transient,
                          "something else keeps changing the files in " + context_->logs.string()},
                         now, false);
        return;
    }
    JobStatus& status = ending.status;
    if (collected.cut_off_failure && status.failure &&
        status.failure->reason == FailureReason::exit_code) {
        status.failure = collected.cut_off_failure;
    }
    const Strings saved = logs_.streams();
    for (LogStream& stream : status.streams) {
        if (has(collected.lost_streams, stream.name)) {
            status.logs_missing = status.logs_missing || !stream.superseded;
            stream.first_rank = false; // The saved part of the log must not give a value.
            if (!has(saved, stream.name)) {
                logs_.discard(stream.name);
            }
        }
    }
    auto& state = enter<Evaluating>();
    state.ending = std::move(ending);
    act(state, now);
}

void RunController::check_enough_readings(JobEnding& ending) {
    const LogReader* const reader = update_curve(ending.status.streams);
    if (ending.stop_cause != StopCause::none && reader != nullptr && reader->has_enough()) {
        ending.stop_cause = StopCause::stop_after;
    } else if (ending.stop_cause == StopCause::stop_after && !ending.status.failure) {
        ending.status.failure = {FailureReason::lost,
                                 "its last readings could not be fetched: log lost"};
    }
}

std::vector<ParsedLog> RunController::finish_parsing(JobEnding& ending) {
    logs_.sync();
    check_enough_readings(ending);
    std::vector<ParsedLog> parsed_logs;
    for (const LogStream& stream : ending.status.streams) {
        if (LogReader* const reader = logs_.reader(stream.name);
            reader != nullptr && !stream.superseded) {
            parsed_logs.emplace_back(reader->finish()).stream = stream.name;
        }
    }
    return parsed_logs;
}

void RunController::act(Evaluating& state, Time now) {
    const Spec& spec = *context_->spec;
    const auto& [status, stop_cause] = state.ending;
    if (logs_.has_unread()) {
        due_ = now;
        return;
    }
    if (!state.parsed_logs) {
        state.parsed_logs = finish_parsing(state.ending);
        if (spec.objective.exec && stop_cause == StopCause::none && !status.failure) {
            context_->writer.save_later(*trial_, now);
            log_verbose(fmt::format("trial {}: starting objective.exec, {}", trial_->number,
                                    spec.objective.exec->argv.at(0)));
            state.objective_hook.emplace(*context_, logs_, hook_run_info(*trial_, run()),
                                         *state.parsed_logs);
        }
    }
    std::vector<ParsedLog>& parsed_logs = *state.parsed_logs;
    if (state.objective_hook && !state.objective_hook->poll(parsed_logs)) {
        due_ = now + HookCall::poll_interval;
        return;
    }
    record_outcome(state.ending);
    run().has_log = !parsed_logs.empty();
    run().units = context_->units;
    evaluate_run(spec, trial_->point, run().outcome, std::move(parsed_logs)).store_in(run());
    if (run().has_log) {
        logs_.promote(run().stream);
    }
    if (stop_cause == StopCause::pruned || stop_cause == StopCause::cancelled) {
        run().state = stop_cause == StopCause::pruned ? RunState::pruned : RunState::cancelled;
        run().prune_reason = stop_cause == StopCause::pruned ? prune_reason_ : "";
        run().value.reset();
        run().failure.reset();
        run().metrics.clear();
        run().caveats.clear();
    }
    commit_result(status, now);
}

void RunController::record_outcome(const JobEnding& ending) {
    const JobStatus& status = ending.status;
    JobOutcome& outcome = run().outcome;
    outcome.failure = status.failure;
    outcome.run_time = status.run_time;
    outcome.cut_short =
        ending.stop_cause == StopCause::stop_after && status.phase != JobStatus::Phase::ended;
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
    return run().repeat > 0 || trial_->baseline || context_->best == nullptr ||
           context_->spec->ranking().is_better(run(), context_->best->run());
}

void RunController::commit_result(JobStatus status, Time now) {
    run().log_positions.clear();
    // The late-log sync compares these sizes with the logs that it finds later.
    run().backend_state = context_->backend->logs_can_lag() ? logs_.sizes().dump() : "";
    run().started = status.started ? status.started : run().started;
    // A job that vanished while the study was paused is not charged for the pause.
    const bool vanished = !seen_active_ && run().failed_by(FailureReason::lost);
    run().finished =
        status.finished.value_or(vanished ? run().started.value_or(run().submitted) : now);
    run().cleanup_state = may_still_run(run(), status) ? CleanupState::live : CleanupState::ended;
    const auto lost_attempts = std::ranges::count_if(trial_->runs, [&](const Run& one) {
        return one.repeat == run().repeat && !one.retried && !was_estimate_dropped(one) &&
               (one.failed_by(FailureReason::lost) ||
                has_caveat(one.caveats, Caveat::Kind::log_gap));
    });
    const bool needs_more_time = failed_by_estimate(run(), context_->spec->timeout);
    const bool rerun = !needs_more_time &&
                       (run().failed_by(FailureReason::lost) || needs_rerun_for_gap()) &&
                       lost_attempts <= context_->spec->retries;
    if (rerun || needs_more_time) {
        trial_->add(context_->next_run(*trial_, run().repeat, now));
    }
    context_->writer.commit(*trial_);
    if (rerun) {
        log_progress(fmt::format("trial {} will run again (retry {} of {}): {}", trial_->number,
                                 lost_attempts, context_->spec->retries, run().message()));
    } else if (needs_more_time) {
        log_progress(fmt::format("trial {} will run again with its script's time limit: {} the "
                                 "limit of {} that walltime: auto set",
                                 trial_->number,
                                 was_estimate_dropped(run())
                                     ? "the scheduler dropped its job, which had"
                                     : "it exceeded",
                                 format_duration(run().resources.time.value_or(Duration()))));
    }
    if (run().cleanup_state != CleanupState::live) {
        context_->assigned_gpus.erase(run().job);
    }
    retry_.reset();
    enter<CleaningUp>().final_status = std::move(status);
}

bool RunController::should_remove_job() const {
    const CleanupPolicy cleanup = context_->spec->cleanup;
    const bool succeeded = run().state == RunState::complete || run().state == RunState::pruned;
    return cleanup == CleanupPolicy::always || context_->halt == HaltMode::stop ||
           run().job_id.empty() || (cleanup == CleanupPolicy::on_success && succeeded);
}

void RunController::act(CleaningUp& state, Time now) {
    if (should_remove_job()) {
        context_->backend->remove(job_ref());
    } else if (run().cleanup_state == CleanupState::live) {
        context_->backend->cancel(job_ref());
    } else {
        if (state.final_status &&
            std::ranges::any_of(state.final_status->streams, &LogStream::unfinished)) {
            log_warning(fmt::format("the job {} is kept, as cleanup says, and some of its pods "
                                    "still run; delete it to free them",
                                    run().job));
        }
        on_event(Done{}, now);
    }
}

void RunController::on_event(const Done& done, Time now) {
    if (is_in<Withdrawing>()) {
        wait_for_quota(now);
    }
    if (!is_in<CleaningUp>()) {
        return;
    }
    std::error_code ignored;
    fs::remove(cancel_marker_path(context_->logs, run()), ignored);
    // `ztune stop` tries again to remove the jobs that are marked as kept.
    run().cleanup_state =
        should_remove_job() && !done.job_remains ? CleanupState::removed : CleanupState::kept;
    context_->assigned_gpus.erase(run().job);
    context_->writer.save_later(*trial_, now);
}

} // namespace ztune
