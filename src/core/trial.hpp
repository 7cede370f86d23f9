#pragma once

#include "core/point.hpp"
#include "util/time.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ztune {

enum class Direction : std::uint8_t { minimize, maximize };
enum class RunState : std::uint8_t { queued, running, complete, failed, cancelled, pruned };
enum class FailureReason : std::uint8_t {
    exit_code,
    oom,
    timeout,
    cannot_start,
    no_match,
    not_finite,
    lost,
};

/// What the back end still has of a run's job.
enum class CleanupState : std::uint8_t {
    live,  ///< it may hold resources
    ended, ///< it has ended by itself, and awaits cleaning up
    kept,  ///< it is left there, as `cleanup` says
    removed,
    foreign, ///< it belongs to the database that this one was copied from
};

std::string_view name_of(Direction direction);
std::string_view name_of(RunState state);
std::string_view name_of(FailureReason reason);
std::string_view name_of(CleanupState state);
std::optional<CleanupState> parse_cleanup_state(std::string_view name);
std::optional<RunState> parse_state(std::string_view name);
std::optional<FailureReason> parse_reason(std::string_view name);

/// A doubt about a value or about a study's answer. Code decides by the kind; the message is only
/// for people.
struct Caveat {
    /// The names in caveat.cpp are in the same order. They are stored, and appear in reports.
    enum class Kind : std::uint8_t {
        // About one run.
        log_gap,          ///< A missing part of the log may have changed the value.
        log_incomplete,   ///< The log may lack lines, but that is not known to affect the value.
        cut_short,        ///< An earlier `stop_after` ended the job.
        few_readings,     ///< The job ended before it had as many readings as `stop_after`.
        skipped_line,     ///< A line that looks like a reading could not be read.
        ambiguous_number, ///< A number in the log can be read in more than one way.
        missing_metric,   ///< A metric has no reading.
        worker_crashed,   ///< The job succeeded, although one of its other pods crashed.
        sidecar,          ///< The program ended, but a sidecar kept the job going.
        restarted,        ///< The platform restarted the job, so its log may hold two attempts.
        input_changed,    ///< A script or config file changed while the job was under way.
        // About the study.
        unconfirmed,      ///< The gain has not been checked against noise.
        within_noise,     ///< The gain was checked, and noise can explain it.
        seed_not_varied,  ///< The repeats were identical, so they measured no noise.
        no_baseline,      ///< There is no value to compare the best trial with.
        defaults_changed, ///< The baseline ran with other defaults than the spec has now.
        identical_values, ///< Every trial gave the same value.
        metric_changed,   ///< A metric of the best trial differs much from the baseline's.
        node_effect,      ///< Nodes or neighbouring jobs have skewed the values.
        rough_importance, ///< The importances are uncertain.
        doubtful_trials,  ///< The best trial or the baseline has caveats of its own.
        stale_pruning,    ///< Trials were pruned by an objective that `rescore` has replaced.
    };

    Kind kind = Kind::log_incomplete;
    std::string message;

    bool operator==(const Caveat&) const = default;
};

using Caveats = std::vector<Caveat>;

std::string_view name_of(Caveat::Kind kind);
std::optional<Caveat::Kind> parse_caveat_kind(std::string_view name);
std::vector<std::string> caveat_messages(const Caveats& caveats);
bool has_caveat(const Caveats& caveats, Caveat::Kind kind);

struct Failure {
    FailureReason reason = FailureReason::exit_code;
    std::string message;

    bool operator==(const Failure&) const = default;
};

/// What a saved log may lack, since the back end had dropped it before it was read.
enum class GapKind : std::uint8_t { none, start, middle };

/// What one saved log lacks, and where.
struct LogGap {
    GapKind kind = GapKind::none;
    /// The lengths that the saved log had at its first and its last gap in the middle.
    std::uint64_t first_at = 0;
    std::uint64_t last_at = 0;
};

/// How much of one of a job's logs is safely on disk, and where to read on from.
struct LogPosition {
    std::string cursor; ///< the back end's own; empty at the start
    std::uint64_t length = 0;
    /// A hash of the last bytes, which shows a file that something else has since written.
    std::string tail_hash;
    LogGap gap;
};

/// How a run stood after this many readings were kept.
struct IntermediateValue {
    std::int64_t step = 0;
    double value = 0;

    bool operator==(const IntermediateValue&) const = default;
};

/// By step.
using Curve = std::vector<IntermediateValue>;

using Metrics = std::map<std::string, std::optional<double>>;

/// What a job asked a batch scheduler for, as far as that is known.
struct ResourceRequest {
    std::optional<Duration> time;
    /// `time` is what `walltime: auto` predicted, and less than the script's own limit.
    bool estimated = false;
    int cpus = 0;
    /// For the whole job.
    std::int64_t memory_kb = 0;
    /// The partition, for Slurm.
    std::string queue;

    bool operator==(const ResourceRequest&) const = default;
};

/// One of a job's logs.
struct LogStream {
    /// Empty where a job has just one.
    std::string name;
    std::string node;
    /// Its writer failed and was replaced, so it is saved but not read.
    bool superseded = false;
    /// Its writer had not ended.
    bool unfinished = false;
    /// It is rank 0's.
    bool first_rank = false;
    /// How its writer crashed, which a job that succeeds can hide.
    std::optional<Failure> crash;

    bool operator==(const LogStream&) const = default;
};

/// All that is known about how a job ended, apart from what its logs say. It is stored, so that
/// `rescore` decides on the same facts as `run` did.
struct JobOutcome {
    /// Set if the back end reported a failure, or if ztune ended the job at a time limit.
    std::optional<Failure> failure;
    /// By a monotonic clock where ztune measured it, and otherwise by the platform's.
    std::optional<Duration> run_time;
    /// Whether ztune ended the job because of `stop_after`. Formats before 5 did not record it.
    std::optional<bool> cut_short;
    /// Whether a crash of the training program would show in the job's exit status or be reported
    /// in its log. If not, the log is searched for signs of one.
    bool exit_status_known = false;
    /// Some of the job's logs were gone before they were read.
    bool logs_missing = false;
    /// The sidecars that kept the job going after its program had ended.
    Strings sidecars;
    /// In rank order.
    std::vector<LogStream> streams;
    /// By stream, for those that lack something.
    std::map<std::string, LogGap> gaps;
    /// Doubts that hold however the logs are read.
    Caveats caveats;
};

/// The unit that a study's readings are converted to, by the metric's name or by `reading` for the
/// objective. It is empty for numbers that have no unit.
using ReadingUnits = std::map<std::string, std::string>;

/// One job for a trial.
struct Run {
    int repeat = 0;
    int attempt = 0;
    std::string job;
    /// The back end's id for the job; empty until it is known to be accepted.
    std::string job_id;
    RunState state = RunState::queued;
    std::optional<Failure> failure;
    std::optional<double> value;
    Metrics metrics;
    /// The units of its readings, which all runs of a study share.
    ReadingUnits units;
    /// The doubts about its value.
    Caveats caveats;
    JobOutcome outcome;
    /// Why it was pruned.
    std::string prune_reason;
    /// The objective's value along the way, where `stop_early` goes by that.
    Curve curve;
    std::string node;
    int gpus = 0;
    ResourceRequest resources;
    /// The entry of `job.local.gpus` that it was lent.
    std::string devices;
    /// The paths that isolation gave it in place of the base job's output paths.
    Strings outputs;
    /// The log stream that was read: a pod's name, or empty where a job has one log.
    std::string stream;
    bool has_log = false;
    std::map<std::string, LogPosition> log_positions; ///< by stream
    Time submitted;
    std::optional<Time> started;
    std::optional<Time> finished;
    /// The back end's own notes on the job.
    std::string backend_state;
    CleanupState cleanup_state = CleanupState::live;
    /// `--retry` has asked for another attempt in its place, so its result no longer counts.
    bool retried = false;

    [[nodiscard]] bool ended() const {
        return state != RunState::queued && state != RunState::running;
    }
    /// It is over, and another attempt is to take its place.
    [[nodiscard]] bool is_discarded() const { return state == RunState::cancelled || retried; }
    /// Nothing more is owed to the back end.
    [[nodiscard]] bool is_cleaned_up() const { return cleanup_state >= CleanupState::kept; }
    /// From its start to its end, or else to `now`.
    [[nodiscard]] Duration run_time(Time now) const;
    [[nodiscard]] double gpu_hours(Time now) const;
    [[nodiscard]] bool failed_by(FailureReason reason) const {
        return failure && failure->reason == reason;
    }
    /// Whether its job may have read a script or config file that differs from the baseline's.
    [[nodiscard]] bool ran_changed_input() const {
        return has_caveat(outcome.caveats, Caveat::Kind::input_changed);
    }
    /// Whether it has a value that neither a gap in its log nor a changed file can have altered.
    [[nodiscard]] bool has_reliable_value() const {
        return value && !has_caveat(caveats, Caveat::Kind::log_gap) && !ran_changed_input();
    }
    /// Says why it failed or was pruned, or what its log lacks. It is empty otherwise.
    [[nodiscard]] std::string message() const;
};

/// A point, and the runs that measure it. It has at least one.
struct Trial {
    int number = 0;
    Point point;
    /// Every parameter has its default.
    bool baseline = false;
    /// By repeat, then attempt.
    std::vector<Run> runs;

    /// The last attempt at a repeat; null if there is none.
    [[nodiscard]] const Run* last_attempt(int repeat) const;
    /// Puts the run in its place among `runs`, which moves those of later repeats.
    Run& add(Run run);
    /// The run that the trial's own fields come from.
    [[nodiscard]] const Run& run() const { return *last_attempt(0); }
    /// It will not be run again, except to confirm it.
    [[nodiscard]] bool has_result() const {
        return run().ended() && !run().is_discarded() && !run().ran_changed_input();
    }
};

/// Returns the units that a study's readings have been converted to so far.
ReadingUnits reading_units(const std::vector<Trial>& trials);

/// `trial_3.txt`, or for a stream that was not the one read, `trial_3.<stream>.txt`.
std::string log_file_name(int trial, const Run& run, std::string_view stream = {});

} // namespace ztune
