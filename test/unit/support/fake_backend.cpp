#include "support/fake_backend.hpp"

#include <utility>

namespace ztune {
namespace {

std::size_t offset_in(const Cursors& cursors) {
    return cursors.empty() ? 0 : std::stoul("0" + cursors.begin()->second);
}

} // namespace

void FakeBackend::maybe_crash() {
    if (unlucky()) {
        throw Crash{};
    }
}

void FakeBackend::request(const JobRef& job, const std::function<Event()>& act) {
    const Event fault{job.name, Fault{Fault::Kind::passing, "no answer"}};
    maybe_crash();
    const Event answer = unlucky() ? fault : act();
    maybe_crash();
    events_.push_back(unlucky() ? fault : answer);
}

void FakeBackend::submit(const JobRef& job, const Json& definition,
                         std::optional<Duration> /*timeout*/) {
    request(job, [&] {
        ++service_->starts[job.name];
        service_->jobs[job.name] = {"starting\nvalue: " + definition["env"]["X"].text() + "\n"};
        const auto running = std::ranges::count_if(service_->jobs, [](const auto& entry) {
            return entry.second.written < entry.second.log.size();
        });
        service_->most_at_once =
            std::max(service_->most_at_once, static_cast<std::size_t>(running));
        return Event{job.name, Accepted{"id-" + job.name}};
    });
}

void FakeBackend::find(const JobRef& job) {
    request(job, [&] {
        const auto found = service_->jobs.find(job.name);
        return found == service_->jobs.end() || found->second.removed
                   ? Event{job.name, Absent{}}
                   : Event{job.name, Accepted{"id-" + job.name}};
    });
}

void FakeBackend::watch(const JobRef& job, const Cursors& cursors) {
    watched_[job.name] = offset_in(cursors);
}

void FakeBackend::send_log(const std::string& name, std::size_t& offset) {
    const FakeService::Job& job = service_->jobs.at(name);
    const std::string bytes = job.log.substr(offset, job.written - offset);
    offset = job.written;
    events_.push_back({name, LogBytes{"", bytes, unlucky() ? "" : std::to_string(offset)}});
}

void FakeBackend::collect(const JobRef& job, const Cursors& cursors) {
    watched_.erase(job.name);
    request(job, [&] {
        std::size_t offset = offset_in(cursors);
        send_log(job.name, offset);
        return Event{job.name, Collected{}};
    });
}

void FakeBackend::remove(const JobRef& job) {
    request(job, [&] {
        service_->before_removal(job);
        service_->jobs.at(job.name).removed = true;
        return Event{job.name, Done{}};
    });
}

std::vector<Event> FakeBackend::wait(Duration /*longest*/) {
    maybe_crash();
    for (auto& [name, job] : service_->jobs) {
        job.written = std::min(job.log.size(), job.written + random_->below(8));
    }
    for (auto& [name, offset] : watched_) {
        const FakeService::Job& job = service_->jobs.at(name);
        if (random_->below(2) == 0) {
            send_log(name, offset);
        }
        JobStatus status;
        status.phase =
            job.written < job.log.size() ? JobStatus::Phase::running : JobStatus::Phase::ended;
        status.streams.emplace_back();
        events_.push_back({name, status});
    }
    return std::exchange(events_, {});
}

} // namespace ztune
