// What Vertex AI's and Cloud Logging's answers mean.
#include "platform/cloud/status.hpp"
#include "platform/cloud/vertex/vertex.hpp"

namespace ztune::cloud::vertex {
namespace {

using namespace std::chrono_literals;

/// Of google.rpc.Code.
constexpr std::string_view deadline_exceeded = "4";
constexpr std::string_view resource_exhausted = "8";
constexpr std::string_view server_error_codes = "10 13 14";

int parse_count(const Json& json, int otherwise) {
    return static_cast<int>(
        std::clamp<std::int64_t>(parse_integer(json.text()).value_or(otherwise), 0, max_machines));
}

void count_machines(const Json& pools, JobSnapshot& seen) {
    seen.ranks = 0;
    int machines = 0;
    for (std::size_t i = 0; i < pools.items().size(); ++i) {
        const Json& pool = pools.items()[i];
        const int replicas = pool.members().empty() ? 0 : parse_count(pool["replicaCount"], 1);
        seen.gpus += replicas * parse_count(pool["machineSpec"]["acceleratorCount"], 0);
        machines += replicas;
        // The pools after these hold parameter servers and evaluators.
        if (i < 2 && replicas > 0) {
            seen.ranks += replicas;
            seen.last_rank = fmt::format("workerpool{}-{}", i, replicas - 1);
        }
    }
    if (machines <= 1) {
        seen.last_rank.clear();
    }
}

Failure classify_failure(const Json& job, const std::string& state, const std::string& words,
                         JobSnapshot& seen) {
    const std::string& code = job["error"]["code"].text();
    if (matches("(?i)exited with|ran out of memory|low on (memory|disk)", words)) {
        return parse_crash(words);
    }
    if (state == "EXPIRED" || code == deadline_exceeded || matches("(?i)timed? ?out", words) ||
        seen.reached_time_limit()) {
        return time_limit_failure("jobSpec.scheduling.timeout");
    }
    if (state == "CANCELLED") {
        return external_cancel_failure();
    }
    if (code == resource_exhausted || in_word_list(code, server_error_codes) ||
        matches("(?i)preempt|stockout", words)) {
        // Until a job runs, its start is given as its creation.
        const bool began = seen.started > seen.created.value_or(Time()) + 5s;
        seen.no_capacity =
            code == resource_exhausted &&
            (contains(words, "quota") || (!began && matches("(?i)insufficient|stockout", words)));
        return {FailureReason::lost, words};
    }
    return seen.started ? parse_crash(words) : Failure{FailureReason::cannot_start, words};
}

/// To the millisecond, as a filter's bound is: rounding would move some across it.
std::optional<Time> entry_time(const Json& entry) {
    std::string text = entry["timestamp"].text();
    if (const std::size_t point = text.find('.'); point != std::string::npos) {
        const std::size_t end = std::min(text.find_first_of("Z+-", point), text.size());
        const std::size_t kept = std::min(point + 4, end);
        text.erase(kept, end - kept);
    }
    return parse_time(text);
}

/// With the blanks that Python's `json.dumps` puts in.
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

/// A line that is a JSON object is stored as its fields, and any other as a `message`.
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
/// package announces each start by itself.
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
    JobSnapshot seen;
    count_machines(job["jobSpec"]["workerPoolSpecs"], seen);
    seen.created = parse_time(job["createTime"].text());
    seen.time_limit = parse_time_limit(job);
    if (in_word_list(state, "QUEUED PENDING")) {
        seen.waiting = "Vertex AI shows it as " + lower(state);
        return seen;
    }
    seen.started = parse_time(job["startTime"].text());
    if (!in_word_list(state, "SUCCEEDED FAILED CANCELLED EXPIRED PARTIALLY_SUCCEEDED")) {
        seen.phase = state == "RUNNING" || seen.started ? Phase::running : Phase::queued;
        return seen;
    }
    seen.phase = Phase::ended;
    seen.finished = parse_time(job[job.has("endTime") ? "endTime" : "updateTime"].text());
    seen.error_pending = state == "FAILED" && job["error"]["code"].integer().value_or(0) == 0;
    if (state != "SUCCEEDED") {
        const std::string& message = job["error"]["message"].text();
        const std::string words =
            credentials.redact(message.substr(0, message.find(" To find out more")));
        seen.failure =
            classify_failure(job, state, words.empty() ? "it ended as " + state : words, seen);
    }
    return seen;
}

std::string log_filter(const LogFetch& pass, std::optional<Time> from) {
    std::string filter =
        fmt::format(R"(resource.type="ml_job" AND resource.labels.job_id="{}")", pass.id);
    if (pass.ranks > 1 || !pass.rank_name.empty()) {
        filter += fmt::format(R"( AND resource.labels.task_name="{}")",
                              pass.rank_name.empty() ? "workerpool0-0" : pass.rank_name);
    }
    if (!from && pass.created) {
        from = *pass.created - 10min; // a machine's clock may be behind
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
