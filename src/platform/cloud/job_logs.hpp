#pragma once

#include "platform/cloud/service.hpp"

namespace ztune::cloud {

/// Returns the streams that ztune reads: a single unnamed one, or the first and last ranks'.
Strings log_stream_names(const std::string& job, std::int64_t ranks);
/// Returns the rank of a name from `log_stream_names`.
std::int64_t stream_rank(const std::string& stream);

/// Reads one job's logs, continuing each from its cursor.
class JobLogs {
public:
    using Sink = std::function<void(LogBytes)>;

    /// `service` must outlive this object. With `one_attempt`, reading stops at the first restart.
    JobLogs(Service& service, JobRef job, Cursors cursors, Sink sink, bool one_attempt = false)
        : service_(&service), job_(std::move(job)), cursors_(std::move(cursors)),
          sink_(std::move(sink)), stop_at_restart_(one_attempt) {}

    /// Reads those entries of a running job that are too old for a late entry to precede them.
    Task<> read_new(JobSnapshot job);
    /// Reads every entry that is available now, for a job that is about to be stopped.
    Task<> read_available(JobSnapshot job);
    /// Reads an ended job's logs until the grace period has passed and they have stopped growing.
    Task<> read_until_stable(JobSnapshot job);
    /// Reads an ended job's logs once, after twice the grace period has passed.
    Task<> read_after_grace(JobSnapshot job);

    /// Whether a log has shown a second attempt.
    [[nodiscard]] bool restarted() const { return restarted_; }

private:
    /// Reads one stream from its cursor, and returns the completed fetch.
    Task<LogFetch> read(const std::string& stream, const JobSnapshot& job,
                        LogFetch::RecentEntries recent, RequestPriority priority);
    Task<> wait_until(Time time);

    Service* service_;
    JobRef job_;
    Cursors cursors_;
    Sink sink_;
    bool stop_at_restart_;
    bool restarted_ = false;
};

} // namespace ztune::cloud
