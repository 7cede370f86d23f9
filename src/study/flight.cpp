// A flight's steps, and its course while its job is out.
#include "study/flight.hpp"

#include "study/job_ending.hpp"
#include "util/log.hpp"

namespace ztune {
namespace {

using namespace std::chrono_literals;

/// How often a growing log's position is noted. What the back end may drop is lost if a process is
/// killed before that, so it is noted sooner: in all, a few dozen times a second.
constexpr Duration checkpoint_interval = 10s;
constexpr Duration perishable_interval = 50ms;
constexpr std::uint64_t much_log = std::uint64_t{256} << 10U;
constexpr Duration usual_wait = 10s;
/// A cluster dates starts and ends to the second.
constexpr Duration clock_slack = 1s;

} // namespace

Flight::Flight(Workshop& shop, Trial& trial, std::size_t index, bool fresh)
    : shop_(&shop), trial_(&trial), index_(index),
      logs_(*shop.spec, shop.units, shop.logs, trial, index), patience_(run().job),
      step_(fresh ? Step::submit : Step::find), current_(fresh), watched_(fresh),
      checkpoint_(run().submitted) {
    if (run().ended()) {
        step_ = Step::clean;
    } else if (!run().job_id.empty()) {
        step_ = Step::watch;
    }
    if (!run().devices.empty() && run().remains == Remains::live) {
        shop.lent[run().job] = run().devices;
    }
}

bool Flight::occupies() const {
    return run().remains == Remains::live || !status_ ||
           std::ranges::any_of(status_->streams, &Stream::unfinished);
}

Activity::Stage Flight::stage() const {
    using Stage = Activity::Stage;
    if (step_ == Step::clean) {
        return Stage::cleaning;
    }
    if (step_ == Step::collect || step_ == Step::read) {
        return step_ == Step::collect ? Stage::collecting : Stage::scoring;
    }
    if (cancelling_) {
        return Stage::cancelling;
    }
    if (run().state == State::running) {
        return Stage::running;
    }
    return step_ == Step::watch || lacks_room() ? Stage::queued : Stage::submitting;
}

Activity Flight::activity(Time now) const {
    Activity activity;
    activity.trial = trial_;
    activity.run = &run();
    activity.stage = stage();
    activity.held = lacks_room();
    if (activity.stage == Activity::Stage::running) {
        activity.time = now - run().started.value_or(run().submitted);
    } else if (activity.stage == Activity::Stage::queued) {
        activity.time = waited_for_quota_ + (now - run().submitted);
        activity.waiting = status_ && !lacks_room() ? status_->waiting : no_room_;
    }
    if (leader_ && !logs_.is_behind()) {
        activity.log = logs_.reader(*leader_);
    }
    return activity;
}

void Flight::cancel(Time now) {
    if (std::exchange(cancelling_, true)) {
        return;
    }
    if (step_ == Step::hold) {
        release(now);
    } else if (step_ == Step::watch || due_) {
        go(step_); // watching anew gives a status at once: a job that has just ended still counts
    } else if (step_ == Step::submit) {
        shop_->backend->take_back(ref());
    }
}

void Flight::go(Step step) {
    step_ = step;
    due_ = Time();
}

std::optional<Time> Flight::checkpoint_due() const {
    if (logs_.unsynced() == 0 || run().ended()) {
        return std::nullopt;
    }
    const int sharing = logs_.unsynced() >= much_log ? 2 : std::max(shop_->width(), 5);
    return checkpoint_ + (perishable_ ? std::min(sharing * perishable_interval, checkpoint_interval)
                                      : checkpoint_interval);
}

void Flight::checkpoint(Time now) {
    if (checkpoint_due()) {
        logs_.sync();
        shop_->ledger.note(*trial_, now);
        checkpoint_ = now;
    }
}

std::optional<Time> Flight::due() const {
    if (logs_.is_behind()) {
        return Time();
    }
    const auto checkpoint = checkpoint_due();
    return due_ && checkpoint ? std::min(due_, checkpoint) : std::max(due_, checkpoint);
}

void Flight::advance(Time now) {
    if (logs_.is_behind()) {
        logs_.read_on();
        follow_readings();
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
        shop_->backend->find(ref());
        break;
    case Step::submit:
        submit(now);
        break;
    case Step::withdraw:
        shop_->backend->remove(ref());
        break;
    case Step::hold:
        fail_to_start(overdue({}, now).value_or(Failure{}).message, now);
        break;
    case Step::watch:
        shop_->backend->watch(ref(), logs_.rewind(logs_.streams()));
        break;
    case Step::collect:
        collect();
        break;
    case Step::read:
        read(now);
        break;
    case Step::clean:
        clean(now);
        break;
    }
}

void Flight::handle(const Event& event, Time now) {
    std::visit([this, now](const auto& what) { this->on(what, now); }, event.what);
}

void Flight::on(const Fault& fault, Time now) {
    const bool refused = fault.kind == Fault::Kind::rejected ||
                         (fault.kind == Fault::Kind::forbidden && shop_->accepted == nullptr);
    if (refused && step_ == Step::submit && run().booking.guessed) {
        guess_refused_ = fault.message;
        run().booking = {};
        go(Step::find);
    } else if (refused && step_ == Step::submit) {
        fail_to_start(fault.message, now);
    } else if (fault.kind == Fault::Kind::over_quota && step_ == Step::submit) {
        no_room_ = fault.message;
        tell_why(no_room_, now);
        hold(now);
    } else if (step_ == Step::watch && cancelling_) {
        return; // its log cannot be followed, which must not keep it from being stopped
    } else if (step_ == Step::collect && is_in_the_way(fault)) {
        log_warning(
            fmt::format("the log of trial {} is not whole: {}", trial_->number, fault.message));
        finish_collecting({}, now);
    } else {
        due_ = now + patience_.after(fault, now, shop_->hurried());
        if (step_ == Step::submit || step_ == Step::withdraw) {
            step_ = Step::find; // it may have arrived, or have found room by then
        }
    }
}

bool Flight::is_in_the_way(const Fault& fault) {
    const auto failure = status_.value_or(JobStatus{}).failure;
    const bool timed_out = failure && failure->reason == Reason::timeout;
    if (cut_ == Cut::none && !timed_out) {
        return false;
    }
    // Where no request works, the job could not be stopped either.
    const bool answers = fault.kind == Fault::Kind::passing ||
                         (fault.kind == Fault::Kind::unreachable && shop_->halt != Halt::no);
    return fault.kind == Fault::Kind::forbidden || fault.kind == Fault::Kind::rejected ||
           (answers && std::exchange(log_failed_, true));
}

std::optional<Failure> Flight::overdue(const JobStatus& status, Time now) const {
    const bool ended = status.phase == JobStatus::Phase::ended;
    // A job that overran while nobody watched counts the same as one that was stopped.
    if (const auto limit = shop_->spec->timeout;
        limit && status.run_time && !status.failure &&
        *status.run_time > *limit + (ended ? clock_slack : 0s)) {
        return Failure{Reason::timeout, "still running after " + format_duration(*limit)};
    }
    if (const auto limit = shop_->spec->start_timeout;
        limit && status.phase == JobStatus::Phase::queued && run().state == State::queued &&
        waited_for_quota_ + (now - run().submitted) > *limit) {
        Strings words{"still queued after the start_timeout of " + format_duration(*limit),
                      status.over_quota ? "" : no_room_, status.waiting};
        std::erase(words, "");
        return Failure{Reason::cannot_start, join(words, ": ")};
    }
    return std::nullopt;
}

void Flight::take_note(const JobStatus& status, Time now) {
    status_ = status;
    const bool begins = status.phase == JobStatus::Phase::running && run().state == State::queued;
    if (begins) {
        run().state = State::running;
        run().started = status.started;
    }
    if (std::exchange(run().witness, status.witness) != status.witness || begins) {
        shop_->ledger.note(*trial_, now);
    }
    if (status.phase == JobStatus::Phase::queued && now - run().submitted >= usual_wait) {
        tell_why(status.waiting, now);
    }
    if (shop_->spec->stop_early.rule == StopEarly::Rule::slower && status.elapsed &&
        !logs_.is_behind()) {
        hopeless_ = shop_->referee.judge_time(*trial_, run(), *status.elapsed,
                                              logs_.reader(logs_.leader(status.streams)));
    }
}

void Flight::on(const JobStatus& status, Time now) {
    if (step_ != Step::watch) {
        return;
    }
    current_ = true;
    run().gpus = std::max(run().gpus, status.gpus);
    if (status.booking != Booking{}) {
        const bool guessed = run().booking.guessed;
        run().booking = status.booking;
        run().booking.guessed = guessed;
    }
    const auto late = overdue(status, now);
    const bool ended = status.phase == JobStatus::Phase::ended;
    if (!ended) {
        watched_ = true;
        take_note(status, now);
    }
    const bool pruned = !hopeless_.empty() && status.elapsed;
    const bool crowded_out = status.over_quota && run().state == State::queued;
    if (!ended && !late && !cancelling_ && !pruned && !crowded_out) {
        follow_readings();
    } else if (!status.fresh) {
        shop_->backend->refresh(ref());
    } else if (ended || late) {
        JobStatus last = status;
        last.failure = late ? late : status.failure;
        const bool was_cancelled =
            ended && status.failure && fs::exists(cancel_mark(shop_->logs, run()));
        end(std::move(last), was_cancelled ? Cut::cancelled : Cut::none);
    } else if (cancelling_ || pruned) {
        end(status, pruned ? Cut::pruned : Cut::cancelled);
    } else {
        withdraw(status.waiting, now);
    }
}

void Flight::on(const LogBytes& piece, Time /*now*/) {
    if (lacks_room()) {
        return;
    }
    logs_.append(piece);
    perishable_ = piece.perishable;
    if (piece.anew && leader_ == piece.stream) {
        run().curve.clear();
    }
    follow_readings();
}

LogReader* Flight::follow_leader(const std::vector<Stream>& streams) {
    const std::string leader = logs_.leader(streams);
    LogReader* const reader = logs_.reader(leader);
    if (reader != nullptr && reader->readings() > 0) {
        if (std::exchange(leader_, leader).value_or(leader) != leader) {
            run().curve.clear();
        }
        extend_curve(*shop_->spec, trial_->point, *reader, run());
    }
    return reader;
}

void Flight::follow_readings() {
    if (step_ != Step::watch || !status_ || logs_.is_behind() || !hopeless_.empty()) {
        return;
    }
    const auto last_step = [&] { return run().curve.empty() ? 0 : run().curve.back().step; };
    const std::int64_t judged = last_step();
    const JobStatus& status = *status_;
    const LogReader* const reader = follow_leader(status.streams);
    if (reader != nullptr && reader->has_enough()) {
        end(status, Cut::enough);
    } else if (last_step() > judged) {
        hopeless_ = shop_->referee.judge_curve(*trial_, run(), judged);
        if (!hopeless_.empty()) {
            shop_->backend->refresh(ref());
        }
    }
}

} // namespace ztune
