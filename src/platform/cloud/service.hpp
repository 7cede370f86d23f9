#pragma once

#include "platform/cloud/client.hpp"
#include "platform/cloud/log_fetch.hpp"
#include "platform/platform.hpp"

namespace ztune::cloud {

using Phase = JobStatus::Phase;

/// Counts in a response are clamped to this, so that their products cannot overflow.
constexpr std::int64_t max_machines = 10'000;

/// A job's state as its service reports it.
struct JobSnapshot {
    Phase phase = Phase::queued;
    std::optional<Failure> failure;
    std::string waiting;
    std::optional<Time> created;
    std::optional<Time> started;
    std::optional<Time> finished;
    /// How long the program has run, if that differs from the time since `started`.
    std::optional<Duration> run_time;
    int gpus = 0;
    /// The number of processes that write a log.
    std::int64_t ranks = 1;
    /// The service's name for the last rank, if the rank's number is not enough to find its log.
    std::string last_rank;
    /// The job ended before it ran, for lack of quota or machines. Its name can be used again.
    bool no_capacity = false;
    /// The job needs more than the total quota, so waiting would not help.
    bool exceeds_quota = false;
    /// The service has stopped the job and restarted it.
    bool interrupted = false;
    /// The job has failed, and the service has not yet said why.
    bool error_pending = false;
    /// The time limit that the job specifies, if any.
    std::optional<Duration> time_limit;
    /// The service has lost contact with the job.
    bool stalled = false;

    [[nodiscard]] bool reached_time_limit() const {
        return time_limit && started && finished && *finished - *started >= *time_limit;
    }
};

/// An entry in the list of a study's jobs.
struct ListedJob {
    std::string name;
    std::string id;
    bool active = false;
    bool cancelled = false;
};

/// A job that has not ended, which may belong to any study or user.
struct ActiveJob {
    std::string id;
    Json labels;
};

/// The API of one service. Its tasks throw `ApiError`, and their arguments must outlive them.
class Service : NonCopyable {
public:
    Service(Kind kind, ServiceConfig config, ApiClient::FetchToken fetch_token,
            std::string study_id)
        : client(kind, std::move(config), fetch_token), study(std::move(study_id)) {}
    virtual ~Service() = default;

    /// Whether sending a create request twice creates two jobs.
    [[nodiscard]] virtual bool allows_duplicate_names() const { return false; }
    /// Whether the service may accept a job and only later fail it for lack of quota.
    [[nodiscard]] virtual bool checks_quota_late() const { return true; }
    /// Whether the service may restart a job's program and show that only in the log.
    [[nodiscard]] virtual bool hides_restarts() const { return false; }
    /// Returns the limiter from which the caller of `create` must first acquire a permit.
    virtual RateLimiter& create_limiter() = 0;

    /// Labels the job as the study's, submits it at most once, and returns its id.
    virtual Task<std::string> create(const JobRef& job, const Json& request) = 0;
    /// Returns the id of the study's job with this name, or an empty string.
    virtual Task<std::string> find(const std::string& name) = 0;
    /// Returns the service's description of any job, or null if there is no such job.
    virtual Task<Json> describe(const std::string& id) = 0;
    /// Replaces each reference to the latest version of something, such as an environment, with the
    /// version that is the latest now.
    virtual Task<> pin_versions(Json& /*request*/) { co_return; }
    /// Returns nothing if there is no such job.
    virtual Task<std::optional<JobSnapshot>> get_snapshot(const std::string& id,
                                                          RequestPriority priority) = 0;
    /// Asks the service to stop a job, which may have ended already.
    virtual Task<> cancel(const std::string& id) = 0;
    /// Reads one log stream up to its current end.
    virtual Task<> read_log(LogFetch& fetch) = 0;
    /// Checks, as far as possible, that the credentials allow reading jobs and their logs.
    virtual Task<> check_access() = 0;
    /// Returns the study's jobs that ran or may run. It is needed only if `allows_duplicate_names`.
    virtual Task<std::vector<ListedJob>> list_study_jobs() { co_return std::vector<ListedJob>(); }
    /// Returns the jobs that may be orphans. A service that cannot filter by a label's value
    /// examines only its newest jobs.
    virtual Task<std::vector<ActiveJob>> active_jobs(const OrphanQuery& query) = 0;

    ApiClient client;
    std::string study;

protected:
    static constexpr int max_job_pages = 10;

    /// Returns the labels that mark a job as this study's.
    [[nodiscard]] Json labels_for(const JobRef& job) const {
        return Json::object({{std::string(study_label), study},
                             {std::string(trial_label), std::to_string(job.trial)},
                             {std::string(job_label), job.name},
                             {std::string(origin_label), job.origin}});
    }
};

/// Returns the service that the settings name. `study_id` is needed only to create or find trials.
std::unique_ptr<Service> open_service(const CloudSettings& settings, const Json& location,
                                      std::string study_id = "");

} // namespace ztune::cloud
