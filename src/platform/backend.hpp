#pragma once

#include "core/trial.hpp"
#include "patch/job_format.hpp"
#include "util/numbers.hpp"

#include <variant>

namespace ztune {

struct JobRef {
    /// ztune's own name for the job, by which it is found again.
    std::string name;
    /// The back end's id, once known.
    std::string id;
    int trial = 0;
    /// The last `JobStatus::backend_state`.
    std::string backend_state = {}; // NOLINT(readability-redundant-member-init)
    /// Stands for the path of the study's database. A submit marks the job with it, so that the job
    /// can be found after the database is lost.
    std::string origin = {}; // NOLINT(readability-redundant-member-init)
};

struct Accepted {
    std::string id;
};

/// The job was never accepted, so it may be submitted.
struct NotFound {};

/// A request did not get its answer. This never says anything about a trial's point.
struct Fault {
    enum class Kind : std::uint8_t {
        transient,   ///< it may have been carried out, and may be tried again
        unreachable, ///< the same, and no answer came at all
        credentials, ///< no request will work until the user acts
        forbidden,   ///< this one request will not work until the user acts
        over_quota,  ///< refused until there is room
        rejected,    ///< refused for what it is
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
    /// False where the back end may have missed news of a job that has not ended. No job is stopped
    /// on such a status alone.
    bool up_to_date = true;
    /// Set when it ended without success.
    std::optional<Failure> failure;
    /// Why it is queued, if that is known.
    std::string queue_reason;
    std::optional<Time> started;
    std::optional<Time> finished;
    /// By the job's own clock, without queueing. Absent while nothing calls for a timeout from
    /// outside.
    std::optional<Duration> run_time;
    /// While it runs: how long its program is sure to have run.
    std::optional<Duration> elapsed;
    /// Those that its pods hold, or held.
    int gpus = 0;
    ResourceRequest resources;
    /// It is queued because a quota has no room for some of its pods.
    bool over_quota = false;
    /// In rank order.
    std::vector<LogStream> streams;
    /// Some of its logs are gone.
    bool logs_missing = false;
    /// The helpers, such as a sidecar, that keep it going although its program has ended.
    Strings blocking_helpers;
    /// What the back end must remember of the job to notice, after a restart of ztune, that it was
    /// disturbed meanwhile.
    std::string backend_state;
    /// The back end's own doubts about any value that the job gives.
    Caveats caveats;
};

struct LogBytes {
    std::string stream;
    std::string bytes;
    /// Where reading can go on after these bytes; empty if it cannot.
    std::string cursor;
    /// What may be missing before these bytes.
    GapKind gap = GapKind::none;
    /// The stream has begun anew, so what came before is void.
    bool restarted = false;
    /// The back end may soon drop these bytes.
    bool may_be_rotated = false;
};

/// Every log has been read to its end.
struct Collected {
    /// The streams that turned out to be gone.
    Strings lost_streams;
    /// Set where one that was still being written is cut off, which other ranks then crash of.
    std::optional<Failure> cut_off_failure;
};

/// The request is carried out. With no job: the back end answers.
struct Done {
    /// Set where `cancel` or `remove` has given up on a job that is still there, or may be. The
    /// back end has warned of it.
    bool job_remains = false;
};

struct Event {
    /// The job's name; empty for news of the back end as a whole.
    std::string job;
    std::variant<Accepted, NotFound, Fault, JobStatus, LogBytes, Collected, Done> payload;
};

/// By stream; empty to read from the start.
using Cursors = std::map<std::string, std::string>;

/// Returns the byte offset to read from, for a job with one log stream whose cursor is that offset.
inline std::uint64_t cursor_offset(const Cursors& cursors) {
    return static_cast<std::uint64_t>(
        cursors.empty() ? 0 : parse_integer(cursors.begin()->second).value_or(0));
}

/// A job, as it is handed to the back end.
struct Submission {
    Json job;
    /// The config files that go with it, by name.
    std::map<std::string, std::string> files;
    /// For a batch scheduler, in place of the job's own.
    std::optional<Duration> time_limit = {}; // NOLINT(readability-redundant-member-init)
    /// Whether a crash of the training program shows in the job's exit status or is reported in
    /// its log.
    bool exit_status_known = false;
    /// The spec's `timeout`. The back end has the platform enforce it too, so that it holds while
    /// no ztune runs.
    std::optional<Duration> timeout = {}; // NOLINT(readability-redundant-member-init)
    /// The paths that isolation gave the job.
    Strings outputs = {}; // NOLINT(readability-redundant-member-init)
};

/// Acts on jobs and decides nothing. Each request only starts work: `wait` gives its answer, or a
/// `Fault`. A job has one request under way at a time, and every request can be repeated.
class Backend : NonCopyable {
public:
    virtual ~Backend() = default;

    /// Answers `Accepted`.
    virtual void submit(const JobRef& job, const Submission& submission) = 0;
    /// Answers `Accepted` or `NotFound`.
    virtual void find(const JobRef& job) = 0;
    /// Gives a `JobStatus` now and then, and any `LogBytes` that can be had early, until `collect`.
    virtual void watch(const JobRef& job, const Cursors& cursors) = 0;
    /// Makes a `JobStatus` that is fresh come soon, for a job that is watched.
    virtual void refresh(const JobRef& job) = 0;
    /// Gives the rest of these streams as `LogBytes`, then `Collected`.
    virtual void collect(const JobRef& job, const Cursors& cursors) = 0;
    /// Stops the job, keeping what can be kept. Answers `Done` once it holds no resources.
    virtual void cancel(const JobRef& job) = 0;
    /// Stops the job and removes every trace of it. Answers `Done`. Like `cancel`, it needs no id,
    /// and leaves alone a job of that name that is not this study's.
    virtual void remove(const JobRef& job) = 0;

    /// Drops a `submit` that still awaits its turn, which then answers `NotFound`.
    virtual void drop_pending_submit(const JobRef& /*job*/) {}
    /// Where a submit can take effect long after it was given up: stops and reports each job of
    /// the study that has the name of one of these, which are over, and another id. Answers `Done`
    /// as the job `sweeper`, unless it returns false.
    virtual bool cancel_duplicates(const std::vector<JobRef>& /*over*/) { return false; }
    static constexpr std::string_view cancel_duplicates_job = "(sweep)";
    /// Whether a log can still grow after it was collected. `collect` then needs no `watch`.
    [[nodiscard]] virtual bool logs_can_lag() const { return false; }

    /// Returns what has happened, waiting at most `longest` for something to, or for a signal.
    virtual std::vector<Event> wait(Duration longest) = 0;
};

} // namespace ztune
