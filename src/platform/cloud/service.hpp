#pragma once

#include "platform/cloud/client.hpp"
#include "platform/cloud/log_fetch.hpp"
#include "platform/platform.hpp"

namespace ztune::cloud {

using Phase = JobStatus::Phase;

/// Counts in a response are clamped to this, so that their products cannot overflow.
constexpr std::int64_t max_machines = 10'000;

/// What a service says of a job.
struct JobSnapshot {
    Phase phase = Phase::queued;
    std::optional<Failure> failure;
    std::string waiting;
    std::optional<Time> created;
    std::optional<Time> started;
    std::optional<Time> finished;
    /// How long its program has run, where that is not all the time since it started.
    std::optional<Duration> run_time;
    int gpus = 0;
    /// How many logs its program writes.
    std::int64_t ranks = 1;
    /// What the service calls the last of those, where the number does not tell.
    std::string last_rank;
    /// It ended before it ran, for lack of room, and its name is free again.
    bool no_capacity = false;
    /// And it needs more than the whole quota.
    bool exceeds_quota = false;
    /// The service has stopped it and begun it again.
    bool interrupted = false;
    /// It has failed, and the service has yet to say why.
    bool error_pending = false;
    /// The longest that the service lets it run, if the job says.
    std::optional<Duration> time_limit;
    /// The service has lost touch with it.
    bool stalled = false;

    [[nodiscard]] bool reached_time_limit() const {
        return time_limit && started && finished && *finished - *started >= *time_limit;
    }
};

/// One of a study's jobs, in a list.
struct ListedJob {
    std::string name;
    std::string id;
    bool active = false;
    bool cancelled = false;
};

/// Anyone's job that has not ended.
struct ActiveJob {
    std::string id;
    Json labels;
};

/// One service's requests. They throw `ApiError`. Their arguments must outlive them.
class Service : NonCopyable {
public:
    Service(Kind kind, ServiceConfig config, ApiClient::FetchToken fetch_token,
            std::string study_id)
        : client(kind, std::move(config), fetch_token), study(std::move(study_id)) {}
    virtual ~Service() = default;

    /// Whether a create that is sent twice makes two jobs.
    [[nodiscard]] virtual bool allows_duplicate_names() const { return false; }
    /// Whether it may take a job, and only then find that it has no room.
    [[nodiscard]] virtual bool checks_quota_late() const { return true; }
    /// Whether it may restart a job's program and show that only in the log.
    [[nodiscard]] virtual bool hides_restarts() const { return false; }
    /// `create` must have waited for its turn here.
    virtual RateLimiter& create_limiter() = 0;

    /// Labels the job as the study's, sends it at most once, and gives its id.
    virtual Task<std::string> create(const JobRef& job, const Json& request) = 0;
    /// The id of the study's job of this name, or empty.
    virtual Task<std::string> find(const std::string& name) = 0;
    /// Anyone's job as the service describes it, or null.
    virtual Task<Json> describe(const std::string& id) = 0;
    /// Replaces each reference to the latest version of something, such as an environment, with the
    /// version that is the latest now.
    virtual Task<> pin_versions(Json& /*request*/) { co_return; }
    /// Nothing where there is no such job.
    virtual Task<std::optional<JobSnapshot>> get_snapshot(const std::string& id,
                                                          RequestPriority priority) = 0;
    /// Asks it to stop. It may have ended meanwhile.
    virtual Task<> cancel(const std::string& id) = 0;
    /// Reads one log up to its present end.
    virtual Task<> read_log(LogFetch& fetch) = 0;
    /// Shows that jobs and their logs may be read, as far as that can be told.
    virtual Task<> check_access() = 0;
    /// All of the study's jobs that ran or may run; needed where it `takes_a_name_twice`.
    virtual Task<std::vector<ListedJob>> list_study_jobs() { co_return std::vector<ListedJob>(); }
    /// The jobs that may be orphans. Where the service cannot list by a label's value, only its
    /// newest jobs are looked at.
    virtual Task<std::vector<ActiveJob>> active_jobs(const OrphanQuery& query) = 0;

    ApiClient client;
    std::string study;

protected:
    static constexpr int max_job_pages = 10;

    /// What marks a job as this study's.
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
