#pragma once

#include "backend/kubernetes/log_attempts.hpp"
#include "backend/kubernetes/stamped_log.hpp"
#include "util/backoff.hpp"

namespace ztune::kube {

/// What the logs of a study's pods share.
struct LogDesk {
    Api* api = nullptr;
    std::vector<Event>* events = nullptr;
    /// The URL path of the namespace's pods.
    std::string pods;
    /// How many more logs may be followed, as each can take a connection.
    std::size_t spare_follows = 0;
};

/// Follows one pod's log while its container runs, and reads the rest when asked. Each request goes
/// on from where the last one ended.
class PodLog {
public:
    /// `desk` must outlive this.
    PodLog(LogDesk& desk, std::string job, std::string pod)
        : desk_(&desk), job_(std::move(job)), pod_(std::move(pod)), backoff_(stable_hash(pod_)) {}
    PodLog(const PodLog&) = delete;
    PodLog& operator=(const PodLog&) = delete;
    PodLog(PodLog&&) = delete;
    PodLog& operator=(PodLog&&) = delete;
    ~PodLog() { hang_up(); }

    void go_on_from(const std::string& cursor);
    /// Takes what the pod shows at `now`, which is by the server's clock.
    void see(const Container& container, const Json& pod, Time now);
    /// From now on it reads to the log's present end, and then has an `outcome`.
    void collect();
    /// Makes a request, or gives one up, if that is due.
    void advance();

    [[nodiscard]] const std::optional<LogAttempts::Outcome>& outcome() const { return outcome_; }
    /// That of the outcome `fault`.
    [[nodiscard]] const Fault& fault() const { return fault_; }
    [[nodiscard]] bool is_unfinished() const { return container_.unfinished; }

private:
    /// What it means if the next answer lacks the place where the last one ended.
    enum class Trust : std::uint8_t {
        none,     ///< lines may have been lost
        if_empty, ///< the same, unless it has no lines at all
        whole,    ///< nothing was lost: the log was only rotated
    };

    /// A check is a plain read before a follow. It ends at once, and so shows that the link works,
    /// and what the log does not have.
    enum class Purpose : std::uint8_t { follow, check, collect };

    void request(Purpose purpose);
    [[nodiscard]] bool is_prompt() const;
    /// Whether a leap to the answer's first line has lost nothing.
    [[nodiscard]] bool trusts_leap() const;
    void take(std::string_view bytes);
    void report(const Reply& reply);
    void hang_up();
    void emit(std::string text, bool ended);
    void on_end(const Reply& reply);
    [[nodiscard]] bool is_stalled() const;

    LogDesk* desk_;
    std::string job_;
    std::string pod_;
    Container container_;
    std::optional<Time> started_;
    /// How long ago the container started, when the pod was last seen.
    Duration age_{};
    LogPlace place_;
    StampedLog answer_;
    Api::Id request_ = 0;
    Purpose purpose_ = Purpose::collect;
    /// It has one of the desk's follows.
    bool following_ = false;
    /// The last follow was given up for its silence.
    bool fell_silent_ = false;
    bool collecting_ = false;
    /// The last follow ended by itself, as it does with its container.
    bool followed_to_end_ = false;
    /// The request began so long after the container that the log's start may be gone.
    bool late_ = false;
    Trust trust_ = Trust::none;
    std::uint64_t carried_ = 0;
    /// The least time, by this machine's clock, from a line's stamp to its coming.
    Duration least_lag_ = Duration::max();
    /// The bytes that have come late, in a row.
    std::uint64_t backlog_ = 0;
    std::optional<Clock::time_point> failing_since_;
    Clock::time_point asked_at_;
    Clock::time_point heard_at_;
    Clock::time_point not_before_;
    Backoff backoff_;
    LogAttempts attempts_;
    std::optional<LogAttempts::Outcome> outcome_;
    Fault fault_;
};

} // namespace ztune::kube
