/* Outputs in Lua. Closing one without a commit leaves the file as it was. */
#include "bind/bind.h"
#include "write/profile.h"
#include "write/records.h"

#include <unistd.h>

#define OUTPUT_TYPE "moonstat.output"

static ms_output *check_output(lua_State *L) {
    return luaL_checkudata(L, 1, OUTPUT_TYPE);
}

static int push_outcome(lua_State *L, bool done, const ms_error *error) {
    if (!done) return ms_push_failure(L, error);
    lua_pushboolean(L, true);
    return 1;
}

/* output([path]): without a path, the bytes are gathered for output:text(). */
static int open_output(lua_State *L) {
    const char *path = luaL_optstring(L, 1, NULL);
    ms_output *output = ms_push_zeroed(L, OUTPUT_TYPE, sizeof *output, 0);
    ms_error error;
    return !path || ms_output_open(output, path, &error) ? 1 : ms_push_failure(L, &error);
}

static int output_write(lua_State *L) {
    ms_error error;
    return push_outcome(L, ms_output_write(check_output(L), ms_check_text(L, 2), &error), &error);
}

/* Reads (names, columns, row_count) from index 2 on, and pushes what the table points into. */
static ms_table check_table(lua_State *L) {
    ms_table table = {.row_count = ms_check_size(L, 4)};
    table.columns = ms_check_columns(L, 3, table.row_count, &table.column_count);
    luaL_checktype(L, 2, LUA_TTABLE);
    ms_text *names = ms_push_zeroed(L, NULL, table.column_count * sizeof *names, 0);
    for (size_t i = 0; i < table.column_count; i++, lua_pop(L, 1)) {
        luaL_argcheck(L, lua_rawgeti(L, 2, (lua_Integer)i + 1) == LUA_TSTRING, 2, "not a name");
        names[i] = ms_check_text(L, -1);
    }
    table.names = names;
    return table;
}

/* output:records(names, columns, row_count, form) */
static int output_records(lua_State *L) {
    static const char *const forms[] = {"csv", "raw csv", "tsv", "raw tsv", "json", "jsonl", NULL};
    ms_form form = (ms_form)luaL_checkoption(L, 5, NULL, forms);
    ms_table table = check_table(L);
    ms_error error;
    return push_outcome(L, ms_write_records(check_output(L), &table, form, &error), &error);
}

/* output:database(names, columns, row_count, table_name) */
static int output_database(lua_State *L) {
    const char *name = luaL_checkstring(L, 5);
    ms_table table = check_table(L);
    ms_error error;
    return push_outcome(L, ms_write_database(check_output(L), &table, name, &error), &error);
}

/* output:trace_events(names, columns, row_count, tolerance) */
static int output_trace_events(lua_State *L) {
    int64_t tolerance = luaL_checkinteger(L, 5);
    ms_table table = check_table(L);
    ms_error error;
    return push_outcome(L, ms_write_trace_events(check_output(L), &table, tolerance, &error),
                        &error);
}

/* output:folded(names, columns, row_count) */
static int output_folded(lua_State *L) {
    ms_table table = check_table(L);
    ms_error error;
    return push_outcome(L, ms_write_folded(check_output(L), &table, &error), &error);
}

static int output_is_terminal(lua_State *L) {
    const ms_output *output = check_output(L);
    lua_pushboolean(L, output->has_descriptor && isatty(output->descriptor));
    return 1;
}

static int output_commit(lua_State *L) {
    ms_error error;
    return push_outcome(L, ms_output_commit(check_output(L), &error), &error);
}

static int output_text(lua_State *L) {
    ms_text text = ms_buffer_text(&check_output(L)->memory);
    lua_pushlstring(L, text.bytes, text.length);
    return 1;
}

static int release_output(lua_State *L) {
    ms_output_release(check_output(L));
    return 0;
}

void ms_bind_output(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"write", output_write},
        {"records", output_records},
        {"database", output_database},
        {"trace_events", output_trace_events},
        {"folded", output_folded},
        {"commit", output_commit},
        {"text", output_text},
        {"is_terminal", output_is_terminal},
        {NULL, NULL},
    };
    ms_register_type(L, OUTPUT_TYPE, methods, release_output);
    lua_pushcfunction(L, open_output);
    lua_setfield(L, -2, "output");
}
