// What Azure ML's answers mean.
#include "backend/cloud/azureml/azureml.hpp"
#include "backend/cloud/status.hpp"
#include "util/numbers.hpp"

namespace ztune::cloud::azureml {
namespace {

using Phase = Sighting::Phase;

/// From the run history, or else from the job, which has `2026-01-05 09:00:00`.
std::optional<Time> time_of(const Json& in_history, const Json& in_job) {
    const Json& text = in_history.text().empty() ? in_job : in_history;
    const std::string spelled = replace_all(text.text(), " ", "T");
    const auto time = parse_time(spelled);
    return time ? time : parse_time(spelled + "Z");
}

std::int64_t ranks_of(const Json& properties) {
    constexpr std::int64_t most = 10'000;
    const auto count = [&](const char* pointer) {
        return std::clamp<std::int64_t>(properties.at(pointer).integer().value_or(1), 1, most);
    };
    return properties["distribution"].is_null()
               ? 1
               : count("/resources/instanceCount") * count("/distribution/processCountPerInstance");
}

/// The codes and messages of an error and of those inside it.
std::string words_of(const Json& error) {
    Strings words{error["code"].text(), error["message"].text()};
    for (const Json* inner = &error["innerError"]; inner->is_object();
         inner = &(*inner)["innerError"]) {
        words.push_back((*inner)["code"].text());
    }
    for (const Json& detail : error["details"].items()) {
        words.push_back(words_of(detail));
    }
    std::erase(words, "");
    return join(words, ": ");
}

Failure failure_of(const Json& properties, const std::string& words, Sighting& seen) {
    const bool cancelled = properties["status"].text() == "Canceled";
    // The words go on with the program's own, which may say anything.
    if (!cancelled && matches("(?i)exit(ed)? ?(with )?(status|code)", words)) {
        return crash_in(words);
    }
    if (matches("(?i)(vCPU|core)s? ?quota|QuotaReached", words)) {
        seen.crowded_out = true;
        seen.too_large = never_fits(words);
        return {seen.too_large ? Reason::cannot_start : Reason::lost, words};
    }
    const auto limit = seen.time_limit;
    if (matches("(?i)timed? ?out|run ?duration|time limit", words) ||
        (limit && seen.started && seen.finished && *seen.finished - *seen.started >= *limit)) {
        return seen.started ? over_own_limit("limits.timeout")
                            : Failure{Reason::cannot_start, words};
    }
    if (matches("(?i)pre-?empt|\\A(ServiceError|SystemError)", words)) {
        return {Reason::lost, words};
    }
    if (cancelled) {
        return cancelled_outside();
    }
    const Failure crash = crash_in(words.empty() ? "the job failed" : words);
    return seen.started || words.empty() ? crash : Failure{Reason::cannot_start, crash.message};
}

std::int64_t number_in(const std::string& path) {
    return parse_integer(captured(R"((\d+)\D*\z)", base_name(path))).value_or(0);
}

} // namespace

std::optional<Duration> time_limit_of(const Json& job) {
    // ISO 8601, as `PT1H30M` or `P2D`.
    const std::string& text = job.at("/properties/limits/timeout").text();
    return parse_duration(replace_all(replace_all(text, "P", ""), "T", ""));
}

Sighting sighting_of(const Json& job, const Json& details, const Credentials& credentials) {
    const Json& properties = job["properties"];
    const std::string& status = properties["status"].text();
    Sighting seen;
    seen.ranks = ranks_of(properties);
    seen.time_limit = time_limit_of(job);
    seen.interrupted = std::ranges::any_of(details["logFiles"].members(), [](const auto& file) {
        return file.key.starts_with("user_logs/retry_");
    });
    seen.stalled = listed(status, "NotResponding Paused");
    if (listed(status, "NotStarted Starting Provisioning Preparing Queued")) {
        seen.waiting = "Azure ML shows it as " + status;
        return seen;
    }
    seen.started = time_of(details["startTimeUtc"], properties["properties"]["StartTimeUtc"]);
    if (!listed(status, "Completed Failed Canceled")) {
        seen.phase =
            seen.started || listed(status, "Running Finalizing") ? Phase::running : Phase::queued;
        return seen;
    }
    seen.phase = Phase::ended;
    seen.finished = time_of(details["endTimeUtc"], properties["properties"]["EndTimeUtc"]);
    if (status != "Completed") {
        std::string words = words_of(details["error"]["error"]);
        for (const Json& warning : details["warnings"].items()) {
            words += status == "Canceled" ? " " + warning["message"].text() : "";
        }
        seen.failure = failure_of(properties, credentials.redact(words), seen);
    }
    return seen;
}

bool never_fits(const std::string& words) {
    const auto quota = parse_integer(captured(R"((?i)(?:quota|limit) (?:of|is) (\d+))", words));
    return quota && *quota < parse_integer(captured(R"(maps? to (\d+))", words)).value_or(1);
}

std::string log_path(const Json& files, const LogPass& pass) {
    // By rank. A later attempt's are in a folder of their own, and replace the earlier.
    std::map<std::int64_t, std::string> paths;
    for (const char* pattern : {R"(\Auser_logs/(.*/)?std_log[^/]*\.txt\z)",
                                R"(\Aazureml-logs/\d\d_driver_log[^/]*\.txt\z)"}) {
        const bool found = !paths.empty();
        for (const auto& [path, url] : files.members()) {
            if (!found && matches(pattern, path)) {
                std::string& best = paths[number_in(replace_all(path, "70_", ""))];
                const auto order = [](const std::string& one) {
                    return std::pair(std::ranges::count(one, '/'), one);
                };
                best = order(path) > order(best) ? path : best;
            }
        }
    }
    if (const auto own = paths.find(pass.rank); own != paths.end()) {
        return own->second;
    }
    // A launcher may number its logs otherwise.
    if (pass.ended && paths.size() > (pass.rank == 0 ? 0U : 1U)) {
        return pass.rank == 0 ? paths.begin()->second : paths.rbegin()->second;
    }
    return "";
}

} // namespace ztune::cloud::azureml
