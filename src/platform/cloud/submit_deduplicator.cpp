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
    } catch (const ApiError& refusal) {
        if (refusal.is_transient()) {
            visible_by_[job.name] = Clock::now() + service_->client.grace();
        }
        throw;
    }
    // Until the first job has room, a quota of zero is a mistake that ends the study.
    if (job.trial == 0 && service_->checks_quota_late()) {
        const JobSnapshot seen = co_await await_start(id);
        if (seen.no_capacity) {
            throw ApiError(seen.exceeds_quota ? Fault::Kind::rejected : Fault::Kind::over_quota,
                           seen.failure.value_or(Failure{}).message);
        }
    }
    co_return id;
}

Task<JobSnapshot> SubmitDeduplicator::await_start(const std::string& id) {
    ApiClient& client = service_->client;
    try {
        const auto end = Clock::now() + client.grace();
        for (bool awaits_reason = false; awaits_reason || Clock::now() < end;) {
            co_await client.loop.sleep(std::chrono::seconds(2));
            const std::optional<JobSnapshot> seen =
                co_await service_->get_snapshot(id, RequestPriority::normal);
            awaits_reason = seen && seen->error_pending;
            if (seen && seen->phase != Phase::queued && !awaits_reason) {
                co_return *seen;
            }
        }
    } catch (const ApiError&) {
        co_return JobSnapshot(); // the job exists, which the study must learn
    }
    co_return JobSnapshot();
}

Task<std::string> SubmitDeduplicator::find(const JobRef& job) {
    ApiClient& client = service_->client;
    kept_jobs_.erase(job.name);
    if (never_submitted_.contains(job.name)) {
        co_return "";
    }
    const Clock::time_point sure =
        visible_by_.try_emplace(job.name, start_time_ + client.grace()).first->second;
    for (;;) {
        const Clock::time_point asked = Clock::now();
        const std::string id = co_await service_->find(job.name);
        if (!id.empty() || asked >= sure || !service_->allows_duplicate_names()) {
            co_return id;
        }
        co_await client.loop.sleep_until(std::min(sure, Clock::now() + (client.grace() / 3)));
    }
}

Task<std::string> SubmitDeduplicator::cancel_duplicates() {
    std::string active;
    const std::vector<ListedJob> jobs = co_await service_->list_study_jobs();
    for (const ListedJob& job : jobs) {
        const auto own = kept_jobs_.find(job.name);
        if (own == kept_jobs_.end() || own->second.id == job.id || job.cancelled) {
            continue;
        }
        const int trial = own->second.trial;
        if (!reported_.contains(job.id)) {
            // The list may be older than the quota's refusal of it.
            const std::optional<JobSnapshot> seen =
                co_await service_->get_snapshot(job.id, RequestPriority::high);
            if (!seen || seen->no_capacity || seen->error_pending) {
                continue;
            }
            reported_.insert(job.id);
            log_warning(fmt::format(
                "trial {} has a surplus job, {}, from a request that {} showed only after the "
                "grace of {}; {}",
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
