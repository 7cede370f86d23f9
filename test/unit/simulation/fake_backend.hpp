#pragma once

#include "simulation/fake_cluster.hpp"

namespace ztune::simulation {

/// A bug that the checks must notice.
enum class InjectedBug : std::uint8_t {
    none,
    deletes_before_recording,
    forgets_to_delete,
    treats_outage_as_loss,
    reads_logs_twice,
    trusts_stale_status,
    takes_a_copy_for_the_original,
    reuses_names,
    syncs_logs_too_soon,
    spares_duplicates,
};

/// The back end of one process. It crashes, loses requests and answers, and delivers the events of
/// different jobs late and in any order.
class FakeBackend : public Backend {
public:
    FakeBackend(FakeCluster& cluster, FaultInjector& faults, InjectedBug bug)
        : cluster_(&cluster), faults_(&faults), bug_(bug) {}

    void submit(const JobRef& job, const Submission& submission) override;
    void find(const JobRef& job) override;
    void watch(const JobRef& job, const Cursors& cursors) override;
    void refresh(const JobRef& job) override;
    void collect(const JobRef& job, const Cursors& cursors) override;
    void cancel(const JobRef& job) override { end_job(job, false); }
    void remove(const JobRef& job) override { end_job(job, true); }
    bool cancel_duplicates(const std::vector<JobRef>& settled) override;
    [[nodiscard]] bool logs_can_lag() const override { return cluster_->is_managed_service; }
    std::vector<Event> wait(Duration longest) override;

    std::function<void(const JobRef&)> before_request = [](const JobRef& /*job*/) {};

private:
    struct Watch {
        std::string id;
        std::size_t offset = 0;
        bool wants_fresh = false;
    };

    void maybe_crash();
    std::optional<Fault> maybe_fault();
    /// Sends a request about a job. The request or its answer may be lost.
    void request(const JobRef& job, const std::function<Event()>& act);
    /// The same, for a request that need not concern one job.
    void send(const std::string& name, const std::function<Event()>& act);
    void end_job(const JobRef& job, bool remove);
    void send_log(const FakeJob& job, const std::string& stream, std::size_t& offset);
    void poll_watched_jobs();
    [[nodiscard]] std::size_t offset_at(const std::string& cursor) const;

    FakeCluster* cluster_;
    FaultInjector* faults_;
    InjectedBug bug_;
    std::map<std::string, Watch> watched_;
    /// The events that are not delivered yet, by job.
    std::map<std::string, std::deque<Event>> events_;
};

} // namespace ztune::simulation
