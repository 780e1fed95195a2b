/* Queries on a SQLite file, which is not trusted. */
#ifndef MS_READ_SQL_H
#define MS_READ_SQL_H

#include "frame/builder.h"
#include "read/source.h"

#include <sqlite3.h>

/* Zero-initialize it. */
typedef struct {
    sqlite3 *database;
    ms_buffer image; /* the whole file, where it is compressed or comes from a pipe */
    sqlite3_stmt *statement;
    ms_builder *builders;
    size_t column_count;
    size_t row_count;
    int claim; /* the descriptor that holds a writer's lock, or 0 */
} ms_sql;

/* Opens it read-only. */
bool ms_sql_open(ms_sql *sql, ms_source *source, ms_error *error);

/* Opens or creates it as its only writer, and fails if there is one. Readers are not blocked. */
bool ms_sql_lock(ms_sql *sql, const char *path, ms_error *error);

void ms_sql_close(ms_sql *sql);

/* Runs all the statements but the last, which may make temporary tables, and leaves the last one
 * in `statement` for the caller to bind values to. */
bool ms_sql_prepare(ms_sql *sql, const char *text, ms_error *error);

/* Runs that statement into `builders`. A column that is declared BOOLEAN gives booleans. */
bool ms_sql_collect(ms_sql *sql, ms_error *error);

#endif
