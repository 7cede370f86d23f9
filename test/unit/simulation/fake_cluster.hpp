#pragma once

#include "platform/backend.hpp"
#include "simulation/fault_injector.hpp"

#include <deque>
#include <functional>

namespace ztune::simulation {

/// A job prints `value: x`, unless its x makes it fail.
struct FakeJob {
    JobRef ref;
    std::int64_t x = 0;
    Time start;
    Time end;
    /// A quota rejects the job's pods until this time.
    std::optional<Time> over_quota_until;
    /// The job prints its full log, although it never ends.
    bool prints_all = false;
    std::optional<Time> evicted;
    /// Someone other than ztune deleted the job.
    bool deleted = false;
    bool stopped = false;
    bool removed = false;
    /// How many `collect` requests for the job have failed.
    int failed_collections = 0;
    /// The job was created while `FakeCluster::fails_jobs` was set.
    bool forced_to_fail = false;
    /// The last line of its log becomes readable this long after the job ends.
    Duration log_lag{};
    /// Its log was collected before the last line was readable.
    bool collected_early = false;

    /// Returns how the job fails if neither ztune nor the cluster disturbs it.
    [[nodiscard]] std::optional<FailureReason> expected_failure() const;
    [[nodiscard]] bool exists() const { return !deleted && !removed; }
    [[nodiscard]] bool has_ended(Time now) const { return !evicted && end <= now; }
    /// Returns whether the job holds resources. An evicted job's other pods and a sidecar count.
    [[nodiscard]] bool is_live(Time now) const;
    [[nodiscard]] bool is_log_lagging(Time now) const {
        return has_ended(now) && now < end + log_lag;
    }
    [[nodiscard]] std::string full_log() const;
    [[nodiscard]] std::string log(Time now) const;
    [[nodiscard]] JobStatus status(Time now, const Strings& streams) const;
};

constexpr Duration max_log_lag = std::chrono::seconds(30);

/// The jobs of a simulated cluster. They outlive each ztune process.
class FakeCluster {
public:
    /// A single unnamed stream can be read while it grows. Named streams can only be collected.
    FakeCluster(FaultInjector& faults, Strings streams, bool endless_jobs_print)
        : faults_(&faults), streams_(std::move(streams)), endless_jobs_print_(endless_jobs_print) {}

    [[nodiscard]] Time now() const { return now_; }
    [[nodiscard]] const Strings& streams() const { return streams_; }
    [[nodiscard]] const std::deque<FakeJob>& jobs() const { return jobs_; }
    [[nodiscard]] bool is_reachable() const { return now_ >= outage_until_; }
    /// Returns null if no such job exists.
    FakeJob* find(const std::string& name);
    /// Returns the job whose log can be read, or null. A managed service keeps the logs of jobs
    /// that are gone.
    FakeJob* find_log(const JobRef& ref);
    /// Returns the name of each duplicate job that is still running.
    [[nodiscard]] const Strings& duplicates() const { return duplicates_; }

    void advance(Duration time);
    /// Returns null if the name is taken.
    const FakeJob* create(const JobRef& ref, std::int64_t x);
    /// Delays a create request. It arrives within a minute, and before any other request for that
    /// job except `find`.
    void create_late(const JobRef& ref, std::int64_t x);
    void end_job(const JobRef& ref, bool remove);
    /// Stops every job that has the name of `ref` and another id.
    void cancel_duplicates(const JobRef& ref);

    /// The cluster acts like a managed cloud service: logs can lag, and a name can be used twice.
    bool is_managed_service = false;
    /// While this is set, each new job that would succeed fails.
    bool fails_jobs = false;
    std::function<void(const JobRef&)> before_creation;
    std::function<void(const FakeJob&)> before_ending;

private:
    struct DelayedCreate {
        JobRef ref;
        std::int64_t x = 0;
        Time arrival;
    };

    const FakeJob* add(const JobRef& ref, std::int64_t x, Time when);
    void deliver_delayed(const std::string& name);

    FaultInjector* faults_;
    Strings streams_;
    bool endless_jobs_print_;
    Time now_;
    Time outage_until_;
    std::deque<FakeJob> jobs_;
    std::vector<DelayedCreate> delayed_;
    Strings duplicates_;
};

} // namespace ztune::simulation
