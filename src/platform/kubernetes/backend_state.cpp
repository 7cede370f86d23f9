#include "platform/kubernetes/backend_state.hpp"

#include <fmt/core.h>

namespace ztune::kube {
namespace {

/// Returns `@` and the time at which the job was last suspended or resumed, or an empty string if
/// it never was.
std::string suspension_marker(const Json& job) {
    for (const Json& condition : job["status"]["conditions"].items()) {
        if (condition["type"].text() == "Suspended") {
            return "@" + condition["lastTransitionTime"].text();
        }
    }
    return "";
}

} // namespace

BackendState BackendState::parse(const std::string& text) {
    const std::size_t end = text.find(' ');
    if (!text.starts_with('+') || end == std::string::npos) {
        return {std::nullopt, text};
    }
    return {parse_time(text.substr(1, end - 1)), text.substr(end + 1)};
}

std::string BackendState::to_string() const {
    return start ? fmt::format("+{} {}", format_time(*start), running_pods) : running_pods;
}

std::string encode_running_pods(const Json& job, const std::vector<Pod>& pods) {
    Strings words;
    for (const Pod& pod : pods) {
        if (pod.started && !pod.finished && !pod.terminated) {
            words.push_back(pod.name + "=" + pod.uid);
        }
    }
    if (std::string mark = suspension_marker(job); !words.empty() && !mark.empty()) {
        words.push_back(std::move(mark));
    }
    return join(words, " ");
}

bool was_seen_running(const Pod& pod, const std::string& running_pods) {
    return in_word_list(pod.name + "=" + pod.uid, running_pods);
}

std::optional<Failure> pod_deletion_failure(const std::vector<Pod>& pods,
                                            const std::string& running_pods, bool done) {
    for (const std::string& word : split(running_pods, " ")) {
        const std::string name = word.substr(0, word.find('='));
        const auto pod = std::ranges::find(pods, name, &Pod::name);
        if (!word.starts_with('@') && (pod == pods.end() ? !done : word != name + "=" + pod->uid)) {
            return Failure{FailureReason::lost,
                           fmt::format("pod {} was evicted or deleted while it ran", name)};
        }
    }
    for (const Pod& pod : pods) {
        if (pod.deleted_early && (!done || (pod.finished && is_rank(pod)))) {
            return Failure{FailureReason::lost,
                           fmt::format("pod {} was deleted while it ran", pod.name)};
        }
    }
    return std::nullopt;
}

bool is_suspended(const JobKind& kind, const Json& job) {
    return job.at(kind.suspend_field).is_true();
}

bool was_suspended(const Json& job, const std::string& running_pods) {
    const std::string mark = suspension_marker(job);
    return !mark.empty() && !running_pods.ends_with(mark);
}

} // namespace ztune::kube
