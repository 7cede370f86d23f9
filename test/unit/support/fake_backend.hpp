#pragma once

#include "backend/backend.hpp"
#include "search/random.hpp"

#include <functional>

namespace ztune {

/// The process was killed.
struct Crash {};

/// Jobs as a service keeps them: they outlast every back end that talks to it.
struct FakeService {
    struct Job {
        std::string log;
        /// How much of the log has been written.
        std::size_t written = 0;
        bool removed = false;
    };

    std::map<std::string, Job> jobs;
    /// How often each job was started.
    std::map<std::string, int> starts;
    std::size_t most_at_once = 0;
    /// Called before a job is removed.
    std::function<void(const JobRef&)> before_removal;
};

/// A back end that crashes and loses requests and answers at random. A job prints "value: $X".
class FakeBackend : public Backend {
public:
    FakeBackend(FakeService& service, Random& random, double trouble)
        : service_(&service), random_(&random), trouble_(trouble) {}

    void submit(const JobRef& job, const Json& definition,
                std::optional<Duration> timeout) override;
    void find(const JobRef& job) override;
    void watch(const JobRef& job, const Cursors& cursors) override;
    void collect(const JobRef& job, const Cursors& cursors) override;
    void cancel(const JobRef& job) override { remove(job); }
    void remove(const JobRef& job) override;
    std::vector<Event> wait(Duration longest) override;

private:
    bool unlucky() { return random_->uniform() < trouble_; }
    void maybe_crash();
    /// Carries a request out, or not, and answers it, or not.
    void request(const JobRef& job, const std::function<Event()>& act);
    void send_log(const std::string& name, std::size_t& offset);

    FakeService* service_;
    Random* random_;
    double trouble_;
    /// How far each watched job's log has been sent.
    std::map<std::string, std::size_t> watched_;
    std::vector<Event> events_;
};

} // namespace ztune
