#pragma once

#include "platform/kubernetes/client.hpp"
#include "util/backoff.hpp"

namespace ztune::kube {

/// A copy of a study's jobs and pods: one list of each, kept up to date by one watch of each. Where
/// a watch breaks or is not allowed, it lists again and again.
class Informer {
public:
    struct Source {
        /// URL paths, each with a query that selects the study's own.
        std::string jobs;
        std::string pods;
        /// The label that names a pod's job.
        std::string job_label;
        /// Is part of the name of each of the study's jobs.
        std::string study_id;
    };

    /// What has happened since it was last taken.
    struct Updates {
        /// The jobs of which a watch has told, or of whose pods.
        std::set<std::string> changed_jobs;
        /// All is as a list has just shown it: the pods at least as new as their jobs.
        bool relisted = false;
        std::optional<Fault> fault;
    };

    /// `api` must outlive this.
    Informer(KubeClient& api, Source source)
        : api_(&api), source_(std::move(source)), backoff_(stable_hash(source_.study_id)) {}

    /// Lists, if that is due, and says how soon to be called again.
    Duration list_if_due();
    /// Has it list soon, unless it is doing so.
    void request_relist();
    /// Changes are likely, which matters while there is no watch.
    void reset_interval();
    Updates take_updates();

    /// How many lists have begun.
    [[nodiscard]] std::uint64_t list_count() const { return list_count_; }
    /// Whether both watches are open, so that the copy is probably up to date.
    [[nodiscard]] bool is_watching() const { return jobs_.watch_id != 0 && pods_.watch_id != 0; }
    /// Null if there is none.
    [[nodiscard]] const Json& job(const std::string& name) const;
    [[nodiscard]] std::vector<const Json*> pods_of(const std::string& job) const;
    /// By the server's clock, and behind it by up to a second.
    [[nodiscard]] Time server_now() const;

private:
    struct Cache {
        /// By job, then by name.
        std::map<std::string, std::map<std::string, Json>> objects;
        std::string resource_version;
        KubeClient::RequestId watch_id = 0;
        /// The watch's unfinished line.
        std::string partial_line;
        bool invalid = false;
        std::vector<Json> events;
    };

    void list();
    void finish_list(const KubeResponse& reply);
    void replace_cache(Cache& collection, Json list);
    void watch(Cache& collection);
    void apply_events(Cache& collection);
    /// The name of the object's job, or empty if that is not the study's.
    [[nodiscard]] std::string job_name_of(const Cache& collection, const Json& object) const;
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
