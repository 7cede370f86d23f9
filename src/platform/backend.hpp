#pragma once

#include "core/trial.hpp"
#include "patch/job_format.hpp"
#include "util/numbers.hpp"

#include <variant>

namespace ztune {

/// Identifies a job in a request to a back end.
struct JobRef {
    /// The unique name that ztune gave the job. It finds the job even if the id was never saved.
    std::string name;
    /// The id from `Accepted`. It is empty until then.
    std::string id;
    int trial = 0;
    /// The latest `JobStatus::backend_state` that the back end reported.
    std::string backend_state = {}; // NOLINT(readability-redundant-member-init)
    /// Identifies the study's database. `submit` marks the job with this value, so that the job can
    /// be found if the database is lost.
    std::string origin = {}; // NOLINT(readability-redundant-member-init)
};

/// The job exists and has this id.
struct Accepted {
    std::string id;
};

/// The job was never accepted, so it may be submitted.
struct NotFound {};

/// A request failed. This is a problem with the platform, and never a result for the trial.
struct Fault {
    enum class Kind : std::uint8_t {
        transient,   ///< The request may have taken effect, and can be retried.
        unreachable, ///< Like `transient`, but the service did not answer at all.
        credentials, ///< No request will work until the user acts.
        forbidden,   ///< This request will not work until the user acts.
        over_quota,  ///< The request is refused until some quota becomes free.
        rejected,    ///< The request is invalid, so retrying will not help.
    };

    Kind kind = Kind::transient;
    std::string message;

    [[nodiscard]] bool is_transient() const {
        return kind == Kind::transient || kind == Kind::unreachable;
    }
};

struct JobStatus {
    enum class Phase : std::uint8_t { queued, running, ended };

    Phase phase = Phase::queued;
    /// False if the back end may have missed an update about a job that has not ended. ztune never
    /// stops a job because of such a status alone.
    bool up_to_date = true;
    /// Set if the job ended without success.
    std::optional<Failure> failure;
    /// Why the job is still queued, if that is known.
    std::string queue_reason;
    std::optional<Time> started;
    std::optional<Time> finished;
    /// The run time by the job's clock, without time in the queue. Leave it unset while ztune
    /// should not enforce the timeout from outside.
    std::optional<Duration> run_time;
    /// While the job runs, a lower bound on how long its program has been running.
    std::optional<Duration> elapsed;
    /// The number of GPUs that the job holds or held.
    int gpus = 0;
    ResourceRequest resources;
    /// The job is queued because some of its pods would exceed a quota.
    bool over_quota = false;
    /// The job's logs in rank order. Only these are parsed. A single log has an empty name.
    std::vector<LogStream> streams;
    /// Some of the job's logs can no longer be read.
    bool logs_missing = false;
    /// The helpers, such as sidecars, that keep the job running after its program has ended.
    Strings blocking_helpers;
    /// State that ztune saves for the back end and passes back in `JobRef`. After ztune restarts,
    /// the back end uses it to detect that the job was disrupted in the meantime.
    std::string backend_state;
    /// The back end's reasons to distrust the values that the job reports.
    Caveats caveats;
};

/// The next part of one log stream.
struct LogBytes {
    std::string stream;
    std::string bytes;
    /// The position from which reading can resume after these bytes, or empty if it cannot resume.
    std::string cursor;
    /// What may be missing before these bytes.
    GapKind gap = GapKind::none;
    /// The stream has started again from the beginning, so its earlier bytes must be discarded.
    bool restarted = false;
    /// Log rotation may soon delete these bytes from the platform.
    bool may_be_rotated = false;
};

/// Every log has been read to its end.
struct Collected {
    /// The streams that could no longer be read.
    Strings lost_streams;
    /// Set if a stream was cut off while still being written, which makes the other ranks crash.
    std::optional<Failure> cut_off_failure;
};

/// The request has completed. In an event without a job, this means that the platform is reachable.
struct Done {
    /// `cancel` or `remove` gave up, so the job may still exist. The back end has logged a warning.
    bool job_remains = false;
};

struct Event {
    /// The job's name, or empty if the event is about the whole back end.
    std::string job;
    std::variant<Accepted, NotFound, Fault, JobStatus, LogBytes, Collected, Done> payload;
};

/// Maps each stream to its last `LogBytes::cursor`. An empty cursor means the start of the stream.
using Cursors = std::map<std::string, std::string>;

/// Returns the position to read from, for a job with one stream whose cursor is a byte offset.
inline std::uint64_t cursor_offset(const Cursors& cursors) {
    return static_cast<std::uint64_t>(
        cursors.empty() ? 0 : parse_integer(cursors.begin()->second).value_or(0));
}

/// Everything that a back end needs to submit a job.
struct Submission {
    Json job;
    /// The content of the job's config files, by file name.
    std::map<std::string, std::string> files;
    /// For a batch scheduler, a time limit that replaces the one in the job.
    std::optional<Duration> time_limit = {}; // NOLINT(readability-redundant-member-init)
    /// Whether a crash of the training program shows in the job's exit status or is reported in
    /// its log.
    bool exit_status_known = false;
    /// The spec's `timeout`. The back end should make the platform enforce it too, so that it
    /// applies even while ztune is not running.
    std::optional<Duration> timeout = {}; // NOLINT(readability-redundant-member-init)
    /// The output paths that isolation assigned to the job.
    Strings outputs = {}; // NOLINT(readability-redundant-member-init)
};

/// Runs jobs on one platform. A back end only carries out requests, and the study makes all
/// decisions. `Platform` (platform.hpp) covers everything other than running jobs.
///
/// Requests are asynchronous. Each method only starts the work, and `wait` later returns the answer
/// or a `Fault` as an `Event`. A job has at most one request in progress. Any request may be
/// repeated, for example after ztune restarts, so it must be idempotent.
///
/// A typical job gets `submit`, then `watch` until it has ended, then `collect`, and finally
/// `cancel` or `remove`. If ztune cannot tell whether a submit worked, it calls `find`.
class Backend : NonCopyable {
public:
    virtual ~Backend() = default;

    /// Creates the job. Answers `Accepted`.
    virtual void submit(const JobRef& job, const Submission& submission) = 0;
    /// Looks for the job by its name. Answers `Accepted` or `NotFound`.
    virtual void find(const JobRef& job) = 0;
    /// Keeps reporting the job's `JobStatus`, and any `LogBytes` that are already available, until
    /// `collect` is called.
    virtual void watch(const JobRef& job, const Cursors& cursors) = 0;
    /// Asks for an up-to-date `JobStatus` of a watched job as soon as possible.
    virtual void refresh(const JobRef& job) = 0;
    /// Reports the rest of these streams as `LogBytes`, and then answers `Collected`.
    virtual void collect(const JobRef& job, const Cursors& cursors) = 0;
    /// Stops the job but keeps what it can, such as logs. Answers `Done` once no resources are
    /// held.
    virtual void cancel(const JobRef& job) = 0;
    /// Stops the job and deletes it completely. Answers `Done`. Like `cancel`, this must work
    /// without an id, and must not touch a job of the same name that belongs to another study.
    virtual void remove(const JobRef& job) = 0;

    /// Drops a `submit` that has not been sent yet. That submit then answers `NotFound`.
    virtual void drop_pending_submit(const JobRef& /*job*/) {}
    /// On some platforms, a submit can create a job long after ztune gave up on it. This stops and
    /// reports each job of the study that has the name of a `finished` job but another id. Answers
    /// `Done` under the name `cancel_duplicates_job`, or returns false and sends no answer.
    virtual bool cancel_duplicates(const std::vector<JobRef>& /*finished*/) { return false; }
    static constexpr std::string_view cancel_duplicates_job = "(sweep)";
    /// Returns whether a log can still grow after it was collected. If so, `collect` must work
    /// without an earlier `watch`.
    [[nodiscard]] virtual bool logs_can_lag() const { return false; }

    /// Returns the new events. If there are none, waits at most `longest` for an event or a signal,
    /// for example with `sleep_until_signal`.
    virtual std::vector<Event> wait(Duration longest) = 0;
};

} // namespace ztune
