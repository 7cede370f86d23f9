#include "backend/kubernetes/witness.hpp"

#include <fmt/core.h>

namespace ztune::kube {
namespace {

/// Empty for a job that has never been suspended.
std::string suspension_mark(const Json& job) {
    for (const Json& condition : job["status"]["conditions"].items()) {
        if (condition["type"].text() == "Suspended") {
            return "@" + condition["lastTransitionTime"].text();
        }
    }
    return "";
}

} // namespace

Witness Witness::parse(const std::string& text) {
    const std::size_t end = text.find(' ');
    if (!text.starts_with('+') || end == std::string::npos) {
        return {std::nullopt, text};
    }
    return {parse_time(text.substr(1, end - 1)), text.substr(end + 1)};
}

std::string Witness::text() const {
    return start ? fmt::format("+{} {}", format_time(*start), pods) : pods;
}

std::string witness_of(const Json& job, const std::vector<Pod>& pods) {
    Strings words;
    for (const Pod& pod : pods) {
        if (pod.started && !pod.finished && !pod.over) {
            words.push_back(pod.name + "=" + pod.uid);
        }
    }
    if (std::string mark = suspension_mark(job); !words.empty() && !mark.empty()) {
        words.push_back(std::move(mark));
    }
    return join(words, " ");
}

bool is_witnessed(const Pod& pod, const std::string& witness) {
    return listed(pod.name + "=" + pod.uid, witness);
}

std::optional<Failure> deletion(const std::vector<Pod>& pods, const std::string& witness,
                                bool done) {
    for (const std::string& word : split(witness, " ")) {
        const std::string name = word.substr(0, word.find('='));
        const auto pod = std::ranges::find(pods, name, &Pod::name);
        if (!word.starts_with('@') && (pod == pods.end() ? !done : word != name + "=" + pod->uid)) {
            return Failure{Reason::lost,
                           fmt::format("pod {} was evicted or deleted while it ran", name)};
        }
    }
    for (const Pod& pod : pods) {
        if (pod.cut_short && (!done || (pod.finished && pod.is(Part::rank)))) {
            return Failure{Reason::lost, fmt::format("pod {} was deleted while it ran", pod.name)};
        }
    }
    return std::nullopt;
}

bool is_suspended(const Kind& kind, const Json& job) {
    return job.at(kind.suspend).is_true();
}

bool was_suspended(const Json& job, const std::string& witness) {
    const std::string mark = suspension_mark(job);
    return !mark.empty() && !witness.ends_with(mark);
}

} // namespace ztune::kube
