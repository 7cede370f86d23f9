// Parses the responses of Vertex AI and Cloud Logging.
#include "platform/cloud/status.hpp"
#include "platform/cloud/vertex/vertex.hpp"

namespace ztune::cloud::vertex {
namespace {

using namespace std::chrono_literals;

/// These are values of google.rpc.Code.
constexpr std::string_view deadline_exceeded = "4";
constexpr std::string_view resource_exhausted = "8";
constexpr std::string_view server_error_codes = "10 13 14";

int parse_count(const Json& json, int fallback) {
    return static_cast<int>(
        std::clamp<std::int64_t>(parse_integer(json.text()).value_or(fallback), 0, max_machines));
}

void count_machines(const Json& pools, JobSnapshot& snapshot) {
    snapshot.ranks = 0;
    int machines = 0;
    for (std::size_t i = 0; i < pools.items().size(); ++i) {
        const Json& pool = pools.items()[i];
        const int replicas = pool.members().empty() ? 0 : parse_count(pool["replicaCount"], 1);
        snapshot.gpus += replicas * parse_count(pool["machineSpec"]["acceleratorCount"], 0);
        machines += replicas;
        // Only the first two pools train. Later ones hold parameter servers and evaluators.
        if (i < 2 && replicas > 0) {
            snapshot.ranks += replicas;
            snapshot.last_rank = fmt::format("workerpool{}-{}", i, replicas - 1);
        }
    }
    if (machines <= 1) {
        snapshot.last_rank.clear();
    }
}

Failure classify_failure(const Json& job, const std::string& state, const std::string& message,
                         JobSnapshot& snapshot) {
    const std::string& code = job["error"]["code"].text();
    if (matches("(?i)exited with|ran out of memory|low on (memory|disk)", message)) {
        return parse_crash(message);
    }
    if (state == "EXPIRED" || code == deadline_exceeded || matches("(?i)timed? ?out", message) ||
        snapshot.reached_time_limit()) {
        return time_limit_failure("jobSpec.scheduling.timeout");
    }
    if (state == "CANCELLED") {
        return external_cancel_failure();
    }
    if (code == resource_exhausted || in_word_list(code, server_error_codes) ||
        matches("(?i)preempt|stockout", message)) {
        // Until a job runs, the service reports its creation time as its start time.
        const bool began = snapshot.started > snapshot.created.value_or(Time()) + 5s;
        snapshot.no_capacity = code == resource_exhausted &&
                               (contains(message, "quota") ||
                                (!began && matches("(?i)insufficient|stockout", message)));
        return {FailureReason::lost, message};
    }
    return snapshot.started ? parse_crash(message) : Failure{FailureReason::cannot_start, message};
}

/// Returns an entry's time, truncated to milliseconds like a filter's bound. Rounding could move an
/// entry across the bound.
std::optional<Time> entry_time(const Json& entry) {
    std::string text = entry["timestamp"].text();
    if (const std::size_t point = text.find('.'); point != std::string::npos) {
        const std::size_t end = std::min(text.find_first_of("Z+-", point), text.size());
        const std::size_t kept = std::min(point + 4, end);
        text.erase(kept, end - kept);
    }
    return parse_time(text);
}

/// Serializes JSON with the same spacing as Python's `json.dumps`.
std::string python_json_dumps(const Json& json) {
    Strings parts;
    std::ranges::transform(json.items(), std::back_inserter(parts), python_json_dumps);
    for (const auto& [key, value] : json.members()) {
        parts.push_back(Json(key).dump() + ": " + python_json_dumps(value));
    }
    if (json.is_object()) {
        return "{" + join(parts, ", ") + "}";
    }
    return json.is_array() ? "[" + join(parts, ", ") + "]" : json.dump();
}

/// Returns the printed line. A JSON object is stored as fields, and any other line as `message`.
std::string entry_text(const Json& entry) {
    Json fields = entry["jsonPayload"];
    if (entry.has("textPayload") || fields.is_null()) {
        return entry["textPayload"].text();
    }
    for (const char* added : {"attrs", "levelname", "created", "pathname", "lineno"}) {
        fields.erase(added);
    }
    return fields.members().size() == 1 && fields["message"].is_string()
               ? fields["message"].text()
               : python_json_dumps(fields);
}

/// A worker that is restarted for maintenance moves to another machine. The runner of a Python
/// package logs a line at each start, so it needs no marker.
AttemptMarkers find_attempt_markers(const Json& entry, std::string_view text) {
    const std::string& machine = entry["labels"]["compute.googleapis.com/resource_id"].text();
    return {contains(text, start_marker_line) ||
                text.starts_with("Running task with arguments: --cluster="),
            is_digits(machine) ? machine : ""};
}

} // namespace

std::optional<Duration> parse_time_limit(const Json& job) {
    const auto limit = parse_duration(job.at("/jobSpec/scheduling/timeout").text());
    return limit > Duration::zero() ? limit : std::nullopt;
}

JobSnapshot parse_snapshot(const Json& job, const Credentials& credentials) {
    const std::string state = replace_all(job["state"].text(), "JOB_STATE_", "");
    JobSnapshot snapshot;
    count_machines(job["jobSpec"]["workerPoolSpecs"], snapshot);
    snapshot.created = parse_time(job["createTime"].text());
    snapshot.time_limit = parse_time_limit(job);
    if (in_word_list(state, "QUEUED PENDING")) {
        snapshot.waiting = "Vertex AI shows it as " + lower(state);
        return snapshot;
    }
    snapshot.started = parse_time(job["startTime"].text());
    if (!in_word_list(state, "SUCCEEDED FAILED CANCELLED EXPIRED PARTIALLY_SUCCEEDED")) {
        snapshot.phase = state == "RUNNING" || snapshot.started ? Phase::running : Phase::queued;
        return snapshot;
    }
    snapshot.phase = Phase::ended;
    snapshot.finished = parse_time(job[job.has("endTime") ? "endTime" : "updateTime"].text());
    snapshot.error_pending = state == "FAILED" && job["error"]["code"].integer().value_or(0) == 0;
    if (state != "SUCCEEDED") {
        const std::string& full_message = job["error"]["message"].text();
        const std::string message =
            credentials.redact(full_message.substr(0, full_message.find(" To find out more")));
        snapshot.failure = classify_failure(
            job, state, message.empty() ? "it ended as " + state : message, snapshot);
    }
    return snapshot;
}

std::string log_filter(const LogFetch& fetch, std::optional<Time> from) {
    std::string filter =
        fmt::format(R"(resource.type="ml_job" AND resource.labels.job_id="{}")", fetch.id);
    if (fetch.ranks > 1 || !fetch.rank_name.empty()) {
        filter += fmt::format(R"( AND resource.labels.task_name="{}")",
                              fetch.rank_name.empty() ? "workerpool0-0" : fetch.rank_name);
    }
    if (!from && fetch.created) {
        from = *fetch.created - 10min; // The machine's clock may be behind.
    }
    return from ? fmt::format(R"({} AND timestamp>="{}")", filter, format_time(*from)) : filter;
}

bool read_entries(const Json& page, LogEntryReader& reader) {
    return std::ranges::all_of(page["entries"].items(), [&](const Json& entry) {
        const auto time = entry_time(entry);
        if (!time || entry.at("/resource/labels/task_name").text() == "service") {
            return true;
        }
        const std::string text = entry_text(entry);
        return reader.add(*time, text, find_attempt_markers(entry, text));
    });
}

} // namespace ztune::cloud::vertex
