/* Sources and their streams in Lua. */
#include "base/threads.h"
#include "bind/bind.h"
#include "read/alike.h"
#include "read/csv_loose.h"

#define SOURCE_TYPE "moonstat.origin"
#define STREAM_TYPE "moonstat.stream"

/* The user values of a source that pulls from a Lua function. */
enum { PULL_FUNCTION = 1, PULLED_STRING = 2 };

typedef struct {
    ms_source source;
    lua_State *L; /* the thread that is reading, on whose stack the source stands at `index` */
    int index;
} source_handle;

/* Its user value keeps the source alive. */
typedef struct {
    ms_stream *stream;
    ms_csv_fields fields;
    bool lacked_last_end;
} stream_handle;

ms_source *ms_check_source(lua_State *L, int index) {
    source_handle *handle = luaL_checkudata(L, index, SOURCE_TYPE);
    luaL_checkstack(L, 4, NULL);
    handle->L = L;
    handle->index = lua_absindex(L, index);
    return &handle->source;
}

/* The function catches its own errors, and returns nil after one. Nothing here can raise. */
static bool pull_from_lua(void *context, ms_text *bytes, ms_error *error) {
    const source_handle *handle = context;
    lua_State *L = handle->L;
    lua_getiuservalue(L, handle->index, PULL_FUNCTION);
    int status = lua_pcall(L, 0, 1, 0);
    bool pulled = status == LUA_OK && lua_type(L, -1) == LUA_TSTRING;
    if (pulled) bytes->bytes = lua_tolstring(L, -1, &bytes->length);
    lua_setiuservalue(L, handle->index, PULLED_STRING);
    if (status == LUA_ERRMEM) return ms_fail_memory(error);
    return pulled || ms_fail(error, "the filter failed");
}

static source_handle *push_source(lua_State *L) {
    return ms_push_zeroed(L, SOURCE_TYPE, sizeof(source_handle), 2);
}

static int source_from_path(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    ms_error error;
    return ms_source_from_path(&push_source(L)->source, path, &error) ? 1
                                                                      : ms_push_failure(L, &error);
}

static int source_from_text(lua_State *L) {
    ms_text text = ms_check_text(L, 1);
    ms_error error;
    ms_check_allocation(L, ms_source_from_text(&push_source(L)->source, text, &error), text.length);
    return 1;
}

/* source_from_function(pull): `pull` returns the next bytes, "" at the end, or nil on failure. */
static int source_from_function(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    source_handle *handle = push_source(L);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, PULL_FUNCTION);
    ms_source_from_pull(&handle->source, pull_from_lua, handle);
    return 1;
}

/* small_texts(paths) returns the texts of those regular files that are small, by path. */
static int small_texts(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    size_t count = lua_rawlen(L, 1);
    ms_buffer *storage = ms_push_buffer(L);
    lua_toclose(L, -1); /* the collector does not know its size */
    ms_check_allocation(L, ms_buffer_reserve(storage, count * sizeof(ms_small_file)), 0);
    ms_small_file *files = (ms_small_file *)storage->bytes;
    for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
        luaL_argcheck(L, lua_rawgeti(L, 1, (lua_Integer)i + 1) == LUA_TSTRING, 1, "not a path");
        files[i].path = lua_tostring(L, -1);
    }
    ms_parallel_for(count, ms_thread_count(), ms_read_small_file, files);
    lua_createtable(L, 0, (int)count);
    for (size_t i = 0; i < count; i++) {
        if (!files[i].is_whole) continue;
        lua_pushlstring(L, files[i].bytes, files[i].length);
        lua_setfield(L, -2, files[i].path);
    }
    return 1;
}

static int release_source(lua_State *L) {
    ms_source_release(ms_check_source(L, 1));
    return 0;
}

static int open_stream(lua_State *L) {
    ms_source *source = ms_check_source(L, 1);
    stream_handle *handle = ms_push_zeroed(L, STREAM_TYPE, sizeof *handle, 1);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);
    ms_error error;
    return ms_source_open(source, &handle->stream, &error) ? 1 : ms_push_failure(L, &error);
}

/* origin:clean(colours, timestamps) sets what later passes strip. */
static int clean(lua_State *L) {
    ms_check_source(L, 1)->decorations = (ms_decorations){lua_toboolean(L, 2), lua_toboolean(L, 3)};
    return 0;
}

/* find_decorations(head) tells whether it has ANSI escapes, and whether it has timestamps. */
static int find_decorations(lua_State *L) {
    ms_decorations decorations = ms_find_decorations(ms_push_padded(L, 1));
    lua_pushboolean(L, decorations.colours);
    lua_pushboolean(L, decorations.timestamps);
    return 2;
}

static int release_stream(lua_State *L) {
    stream_handle *handle = luaL_checkudata(L, 1, STREAM_TYPE);
    ms_stream_close(handle->stream);
    ms_csv_fields_release(&handle->fields);
    handle->stream = NULL;
    return 0;
}

/* Pushes the stream's source, which a pull needs on the stack. */
static stream_handle *check_stream(lua_State *L) {
    stream_handle *handle = luaL_checkudata(L, 1, STREAM_TYPE);
    luaL_argcheck(L, handle->stream, 1, "the stream is closed");
    lua_getiuservalue(L, 1, 1);
    ms_check_source(L, -1);
    return handle;
}

/* stream:read(size) returns that many bytes, or fewer at the end. */
static int stream_read(lua_State *L) {
    size_t size = ms_check_size(L, 2);
    ms_stream *stream = check_stream(L)->stream;
    ms_text text;
    ms_error error;
    if (!ms_stream_peek(stream, size, &text, &error)) return ms_push_failure(L, &error);
    if (text.length > size) text.length = size;
    lua_pushlstring(L, text.bytes, text.length);
    ms_stream_skip(stream, text.length);
    return 1;
}

/* stream:line() returns a line without its end, and whether it had one; false at the end. */
static int stream_line(lua_State *L) {
    ms_text line;
    ms_error error;
    if (!ms_stream_read_line(check_stream(L)->stream, &line, &error)) {
        return ms_push_failure(L, &error);
    }
    if (line.length == 0) {
        lua_pushboolean(L, false);
        return 1;
    }
    bool ended = line.bytes[line.length - 1] == '\n';
    line.length -= ended;
    while (line.length > 0 && line.bytes[line.length - 1] == '\r') line.length--;
    ms_push_utf8(L, line);
    lua_pushboolean(L, ended);
    return 2;
}

/* stream:lines(list, words) puts in the list the whole lines that have been read ahead, without
 * their ends, and returns their number. Where there is none, stream:line() reads on. The list stops
 * at a line that holds one of the words, and a second result says so. */
static int stream_lines(lua_State *L) {
    enum { MAX_LINES = 1024 };
    luaL_checktype(L, 2, LUA_TTABLE);
    const ms_words *words = ms_check_words(L, 3);
    ms_stream *stream = check_stream(L)->stream;
    ms_text rest;
    ms_error error;
    if (!ms_stream_peek(stream, 0, &rest, &error)) return ms_push_failure(L, &error);
    lua_Integer count = 0;
    bool has_word = false;
    while (count < MAX_LINES && !has_word) {
        const char *feed = memchr(rest.bytes, '\n', rest.length);
        if (!feed) break;
        ms_text line = {rest.bytes, (size_t)(feed - rest.bytes)};
        rest = (ms_text){feed + 1, rest.length - line.length - 1};
        ms_stream_skip(stream, line.length + 1);
        while (line.length > 0 && line.bytes[line.length - 1] == '\r') line.length--;
        ms_push_utf8(L, line);
        lua_rawseti(L, 2, ++count);
        has_word = ms_words_occur(words, line);
    }
    lua_pushinteger(L, count);
    lua_pushboolean(L, has_word);
    return 2;
}

/* Returns an empty record at the end, and in place of one that a corrupt stream has truncated. */
static bool split_record(stream_handle *handle, char separator, ms_text *record,
                         ms_csv_outcome *outcome, ms_error *error) {
    ms_stream *stream = handle->stream;
    for (size_t size = 1; size <= 2 * (size_t)MS_MAX_RECORD_SIZE; size = record->length * 2) {
        if (!ms_stream_peek(stream, size, record, error)) return false;
        if (record->length == 0) return true;
        bool last = stream->ended && !ms_stream_damage(stream);
        if (last && record->bytes[record->length - 1] != '\n') {
            handle->lacked_last_end = true;
            ms_buffer_append_byte(&stream->ahead, '\n');
            if (!ms_buffer_seal(&stream->ahead)) return ms_fail_memory(error);
            ms_stream_peek(stream, 1, record, error);
        }
        size_t length = 0;
        *outcome = ms_csv_split(&handle->fields, *record, separator, last, &length);
        if (*outcome == MS_CSV_INCOMPLETE && !stream->ended) continue;
        record->length = *outcome == MS_CSV_INCOMPLETE ? 0 : length;
        ms_stream_skip(stream, record->length);
        return *outcome != MS_CSV_NO_MEMORY || ms_fail_memory(error);
    }
    return ms_fail(error, "the record is longer than the limit of 64 MiB, or never ends");
}

/* stream:record(separator) returns the text of a CSV record and its fields, which are nil if a
 * quote is not closed; at the end false, nil, and whether the last record lacked its line end. */
static int stream_record(lua_State *L) {
    char separator = *luaL_checkstring(L, 2);
    stream_handle *handle = check_stream(L);
    ms_text record = {"", 0};
    ms_csv_outcome outcome = MS_CSV_INCOMPLETE;
    ms_error error;
    if (!split_record(handle, separator, &record, &outcome, &error)) {
        return ms_push_failure(L, &error);
    }
    if (record.length == 0) {
        lua_pushboolean(L, false);
        lua_pushnil(L);
        lua_pushboolean(L, handle->lacked_last_end);
        return 3;
    }
    lua_pushlstring(L, record.bytes, record.length);
    if (outcome == MS_CSV_UNCLOSED) return 1;
    lua_newtable(L);
    for (size_t i = 0; i < ms_csv_field_count(&handle->fields); i++) {
        ms_push_utf8(L, ms_csv_field(&handle->fields, i));
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 2;
}

static int stream_damage(lua_State *L) {
    lua_pushstring(L, ms_stream_damage(check_stream(L)->stream));
    return 1;
}

/* stream:position() returns the bytes read of the undecoded input, and its size (0 if unknown). */
static int stream_position(lua_State *L) {
    uint64_t position = 0;
    uint64_t size = 0;
    ms_source_position(check_stream(L)->stream, &position, &size);
    lua_pushinteger(L, (lua_Integer)position);
    lua_pushinteger(L, (lua_Integer)size);
    return 2;
}

void ms_bind_source(lua_State *L) {
    static const luaL_Reg source_methods[] = {
        {"open", open_stream},
        {"clean", clean},
        {NULL, NULL},
    };
    static const luaL_Reg stream_methods[] = {
        {"read", stream_read},     {"line", stream_line},
        {"lines", stream_lines},   {"record", stream_record},
        {"damage", stream_damage}, {"position", stream_position},
        {"close", release_stream}, {NULL, NULL},
    };
    static const luaL_Reg functions[] = {
        {"find_decorations", find_decorations},         {"small_texts", small_texts},
        {"source_from_path", source_from_path},         {"source_from_text", source_from_text},
        {"source_from_function", source_from_function}, {NULL, NULL},
    };
    ms_register_type(L, SOURCE_TYPE, source_methods, release_source);
    ms_register_type(L, STREAM_TYPE, stream_methods, release_stream);
    luaL_setfuncs(L, functions, 0);
}
