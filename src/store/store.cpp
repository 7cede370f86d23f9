#include "store/store.hpp"

#include "store/run_row.hpp"
#include "store/schema.hpp"
#include "store/statement.hpp"
#include "util/files.hpp"

#include <SQLiteCpp/Backup.h>
#include <fcntl.h>
#include <sqlite3.h>

namespace ztune {
namespace {

using sql::prepare;
using sql::to_json;

constexpr int busy_timeout_ms = 60'000;
constexpr const char* begin_read = "BEGIN";
constexpr const char* begin_write = "BEGIN IMMEDIATE";

[[noreturn]] void throw_store_error(const SQLite::Exception& error, const fs::path& path) {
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
            "logs, ending, earlier, files, confirms_by_default, inputs, home, host, recency) "
            "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, "
            "(SELECT coalesce(max(recency), 0) + 1 FROM studies)) "
            "ON CONFLICT (id) DO UPDATE SET base_job = ?3, place = ?4, templated = ?5, "
            "seed = ?6, trials = ?7, parallel = ?8, logs = ?9, ending = ?10, "
            "earlier = ?11, files = ?12, inputs = ?14, home = ?15, host = ?16, "
            "recency = excluded.recency",
            study.id, study.name, study.base.job.dump(), study.base.location.dump(),
            int{study.base.templated}, study.seed, study.trials, study.parallel,
            study.logs.string(), study.stop_reason, study.warm_start.dump(),
            study.base.files.dump(), int{study.source.confirms_by_default}, study.inputs.dump(),
            study.database_path.string(), study.host)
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
        throw_store_error(error, path_);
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
        make_directories(path_.parent_path());
        File::try_open(path_, O_RDWR | O_CREAT | O_EXCL, File::owner_only);
    } else if (!fs::exists(path_)) {
        fail("there is no database at {}; name one with --db, or start a study with 'ztune run'",
             path.string());
    }
    check_database_header(path_);
    try {
        database_ = std::make_unique<SQLite::Database>(path_.string(), SQLite::OPEN_READWRITE,
                                                       busy_timeout_ms);
        database_->exec("PRAGMA foreign_keys = ON");
        if (!is_current_format(*database_, open == Open::or_create)) {
            if (open == Open::read_only) {
                database_ = copy_in_memory(*database_);
            }
            migrate(*database_, open == Open::or_create);
        }
    } catch (const SQLite::Exception& error) {
        throw_store_error(error, path_);
    }
}

Store::~Store() = default;

Strings Store::study_names() const {
    return transact(begin_read, [](SQLite::Database& database) {
        Strings names;
        for (auto row = prepare(database, "SELECT name FROM studies ORDER BY recency DESC");
             row.executeStep();) {
            names.push_back(row.getColumn(0).getString());
        }
        return names;
    });
}

std::optional<StudyRecord> Store::find_study(const std::string& name) const {
    return transact(begin_read, [&](SQLite::Database& database) -> std::optional<StudyRecord> {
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
            .source = {row.getColumn("path").getString(), row.getColumn("text").getString(),
                       row.getColumn("confirms_by_default").getInt() != 0},
            .base = {to_json(row.getColumn("base_job")), to_json(row.getColumn("place")),
                     row.getColumn("templated").getInt() != 0, to_json(row.getColumn("files"))},
            .seed = row.getColumn("seed").getInt64(),
            .trials = row.getColumn("trials").getInt(),
            .parallel = row.getColumn("parallel").getInt(),
            .logs = row.getColumn("logs").getString(),
            .stop_reason = row.getColumn("ending").getString(),
            .warm_start = to_json(row.getColumn("earlier")),
            .inputs = to_json(row.getColumn("inputs")),
            .database_path = row.getColumn("home").getString(),
            .host = row.getColumn("host").getString(),
        };
    });
}

void Store::save_study(const StudyRecord& study, const std::vector<const Trial*>& trials) {
    // The file can contain a base job's secrets, and may be readable by others if it was copied or
    // created with `touch`.
    std::error_code ignored;
    fs::permissions(path_, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove,
                    ignored);
    transact(begin_write, [&](SQLite::Database& database) {
        write_study(database, study);
        write_trials(database, study.id, trials);
        return trials.size();
    });
}

std::vector<Trial> Store::trials(const std::string& study_id) const {
    return transact(begin_read, [&](SQLite::Database& database) {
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

std::set<std::string> Store::job_names() const {
    return transact(begin_read, [](SQLite::Database& database) {
        std::set<std::string> names;
        for (auto row = prepare(database, "SELECT job FROM runs"); row.executeStep();) {
            names.insert(row.getColumn(0).getString());
        }
        return names;
    });
}

void Store::save_trials(const std::string& study_id, const std::vector<const Trial*>& trials) {
    transact(begin_write, [&](SQLite::Database& database) {
        write_trials(database, study_id, trials);
        return trials.size();
    });
}

void Store::erase_trials(const std::string& study_id) {
    transact(begin_write, [&](SQLite::Database& database) {
        return prepare(database, "DELETE FROM trials WHERE study = ?", study_id).exec();
    });
}

} // namespace ztune
