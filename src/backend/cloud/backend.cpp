#include "backend/cloud/backend.hpp"

#include "backend/cloud/deadline.hpp"
#include "backend/cloud/logs.hpp"
#include "backend/cloud/roster.hpp"
#include "backend/cloud/status.hpp"
#include "util/log.hpp"

namespace ztune::cloud {
namespace {

using namespace std::chrono_literals;
using Phase = JobStatus::Phase;

constexpr Duration least_between_looks = 5s;
/// So that all jobs together take a third of the lowest limit or so, however many there are.
constexpr Duration look_for_each_job = 400ms;
/// Where a log's readings can end its job, and where they are only shown.
constexpr Duration between_wanted_reads = 10s;
constexpr Duration between_idle_reads = 1min;
constexpr Duration between_sweeps = 1min;
constexpr Duration longest_stall = 30min;
constexpr Duration usual_stop = 5min;
constexpr Duration longest_wait_for_log = 10s;
/// A cancel is best effort, so it is asked for again.
constexpr int looks_for_each_cancel = 6;

class Cloud : public Backend {
public:
    Cloud(const Spec& spec, const CloudSettings& settings, const BaseJob& base,
          const std::string& study_id)
        : spec_(&spec), dialect_(dialect_of(settings.kind)),
          service_(dialect_->connect({settings, base.place}, study_id)), roster_(*service_),
          deadline_(*dialect_, base.job, spec.timeout, reactor().real(dialect_->usual_overhead())),
          seeks_restarts_(service_->hides_restarts() && needs_one_attempt(spec)) {}

    void submit(const JobRef& ref, const Submission& submission) override {
        Job& job = take_up(ref);
        start(job.request, ref.name, submitting(job, submission.job));
    }

    void take_back(const JobRef& ref) override {
        if (const auto job = jobs_.find(ref.name); job != jobs_.end() && job->second.awaits_turn) {
            take_up(ref);
            tell(ref.name, Absent{});
        }
    }

    void find(const JobRef& ref) override {
        Job& job = take_up(ref);
        start(job.request, ref.name, finding(job));
    }

    void watch(const JobRef& ref, const Cursors& cursors) override {
        Job& job = take_up(ref);
        open_logs(job, cursors);
        start(job.request, ref.name, watching(job));
        start(job.follower, ref.name, following(job));
    }

    void refresh(const JobRef& ref) override {
        Job& job = jobs_.at(ref.name);
        start(job.request, ref.name, watching(job));
    }

    void collect(const JobRef& ref, const Cursors& cursors) override {
        Job& job = take_up(ref);
        open_logs(job, cursors);
        if (cursors.empty()) {
            tell(ref.name, Collected{});
        } else {
            start(job.request, ref.name, collecting(job));
        }
    }

    void cancel(const JobRef& ref) override {
        Job& job = take_up(ref);
        start(job.request, ref.name, stopping(job));
    }

    /// The record of a job that has ended costs nothing.
    void remove(const JobRef& ref) override { cancel(ref); }

    bool sweep(const std::vector<JobRef>& over) override {
        if (service_->takes_a_name_twice()) {
            std::ranges::for_each(over, [&](const JobRef& job) { roster_.settle(job); });
            start(sweeping_, std::string(sweeper), sweeping());
        }
        return service_->takes_a_name_twice();
    }

    [[nodiscard]] bool logs_can_lag() const override { return true; }

    std::vector<Event> wait(Duration longest) override {
        reactor().poll(events_.empty() ? longest : Duration::zero());
        std::erase_if(jobs_, [](const auto& entry) { return entry.second.over; });
        if (unforeseen_) {
            std::rethrow_exception(std::exchange(unforeseen_, {}));
        }
        return std::exchange(events_, {});
    }

private:
    struct Job {
        JobRef ref;
        std::optional<Sighting> seen;
        bool watched = false;
        bool awaits_turn = false;
        bool over = false;
        /// When the service last showed that it has the job in hand.
        Clock::time_point in_touch = Clock::now();
        std::optional<JobLogs> logs;
        Task<> request;
        Task<> follower;
    };

    Reactor& reactor() { return service_->client.reactor; }

    template <typename What> void tell(const std::string& name, What what) {
        events_.push_back({name, std::move(what)});
    }

    /// Drops whatever is under way for it.
    Job& take_up(const JobRef& ref) {
        Job& job = jobs_[ref.name];
        job.request = {};
        job.follower = {};
        job.awaits_turn = job.over = false;
        if (job.ref.id != ref.id) {
            job.seen.reset();
        }
        job.ref = ref;
        if (!ref.id.empty()) {
            roster_.settle(ref);
        }
        return job;
    }

    void open_logs(Job& job, const Cursors& cursors) {
        job.logs.emplace(
            *service_, job.ref, cursors,
            [this, &job](LogBytes piece) { tell(job.ref.name, std::move(piece)); },
            seeks_restarts_);
    }

    void start(Task<>& place, const std::string& name, Task<> work) {
        place = guarded(name, std::move(work));
        place.start();
    }

    Task<> guarded(std::string name, Task<> work) {
        try {
            co_await work;
        } catch (const Refusal& refusal) {
            tell(name, refusal.fault());
        } catch (const std::exception&) {
            unforeseen_ = std::current_exception();
        }
    }

    Task<> submitting(Job& job, Json request) {
        roster_.clear(job.ref.name);
        try {
            dialect_->finish(job.ref.name, request); // `patch.exec` may have changed anything
            deadline_.impose_on(request);
            if (seeks_restarts_) {
                dialect_->mark_starts(request);
            }
        } catch (const Error& error) {
            throw Refusal(Fault::Kind::rejected, error.what());
        }
        job.awaits_turn = true;
        try {
            co_await service_->client.credentials.current();
            // No job is paid for whose result could not be read.
            if (job.ref.trial == 0 && !probed_) {
                co_await service_->probe();
                probed_ = true;
            }
        } catch (const Refusal&) {
            job.awaits_turn = false;
            throw;
        }
        co_await service_->creates().turn(Urgency::usual);
        job.awaits_turn = false;
        const std::string id = co_await roster_.create(job.ref, request);
        job.in_touch = Clock::now();
        tell(job.ref.name, Accepted{id});
    }

    Task<> finding(Job& job) {
        const std::string id = co_await roster_.find(job.ref);
        if (id.empty()) {
            tell(job.ref.name, Absent{});
        } else {
            job.in_touch = Clock::now();
            tell(job.ref.name, Accepted{id});
        }
    }

    /// Gives the study the job's status, if it has one, and says whether that is its last.
    bool report(Job& job, const std::optional<Sighting>& seen) {
        job.watched = true;
        job.seen = seen ? seen : job.seen;
        if (seen && !seen->stalled) {
            job.in_touch = Clock::now();
        }
        const auto silence = Clock::now() - job.in_touch;
        // A job that is new may not be known everywhere yet.
        if (!seen && silence < service_->client.grace()) {
            return false;
        }
        JobStatus status;
        if (!seen) {
            status = lost_job(job.ref, "was deleted");
        } else if (silence > reactor().real(longest_stall)) {
            status = lost_job(job.ref, "has not responded for " + format_duration(longest_stall));
        } else {
            status = status_of(*spec_, job.ref, *seen, service_->client.now());
            deadline_.explain(*seen, status);
        }
        job.ref.witness = status.witness;
        const bool last = status.phase == Phase::ended;
        tell(job.ref.name, std::move(status));
        return last;
    }

    [[nodiscard]] Duration between_looks() const {
        const auto busy = std::ranges::count_if(
            jobs_, [](const auto& entry) { return entry.second.request.is_under_way(); });
        return std::max(least_between_looks, busy * look_for_each_job);
    }

    /// A job's success is not reported before its whole log has shown that it ran only once.
    static Task<> look_for_restart(Job& job, Sighting& seen) {
        if (job.logs && seen.phase == Phase::ended && !seen.failure) {
            job.follower = {};
            co_await job.logs->settle(seen);
        }
        seen.interrupted = seen.interrupted || (job.logs && job.logs->restarted());
    }

    Task<> watching(Job& job) {
        for (Urgency urgency = Urgency::usual;; urgency = Urgency::leisure) {
            try {
                std::optional<Sighting> seen = co_await service_->look(job.ref.id, urgency);
                if (seen && seeks_restarts_) {
                    co_await look_for_restart(job, *seen);
                }
                tell("", Done{});
                if ((!seen || !seen->awaits_reason) && report(job, seen)) {
                    co_return;
                }
            } catch (const Refusal& refusal) {
                // Rights that go by tags reach a new job late.
                const bool too_soon = refusal.kind == Fault::Kind::forbidden && !job.watched &&
                                      Clock::now() - job.in_touch < service_->client.grace();
                if (!too_soon) {
                    tell("", refusal.fault()); // no job's own fault, and the next answer clears it
                }
            }
            co_await reactor().sleep(between_looks());
        }
    }

    Task<> following(Job& job) {
        const bool wanted =
            spec_->stop_early.rule != StopEarly::Rule::none || spec_->objective.stop_after() > 0;
        for (;;) {
            co_await reactor().sleep(wanted ? between_wanted_reads : between_idle_reads);
            try {
                if (job.logs && job.seen && job.seen->phase == Phase::running) {
                    co_await job.logs->follow(*job.seen);
                }
            } catch (const Refusal& refusal) {
                if (!refusal.passes()) {
                    throw;
                }
            }
        }
    }

    Task<> collecting(Job& job) {
        if (!job.watched) {
            job.seen = co_await service_->look(job.ref.id, Urgency::usual);
        }
        if (job.logs && job.seen && !job.watched) {
            co_await job.logs->review(*job.seen);
        } else if (job.logs && job.seen && job.seen->phase == Phase::ended) {
            co_await job.logs->settle(*job.seen);
        } else if (job.logs && job.seen) {
            start(job.follower, job.ref.name, cancelling_soon(job.ref.id));
            co_await job.logs->snatch(*job.seen);
        }
        job.over = !job.watched;
        tell(job.ref.name, Collected{});
    }

    /// The study would rather store its decision first, but the job is paid for meanwhile, and its
    /// log outlives it.
    Task<> cancelling_soon(std::string id) {
        co_await reactor().sleep(longest_wait_for_log);
        try {
            co_await service_->cancel(id);
        } catch (const Refusal& refusal) {
            log_detail(refusal.what()); // `stopping` asks again
        }
    }

    void complain_if_stuck(const std::string& id, Clock::time_point since) {
        const std::string words = fmt::format("{} has not ended the job {}, which was cancelled",
                                              service_->client.title, id);
        if (Clock::now() - since > reactor().real(longest_stall)) {
            throw Refusal(Fault::Kind::forbidden,
                          fmt::format("{} {} ago", words, format_duration(longest_stall)));
        }
        if (Clock::now() - since > reactor().real(usual_stop)) {
            log_warning(words + "; still trying");
        }
    }

    Task<> stopping(Job& job) {
        JobRef own = job.ref;
        if (own.id.empty()) {
            own.id = co_await roster_.find(own);
            roster_.settle(own);
        }
        bool ended = own.id.empty() || (job.seen && job.seen->phase == Phase::ended);
        const auto since = Clock::now();
        // One that this process has not seen has most likely ended.
        for (int round = job.seen ? 0 : -1; !ended; ++round) {
            if (round % looks_for_each_cancel == 0) {
                complain_if_stuck(own.id, since);
                co_await service_->cancel(own.id);
            }
            if (round >= 0) {
                co_await reactor().sleep(round == 0 ? 1s : between_looks());
            }
            const std::optional<Sighting> seen = co_await service_->look(own.id, Urgency::usual);
            job.in_touch = seen ? Clock::now() : job.in_touch;
            ended = seen ? seen->phase == Phase::ended
                         : Clock::now() - job.in_touch >= service_->client.grace();
        }
        job.over = true;
        tell(own.name, Done{});
    }

    Task<> sweeping() {
        for (;;) {
            try {
                // A cancel is best effort, so the sweep is done only when no surplus job is active.
                for (const auto since = Clock::now();;) {
                    const std::string active = co_await roster_.sweep();
                    if (active.empty()) {
                        break;
                    }
                    complain_if_stuck(active, since);
                    co_await reactor().sleep(between_looks());
                }
                tell(std::string(sweeper), Done{});
            } catch (const Refusal& refusal) {
                tell(std::string(sweeper), refusal.fault());
            }
            co_await reactor().sleep(between_sweeps);
        }
    }

    const Spec* spec_;
    std::unique_ptr<Dialect> dialect_;
    std::unique_ptr<Service> service_;
    Roster roster_;
    Deadline deadline_;
    /// Whether the logs must show that a job ran only once.
    bool seeks_restarts_;
    bool probed_ = false;
    std::vector<Event> events_;
    std::exception_ptr unforeseen_;
    std::map<std::string, Job> jobs_;
    Task<> sweeping_;
};

} // namespace

std::unique_ptr<Backend> open_backend(const Spec& spec, const BaseJob& base,
                                      const std::string& study_id) {
    return std::make_unique<Cloud>(spec, std::get<CloudSettings>(spec.job), base, study_id);
}

} // namespace ztune::cloud
