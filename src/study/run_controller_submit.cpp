// A flight until its job is accepted, and has room.
#include "study/run_controller.hpp"

#include "io/log.hpp"
#include "patch/exit_status.hpp"
#include "platform/factory.hpp"

namespace ztune {
namespace {

using namespace std::chrono_literals;

constexpr Duration wait_log_interval = 5min;
constexpr Duration min_wait_log_interval = 10s;
constexpr Duration gpu_poll_interval = 50ms;
/// A job that is refused again may be too large for the quota, so it lets others try.
constexpr Duration quota_retry_delay = 30s;

} // namespace

void RunController::submit(Time now) {
    // A point that has run may be repeated although the ranges have since been narrowed.
    const bool allowed = run().repeat > 0
                             ? violated_constraint(*context_->spec, trial_->point) == nullptr
                             : is_feasible(*context_->spec, trial_->point);
    if (cancelling_ || !allowed) {
        patch_hook_.reset();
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
        if (!prepare_submission()) {
            due_ = now + HookCall::poll_interval;
            return;
        }
    } catch (const Error& error) {
        fail_to_start(error.what(), now);
        return;
    }
    const ResourceRequest booking = run().resources;
    Submission submission = submission_.value_or(Submission{});
    choose_walltime(submission);
    // `start_timeout` counts from here, also for a process that takes the job over.
    const bool status_known = submission.exit_status_known;
    const bool learned =
        std::exchange(run().outcome.exit_status_known, status_known) != status_known;
    const Strings outputs = std::exchange(run().outputs, submission.outputs);
    if (std::exchange(run().submitted, now) != now || devices != run().devices ||
        booking != run().resources) {
        save();
    } else if (learned || outputs != run().outputs) {
        context_->writer.save_later(*trial_, now);
    }
    context_->backend->submit(job_ref(), submission);
}

void RunController::choose_walltime(Submission& submission) {
    const JobWalltime own = job_walltime(*context_->spec, submission.job);
    ResourceRequest& booking = run().resources;
    // An earlier submit may yet turn out to have worked, so a guess is never changed.
    if (!booking.estimated) {
        const bool needs_all =
            !walltime_rejection_.empty() || std::ranges::any_of(trial_->runs, [&](const Run& one) {
                return failed_by_estimate(one, context_->spec->timeout);
            });
        const auto guess =
            own.may_shorten && !needs_all ? context_->walltime.estimate(own.time) : std::nullopt;
        booking.estimated = guess.has_value();
        booking.time = guess ? guess : own.time;
    }
    if (booking.estimated) {
        submission.time_limit = booking.time;
    }
}

bool RunController::prepare_submission() {
    if (!submission_) {
        submission_ = context_->builder->build(trial_->point, trial_->number, run());
        prepared_ = false;
        if (context_->spec->patch.exec) {
            log_verbose(fmt::format("trial {}: starting patch.exec, {}", trial_->number,
                                    context_->spec->patch.exec->argv.at(0)));
            patch_hook_.emplace(*context_, *trial_, run(), submission_->job);
        }
    }
    if (auto job = patch_hook_ ? patch_hook_->poll() : std::nullopt) {
        submission_->job = std::move(*job);
        patch_hook_.reset();
    }
    if (!patch_hook_ && !std::exchange(prepared_, true)) {
        context_->builder->isolate(*submission_, trial_->number, run());
        const auto check = [&](Json job) {
            finalize_job(*context_->spec, context_->study->base, run().job, job);
        };
        submission_->exit_status_known = capture_exit_status(
            context_->builder->format(),
            {&context_->spec->patch, run().job, check, &context_->study->base.job},
            submission_->job);
    }
    return !patch_hook_;
}

void RunController::fail_to_start(const std::string& message, Time now) {
    patch_hook_.reset();
    if (context_->accepted_trial == nullptr) {
        throw FirstJobRejected("the first trial's job cannot be submitted: " + message);
    }
    run().state = RunState::failed;
    run().failure = {FailureReason::cannot_start, message};
    run().finished = now;
    save();
    go_to(Step::clean_up); // an earlier submit may have arrived late
}

void RunController::on_event(const Accepted& accepted, Time now) {
    if (!walltime_rejection_.empty()) {
        context_->walltime.disable();
        log_warning("walltime: auto stops guessing, as the scheduler refused a shorter job: " +
                    walltime_rejection_);
    }
    run().job_id = accepted.id;
    context_->writer.save_later(*trial_, now);
    context_->accepted_trial = trial_;
    submission_.reset();
    retry_.reset();
    go_to(Step::watch);
}

void RunController::on_event(const NotFound& /*absent*/, Time /*now*/) {
    up_to_date_ = true;
    go_to(Step::submit);
}

// A controller tries ever more rarely to make pods that a quota refuses, and jobs that each have
// some of their pods wait for each other for ever. So the job waits here instead.
void RunController::withdraw(const std::string& why, Time now) {
    quota_message_ = why;
    log_wait_reason(why, now);
    run().job_id.clear();
    run().backend_state.clear();
    run().curve.clear();
    for (const std::string& stream : logs_.streams()) {
        logs_.discard(stream);
    }
    status_.reset();
    save();
    go_to(Step::withdraw);
}

void RunController::wait_for_quota(Time now) {
    ++quota_rejections_;
    quota_wait_start_ = now;
    retry_.reset();
    step_ = Step::wait_for_quota;
    due_.reset();
    if (const auto limit = context_->spec->start_timeout) {
        due_ = run().submitted + *limit - waited_for_quota_ + 1ms;
    }
    if (cancelling_) {
        resubmit(now);
    }
}

std::optional<Time> RunController::resubmit_time() const {
    return step_ == Step::wait_for_quota
               ? std::optional(quota_wait_start_ + (quota_rejections_ > 1 ? quota_retry_delay : 0s))
               : std::nullopt;
}

void RunController::resubmit(Time now) {
    waited_for_quota_ += now - run().submitted;
    go_to(Step::find); // an earlier submit may have arrived, and may itself be what fills the quota
}

void RunController::log_wait_reason(const std::string& waiting, Time now) {
    // The cause often becomes known later. So new words are told sooner, at intervals that double.
    const Duration pause = wait_logged_at_ && waiting != logged_wait_reason_
                               ? std::clamp(*wait_logged_at_ - run().submitted,
                                            min_wait_log_interval, wait_log_interval)
                               : wait_log_interval;
    if (!waiting.empty() && (!wait_logged_at_ || now - *wait_logged_at_ >= pause)) {
        log_note(fmt::format("trial {} is waiting: {}", trial_->number, waiting));
        wait_logged_at_ = now;
        logged_wait_reason_ = waiting;
    }
}

} // namespace ztune
