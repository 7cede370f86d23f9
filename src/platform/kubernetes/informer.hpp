#pragma once

#include "platform/kubernetes/client.hpp"
#include "util/backoff.hpp"

namespace ztune::kube {

/// Caches a study's jobs and pods. It lists each resource once, and then follows it with a watch.
/// If a watch breaks or is forbidden, the informer lists repeatedly instead.
class Informer {
public:
    struct Source {
        /// Each is a URL path with a query that selects the study's objects.
        std::string jobs;
        std::string pods;
        /// The label that names a pod's job.
        std::string job_label;
        /// The name of each of the study's jobs contains this id.
        std::string study_id;
    };

    /// The changes since the last call of `take_updates`.
    struct Updates {
        /// The jobs for which a watch reported a change to the job or to one of its pods.
        std::set<std::string> changed_jobs;
        /// A list has just replaced the cache, so the pods are at least as recent as their jobs.
        bool relisted = false;
        std::optional<Fault> fault;
    };

    /// `api` must outlive this object.
    Informer(KubeClient& api, Source source)
        : api_(&api), source_(std::move(source)), backoff_(stable_hash(source_.study_id)) {}

    /// Starts a list if one is due, and returns how soon to call again.
    Duration list_if_due();
    /// Schedules a list soon, unless one is in progress.
    void request_relist();
    /// Shortens the interval between lists, because changes are likely. This matters only without a
    /// watch.
    void reset_interval();
    Updates take_updates();

    /// Returns the number of lists that have been started.
    [[nodiscard]] std::uint64_t list_count() const { return list_count_; }
    /// Returns whether both watches are open, so that the cache is probably up to date.
    [[nodiscard]] bool is_watching() const { return jobs_.watch_id != 0 && pods_.watch_id != 0; }
    /// Returns null if there is no such job.
    [[nodiscard]] const Json& job(const std::string& name) const;
    [[nodiscard]] std::vector<const Json*> pods_of(const std::string& job) const;
    /// Returns the server's present time. The estimate lags by up to a second.
    [[nodiscard]] Time server_now() const;

private:
    struct Cache {
        /// The objects by job name, and then by object name.
        std::map<std::string, std::map<std::string, Json>> objects;
        std::string resource_version;
        KubeClient::RequestId watch_id = 0;
        std::string partial_line;
        bool invalid = false;
        std::vector<Json> events;
    };

    void list();
    void finish_list(const KubeResponse& reply);
    void replace_cache(Cache& cache, Json list);
    void watch(Cache& cache);
    void apply_events(Cache& cache);
    /// Returns the name of the object's job, or an empty string if the job is not this study's.
    [[nodiscard]] std::string job_name_of(const Cache& cache, const Json& object) const;
    void stop_watching();

    KubeClient* api_;
    Source source_;
    Cache jobs_;
    Cache pods_;
    Updates updates_;
    Backoff backoff_;
    std::uint64_t list_count_ = 0;
    bool listing_ = false;
    bool relist_requested_ = false;
    /// The last listing failed.
    bool failing_ = false;
    bool may_watch_ = true;
    Clock::time_point listed_at_;
    Time server_time_;
    Duration interval_{};
};

} // namespace ztune::kube
