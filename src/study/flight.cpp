#include "study/flight.hpp"

#include "study/verdict.hpp"
#include "util/log.hpp"

namespace ztune {
namespace {

using namespace std::chrono_literals;

/// How often a growing log's position is committed.
constexpr Duration checkpoint_interval = 10s;
constexpr Duration usual_wait = 10s;
constexpr Duration between_explanations = 5min;
/// A cluster dates starts and ends to the second.
constexpr Duration clock_slack = 1s;

/// Whether ztune, and not the job, decided that it is over.
bool may_still_run(const Run& run, const JobStatus& status) {
    return run.state == State::cancelled || !status.held_by.empty() ||
           run.failed_by(Reason::timeout) || run.failed_by(Reason::cannot_start) ||
           run.failed_by(Reason::lost);
}

} // namespace

Run Workshop::next_run(const Trial& trial, int repeat, Time now) const {
    Run run;
    run.repeat = repeat;
    run.attempt = static_cast<int>(std::ranges::count(trial.runs, repeat, &Run::repeat));
    run.job = job_name(study->name, study->id, trial.number, repeat, run.attempt);
    run.submitted = now;
    return run;
}

Flight::Flight(Workshop& shop, Trial& trial, std::size_t index, bool fresh)
    : shop_(&shop), trial_(&trial), index_(index), logs_(shop.logs, trial, index),
      step_(fresh ? Step::submit : Step::find), patience_(run().job), checkpoint_(run().submitted) {
    if (run().ended()) {
        step_ = Step::clean;
    } else if (!run().job_id.empty()) {
        step_ = Step::watch;
    }
}

bool Flight::occupies() const {
    return run().remains == Remains::live || !end_ ||
           std::ranges::any_of(end_->streams, &Stream::unfinished);
}

void Flight::halt() {
    // Watching anew gives a status at once: a job that has just ended still counts.
    if (step_ == Step::watch || due_) {
        go(step_);
    }
}

void Flight::go(Step step) {
    step_ = step;
    due_ = Time();
}

void Flight::save() {
    shop_->store->save_trial(shop_->study->id, *trial_);
}

void Flight::advance(Time now) {
    if (!due_ || now < *due_) {
        return;
    }
    due_.reset();
    Strings streams;
    switch (step_) {
    case Step::find:
        shop_->backend->find(ref());
        break;
    case Step::submit:
        submit(now);
        break;
    case Step::watch:
        for (const auto& [stream, position] : run().positions) {
            streams.push_back(stream);
        }
        shop_->backend->watch(ref(), logs_.rewind(streams));
        break;
    case Step::collect:
        for (const JobStatus status = end_.value_or(JobStatus{});
             const Stream& stream : status.streams) {
            streams.push_back(stream.name);
        }
        shop_->backend->collect(ref(), logs_.rewind(streams));
        break;
    case Step::clean:
        clean();
        break;
    }
}

void Flight::submit(Time now) {
    // A point that has run may be repeated although the ranges have since been narrowed.
    const bool allowed = run().repeat > 0
                             ? broken_constraint(*shop_->spec, trial_->point) == nullptr
                             : is_legal(*shop_->spec, trial_->point);
    if (shop_->halt != Halt::no || !allowed) {
        run().state = State::cancelled;
        record({}, now);
        return;
    }
    Json job;
    try {
        job = shop_->maker->make(trial_->point, trial_->number, run().repeat, run().attempt).job;
    } catch (const Error& error) {
        fail_to_start(error.what(), now);
        return;
    }
    // `start_timeout` counts from here, also for a process that takes the job over.
    if (std::exchange(run().submitted, now) != now) {
        save();
    }
    shop_->backend->submit(ref(), job);
}

void Flight::fail_to_start(const std::string& message, Time now) {
    if (!shop_->accepted) {
        throw FirstJobRefused("the first trial's job cannot be submitted: " + message);
    }
    run().state = State::failed;
    run().failure = {Reason::cannot_start, message};
    run().finished = now;
    save();
    go(Step::clean); // an earlier submit may have arrived late
}

void Flight::clean() {
    const Cleanup cleanup = shop_->spec->cleanup;
    if (cleanup == Cleanup::always || shop_->halt == Halt::stop || run().job_id.empty() ||
        (cleanup == Cleanup::on_success && run().state == State::complete)) {
        after_cleaning_ = Remains::removed;
        shop_->backend->remove(ref());
    } else if (run().remains == Remains::live) {
        shop_->backend->cancel(ref());
    } else {
        if (end_ && std::ranges::any_of(end_->streams, &Stream::unfinished)) {
            log_warning(fmt::format("the job {} is kept, as cleanup says, and some of its pods "
                                    "still run; delete it to free them",
                                    run().job));
        }
        on(Done{}, {});
    }
}

void Flight::handle(const Event& event, Time now) {
    std::visit([this, now](const auto& what) { this->on(what, now); }, event.what);
}

void Flight::on(const Accepted& accepted, Time /*now*/) {
    run().job_id = accepted.id;
    save();
    shop_->accepted = true;
    patience_.reset();
    go(Step::watch);
}

void Flight::on(const Absent& /*absent*/, Time /*now*/) {
    go(Step::submit);
}

void Flight::on(const Fault& fault, Time now) {
    const bool refused = fault.kind == Fault::Kind::rejected ||
                         (fault.kind == Fault::Kind::forbidden && !shop_->accepted);
    if (refused && step_ == Step::submit) {
        fail_to_start(fault.message, now);
        return;
    }
    const auto refused_before = std::exchange(refused_for_quota_, std::nullopt);
    if (fault.kind == Fault::Kind::over_quota && step_ == Step::submit) {
        waited_for_quota_ += now - refused_before.value_or(now);
        refused_for_quota_ = now;
        JobStatus status;
        status.waiting = fault.message;
        if (const auto failure = overdue(status, now)) {
            fail_to_start(failure->message, now);
            return;
        }
        tell_why(fault.message, now);
    }
    if (step_ == Step::collect && is_in_the_way(fault)) {
        log_warning(
            fmt::format("the log of trial {} is not whole: {}", trial_->number, fault.message));
        on(Collected{}, now);
        return;
    }
    due_ = now + patience_.after(fault, now, shop_->hurried());
    if (step_ == Step::submit) {
        step_ = Step::find; // it may have arrived, and may itself be what fills a quota
    }
}

bool Flight::is_in_the_way(const Fault& fault) {
    const auto failure = end_.value_or(JobStatus{}).failure;
    const bool timed_out = failure && failure->reason == Reason::timeout;
    if (!cancelled_ && !timed_out) {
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
        return Failure{Reason::cannot_start,
                       fmt::format("still queued after the start_timeout of {}{}{}",
                                   format_duration(*limit), status.waiting.empty() ? "" : ": ",
                                   status.waiting)};
    }
    return std::nullopt;
}

void Flight::tell_why(const std::string& waiting, Time now) {
    if (!waiting.empty() && (!told_why_ || now - *told_why_ >= between_explanations)) {
        log_note(fmt::format("trial {} is waiting: {}", trial_->number, waiting));
        told_why_ = now;
    }
}

void Flight::end(JobStatus status) {
    end_ = std::move(status);
    go(Step::collect);
}

void Flight::on(const JobStatus& status, Time now) {
    if (step_ != Step::watch) {
        return;
    }
    if (const auto failure = overdue(status, now)) {
        JobStatus late = status;
        late.failure = failure;
        end(std::move(late));
        return;
    }
    if (status.phase == JobStatus::Phase::ended || shop_->halt != Halt::no) {
        cancelled_ = status.phase != JobStatus::Phase::ended;
        end(status);
        return;
    }
    const bool begins = status.phase == JobStatus::Phase::running && run().state == State::queued;
    if (begins) {
        run().state = State::running;
        run().started = status.started;
    }
    if (std::exchange(run().witness, status.witness) != status.witness || begins) {
        logs_.sync();
        save();
    }
    if (status.phase == JobStatus::Phase::queued && now - run().submitted >= usual_wait) {
        tell_why(status.waiting, now);
    }
}

void Flight::on(const LogBytes& piece, Time now) {
    logs_.append(piece);
    if (!piece.cursor.empty() && now - checkpoint_ >= checkpoint_interval) {
        logs_.sync();
        save();
        checkpoint_ = now;
    }
}

void Flight::on(const Collected& collected, Time now) {
    if (!logs_.intact()) {
        due_ = now + patience_.after(
                         {Fault::Kind::passing,
                          "something else keeps changing the files in " + shop_->logs.string()},
                         now, false);
        return;
    }
    JobStatus status = end_.value_or(JobStatus{});
    status.logs_missing = status.logs_missing || !collected.lost.empty();
    if (collected.cut_off && status.failure && status.failure->reason == Reason::exit_code) {
        status.failure = collected.cut_off;
    }
    std::vector<LogFindings> findings;
    for (const Stream& stream : status.streams) {
        if (has(collected.lost, stream.name)) {
            logs_.discard(stream.name);
        } else if (!stream.superseded) {
            findings.push_back(logs_.read(*shop_->spec, stream.name));
        }
    }
    logs_.sync();
    warnings_ = conclude(*shop_->spec, status, std::move(findings), trial_->point, run());
    if (run().has_log) {
        logs_.promote(run().stream);
    }
    if (cancelled_) {
        run().state = State::cancelled;
        run().value.reset();
        run().failure.reset();
        run().metrics.clear();
    }
    record(status, now);
}

void Flight::record(const JobStatus& status, Time now) {
    run().positions.clear();
    run().witness.clear();
    run().started = status.started ? status.started : run().started;
    run().finished = status.finished.value_or(now);
    run().remains = may_still_run(run(), status) ? Remains::live : Remains::ended;
    const auto losses = std::ranges::count_if(trial_->runs, [&](const Run& one) {
        return one.repeat == run().repeat && one.failed_by(Reason::lost);
    });
    const bool again = run().failed_by(Reason::lost) && losses <= shop_->spec->retries;
    if (again) {
        trial_->runs.push_back(shop_->next_run(*trial_, run().repeat, now));
    }
    save();
    if (again) {
        log_progress(fmt::format("trial {} will run again (retry {} of {}): {}", trial_->number,
                                 losses, shop_->spec->retries,
                                 run().failure.value_or(Failure{}).message));
    }
    patience_.reset();
    go(Step::clean);
}

void Flight::on(const Done& /*done*/, Time /*now*/) {
    run().remains = after_cleaning_;
    save();
}

} // namespace ztune
