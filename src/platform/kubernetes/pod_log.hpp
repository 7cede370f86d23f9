#pragma once

#include "platform/kubernetes/client.hpp"
#include "platform/kubernetes/log_parser.hpp"
#include "platform/kubernetes/status.hpp"
#include "util/backoff.hpp"
#include "util/non_copyable.hpp"

namespace ztune::kube {

/// Tells, from the answers to the requests for one pod's log, when to stop asking.
class LogRetryPolicy {
public:
    enum class Outcome : std::uint8_t {
        read,
        fault, ///< the reply's; it is worth another request
        gone,
        unreachable, ///< its node does not answer
    };

    Outcome classify(const KubeResponse& reply, const ContainerState& container,
                     Clock::time_point now);

private:
    int failures_ = 0;
    Clock::time_point failing_since_;
};

/// What the logs of a study's pods share.
struct PodLogContext {
    KubeClient* api = nullptr;
    std::vector<Event>* events = nullptr;
    /// The URL path of the namespace's pods.
    std::string pods_path;
    /// How many more logs may be followed, as each can take a connection.
    std::size_t free_follows = 0;
};

/// Follows one pod's log while its container runs, and reads the rest when asked. Each request goes
/// on from where the last one ended.
class PodLogReader : NonCopyable {
public:
    /// `desk` must outlive this.
    PodLogReader(PodLogContext& desk, std::string job, std::string pod)
        : context_(&desk), job_(std::move(job)), pod_(std::move(pod)), backoff_(stable_hash(pod_)) {
    }
    ~PodLogReader() { cancel_request(); }

    void resume_from(const std::string& cursor);
    /// Takes what the pod shows at `now`, which is by the server's clock.
    void update(const ContainerState& container, const Json& pod, Time now);
    /// From now on it reads to the log's present end, and then has an `outcome`.
    void collect();
    /// Makes a request, or gives one up, if that is due.
    void advance();

    [[nodiscard]] const std::optional<LogRetryPolicy::Outcome>& outcome() const { return outcome_; }
    /// That of the outcome `fault`.
    [[nodiscard]] const Fault& fault() const { return fault_; }
    [[nodiscard]] bool is_unfinished() const { return container_.unfinished; }

private:
    /// What it means if the next answer lacks the place where the last one ended.
    enum class Continuity : std::uint8_t {
        unknown,         ///< lines may have been lost
        intact_if_empty, ///< the same, unless it has no lines at all
        intact,          ///< nothing was lost: the log was only rotated
    };

    /// A check is a plain read before a follow. It ends at once, and so shows that the link works,
    /// and what the log does not have.
    enum class RequestKind : std::uint8_t { follow, probe, collect };

    void start_request(RequestKind purpose);
    [[nodiscard]] bool is_fast_response() const;
    /// Whether a leap to the answer's first line has lost nothing.
    [[nodiscard]] bool is_jump_lossless() const;
    void on_bytes(std::string_view bytes);
    void report_fault(const KubeResponse& reply);
    void cancel_request();
    void emit(std::string text, bool ended);
    void on_end(const KubeResponse& reply);
    [[nodiscard]] bool is_stalled() const;

    PodLogContext* context_;
    std::string job_;
    std::string pod_;
    ContainerState container_;
    std::optional<Time> started_;
    /// How long ago the container started, when the pod was last seen.
    Duration age_{};
    PodLogPosition position_;
    TimestampedLogParser parser_;
    KubeClient::RequestId request_ = 0;
    RequestKind request_kind_ = RequestKind::collect;
    /// It has one of the desk's follows.
    bool following_ = false;
    /// The last follow was given up for its silence.
    bool timed_out_ = false;
    bool collecting_ = false;
    /// The last follow ended by itself, as it does with its container.
    bool followed_to_end_ = false;
    /// The request began so long after the container that the log's start may be gone.
    bool started_late_ = false;
    Continuity continuity_ = Continuity::unknown;
    std::uint64_t bytes_read_ = 0;
    /// The least time, by this machine's clock, from a line's stamp to its coming.
    Duration min_lag_ = Duration::max();
    /// The bytes that have come late, in a row.
    std::uint64_t backlog_ = 0;
    std::optional<Clock::time_point> failing_since_;
    Clock::time_point requested_at_;
    Clock::time_point received_at_;
    Clock::time_point not_before_;
    Backoff backoff_;
    LogRetryPolicy retry_policy_;
    std::optional<LogRetryPolicy::Outcome> outcome_;
    Fault fault_;
};

} // namespace ztune::kube
