#include "backend/kubernetes/status.hpp"

#include "backend/kubernetes/causes.hpp"
#include "backend/kubernetes/gpus.hpp"
#include "backend/kubernetes/judge.hpp"
#include "backend/kubernetes/witness.hpp"

#include <utility>

namespace ztune::kube {
namespace {

std::vector<Pod> in_rank_order(const Kind& kind, const Json& job, const Layout& layout,
                               const std::vector<const Json*>& pods, const std::string& container) {
    std::vector<Pod> ranked;
    ranked.reserve(pods.size());
    for (const Json* const pod : pods) {
        ranked.push_back(read_pod(kind, layout, *pod, container));
    }
    // A queue may take back a job whose pods have not started, and admit it again.
    if (is_suspended(kind, job) || was_suspended(job, "")) {
        std::erase_if(ranked, [](const Pod& pod) { return pod.cut_short && !pod.started; });
    }
    std::ranges::sort(ranked, {}, &Pod::rank);
    return ranked;
}

/// A distributed job starts when its last rank does; until then it is still queueing.
void set_times(const std::vector<Pod>& pods, std::size_t expected, JobStatus& status) {
    const bool ended = status.phase == JobStatus::Phase::ended;
    std::vector<Time> starts;
    for (const Pod& pod : pods) {
        if (pod.started && !pod.is(Part::initializer)) {
            starts.push_back(*pod.started);
        }
        if (ended && (pod.is(Part::rank) || (status.failure && pod.crashed))) {
            status.finished = std::max(status.finished, pod.finished);
        }
    }
    std::ranges::sort(starts);
    if (starts.empty() || (starts.size() < expected && !ended)) {
        return;
    }
    status.started = starts[std::clamp<std::size_t>(expected, 1, starts.size()) - 1];
    if (status.finished && status.started > status.finished) {
        status.started = starts[0];
    }
}

void add_streams(const Kind& kind, const Layout& layout, const std::vector<Pod>& pods,
                 Sighting& sighting) {
    JobStatus& status = sighting.status;
    const bool lost = status.failure && status.failure->reason == Reason::lost;
    for (const Pod& pod : pods) {
        const bool broke = pod.failed || pod.crashed;
        const bool from_a_job =
            kind.shape == Kind::Shape::single || (pod.group != nullptr && pod.group->jobs > 0);
        const bool unfinished = !pod.over && !pod.finished;
        status.streams.push_back({
            .name = pod.name,
            .node = (*pod.json)["spec"]["nodeName"].text(),
            // What is no part of the program is read only to tell why it crashed.
            .superseded = pod.is(Part::server) || pod.is(Part::initializer)
                              ? !(broke && status.failure)
                              : pod.failed && !status.failure && from_a_job,
            .unfinished = unfinished,
            .first_rank = std::get<1>(pod.rank) == 0 && pod.group == layout.groups.data(),
            .crash = broke ? first_cause({&pod, 1}) : std::nullopt,
        });
        sighting.containers[pod.name] = {pod.container, pod.started.has_value(), unfinished,
                                         lost || pod.out_of_touch, pod.runs_again};
        sighting.lingers =
            sighting.lingers || (unfinished && (pod.is(Part::rank) || status.failure));
    }
}

/// Some operators call a job a success as soon as rank 0 is one. A rank that had crashed before
/// that took no part in the rest of the training, so the job fails. A later crash is at teardown.
std::optional<Failure> crash_before_rank_0_ended(const std::vector<Pod>& pods,
                                                 const std::vector<Stream>& streams) {
    std::optional<Time> end;
    for (std::size_t i = 0; i < pods.size(); ++i) {
        end = streams[i].first_rank && !streams[i].superseded ? pods[i].finished : end;
    }
    for (std::size_t i = 0; i < pods.size(); ++i) {
        if (streams[i].crash && !streams[i].superseded && pods[i].finished &&
            pods[i].finished < end) {
            return streams[i].crash;
        }
    }
    return std::nullopt;
}

} // namespace

Sighting sight(const Kind& kind, const Json& job, const std::vector<const Json*>& pods,
               const std::string& container, const std::string& witness, Time now) {
    const Layout layout = layout_of(kind, job, pods);
    const std::vector<Pod> ranked = in_rank_order(kind, job, layout, pods, container);
    const auto is_rank = [](const Pod& pod) { return pod.is(Part::rank); };

    Sighting sighting;
    JobStatus& status = sighting.status;
    bool ended = true;
    if (job.is_null() || !job["metadata"]["deletionTimestamp"].is_null()) {
        status.failure = {Reason::lost, "the job was deleted before its log was saved: log lost"};
    } else {
        ended = judge(kind, job, layout, ranked, witness, sighting);
    }
    status.phase = ended ? JobStatus::Phase::ended : JobStatus::Phase::queued;
    status.witness = ended ? witness : witness_of(job, ranked);
    status.gpus = gpus_of(layout, ranked);
    sighting.wait = ended ? Wait{} : find_wait(kind, job, layout, ranked);
    sighting.silence = ended ? std::nullopt : silence(ranked);
    set_times(ranked, layout.at_once(), status);
    if (status.started && (!ended || status.finished)) {
        status.phase = ended ? status.phase : JobStatus::Phase::running;
        status.run_time = status.finished.value_or(now) - *status.started;
    }
    // Neither a controller that is late nor a node that is silent is the trial's own time.
    if (!ended &&
        (std::ranges::all_of(ranked, [&](const Pod& pod) { return pod.over || !is_rank(pod); }) ||
         std::ranges::any_of(ranked, &Pod::out_of_touch))) {
        status.run_time.reset();
    }
    status.logs_missing = ended && !layout.any_decides &&
                          std::cmp_less(std::ranges::count_if(ranked, is_rank), layout.ranks());
    add_streams(kind, layout, ranked, sighting);
    if (ended && !status.failure) {
        status.failure = crash_before_rank_0_ended(ranked, status.streams);
    }
    return sighting;
}

} // namespace ztune::kube
