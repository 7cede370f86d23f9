#include "simulation/fake_backend.hpp"

namespace ztune::simulation {

using namespace std::chrono_literals;

void FakeBackend::maybe_crash() {
    if (faults_->crashes_here("crash at a call", 0.01)) {
        throw Crash{};
    }
}

std::optional<Fault> FakeBackend::maybe_fault() {
    if (!cluster_->is_reachable() || faults_->injects("lost request", 0.06)) {
        return Fault{Fault::Kind::unreachable, "no answer"};
    }
    if (faults_->injects("refused credentials", 0.004)) {
        return Fault{Fault::Kind::credentials, "expired"};
    }
    return std::nullopt;
}

void FakeBackend::request(const JobRef& job, const std::function<Event()>& act) {
    before_request(job);
    send(job.name, act);
}

void FakeBackend::send(const std::string& name, const std::function<Event()>& act) {
    maybe_crash();
    const auto fault = maybe_fault();
    const Event answer = fault ? Event{name, *fault} : act();
    maybe_crash();
    const bool lost = faults_->injects("lost answer", 0.08);
    events_[name].push_back(lost ? Event{name, Fault{Fault::Kind::transient, "cut off"}} : answer);
}

void FakeBackend::submit(const JobRef& job, const Submission& submission) {
    const std::int64_t x = std::stoll(submission.job["env"]["X"].text());
    request(job, [&] {
        if (faults_->injects("late create", 0.06)) {
            cluster_->create_late(job, x);
            return Event{job.name, Fault{Fault::Kind::transient, "timed out"}};
        }
        if (faults_->injects("over quota", 0.05)) {
            return Event{job.name, Fault{Fault::Kind::over_quota, "no room"}};
        }
        const FakeJob* const created = cluster_->create(job, x);
        // A server checks the quota before the name, and the existing job may fill the quota.
        const auto fault = x % 2 == 0 ? Fault::Kind::over_quota : Fault::Kind::transient;
        return created != nullptr ? Event{job.name, Accepted{created->ref.id}}
                                  : Event{job.name, Fault{fault, "it exists"}};
    });
}

void FakeBackend::find(const JobRef& job) {
    request(job, [&] {
        const FakeJob* const found = cluster_->find(job.name);
        return found != nullptr ? Event{job.name, Accepted{found->ref.id}}
                                : Event{job.name, NotFound{}};
    });
}

std::size_t FakeBackend::offset_at(const std::string& cursor) const {
    return bug_ == InjectedBug::reads_logs_twice ? 0 : std::stoul("0" + cursor);
}

void FakeBackend::watch(const JobRef& job, const Cursors& cursors) {
    before_request(job);
    maybe_crash();
    events_[job.name].clear();
    watched_[job.name] = {job.id, cursors.contains("") ? offset_at(cursors.at("")) : 0};
}

void FakeBackend::refresh(const JobRef& job) {
    maybe_crash();
    if (watched_.contains(job.name)) {
        watched_[job.name].wants_fresh = true;
    }
}

void FakeBackend::send_log(const FakeJob& job, const std::string& stream, std::size_t& offset) {
    const std::string log = job.log(cluster_->now());
    while (offset < log.size()) {
        const std::string piece = log.substr(offset, 1 + faults_->below(30));
        offset += piece.size();
        const bool resumable = stream.empty() && faults_->below(4) != 0;
        events_[job.ref.name].push_back(
            {job.ref.name, LogBytes{stream, piece, resumable ? std::to_string(offset) : "",
                                    GapKind::none, false, job.x % 2 == 0}});
    }
}

void FakeBackend::collect(const JobRef& job, const Cursors& cursors) {
    watched_.erase(job.name);
    events_[job.name].clear();
    request(job, [&] {
        FakeJob* const found = cluster_->find_log(job);
        if (found != nullptr && found->is_log_lagging(cluster_->now())) {
            found->collected_early = true;
        }
        Collected collected;
        for (const auto& [stream, cursor] : cursors) {
            std::size_t offset = offset_at(cursor);
            if (found != nullptr) {
                send_log(*found, stream, offset);
            } else {
                collected.lost_streams.push_back(stream);
            }
        }
        if (bug_ == InjectedBug::deletes_before_recording) {
            cluster_->end_job(job, true);
        }
        return Event{job.name, collected};
    });
    if (FakeJob* const found = cluster_->find(job.name);
        found != nullptr && std::holds_alternative<Fault>(events_[job.name].back().payload)) {
        ++found->failed_collections;
    }
}

void FakeBackend::end_job(const JobRef& job, bool remove) {
    watched_.erase(job.name);
    events_[job.name].clear();
    request(job, [&] {
        if (bug_ != InjectedBug::forgets_to_delete || faults_->below(10) != 0) {
            cluster_->end_job(job, remove);
        }
        return Event{job.name, Done{}};
    });
}

bool FakeBackend::cancel_duplicates(const std::vector<JobRef>& settled) {
    const std::string name(cancel_duplicates_job);
    events_[name].clear();
    send(name, [&] {
        for (const JobRef& job : settled) {
            if (bug_ != InjectedBug::spares_duplicates) {
                cluster_->cancel_duplicates(job);
            }
        }
        return Event{name, Done{}};
    });
    return true;
}

void FakeBackend::poll_watched_jobs() {
    const auto fault = maybe_fault();
    events_[""].push_back(fault ? Event{"", *fault} : Event{"", Done{}});
    if (fault && bug_ != InjectedBug::treats_outage_as_loss) {
        return;
    }
    for (auto& [name, watch] : watched_) {
        const FakeJob* const job = cluster_->find(name);
        JobStatus status;
        if (fault || job == nullptr || job->ref.id != watch.id) {
            status.phase = JobStatus::Phase::ended;
            status.failure = {FailureReason::lost, "deleted"};
        } else {
            status = job->status(cluster_->now(), cluster_->streams());
            if (cluster_->streams()[0].empty() && faults_->below(2) == 0) {
                send_log(*job, "", watch.offset);
            }
            if (!std::exchange(watch.wants_fresh, false) && status.started &&
                faults_->injects("stale status", 0.1)) {
                status.phase = JobStatus::Phase::running;
                status.run_time = 1h;
                status.failure.reset();
                status.up_to_date = bug_ == InjectedBug::trusts_stale_status;
            }
        }
        events_[name].push_back({name, status});
    }
}

std::vector<Event> FakeBackend::wait(Duration /*longest*/) {
    maybe_crash();
    cluster_->advance(faults_->up_to(cluster_->is_reachable() ? 6s : 30s));
    if (!watched_.empty()) {
        poll_watched_jobs();
    }
    std::vector<std::deque<Event>*> ready;
    for (auto& [name, queue] : events_) {
        if (!queue.empty() && !faults_->injects("delayed answer", 0.15)) {
            ready.push_back(&queue);
        }
    }
    std::vector<Event> delivered;
    while (!ready.empty()) {
        std::deque<Event>* const queue = ready[faults_->below(ready.size())];
        delivered.push_back(std::move(queue->front()));
        queue->pop_front();
        if (queue->empty() || faults_->injects("delayed answer", 0.05)) {
            std::erase(ready, queue);
        }
    }
    return delivered;
}

} // namespace ztune::simulation
