#include "platform/cloud/submit_deduplicator.hpp"

#include "io/log.hpp"

namespace ztune::cloud {

void SubmitDeduplicator::mark_unsubmitted(const std::string& name) {
    if (visible_by_.insert_or_assign(name, Clock::time_point()).second) {
        never_submitted_.insert(name);
    }
}

Task<std::string> SubmitDeduplicator::create(const JobRef& job, const Json& request) {
    never_submitted_.erase(job.name);
    kept_jobs_.erase(job.name);
    std::string id;
    try {
        id = co_await service_->create(job, request);
    } catch (const ApiError& error) {
        if (error.is_transient()) {
            visible_by_[job.name] = Clock::now() + service_->client.grace();
        }
        throw;
    }
    // The first job waits for the quota check, because a quota of zero must end the study.
    if (job.trial == 0 && service_->checks_quota_late()) {
        const JobSnapshot snapshot = co_await await_start(id);
        if (snapshot.no_capacity) {
            throw ApiError(snapshot.exceeds_quota ? Fault::Kind::rejected : Fault::Kind::over_quota,
                           snapshot.failure.value_or(Failure{}).message);
        }
    }
    co_return id;
}

Task<JobSnapshot> SubmitDeduplicator::await_start(const std::string& id) {
    ApiClient& client = service_->client;
    try {
        const auto end = Clock::now() + client.grace();
        for (bool awaits_reason = false; awaits_reason || Clock::now() < end;) {
            co_await client.scheduler.sleep(std::chrono::seconds(2));
            const std::optional<JobSnapshot> snapshot =
                co_await service_->get_snapshot(id, RequestPriority::normal);
            awaits_reason = snapshot && snapshot->error_pending;
            if (snapshot && snapshot->phase != Phase::queued && !awaits_reason) {
                co_return *snapshot;
            }
        }
    } catch (const ApiError&) {
        co_return JobSnapshot(); // The job exists, so the study must still get its id.
    }
    co_return JobSnapshot();
}

Task<std::string> SubmitDeduplicator::find(const JobRef& job) {
    ApiClient& client = service_->client;
    kept_jobs_.erase(job.name);
    if (never_submitted_.contains(job.name)) {
        co_return "";
    }
    const Clock::time_point visible_by =
        visible_by_.try_emplace(job.name, start_time_ + client.grace()).first->second;
    for (;;) {
        const Clock::time_point request_time = Clock::now();
        const std::string id = co_await service_->find(job.name);
        if (!id.empty() || request_time >= visible_by || !service_->allows_duplicate_names()) {
            co_return id;
        }
        co_await client.scheduler.sleep_until(
            std::min(visible_by, Clock::now() + (client.grace() / 3)));
    }
}

Task<std::string> SubmitDeduplicator::cancel_duplicates() {
    std::string active;
    const std::vector<ListedJob> jobs = co_await service_->list_study_jobs();
    for (const ListedJob& job : jobs) {
        const auto kept = kept_jobs_.find(job.name);
        if (kept == kept_jobs_.end() || kept->second.id == job.id || job.cancelled) {
            continue;
        }
        const int trial = kept->second.trial;
        if (!reported_.contains(job.id)) {
            // The quota check may have failed the job since the list was read.
            const std::optional<JobSnapshot> snapshot =
                co_await service_->get_snapshot(job.id, RequestPriority::high);
            if (!snapshot || snapshot->no_capacity || snapshot->error_pending) {
                continue;
            }
            reported_.insert(job.id);
            log_warning(fmt::format(
                "trial {} has a duplicate job, {}, from a request that {} showed only after the "
                "grace period of {}; {}",
                trial, job.id, service_->client.service_name,
                format_duration(service_->client.config.grace),
                job.active ? "it is cancelled" : "it has already ended, and is not counted"));
        }
        if (job.active) {
            co_await service_->cancel(job.id);
            active = job.id;
        }
    }
    co_return active;
}

} // namespace ztune::cloud
