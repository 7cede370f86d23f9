#include "store/run_row.hpp"

#include "store/statement.hpp"

#include <algorithm>
#include <limits>

namespace ztune {
namespace {

using sql::prepare;
using sql::to_json;
using sql::to_time;

ResourceRequest read_resources(const Json& json) {
    const auto seconds = json["seconds"].integer();
    return {seconds ? std::optional<Duration>(std::chrono::seconds(*seconds)) : std::nullopt,
            json["guessed"].is_true(), static_cast<int>(json["cpus"].integer().value_or(0)),
            json["memory_kb"].integer().value_or(0), json["queue"].text()};
}

std::string resources_text(const ResourceRequest& resources) {
    if (resources == ResourceRequest{}) {
        return "{}";
    }
    Json json = Json::object({{"guessed", resources.estimated},
                              {"cpus", resources.cpus},
                              {"memory_kb", resources.memory_kb},
                              {"queue", resources.queue}});
    if (resources.time) {
        json.member("seconds") =
            std::int64_t{std::chrono::ceil<std::chrono::seconds>(*resources.time).count()};
    }
    return json.dump();
}

LogGap read_gap(const Json& json) {
    const std::int64_t last = json["gap_at"].integer().value_or(0);
    return {static_cast<GapKind>(std::clamp<std::int64_t>(json["gap"].integer().value_or(0), 0, 2)),
            static_cast<std::uint64_t>(json["first_gap_at"].integer().value_or(last)),
            static_cast<std::uint64_t>(last)};
}

Json gap_json(const LogGap& gap) {
    return Json::object({{"gap", static_cast<int>(gap.kind)},
                         {"first_gap_at", static_cast<std::int64_t>(gap.first_at)},
                         {"gap_at", static_cast<std::int64_t>(gap.last_at)}});
}

Caveats read_caveats(const Json& json) {
    Caveats caveats;
    for (const Json& entry : json.items()) {
        caveats.push_back({parse_caveat_kind(entry["kind"].text()).value_or(Caveat{}.kind),
                           entry["message"].text()});
    }
    return caveats;
}

std::string caveats_text(const Caveats& caveats) {
    Json json = Json::array();
    for (const auto& [kind, message] : caveats) {
        json.push(Json::object({{"kind", name_of(kind)}, {"message", message}}));
    }
    return json.dump();
}

std::optional<Failure> parse_failure(std::string_view reason, const std::string& message) {
    const auto known = parse_reason(reason);
    return known ? std::optional(Failure{*known, message}) : std::nullopt;
}

std::optional<std::string> reason_column(const std::optional<Failure>& failure) {
    return failure ? std::optional(std::string(name_of(failure->reason))) : std::nullopt;
}

std::optional<std::string> message_column(const std::optional<Failure>& failure) {
    return failure ? std::optional(failure->message) : std::nullopt;
}

std::string streams_text(const std::vector<LogStream>& streams) {
    Json json = Json::array();
    for (const LogStream& stream : streams) {
        json.push(Json::object({{"name", stream.name},
                                {"node", stream.node},
                                {"superseded", stream.superseded},
                                {"unfinished", stream.unfinished},
                                {"first_rank", stream.first_rank},
                                {"reason", reason_column(stream.crash)},
                                {"message", message_column(stream.crash)}}));
    }
    return json.dump();
}

JobOutcome read_outcome(SQLite::Statement& row) {
    JobOutcome outcome;
    outcome.failure = parse_failure(row.getColumn("job_reason").getString(),
                                    row.getColumn("job_message").getString());
    if (const SQLite::Column time = row.getColumn("run_time"); !time.isNull()) {
        outcome.run_time = Duration(time.getInt64());
    }
    if (const SQLite::Column cut = row.getColumn("cut_short"); !cut.isNull()) {
        outcome.cut_short = cut.getInt() != 0;
    }
    outcome.exit_status_known = row.getColumn("exit_status_known").getInt() != 0;
    outcome.logs_missing = row.getColumn("logs_missing").getInt() != 0;
    outcome.sidecars = to_json(row.getColumn("held_by")).texts();
    const Json streams = to_json(row.getColumn("streams"));
    for (const Json& entry : streams.items()) {
        outcome.streams.push_back({entry["name"].text(), entry["node"].text(),
                                   entry["superseded"].is_true(), entry["unfinished"].is_true(),
                                   entry["first_rank"].is_true(),
                                   parse_failure(entry["reason"].text(), entry["message"].text())});
    }
    const Json gaps = to_json(row.getColumn("gaps"));
    for (const auto& [stream, gap] : gaps.members()) {
        outcome.gaps[stream] = read_gap(gap);
    }
    outcome.caveats = read_caveats(to_json(row.getColumn("job_caveats")));
    return outcome;
}

} // namespace

Run read_run(SQLite::Statement& row) {
    Run run;
    run.repeat = row.getColumn("repeat").getInt();
    run.attempt = row.getColumn("attempt").getInt();
    run.job = row.getColumn("job").getString();
    run.job_id = row.getColumn("job_id").getString();
    run.state = parse_state(row.getColumn("state").getString()).value_or(RunState::failed);
    const std::string message = row.getColumn("message").getString();
    run.failure = parse_failure(row.getColumn("reason").getString(), message);
    run.prune_reason = run.failure ? "" : message;
    if (!row.getColumn("value").isNull()) {
        run.value = row.getColumn("value").getDouble();
    }
    const Json metrics = to_json(row.getColumn("metrics"));
    for (const auto& [name, value] : metrics.members()) {
        run.metrics[name] = value.number();
    }
    const Json units = to_json(row.getColumn("units"));
    for (const auto& [name, unit] : units.members()) {
        run.units[name] = unit.text();
    }
    run.caveats = read_caveats(to_json(row.getColumn("caveats")));
    run.outcome = read_outcome(row);
    run.node = row.getColumn("node").getString();
    run.stream = row.getColumn("stream").getString();
    run.has_log = row.getColumn("has_log").getInt() != 0;
    const Json positions = to_json(row.getColumn("positions"));
    for (const auto& [stream, position] : positions.members()) {
        run.log_positions[stream] = {
            position["cursor"].text(),
            static_cast<std::uint64_t>(position["length"].integer().value_or(0)),
            position["ending"].text(), read_gap(position)};
    }
    const Json curve = to_json(row.getColumn("curve"));
    for (const Json& point : curve.items()) {
        run.curve.push_back(
            {point.at("/0").integer().value_or(0),
             point.at("/1").number().value_or(std::numeric_limits<double>::quiet_NaN())});
    }
    run.gpus = row.getColumn("gpus").getInt();
    run.resources = read_resources(to_json(row.getColumn("booking")));
    run.devices = row.getColumn("devices").getString();
    run.outputs = to_json(row.getColumn("outputs")).texts();
    run.submitted = to_time(row.getColumn("submitted")).value_or(Time());
    run.started = to_time(row.getColumn("started"));
    run.finished = to_time(row.getColumn("finished"));
    run.backend_state = row.getColumn("witness").getString();
    run.cleanup_state =
        parse_cleanup_state(row.getColumn("remains").getString()).value_or(CleanupState::live);
    run.retried = row.getColumn("retried").getInt() != 0;
    return run;
}

void write_run(SQLite::Database& database, const std::string& study, int trial, const Run& run) {
    Json metrics = Json::object();
    for (const auto& [name, value] : run.metrics) {
        metrics.member(name) = value;
    }
    Json positions = Json::object();
    for (const auto& [stream, position] : run.log_positions) {
        Json& json = positions.member(stream) = gap_json(position.gap);
        json.member("cursor") = position.cursor;
        json.member("length") = static_cast<std::int64_t>(position.length);
        json.member("ending") = position.tail_hash;
    }
    Json units = Json::object();
    for (const auto& [name, unit] : run.units) {
        units.member(name) = unit;
    }
    const JobOutcome& job = run.outcome;
    Json gaps = Json::object();
    for (const auto& [stream, gap] : job.gaps) {
        gaps.member(stream) = gap_json(gap);
    }
    Json curve = Json::array();
    for (const IntermediateValue& point : run.curve) {
        curve.push(Json::array({point.step, point.value}));
    }
    const auto message =
        run.failure || run.prune_reason.empty() ? message_column(run.failure) : run.prune_reason;
    prepare(
        database,
        "REPLACE INTO runs (study, trial, repeat, attempt, job, job_id, state, reason, message, "
        "value, metrics, node, stream, has_log, positions, submitted, started, finished, "
        "witness, remains, gpus, devices, curve, booking, units, caveats, job_reason, job_message, "
        "job_caveats, run_time, cut_short, exit_status_known, logs_missing, held_by, streams, "
        "gaps, outputs, retried) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
        "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        study, trial, run.repeat, run.attempt, run.job, run.job_id, std::string(name_of(run.state)),
        reason_column(run.failure), message, run.value, metrics.dump(), run.node, run.stream,
        int{run.has_log}, positions.dump(), run.submitted, run.started, run.finished,
        run.backend_state, std::string(name_of(run.cleanup_state)), run.gpus, run.devices,
        curve.dump(), resources_text(run.resources), units.dump(), caveats_text(run.caveats),
        reason_column(job.failure), message_column(job.failure), caveats_text(job.caveats),
        job.run_time, std::optional<int>(job.cut_short), int{job.exit_status_known},
        int{job.logs_missing}, Json(job.sidecars).dump(), streams_text(job.streams), gaps.dump(),
        Json(run.outputs).dump(), int{run.retried})
        .exec();
}

} // namespace ztune
