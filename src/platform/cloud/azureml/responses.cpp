// Parses the responses of Azure ML.
#include "platform/cloud/azureml/azureml.hpp"
#include "platform/cloud/status.hpp"

namespace ztune::cloud::azureml {
namespace {

/// Prefers the run history's time to the job's, which has the form `2026-01-05 09:00:00`.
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

/// Joins the codes and messages of an error and of its nested errors.
std::string error_text(const Json& error) {
    Strings parts{error["code"].text(), error["message"].text()};
    for (const Json* inner = &error["innerError"]; inner->is_object();
         inner = &(*inner)["innerError"]) {
        parts.push_back((*inner)["code"].text());
    }
    for (const Json& detail : error["details"].items()) {
        parts.push_back(error_text(detail));
    }
    std::erase(parts, "");
    return join(parts, ": ");
}

Failure classify_failure(const Json& properties, const std::string& message,
                         JobSnapshot& snapshot) {
    const bool cancelled = properties["status"].text() == "Canceled";
    // This is tested first, because the message then quotes the program, which may print anything.
    if (!cancelled && matches("(?i)exit(ed)? ?(with )?(status|code)", message)) {
        return parse_crash(message);
    }
    if (matches("(?i)(vCPU|core)s? ?quota|QuotaReached", message)) {
        snapshot.no_capacity = true;
        snapshot.exceeds_quota = exceeds_total_quota(message);
        return {snapshot.exceeds_quota ? FailureReason::cannot_start : FailureReason::lost,
                message};
    }
    if (matches("(?i)timed? ?out|run ?duration|time limit", message) ||
        snapshot.reached_time_limit()) {
        return snapshot.started ? time_limit_failure("limits.timeout")
                                : Failure{FailureReason::cannot_start, message};
    }
    if (matches("(?i)pre-?empt|\\A(ServiceError|SystemError)", message)) {
        return {FailureReason::lost, message};
    }
    if (cancelled) {
        return external_cancel_failure();
    }
    const Failure crash = parse_crash(message.empty() ? "the job failed" : message);
    return snapshot.started || message.empty()
               ? crash
               : Failure{FailureReason::cannot_start, crash.message};
}

std::int64_t trailing_number(const std::string& path) {
    return parse_integer(first_capture(R"((\d+)\D*\z)", base_name(path))).value_or(0);
}

} // namespace

std::optional<Duration> parse_time_limit(const Json& job) {
    // The limit is an ISO 8601 duration, such as `PT1H30M` or `P2D`.
    const std::string& text = job.at("/properties/limits/timeout").text();
    return parse_duration(replace_all(replace_all(text, "P", ""), "T", ""));
}

JobSnapshot parse_snapshot(const Json& job, const Json& details, const Credentials& credentials) {
    const Json& properties = job["properties"];
    const std::string& status = properties["status"].text();
    JobSnapshot snapshot;
    snapshot.ranks = count_ranks(properties);
    snapshot.time_limit = parse_time_limit(job);
    snapshot.interrupted = std::ranges::any_of(details["logFiles"].members(), [](const auto& file) {
        return file.key.starts_with("user_logs/retry_");
    });
    snapshot.stalled = in_word_list(status, "NotResponding Paused");
    if (in_word_list(status, "NotStarted Starting Provisioning Preparing Queued")) {
        snapshot.waiting = "Azure ML shows it as " + status;
        return snapshot;
    }
    snapshot.started =
        parse_job_time(details["startTimeUtc"], properties["properties"]["StartTimeUtc"]);
    if (!in_word_list(status, "Completed Failed Canceled")) {
        snapshot.phase = snapshot.started || in_word_list(status, "Running Finalizing")
                             ? Phase::running
                             : Phase::queued;
        return snapshot;
    }
    snapshot.phase = Phase::ended;
    snapshot.finished =
        parse_job_time(details["endTimeUtc"], properties["properties"]["EndTimeUtc"]);
    if (status != "Completed") {
        std::string message = error_text(details["error"]["error"]);
        for (const Json& warning : details["warnings"].items()) {
            message += status == "Canceled" ? " " + warning["message"].text() : "";
        }
        snapshot.failure = classify_failure(properties, credentials.redact(message), snapshot);
    }
    return snapshot;
}

bool exceeds_total_quota(const std::string& message) {
    const auto quota =
        parse_integer(first_capture(R"((?i)(?:quota|limit) (?:of|is) (\d+))", message));
    return quota && *quota < parse_integer(first_capture(R"(maps? to (\d+))", message)).value_or(1);
}

std::string log_path(const Json& files, const LogFetch& fetch) {
    // The paths by rank. A later attempt's logs are in a subfolder, and replace the earlier ones.
    std::map<std::int64_t, std::string> paths;
    for (const char* pattern : {R"(\Auser_logs/(.*/)?std_log[^/]*\.txt\z)",
                                R"(\Aazureml-logs/\d\d_driver_log[^/]*\.txt\z)"}) {
        const bool found = !paths.empty();
        for (const auto& [path, url] : files.members()) {
            if (!found && matches(pattern, path)) {
                std::string& best = paths[trailing_number(replace_all(path, "70_", ""))];
                const auto order = [](const std::string& item) {
                    return std::pair(std::ranges::count(item, '/'), item);
                };
                best = order(path) > order(best) ? path : best;
            }
        }
    }
    if (const auto exact = paths.find(fetch.rank); exact != paths.end()) {
        return exact->second;
    }
    // A launcher may not number its logs by rank.
    if (fetch.ended && paths.size() > (fetch.rank == 0 ? 0U : 1U)) {
        return fetch.rank == 0 ? paths.begin()->second : paths.rbegin()->second;
    }
    return "";
}

} // namespace ztune::cloud::azureml
