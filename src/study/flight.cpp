#include "study/flight.hpp"

#include "study/verdict.hpp"
#include "util/log.hpp"

namespace ztune {
namespace {

using namespace std::chrono_literals;

/// How often a growing log's position is committed.
constexpr Duration checkpoint_interval = 10s;
constexpr Duration usual_wait = 15s;
/// A cluster dates starts and ends to the second.
constexpr Duration clock_slack = 1s;

/// Whether ztune, and not the job, decided that it is over.
bool may_still_run(const Run& run) {
    return run.failure &&
           (run.failure->reason == Reason::timeout || run.failure->reason == Reason::cannot_start ||
            run.failure->reason == Reason::lost);
}

} // namespace

Flight::Flight(Workshop& shop, Trial& trial, bool fresh)
    : shop_(&shop), trial_(&trial), logs_(shop.logs, trial),
      step_(fresh ? Step::submit : Step::find), checkpoint_(trial.run().submitted) {
    if (run().ended()) {
        step_ = Step::clean;
    } else if (!run().job_id.empty()) {
        step_ = Step::watch;
    }
}

bool Flight::occupies() const {
    return step_ != Step::clean || !end_ || may_still_run(run()) ||
           std::ranges::any_of(end_->streams, &Stream::unfinished);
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
    Json job;
    try {
        job = shop_->maker->make(trial_->point, trial_->number).job;
    } catch (const Error& error) {
        fail_to_start(error.what(), now);
        return;
    }
    shop_->backend->submit(ref(), job, shop_->spec->timeout);
}

void Flight::fail_to_start(const std::string& message, Time now) {
    if (!shop_->accepted) {
        throw FirstJobRefused("the first trial's job cannot be submitted: " + message);
    }
    run().state = State::failed;
    run().failure = {Reason::cannot_start, message};
    run().finished = now;
    run().cleaned = true;
    save();
}

void Flight::clean() {
    const Cleanup cleanup = shop_->spec->cleanup;
    if (cleanup == Cleanup::always ||
        (cleanup == Cleanup::on_success && run().state == State::complete)) {
        shop_->backend->remove(ref());
    } else if (may_still_run(run())) {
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
    patience_ = {};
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
    due_ = now + patience_.after(fault, now, !shop_->answered);
    if (step_ == Step::submit && fault.kind == Fault::Kind::passing) {
        step_ = Step::find; // it may have arrived
    }
}

void Flight::on(const JobStatus& status, Time now) {
    if (step_ != Step::watch) {
        return;
    }
    const bool ended = status.phase == JobStatus::Phase::ended;
    const auto timeout = shop_->spec->timeout;
    // A job that overran while nobody watched counts the same as one that was stopped.
    const bool overran = timeout && status.run_time && !status.failure &&
                         *status.run_time > *timeout + (ended ? clock_slack : 0s);
    if (ended || overran) {
        end_ = status;
        if (overran) {
            end_->failure = {Reason::timeout, "still running after " + format_duration(*timeout)};
        }
        go(Step::collect);
    } else if (status.phase == JobStatus::Phase::running && run().state == State::queued) {
        run().state = State::running;
        run().started = status.started;
        save();
    } else if (status.phase == JobStatus::Phase::queued && !status.waiting.empty() &&
               now - run().submitted >= usual_wait && !std::exchange(told_why_, true)) {
        log_note(fmt::format("trial {} is waiting: {}", trial_->number, status.waiting));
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
    std::vector<LogFindings> findings;
    for (const Stream& stream : status.streams) {
        if (has(collected.lost, stream.name)) {
            logs_.discard(stream.name);
        } else if (!stream.superseded) {
            findings.push_back(logs_.read(*shop_->spec, stream.name));
        }
    }
    logs_.sync();
    warnings_ = conclude(*shop_->spec, status, std::move(findings), *trial_);
    if (run().has_log) {
        logs_.promote(run().stream);
    }
    run().positions.clear();
    run().started = status.started ? status.started : run().started;
    run().finished = status.finished.value_or(now);
    save();
    patience_ = {};
    go(Step::clean);
}

void Flight::on(const Done& /*done*/, Time /*now*/) {
    run().cleaned = true;
    save();
}

} // namespace ztune
