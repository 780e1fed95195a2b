/* The module's entry points, and the helpers of bind.h that belong to no one type. */
#include "bind/bind.h"

#include "base/encoding.h"
#include "base/interrupt.h"

#define BUFFER_TYPE "moonstat.buffer"

void ms_register_type(lua_State *L, const char *name, const luaL_Reg *methods,
                      lua_CFunction release) {
    luaL_newmetatable(L, name);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    lua_pushcfunction(L, release);
    lua_setfield(L, -2, "__gc");
    lua_pushcfunction(L, release);
    lua_setfield(L, -2, "__close");
    if (methods) luaL_setfuncs(L, methods, 0);
    lua_pop(L, 1);
}

void *ms_push_zeroed(lua_State *L, const char *type, size_t size, int values) {
    void *block = memset(lua_newuserdatauv(L, size, values), 0, size);
    if (type) luaL_setmetatable(L, type);
    return block;
}

void ms_check_allocation(lua_State *L, bool allocated, size_t bytes) {
    if (!allocated) {
        lua_pushstring(L, ms_interrupted() ? "interrupted" : "not enough memory");
        lua_error(L);
    }
    size_t kilobytes = bytes >> 10;
    if (kilobytes > 0 && lua_gc(L, LUA_GCISRUNNING)) {
        lua_gc(L, LUA_GCSTEP, kilobytes < (1 << 20) ? (int)kilobytes : 1 << 20);
    }
}

int ms_push_failure(lua_State *L, const ms_error *error) {
    lua_pushnil(L);
    ms_push_utf8(L, ms_text_of(error->message));
    if (error->line == 0) return 2;
    lua_pushinteger(L, error->line);
    return 3;
}

void ms_set_integer(lua_State *L, const char *key, int64_t value) {
    lua_pushinteger(L, value);
    lua_setfield(L, -2, key);
}

void ms_set_flag(lua_State *L, const char *key, bool value) {
    lua_pushboolean(L, value);
    lua_setfield(L, -2, key);
}

ms_text ms_check_text(lua_State *L, int index) {
    ms_text text;
    text.bytes = luaL_checklstring(L, index, &text.length);
    return text;
}

size_t ms_check_size(lua_State *L, int index) {
    lua_Integer size = luaL_checkinteger(L, index);
    luaL_argcheck(L, size >= 0 && size <= MS_MAX_ROWS, index, "out of range");
    return (size_t)size;
}

ms_text ms_push_padded(lua_State *L, int index) {
    ms_text text = ms_check_text(L, index);
    text.bytes =
        memcpy(ms_push_zeroed(L, NULL, text.length + MS_PADDING, 0), text.bytes, text.length);
    return text;
}

static int release_buffer(lua_State *L) {
    ms_buffer_release(luaL_checkudata(L, 1, BUFFER_TYPE));
    return 0;
}

ms_buffer *ms_push_buffer(lua_State *L) {
    return ms_push_zeroed(L, BUFFER_TYPE, sizeof(ms_buffer), 0);
}

void ms_push_utf8(lua_State *L, ms_text text) {
    if (ms_is_utf8(text)) {
        lua_pushlstring(L, text.bytes, text.length);
        return;
    }
    ms_buffer *converted = ms_push_buffer(L);
    ms_append_as_utf8(converted, text);
    ms_check_allocation(L, !converted->failed, 0);
    lua_pushlstring(L, converted->bytes, converted->length);
    ms_buffer_release(converted);
    lua_remove(L, -2);
}

/* compile(name) returns a bundled module as a function, or nothing. */
static int compile(lua_State *L) {
    const char *name = luaL_checkstring(L, 1);
    for (const ms_bundled_module *module = ms_bundled_modules; module->name; module++) {
        if (strcmp(module->name, name) != 0) continue;
        int status = luaL_loadbufferx(L, (const char *)module->code, module->size, name, "b");
        return status == LUA_OK ? 1 : lua_error(L);
    }
    return 0;
}

static int load_bundled(lua_State *L) {
    compile(L);
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    return 1;
}

static int open_core(lua_State *L) {
    ms_register_type(L, BUFFER_TYPE, NULL, release_buffer);
    lua_newtable(L);
    ms_bind_column(L);
    ms_bind_rows(L);
    ms_bind_take(L);
    ms_bind_compute(L);
    ms_bind_inference(L);
    ms_bind_reshape(L);
    ms_bind_sql(L);
    ms_bind_source(L);
    ms_bind_words(L);
    ms_bind_reader(L);
    ms_bind_output(L);
    ms_bind_canvas(L);
    ms_bind_editor(L);
    ms_bind_interrupt(L);
    ms_bind_process(L);
    ms_bind_system(L);
    ms_bind_text(L);
#ifdef MS_CHECKED
    ms_bind_fault_injection(L);
#endif
    lua_pushcfunction(L, compile);
    lua_setfield(L, -2, "compile");
    lua_newtable(L);
    for (int i = 0; ms_bundled_modules[i].name; i++) {
        lua_pushstring(L, ms_bundled_modules[i].name);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "bundled");
    return 1;
}

void ms_preload(lua_State *L) {
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    lua_pushcfunction(L, open_core);
    lua_setfield(L, -2, "moonstat.core");
    for (const ms_bundled_module *module = ms_bundled_modules; module->name; module++) {
        lua_pushcfunction(L, load_bundled);
        lua_setfield(L, -2, module->name);
    }
    lua_pop(L, 1);
}

/* The entry point for a plain Lua interpreter. */
__attribute__((visibility("default"))) int luaopen_moonstat(lua_State *L);

int luaopen_moonstat(lua_State *L) {
    ms_preload(L);
    lua_settop(L, 0);
    lua_pushliteral(L, "moonstat");
    return load_bundled(L);
}
