#include "store/store.hpp"

#include "store/schema.hpp"
#include "util/files.hpp"

#include <SQLiteCpp/Backup.h>
#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>
#include <fcntl.h>
#include <sqlite3.h>

namespace ztune {
namespace {

constexpr int busy_milliseconds = 60'000;
constexpr const char* reading = "BEGIN";
constexpr const char* writing = "BEGIN IMMEDIATE";

[[noreturn]] void translate(const SQLite::Exception& error, const fs::path& path) {
    const std::string message = fmt::format("{}: {}", display_path(path), error.what());
    const int code = error.getErrorCode();
    if (code == SQLITE_FULL || code == SQLITE_BUSY) {
        throw Unavailable(message);
    }
    if (code == SQLITE_IOERR) {
        throw Unavailable(message + "; the disk may be full, or over a quota");
    }
    const bool damaged = code == SQLITE_NOTADB || code == SQLITE_CORRUPT;
    throw Error(message + (damaged ? "; restore it from a copy, or choose another with --db" : ""));
}

template <typename T> void bind_one(SQLite::Statement& statement, int index, const T& value) {
    statement.bind(index, value);
}

void bind_one(SQLite::Statement& statement, int index, const Time& time) {
    statement.bind(index, std::int64_t{time.time_since_epoch().count()});
}

template <typename T>
void bind_one(SQLite::Statement& statement, int index, const std::optional<T>& value) {
    if (value) {
        bind_one(statement, index, *value);
    }
}

template <typename... Values>
SQLite::Statement prepare(SQLite::Database& database, const char* sql, const Values&... values) {
    SQLite::Statement statement(database, sql);
    if constexpr (sizeof...(values) > 0) {
        int index = 0;
        (bind_one(statement, ++index, values), ...);
    }
    return statement;
}

std::optional<Time> to_time(const SQLite::Column& column) {
    return column.isNull() ? std::nullopt : std::optional(Time(Duration(column.getInt64())));
}

Json to_json(const SQLite::Column& column) {
    return Json::parse(column.getString());
}

Booking read_booking(const Json& json) {
    const auto seconds = json["seconds"].integer();
    return {seconds ? std::optional<Duration>(std::chrono::seconds(*seconds)) : std::nullopt,
            json["guessed"].is_true(), static_cast<int>(json["cpus"].integer().value_or(0)),
            json["memory_kb"].integer().value_or(0), json["queue"].text()};
}

std::string booking_text(const Booking& booking) {
    if (booking == Booking{}) {
        return "{}";
    }
    Json json = Json::object({{"guessed", booking.guessed},
                              {"cpus", booking.cpus},
                              {"memory_kb", booking.memory_kb},
                              {"queue", booking.queue}});
    if (booking.time) {
        json.member("seconds") =
            std::int64_t{std::chrono::ceil<std::chrono::seconds>(*booking.time).count()};
    }
    return json.dump();
}

Run read_run(SQLite::Statement& row) {
    Run run;
    run.repeat = row.getColumn("repeat").getInt();
    run.attempt = row.getColumn("attempt").getInt();
    run.job = row.getColumn("job").getString();
    run.job_id = row.getColumn("job_id").getString();
    run.state = state_named(row.getColumn("state").getString()).value_or(State::failed);
    if (const auto reason = reason_named(row.getColumn("reason").getString())) {
        run.failure = {*reason, row.getColumn("message").getString()};
    } else {
        run.note = row.getColumn("message").getString();
    }
    if (!row.getColumn("value").isNull()) {
        run.value = row.getColumn("value").getDouble();
    }
    const Json metrics = to_json(row.getColumn("metrics"));
    for (const auto& [name, value] : metrics.members()) {
        run.metrics[name] = value.number();
    }
    run.node = row.getColumn("node").getString();
    run.stream = row.getColumn("stream").getString();
    run.has_log = row.getColumn("has_log").getInt() != 0;
    const Json positions = to_json(row.getColumn("positions"));
    for (const auto& [stream, position] : positions.members()) {
        run.positions[stream] = {
            position["cursor"].text(),
            static_cast<std::uint64_t>(position["length"].integer().value_or(0)),
            position["ending"].text(),
            static_cast<Gap>(std::clamp<std::int64_t>(position["gap"].integer().value_or(0), 0, 2)),
            static_cast<std::uint64_t>(position["gap_at"].integer().value_or(0))};
    }
    const Json curve = to_json(row.getColumn("curve"));
    for (const Json& milestone : curve.items()) {
        run.curve.push_back(
            {milestone.at("/0").integer().value_or(0),
             milestone.at("/1").number().value_or(std::numeric_limits<double>::quiet_NaN())});
    }
    run.gpus = row.getColumn("gpus").getInt();
    run.booking = read_booking(to_json(row.getColumn("booking")));
    run.devices = row.getColumn("devices").getString();
    run.submitted = to_time(row.getColumn("submitted")).value_or(Time());
    run.started = to_time(row.getColumn("started"));
    run.finished = to_time(row.getColumn("finished"));
    run.witness = row.getColumn("witness").getString();
    run.remains = remains_named(row.getColumn("remains").getString()).value_or(Remains::live);
    return run;
}

void write_run(SQLite::Database& database, const std::string& study, int trial, const Run& run) {
    Json metrics = Json::object();
    for (const auto& [name, value] : run.metrics) {
        metrics.member(name) = value;
    }
    Json positions = Json::object();
    for (const auto& [stream, position] : run.positions) {
        positions.member(stream) =
            Json::object({{"cursor", position.cursor},
                          {"length", static_cast<std::int64_t>(position.length)},
                          {"ending", position.ending},
                          {"gap", static_cast<int>(position.gap)},
                          {"gap_at", static_cast<std::int64_t>(position.gap_at)}});
    }
    Json curve = Json::array();
    for (const Milestone& milestone : run.curve) {
        curve.push(Json::array({milestone.step, milestone.value}));
    }
    std::optional<std::string> reason;
    std::optional<std::string> message;
    if (run.failure) {
        reason = name_of(run.failure->reason);
        message = run.failure->message;
    } else if (!run.note.empty()) {
        message = run.note;
    }
    prepare(
        database,
        "REPLACE INTO runs (study, trial, repeat, attempt, job, job_id, state, reason, message, "
        "value, metrics, node, stream, has_log, positions, submitted, started, finished, "
        "witness, remains, gpus, devices, curve, booking) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        study, trial, run.repeat, run.attempt, run.job, run.job_id, std::string(name_of(run.state)),
        reason, message, run.value, metrics.dump(), run.node, run.stream, int{run.has_log},
        positions.dump(), run.submitted, run.started, run.finished, run.witness,
        std::string(name_of(run.remains)), run.gpus, run.devices, curve.dump(),
        booking_text(run.booking))
        .exec();
}

std::unique_ptr<SQLite::Database> copy_in_memory(SQLite::Database& database) {
    auto copy = std::make_unique<SQLite::Database>(":memory:", SQLite::OPEN_READWRITE);
    if (const int code = SQLite::Backup(*copy, database).executeStep(); code != SQLITE_DONE) {
        throw SQLite::Exception(sqlite3_errstr(code), code);
    }
    return copy;
}

void write_study(SQLite::Database& database, const StudyRecord& study) {
    prepare(database,
            "INSERT INTO studies (id, name, base_job, place, templated, seed, trials, parallel, "
            "logs, ending, earlier, files, recency) "
            "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, "
            "(SELECT coalesce(max(recency), 0) + 1 FROM studies)) "
            "ON CONFLICT (id) DO UPDATE SET base_job = ?3, place = ?4, templated = ?5, "
            "seed = ?6, trials = ?7, parallel = ?8, logs = ?9, ending = ?10, "
            "earlier = ?11, files = ?12, recency = excluded.recency",
            study.id, study.name, study.base.job.dump(), study.base.place.dump(),
            int{study.base.templated}, study.seed, study.trials, study.parallel,
            study.logs.string(), study.ending, study.earlier.dump(), study.base.files.dump())
        .exec();
    prepare(database,
            "WITH newest AS (SELECT * FROM specs WHERE study = ?1 "
            "ORDER BY revision DESC LIMIT 1) "
            "INSERT INTO specs (study, revision, path, text) "
            "SELECT ?1, coalesce((SELECT revision FROM newest), 0) + 1, ?2, ?3 "
            "WHERE NOT EXISTS (SELECT 1 FROM newest WHERE path = ?2 AND text = ?3)",
            study.id, study.source.path.string(), study.source.text)
        .exec();
}

void write_trials(SQLite::Database& database, const std::string& study_id,
                  const std::vector<const Trial*>& trials) {
    for (const Trial* const trial : trials) {
        prepare(database,
                "INSERT OR IGNORE INTO trials (study, number, params, baseline) VALUES (?, ?, "
                "?, ?)",
                study_id, trial->number, trial->point.to_stored().dump(), int{trial->baseline})
            .exec();
        for (const Run& run : trial->runs) {
            write_run(database, study_id, trial->number, run);
        }
    }
}

} // namespace

template <typename Step> auto Store::transact(const char* begin, Step step) const {
    try {
        database_->exec(begin);
        auto result = step(*database_);
        database_->exec("COMMIT");
        return result;
    } catch (const SQLite::Exception& error) {
        database_->tryExec("ROLLBACK");
        translate(error, path_);
    } catch (const Error& error) {
        database_->tryExec("ROLLBACK");
        fail("{} is damaged: {}", display_path(path_), error.what());
    }
}

Store::Store(const fs::path& path, Open open) : path_(fs::weakly_canonical(fs::absolute(path))) {
    if (fs::is_directory(path_)) {
        fail("{} is a folder; --db names a file", path.string());
    }
    if (open == Open::or_create) {
        make_folders(path_.parent_path());
        File::try_open(path_, O_RDWR | O_CREAT | O_EXCL, File::owner_only);
    } else if (!fs::exists(path_)) {
        fail("there is no database at {}; name one with --db, or start a study with 'ztune run'",
             path.string());
    }
    check_header(path_);
    try {
        database_ = std::make_unique<SQLite::Database>(path_.string(), SQLite::OPEN_READWRITE,
                                                       busy_milliseconds);
        database_->exec("PRAGMA foreign_keys = ON");
        if (!is_current(*database_, open == Open::or_create)) {
            if (open == Open::to_read) {
                database_ = copy_in_memory(*database_);
            }
            migrate(*database_, open == Open::or_create);
        }
    } catch (const SQLite::Exception& error) {
        translate(error, path_);
    }
}

Store::~Store() = default;

Strings Store::study_names() const {
    return transact(reading, [](SQLite::Database& database) {
        Strings names;
        for (auto row = prepare(database, "SELECT name FROM studies ORDER BY recency DESC");
             row.executeStep();) {
            names.push_back(row.getColumn(0).getString());
        }
        return names;
    });
}

std::optional<StudyRecord> Store::find_study(const std::string& name) const {
    return transact(reading, [&](SQLite::Database& database) -> std::optional<StudyRecord> {
        auto row = prepare(database,
                           "SELECT * FROM studies JOIN specs ON study = id WHERE name = ? "
                           "ORDER BY revision DESC LIMIT 1",
                           name);
        if (!row.executeStep()) {
            return std::nullopt;
        }
        return StudyRecord{
            .id = row.getColumn("id").getString(),
            .name = name,
            .source = {row.getColumn("path").getString(), row.getColumn("text").getString()},
            .base = {to_json(row.getColumn("base_job")), to_json(row.getColumn("place")),
                     row.getColumn("templated").getInt() != 0, to_json(row.getColumn("files"))},
            .seed = row.getColumn("seed").getInt64(),
            .trials = row.getColumn("trials").getInt(),
            .parallel = row.getColumn("parallel").getInt(),
            .logs = row.getColumn("logs").getString(),
            .ending = row.getColumn("ending").getString(),
            .earlier = to_json(row.getColumn("earlier")),
        };
    });
}

void Store::save_study(const StudyRecord& study, const std::vector<const Trial*>& trials) {
    // It can hold a base job's secrets, and may have been made by `touch` or copied.
    std::error_code ignored;
    fs::permissions(path_, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove,
                    ignored);
    transact(writing, [&](SQLite::Database& database) {
        write_study(database, study);
        write_trials(database, study.id, trials);
        return trials.size();
    });
}

std::vector<Trial> Store::trials(const std::string& study_id) const {
    return transact(reading, [&](SQLite::Database& database) {
        std::vector<Trial> trials;
        auto row = prepare(database,
                           "SELECT params, baseline, runs.* FROM trials JOIN runs ON "
                           "runs.study = trials.study AND trial = number WHERE trials.study = ? "
                           "ORDER BY number, repeat, attempt",
                           study_id);
        while (row.executeStep()) {
            const int number = row.getColumn("trial").getInt();
            if (trials.empty() || trials.back().number != number) {
                trials.push_back({number,
                                  Point::from_stored(to_json(row.getColumn("params"))),
                                  row.getColumn("baseline").getInt() != 0,
                                  {}});
            }
            trials.back().runs.push_back(read_run(row));
        }
        return trials;
    });
}

void Store::save_trials(const std::string& study_id, const std::vector<const Trial*>& trials) {
    transact(writing, [&](SQLite::Database& database) {
        write_trials(database, study_id, trials);
        return trials.size();
    });
}

void Store::erase_trials(const std::string& study_id) {
    transact(writing, [&](SQLite::Database& database) {
        return prepare(database, "DELETE FROM trials WHERE study = ?", study_id).exec();
    });
}

} // namespace ztune
