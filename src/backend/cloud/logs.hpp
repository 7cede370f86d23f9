#pragma once

#include "backend/cloud/service.hpp"

namespace ztune::cloud {

/// The logs of a job that are read: its only one, which has no name, or its first and last ranks'.
Strings streams_of(const std::string& job, std::int64_t ranks);
/// Such names, in rank order.
Strings in_rank_order(Strings streams);

/// Reads one job's logs, each from where it was left.
class JobLogs {
public:
    using Taker = std::function<void(LogBytes)>;

    /// `service` must outlive this. With `one_attempt`, a log is read only up to a restart.
    JobLogs(Service& service, JobRef job, Cursors cursors, Taker taker, bool one_attempt = false)
        : service_(&service), job_(std::move(job)), cursors_(std::move(cursors)),
          taker_(std::move(taker)), one_attempt_(one_attempt) {}

    /// What is old enough to have its place, of a job that runs.
    Task<> follow(Sighting job);
    /// All that is there now, of a job that is about to be stopped.
    Task<> snatch(Sighting job);
    /// All of a job that has ended, once the grace has passed and the logs have stopped growing.
    Task<> settle(Sighting job);
    /// The same in one reading, once twice the grace has passed.
    Task<> review(Sighting job);

    /// Whether a log has shown a second attempt.
    [[nodiscard]] bool restarted() const { return restarted_; }

private:
    Task<> read(LogPass& pass);
    [[nodiscard]] LogPass pass_over(const std::string& stream, const Sighting& job,
                                    LogPass::Young young, Urgency urgency);
    Task<> wait_until(Time time);

    Service* service_;
    JobRef job_;
    Cursors cursors_;
    Taker taker_;
    bool one_attempt_;
    bool restarted_ = false;
};

} // namespace ztune::cloud
