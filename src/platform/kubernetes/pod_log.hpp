#pragma once

#include "platform/kubernetes/client.hpp"
#include "platform/kubernetes/log_parser.hpp"
#include "platform/kubernetes/status.hpp"
#include "util/backoff.hpp"
#include "util/non_copyable.hpp"

namespace ztune::kube {

/// Decides from the responses for one pod's log when to stop retrying.
class LogRetryPolicy {
public:
    enum class Outcome : std::uint8_t {
        read,
        fault, ///< the request failed, and is worth retrying
        gone,
        unreachable, ///< the pod's node does not answer
    };

    Outcome classify(const KubeResponse& reply, const ContainerState& container,
                     Clock::time_point now);

private:
    int failures_ = 0;
    Clock::time_point failing_since_;
};

/// The state that all of a study's log readers share.
struct PodLogContext {
    KubeClient* api = nullptr;
    std::vector<Event>* events = nullptr;
    /// The URL path of the namespace's pods.
    std::string pods_path;
    /// The number of further logs that may be followed. Each can use a connection.
    std::size_t free_follows = 0;
};

/// Follows one pod's log while its container runs, and reads the rest on request. Each request
/// continues where the previous one ended.
class PodLogReader : NonCopyable {
public:
    /// `context` must outlive this object.
    PodLogReader(PodLogContext& context, std::string job, std::string pod)
        : context_(&context), job_(std::move(job)), pod_(std::move(pod)),
          backoff_(stable_hash(pod_)) {}
    ~PodLogReader() { cancel_request(); }

    void resume_from(const std::string& cursor);
    /// Records the pod's state at `now`, which is by the server's clock.
    void update(const ContainerState& container, const Json& pod, Time now);
    /// Starts reading to the log's present end. When that finishes, `outcome` has a value.
    void collect();
    /// Starts a request or cancels a stalled one, if either is due.
    void advance();

    [[nodiscard]] const std::optional<LogRetryPolicy::Outcome>& outcome() const { return outcome_; }
    /// Returns the fault if the outcome is `fault`.
    [[nodiscard]] const Fault& fault() const { return fault_; }
    [[nodiscard]] bool is_unfinished() const { return container_.unfinished; }

private:
    /// Says whether lines were lost if the next response lacks the position where the last one
    /// ended.
    enum class Continuity : std::uint8_t {
        unknown,         ///< lines may have been lost
        intact_if_empty, ///< lines may have been lost, unless the response is empty
        intact,          ///< nothing was lost: the log was only rotated
    };

    /// A probe is a plain read before a follow. It ends at once, which shows that the connection
    /// works and which lines the log no longer has.
    enum class RequestKind : std::uint8_t { follow, probe, collect };

    void start_request(RequestKind kind);
    [[nodiscard]] bool is_fast_response() const;
    /// Returns whether jumping to the response's first line has lost nothing.
    [[nodiscard]] bool is_jump_lossless() const;
    void on_bytes(std::string_view bytes);
    void report_fault(const KubeResponse& reply);
    void cancel_request();
    void emit(std::string text, bool ended);
    void on_end(const KubeResponse& reply);
    /// Finishes a collect request, or reads the `previous` log instead if the container restarted.
    void check_for_restart();
    void discard_log(std::string instance);
    [[nodiscard]] std::string log_path() const;
    [[nodiscard]] bool is_stalled() const;

    PodLogContext* context_;
    std::string job_;
    std::string pod_;
    ContainerState container_;
    std::optional<Time> started_;
    /// The time since the container started, as of the last `update`.
    Duration age_{};
    PodLogPosition position_;
    TimestampedLogParser parser_;
    KubeClient::RequestId request_ = 0;
    RequestKind request_kind_ = RequestKind::collect;
    /// This reader is using one of the context's `free_follows`.
    bool following_ = false;
    /// The last follow was cancelled because no data arrived.
    bool timed_out_ = false;
    bool collecting_ = false;
    /// The kubelet has restarted the container, though the pod's status may not show it yet.
    bool restart_seen_ = false;
    /// The last follow ended normally, as it does when the container ends.
    bool followed_to_end_ = false;
    /// The request began so long after the container that the log's start may be gone.
    bool started_late_ = false;
    Continuity continuity_ = Continuity::unknown;
    std::uint64_t bytes_read_ = 0;
    /// The shortest delay between a line's timestamp and its arrival, by this machine's clock.
    Duration min_lag_ = Duration::max();
    /// The number of consecutive bytes that arrived late.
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
