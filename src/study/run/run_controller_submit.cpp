// The states of RunController before its job is accepted and fits in the quota.
#include "study/run/run_controller.hpp"

#include "io/log.hpp"
#include "patch/exit_status.hpp"
#include "platform/platform.hpp"

namespace ztune {
namespace {

using namespace std::chrono_literals;

constexpr Duration wait_log_interval = 5min;
constexpr Duration min_wait_log_interval = 10s;
constexpr Duration gpu_poll_interval = 50ms;
/// A job that is rejected twice may be too large for the quota, so other jobs go first for a while.
constexpr Duration quota_retry_delay = 30s;

} // namespace

void RunController::act(Finding& /*state*/, Time /*now*/) {
    context_->backend->find(job_ref());
}

void RunController::act(Submitting& state, Time now) {
    // A point that has already run may be repeated, even if the ranges have since been narrowed.
    const bool allowed = run().repeat > 0 ? violated_constraint(context_->spec->constraints,
                                                                trial_->point) == nullptr
                                          : is_feasible(*context_->spec, trial_->point);
    if (cancelling_ || !allowed) {
        run().state = RunState::cancelled;
        commit_result({}, now);
        return;
    }
    const std::string devices = run().devices;
    if (!context_->assign_gpus(run())) {
        due_ = now + gpu_poll_interval;
        return;
    }
    try {
        if (!submission_) {
            submission_ = prepare_submission(state);
        }
    } catch (const Error& error) {
        fail_to_start(error.what(), now);
        return;
    }
    if (!submission_) {
        due_ = now + HookCall::poll_interval;
        return;
    }
    Submission submission = *submission_;
    const ResourceRequest resources = run().resources;
    choose_walltime(submission);
    // `start_timeout` counts from the stored time, even in a process that takes the job over.
    const bool status_known = submission.exit_status_known;
    const bool status_changed =
        std::exchange(run().outcome.exit_status_known, status_known) != status_known;
    const Strings outputs = std::exchange(run().outputs, submission.outputs);
    if (std::exchange(run().submitted, now) != now || devices != run().devices ||
        resources != run().resources) {
        context_->writer.commit(*trial_);
    } else if (status_changed || outputs != run().outputs) {
        context_->writer.save_later(*trial_, now);
    }
    context_->backend->submit(job_ref(), submission);
}

void RunController::choose_walltime(Submission& submission) {
    const JobWalltime requested = context_->spec->platform->walltime(submission.job);
    ResourceRequest& resources = run().resources;
    // An earlier submit may still turn out to have worked, so an estimate is never changed.
    if (!resources.estimated) {
        const bool needs_full_time =
            walltime_rejection_ || std::ranges::any_of(trial_->runs, [&](const Run& one) {
                return failed_by_estimate(one, context_->spec->timeout);
            });
        const auto estimate = requested.may_shorten && !needs_full_time
                                  ? context_->walltime.estimate(requested.time)
                                  : std::nullopt;
        resources.estimated = estimate.has_value();
        resources.time = estimate ? estimate : requested.time;
    }
    if (resources.estimated) {
        submission.time_limit = resources.time;
    }
}

std::optional<Submission> RunController::prepare_submission(Submitting& state) {
    Submission& draft = state.draft;
    if (!state.patch_hook) {
        draft = context_->builder->build(trial_->point, trial_->number, run());
        if (context_->spec->patch.exec) {
            log_verbose(fmt::format("trial {}: starting patch.exec, {}", trial_->number,
                                    context_->spec->patch.exec->argv.at(0)));
            state.patch_hook.emplace(*context_, *trial_, run(), draft.job);
        }
    }
    if (state.patch_hook) {
        auto job = state.patch_hook->poll();
        if (!job) {
            return std::nullopt;
        }
        draft.job = std::move(*job);
        state.patch_hook.reset();
    }
    context_->builder->isolate(draft, trial_->number, run());
    const auto check = [&](Json job) {
        context_->spec->platform->finalize_job(context_->study->base, run().job, job);
    };
    draft.exit_status_known = capture_exit_status(
        context_->builder->format(),
        {&context_->spec->patch, run().job, check, &context_->study->base.job}, draft.job);
    return std::move(draft);
}

void RunController::on_submit_fault(const Fault& fault, Time now) {
    const bool rejected =
        fault.kind == Fault::Kind::rejected ||
        (fault.kind == Fault::Kind::forbidden && context_->accepted_trial == nullptr);
    if (rejected && run().resources.estimated) {
        walltime_rejection_ = fault.message;
        run().resources = {};
        enter<Finding>();
    } else if (rejected) {
        fail_to_start(fault.message, now);
    } else if (fault.kind == Fault::Kind::over_quota) {
        quota_.last_message = fault.message;
        log_wait_reason(fault.message, now);
        wait_for_quota(now);
    } else {
        const Duration delay = retry_.next_delay(fault, now, context_->should_fail_fast());
        enter<Finding>(); // The submit may have created the job in spite of the fault.
        due_ = now + delay;
    }
}

void RunController::fail_to_start(const std::string& message, Time now) {
    if (context_->accepted_trial == nullptr) {
        throw FirstJobRejected("the first trial's job cannot be submitted: " + message);
    }
    run().state = RunState::failed;
    run().failure = {FailureReason::cannot_start, message};
    run().finished = now;
    context_->writer.commit(*trial_);
    enter<CleaningUp>(); // An earlier submit may have created the job late.
}

void RunController::on_event(const Accepted& accepted, Time now) {
    if (walltime_rejection_) {
        context_->walltime.disable();
        log_warning("walltime: auto stops guessing, because the scheduler rejected a job with a "
                    "shorter time limit: " +
                    *walltime_rejection_);
    }
    run().job_id = accepted.id;
    context_->writer.save_later(*trial_, now);
    context_->accepted_trial = trial_;
    submission_.reset();
    retry_.reset();
    enter<Watching>();
}

void RunController::on_event(const NotFound& /*not_found*/, Time /*now*/) {
    up_to_date_ = true;
    enter<Submitting>();
}

// A Kubernetes controller retries pods that a quota refuses less and less often. Jobs that each
// have only some of their pods can also deadlock. So ztune removes such a job and queues it itself.
void RunController::withdraw(const std::string& reason, Time now) {
    quota_.last_message = reason;
    if (quota_.rejections == 0) {
        wait_note_.reset(); // The first withdrawal is logged, however recent the last note is.
    }
    log_wait_reason(reason, now);
    run().job_id.clear();
    run().backend_state.clear();
    run().curve.clear();
    prune_reason_.clear();
    for (const std::string& stream : logs_.streams()) {
        logs_.discard(stream);
    }
    context_->writer.commit(*trial_);
    enter<Withdrawing>();
}

void RunController::act(Withdrawing& /*state*/, Time /*now*/) {
    context_->backend->remove(job_ref());
}

void RunController::wait_for_quota(Time now) {
    ++quota_.rejections;
    retry_.reset();
    enter<WaitingForQuota>().since = now;
    due_.reset();
    if (const auto limit = context_->spec->start_timeout) {
        due_ = run().submitted + *limit - quota_.earlier_waits + 1ms;
    }
    if (cancelling_) {
        resubmit(now);
    }
}

// This is due only when `start_timeout` has passed.
void RunController::act(WaitingForQuota& /*state*/, Time now) {
    fail_to_start(check_timeouts({}, now).value_or(Failure{}).message, now);
}

std::optional<Time> RunController::resubmit_time() const {
    if (const auto* const state = std::get_if<WaitingForQuota>(&state_)) {
        return state->since + (quota_.rejections > 1 ? quota_retry_delay : 0s);
    }
    return std::nullopt;
}

void RunController::resubmit(Time now) {
    quota_.earlier_waits += now - run().submitted;
    enter<Finding>(); // The quota may be full because an earlier submit created this job.
}

void RunController::log_wait_reason(const std::string& reason, Time now) {
    // The real cause often appears late, so a new reason is logged sooner, at doubling intervals.
    const Duration interval = wait_note_ && reason != wait_note_->reason
                                  ? std::clamp(wait_note_->logged_at - run().submitted,
                                               min_wait_log_interval, wait_log_interval)
                                  : wait_log_interval;
    if (!reason.empty() && (!wait_note_ || now - wait_note_->logged_at >= interval)) {
        log_note(fmt::format("trial {} is waiting: {}", trial_->number, reason));
        wait_note_ = {now, reason};
    }
}

} // namespace ztune
