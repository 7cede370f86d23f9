#include "backend/kubernetes/backend.hpp"

#include "backend/kubernetes/api.hpp"
#include "backend/kubernetes/clone.hpp"
#include "backend/kubernetes/status.hpp"
#include "util/log.hpp"

#include <utility>

namespace ztune::kube {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// The study's jobs are listed often after a change, and less often while nothing happens.
constexpr Duration shortest_interval = 200ms;
constexpr Duration longest_interval = 2s;
/// A job ends with its Master or its first crash. The other pods get this long to finish, as the
/// last rank may print the number, or be the one that ran out of memory.
constexpr auto grace_after_success = 15s;
constexpr auto grace_after_failure = 3s;
/// One failed pull may be the registry's fault.
constexpr auto patience_when_blocked = 30s;
constexpr auto patience_for_deletion = 3min;

constexpr std::size_t longest_excuse = 64;

/// The kubelet answers 200, with its own error as the text, for a log that it no longer has.
bool is_excuse(std::string_view start) {
    return start.starts_with("unable to retrieve container logs for ") ||
           start.starts_with("failed to try resolving symlinks in path ") ||
           start.starts_with("failed to open log file ");
}

/// Whether `holds` has been true for `long_enough`, where `since` remembers its start.
bool lasted(bool holds, std::optional<Clock::time_point>& since, Clock::duration long_enough) {
    since = holds ? std::optional(since.value_or(Clock::now())) : std::nullopt;
    return since && Clock::now() - *since >= long_enough;
}

class KubernetesBackend : public Backend {
public:
    KubernetesBackend(Connection connection, const Kind& kind, std::string container,
                      std::string study_id)
        : api_(std::move(connection)), kind_(&kind), container_(std::move(container)),
          study_id_(std::move(study_id)) {}

    void submit(const JobRef& job, const Json& definition,
                std::optional<Duration> /*timeout*/) override {
        // Without Strict, a misspelled field is dropped and every trial is the same.
        api_.send("POST", job_path("") + "?fieldValidation=Strict",
                  with_identity(*kind_, definition, job, study_id_, name_space()),
                  [this, job](const Reply& reply) { answer_with_job(job, reply); });
    }

    void find(const JobRef& job) override {
        api_.send("GET", job_path(job.name), {}, [this, job](const Reply& reply) {
            if (reply.status == 404) {
                events_.push_back({job.name, Absent{}});
            } else {
                answer_with_job(job, reply);
            }
        });
    }

    void watch(const JobRef& job, const Cursors& /*cursors*/) override { track(job, Aim::watch); }

    void collect(const JobRef& job, const Cursors& cursors) override {
        Tracked& tracked = tracked_[job.name];
        tracked.aim = Aim::none;
        const auto reading = std::make_shared<Collecting>(Collecting{cursors.size(), {}, {}});
        for (const auto& entry : cursors) {
            read_log(job.name, entry.first, tracked.containers[entry.first], reading);
        }
        if (cursors.empty()) {
            events_.push_back({job.name, Collected{}});
        }
    }

    /// The account may create and delete jobs, but not change them.
    void cancel(const JobRef& job) override { remove(job); }

    void remove(const JobRef& job) override {
        // Without a policy a Job's pods are orphaned. The uid spares any other job of this name.
        const Json options = Json::object({{"apiVersion", "v1"},
                                           {"kind", "DeleteOptions"},
                                           {"propagationPolicy", "Background"},
                                           {"preconditions", Json::object({{"uid", job.id}})}});
        tracked_.erase(job.name);
        api_.send("DELETE", job_path(job.name), options, [this, job](const Reply& reply) {
            if (reply.status == 409) {
                events_.push_back({job.name, Done{}});
            } else if (reply.fault && reply.status != 404) {
                events_.push_back({job.name, *reply.fault});
            } else {
                track(job, Aim::see_gone);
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
        std::string uid;
        /// A list that began earlier may not have the job yet.
        std::uint64_t first_listing = 0;
        std::optional<Clock::time_point> waiting_since;
        std::optional<Clock::time_point> blocked_since;
        std::vector<Stream> streams;
        std::map<std::string, Container> containers;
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

    void answer_with_job(const JobRef& job, const Reply& reply) {
        const Json& metadata = reply.body["metadata"];
        if (reply.fault) {
            events_.push_back({job.name, *reply.fault});
        } else if (metadata["labels"][study_label].text() != study_id_) {
            events_.push_back(
                {job.name, Fault{Fault::Kind::rejected,
                                 "a job that is not this study's is named " + job.name}});
        } else {
            events_.push_back({job.name, Accepted{metadata["uid"].text()}});
        }
    }

    void track(const JobRef& job, Aim aim) {
        tracked_[job.name] = {aim, job.id, listings_ + 1, {}, {}, {}, {}};
        interval_ = shortest_interval;
    }

    void read_log(const std::string& job, const std::string& pod, const Container& container,
                  const std::shared_ptr<Collecting>& reading) {
        const auto start = std::make_shared<std::string>();
        api_.stream(
            fmt::format("{}/{}/log?container={}", pods_path(), url_escape(pod),
                        url_escape(container.name)),
            [this, job, pod, start](std::string_view bytes) {
                start->append(bytes.substr(0, longest_excuse - start->size()));
                events_.push_back({job, LogBytes{pod, std::string(bytes), ""}});
            },
            [this, job, pod, container, reading, start](const Reply& reply) {
                // A container that never started gives 400 too, and has nothing to say.
                if (reply.status == 404 || (reply.status == 400 && container.has_run) ||
                    is_excuse(*start)) {
                    reading->result.lost.push_back(pod);
                } else if (reply.fault && reply.status != 400) {
                    reading->fault = reply.fault;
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
        api_.send("GET", job_path("") + query, {}, [this, query](Reply jobs) {
            if (jobs.fault) {
                end_listing(jobs);
                return;
            }
            api_.send("GET", pods_path() + query, {},
                      [this, jobs = std::move(jobs)](const Reply& pods) {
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
        interval_ = std::min(interval_ * (reply.fault ? 20 : 11) / 10, longest_interval);
        events_.push_back(reply.fault ? Event{"", *reply.fault} : Event{"", Done{}});
    }

    void review(const Reply& jobs, const Json& pods) {
        std::map<std::string, const Json*> by_uid;
        for (const Json& job : jobs.body["items"].items()) {
            by_uid[job["metadata"]["uid"].text()] = &job;
        }
        std::map<std::string, std::vector<const Json*>> pods_of;
        for (const Json& pod : pods["items"].items()) {
            pods_of[pod["metadata"]["labels"][kind_->job_label].text()].push_back(&pod);
        }
        for (auto& [name, tracked] : tracked_) {
            if (tracked.aim == Aim::watch && tracked.first_listing <= listings_) {
                tell_status(name, tracked, by_uid[tracked.uid], pods_of[name], jobs.date);
            } else if (tracked.aim == Aim::see_gone) {
                tell_if_gone(name, tracked,
                             by_uid[tracked.uid] == nullptr && pods_of[name].empty());
            }
        }
        std::erase_if(tracked_, [](const auto& entry) { return entry.second.uid.empty(); });
    }

    void tell_if_gone(const std::string& name, Tracked& tracked, bool gone) {
        if (lasted(!gone, tracked.waiting_since, patience_for_deletion)) {
            log_warning(
                fmt::format("the job {} is deleted, but it or its pods are still ending", name));
        } else if (!gone) {
            return;
        }
        tracked = {};
        events_.push_back({name, Done{}});
    }

    void tell_status(const std::string& name, Tracked& tracked, const Json* job,
                     const std::vector<const Json*>& pods, Time now) {
        Sighting sighting = sight(*kind_, job != nullptr ? *job : Json(), pods, container_, now);
        JobStatus& status = sighting.status;
        tracked.containers = sighting.containers;
        if (std::exchange(tracked.streams, status.streams) != status.streams) {
            interval_ = shortest_interval;
        }
        const bool ended = status.phase == JobStatus::Phase::ended;
        const bool settling = ended && std::ranges::any_of(status.streams, &Stream::unfinished);
        const auto grace = status.failure ? grace_after_failure : grace_after_success;
        if (settling && !lasted(true, tracked.waiting_since, grace)) {
            return;
        }
        if (job == nullptr) {
            status.phase = JobStatus::Phase::ended;
            status.failure = {Reason::lost,
                              "the job was deleted before its log was saved: log lost"};
        } else if (lasted(!ended && sighting.blocked, tracked.blocked_since,
                          patience_when_blocked)) {
            status.phase = JobStatus::Phase::ended;
            status.failure = {Reason::cannot_start, status.waiting};
        }
        events_.push_back({name, std::move(status)});
    }

    Api api_;
    const Kind* kind_;
    std::string container_;
    std::string study_id_;
    std::map<std::string, Tracked> tracked_;
    std::vector<Event> events_;
    bool listing_ = false;
    std::uint64_t listings_ = 0;
    Clock::time_point listed_at_;
    Duration interval_ = shortest_interval;
};

} // namespace

std::unique_ptr<Backend> open_backend(const KubernetesSettings& settings, const BaseJob& base,
                                      const std::string& study_id) {
    return std::make_unique<KubernetesBackend>(reconnect(settings, base.place), kind_of(base.job),
                                               settings.container, study_id);
}

} // namespace ztune::kube
