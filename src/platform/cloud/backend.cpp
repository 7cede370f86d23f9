#include "io/log.hpp"
#include "platform/cloud/job_logs.hpp"
#include "platform/cloud/platform.hpp"
#include "platform/cloud/status.hpp"
#include "platform/cloud/submit_deduplicator.hpp"
#include "platform/cloud/time_limit.hpp"

namespace ztune::cloud {
namespace {

using namespace std::chrono_literals;

constexpr Duration min_poll_interval = 5s;
/// This keeps polling at about a third of the lowest rate limit, however many jobs there are.
constexpr Duration poll_interval_per_job = 400ms;
/// How often a log is read if its readings can stop the job, and if they are only displayed.
constexpr Duration active_log_interval = 10s;
constexpr Duration idle_log_interval = 1min;
constexpr Duration duplicate_check_interval = 1min;
constexpr Duration max_stall = 30min;
constexpr Duration slow_cancel_threshold = 5min;
constexpr Duration max_log_wait = 10s;
/// Cancellation is best effort, so the request is repeated after this many polls.
constexpr int polls_per_cancel = 6;

class CloudBackend : public Backend {
public:
    CloudBackend(const Spec& spec, const CloudSettings& settings, const BaseJob& base,
                 const std::string& study_id)
        : spec_(&spec), schema_(make_schema(settings.kind)),
          service_(open_service(settings, base.location, study_id)), deduplicator_(*service_),
          time_limit_(*schema_, base.job, spec.timeout,
                      scheduler().real_duration(schema_->startup_overhead())),
          detect_restarts_(service_->hides_restarts() && needs_one_attempt(spec)) {}

    void submit(const JobRef& ref, const Submission& submission) override {
        TrackedJob& job = reset_job(ref);
        start(job.request, ref.name, submit_task(job, submission.job));
    }

    void drop_pending_submit(const JobRef& ref) override {
        if (const auto job = jobs_.find(ref.name); job != jobs_.end() && job->second.rate_limited) {
            reset_job(ref);
            emit(ref.name, NotFound{});
        }
    }

    void find(const JobRef& ref) override {
        TrackedJob& job = reset_job(ref);
        start(job.request, ref.name, find_task(job));
    }

    void watch(const JobRef& ref, const Cursors& cursors) override {
        TrackedJob& job = reset_job(ref);
        open_logs(job, cursors);
        start(job.request, ref.name, watch_task(job));
        start(job.log_task, ref.name, follow_logs_task(job));
    }

    void refresh(const JobRef& ref) override {
        TrackedJob& job = jobs_.at(ref.name);
        start(job.request, ref.name, watch_task(job));
    }

    void collect(const JobRef& ref, const Cursors& cursors) override {
        TrackedJob& job = reset_job(ref);
        open_logs(job, cursors);
        if (cursors.empty()) {
            emit(ref.name, Collected{});
        } else {
            start(job.request, ref.name, collect_task(job));
        }
    }

    void cancel(const JobRef& ref) override {
        TrackedJob& job = reset_job(ref);
        start(job.request, ref.name, cancel_task(job));
    }

    /// An ended job costs nothing, so its record is not deleted.
    void remove(const JobRef& ref) override { cancel(ref); }

    bool cancel_duplicates(const std::vector<JobRef>& ended_jobs) override {
        if (service_->allows_duplicate_names()) {
            std::ranges::for_each(ended_jobs,
                                  [&](const JobRef& job) { deduplicator_.keep_only(job); });
            start(duplicates_task_, std::string(cancel_duplicates_job), cancel_duplicates_task());
        }
        return service_->allows_duplicate_names();
    }

    [[nodiscard]] bool logs_can_lag() const override { return true; }

    std::vector<Event> wait(Duration max_wait) override {
        scheduler().poll(events_.empty() ? max_wait : Duration::zero());
        std::erase_if(jobs_, [](const auto& entry) { return entry.second.finished; });
        if (unexpected_error_) {
            std::rethrow_exception(std::exchange(unexpected_error_, {}));
        }
        return std::exchange(events_, {});
    }

private:
    struct TrackedJob {
        JobRef ref;
        std::optional<JobSnapshot> snapshot;
        bool watched = false;
        bool rate_limited = false;
        bool finished = false;
        /// When the service last reported the job as present and responding.
        Clock::time_point last_seen = Clock::now();
        std::optional<JobLogs> logs;
        Task<> request;
        Task<> log_task;
    };

    TaskScheduler& scheduler() { return service_->client.scheduler; }

    template <typename Payload> void emit(const std::string& name, Payload payload) {
        events_.push_back({name, std::move(payload)});
    }

    /// Returns the job's entry, after cancelling its pending tasks.
    TrackedJob& reset_job(const JobRef& ref) {
        TrackedJob& job = jobs_[ref.name];
        job.request = {};
        job.log_task = {};
        job.rate_limited = job.finished = false;
        if (job.ref.id != ref.id) {
            job.snapshot.reset();
        }
        job.ref = ref;
        if (!ref.id.empty()) {
            deduplicator_.keep_only(ref);
        }
        return job;
    }

    void open_logs(TrackedJob& job, const Cursors& cursors) {
        job.logs.emplace(
            *service_, job.ref, cursors,
            [this, &job](LogBytes chunk) { emit(job.ref.name, std::move(chunk)); },
            detect_restarts_);
    }

    void start(Task<>& slot, const std::string& name, Task<> work) {
        slot = catch_errors(name, std::move(work));
        slot.start();
    }

    Task<> catch_errors(std::string name, Task<> work) {
        try {
            co_await work;
        } catch (const ApiError& error) {
            emit(name, error.fault());
        } catch (const std::exception&) {
            unexpected_error_ = std::current_exception();
        }
    }

    Task<> submit_task(TrackedJob& job, Json request) {
        deduplicator_.mark_unsubmitted(job.ref.name);
        try {
            schema_->finalize(job.ref.name, request); // `patch.exec` may have changed any field.
            time_limit_.apply_to(request);
            if (detect_restarts_) {
                schema_->add_start_marker(request);
            }
        } catch (const Error& error) {
            throw ApiError(Fault::Kind::rejected, error.what());
        }
        job.rate_limited = true;
        try {
            co_await service_->client.credentials.current();
            // Check access first, so that the user does not pay for a job with unreadable logs.
            if (job.ref.trial == 0 && !access_checked_) {
                co_await service_->check_access();
                access_checked_ = true;
            }
        } catch (const ApiError&) {
            job.rate_limited = false;
            throw;
        }
        co_await service_->create_limiter().acquire(RequestPriority::normal);
        job.rate_limited = false;
        const std::string id = co_await deduplicator_.create(job.ref, request);
        job.last_seen = Clock::now();
        emit(job.ref.name, Accepted{id});
    }

    Task<> find_task(TrackedJob& job) {
        const std::string id = co_await deduplicator_.find(job.ref);
        if (id.empty()) {
            emit(job.ref.name, NotFound{});
        } else {
            job.last_seen = Clock::now();
            emit(job.ref.name, Accepted{id});
        }
    }

    /// Emits the job's status, if it is known. Returns whether the job has ended.
    bool report_status(TrackedJob& job, const std::optional<JobSnapshot>& snapshot) {
        job.watched = true;
        job.snapshot = snapshot ? snapshot : job.snapshot;
        if (snapshot && !snapshot->stalled) {
            job.last_seen = Clock::now();
        }
        const auto silence = Clock::now() - job.last_seen;
        // The service is eventually consistent, so it may not find a new job yet.
        if (!snapshot && silence < service_->client.grace()) {
            return false;
        }
        JobStatus status;
        if (!snapshot) {
            status = lost_job_status(job.ref, "was deleted");
        } else if (silence > scheduler().real_duration(max_stall)) {
            status =
                lost_job_status(job.ref, "has not responded for " + format_duration(max_stall));
        } else {
            status = to_job_status(*spec_, job.ref, *snapshot, service_->client.now());
            time_limit_.adjust_failure(*snapshot, status);
        }
        job.ref.backend_state = status.backend_state;
        const bool has_ended = status.phase == Phase::ended;
        emit(job.ref.name, std::move(status));
        return has_ended;
    }

    [[nodiscard]] Duration poll_interval() const {
        const auto active_jobs = std::ranges::count_if(
            jobs_, [](const auto& entry) { return entry.second.request.is_running(); });
        return std::max(min_poll_interval, active_jobs * poll_interval_per_job);
    }

    /// A job's success is reported only after its complete log shows that it ran just once.
    static Task<> detect_restart(TrackedJob& job, JobSnapshot& snapshot) {
        if (job.logs && snapshot.phase == Phase::ended && !snapshot.failure) {
            job.log_task = {};
            co_await job.logs->read_until_stable(snapshot);
        }
        snapshot.interrupted = snapshot.interrupted || (job.logs && job.logs->restarted());
    }

    Task<> watch_task(TrackedJob& job) {
        for (RequestPriority priority = RequestPriority::normal;; priority = RequestPriority::low) {
            try {
                std::optional<JobSnapshot> snapshot =
                    co_await service_->get_snapshot(job.ref.id, priority);
                if (snapshot && detect_restarts_) {
                    co_await detect_restart(job, *snapshot);
                }
                emit("", Done{});
                if ((!snapshot || !snapshot->error_pending) && report_status(job, snapshot)) {
                    co_return;
                }
            } catch (const ApiError& error) {
                // Permissions that depend on tags take a while to apply to a new job.
                const bool too_soon = error.kind == Fault::Kind::forbidden && !job.watched &&
                                      Clock::now() - job.last_seen < service_->client.grace();
                // The fault belongs to no job, and the next response clears it.
                if (!too_soon) {
                    emit("", error.fault());
                }
            }
            co_await scheduler().sleep(poll_interval());
        }
    }

    Task<> follow_logs_task(TrackedJob& job) {
        const bool can_stop_job =
            spec_->stop_early.rule != StopEarly::Rule::none || spec_->objective.stop_after() > 0;
        for (;;) {
            co_await scheduler().sleep(can_stop_job ? active_log_interval : idle_log_interval);
            try {
                if (job.logs && job.snapshot && job.snapshot->phase == Phase::running) {
                    co_await job.logs->read_new(*job.snapshot);
                }
            } catch (const ApiError& error) {
                if (!error.is_transient()) {
                    throw;
                }
            }
        }
    }

    Task<> collect_task(TrackedJob& job) {
        if (!job.watched) {
            job.snapshot = co_await service_->get_snapshot(job.ref.id, RequestPriority::normal);
        }
        if (job.logs && job.snapshot && !job.watched) {
            co_await job.logs->read_after_grace(*job.snapshot);
        } else if (job.logs && job.snapshot && job.snapshot->phase == Phase::ended) {
            co_await job.logs->read_until_stable(*job.snapshot);
        } else if (job.logs && job.snapshot) {
            start(job.log_task, job.ref.name, delayed_cancel_task(job.ref.id));
            co_await job.logs->read_available(*job.snapshot);
        }
        job.finished = !job.watched;
        emit(job.ref.name, Collected{});
    }

    /// Cancels a job whose log is slow to read. The study would first read the log and store its
    /// decision, but the job costs money meanwhile, and its log is still readable afterwards.
    Task<> delayed_cancel_task(std::string id) {
        co_await scheduler().sleep(max_log_wait);
        try {
            co_await service_->cancel(id);
        } catch (const ApiError& error) {
            log_verbose(error.what()); // `cancel_task` will try again.
        }
    }

    void check_cancel_progress(const std::string& id, Clock::time_point since) {
        const std::string message = fmt::format("{} has not ended the job {}, which was cancelled",
                                                service_->client.service_name, id);
        if (Clock::now() - since > scheduler().real_duration(max_stall)) {
            throw ApiError(Fault::Kind::forbidden,
                           fmt::format("{} {} ago", message, format_duration(max_stall)));
        }
        if (Clock::now() - since > scheduler().real_duration(slow_cancel_threshold)) {
            log_warning(message + "; still trying");
        }
    }

    Task<> cancel_task(TrackedJob& job) {
        JobRef ref = job.ref;
        if (ref.id.empty()) {
            ref.id = co_await deduplicator_.find(ref);
            deduplicator_.keep_only(ref);
        }
        bool ended = ref.id.empty() || (job.snapshot && job.snapshot->phase == Phase::ended);
        const auto since = Clock::now();
        // A job that this process has never seen has probably ended, so round -1 only polls it.
        for (int round = job.snapshot ? 0 : -1; !ended; ++round) {
            if (round % polls_per_cancel == 0) {
                check_cancel_progress(ref.id, since);
                co_await service_->cancel(ref.id);
            }
            if (round >= 0) {
                co_await scheduler().sleep(round == 0 ? 1s : poll_interval());
            }
            const std::optional<JobSnapshot> snapshot =
                co_await service_->get_snapshot(ref.id, RequestPriority::normal);
            job.last_seen = snapshot ? Clock::now() : job.last_seen;
            ended = snapshot ? snapshot->phase == Phase::ended
                             : Clock::now() - job.last_seen >= service_->client.grace();
        }
        job.finished = true;
        emit(ref.name, Done{});
    }

    Task<> cancel_duplicates_task() {
        for (;;) {
            try {
                // Cancellation is best effort, so repeat until no duplicate is active.
                for (const auto since = Clock::now();;) {
                    const std::string active = co_await deduplicator_.cancel_duplicates();
                    if (active.empty()) {
                        break;
                    }
                    check_cancel_progress(active, since);
                    co_await scheduler().sleep(poll_interval());
                }
                emit(std::string(cancel_duplicates_job), Done{});
            } catch (const ApiError& error) {
                emit(std::string(cancel_duplicates_job), error.fault());
            }
            co_await scheduler().sleep(duplicate_check_interval);
        }
    }

    const Spec* spec_;
    std::unique_ptr<JobSchema> schema_;
    std::unique_ptr<Service> service_;
    SubmitDeduplicator deduplicator_;
    ServiceTimeLimit time_limit_;
    /// Whether the logs must show that a job ran only once.
    bool detect_restarts_;
    bool access_checked_ = false;
    std::vector<Event> events_;
    std::exception_ptr unexpected_error_;
    std::map<std::string, TrackedJob> jobs_;
    Task<> duplicates_task_;
};

} // namespace

std::unique_ptr<Backend> CloudPlatform::open_backend(const Spec& spec, const BaseJob& base,
                                                     const std::string& study_id,
                                                     const fs::path& /*jobs_folder*/) const {
    return std::make_unique<CloudBackend>(spec, settings_, base, study_id);
}

} // namespace ztune::cloud
