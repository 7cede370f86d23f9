#pragma once

#include "platform/cloud/service.hpp"

namespace ztune::cloud {

/// The logs of a job that are read: its only one, which has no name, or its first and last ranks'.
Strings log_stream_names(const std::string& job, std::int64_t ranks);
/// Such names, in rank order.
Strings in_rank_order(Strings streams);

/// Reads one job's logs, each from where it was left.
class JobLogs {
public:
    using Sink = std::function<void(LogBytes)>;

    /// `service` must outlive this. With `one_attempt`, a log is read only up to a restart.
    JobLogs(Service& service, JobRef job, Cursors cursors, Sink sink, bool one_attempt = false)
        : service_(&service), job_(std::move(job)), cursors_(std::move(cursors)),
          sink_(std::move(sink)), stop_at_restart_(one_attempt) {}

    /// What is old enough to have its place, of a job that runs.
    Task<> read_new(JobSnapshot job);
    /// All that is there now, of a job that is about to be stopped.
    Task<> read_available(JobSnapshot job);
    /// All of a job that has ended, once the grace has passed and the logs have stopped growing.
    Task<> read_until_stable(JobSnapshot job);
    /// The same in one reading, once twice the grace has passed.
    Task<> read_after_grace(JobSnapshot job);

    /// Whether a log has shown a second attempt.
    [[nodiscard]] bool restarted() const { return restarted_; }

private:
    Task<> read(LogFetch& fetch);
    [[nodiscard]] LogFetch make_fetch(const std::string& stream, const JobSnapshot& job,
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
