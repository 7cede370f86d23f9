#pragma once

#include <filesystem>

namespace SQLite {
class Database;
}

namespace ztune {

/// Throws `Error` for a file that is plainly not for this release. It comes before SQLite opens the
/// file, which can itself change another program's.
void check_header(const std::filesystem::path& path);

/// Makes an empty database ztune's, and brings one of an older format up to date. Throws `Error`,
/// changing nothing, for one that is another program's or a newer release's.
void prepare_schema(SQLite::Database& database, bool may_create);

} // namespace ztune
