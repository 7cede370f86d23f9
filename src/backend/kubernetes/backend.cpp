#include "backend/kubernetes/backend.hpp"

#include "backend/kubernetes/clone.hpp"
#include "backend/kubernetes/follower.hpp"
#include "backend/kubernetes/jobs.hpp"
#include "backend/kubernetes/mirror.hpp"
#include "backend/kubernetes/pod_log.hpp"
#include "util/log.hpp"
#include "util/process.hpp"

#include <utility>

namespace ztune::kube {
namespace {

using namespace std::chrono_literals;

/// How often every job is looked at, for what the passing of time alone changes.
constexpr Duration tick = 250ms;
/// How long a watch may take to tell of what ztune itself has done.
constexpr Duration watch_delay = 2s;
/// How long a container's end can take to show in its pod.
constexpr Duration kubelet_delay = 3s;
constexpr auto patience_for_deletion = 3min;
constexpr std::size_t most_open_files = 1100;
constexpr std::size_t files_for_the_rest = 100;
/// Events are asked for at this pace, after a first burst.
constexpr Duration between_questions = 2s;
constexpr int burst_of_questions = 200;

/// Two watches can be out of step, which looks like a pod that is missing or was lost.
bool is_beyond_doubt(const JobStatus& status) {
    return !status.failure && !status.logs_missing && status.held_by.empty() &&
           std::ranges::none_of(status.streams, &Stream::unfinished);
}

/// Whether the pod is that of a job of the same name that was withdrawn.
bool is_left_over(const Json& pod, const Json& job) {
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
          mirror_(api_, {jobs_.path() + "?labelSelector=" +
                             url_escape(fmt::format("{}={}", study_label, study_id)),
                         jobs_.core_path("pods") +
                             "?labelSelector=" + url_escape(pod_selector(*kind_, study_id)),
                         kind_->job_label, study_id}),
          desk_{&api_, &events_, jobs_.core_path("pods"),
                std::max(allow_open_files(most_open_files), 2 * files_for_the_rest) -
                    files_for_the_rest} {}

    void submit(const JobRef& job, const Submission& submission) override {
        jobs_.submit(job, submission, [this](Event event) { events_.push_back(std::move(event)); });
    }

    void find(const JobRef& job) override {
        jobs_.find(job, [this](Event event) { events_.push_back(std::move(event)); });
    }

    void watch(const JobRef& job, const Cursors& cursors) override {
        Tracked& tracked = track(job, Aim::watch);
        for (const auto& [pod, cursor] : cursors) {
            log_of(tracked, pod).go_on_from(cursor);
        }
    }

    void refresh(const JobRef& /*job*/) override { mirror_.refresh(); }

    void collect(const JobRef& job, const Cursors& cursors) override {
        Tracked& tracked = tracked_[job.name];
        tracked.job = job;
        tracked.aim = Aim::collect;
        std::erase_if(tracked.logs,
                      [&](const auto& entry) { return !cursors.contains(entry.first); });
        for (const auto& [pod, cursor] : cursors) {
            PodLog& log = log_of(tracked, pod);
            log.go_on_from(cursor);
            log.collect();
        }
        read_logs(tracked);
    }

    /// The account may create and delete jobs, but not change them.
    void cancel(const JobRef& job) override { remove(job); }

    void remove(const JobRef& job) override {
        tracked_.erase(job.name);
        jobs_.remove(job, [this, job](Event event) {
            if (std::holds_alternative<Done>(event.what)) {
                track(job, Aim::see_gone).was_listed = !mirror_.job(job.name).is_null();
            } else {
                events_.push_back(std::holds_alternative<Absent>(event.what)
                                      ? Event{job.name, Done{.job_is_left = true}}
                                      : std::move(event));
            }
        });
    }

    std::vector<Event> wait(Duration longest) override {
        if (std::ranges::any_of(tracked_,
                                [](const auto& entry) { return entry.second.needs_news(); })) {
            longest = std::min(longest, mirror_.advance());
        }
        api_.poll(events_.empty() ? std::min(longest, tick) : 0s);
        const Mirror::News news = mirror_.take_news();
        if (news.listed || news.fault) {
            events_.push_back(news.fault ? Event{"", *news.fault} : Event{"", Done{}});
        }
        const bool ticks = Clock::now() - ticked_at_ >= tick;
        ticked_at_ = ticks ? Clock::now() : ticked_at_;
        for (auto& [name, tracked] : tracked_) {
            const bool fresh = news.listed && mirror_.listings() >= tracked.first_listing;
            if (fresh || (mirror_.is_live() && (ticks || news.changed.contains(name)))) {
                review(tracked, fresh);
            }
            read_logs(tracked);
        }
        std::erase_if(tracked_, [](const auto& entry) { return entry.second.aim == Aim::forget; });
        return std::exchange(events_, {});
    }

private:
    enum class Aim : std::uint8_t { none, watch, collect, see_gone, forget };

    struct Tracked {
        Aim aim = Aim::none;
        JobRef job;
        /// A list that began earlier may not have the job yet.
        std::uint64_t first_listing = 0;
        Clock::time_point since;
        /// Whether the mirror had the job when it was deleted.
        bool was_listed = false;
        /// Whether a pod has been seen to give up waiting for its leader.
        bool gave_up = false;
        std::vector<Stream> streams;
        Follower follower;
        /// By stream.
        std::map<std::string, PodLog> logs;

        [[nodiscard]] bool needs_news() const { return aim == Aim::watch || aim == Aim::see_gone; }
    };

    Tracked& track(const JobRef& job, Aim aim) {
        Tracked& tracked = tracked_[job.name];
        tracked.aim = aim;
        tracked.job = job;
        tracked.first_listing = mirror_.listings() + 1;
        tracked.since = Clock::now();
        mirror_.hurry();
        return tracked;
    }

    PodLog& log_of(Tracked& tracked, const std::string& pod) {
        return tracked.logs.try_emplace(pod, desk_, tracked.job.name, pod).first->second;
    }

    void read_logs(Tracked& tracked) {
        for (auto& [pod, log] : tracked.logs) {
            log.advance();
        }
        if (tracked.aim != Aim::collect ||
            !std::ranges::all_of(tracked.logs, [](const auto& entry) {
                return entry.second.outcome().has_value();
            })) {
            return;
        }
        tracked.aim = Aim::none;
        Collected collected;
        for (const auto& [pod, log] : tracked.logs) {
            using enum LogAttempts::Outcome;
            if (log.outcome() == fault) {
                events_.push_back({tracked.job.name, log.fault()});
                return;
            }
            if (log.outcome() != read) {
                collected.lost.push_back(pod);
            }
            if (log.outcome() == cut_off && log.is_unfinished()) {
                collected.cut_off = {Reason::lost, "the node of pod " + pod + " cannot be reached"};
            }
        }
        events_.push_back({tracked.job.name, collected});
    }

    void review(Tracked& tracked, bool fresh) {
        const Json& job = mirror_.job(tracked.job.name);
        std::vector<const Json*> pods = mirror_.pods_of(tracked.job.name);
        const bool patient = !fresh && Clock::now() - tracked.since < watch_delay;
        if (tracked.aim == Aim::see_gone) {
            tell_if_gone(tracked, job, !pods.empty(), fresh, patient);
        } else if (tracked.aim == Aim::watch) {
            const bool same = job["metadata"]["uid"].text() == tracked.job.id;
            const Json none;
            std::erase_if(pods, [&](const Json* pod) { return is_left_over(*pod, job); });
            if (same || !patient) {
                tell_status(tracked, same ? job : none, pods, fresh);
            }
        }
    }

    void tell_if_gone(Tracked& tracked, const Json& job, bool has_pods, bool fresh, bool patient) {
        const std::string& name = tracked.job.name;
        if (!job.is_null() && job["metadata"]["deletionTimestamp"].is_null()) {
            if (!fresh) {
                if (!patient) {
                    mirror_.refresh();
                }
                return;
            }
            events_.push_back(
                {name, Fault{Fault::Kind::passing,
                             "the job " + name + " is there although it was deleted"}});
        } else if (job.is_null() && !has_pods) {
            // A watch that never showed the job is no proof that it is gone.
            if (!fresh && !tracked.was_listed) {
                mirror_.refresh();
                return;
            }
            events_.push_back({name, Done{}});
        } else if (Clock::now() - tracked.since >= patience_for_deletion) {
            log_warning(
                fmt::format("the job {} is deleted, but it or its pods are still ending", name));
            events_.push_back({name, Done{.job_is_left = true}});
        } else {
            return;
        }
        tracked.aim = Aim::forget;
    }

    void tell_status(Tracked& tracked, const Json& job, const std::vector<const Json*>& pods,
                     bool fresh) {
        const Time now = mirror_.now();
        Sighting sighting = sight(*kind_, job, pods, container_, tracked.job.witness, now);
        tracked.job.witness = sighting.status.witness;
        if (std::exchange(tracked.streams, sighting.status.streams) != tracked.streams) {
            mirror_.hurry();
        }
        for (const auto& [stream, container] : sighting.containers) {
            const auto pod = std::ranges::find(pods, container.pod, [](const Json* json) {
                return (*json)["metadata"]["name"].text();
            });
            log_of(tracked, stream).see(container, **pod, now);
        }
        jobs_.allow_for_start(sighting.start_allowance);
        if (!sighting.pod_that_gave_up.empty() && !std::exchange(tracked.gave_up, true)) {
            jobs_.wait_longer_than(sighting.pod_that_gave_up);
        }
        auto status = tracked.follower.see(std::move(sighting), Clock::now());
        ask_questions(tracked);
        if (!status) {
            return;
        }
        const bool ended = status->phase == JobStatus::Phase::ended;
        if (ended && !fresh && !is_beyond_doubt(*status)) {
            mirror_.refresh();
            return;
        }
        status->fresh = fresh || ended;
        if (!ended && status->run_time &&
            std::ranges::any_of(status->streams, &Stream::unfinished)) {
            status->elapsed = *status->run_time - kubelet_delay;
        }
        events_.push_back({tracked.job.name, std::move(*status)});
    }

    void ask_questions(Tracked& tracked) {
        const auto now = Clock::now();
        if (asked_until_ > now + (burst_of_questions * between_questions)) {
            return;
        }
        for (const Query& query : tracked.follower.questions(now)) {
            asked_until_ = std::max(asked_until_, now) + between_questions;
            ask(tracked.job.name, query, 0);
        }
    }

    /// Events and Workloads only explain a wait, so no fault in getting them matters. `version` is
    /// an index into `kueue_versions`.
    void ask(const std::string& job, const Query& query, std::size_t version) {
        const std::string path = query.is_for_workloads ? kueue_path(kueue_versions.at(version),
                                                                     api_.connection().name_space,
                                                                     "workloads?labelSelector=")
                                                        : jobs_.core_path("events?fieldSelector=");
        api_.list(
            path + url_escape(query.selector), [this, job, query, version](const Reply& reply) {
                if (query.is_for_workloads && reply.status == 404 &&
                    version + 1 < kueue_versions.size()) {
                    ask(job, query, version + 1);
                    return;
                }
                if (const auto found = tracked_.find(job); found != tracked_.end()) {
                    found->second.follower.hear(query, reply.body);
                }
                if (reply.status == 403) {
                    log_note(fmt::format("this account may not list {}, which say why a job waits",
                                         query.is_for_workloads ? "Kueue's workloads" : "events"));
                }
            });
    }

    Api api_;
    const Kind* kind_;
    std::string container_;
    std::vector<Event> events_;
    Jobs jobs_;
    Mirror mirror_;
    LogDesk desk_;
    std::map<std::string, Tracked> tracked_;
    Clock::time_point ticked_at_;
    /// When the questions so far would have been asked, at their usual pace.
    Clock::time_point asked_until_;
};

} // namespace

std::unique_ptr<Backend> open_backend(const KubernetesSettings& settings, const BaseJob& base,
                                      const std::string& study_id) {
    return std::make_unique<KubernetesBackend>(reconnect(settings.kubeconfig, base.place), base,
                                               settings.container, study_id);
}

} // namespace ztune::kube
