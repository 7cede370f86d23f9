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

/// The state of a run's job on the back end, for the purpose of cleaning it up.
enum class CleanupState : std::uint8_t {
    live,  ///< The job may still hold resources.
    ended, ///< The job has ended by itself, and has not been cleaned up yet.
    kept,  ///< The job is left in place, as the spec's `cleanup` asks.
    removed,
    foreign, ///< The job belongs to the database that this one was copied from.
};

std::string_view name_of(Direction direction);
std::string_view name_of(RunState state);
std::string_view name_of(FailureReason reason);
std::string_view name_of(CleanupState state);
std::optional<CleanupState> parse_cleanup_state(std::string_view name);
std::optional<RunState> parse_state(std::string_view name);
std::optional<FailureReason> parse_reason(std::string_view name);

/// A warning that a value or a study's conclusion may be unreliable. Code must only depend on the
/// kind. The message is for people.
struct Caveat {
    /// The names in trial.cpp are in the same order. They are stored, and appear in reports.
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
        doubtful_trials,  ///< The best trial or the baseline has a caveat.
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

/// The part of a saved log that may be missing, because the back end dropped it before it was read.
enum class GapKind : std::uint8_t { none, start, middle };

/// The gaps in one saved log.
struct LogGap {
    GapKind kind = GapKind::none;
    /// The lengths that the saved log had at its first and its last gap in the middle.
    std::uint64_t first_at = 0;
    std::uint64_t last_at = 0;
};

/// How much of one log has been safely saved, and where to continue reading.
struct LogPosition {
    std::string cursor; ///< The back end's read position, which is empty at the start.
    std::uint64_t length = 0;
    /// A hash of the last saved bytes, which reveals whether something else has changed the file.
    std::string tail_hash;
    LogGap gap;
};

/// A run's aggregated value at a step. The step is the regex's `step` group, or else the number of
/// kept readings.
struct IntermediateValue {
    std::int64_t step = 0;
    double value = 0;

    bool operator==(const IntermediateValue&) const = default;
};

/// A run's intermediate values, sorted by step.
using Curve = std::vector<IntermediateValue>;

using Metrics = std::map<std::string, std::optional<double>>;
std::optional<double> metric_value_in(const Metrics& metrics, std::string_view name);

/// What a job asked a batch scheduler for, as far as that is known.
struct ResourceRequest {
    std::optional<Duration> time;
    /// `time` was predicted by `walltime: auto`, and is less than the limit in the script.
    bool estimated = false;
    int cpus = 0;
    /// The total memory of the job.
    std::int64_t memory_kb = 0;
    /// The partition, for Slurm.
    std::string queue;

    bool operator==(const ResourceRequest&) const = default;
};

/// One of a job's logs.
struct LogStream {
    /// The name is empty if the job has only one log.
    std::string name;
    std::string node;
    /// The pod or process failed and was replaced, so its log is saved but not parsed.
    bool superseded = false;
    /// The pod or process was still running when the job ended.
    bool unfinished = false;
    /// This is the log of rank 0.
    bool first_rank = false;
    /// How the pod or process crashed. A job can succeed in spite of such a crash.
    std::optional<Failure> crash;

    bool operator==(const LogStream&) const = default;
};

/// Everything that is known about how a job ended, apart from its logs. It is stored, so that
/// `rescore` uses the same facts as `run` did.
struct JobOutcome {
    /// Set if the back end reported a failure, or if ztune ended the job at a time limit.
    std::optional<Failure> failure;
    /// This comes from a monotonic clock if ztune measured it, and otherwise from the platform.
    std::optional<Duration> run_time;
    /// Whether ztune ended the job because of `stop_after`. Formats before 5 did not record it.
    std::optional<bool> cut_short;
    /// Whether a crash of the training program would show in the job's exit status or be reported
    /// in its log. If not, the log is searched for crash messages.
    bool exit_status_known = false;
    /// Some of the job's logs were gone before they were read.
    bool logs_missing = false;
    /// The sidecars that kept the job going after its program had ended.
    Strings sidecars;
    /// The job's logs, in rank order.
    std::vector<LogStream> streams;
    /// The gaps of each log that has any, keyed by stream name.
    std::map<std::string, LogGap> gaps;
    /// The caveats that do not depend on how the logs are parsed.
    Caveats caveats;
};

/// The units that a study's readings are converted to. The key is the metric's name, or `reading`
/// for the objective. The unit is empty for bare numbers.
using ReadingUnits = std::map<std::string, std::string>;

/// One job for a trial.
struct Run {
    int repeat = 0;
    int attempt = 0;
    std::string job;
    /// The back end's id for the job. It is empty until the job is known to have been accepted.
    std::string job_id;
    RunState state = RunState::queued;
    std::optional<Failure> failure;
    std::optional<double> value;
    Metrics metrics;
    /// The units of its readings, which all runs of a study share.
    ReadingUnits units;
    Caveats caveats;
    JobOutcome outcome;
    std::string prune_reason;
    /// The objective's intermediate values, if the rule of `stop_early` uses them.
    Curve curve;
    std::string node;
    int gpus = 0;
    ResourceRequest resources;
    /// The entry of `job.local.gpus` that was assigned to the run.
    std::string devices;
    /// The output paths that isolation gave the run instead of those of the base job.
    Strings outputs;
    /// The log stream that gave the objective: a pod's name, or empty if the job has one log.
    std::string stream;
    bool has_log = false;
    std::map<std::string, LogPosition> log_positions; ///< Keyed by stream name.
    Time submitted;
    std::optional<Time> started;
    std::optional<Time> finished;
    /// State that the back end stores about the job, in a format of its choice. Once the run has
    /// ended, the late-log sync keeps its own state here.
    std::string backend_state;
    CleanupState cleanup_state = CleanupState::live;
    /// `--retry` has requested a new attempt, so this run's result no longer counts.
    bool retried = false;

    [[nodiscard]] bool ended() const {
        return state != RunState::queued && state != RunState::running;
    }
    /// Returns whether the run has ended and is to be replaced by another attempt.
    [[nodiscard]] bool is_discarded() const { return state == RunState::cancelled || retried; }
    /// Returns whether the job needs no further cleanup on the back end.
    [[nodiscard]] bool is_cleaned_up() const { return cleanup_state >= CleanupState::kept; }
    /// Returns the time from the run's start to its end, or to `now` if it has not ended.
    [[nodiscard]] Duration run_time(Time now) const;
    [[nodiscard]] double gpu_hours(Time now) const;
    [[nodiscard]] bool failed_by(FailureReason reason) const {
        return failure && failure->reason == reason;
    }
    /// Returns whether the job may have read a script or config file that differs from the
    /// baseline's.
    [[nodiscard]] bool ran_changed_input() const {
        return has_caveat(outcome.caveats, Caveat::Kind::input_changed);
    }
    /// Returns whether the run has a value that no log gap or changed file can have affected.
    [[nodiscard]] bool has_reliable_value() const {
        return value && !has_caveat(caveats, Caveat::Kind::log_gap) && !ran_changed_input();
    }
    /// Returns why the run failed or was pruned, or what its log lacks. Otherwise the text is
    /// empty.
    [[nodiscard]] std::string message() const;
};

/// A point and the runs that measure it. A trial always has at least one run.
struct Trial {
    int number = 0;
    Point point;
    /// Every parameter has its default.
    bool baseline = false;
    /// The runs are sorted by repeat, and then by attempt.
    std::vector<Run> runs;

    /// Returns the last attempt at a repeat, or null if there is none.
    [[nodiscard]] const Run* last_attempt(int repeat) const;
    /// Inserts the run in sorted order, which invalidates references to other runs.
    Run& add(Run run);
    /// Returns the run that gives the trial's state and value: the last attempt at repeat 0.
    [[nodiscard]] const Run& run() const { return *last_attempt(0); }
    /// Returns whether the trial is finished, and will only run again for confirmation.
    [[nodiscard]] bool has_result() const {
        return run().ended() && !run().is_discarded() && !run().ran_changed_input();
    }
};

/// Returns the units that a study's readings have been converted to so far.
ReadingUnits reading_units(const std::vector<Trial>& trials);

/// Returns a name such as `trial_3.txt`, or `trial_3.<stream>.txt` for a job's other logs.
std::string log_file_name(int trial, const Run& run, std::string_view stream = {});

} // namespace ztune
