/* A table as a SQLite database. Names are quoted and values bound, so neither can become SQL. */
#include "write/records.h"

#include <sqlite3.h>

static char *create_statement(const ms_table *table, const char *name) {
    static const char *const types[] = {"", " BOOLEAN", " INTEGER", " REAL", " TEXT"};
    sqlite3_str *sql = sqlite3_str_new(NULL);
    /* The file is new and still temporary, so it needs no journal. */
    sqlite3_str_appendf(sql, "PRAGMA journal_mode = OFF; BEGIN; CREATE TABLE \"%w\" (", name);
    for (size_t i = 0; i < table->column_count; i++) {
        sqlite3_str_appendf(sql, "%s\"%.*w\"%s", i ? ", " : "", (int)table->names[i].length,
                            table->names[i].bytes, types[table->columns[i]->type]);
    }
    sqlite3_str_appendall(sql, ")");
    return sqlite3_str_finish(sql);
}

static char *insert_statement(const ms_table *table, const char *name) {
    sqlite3_str *sql = sqlite3_str_new(NULL);
    sqlite3_str_appendf(sql, "INSERT INTO \"%w\" VALUES (?", name);
    for (size_t i = 1; i < table->column_count; i++) sqlite3_str_appendall(sql, ", ?");
    sqlite3_str_appendall(sql, ")");
    return sqlite3_str_finish(sql);
}

static int bind_cell(sqlite3_stmt *insert, int place, const ms_column *column, size_t row) {
    if (ms_column_is_missing(column, row)) return sqlite3_bind_null(insert, place);
    switch (column->type) {
    case MS_BOOLEAN: return sqlite3_bind_int(insert, place, column->booleans[row]);
    case MS_INTEGER: return sqlite3_bind_int64(insert, place, column->integers[row]);
    case MS_REAL: return sqlite3_bind_double(insert, place, column->reals[row]);
    default: {
        ms_text text = ms_column_text(column, row);
        return sqlite3_bind_text64(insert, place, text.bytes, text.length, SQLITE_STATIC,
                                   SQLITE_UTF8);
    }
    }
}

static bool insert_rows(sqlite3_stmt *insert, const ms_table *table) {
    for (size_t row = 0; row < table->row_count; row++) {
        for (size_t i = 0; i < table->column_count; i++) {
            if (bind_cell(insert, (int)i + 1, table->columns[i], row) != SQLITE_OK) return false;
        }
        if (sqlite3_step(insert) != SQLITE_DONE || sqlite3_reset(insert) != SQLITE_OK) return false;
    }
    return true;
}

bool ms_write_database(ms_output *output, const ms_table *table, const char *name,
                       ms_error *error) {
    if (!output->temporary_path) return ms_fail(error, "a database must go to a regular file");
    if (table->column_count == 0) return ms_fail(error, "a database table needs a column");
    /* SQLite would apply the old database's log or journal to the new one. */
    static const char *const companions[] = {"-wal", "-shm", "-journal", NULL};
    output->companions = companions;
    char *create = create_statement(table, name);
    char *insert_text = insert_statement(table, name);
    /* A relative path must not be taken for a `file:` URI. */
    char *path =
        sqlite3_mprintf("%s%s", *output->temporary_path == '/' ? "" : "./", output->temporary_path);
    sqlite3 *database = NULL;
    sqlite3_stmt *insert = NULL;
    bool written = create && insert_text && path &&
                   sqlite3_open_v2(path, &database, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK &&
                   sqlite3_exec(database, create, NULL, NULL, NULL) == SQLITE_OK &&
                   sqlite3_prepare_v2(database, insert_text, -1, &insert, NULL) == SQLITE_OK &&
                   insert_rows(insert, table) &&
                   sqlite3_exec(database, "COMMIT", NULL, NULL, NULL) == SQLITE_OK;
    if (!written) ms_fail(error, "%s", sqlite3_errmsg(database));
    sqlite3_finalize(insert);
    sqlite3_close(database);
    sqlite3_free(path);
    sqlite3_free(insert_text);
    sqlite3_free(create);
    return written;
}
