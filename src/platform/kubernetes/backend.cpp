#include "io/log.hpp"
#include "io/process.hpp"
#include "platform/kubernetes/clone.hpp"
#include "platform/kubernetes/informer.hpp"
#include "platform/kubernetes/job_client.hpp"
#include "platform/kubernetes/platform.hpp"
#include "platform/kubernetes/pod_log.hpp"
#include "platform/kubernetes/status_debouncer.hpp"

namespace ztune::kube {
namespace {

using namespace std::chrono_literals;

/// Every job is reconciled this often, because a timer can change its status without any event.
constexpr Duration resync_interval = 250ms;
/// A watch may take this long to report a change that ztune itself made.
constexpr Duration watch_delay = 2s;
/// A container's end can take this long to appear in its pod's status.
constexpr Duration kubelet_delay = 3s;
constexpr auto deletion_timeout = 3min;
constexpr std::size_t max_open_files = 1100;
constexpr std::size_t reserved_open_files = 100;
/// After an initial burst, ztune sends one query for events per interval.
constexpr Duration query_interval = 2s;
constexpr int query_burst = 200;

/// Returns whether an end can be trusted without a relist. The watches of jobs and pods can be out
/// of step, which makes a pod look missing or lost.
bool is_clean_success(const JobStatus& status) {
    return !status.failure && !status.logs_missing && status.blocking_helpers.empty() &&
           std::ranges::none_of(status.streams, &LogStream::unfinished);
}

/// Returns whether the pod belongs to an earlier, deleted job that had the same name.
bool is_from_earlier_job(const Json& pod, const Json& job) {
    const auto created_at = [](const Json& object) {
        return parse_time(object["metadata"]["creationTimestamp"].text());
    };
    return !pod["metadata"]["deletionTimestamp"].is_null() && created_at(pod) &&
           created_at(pod) < created_at(job);
}

class KubernetesBackend : public Backend {
public:
    KubernetesBackend(Connection connection, const BaseJob& base, std::string container,
                      const std::string& study_id)
        : api_(std::move(connection)), kind_(&kind_of(base.job)), container_(std::move(container)),
          jobs_(api_, *kind_, study_id, !base.files.members().empty()),
          informer_(api_, {jobs_.path() + "?labelSelector=" +
                               url_escape(fmt::format("{}={}", study_label, study_id)),
                           jobs_.core_path("pods") +
                               "?labelSelector=" + url_escape(pod_selector(*kind_, study_id)),
                           kind_->job_label, study_id}),
          log_context_{&api_, &events_, jobs_.core_path("pods"),
                       std::max(raise_open_file_limit(max_open_files), 2 * reserved_open_files) -
                           reserved_open_files} {}

    void submit(const JobRef& job, const Submission& submission) override {
        jobs_.submit(job, submission, [this](Event event) { events_.push_back(std::move(event)); });
    }

    void find(const JobRef& job) override {
        jobs_.find(job, [this](Event event) { events_.push_back(std::move(event)); });
    }

    void watch(const JobRef& job, const Cursors& cursors) override {
        TrackedJob& tracked = track(job, Goal::watch);
        for (const auto& [pod, cursor] : cursors) {
            log_reader(tracked, pod).resume_from(cursor);
        }
    }

    void refresh(const JobRef& /*job*/) override { informer_.request_relist(); }

    void collect(const JobRef& job, const Cursors& cursors) override {
        TrackedJob& tracked = tracked_[job.name];
        tracked.job = job;
        tracked.goal = Goal::collect;
        std::erase_if(tracked.logs,
                      [&](const auto& entry) { return !cursors.contains(entry.first); });
        for (const auto& [pod, cursor] : cursors) {
            PodLogReader& log = log_reader(tracked, pod);
            log.resume_from(cursor);
            log.collect();
        }
        read_logs(tracked);
    }

    /// Deletes the job, because the account may not have permission to modify it.
    void cancel(const JobRef& job) override { remove(job); }

    void remove(const JobRef& job) override {
        tracked_.erase(job.name);
        jobs_.remove(job, [this, job](Event event) {
            if (std::holds_alternative<Done>(event.payload)) {
                track(job, Goal::await_deletion).was_listed = !informer_.job(job.name).is_null();
            } else {
                events_.push_back(std::holds_alternative<NotFound>(event.payload)
                                      ? Event{job.name, Done{.job_remains = true}}
                                      : std::move(event));
            }
        });
    }

    std::vector<Event> wait(Duration longest) override {
        if (std::ranges::any_of(tracked_,
                                [](const auto& entry) { return entry.second.needs_updates(); })) {
            longest = std::min(longest, informer_.list_if_due());
        }
        api_.poll(events_.empty() ? std::min(longest, resync_interval) : 0s);
        const Informer::Updates updates = informer_.take_updates();
        if (updates.relisted || updates.fault) {
            events_.push_back(updates.fault ? Event{"", *updates.fault} : Event{"", Done{}});
        }
        const bool resync_due = Clock::now() - resynced_at_ >= resync_interval;
        resynced_at_ = resync_due ? Clock::now() : resynced_at_;
        for (auto& [name, tracked] : tracked_) {
            const bool just_listed =
                updates.relisted && informer_.list_count() >= tracked.first_valid_list;
            if (just_listed ||
                (informer_.is_watching() && (resync_due || updates.changed_jobs.contains(name)))) {
                reconcile(tracked, just_listed);
            }
            read_logs(tracked);
        }
        std::erase_if(tracked_,
                      [](const auto& entry) { return entry.second.goal == Goal::untrack; });
        return std::exchange(events_, {});
    }

private:
    enum class Goal : std::uint8_t { none, watch, collect, await_deletion, untrack };

    struct TrackedJob {
        Goal goal = Goal::none;
        JobRef job;
        /// The number of the first list that is sure to include the job.
        std::uint64_t first_valid_list = 0;
        Clock::time_point since;
        /// The informer had the job when ztune deleted it.
        bool was_listed = false;
        /// One of the job's pods has timed out waiting for its leader.
        bool leader_wait_expired = false;
        std::vector<LogStream> streams;
        StatusDebouncer debouncer;
        /// The readers by stream name.
        std::map<std::string, PodLogReader> logs;

        [[nodiscard]] bool needs_updates() const {
            return goal == Goal::watch || goal == Goal::await_deletion;
        }
    };

    TrackedJob& track(const JobRef& job, Goal goal) {
        TrackedJob& tracked = tracked_[job.name];
        tracked.goal = goal;
        tracked.job = job;
        tracked.first_valid_list = informer_.list_count() + 1;
        tracked.since = Clock::now();
        informer_.reset_interval();
        return tracked;
    }

    PodLogReader& log_reader(TrackedJob& tracked, const std::string& pod) {
        return tracked.logs.try_emplace(pod, log_context_, tracked.job.name, pod).first->second;
    }

    void read_logs(TrackedJob& tracked) {
        for (auto& [pod, log] : tracked.logs) {
            log.advance();
        }
        if (tracked.goal != Goal::collect ||
            !std::ranges::all_of(tracked.logs, [](const auto& entry) {
                return entry.second.outcome().has_value();
            })) {
            return;
        }
        tracked.goal = Goal::none;
        Collected collected;
        for (const auto& [pod, log] : tracked.logs) {
            using enum LogRetryPolicy::Outcome;
            if (log.outcome() == fault) {
                events_.push_back({tracked.job.name, log.fault()});
                return;
            }
            if (log.outcome() != read) {
                collected.lost_streams.push_back(pod);
            }
            if (log.outcome() == unreachable && log.is_unfinished()) {
                collected.cut_off_failure = {FailureReason::lost,
                                             "the node of pod " + pod + " cannot be reached"};
            }
        }
        events_.push_back({tracked.job.name, collected});
    }

    void reconcile(TrackedJob& tracked, bool just_listed) {
        const Json& job = informer_.job(tracked.job.name);
        std::vector<const Json*> pods = informer_.pods_of(tracked.job.name);
        const bool watch_may_lag = !just_listed && Clock::now() - tracked.since < watch_delay;
        if (tracked.goal == Goal::await_deletion) {
            report_if_deleted(tracked, job, !pods.empty(), just_listed, watch_may_lag);
        } else if (tracked.goal == Goal::watch) {
            const bool same = job["metadata"]["uid"].text() == tracked.job.id;
            const Json none;
            std::erase_if(pods, [&](const Json* pod) { return is_from_earlier_job(*pod, job); });
            if (same || !watch_may_lag) {
                report_status(tracked, same ? job : none, pods, just_listed);
            }
        }
    }

    void report_if_deleted(TrackedJob& tracked, const Json& job, bool has_pods, bool just_listed,
                           bool watch_may_lag) {
        const std::string& name = tracked.job.name;
        if (!job.is_null() && job["metadata"]["deletionTimestamp"].is_null()) {
            if (!just_listed) {
                if (!watch_may_lag) {
                    informer_.request_relist();
                }
                return;
            }
            events_.push_back(
                {name, Fault{Fault::Kind::transient,
                             "the job " + name + " still exists although it was deleted"}});
        } else if (job.is_null() && !has_pods) {
            // If the watch never showed the job, only a new list proves that the job is gone.
            if (!just_listed && !tracked.was_listed) {
                informer_.request_relist();
                return;
            }
            events_.push_back({name, Done{}});
        } else if (Clock::now() - tracked.since >= deletion_timeout) {
            log_warning(
                fmt::format("the job {} is deleted, but it or its pods are still ending", name));
            events_.push_back({name, Done{.job_remains = true}});
        } else {
            return;
        }
        tracked.goal = Goal::untrack;
    }

    void report_status(TrackedJob& tracked, const Json& job, const std::vector<const Json*>& pods,
                       bool just_listed) {
        const Time now = informer_.server_now();
        KubeJobSnapshot snapshot =
            take_snapshot(*kind_, job, pods, container_, tracked.job.backend_state, now);
        tracked.job.backend_state = snapshot.status.backend_state;
        if (std::exchange(tracked.streams, snapshot.status.streams) != tracked.streams) {
            informer_.reset_interval();
        }
        for (const auto& [stream, container] : snapshot.containers) {
            const auto pod = std::ranges::find(pods, container.pod, [](const Json* json) {
                return (*json)["metadata"]["name"].text();
            });
            log_reader(tracked, stream).update(container, **pod, now);
        }
        jobs_.raise_start_allowance(snapshot.start_allowance);
        if (!snapshot.leader_wait_pod.empty() &&
            !std::exchange(tracked.leader_wait_expired, true)) {
            jobs_.disable_leader_timeout(snapshot.leader_wait_pod);
        }
        auto status = tracked.debouncer.update(std::move(snapshot), Clock::now());
        send_due_queries(tracked);
        if (!status) {
            return;
        }
        const bool ended = status->phase == JobStatus::Phase::ended;
        if (ended && !just_listed && !is_clean_success(*status)) {
            informer_.request_relist();
            return;
        }
        status->up_to_date = just_listed || ended;
        if (!ended && status->run_time &&
            std::ranges::any_of(status->streams, &LogStream::unfinished)) {
            status->elapsed = *status->run_time - kubelet_delay;
        }
        events_.push_back({tracked.job.name, std::move(*status)});
    }

    void send_due_queries(TrackedJob& tracked) {
        const auto now = Clock::now();
        if (query_limit_time_ > now + (query_burst * query_interval)) {
            return;
        }
        for (const PendingQuery& query : tracked.debouncer.due_queries(now)) {
            query_limit_time_ = std::max(query_limit_time_, now) + query_interval;
            send_query(tracked.job.name, query, 0);
        }
    }

    /// Errors are ignored, because events and Workloads only explain why a job is pending.
    /// `version` is an index into `kueue_versions`.
    void send_query(const std::string& job, const PendingQuery& query, std::size_t version) {
        const std::string path = query.is_for_workloads ? kueue_path(kueue_versions.at(version),
                                                                     api_.connection().name_space,
                                                                     "workloads?labelSelector=")
                                                        : jobs_.core_path("events?fieldSelector=");
        api_.list(path + url_escape(query.selector), [this, job, query,
                                                      version](const KubeResponse& reply) {
            if (query.is_for_workloads && reply.status == 404 &&
                version + 1 < kueue_versions.size()) {
                send_query(job, query, version + 1);
                return;
            }
            if (const auto found = tracked_.find(job); found != tracked_.end()) {
                found->second.debouncer.handle_response(query, reply.body);
            }
            if (reply.status == 403) {
                log_note(fmt::format("this account may not list {}, which say why a job waits",
                                     query.is_for_workloads ? "Kueue's workloads" : "events"));
            }
        });
    }

    KubeClient api_;
    const JobKind* kind_;
    std::string container_;
    std::vector<Event> events_;
    JobClient jobs_;
    Informer informer_;
    PodLogContext log_context_;
    std::map<std::string, TrackedJob> tracked_;
    Clock::time_point resynced_at_;
    /// The time by which all queries so far would have been sent at one per `query_interval`.
    Clock::time_point query_limit_time_;
};

} // namespace

std::unique_ptr<Backend> KubernetesPlatform::open_backend(const Spec& /*spec*/, const BaseJob& base,
                                                          const std::string& study_id,
                                                          const fs::path& /*jobs_folder*/) const {
    return std::make_unique<KubernetesBackend>(reconnect(settings_.kubeconfig, base.location), base,
                                               settings_.container, study_id);
}

} // namespace ztune::kube
