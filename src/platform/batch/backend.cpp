#include "io/log.hpp"
#include "platform/batch/job_poller.hpp"
#include "platform/batch/platform.hpp"
#include "util/unicode.hpp"

namespace ztune::batch {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t log_chunk_size = std::size_t{1} << 20U;
/// The limit for all jobs together. It bounds memory use and the time that other commands wait.
constexpr int max_log_reads = 8;
constexpr Duration cancel_interval = 10s;
/// A node that does not answer can keep a cancelled job listed for hours.
constexpr Duration cancel_timeout = 2min;
/// Clocks that differ by less than this are treated as equal.
constexpr Duration clock_skew_tolerance = 5s;

/// Only a submit can be rejected or exceed a quota. For other requests, such a fault is transient.
Fault as_non_submit_fault(Fault fault) {
    if (fault.kind == Fault::Kind::rejected || fault.kind == Fault::Kind::over_quota) {
        fault.kind = Fault::Kind::transient;
    }
    return fault;
}

/// Returns the first id with the same job number as the last id. The last id is the most reliable,
/// but it may come from the job's start record, which lacks the cluster.
std::string preferred_id(const Strings& ids) {
    return *std::ranges::find(ids, job_number(ids.back()), job_number);
}

/// Absence from the queue proves nothing by itself, and a second submit may have left a duplicate.
bool is_confirmed_gone(const JobObservation& observation) {
    return observation.is_finished() && (observation.entry || observation.records.end) &&
           !observation.records.resubmitted;
}

class BatchBackend : public Backend {
public:
    BatchBackend(const BatchSettings& settings, const BaseJob& base, const std::string& study_id,
                 std::optional<Duration> timeout)
        : shell_(&settings.shell()), scheduler_(&scheduler_of(settings.kind)),
          folders_(job_folders(settings, base)), base_options_(settings.kind, base.job),
          timeout_(timeout),
          poller_(*shell_, *scheduler_, folders_, base_options_, study_id,
                  [this](const Strings& jobs, const auto& fault) { on_poll(jobs, fault); }) {}
    ~BatchBackend() override { shell_->clear_callbacks(); }

    void submit(const JobRef& job, const Submission& submission) override {
        log_verbose(
            fmt::format("trial {}: {} {}", job.trial, scheduler_->submit_program(), job.name));
        begin_request(job.name, Request::Kind::submit_or_find);
        jobs_with_timeout_.insert(job.name);
        run_scheduler_script(
            job.name, folders_.submit_script(job, submission),
            [this, name = job.name](const ShellResult& reply) { on_submitted(name, reply); });
    }

    void find(const JobRef& job) override {
        begin_request(job.name, Request::Kind::submit_or_find);
        run_scheduler_script(job.name, folders_.find_script(job.name, base_options_),
                             [this, name = job.name](const ShellResult& reply) {
                                 const Strings ids = scheduler_->parse_ids(reply.output);
                                 if (reply.fault || reply.exit_code != 0) {
                                     finish({name, to_fault(reply)});
                                 } else {
                                     finish(ids.empty() ? Event{name, NotFound{}}
                                                        : Event{name, Accepted{preferred_id(ids)}});
                                 }
                             });
    }

    void watch(const JobRef& job, const Cursors& cursors) override {
        begin_request(job.name, Request::Kind::watch).offset = cursor_offset(cursors);
        poller_.add(job.name, {job.id});
        // The spec may have had another timeout when an earlier process submitted the job.
        if (jobs_with_timeout_.insert(job.name).second) {
            shell_->run_async(folders_.set_timeout_script(job.name, timeout_), {});
        }
    }

    void refresh(const JobRef& /*job*/) override {} // Each poll reports a status.

    void collect(const JobRef& job, const Cursors& cursors) override {
        Request& request = begin_request(job.name, Request::Kind::collect);
        request.offset = cursor_offset(cursors);
        request.has_unread_log = true;
    }

    void cancel(const JobRef& job) override { stop(job, Request::Kind::cancel); }
    void remove(const JobRef& job) override { stop(job, Request::Kind::remove); }

    std::vector<Event> wait(Duration longest) override {
        read_logs();
        const Duration until_poll = poller_.poll_if_due();
        shell_->poll(events_.empty() ? std::min(longest, until_poll) : Duration::zero());
        return std::exchange(events_, {});
    }

private:
    struct Request {
        enum class Kind : std::uint8_t { submit_or_find, watch, collect, cancel, remove };

        Kind kind = Kind::submit_or_find;
        /// Distinguishes this request from the job's earlier ones, whose replies are ignored.
        std::uint64_t id = 0;
        /// A shell command for this request is running.
        bool busy = false;
        std::uint64_t offset = 0;
        bool has_unread_log = false;
        Clock::time_point started_at = Clock::now();
        Clock::time_point cancelled_at;
    };

    Request& begin_request(const std::string& name, Request::Kind kind) {
        Request& request = requests_[name] = {};
        request.kind = kind;
        request.id = ++last_request_id_;
        return request;
    }

    /// Runs a script that calls the scheduler.
    void run_scheduler_script(const std::string& name, const std::string& script,
                              LoginShell::Callback callback) {
        run_script(name, script, std::move(callback), scheduler_->setup_script());
    }

    void run_script(const std::string& name, const std::string& script,
                    LoginShell::Callback callback, const std::string& setup = "") {
        Request& request = requests_.at(name);
        request.busy = true;
        const bool reads_log = request.has_unread_log;
        active_reads_ += reads_log ? 1 : 0;
        shell_->run_async(
            script,
            [this, name, reads_log, request_id = request.id,
             callback = std::move(callback)](ShellResult reply) {
                active_reads_ -= reads_log ? 1 : 0;
                if (const auto found = requests_.find(name);
                    found != requests_.end() && found->second.id == request_id) {
                    found->second.busy = false;
                    callback(std::move(reply));
                }
            },
            setup);
    }

    void finish(Event event) {
        requests_.erase(event.job);
        events_.push_back(std::move(event));
    }

    [[nodiscard]] Fault to_fault(const ShellResult& reply) const {
        return as_non_submit_fault(scheduler_->to_fault(reply));
    }

    void on_submitted(const std::string& name, const ShellResult& reply) {
        const Strings ids = scheduler_->parse_ids(reply.output);
        if (!reply.fault && reply.exit_code == 0) {
            const Fault no_id{Fault::Kind::transient,
                              fmt::format("{} printed no job id: {}", scheduler_->submit_program(),
                                          excerpt(reply.output))};
            finish(ids.empty() ? Event{name, no_id} : Event{name, Accepted{ids.back()}});
            return;
        }
        Fault fault = scheduler_->to_fault(reply);
        if (contains(reply.output, JobFolders::cannot_write_message)) {
            fault.kind = Fault::Kind::forbidden;
        } else if (contains(reply.output, JobFolders::busy_message)) {
            fault.kind = Fault::Kind::transient;
        }
        if (fault.is_transient()) {
            finish({name, fault});
            return;
        }
        run_script(name, folders_.undo_submit_script(name),
                   [this, name, fault](const ShellResult& /*reply*/) { finish({name, fault}); });
    }

    void on_poll(const Strings& names, const std::optional<Fault>& fault) {
        if (fault) {
            events_.push_back({"", as_non_submit_fault(*fault)});
            return;
        }
        events_.push_back({"", Done{}});
        for (const std::string& name : names) {
            const auto found = requests_.find(name);
            const JobPoller::PolledJob* const job = poller_.find(name);
            if (found == requests_.end() || job == nullptr) {
                continue;
            }
            Request& request = found->second;
            if (request.kind == Request::Kind::watch) {
                request.has_unread_log =
                    request.has_unread_log || job->observation.records.log_size > request.offset;
                events_.push_back({name, local_time_status(job->observation)});
            } else if (request.kind >= Request::Kind::cancel && !request.busy) {
                continue_stopping(name, request, *job);
            }
        }
    }

    /// Returns the job's status with its times by this machine's clock, like a run's other times.
    [[nodiscard]] JobStatus local_time_status(const JobObservation& observation) const {
        JobStatus status = derive_status(*scheduler_, observation);
        const Duration skew = current_time() - observation.records.now;
        for (std::optional<Time>* const time : {&status.started, &status.finished}) {
            if (*time && std::chrono::abs(skew) > clock_skew_tolerance) {
                *time = time->value() + skew;
            }
        }
        return status;
    }

    /// Reads logs round-robin, so that one job with a lot of output cannot delay the others.
    void read_logs() {
        auto entry = requests_.upper_bound(last_read_job_);
        for (std::size_t i = 0; i < requests_.size() && active_reads_ < max_log_reads;
             ++i, ++entry) {
            entry = entry == requests_.end() ? requests_.begin() : entry;
            if (const Request& request = entry->second; request.has_unread_log && !request.busy) {
                last_read_job_ = entry->first;
                run_script(last_read_job_,
                           folders_.read_log_script(last_read_job_, request.offset, log_chunk_size),
                           [this, name = last_read_job_](ShellResult reply) {
                               on_log(name, std::move(reply));
                           });
            }
        }
    }

    void on_log(const std::string& name, ShellResult reply) {
        Request& request = requests_.at(name);
        const bool is_collecting = request.kind == Request::Kind::collect;
        request.has_unread_log = reply.output.size() == log_chunk_size;
        if (reply.fault && is_collecting) {
            finish({name, *reply.fault});
            return;
        }
        request.offset += reply.output.size();
        if (!reply.output.empty()) {
            events_.push_back(
                {name, LogBytes{"", std::move(reply.output), std::to_string(request.offset)}});
        }
        if (!is_collecting || request.has_unread_log) {
            return;
        }
        const JobPoller::PolledJob* const job = poller_.find(name);
        if (job != nullptr && request.offset < job->observation.records.log_size) {
            finish({name, Fault{Fault::Kind::transient,
                                fmt::format("cannot read all of {}/log", folders_.path(name))}});
        } else {
            finish({name, Collected{reply.exit_code == 0 ? Strings{} : Strings{""}, {}}});
        }
    }

    void stop(const JobRef& job, Request::Kind kind) {
        Request& request = begin_request(job.name, kind);
        const JobPoller::PolledJob* const known = poller_.find(job.name);
        if (known != nullptr && is_confirmed_gone(known->observation)) {
            clean_up(job.name, request);
        } else {
            send_cancel(job.name, request, poller_.add(job.name, {job.id}));
        }
    }

    void send_cancel(const std::string& name, Request& request, const JobPoller::PolledJob& job) {
        // Schedulers reuse ids, so only an id listed under this job's name is safe to cancel.
        Strings ids;
        for (const QueueEntry& entry : job.entries) {
            ids.insert(ids.end(), entry.phase == QueueEntry::Phase::finished ? 0 : 1, entry.id);
        }
        if (ids.empty() && job.observation.is_finished() &&
            job.observation.records.has_recent_heartbeat()) {
            // The scheduler does not know the job. A zero timeout makes its supervisor end it.
            shell_->run_async(folders_.set_timeout_script(name, Duration::zero()), {});
        }
        request.cancelled_at = Clock::now();
        run_scheduler_script(
            name,
            folders_.cancel_script(name, base_options_, ids, {job.ids.begin(), job.ids.end()}),
            [this, name](const ShellResult& reply) {
                if (reply.fault || reply.exit_code != 0) {
                    finish({name, to_fault(reply)});
                } else {
                    poller_.add(name, scheduler_->parse_ids(reply.output));
                    poller_.invalidate(name);
                }
            });
    }

    void continue_stopping(const std::string& name, Request& request,
                           const JobPoller::PolledJob& job) {
        const auto now = Clock::now();
        const bool is_ending = std::ranges::all_of(job.entries, [](const QueueEntry& entry) {
            return entry.phase >= QueueEntry::Phase::completing;
        });
        // A job that the scheduler has listed before cannot still be running without being listed.
        const bool left_queue = job.was_listed && job.entries.empty();
        if (job.observation.queried &&
            (left_queue || is_gone(job.entries, job.observation.records))) {
            clean_up(name, request);
        } else if (job.observation.queried && is_ending &&
                   now - request.started_at > cancel_timeout) {
            log_warning(fmt::format("the job {} was cancelled, but {}", name,
                                    job.entries.empty()
                                        ? "it still runs, and this scheduler does not know it"
                                        : "it has not left the queue; its node may not answer"));
            poller_.remove(name);
            finish({name, Done{.job_remains = true}});
        } else if (now - request.cancelled_at > cancel_interval) {
            send_cancel(name, request, job);
        }
    }

    void clean_up(const std::string& name, const Request& request) {
        poller_.remove(name);
        jobs_with_timeout_.erase(name);
        if (request.kind == Request::Kind::cancel) {
            finish({name, Done{}});
            return;
        }
        run_script(name, folders_.remove_script(name), [this, name](const ShellResult& reply) {
            finish(reply.fault ? Event{name, *reply.fault} : Event{name, Done{}});
        });
    }

    LoginShell* shell_;
    const Scheduler* scheduler_;
    JobFolders folders_;
    /// The scheduler options of the base job.
    JobOptions base_options_;
    std::optional<Duration> timeout_;
    /// The jobs whose folders already hold `timeout_`.
    std::set<std::string> jobs_with_timeout_;
    JobPoller poller_;
    std::map<std::string, Request> requests_;
    std::uint64_t last_request_id_ = 0;
    int active_reads_ = 0;
    std::string last_read_job_;
    std::vector<Event> events_;
};

} // namespace

std::unique_ptr<Backend> BatchPlatform::open_backend(const Spec& spec, const BaseJob& base,
                                                     const std::string& study_id,
                                                     const fs::path& /*jobs_folder*/) const {
    return std::make_unique<BatchBackend>(settings_, base, study_id, spec.timeout);
}

} // namespace ztune::batch
