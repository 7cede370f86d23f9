#include "backend/kubernetes/backend.hpp"

#include "backend/kubernetes/api.hpp"
#include "backend/kubernetes/clone.hpp"
#include "backend/kubernetes/follower.hpp"
#include "backend/kubernetes/log_attempts.hpp"
#include "util/backoff.hpp"
#include "util/log.hpp"

#include <utility>

namespace ztune::kube {
namespace {

using namespace std::chrono_literals;

/// The study's jobs are listed often after a change, and less often while nothing happens.
constexpr Duration shortest_interval = 200ms;
constexpr Duration longest_interval = 2s;
constexpr auto patience_for_deletion = 3min;

class KubernetesBackend : public Backend {
public:
    KubernetesBackend(Connection connection, const Kind& kind, std::string container,
                      std::string study_id)
        : api_(std::move(connection)), kind_(&kind), container_(std::move(container)),
          study_id_(std::move(study_id)), backoff_(stable_hash(study_id_)) {}

    void submit(const JobRef& job, const Json& definition) override {
        // Without Strict, a misspelled field is dropped and every trial is the same.
        api_.send("POST", job_path("") + "?fieldValidation=Strict",
                  with_identity(*kind_, definition, job, study_id_, name_space()),
                  [this, job](const Reply& reply) { answer_submit(job, reply); });
    }

    void find(const JobRef& job) override {
        api_.send("GET", job_path(job.name), {}, [this, job](const Reply& reply) {
            if (reply.status == 404) {
                events_.push_back({job.name, Absent{}});
            } else if (const auto fault = fault_in(reply)) {
                events_.push_back({job.name, *fault});
            } else { // one without the label is in no list, and so turns out lost
                events_.push_back({job.name, Accepted{reply.body["metadata"]["uid"].text()}});
            }
        });
    }

    void watch(const JobRef& job, const Cursors& /*cursors*/) override { track(job, Aim::watch); }

    void collect(const JobRef& job, const Cursors& cursors) override {
        Tracked& tracked = tracked_[job.name];
        tracked.aim = Aim::none;
        const auto reading = std::make_shared<Collecting>(Collecting{cursors.size(), {}, {}});
        auto containers = tracked.follower.containers();
        for (const auto& entry : cursors) {
            read_log(job.name, entry.first, containers[entry.first], reading);
        }
        if (cursors.empty()) {
            events_.push_back({job.name, Collected{}});
        }
    }

    /// The account may create and delete jobs, but not change them.
    void cancel(const JobRef& job) override { remove(job); }

    void remove(const JobRef& job) override {
        tracked_.erase(job.name);
        api_.send("GET", job_path(job.name), {}, [this, job](const Reply& reply) {
            const std::string& uid = reply.body["metadata"]["uid"].text();
            if (reply.status == 404) {
                track(job, Aim::see_gone);
            } else if (const auto fault = fault_in(reply)) {
                events_.push_back({job.name, *fault});
            } else if (is_ours(reply.body)) {
                erase({job.name, uid, job.trial});
            } else {
                log_warning(fmt::format("the job {} does not carry this study's label, so it is "
                                        "left alone",
                                        job.name));
                events_.push_back({job.name, Done{}});
            }
        });
    }

    std::vector<Event> wait(Duration longest) override {
        const bool wanted = !listing_ && std::ranges::any_of(tracked_, [](const auto& entry) {
            return entry.second.aim != Aim::none;
        });
        const auto until_due = std::chrono::ceil<Duration>(listed_at_ + interval_ - Clock::now());
        if (wanted && until_due <= 0s) {
            list();
        } else if (wanted) {
            longest = std::min(longest, until_due);
        }
        api_.poll(events_.empty() ? longest : 0s);
        return std::exchange(events_, {});
    }

private:
    enum class Aim : std::uint8_t { none, watch, see_gone };

    struct Tracked {
        Aim aim = Aim::none;
        JobRef job;
        /// A list that began earlier may not have the job yet.
        std::uint64_t first_listing = 0;
        Clock::time_point since;
        std::vector<Stream> streams;
        Follower follower;
        /// By pod.
        std::map<std::string, LogAttempts> log_attempts;
    };

    struct Collecting {
        std::size_t left = 0;
        Collected result;
        std::optional<Fault> fault;
    };

    [[nodiscard]] const std::string& name_space() const { return api_.connection().name_space; }
    [[nodiscard]] std::string job_path(const std::string& name) const {
        return jobs_path(*kind_, name_space(), name);
    }
    [[nodiscard]] std::string pods_path() const {
        return fmt::format("/api/v1/namespaces/{}/pods", url_escape(name_space()));
    }

    [[nodiscard]] bool is_ours(const Json& job) const {
        return job["metadata"]["labels"][study_label].text() == study_id_;
    }

    /// For a reply that should be a job.
    [[nodiscard]] std::optional<Fault> fault_in(const Reply& reply) const {
        if (!reply.fault && reply.body["metadata"]["uid"].text().empty()) {
            return Fault{Fault::Kind::passing, api_.connection().server + " did not send the job"};
        }
        return reply.fault;
    }

    void answer_submit(const JobRef& job, const Reply& reply) {
        if (const auto fault = fault_in(reply)) {
            events_.push_back({job.name, *fault});
        } else if (is_ours(reply.body)) {
            events_.push_back({job.name, Accepted{reply.body["metadata"]["uid"].text()}});
        } else {
            events_.push_back(
                {job.name, Fault{Fault::Kind::rejected,
                                 "the server took the label off the job " + job.name +
                                     ", so ztune cannot follow it; delete it by hand"}});
        }
    }

    void erase(const JobRef& job) {
        // Without a policy a Job's pods are orphaned. The uid spares any other job of this name.
        const Json options = Json::object({{"apiVersion", "v1"},
                                           {"kind", "DeleteOptions"},
                                           {"propagationPolicy", "Background"},
                                           {"preconditions", Json::object({{"uid", job.id}})}});
        api_.send("DELETE", job_path(job.name), options, [this, job](const Reply& reply) {
            if (reply.fault && reply.status != 404) {
                events_.push_back({job.name, *reply.fault});
            } else {
                track(job, Aim::see_gone);
            }
        });
    }

    void track(const JobRef& job, Aim aim) {
        tracked_[job.name] = {aim, job, listings_ + 1, Clock::now(), {}, {}, {}};
        hurry();
    }

    void hurry() { interval_ = failing_ ? interval_ : shortest_interval; }

    void read_log(const std::string& job, const std::string& pod, const Container& container,
                  const std::shared_ptr<Collecting>& reading) {
        const auto start = std::make_shared<std::string>();
        api_.stream(
            fmt::format("{}/{}/log?container={}{}", pods_path(), url_escape(pod),
                        url_escape(container.name), container.previous ? "&previous=true" : ""),
            [this, job, pod, start](std::string_view bytes) {
                start->append(bytes.substr(0, LogAttempts::start_size - start->size()));
                events_.push_back({job, LogBytes{pod, std::string(bytes), ""}});
            },
            [this, job, pod, container, reading, start](const Reply& reply) {
                using enum LogAttempts::Outcome;
                const auto outcome =
                    tracked_[job].log_attempts[pod].judge(reply, *start, container, Clock::now());
                if (outcome == fault) {
                    reading->fault = reply.fault;
                } else if (outcome != read) {
                    reading->result.lost.push_back(pod);
                }
                if (outcome == cut_off && container.unfinished) {
                    reading->result.cut_off = {Reason::lost,
                                               "the node of pod " + pod + " cannot be reached"};
                }
                if (--reading->left == 0) {
                    events_.push_back(reading->fault ? Event{job, *reading->fault}
                                                     : Event{job, reading->result});
                }
            });
    }

    /// Jobs first, so that the pods are at least as new as what their job says of them.
    void list() {
        listing_ = true;
        ++listings_;
        const std::string query =
            "?labelSelector=" + url_escape(fmt::format("{}={}", study_label, study_id_));
        api_.list(job_path("") + query, [this](Reply jobs) {
            if (jobs.fault) {
                end_listing(jobs);
                return;
            }
            const std::string own = "?labelSelector=" + url_escape(pod_selector(*kind_, study_id_));
            api_.list(pods_path() + own, [this, jobs = std::move(jobs)](const Reply& pods) {
                end_listing(pods);
                if (!pods.fault) {
                    review(jobs, pods.body);
                }
            });
        });
    }

    void end_listing(const Reply& reply) {
        listing_ = false;
        listed_at_ = Clock::now();
        failing_ = reply.fault.has_value();
        if (reply.fault) {
            interval_ = backoff_.next();
            events_.push_back({"", *reply.fault});
        } else {
            backoff_.reset();
            interval_ = std::min(interval_ * 11 / 10, longest_interval);
            events_.push_back({"", Done{}});
        }
    }

    void review(const Reply& jobs, const Json& pods) {
        std::map<std::string, const Json*> by_name;
        for (const Json& job : jobs.body["items"].items()) {
            by_name[job["metadata"]["name"].text()] = &job;
        }
        std::map<std::string, std::vector<const Json*>> pods_of;
        for (const Json& pod : pods["items"].items()) {
            pods_of[pod["metadata"]["labels"][kind_->job_label].text()].push_back(&pod);
        }
        const Json none;
        for (auto& [name, tracked] : tracked_) {
            const Json& job = by_name[name] != nullptr ? *by_name[name] : none;
            if (tracked.first_listing > listings_) {
                continue;
            }
            if (tracked.aim == Aim::watch) {
                const bool same = job["metadata"]["uid"].text() == tracked.job.id;
                tell_status(tracked, same ? job : none, pods_of[name], jobs.date);
            } else if (tracked.aim == Aim::see_gone) {
                tell_if_gone(tracked, job, !pods_of[name].empty());
            }
        }
        std::erase_if(tracked_, [](const auto& entry) { return entry.second.job.name.empty(); });
        ask_for_events();
    }

    void tell_if_gone(Tracked& tracked, const Json& job, bool has_pods) {
        const std::string name = tracked.job.name;
        const auto waited = Clock::now() - tracked.since;
        if (!job.is_null() && job["metadata"]["deletionTimestamp"].is_null()) {
            events_.push_back(
                {name, Fault{Fault::Kind::passing,
                             "the job " + name + " is there although it was deleted"}});
        } else if (job.is_null() && !has_pods) {
            events_.push_back({name, Done{}});
        } else if (waited >= patience_for_deletion) {
            log_warning(
                fmt::format("the job {} is deleted, but it or its pods are still ending", name));
            events_.push_back({name, Done{}});
        } else {
            return;
        }
        tracked = {};
    }

    void tell_status(Tracked& tracked, const Json& job, const std::vector<const Json*>& pods,
                     Time now) {
        Sighting sighting = sight(*kind_, job, pods, container_, tracked.job.witness, now);
        tracked.job.witness = sighting.status.witness;
        if (std::exchange(tracked.streams, sighting.status.streams) != tracked.streams) {
            hurry();
        }
        if (auto status = tracked.follower.see(std::move(sighting), Clock::now())) {
            events_.push_back({tracked.job.name, std::move(*status)});
        }
    }

    /// Events only explain a wait, so no fault in getting them matters.
    void ask_for_events() {
        for (auto& [name, tracked] : tracked_) {
            const auto uid =
                tracked.aim == Aim::watch ? tracked.follower.question(Clock::now()) : std::nullopt;
            if (!uid) {
                continue;
            }
            api_.list(fmt::format("/api/v1/namespaces/{}/events?fieldSelector={}",
                                  url_escape(name_space()), url_escape(*uid)),
                      [this, job = name, uid = *uid](const Reply& reply) {
                          if (const auto found = tracked_.find(job); found != tracked_.end()) {
                              found->second.follower.hear(uid, reply.body);
                          }
                          if (reply.status == 403) {
                              log_note(
                                  "this account may not list events, which say why a job waits");
                          }
                      });
        }
    }

    Api api_;
    const Kind* kind_;
    std::string container_;
    std::string study_id_;
    std::map<std::string, Tracked> tracked_;
    std::vector<Event> events_;
    bool listing_ = false;
    /// The last listing failed.
    bool failing_ = false;
    Backoff backoff_;
    std::uint64_t listings_ = 0;
    Clock::time_point listed_at_;
    Duration interval_ = shortest_interval;
};

} // namespace

std::unique_ptr<Backend> open_backend(const KubernetesSettings& settings, const BaseJob& base,
                                      const std::string& study_id) {
    return std::make_unique<KubernetesBackend>(reconnect(settings.kubeconfig, base.place),
                                               kind_of(base.job), settings.container, study_id);
}

} // namespace ztune::kube
