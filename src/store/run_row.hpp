#pragma once

#include "core/trial.hpp"

namespace SQLite {
class Database;
class Statement;
} // namespace SQLite

namespace ztune {

/// Reads the statement's current row, which has all the columns of the table `runs`.
Run read_run(SQLite::Statement& row);
/// Inserts or replaces the run's row.
void write_run(SQLite::Database& database, const std::string& study, int trial, const Run& run);

} // namespace ztune
