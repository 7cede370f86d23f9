#include "simulation/fake_cluster.hpp"

#include <fmt/core.h>

namespace ztune::simulation {
namespace {

using namespace std::chrono_literals;

bool has_sidecar(std::int64_t x) {
    return x % 5 == 0;
}

} // namespace

std::optional<FailureReason> FakeJob::expected_failure() const {
    constexpr std::array reasons{FailureReason::exit_code, FailureReason::timeout,
                                 FailureReason::cannot_start};
    const auto index = static_cast<std::size_t>(x % 13);
    if (index < reasons.size()) {
        return reasons.at(index);
    }
    return forced_to_fail ? std::optional(FailureReason::exit_code) : std::nullopt;
}

bool FakeJob::is_live(Time now) const {
    return exists() && !stopped && (!has_ended(now) || has_sidecar(x));
}

std::string FakeJob::full_log() const {
    // A value that is read too soon is -1.
    return fmt::format("{}\nvalue: -1\nworking\nvalue: {}\n", ref.id, x);
}

std::string FakeJob::log(Time now) const {
    const std::string text = full_log();
    if (has_ended(now)) {
        return is_log_lagging(now) ? text.substr(0, text.rfind("value")) : text;
    }
    const auto seconds = std::max(std::min(now, evicted.value_or(now)) - start, Duration()) / 1s;
    return text.substr(0, std::min(static_cast<std::size_t>(3 * seconds),
                                   prints_all ? text.size() : text.rfind("value")));
}

JobStatus FakeJob::status(Time now, const Strings& streams) const {
    JobStatus status;
    for (const std::string& name : streams) {
        status.streams.push_back({name, "node", false, false, name == streams[0], {}});
    }
    status.over_quota = now < over_quota_until;
    if (now >= start) {
        status.phase = JobStatus::Phase::running;
        status.started = start;
        status.run_time = std::min(now, end) - start;
        status.backend_state = ref.id;
    }
    if (evicted) {
        status.phase = JobStatus::Phase::ended;
        status.failure = {FailureReason::lost, "evicted"};
    } else if (has_ended(now)) {
        status.phase = JobStatus::Phase::ended;
        status.blocking_helpers = has_sidecar(x) ? Strings{"proxy"} : Strings{};
        if (expected_failure() == FailureReason::exit_code) {
            status.failure = {FailureReason::exit_code, "exit code 1"};
        }
    }
    return status;
}

FakeJob* FakeCluster::find(const std::string& name) {
    const auto found = std::ranges::find_if(
        jobs_, [&](const FakeJob& job) { return job.ref.name == name && job.exists(); });
    return found != jobs_.end() ? &*found : nullptr;
}

FakeJob* FakeCluster::find_log(const JobRef& ref) {
    if (!is_managed_service) {
        return find(ref.name);
    }
    const auto found =
        std::ranges::find(jobs_, ref.id, [](const FakeJob& job) { return job.ref.id; });
    return found != jobs_.end() ? &*found : nullptr;
}

void FakeCluster::advance(Duration time) {
    now_ += time;
    for (const DelayedCreate& late : std::vector(delayed_)) {
        if (late.arrival <= now_) {
            deliver_delayed(late.ref.name);
        }
    }
    for (FakeJob& job : jobs_) {
        if (job.exists() && !job.evicted && !job.has_ended(now_) && job.start <= now_ &&
            faults_->injects("eviction", 0.01)) {
            job.evicted = now_;
        }
        if (job.exists() && faults_->injects("deletion", 0.004)) {
            // Like ztune's own delete, it does not overtake an earlier create, which is refused.
            std::erase_if(delayed_,
                          [&](const DelayedCreate& late) { return late.ref.name == job.ref.name; });
            job.deleted = true;
        }
    }
    if (faults_->injects("outage", 0.002)) {
        outage_until_ = now_ + faults_->up_to(faults_->below(8) == 0 ? 15min : 1min);
    }
}

const FakeJob* FakeCluster::add(const JobRef& ref, std::int64_t x, Time when) {
    if (find(ref.name) != nullptr) {
        if (is_managed_service) {
            duplicates_.push_back(ref.name);
        }
        return nullptr;
    }
    before_creation(ref);
    FakeJob& job = jobs_.emplace_back();
    job.ref = {ref.name, fmt::format("id{}", jobs_.size()), ref.trial};
    job.x = x;
    job.forced_to_fail = fails_jobs;
    const auto failure = job.expected_failure();
    job.prints_all = endless_jobs_print_ && failure == FailureReason::timeout;
    if (faults_->injects("no room for pods", 0.1)) {
        job.over_quota_until = when += faults_->up_to(40s);
    }
    job.start = failure == FailureReason::cannot_start ? when + 1000h : when + faults_->up_to(6s);
    job.end =
        job.start + (failure == FailureReason::timeout ? Duration(1000h) : faults_->up_to(20s));
    if (is_managed_service && faults_->below(2) == 0) {
        job.log_lag = faults_->up_to(max_log_lag);
    }
    return &job;
}

void FakeCluster::deliver_delayed(const std::string& name) {
    for (const DelayedCreate& late : delayed_) {
        if (late.ref.name == name) {
            add(late.ref, late.x, std::min(late.arrival, now_));
        }
    }
    std::erase_if(delayed_, [&](const DelayedCreate& late) { return late.ref.name == name; });
}

const FakeJob* FakeCluster::create(const JobRef& ref, std::int64_t x) {
    deliver_delayed(ref.name);
    return add(ref, x, now_);
}

void FakeCluster::create_late(const JobRef& ref, std::int64_t x) {
    deliver_delayed(ref.name);
    delayed_.push_back({ref, x, now_ + faults_->up_to(1min)});
}

void FakeCluster::end_job(const JobRef& ref, bool remove) {
    deliver_delayed(ref.name);
    if (FakeJob* const job = find(ref.name)) {
        before_ending(*job);
        job->stopped = true;
        job->removed = remove;
    }
}

void FakeCluster::cancel_duplicates(const JobRef& ref) {
    const FakeJob* const job = find(ref.name);
    expect(job == nullptr || job->ref.id == ref.id || !job->is_live(now_),
           "the duplicate scan spares each run's job");
    std::erase(duplicates_, ref.name);
}

} // namespace ztune::simulation
