#pragma once

namespace SQLite {
class Database;
}

namespace ztune {

/// Makes an empty database ztune's, and brings one of an older format up to date. Throws `Error`,
/// changing nothing, for one that is another program's or a newer release's.
void prepare_schema(SQLite::Database& database, bool may_create);

} // namespace ztune
