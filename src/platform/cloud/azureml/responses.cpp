// What Azure ML's answers mean.
#include "platform/cloud/azureml/azureml.hpp"
#include "platform/cloud/status.hpp"

namespace ztune::cloud::azureml {
namespace {

/// From the run history, or else from the job, which has `2026-01-05 09:00:00`.
std::optional<Time> parse_job_time(const Json& in_history, const Json& in_job) {
    const Json& text = in_history.text().empty() ? in_job : in_history;
    const std::string spelled = replace_all(text.text(), " ", "T");
    const auto time = parse_time(spelled);
    return time ? time : parse_time(spelled + "Z");
}

std::int64_t count_ranks(const Json& properties) {
    const auto count = [&](const char* pointer) {
        return std::clamp<std::int64_t>(properties.at(pointer).integer().value_or(1), 1,
                                        max_machines);
    };
    return properties["distribution"].is_null()
               ? 1
               : count("/resources/instanceCount") * count("/distribution/processCountPerInstance");
}

/// The codes and messages of an error and of those inside it.
std::string error_text(const Json& error) {
    Strings words{error["code"].text(), error["message"].text()};
    for (const Json* inner = &error["innerError"]; inner->is_object();
         inner = &(*inner)["innerError"]) {
        words.push_back((*inner)["code"].text());
    }
    for (const Json& detail : error["details"].items()) {
        words.push_back(error_text(detail));
    }
    std::erase(words, "");
    return join(words, ": ");
}

Failure classify_failure(const Json& properties, const std::string& words, JobSnapshot& seen) {
    const bool cancelled = properties["status"].text() == "Canceled";
    // The words go on with the program's own, which may say anything.
    if (!cancelled && matches("(?i)exit(ed)? ?(with )?(status|code)", words)) {
        return parse_crash(words);
    }
    if (matches("(?i)(vCPU|core)s? ?quota|QuotaReached", words)) {
        seen.no_capacity = true;
        seen.exceeds_quota = exceeds_total_quota(words);
        return {seen.exceeds_quota ? FailureReason::cannot_start : FailureReason::lost, words};
    }
    if (matches("(?i)timed? ?out|run ?duration|time limit", words) || seen.reached_time_limit()) {
        return seen.started ? time_limit_failure("limits.timeout")
                            : Failure{FailureReason::cannot_start, words};
    }
    if (matches("(?i)pre-?empt|\\A(ServiceError|SystemError)", words)) {
        return {FailureReason::lost, words};
    }
    if (cancelled) {
        return external_cancel_failure();
    }
    const Failure crash = parse_crash(words.empty() ? "the job failed" : words);
    return seen.started || words.empty() ? crash
                                         : Failure{FailureReason::cannot_start, crash.message};
}

std::int64_t trailing_number(const std::string& path) {
    return parse_integer(first_capture(R"((\d+)\D*\z)", base_name(path))).value_or(0);
}

} // namespace

std::optional<Duration> parse_time_limit(const Json& job) {
    // ISO 8601, as `PT1H30M` or `P2D`.
    const std::string& text = job.at("/properties/limits/timeout").text();
    return parse_duration(replace_all(replace_all(text, "P", ""), "T", ""));
}

JobSnapshot parse_snapshot(const Json& job, const Json& details, const Credentials& credentials) {
    const Json& properties = job["properties"];
    const std::string& status = properties["status"].text();
    JobSnapshot seen;
    seen.ranks = count_ranks(properties);
    seen.time_limit = parse_time_limit(job);
    seen.interrupted = std::ranges::any_of(details["logFiles"].members(), [](const auto& file) {
        return file.key.starts_with("user_logs/retry_");
    });
    seen.stalled = in_word_list(status, "NotResponding Paused");
    if (in_word_list(status, "NotStarted Starting Provisioning Preparing Queued")) {
        seen.waiting = "Azure ML shows it as " + status;
        return seen;
    }
    seen.started =
        parse_job_time(details["startTimeUtc"], properties["properties"]["StartTimeUtc"]);
    if (!in_word_list(status, "Completed Failed Canceled")) {
        seen.phase = seen.started || in_word_list(status, "Running Finalizing") ? Phase::running
                                                                                : Phase::queued;
        return seen;
    }
    seen.phase = Phase::ended;
    seen.finished = parse_job_time(details["endTimeUtc"], properties["properties"]["EndTimeUtc"]);
    if (status != "Completed") {
        std::string words = error_text(details["error"]["error"]);
        for (const Json& warning : details["warnings"].items()) {
            words += status == "Canceled" ? " " + warning["message"].text() : "";
        }
        seen.failure = classify_failure(properties, credentials.redact(words), seen);
    }
    return seen;
}

bool exceeds_total_quota(const std::string& words) {
    const auto quota =
        parse_integer(first_capture(R"((?i)(?:quota|limit) (?:of|is) (\d+))", words));
    return quota && *quota < parse_integer(first_capture(R"(maps? to (\d+))", words)).value_or(1);
}

std::string log_path(const Json& files, const LogFetch& pass) {
    // By rank. A later attempt's are in a folder of their own, and replace the earlier.
    std::map<std::int64_t, std::string> paths;
    for (const char* pattern : {R"(\Auser_logs/(.*/)?std_log[^/]*\.txt\z)",
                                R"(\Aazureml-logs/\d\d_driver_log[^/]*\.txt\z)"}) {
        const bool found = !paths.empty();
        for (const auto& [path, url] : files.members()) {
            if (!found && matches(pattern, path)) {
                std::string& best = paths[trailing_number(replace_all(path, "70_", ""))];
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
