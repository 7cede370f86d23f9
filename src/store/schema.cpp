#include "store/schema.hpp"

#include "util/error.hpp"
#include "util/files.hpp"

#include <SQLiteCpp/Database.h>
#include <fcntl.h>

#include <array>

namespace ztune {
namespace {

/// The bytes "ztun" mark a SQLite file as ztune's.
constexpr int application_id = 0x7a74756e;

/// Migration n upgrades format n to format n + 1. A released migration must never change.
constexpr std::array migrations{R"(
CREATE TABLE studies (
  id TEXT PRIMARY KEY,
  name TEXT NOT NULL UNIQUE,
  base_job TEXT NOT NULL,
  place TEXT NOT NULL,
  templated INTEGER NOT NULL,
  seed INTEGER NOT NULL,
  trials INTEGER NOT NULL,
  parallel INTEGER NOT NULL,
  logs TEXT NOT NULL,
  ending TEXT NOT NULL,
  recency INTEGER NOT NULL
);
CREATE TABLE specs (
  study TEXT NOT NULL REFERENCES studies (id) ON DELETE CASCADE,
  revision INTEGER NOT NULL,
  path TEXT NOT NULL,
  text TEXT NOT NULL,
  PRIMARY KEY (study, revision)
);
CREATE TABLE trials (
  study TEXT NOT NULL REFERENCES studies (id) ON DELETE CASCADE,
  number INTEGER NOT NULL,
  params TEXT NOT NULL,
  baseline INTEGER NOT NULL,
  PRIMARY KEY (study, number)
) WITHOUT ROWID;
CREATE TABLE runs (
  study TEXT NOT NULL,
  trial INTEGER NOT NULL,
  repeat INTEGER NOT NULL,
  attempt INTEGER NOT NULL,
  job TEXT NOT NULL,
  job_id TEXT NOT NULL,
  state TEXT NOT NULL,
  reason TEXT,
  message TEXT,
  value REAL,
  metrics TEXT NOT NULL,
  node TEXT NOT NULL,
  stream TEXT NOT NULL,
  has_log INTEGER NOT NULL,
  positions TEXT NOT NULL,
  submitted INTEGER NOT NULL, -- times are microseconds since 1970, UTC
  started INTEGER,
  finished INTEGER,
  witness TEXT NOT NULL,
  remains TEXT NOT NULL,
  PRIMARY KEY (study, trial, repeat, attempt),
  FOREIGN KEY (study, trial) REFERENCES trials (study, number) ON DELETE CASCADE
) WITHOUT ROWID;
)",
                                R"(
ALTER TABLE studies ADD COLUMN earlier TEXT NOT NULL DEFAULT '{}';
)",
                                R"(
ALTER TABLE studies ADD COLUMN files TEXT NOT NULL DEFAULT '{}';
ALTER TABLE runs ADD COLUMN gpus INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN devices TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN curve TEXT NOT NULL DEFAULT '[]';
)",
                                R"(
ALTER TABLE runs ADD COLUMN booking TEXT NOT NULL DEFAULT '{}';
)",
                                R"(
ALTER TABLE studies ADD COLUMN confirms_by_default INTEGER NOT NULL DEFAULT 0;
ALTER TABLE studies ADD COLUMN inputs TEXT NOT NULL DEFAULT '{}';
ALTER TABLE runs ADD COLUMN units TEXT NOT NULL DEFAULT '{}';
ALTER TABLE runs ADD COLUMN caveats TEXT NOT NULL DEFAULT '[]';
ALTER TABLE runs ADD COLUMN job_reason TEXT;
ALTER TABLE runs ADD COLUMN job_message TEXT;
ALTER TABLE runs ADD COLUMN job_caveats TEXT NOT NULL DEFAULT '[]';
ALTER TABLE runs ADD COLUMN run_time INTEGER;
ALTER TABLE runs ADD COLUMN cut_short INTEGER;
ALTER TABLE runs ADD COLUMN exit_status_known INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN logs_missing INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN held_by TEXT NOT NULL DEFAULT '[]';
ALTER TABLE runs ADD COLUMN streams TEXT NOT NULL DEFAULT '[]';
ALTER TABLE runs ADD COLUMN gaps TEXT NOT NULL DEFAULT '{}';

-- Earlier formats kept the following facts only in the words of a run's message.
UPDATE runs SET job_reason = reason, job_message = message
  WHERE reason NOT IN ('no_match', 'not_finite');
UPDATE runs SET cut_short = 1 WHERE instr(message, 'an earlier stop_after cut its job short');
UPDATE runs SET gaps = json_object(stream, json_object('gap', 1))
  WHERE instr(message, 'the log of ' || stream || ' was not read from its start');
UPDATE runs SET gaps = json_object(stream, json_object('gap', 2))
  WHERE instr(message, 'part of the log of ' || stream || ' is gone for good');
UPDATE runs SET message = NULL, caveats = json_array(json_object(
    'kind', CASE WHEN cut_short THEN 'cut_short' ELSE 'log_incomplete' END, 'message', message))
  WHERE state = 'complete' AND message IS NOT NULL;
)",
                                R"(
ALTER TABLE studies ADD COLUMN home TEXT NOT NULL DEFAULT '';
ALTER TABLE studies ADD COLUMN host TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN outputs TEXT NOT NULL DEFAULT '[]';
ALTER TABLE runs ADD COLUMN retried INTEGER NOT NULL DEFAULT 0;
)"};

constexpr int current_format = migrations.size();

[[noreturn]] void fail_foreign_database(const fs::path& path) {
    fail("{} is another program's database; choose a file with --db", display_path(path));
}

void check_format(const fs::path& path, int format) {
    if (format < 0 || format > current_format) {
        fail("{} has format {}, from a newer ztune; this one reads up to format {}",
             display_path(path), format, current_format);
    }
}

int checked_format(SQLite::Database& database, bool may_create) {
    const int format = database.execAndGet("PRAGMA user_version").getInt();
    if (database.execAndGet("PRAGMA application_id").getInt() != application_id) {
        if (format != 0 ||
            database.execAndGet("SELECT count(*) FROM sqlite_master").getInt() != 0) {
            fail_foreign_database(database.getFilename());
        }
        if (!may_create) {
            fail("{} holds no study", display_path(database.getFilename()));
        }
    }
    check_format(database.getFilename(), format);
    return format;
}

int big_endian(std::string_view bytes) {
    std::uint32_t number = 0;
    for (const char byte : bytes) {
        number = (number << 8U) | static_cast<unsigned char>(byte);
    }
    return static_cast<int>(number);
}

} // namespace

void check_database_header(const fs::path& path) {
    // https://www.sqlite.org/fileformat.html#the_database_header
    constexpr std::size_t size = 100;
    if (!fs::is_regular_file(path)) {
        fail("{} is not a plain file; choose one with --db", display_path(path));
    }
    const std::string header = File(path, O_RDONLY).read(size);
    if (header.empty()) {
        return;
    }
    if (header.size() < size || !header.starts_with("SQLite format 3")) {
        fail("{} is not a database; choose a file with --db", display_path(path));
    }
    if (big_endian(header.substr(68, 4)) != application_id) {
        fail_foreign_database(path);
    }
    check_format(path, big_endian(header.substr(60, 4)));
}

bool is_current_format(SQLite::Database& database, bool may_create) {
    database.exec("BEGIN");
    const bool current = checked_format(database, may_create) == current_format;
    database.exec("COMMIT");
    return current;
}

void migrate(SQLite::Database& database, bool may_create) {
    database.exec("BEGIN IMMEDIATE");
    for (int format = checked_format(database, may_create); format < current_format; ++format) {
        database.exec(migrations.at(static_cast<std::size_t>(format)));
    }
    database.exec(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT",
                              application_id, current_format));
}

} // namespace ztune
