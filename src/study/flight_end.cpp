// A flight once its job is over, or is to be.
#include "study/flight.hpp"

#include "extract/evaluate_run.hpp"
#include "study/job_ending.hpp"
#include "study/standings.hpp"
#include "util/log.hpp"

namespace ztune {
namespace {

/// Whether ztune, and not the job, decided that it is over.
bool may_still_run(const Run& run, const JobStatus& status) {
    const auto is_imposed = [](const std::optional<Failure>& failure) {
        return failure &&
               (failure->reason == Reason::timeout || failure->reason == Reason::cannot_start ||
                failure->reason == Reason::lost);
    };
    // An MPIJob's workers, say, never end by themselves.
    const bool idles_on_gpus =
        run.gpus > 0 && std::ranges::any_of(status.streams, [](const Stream& stream) {
            return stream.unfinished && stream.superseded;
        });
    return status.phase != JobStatus::Phase::ended || !status.held_by.empty() || idles_on_gpus ||
           is_imposed(run.failure) || is_imposed(status.failure);
}

} // namespace

void Flight::end(JobStatus status, Cut cut) {
    // What was saved of a pod that has since gone is kept.
    for (const std::string& name : logs_.streams()) {
        if (std::ranges::count(status.streams, name, &Stream::name) == 0) {
            status.streams.emplace_back().name = name;
            status.streams.back().superseded = !status.failure && !status.logs_missing;
        }
    }
    status_ = std::move(status);
    cut_ = cut;
    go(Step::collect);
}

void Flight::collect() {
    Strings streams;
    for (const JobStatus status = status_.value_or(JobStatus{});
         const Stream& stream : status.streams) {
        streams.push_back(stream.name);
    }
    shop_->backend->collect(ref(), logs_.rewind(streams));
}

void Flight::on(const Collected& collected, Time now) {
    for (const std::string& stream : logs_.intact() ? logs_.streams() : Strings{}) {
        if (!has(collected.lost, stream)) {
            logs_.finish(stream);
        }
    }
    finish_collecting(collected, now);
}

void Flight::finish_collecting(const Collected& collected, Time now) {
    if (!logs_.intact()) {
        due_ = now + patience_.after(
                         {Fault::Kind::passing,
                          "something else keeps changing the files in " + shop_->logs.string()},
                         now, false);
        return;
    }
    JobStatus status = status_.value_or(JobStatus{});
    if (collected.cut_off && status.failure && status.failure->reason == Reason::exit_code) {
        status.failure = collected.cut_off;
    }
    const Strings saved = logs_.streams();
    for (Stream& stream : status.streams) {
        if (has(collected.lost, stream.name)) {
            status.logs_missing = status.logs_missing || !stream.superseded;
            stream.first_rank = false; // so that the part which is saved gives no value
            if (!has(saved, stream.name)) {
                logs_.discard(stream.name);
            }
        }
    }
    status_ = std::move(status);
    step_ = Step::read;
    read(now);
}

void Flight::check_enough_readings(JobStatus& status) {
    const LogReader* const leader = follow_leader(status.streams);
    if (cut_ != Cut::none && leader != nullptr && leader->has_enough()) {
        cut_ = Cut::enough;
    } else if (cut_ == Cut::enough && !status.failure) {
        status.failure = {Reason::lost, "its last readings could not be fetched: log lost"};
        status_ = status;
    }
}

void Flight::read(Time now) {
    const Spec& spec = *shop_->spec;
    JobStatus status = status_.value_or(JobStatus{});
    if (logs_.is_behind()) {
        due_ = now;
        return;
    }
    if (!findings_) {
        logs_.sync();
        check_enough_readings(status);
        findings_.emplace();
        for (const Stream& stream : status.streams) {
            if (LogReader* const reader = logs_.reader(stream.name);
                reader != nullptr && !stream.superseded) {
                findings_->emplace_back(reader->finish()).stream = stream.name;
            }
        }
        if (spec.objective.exec && cut_ == Cut::none && !status.failure) {
            shop_->ledger.note(*trial_, now);
            log_detail(fmt::format("trial {}: starting objective.exec, {}", trial_->number,
                                   spec.objective.exec->words.at(0)));
            reading_.emplace(*shop_, logs_, describe_run(*trial_, run()), *findings_);
        }
    }
    if (reading_ && !reading_->poll(*findings_)) {
        due_ = now + HookCall::interval;
        return;
    }
    auto findings = std::move(*findings_);
    note_outcome(status);
    run().has_log = !findings.empty();
    run().units = shop_->units;
    evaluate_run(spec, trial_->point, run().outcome, std::move(findings)).store_in(run());
    if (run().has_log) {
        logs_.promote(run().stream);
    }
    if (cut_ == Cut::pruned || cut_ == Cut::cancelled) {
        run().state = cut_ == Cut::pruned ? State::pruned : State::cancelled;
        run().note = cut_ == Cut::pruned ? hopeless_ : "";
        run().value.reset();
        run().failure.reset();
        run().metrics.clear();
        run().caveats.clear();
    }
    record(status, now);
}

void Flight::note_outcome(const JobStatus& status) {
    JobOutcome& outcome = run().outcome;
    outcome.failure = status.failure;
    outcome.run_time = status.run_time;
    outcome.cut_short = cut_ == Cut::enough && status.phase != JobStatus::Phase::ended;
    outcome.logs_missing = status.logs_missing;
    outcome.held_by = status.held_by;
    outcome.streams = status.streams;
    outcome.caveats = status.caveats;
    if (const std::string change = shop_->changed_input ? shop_->changed_input() : "";
        !change.empty()) {
        outcome.caveats.push_back(
            {Caveat::Kind::input_changed,
             "its job may have read a changed file: " + split(change, "\n").at(0)});
    }
    for (const auto& [stream, position] : run().positions) {
        if (position.gap.kind != Gap::none) {
            outcome.gaps[stream] = position.gap;
        }
    }
}

bool Flight::needs_whole_run() const {
    if (!has_caveat(run().caveats, Caveat::Kind::log_gap)) {
        return false;
    }
    const auto loss = [&](const Run& one) { return loss_of(*shop_->spec, one.value.value_or(0)); };
    return run().repeat > 0 || trial_->baseline || shop_->best == nullptr ||
           loss(run()) < loss(shop_->best->run());
}

void Flight::record(const JobStatus& status, Time now) {
    run().positions.clear();
    run().witness.clear();
    run().started = status.started ? status.started : run().started;
    // One that vanished during a pause, perhaps of days, is not charged for that.
    const bool vanished = !watched_ && run().failed_by(Reason::lost);
    run().finished =
        status.finished.value_or(vanished ? run().started.value_or(run().submitted) : now);
    run().remains = may_still_run(run(), status) ? Remains::live : Remains::ended;
    const auto losses = std::ranges::count_if(trial_->runs, [&](const Run& one) {
        return one.repeat == run().repeat && !one.retried && !was_guess_dropped(one) &&
               (one.failed_by(Reason::lost) || has_caveat(one.caveats, Caveat::Kind::log_gap));
    });
    const bool needs_longer = hit_guess(run(), shop_->spec->timeout);
    const bool again = !needs_longer && (run().failed_by(Reason::lost) || needs_whole_run()) &&
                       losses <= shop_->spec->retries;
    if (again || needs_longer) {
        trial_->add(shop_->next_run(*trial_, run().repeat, now));
    }
    save();
    if (again) {
        log_progress(fmt::format("trial {} will run again (retry {} of {}): {}", trial_->number,
                                 losses, shop_->spec->retries, run().message()));
    } else if (needs_longer) {
        log_progress(fmt::format("trial {} will run again with its script's time limit: {} "
                                 "the {} that walltime: auto asked for",
                                 trial_->number,
                                 was_guess_dropped(run()) ? "the queue dropped its job with"
                                                          : "it needs more than",
                                 format_duration(run().booking.time.value_or(Duration()))));
    }
    if (run().remains != Remains::live) {
        shop_->lent.erase(run().job);
    }
    patience_.reset();
    go(Step::clean);
}

void Flight::clean(Time now) {
    const Cleanup cleanup = shop_->spec->cleanup;
    const bool succeeded = run().state == State::complete || run().state == State::pruned;
    if (cleanup == Cleanup::always || shop_->halt == Halt::stop || run().job_id.empty() ||
        (cleanup == Cleanup::on_success && succeeded)) {
        after_cleaning_ = Remains::removed;
        shop_->backend->remove(ref());
    } else if (run().remains == Remains::live) {
        shop_->backend->cancel(ref());
    } else {
        if (status_ && std::ranges::any_of(status_->streams, &Stream::unfinished)) {
            log_warning(fmt::format("the job {} is kept, as cleanup says, and some of its pods "
                                    "still run; delete it to free them",
                                    run().job));
        }
        on(Done{}, now);
    }
}

void Flight::on(const Done& done, Time now) {
    if (step_ == Step::withdraw) {
        hold(now);
        return;
    }
    std::error_code ignored;
    fs::remove(cancel_mark(shop_->logs, run()), ignored);
    // `stop` goes back over the jobs that are kept.
    run().remains = done.job_is_left ? Remains::kept : after_cleaning_;
    shop_->lent.erase(run().job);
    shop_->ledger.note(*trial_, now);
}

} // namespace ztune
