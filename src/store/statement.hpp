#pragma once

#include "util/json.hpp"
#include "util/time.hpp"

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>

// These helpers convert ztune's types to and from SQL values.

namespace ztune::sql {

template <typename T> void bind_one(SQLite::Statement& statement, int index, const T& value) {
    statement.bind(index, value);
}

inline void bind_one(SQLite::Statement& statement, int index, const Time& time) {
    statement.bind(index, std::int64_t{time.time_since_epoch().count()});
}

inline void bind_one(SQLite::Statement& statement, int index, const Duration& duration) {
    statement.bind(index, std::int64_t{duration.count()});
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

inline std::optional<Time> to_time(const SQLite::Column& column) {
    return column.isNull() ? std::nullopt : std::optional(Time(Duration(column.getInt64())));
}

inline Json to_json(const SQLite::Column& column) {
    return Json::parse(column.getString());
}

} // namespace ztune::sql
