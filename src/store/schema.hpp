#pragma once

#include <filesystem>

namespace SQLite {
class Database;
}

namespace ztune {

/// Throws `Error` if the file's header shows that this release cannot use it. Call this before
/// SQLite opens the file, because opening can modify another program's database.
void check_database_header(const std::filesystem::path& path);

// The next two functions throw `Error`, and change nothing, if the database belongs to another
// program or a newer release, or if it is empty and `may_create` is false.

bool is_current_format(SQLite::Database& database, bool may_create);
/// Creates the tables in an empty database, or upgrades a database in an older format.
void migrate(SQLite::Database& database, bool may_create);

} // namespace ztune
