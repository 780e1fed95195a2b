#include "read/sql.h"

#include "base/encoding.h"
#include "base/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { BLOCK_SIZE = 1 << 20, BUSY_MILLISECONDS = 5000, WRITE_VERSION_OFFSET = 18 };
enum { STEPS_BETWEEN_LOOKS = 10000 };

static int should_stop(void *context) {
    (void)context;
    return ms_interrupted();
}

static bool fail_sql(const ms_sql *sql, ms_error *error) {
    int cause = sqlite3_system_errno(sql->database);
    int code = sqlite3_errcode(sql->database);
    bool has_cause = cause && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN);
    return ms_fail(error, "SQLite: %s%s%s", sqlite3_errmsg(sql->database), has_cause ? ": " : "",
                   has_cause ? strerror(cause) : "");
}

static bool connect(sqlite3 **database, const char *path, int flags) {
    /* A relative path must not be taken for a `file:` URI. */
    char *plain = sqlite3_mprintf("%s%s", *path == '/' ? "" : "./", path);
    bool opened =
        plain && sqlite3_open_v2(plain, database, flags | SQLITE_OPEN_NOMUTEX, NULL) == SQLITE_OK;
    sqlite3_free(plain);
    return opened;
}

static int touch(sqlite3 *database) {
    sqlite3_exec(database, "PRAGMA schema_version", NULL, NULL, NULL);
    return sqlite3_extended_errcode(database);
}

static bool open_file(ms_sql *sql, const char *path, ms_error *error) {
    if (!connect(&sql->database, path, SQLITE_OPEN_READONLY)) return fail_sql(sql, error);
    /* A writer that was killed leaves a journal, which only another writer can roll back. */
    if (touch(sql->database) == SQLITE_READONLY_ROLLBACK) {
        sqlite3 *writer = NULL;
        if (connect(&writer, path, SQLITE_OPEN_READWRITE)) touch(writer);
        sqlite3_close(writer);
    }
    return true;
}

static void harden(sqlite3 *database) {
    sqlite3_db_config(database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_DQS_DML, 0, NULL); /* "typo" is not a string */
    sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_busy_timeout(database, BUSY_MILLISECONDS);
    sqlite3_progress_handler(database, STEPS_BETWEEN_LOOKS, should_stop, NULL);
}

/* SQLite notices a missing page, but reads the missing end of a page as zeros. */
static bool check_length(ms_sql *sql, ms_error *error) {
    static const char query[] = "SELECT * FROM pragma_page_count, pragma_page_size";
    if (!ms_sql_prepare(sql, query, error)) return false;
    if (sqlite3_step(sql->statement) != SQLITE_ROW) return fail_sql(sql, error);
    sqlite3_int64 page_size = sqlite3_column_int64(sql->statement, 1);
    sqlite3_int64 expected = sqlite3_column_int64(sql->statement, 0) * page_size, size = 0;
    sqlite3_file *file = NULL;
    sqlite3_file_control(sql->database, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    if (file && file->pMethods) file->pMethods->xFileSize(file, &size);
    sqlite3_reset(sql->statement);
    /* Whole pages may still be in the write-ahead log. */
    return size >= expected || size % page_size == 0 ||
           ms_fail(error, "the database is truncated: it has %lld of %lld bytes", size, expected);
}

static bool open_image(ms_sql *sql, ms_stream *stream, ms_error *error) {
    ms_buffer *image = &sql->image;
    for (size_t count = BLOCK_SIZE; count == BLOCK_SIZE; image->length += count) {
        if (!ms_buffer_reserve(image, BLOCK_SIZE)) return ms_fail_memory(error);
        if (!ms_stream_read(stream, image->bytes + image->length, BLOCK_SIZE, &count, error)) {
            return false;
        }
    }
    if (ms_stream_damage(stream)) return ms_fail(error, "%s", ms_stream_damage(stream));
    /* An in-memory database cannot be in WAL mode, which would need files beside it. */
    if (image->length > WRITE_VERSION_OFFSET + 2) memset(image->bytes + WRITE_VERSION_OFFSET, 1, 2);
    sqlite3_int64 size = (sqlite3_int64)image->length;
    return (sqlite3_open(":memory:", &sql->database) == SQLITE_OK &&
            sqlite3_deserialize(sql->database, "main", (unsigned char *)image->bytes, size, size,
                                SQLITE_DESERIALIZE_READONLY) == SQLITE_OK) ||
           fail_sql(sql, error);
}

bool ms_sql_open(ms_sql *sql, ms_source *source, ms_error *error) {
    ms_stream *stream = NULL;
    bool opened = ms_source_open(source, &stream, error) &&
                  (source->path && !stream->inner ? open_file(sql, source->path, error)
                                                  : open_image(sql, stream, error));
    ms_stream_close(stream);
    if (opened) harden(sql->database);
    return opened && check_length(sql, error);
}

bool ms_sql_lock(ms_sql *sql, const char *path, ms_error *error) {
    sql->claim = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (sql->claim < 0) return ms_fail_system(error, errno);
    /* SQLite locks bytes at 1 GiB, so the first is free. The kernel releases the lock on exit. */
    struct flock first_byte = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1};
    if (fcntl(sql->claim, F_OFD_SETLK, &first_byte) != 0) {
        bool busy = errno == EAGAIN || errno == EACCES;
        return busy ? ms_fail(error, "busy") : ms_fail_system(error, errno);
    }
    if (!connect(&sql->database, path, SQLITE_OPEN_READWRITE)) return fail_sql(sql, error);
    harden(sql->database);
    return check_length(sql, error);
}

static void end_query(ms_sql *sql) {
    for (size_t i = 0; i < sql->column_count; i++) ms_builder_release(&sql->builders[i]);
    ms_free(sql->builders);
    sqlite3_finalize(sql->statement);
    sql->builders = NULL;
    sql->statement = NULL;
    sql->column_count = sql->row_count = 0;
}

void ms_sql_close(ms_sql *sql) {
    end_query(sql);
    sqlite3_close(sql->database);
    if (sql->claim > 0) close(sql->claim);
    ms_buffer_release(&sql->image);
    *sql = (ms_sql){0};
}

bool ms_sql_prepare(ms_sql *sql, const char *text, ms_error *error) {
    for (;;) {
        end_query(sql);
        if (sqlite3_prepare_v2(sql->database, text, -1, &sql->statement, &text) != SQLITE_OK) {
            return fail_sql(sql, error);
        }
        if (!sql->statement) return ms_fail(error, "the SQL does not end with a query");
        if (text[strspn(text, " \t\r\n;")] == '\0') return true;
        int status = sqlite3_step(sql->statement);
        if (status != SQLITE_DONE && status != SQLITE_ROW) return fail_sql(sql, error);
    }
}

static void add_bytes(ms_builder *builder, sqlite3_stmt *statement, int place, ms_buffer *scratch) {
    bool is_blob = sqlite3_column_type(statement, place) == SQLITE_BLOB;
    ms_text text = {sqlite3_column_blob(statement, place),
                    (size_t)sqlite3_column_bytes(statement, place)};
    scratch->length = 0;
    for (size_t i = 0; is_blob && i < 2 * text.length; i++) {
        unsigned byte = (unsigned char)text.bytes[i / 2];
        ms_buffer_append_byte(scratch, "0123456789abcdef"[i % 2 ? byte % 16 : byte / 16]);
    }
    if (!is_blob && text.bytes) ms_append_as_utf8(scratch, text);
    builder->failed |= scratch->failed;
    ms_builder_add_text(builder, ms_buffer_text(scratch));
}

static void add_cell(ms_builder *builder, sqlite3_stmt *statement, int place, bool is_boolean,
                     ms_buffer *scratch) {
    switch (sqlite3_column_type(statement, place)) {
    case SQLITE_NULL: ms_builder_pad(builder, builder->column.length + 1); break;
    case SQLITE_FLOAT: ms_builder_add_real(builder, sqlite3_column_double(statement, place)); break;
    case SQLITE_INTEGER: {
        int64_t value = sqlite3_column_int64(statement, place);
        if (is_boolean && (value == 0 || value == 1)) {
            ms_builder_add_boolean(builder, value);
        } else {
            ms_builder_add_integer(builder, value);
        }
        break;
    }
    default: add_bytes(builder, statement, place, scratch);
    }
}

bool ms_sql_collect(ms_sql *sql, ms_error *error) {
    int count = sqlite3_column_count(sql->statement);
    sql->builders = ms_allocate_zeroed((size_t)count, sizeof *sql->builders);
    bool *is_boolean = ms_allocate_zeroed((size_t)count, sizeof *is_boolean);
    bool allocated = sql->builders && is_boolean;
    for (int i = 0; allocated && i < count; i++) {
        const char *declared = sqlite3_column_decltype(sql->statement, i);
        is_boolean[i] = declared && sqlite3_stricmp(declared, "BOOLEAN") == 0;
        sql->column_count++;
    }
    ms_buffer scratch = {0};
    int status = SQLITE_DONE;
    for (; allocated && (status = sqlite3_step(sql->statement)) == SQLITE_ROW; sql->row_count++) {
        for (int i = 0; i < count; i++) {
            add_cell(&sql->builders[i], sql->statement, i, is_boolean[i], &scratch);
            allocated &= !sql->builders[i].failed;
        }
    }
    ms_buffer_release(&scratch);
    ms_free(is_boolean);
    if (!allocated) return ms_fail_memory(error);
    return status == SQLITE_DONE || fail_sql(sql, error);
}
