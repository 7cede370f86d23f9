#include "simulation/cluster.hpp"

#include <fmt/core.h>

namespace ztune::simulation {
namespace {

using namespace std::chrono_literals;

bool has_sidecar(std::int64_t x) {
    return x % 5 == 0;
}

} // namespace

std::optional<Reason> Job::fate() const {
    constexpr std::array reasons{Reason::exit_code, Reason::timeout, Reason::cannot_start};
    const auto index = static_cast<std::size_t>(x % 13);
    if (index < reasons.size()) {
        return reasons.at(index);
    }
    return spoiled ? std::optional(Reason::exit_code) : std::nullopt;
}

bool Job::is_live(Time now) const {
    return exists() && !stopped && (!has_ended(now) || has_sidecar(x));
}

std::string Job::whole_log() const {
    // The early reading is what a value taken too soon would be.
    return fmt::format("{}\nvalue: -1\nworking\nvalue: {}\n", ref.id, x);
}

std::string Job::log(Time now) const {
    std::string text = whole_log();
    if (has_ended(now)) {
        return text;
    }
    const auto seconds = std::max(std::min(now, evicted.value_or(now)) - start, Duration()) / 1s;
    return text.substr(0, std::min(static_cast<std::size_t>(3 * seconds),
                                   prints_all ? text.size() : text.rfind("value")));
}

JobStatus Job::status(Time now, const Strings& streams) const {
    JobStatus status;
    for (const std::string& name : streams) {
        status.streams.push_back({name, "node", false, false, name == streams[0], {}});
    }
    status.over_quota = now < crowded_until;
    if (now >= start) {
        status.phase = JobStatus::Phase::running;
        status.started = start;
        status.run_time = std::min(now, end) - start;
        status.witness = ref.id;
    }
    if (evicted) {
        status.phase = JobStatus::Phase::ended;
        status.failure = {Reason::lost, "evicted"};
    } else if (has_ended(now)) {
        status.phase = JobStatus::Phase::ended;
        status.held_by = has_sidecar(x) ? Strings{"proxy"} : Strings{};
        if (fate() == Reason::exit_code) {
            status.failure = {Reason::exit_code, "exit code 1"};
        }
    }
    return status;
}

Job* Cluster::find(const std::string& name) {
    const auto found = std::ranges::find_if(
        jobs_, [&](const Job& job) { return job.ref.name == name && job.exists(); });
    return found != jobs_.end() ? &*found : nullptr;
}

void Cluster::pass(Duration time) {
    now_ += time;
    for (const Late& late : std::vector(late_)) {
        if (late.arrival <= now_) {
            let_arrive(late.ref.name);
        }
    }
    for (Job& job : jobs_) {
        if (job.exists() && !job.evicted && !job.has_ended(now_) && job.start <= now_ &&
            chance_->strikes("eviction", 0.01)) {
            job.evicted = now_;
        }
        if (job.exists() && chance_->strikes("deletion", 0.004)) {
            // Like ztune's own delete, it does not overtake an earlier create, which is refused.
            std::erase_if(late_, [&](const Late& late) { return late.ref.name == job.ref.name; });
            job.deleted = true;
        }
    }
    if (chance_->strikes("outage", 0.002)) {
        outage_until_ = now_ + chance_->up_to(chance_->below(8) == 0 ? 15min : 1min);
    }
}

const Job* Cluster::add(const JobRef& ref, std::int64_t x, Time when) {
    if (find(ref.name) != nullptr) {
        return nullptr;
    }
    before_creation(ref);
    Job& job = jobs_.emplace_back();
    job.ref = {ref.name, fmt::format("id{}", jobs_.size()), ref.trial};
    job.x = x;
    job.spoiled = fails_jobs;
    const auto fate = job.fate();
    job.prints_all = endless_jobs_print_ && fate == Reason::timeout;
    if (chance_->strikes("no room for pods", 0.1)) {
        job.crowded_until = when += chance_->up_to(40s);
    }
    job.start = fate == Reason::cannot_start ? when + 1000h : when + chance_->up_to(6s);
    job.end = job.start + (fate == Reason::timeout ? Duration(1000h) : chance_->up_to(20s));
    return &job;
}

void Cluster::let_arrive(const std::string& name) {
    for (const Late& late : late_) {
        if (late.ref.name == name) {
            add(late.ref, late.x, std::min(late.arrival, now_));
        }
    }
    std::erase_if(late_, [&](const Late& late) { return late.ref.name == name; });
}

const Job* Cluster::create(const JobRef& ref, std::int64_t x) {
    let_arrive(ref.name);
    return add(ref, x, now_);
}

void Cluster::create_late(const JobRef& ref, std::int64_t x) {
    let_arrive(ref.name);
    late_.push_back({ref, x, now_ + chance_->up_to(1min)});
}

void Cluster::end(const JobRef& ref, bool remove) {
    let_arrive(ref.name);
    if (Job* const job = find(ref.name)) {
        before_ending(*job);
        job->stopped = true;
        job->removed = remove;
    }
}

} // namespace ztune::simulation
