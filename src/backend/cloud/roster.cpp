#include "backend/cloud/roster.hpp"

#include "util/log.hpp"

namespace ztune::cloud {

void Roster::clear(const std::string& name) {
    if (listed_by_.insert_or_assign(name, Clock::time_point()).second) {
        unused_.insert(name);
    }
}

Task<std::string> Roster::create(const JobRef& job, const Json& request) {
    unused_.erase(job.name);
    settled_.erase(job.name);
    std::string id;
    try {
        id = co_await service_->create(job, request);
    } catch (const Refusal& refusal) {
        if (refusal.passes()) {
            listed_by_[job.name] = Clock::now() + service_->client.grace();
        }
        throw;
    }
    // Until the first job has room, a quota of zero is a mistake that ends the study.
    if (job.trial == 0 && service_->refuses_late()) {
        const Sighting seen = co_await await_start(id);
        if (seen.crowded_out) {
            throw Refusal(seen.too_large ? Fault::Kind::rejected : Fault::Kind::over_quota,
                          seen.failure.value_or(Failure{}).message);
        }
    }
    co_return id;
}

Task<Sighting> Roster::await_start(const std::string& id) {
    Client& client = service_->client;
    try {
        const auto end = Clock::now() + client.grace();
        for (bool awaits_reason = false; awaits_reason || Clock::now() < end;) {
            co_await client.reactor.sleep(std::chrono::seconds(2));
            const std::optional<Sighting> seen = co_await service_->look(id, Urgency::usual);
            awaits_reason = seen && seen->awaits_reason;
            if (seen && seen->phase != Sighting::Phase::queued && !awaits_reason) {
                co_return *seen;
            }
        }
    } catch (const Refusal&) {
        co_return Sighting(); // the job exists, which the study must learn
    }
    co_return Sighting();
}

Task<std::string> Roster::find(const JobRef& job) {
    Client& client = service_->client;
    settled_.erase(job.name);
    if (unused_.contains(job.name)) {
        co_return "";
    }
    const Clock::time_point sure =
        listed_by_.try_emplace(job.name, begun_ + client.grace()).first->second;
    for (;;) {
        const Clock::time_point asked = Clock::now();
        const std::string id = co_await service_->find(job.name);
        if (!id.empty() || asked >= sure || !service_->takes_a_name_twice()) {
            co_return id;
        }
        co_await client.reactor.sleep_until(std::min(sure, Clock::now() + (client.grace() / 3)));
    }
}

Task<std::string> Roster::sweep() {
    std::string active;
    const std::vector<Listed> jobs = co_await service_->list();
    for (const Listed& job : jobs) {
        const auto own = settled_.find(job.name);
        if (own == settled_.end() || own->second.id == job.id || job.cancelled) {
            continue;
        }
        const int trial = own->second.trial;
        if (!reported_.contains(job.id)) {
            // The list may be older than the quota's refusal of it.
            const std::optional<Sighting> seen = co_await service_->look(job.id, Urgency::paying);
            if (!seen || seen->crowded_out || seen->awaits_reason) {
                continue;
            }
            reported_.insert(job.id);
            log_warning(fmt::format(
                "trial {} has a surplus job, {}, from a request that {} showed only after the "
                "grace of {}; {}",
                trial, job.id, service_->client.title, format_duration(service_->client.site.grace),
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
