#pragma once

#include <filesystem>

namespace SQLite {
class Database;
}

namespace ztune {

/// Throws `Error` for a file that is plainly not for this release. It comes before SQLite opens the
/// file, which can itself change another program's.
void check_database_header(const std::filesystem::path& path);

// These throw `Error`, changing nothing, for a database that is another program's or a newer
// release's, or is empty when `may_create` is false.

bool is_current_format(SQLite::Database& database, bool may_create);
/// Makes an empty database ztune's, and brings one of an older format up to date.
void migrate(SQLite::Database& database, bool may_create);

} // namespace ztune
