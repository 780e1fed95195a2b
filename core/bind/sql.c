/* SQLite files in Lua. */
#include "read/sql.h"
#include "base/encoding.h"
#include "bind/bind.h"

#define DATABASE_TYPE "moonstat.database"

/* database(source) */
static int open_database(lua_State *L) {
    ms_source *source = ms_check_source(L, 1);
    ms_sql *sql = ms_push_zeroed(L, DATABASE_TYPE, sizeof *sql, 0);
    ms_error error;
    return ms_sql_open(sql, source, &error) ? 1 : ms_push_failure(L, &error);
}

/* lock_database(path) fails with the message "busy" if it has a writer. */
static int lock_database(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    ms_sql *sql = ms_push_zeroed(L, DATABASE_TYPE, sizeof *sql, 0);
    ms_error error;
    if (ms_sql_lock(sql, path, &error)) return 1;
    ms_sql_close(sql);
    return ms_push_failure(L, &error);
}

static int close_database(lua_State *L) {
    ms_sql_close(luaL_checkudata(L, 1, DATABASE_TYPE));
    return 0;
}

/* Binds the value on top of the stack. */
static int bind_value(lua_State *L, sqlite3_stmt *statement, int place) {
    if (lua_isnil(L, -1)) return sqlite3_bind_null(statement, place);
    if (lua_isboolean(L, -1)) return sqlite3_bind_int(statement, place, lua_toboolean(L, -1));
    if (lua_isinteger(L, -1)) return sqlite3_bind_int64(statement, place, lua_tointeger(L, -1));
    if (lua_type(L, -1) == LUA_TNUMBER) {
        return sqlite3_bind_double(statement, place, lua_tonumber(L, -1));
    }
    ms_text text = ms_check_text(L, -1);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's own constant */
    sqlite3_destructor_type copy = SQLITE_TRANSIENT;
    return ms_is_utf8(text) && !memchr(text.bytes, 0, text.length)
               ? sqlite3_bind_text64(statement, place, text.bytes, text.length, copy, SQLITE_UTF8)
               : sqlite3_bind_blob64(statement, place, text.bytes, text.length, copy);
}

/* database:query(sql, values) returns a list of { name, column }, with `length`. */
static int query(lua_State *L) {
    ms_sql *sql = luaL_checkudata(L, 1, DATABASE_TYPE);
    luaL_argcheck(L, sql->database, 1, "the database is closed");
    luaL_checktype(L, 3, LUA_TTABLE);
    ms_error error;
    if (!ms_sql_prepare(sql, luaL_checkstring(L, 2), &error)) return ms_push_failure(L, &error);
    for (int place = 1; place <= sqlite3_bind_parameter_count(sql->statement); place++) {
        lua_rawgeti(L, 3, place);
        ms_check_allocation(L, bind_value(L, sql->statement, place) == SQLITE_OK, 0);
        lua_pop(L, 1);
    }
    if (!ms_sql_collect(sql, &error)) return ms_push_failure(L, &error);
    lua_newtable(L);
    for (size_t i = 0; i < sql->column_count; i++) {
        lua_createtable(L, 0, 2);
        const char *name = sqlite3_column_name(sql->statement, (int)i);
        ms_push_utf8(L, ms_text_of(name ? name : ""));
        lua_setfield(L, -2, "name");
        ms_return_column(L, ms_builder_finish(&sql->builders[i], ms_push_column(L)));
        lua_setfield(L, -2, "column");
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_pushinteger(L, (lua_Integer)sql->row_count);
    lua_setfield(L, -2, "length");
    return 1;
}

void ms_bind_sql(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"query", query},
        {"close", close_database},
        {NULL, NULL},
    };
    ms_register_type(L, DATABASE_TYPE, methods, close_database);
    lua_pushcfunction(L, open_database);
    lua_setfield(L, -2, "database");
    lua_pushcfunction(L, lock_database);
    lua_setfield(L, -2, "lock_database");
}
