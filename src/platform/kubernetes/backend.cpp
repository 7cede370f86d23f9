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

/// How often every job is looked at, for what the passing of time alone changes.
constexpr Duration resync_interval = 250ms;
/// How long a watch may take to tell of what ztune itself has done.
constexpr Duration watch_delay = 2s;
/// How long a container's end can take to show in its pod.
constexpr Duration kubelet_delay = 3s;
constexpr auto deletion_timeout = 3min;
constexpr std::size_t max_open_files = 1100;
constexpr std::size_t reserved_open_files = 100;
/// Events are asked for at this pace, after a first burst.
constexpr Duration query_interval = 2s;
constexpr int query_burst = 200;

/// Two watches can be out of step, which looks like a pod that is missing or was lost.
bool is_clean_success(const JobStatus& status) {
    return !status.failure && !status.logs_missing && status.blocking_helpers.empty() &&
           std::ranges::none_of(status.streams, &LogStream::unfinished);
}

/// Whether the pod is that of a job of the same name that was withdrawn.
bool is_from_earlier_job(const Json& pod, const Json& job) {
    const auto made = [](const Json& object) {
        return parse_time(object["metadata"]["creationTimestamp"].text());
    };
    return !pod["metadata"]["deletionTimestamp"].is_null() && made(pod) && made(pod) < made(job);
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

    /// The account may create and delete jobs, but not change them.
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
        const Informer::Updates news = informer_.take_updates();
        if (news.relisted || news.fault) {
            events_.push_back(news.fault ? Event{"", *news.fault} : Event{"", Done{}});
        }
        const bool ticks = Clock::now() - resynced_at_ >= resync_interval;
        resynced_at_ = ticks ? Clock::now() : resynced_at_;
        for (auto& [name, tracked] : tracked_) {
            const bool fresh = news.relisted && informer_.list_count() >= tracked.first_valid_list;
            if (fresh || (informer_.is_watching() && (ticks || news.changed_jobs.contains(name)))) {
                reconcile(tracked, fresh);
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
        /// A list that began earlier may not have the job yet.
        std::uint64_t first_valid_list = 0;
        Clock::time_point since;
        /// Whether the mirror had the job when it was deleted.
        bool was_listed = false;
        /// Whether a pod has been seen to give up waiting for its leader.
        bool leader_wait_expired = false;
        std::vector<LogStream> streams;
        StatusDebouncer debouncer;
        /// By stream.
        std::map<std::string, PodLogReader> logs;

        [[nodiscard]] bool needs_updates() const {
            return goal == Goal::watch || goal == Goal::await_deletion;
        }
    };

    TrackedJob& track(const JobRef& job, Goal aim) {
        TrackedJob& tracked = tracked_[job.name];
        tracked.goal = aim;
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

    void reconcile(TrackedJob& tracked, bool fresh) {
        const Json& job = informer_.job(tracked.job.name);
        std::vector<const Json*> pods = informer_.pods_of(tracked.job.name);
        const bool patient = !fresh && Clock::now() - tracked.since < watch_delay;
        if (tracked.goal == Goal::await_deletion) {
            report_if_deleted(tracked, job, !pods.empty(), fresh, patient);
        } else if (tracked.goal == Goal::watch) {
            const bool same = job["metadata"]["uid"].text() == tracked.job.id;
            const Json none;
            std::erase_if(pods, [&](const Json* pod) { return is_from_earlier_job(*pod, job); });
            if (same || !patient) {
                report_status(tracked, same ? job : none, pods, fresh);
            }
        }
    }

    void report_if_deleted(TrackedJob& tracked, const Json& job, bool has_pods, bool fresh,
                           bool patient) {
        const std::string& name = tracked.job.name;
        if (!job.is_null() && job["metadata"]["deletionTimestamp"].is_null()) {
            if (!fresh) {
                if (!patient) {
                    informer_.request_relist();
                }
                return;
            }
            events_.push_back(
                {name, Fault{Fault::Kind::transient,
                             "the job " + name + " is there although it was deleted"}});
        } else if (job.is_null() && !has_pods) {
            // A watch that never showed the job is no proof that it is gone.
            if (!fresh && !tracked.was_listed) {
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
                       bool fresh) {
        const Time now = informer_.server_now();
        KubeJobSnapshot sighting =
            take_snapshot(*kind_, job, pods, container_, tracked.job.backend_state, now);
        tracked.job.backend_state = sighting.status.backend_state;
        if (std::exchange(tracked.streams, sighting.status.streams) != tracked.streams) {
            informer_.reset_interval();
        }
        for (const auto& [stream, container] : sighting.containers) {
            const auto pod = std::ranges::find(pods, container.pod, [](const Json* json) {
                return (*json)["metadata"]["name"].text();
            });
            log_reader(tracked, stream).update(container, **pod, now);
        }
        jobs_.raise_start_allowance(sighting.start_allowance);
        if (!sighting.leader_wait_pod.empty() &&
            !std::exchange(tracked.leader_wait_expired, true)) {
            jobs_.disable_leader_timeout(sighting.leader_wait_pod);
        }
        auto status = tracked.debouncer.update(std::move(sighting), Clock::now());
        send_due_queries(tracked);
        if (!status) {
            return;
        }
        const bool ended = status->phase == JobStatus::Phase::ended;
        if (ended && !fresh && !is_clean_success(*status)) {
            informer_.request_relist();
            return;
        }
        status->up_to_date = fresh || ended;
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

    /// Events and Workloads only explain a wait, so no fault in getting them matters. `version` is
    /// an index into `kueue_versions`.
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
    /// When the questions so far would have been asked, at their usual pace.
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
