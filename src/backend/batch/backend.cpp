#include "backend/batch/backend.hpp"

#include "backend/batch/base_job.hpp"
#include "backend/batch/watch.hpp"
#include "util/log.hpp"
#include "util/numbers.hpp"
#include "util/unicode.hpp"

namespace ztune::batch {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t piece_size = std::size_t{1} << 20U;
/// Of all jobs together, which bounds the memory and the wait of other commands.
constexpr int most_reads = 8;
constexpr Duration between_cancels = 10s;
/// A node that does not answer can keep a cancelled job listed for hours.
constexpr Duration longest_finish = 2min;
/// Clocks that differ by less are taken for the same.
constexpr Duration clock_slack = 5s;

/// Only a submit can be refused for what it is, or for lack of room.
Fault for_no_submit(Fault fault) {
    if (fault.kind == Fault::Kind::rejected || fault.kind == Fault::Kind::over_quota) {
        fault.kind = Fault::Kind::passing;
    }
    return fault;
}

/// The last id, as it was first given: the job's own record lacks its cluster.
std::string surest(const Strings& ids) {
    return *std::ranges::find(ids, job_number(ids.back()), job_number);
}

/// Mere absence from a listing is no proof, and a second submit may have left a twin.
bool is_surely_gone(const Evidence& evidence) {
    return evidence.is_over() && (evidence.listed || evidence.records.end) &&
           !evidence.records.resent;
}

class BatchBackend : public Backend {
public:
    BatchBackend(const BatchSettings& settings, const BaseJob& base, const std::string& study_id,
                 std::optional<Duration> timeout)
        : shell_(&LoginShell::on(settings.ssh)), scheduler_(&scheduler_of(settings.kind)),
          folders_(folders_of(settings, base)), asked_(settings.kind, base.job), timeout_(timeout),
          watch_(*shell_, *scheduler_, folders_, asked_, study_id,
                 [this](const Strings& jobs, const auto& fault) { on_look(jobs, fault); }) {}
    BatchBackend(const BatchBackend&) = delete;
    BatchBackend& operator=(const BatchBackend&) = delete;
    BatchBackend(BatchBackend&&) = delete;
    BatchBackend& operator=(BatchBackend&&) = delete;
    ~BatchBackend() override { shell_->forget_takers(); }

    void submit(const JobRef& job, const Submission& submission) override {
        log_detail(fmt::format("trial {}: {} {}", job.trial, scheduler_->submitter(), job.name));
        ask(job.name, Request::Kind::identify);
        has_timeout_.insert(job.name);
        call(job.name, folders_.submit(job, submission),
             [this, name = job.name](const Reply& reply) { on_submitted(name, reply); });
    }

    void find(const JobRef& job) override {
        ask(job.name, Request::Kind::identify);
        call(job.name, folders_.find(job.name, asked_),
             [this, name = job.name](const Reply& reply) {
                 const Strings ids = scheduler_->read_ids(reply.output);
                 if (reply.fault || reply.code != 0) {
                     finish({name, fault_of(reply)});
                 } else {
                     finish(ids.empty() ? Event{name, Absent{}}
                                        : Event{name, Accepted{surest(ids)}});
                 }
             });
    }

    void watch(const JobRef& job, const Cursors& cursors) override {
        ask(job.name, Request::Kind::watch).offset = offset_in(cursors);
        watch_.add(job.name, {job.id});
        // The spec may have had another timeout when an earlier process submitted the job.
        if (has_timeout_.insert(job.name).second) {
            shell_->run(folders_.set_timeout(job.name, timeout_), {});
        }
    }

    void refresh(const JobRef& /*job*/) override {} // every look gives a status

    void collect(const JobRef& job, const Cursors& cursors) override {
        Request& request = ask(job.name, Request::Kind::collect);
        request.offset = offset_in(cursors);
        request.unread = true;
    }

    void cancel(const JobRef& job) override { stop(job, Request::Kind::cancel); }
    void remove(const JobRef& job) override { stop(job, Request::Kind::remove); }

    std::vector<Event> wait(Duration longest) override {
        read_logs();
        const Duration until_look = watch_.advance();
        shell_->poll(events_.empty() ? std::min(longest, until_look) : Duration::zero());
        return std::exchange(events_, {});
    }

private:
    struct Request {
        enum class Kind : std::uint8_t { identify, watch, collect, cancel, remove };

        Kind kind = Kind::identify;
        /// Tells it from the job's earlier requests, whose replies no longer count.
        std::uint64_t number = 0;
        /// One of its commands is under way.
        bool busy = false;
        std::uint64_t offset = 0;
        bool unread = false;
        Clock::time_point since = Clock::now();
        Clock::time_point cancelled_at;
    };

    static std::uint64_t offset_in(const Cursors& cursors) {
        return static_cast<std::uint64_t>(
            cursors.empty() ? 0 : parse_integer(cursors.begin()->second).value_or(0));
    }

    Request& ask(const std::string& name, Request::Kind kind) {
        Request& request = requests_[name] = {};
        request.kind = kind;
        request.number = ++requests_made_;
        return request;
    }

    /// Runs a script that calls the scheduler.
    void call(const std::string& name, const std::string& script, LoginShell::Taker taker) {
        run(name, script, std::move(taker), scheduler_->setup());
    }

    void run(const std::string& name, const std::string& script, LoginShell::Taker taker,
             const std::string& setup = "") {
        Request& request = requests_.at(name);
        request.busy = true;
        const bool reads = request.unread;
        reads_ += reads ? 1 : 0;
        shell_->run(
            script,
            [this, name, reads, number = request.number, taker = std::move(taker)](Reply reply) {
                reads_ -= reads ? 1 : 0;
                if (const auto found = requests_.find(name);
                    found != requests_.end() && found->second.number == number) {
                    found->second.busy = false;
                    taker(std::move(reply));
                }
            },
            setup);
    }

    void finish(Event event) {
        requests_.erase(event.job);
        events_.push_back(std::move(event));
    }

    [[nodiscard]] Fault fault_of(const Reply& reply) const {
        return for_no_submit(scheduler_->fault_of(reply));
    }

    void on_submitted(const std::string& name, const Reply& reply) {
        const Strings ids = scheduler_->read_ids(reply.output);
        if (!reply.fault && reply.code == 0) {
            const Fault unsure{Fault::Kind::passing,
                               fmt::format("{} printed no job id: {}", scheduler_->submitter(),
                                           excerpt(reply.output))};
            finish(ids.empty() ? Event{name, unsure} : Event{name, Accepted{ids.back()}});
            return;
        }
        Fault fault = scheduler_->fault_of(reply);
        if (contains(reply.output, JobFolders::cannot_write)) {
            fault.kind = Fault::Kind::forbidden;
        } else if (contains(reply.output, JobFolders::busy)) {
            fault.kind = Fault::Kind::passing;
        }
        if (fault.passes()) {
            finish({name, fault});
            return;
        }
        run(name, folders_.take_back(name),
            [this, name, fault](const Reply& /*reply*/) { finish({name, fault}); });
    }

    void on_look(const Strings& names, const std::optional<Fault>& fault) {
        if (fault) {
            events_.push_back({"", for_no_submit(*fault)});
            return;
        }
        events_.push_back({"", Done{}});
        for (const std::string& name : names) {
            const auto found = requests_.find(name);
            const Watch::Job* const job = watch_.find(name);
            if (found == requests_.end() || job == nullptr) {
                continue;
            }
            Request& request = found->second;
            if (request.kind == Request::Kind::watch) {
                request.unread = request.unread || job->evidence.records.log_size > request.offset;
                events_.push_back({name, status_of(job->evidence)});
            } else if (request.kind >= Request::Kind::cancel && !request.busy) {
                go_on_stopping(name, request, *job);
            }
        }
    }

    /// With its times by this machine's clock, as the run's others are.
    [[nodiscard]] JobStatus status_of(const Evidence& evidence) const {
        JobStatus status = judge(*scheduler_, evidence);
        const Duration skew = current_time() - evidence.records.now;
        for (std::optional<Time>* const time : {&status.started, &status.finished}) {
            if (*time && std::chrono::abs(skew) > clock_slack) {
                *time = time->value() + skew;
            }
        }
        return status;
    }

    /// The jobs take turns, so that a flood from one does not keep the others' logs back.
    void read_logs() {
        auto entry = requests_.upper_bound(last_read_);
        for (std::size_t i = 0; i < requests_.size() && reads_ < most_reads; ++i, ++entry) {
            entry = entry == requests_.end() ? requests_.begin() : entry;
            if (const Request& request = entry->second; request.unread && !request.busy) {
                last_read_ = entry->first;
                run(last_read_, folders_.read_log(last_read_, request.offset, piece_size),
                    [this, name = last_read_](Reply reply) { on_log(name, std::move(reply)); });
            }
        }
    }

    void on_log(const std::string& name, Reply reply) {
        Request& request = requests_.at(name);
        const bool collects = request.kind == Request::Kind::collect;
        request.unread = reply.output.size() == piece_size;
        if (reply.fault && collects) {
            finish({name, *reply.fault});
            return;
        }
        request.offset += reply.output.size();
        if (!reply.output.empty()) {
            events_.push_back(
                {name, LogBytes{"", std::move(reply.output), std::to_string(request.offset)}});
        }
        if (!collects || request.unread) {
            return;
        }
        const Watch::Job* const job = watch_.find(name);
        const Records records = job != nullptr ? job->evidence.records : Records{};
        if (request.offset < records.log_size && job != nullptr) {
            finish({name, Fault{Fault::Kind::passing,
                                fmt::format("cannot read all of {}/log", folders_.path(name))}});
        } else {
            finish({name, Collected{reply.code == 0 ? Strings{} : Strings{""}, {}}});
        }
    }

    void stop(const JobRef& job, Request::Kind kind) {
        Request& request = ask(job.name, kind);
        const Watch::Job* const known = watch_.find(job.name);
        if (known != nullptr && is_surely_gone(known->evidence)) {
            tidy(job.name, request);
        } else {
            send_cancel(job.name, request, watch_.add(job.name, {job.id}));
        }
    }

    void send_cancel(const std::string& name, Request& request, const Watch::Job& job) {
        // Only an id that the scheduler lists as this job's is safe, since ids are used again.
        Strings ids;
        for (const Listed& one : job.namesakes) {
            ids.insert(ids.end(), one.phase == Listed::Phase::over ? 0 : 1, one.id);
        }
        if (ids.empty() && job.evidence.is_over() && job.evidence.records.shows_life()) {
            // The scheduler does not know it, so its own supervisor must end it.
            shell_->run(folders_.set_timeout(name, Duration::zero()), {});
        }
        request.cancelled_at = Clock::now();
        call(name, folders_.cancel(name, asked_, ids, {job.ids.begin(), job.ids.end()}),
             [this, name](const Reply& reply) {
                 if (reply.fault || reply.code != 0) {
                     finish({name, fault_of(reply)});
                 } else {
                     watch_.add(name, scheduler_->read_ids(reply.output));
                     watch_.ask_again(name);
                 }
             });
    }

    void go_on_stopping(const std::string& name, Request& request, const Watch::Job& job) {
        const auto now = Clock::now();
        const bool is_ending = std::ranges::all_of(
            job.namesakes, [](const Listed& one) { return one.phase >= Listed::Phase::finishing; });
        // Only a job that the scheduler has never listed may be out of its sight.
        const bool is_known = job.was_listed && job.namesakes.empty();
        if (job.evidence.asked && (is_known || is_gone(job.namesakes, job.evidence.records))) {
            tidy(name, request);
        } else if (job.evidence.asked && is_ending && now - request.since > longest_finish) {
            log_warning(fmt::format("the job {} was cancelled, but {}", name,
                                    job.namesakes.empty()
                                        ? "it still runs, and this scheduler does not know it"
                                        : "it has not left the queue; its node may not answer"));
            watch_.drop(name);
            finish({name, Done{.job_is_left = true}});
        } else if (now - request.cancelled_at > between_cancels) {
            send_cancel(name, request, job);
        }
    }

    void tidy(const std::string& name, const Request& request) {
        watch_.drop(name);
        has_timeout_.erase(name);
        if (request.kind == Request::Kind::cancel) {
            finish({name, Done{}});
            return;
        }
        run(name, folders_.erase(name), [this, name](const Reply& reply) {
            finish(reply.fault ? Event{name, *reply.fault} : Event{name, Done{}});
        });
    }

    LoginShell* shell_;
    const Scheduler* scheduler_;
    JobFolders folders_;
    /// By the base job.
    Asked asked_;
    std::optional<Duration> timeout_;
    /// The jobs whose folders have that timeout.
    std::set<std::string> has_timeout_;
    Watch watch_;
    std::map<std::string, Request> requests_;
    std::uint64_t requests_made_ = 0;
    int reads_ = 0;
    std::string last_read_;
    std::vector<Event> events_;
};

} // namespace

std::unique_ptr<Backend> open_backend(const BatchSettings& settings, const BaseJob& base,
                                      const std::string& study_id,
                                      std::optional<Duration> timeout) {
    return std::make_unique<BatchBackend>(settings, base, study_id, timeout);
}

} // namespace ztune::batch
