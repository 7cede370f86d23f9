// A flight until its job is accepted, and has room.
#include "study/flight.hpp"

#include "backend/factory.hpp"
#include "patch/exit_status.hpp"
#include "util/log.hpp"

namespace ztune {
namespace {

using namespace std::chrono_literals;

constexpr Duration between_explanations = 5min;
constexpr Duration soonest_new_explanation = 10s;
constexpr Duration between_looks_for_gpus = 50ms;
/// A job that is refused again may be too large for the quota, so it lets others try.
constexpr Duration rest_when_refused_again = 30s;

} // namespace

void Flight::submit(Time now) {
    // A point that has run may be repeated although the ranges have since been narrowed.
    const bool allowed = run().repeat > 0
                             ? broken_constraint(*shop_->spec, trial_->point) == nullptr
                             : is_legal(*shop_->spec, trial_->point);
    if (cancelling_ || !allowed) {
        patching_.reset();
        run().state = State::cancelled;
        record({}, now);
        return;
    }
    const std::string devices = run().devices;
    if (!shop_->lend_to(run())) {
        due_ = now + between_looks_for_gpus;
        return;
    }
    try {
        if (!prepare()) {
            due_ = now + HookCall::interval;
            return;
        }
    } catch (const Error& error) {
        fail_to_start(error.what(), now);
        return;
    }
    const Booking booking = run().booking;
    Submission submission = submission_.value_or(Submission{});
    book(submission);
    // `start_timeout` counts from here, also for a process that takes the job over.
    const bool status_known = submission.exit_status_known;
    const bool learned =
        std::exchange(run().outcome.exit_status_known, status_known) != status_known;
    const Strings outputs = std::exchange(run().outputs, submission.outputs);
    if (std::exchange(run().submitted, now) != now || devices != run().devices ||
        booking != run().booking) {
        save();
    } else if (learned || outputs != run().outputs) {
        shop_->ledger.note(*trial_, now);
    }
    shop_->backend->submit(ref(), submission);
}

void Flight::book(Submission& submission) {
    const OwnTimeLimit own = own_time_limit(*shop_->spec, submission.job);
    Booking& booking = run().booking;
    // An earlier submit may yet turn out to have worked, so a guess is never changed.
    if (!booking.guessed) {
        const bool needs_all =
            !guess_refused_.empty() || std::ranges::any_of(trial_->runs, [&](const Run& one) {
                return hit_guess(one, shop_->spec->timeout);
            });
        const auto guess =
            own.may_shorten && !needs_all ? shop_->time_keeper.guess(own.time) : std::nullopt;
        booking.guessed = guess.has_value();
        booking.time = guess ? guess : own.time;
    }
    if (booking.guessed) {
        submission.time_limit = booking.time;
    }
}

bool Flight::prepare() {
    if (!submission_) {
        submission_ = shop_->maker->make(trial_->point, trial_->number, run());
        prepared_ = false;
        if (shop_->spec->patch.exec) {
            log_detail(fmt::format("trial {}: starting patch.exec, {}", trial_->number,
                                   shop_->spec->patch.exec->words.at(0)));
            patching_.emplace(*shop_, *trial_, run(), submission_->job);
        }
    }
    if (auto job = patching_ ? patching_->poll() : std::nullopt) {
        submission_->job = std::move(*job);
        patching_.reset();
    }
    if (!patching_ && !std::exchange(prepared_, true)) {
        shop_->maker->isolate(*submission_, trial_->number, run());
        const auto check = [&](Json job) {
            finish_job(*shop_->spec, shop_->study->base, run().job, job);
        };
        submission_->exit_status_known = capture_exit_status(
            shop_->maker->format(),
            {&shop_->spec->patch, run().job, check, &shop_->study->base.job}, submission_->job);
    }
    return !patching_;
}

void Flight::fail_to_start(const std::string& message, Time now) {
    patching_.reset();
    if (shop_->accepted == nullptr) {
        throw FirstJobRefused("the first trial's job cannot be submitted: " + message);
    }
    run().state = State::failed;
    run().failure = {Reason::cannot_start, message};
    run().finished = now;
    save();
    go(Step::clean); // an earlier submit may have arrived late
}

void Flight::on(const Accepted& accepted, Time now) {
    if (!guess_refused_.empty()) {
        shop_->time_keeper.give_up();
        log_warning("walltime: auto stops guessing, as the scheduler refused a shorter job: " +
                    guess_refused_);
    }
    run().job_id = accepted.id;
    shop_->ledger.note(*trial_, now);
    shop_->accepted = trial_;
    submission_.reset();
    patience_.reset();
    go(Step::watch);
}

void Flight::on(const Absent& /*absent*/, Time /*now*/) {
    current_ = true;
    go(Step::submit);
}

// A controller tries ever more rarely to make pods that a quota refuses, and jobs that each have
// some of their pods wait for each other for ever. So the job waits here instead.
void Flight::withdraw(const std::string& why, Time now) {
    no_room_ = why;
    tell_why(why, now);
    run().job_id.clear();
    run().witness.clear();
    run().curve.clear();
    for (const std::string& stream : logs_.streams()) {
        logs_.discard(stream);
    }
    status_.reset();
    save();
    go(Step::withdraw);
}

void Flight::hold(Time now) {
    ++refusals_;
    held_since_ = now;
    patience_.reset();
    step_ = Step::hold;
    due_.reset();
    if (const auto limit = shop_->spec->start_timeout) {
        due_ = run().submitted + *limit - waited_for_quota_ + 1ms;
    }
    if (cancelling_) {
        release(now);
    }
}

std::optional<Time> Flight::rested() const {
    return step_ == Step::hold
               ? std::optional(held_since_ + (refusals_ > 1 ? rest_when_refused_again : 0s))
               : std::nullopt;
}

void Flight::release(Time now) {
    waited_for_quota_ += now - run().submitted;
    go(Step::find); // an earlier submit may have arrived, and may itself be what fills the quota
}

void Flight::tell_why(const std::string& waiting, Time now) {
    // The cause often becomes known later. So new words are told sooner, at intervals that double.
    const Duration pause = told_why_ && waiting != told_words_
                               ? std::clamp(*told_why_ - run().submitted, soonest_new_explanation,
                                            between_explanations)
                               : between_explanations;
    if (!waiting.empty() && (!told_why_ || now - *told_why_ >= pause)) {
        log_note(fmt::format("trial {} is waiting: {}", trial_->number, waiting));
        told_why_ = now;
        told_words_ = waiting;
    }
}

} // namespace ztune
