#include "simulation/client.hpp"

namespace ztune::simulation {

using namespace std::chrono_literals;

void Client::maybe_crash() {
    if (chance_->dies_here("crash at a call", 0.01)) {
        throw Crash{};
    }
}

std::optional<Fault> Client::fault() {
    if (!cluster_->is_reachable() || chance_->strikes("lost request", 0.06)) {
        return Fault{Fault::Kind::unreachable, "no answer"};
    }
    if (chance_->strikes("refused credentials", 0.004)) {
        return Fault{Fault::Kind::credentials, "expired"};
    }
    return std::nullopt;
}

void Client::request(const JobRef& job, const std::function<Event()>& act) {
    before_request(job);
    maybe_crash();
    const auto refusal = fault();
    const Event answer = refusal ? Event{job.name, *refusal} : act();
    maybe_crash();
    const bool lost = chance_->strikes("lost answer", 0.08);
    events_[job.name].push_back(lost ? Event{job.name, Fault{Fault::Kind::passing, "cut off"}}
                                     : answer);
}

void Client::submit(const JobRef& job, const Submission& submission) {
    const std::int64_t x = std::stoll(submission.job["env"]["X"].text());
    request(job, [&] {
        if (chance_->strikes("late create", 0.06)) {
            cluster_->create_late(job, x);
            return Event{job.name, Fault{Fault::Kind::passing, "timed out"}};
        }
        if (chance_->strikes("over quota", 0.05)) {
            return Event{job.name, Fault{Fault::Kind::over_quota, "no room"}};
        }
        const Job* const made = cluster_->create(job, x);
        // The quota is checked before the name, and the job that exists may fill it.
        const auto refusal = x % 2 == 0 ? Fault::Kind::over_quota : Fault::Kind::passing;
        return made != nullptr ? Event{job.name, Accepted{made->ref.id}}
                               : Event{job.name, Fault{refusal, "it exists"}};
    });
}

void Client::find(const JobRef& job) {
    request(job, [&] {
        const Job* const found = cluster_->find(job.name);
        return found != nullptr ? Event{job.name, Accepted{found->ref.id}}
                                : Event{job.name, Absent{}};
    });
}

std::size_t Client::offset_at(const std::string& cursor) const {
    return planted_ == Planted::reads_logs_twice ? 0 : std::stoul("0" + cursor);
}

void Client::watch(const JobRef& job, const Cursors& cursors) {
    before_request(job);
    maybe_crash();
    events_[job.name].clear();
    watched_[job.name] = {job.id, cursors.contains("") ? offset_at(cursors.at("")) : 0};
}

void Client::refresh(const JobRef& job) {
    maybe_crash();
    if (watched_.contains(job.name)) {
        watched_[job.name].wants_fresh = true;
    }
}

void Client::send_log(const Job& job, const std::string& stream, std::size_t& offset) {
    const std::string log = job.log(cluster_->now());
    while (offset < log.size()) {
        const std::string piece = log.substr(offset, 1 + chance_->below(30));
        offset += piece.size();
        const bool resumable = stream.empty() && chance_->below(4) != 0;
        events_[job.ref.name].push_back(
            {job.ref.name, LogBytes{stream, piece, resumable ? std::to_string(offset) : "",
                                    Gap::none, false, job.x % 2 == 0}});
    }
}

void Client::collect(const JobRef& job, const Cursors& cursors) {
    watched_.erase(job.name);
    events_[job.name].clear();
    request(job, [&] {
        const Job* const found = cluster_->find(job.name);
        Collected collected;
        for (const auto& [stream, cursor] : cursors) {
            std::size_t offset = offset_at(cursor);
            if (found != nullptr) {
                send_log(*found, stream, offset);
            } else {
                collected.lost.push_back(stream);
            }
        }
        if (planted_ == Planted::deletes_before_recording) {
            cluster_->end(job, true);
        }
        return Event{job.name, collected};
    });
    if (Job* const found = cluster_->find(job.name);
        found != nullptr && std::holds_alternative<Fault>(events_[job.name].back().what)) {
        ++found->failed_collections;
    }
}

void Client::end(const JobRef& job, bool remove) {
    watched_.erase(job.name);
    events_[job.name].clear();
    request(job, [&] {
        if (planted_ != Planted::forgets_to_delete || chance_->below(10) != 0) {
            cluster_->end(job, remove);
        }
        return Event{job.name, Done{}};
    });
}

void Client::look() {
    const auto refusal = fault();
    events_[""].push_back(refusal ? Event{"", *refusal} : Event{"", Done{}});
    if (refusal && planted_ != Planted::takes_silence_for_loss) {
        return;
    }
    for (auto& [name, watch] : watched_) {
        const Job* const job = cluster_->find(name);
        JobStatus status;
        if (refusal || job == nullptr || job->ref.id != watch.id) {
            status.phase = JobStatus::Phase::ended;
            status.failure = {Reason::lost, "deleted"};
        } else {
            status = job->status(cluster_->now(), cluster_->streams());
            if (cluster_->streams()[0].empty() && chance_->below(2) == 0) {
                send_log(*job, "", watch.offset);
            }
            if (!std::exchange(watch.wants_fresh, false) && status.started &&
                chance_->strikes("stale news", 0.1)) {
                status.phase = JobStatus::Phase::running;
                status.run_time = 1h;
                status.failure.reset();
                status.fresh = planted_ == Planted::trusts_stale_news;
            }
        }
        events_[name].push_back({name, status});
    }
}

std::vector<Event> Client::wait(Duration /*longest*/) {
    maybe_crash();
    cluster_->pass(chance_->up_to(cluster_->is_reachable() ? 6s : 30s));
    if (!watched_.empty()) {
        look();
    }
    std::vector<std::deque<Event>*> ready;
    for (auto& [name, queue] : events_) {
        if (!queue.empty() && !chance_->strikes("delayed answer", 0.15)) {
            ready.push_back(&queue);
        }
    }
    std::vector<Event> delivered;
    while (!ready.empty()) {
        std::deque<Event>* const queue = ready[chance_->below(ready.size())];
        delivered.push_back(std::move(queue->front()));
        queue->pop_front();
        if (queue->empty() || chance_->strikes("delayed answer", 0.05)) {
            std::erase(ready, queue);
        }
    }
    return delivered;
}

} // namespace ztune::simulation
