#include "backend/batch/judge.hpp"

#include "util/unicode.hpp"

#include <fmt/core.h>

namespace ztune::batch {
namespace {

using namespace std::chrono_literals;
using Phase = JobStatus::Phase;

/// After this, a job's own record is believed although the scheduler is still tidying up.
constexpr Duration longest_epilogue = 60s;
/// How long after a later file of the same folder an earlier one may show up.
constexpr Duration longest_reordering = 20s;
/// A limit counts from a little before the script starts.
constexpr Duration prologue = 2s;

struct Ending {
    std::optional<Failure> failure;
};
/// Nothing while a file that would tell may yet show up.
using Verdict = std::optional<Ending>;

Ending lost(std::string message) {
    return {Failure{Reason::lost, std::move(message)}};
}

Ending own_ending(const Records::End& end) {
    if (end.exit_code == 0) {
        return {};
    }
    return {Failure{Reason::exit_code, fmt::format("exit code {}", end.exit_code)}};
}

/// The last lines that the scheduler or the login shell printed for the job.
std::string last_notes(const Records& records) {
    constexpr std::ptrdiff_t most = 3;
    const Strings lines = split(records.notes.value_or(""), "\n");
    return excerpt(join({lines.end() - std::min(std::ssize(lines), most), lines.end()}, "; "), 400);
}

/// For an ending that nothing explains, where what the scheduler printed may.
Ending with_notes(Failure failure, const Records& records) {
    const std::string notes = last_notes(records);
    failure.message += notes.empty() ? "" : "; the scheduler printed: " + notes;
    return {failure};
}

Ending never_ran(const Scheduler& scheduler, const Evidence& evidence) {
    const Records& records = evidence.records;
    if (evidence.listed && evidence.listed->failure) {
        return with_notes(*evidence.listed->failure, records);
    }
    if (const auto noted = scheduler.read_notes(records.notes.value_or(""))) {
        return {noted};
    }
    const std::string notes = last_notes(records);
    if (!evidence.listed && notes.empty()) {
        return lost("the job left the queue without running");
    }
    return {Failure{Reason::cannot_start,
                    "the job ended before its script began: " +
                        (notes.empty() ? "do the nodes share its folder?" : notes)}};
}

/// Whether it ended within `margin` of its time limit.
bool ended_near_limit(const Evidence& evidence, Duration margin) {
    const Records& records = evidence.records;
    return records.start && records.end && evidence.booking.time &&
           records.end->time - records.start->time + margin >= *evidence.booking.time;
}

/// A signal to its steps alone leaves no trace, so there the time must tell.
bool was_told_to_wind_up(const Evidence& evidence) {
    const Records::End end = evidence.records.end.value_or(Records::End{});
    const bool seen = end.was(Records::End::signalled) || end.was(Records::End::terminated);
    const Duration half = evidence.booking.time.value_or(Duration()) / 2;
    return evidence.notice > Duration() &&
           ended_near_limit(evidence, seen ? evidence.notice : std::min(evidence.notice, half));
}

Verdict flagged_ending(const Evidence& evidence) {
    const Records::End end = evidence.records.end.value_or(Records::End{});
    if (end.was(Records::End::preempted)) {
        return lost("the job was preempted");
    }
    if (end.was(Records::End::log_changed)) {
        return lost("the job's log could not be written, or something overwrote it; if the script "
                    "copies files back into workdir, set jobs_dir to another folder");
    }
    if (was_told_to_wind_up(evidence)) {
        return Ending{Failure{Reason::timeout,
                              "it came so near its time limit that --signal told it to wind up"}};
    }
    return std::nullopt;
}

/// A script can catch the signal that ends it and exit with 0, so its own record is never enough.
Verdict verdict_of(const Scheduler& scheduler, const Evidence& evidence) {
    const Records& records = evidence.records;
    const Listed listed = evidence.listed.value_or(Listed{});
    const bool patient = evidence.over_for < longest_file_delay;
    if (records.sealed) {
        return never_ran(scheduler, evidence);
    }
    if (listed.failure && !listed.vague) {
        return Ending{listed.failure};
    }
    const auto noted = scheduler.read_notes(records.notes.value_or(""));
    const bool scheduler_agrees =
        evidence.listed ? listed.exit_code == 0 : !scheduler.fails_job_for_memory();
    const bool succeeded =
        scheduler_agrees && records.end && records.end->exit_code == 0 && !records.end->disturbed();
    // A job may outlive one of its processes that was killed for memory.
    if (noted && (noted->reason != Reason::oom || !succeeded)) {
        return Ending{noted};
    }
    if (Verdict flagged = flagged_ending(evidence)) {
        return flagged;
    }
    if (records.end && !records.end->disturbed() && !listed.failure) {
        return own_ending(*records.end);
    }
    if (ended_near_limit(evidence, prologue)) {
        return Ending{Failure{Reason::timeout, "the scheduler ended it at its time limit"}};
    }
    const bool all_delivered = scheduler.delivers_notes_last() && records.notes &&
                               !evidence.listed && evidence.over_for > longest_reordering;
    const bool was_killed = records.end || (evidence.listed && !listed.exit_code) || all_delivered;
    if ((patient && !(was_killed && records.notes)) || (!patient && records.shows_life())) {
        return std::nullopt;
    }
    if (listed.failure) {
        return with_notes(*listed.failure, records);
    }
    return with_notes({Reason::lost, was_killed ? "the job was cancelled or killed"
                                                : "the job is gone, and left no record of its end"},
                      records);
}

/// For a job that the scheduler still has.
Verdict early_verdict_of(const Evidence& evidence, const Listed& listed) {
    const Records& records = evidence.records;
    const bool was_stopped =
        records.end ? records.end->disturbed()
                    : records.start && records.now - records.start->time > longest_listing_delay;
    if (listed.phase == Listed::Phase::queued && evidence.had_started && was_stopped) {
        return lost("the scheduler requeued the job");
    }
    if (listed.failure && !records.start) {
        return Ending{listed.failure};
    }
    if (listed.phase == Listed::Phase::finishing && records.end && !records.end->disturbed() &&
        records.now - records.end->time > longest_epilogue) {
        return flagged_ending(evidence).value_or(own_ending(*records.end));
    }
    return std::nullopt;
}

Verdict any_verdict_of(const Scheduler& scheduler, const Evidence& evidence) {
    const Records& records = evidence.records;
    if (!records.exists) {
        return lost("the job's folder is gone");
    }
    if (records.requeued) {
        return lost("the scheduler requeued the job");
    }
    if (records.end && records.end->was(Records::End::timed_out)) {
        return Ending{Failure{Reason::timeout, "still running after the study's timeout"}};
    }
    if (evidence.is_over()) {
        return verdict_of(scheduler, evidence);
    }
    return records.sealed ? lost("the job was stopped before it ran")
                          : early_verdict_of(evidence, evidence.listed.value_or(Listed{}));
}

} // namespace

std::optional<Listed> pick(const std::vector<Listed>& namesakes, const Records& records) {
    std::optional<Listed> best;
    for (const Listed& job : namesakes) {
        const bool has_claim =
            !records.start || job_number(job.id) == job_number(records.start->id);
        // The entry that a moved job leaves behind stays as it is when the job ends.
        const bool is_outdated = job.moved && records.end;
        if (has_claim && !is_outdated && (!best || job.phase < best->phase)) {
            best = job;
        }
    }
    return best;
}

bool is_gone(const std::vector<Listed>& namesakes, const Records& records) {
    const bool is_held = std::ranges::any_of(namesakes, [](const Listed& job) {
        return job.phase != Listed::Phase::over && !job.moved;
    });
    const auto own = pick(namesakes, records);
    return !is_held && ((own && !own->moved) || !records.shows_life());
}

JobStatus judge(const Scheduler& scheduler, const Evidence& evidence) {
    const Records& records = evidence.records;
    JobStatus status;
    Stream& stream = status.streams.emplace_back();
    stream.first_rank = true;
    status.booking = evidence.booking;
    status.gpus = evidence.listed.value_or(Listed{}).gpus;
    status.waiting = evidence.listed.value_or(Listed{}).waiting;
    const bool runs_unlisted = records.shows_life() && evidence.over_for > two_heartbeats;
    status.fresh = evidence.asked && !records.end && (!evidence.is_over() || runs_unlisted);
    if (records.start) {
        status.phase = Phase::running;
        status.started = records.start->time;
        status.gpus = std::max(status.gpus, records.start->gpus);
        stream.node = records.start->node;
        const Time until = records.end ? records.end->time : records.now;
        status.run_time =
            std::max(records.elapsed.value_or(until - records.start->time), Duration::zero());
        status.elapsed = status.fresh ? status.run_time : std::nullopt;
    }
    const Verdict verdict = any_verdict_of(scheduler, evidence);
    const bool log_is_late =
        records.end && (records.log_size < records.end->log_size || !records.start);
    if (!verdict || (log_is_late && evidence.over_for < longest_file_delay &&
                     (evidence.is_over() || !verdict->failure))) {
        return status;
    }
    status.phase = Phase::ended;
    status.fresh = true;
    status.failure = verdict->failure;
    status.elapsed.reset();
    status.logs_missing = log_is_late;
    stream.first_rank = !log_is_late;
    if (records.end) {
        status.finished = records.end->time;
    } else {
        status.run_time.reset();
        if (records.start) {
            const Time last_seen =
                std::max(records.heartbeat.value_or(Time()), records.start->time);
            const auto listed_end = evidence.listed.value_or(Listed{}).finished;
            status.finished = std::max(listed_end.value_or(Time()), last_seen);
        }
    }
    return status;
}

} // namespace ztune::batch
