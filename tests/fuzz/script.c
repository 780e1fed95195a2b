/* The targets that are written in Lua: the program NAME runs tests/fuzz/NAME.lua, so start it in
 * the top folder of the project. The lines of Lua that an input reaches count as coverage. */
#include "fuzz.h"

#include "base/pool.h"
#include "bind/bind.h"

#include <ctype.h>
#include <errno.h>
#include <lualib.h>
#include <stdlib.h>

int luaopen_cjson(lua_State *L);
int luaopen_lfs(lua_State *L);
int luaopen_lpeg(lua_State *L);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

/* More lines than MAX_LINES for one input are a finding. */
enum { COUNTERS = 1 << 16, MAX_LINES = 20000000 };

__attribute__((used, section("__libfuzzer_extra_counters"))) static uint8_t counters[COUNTERS];
static size_t lines_run;

__attribute__((no_sanitize("coverage", "address", "undefined"))) static void
count_line(lua_State *L, lua_Debug *about) {
    static size_t file; /* a hash of the running function's, or 0 after a call or a return */
    if (about->event != LUA_HOOKLINE) {
        file = 0;
        return;
    }
    if (!file && lua_getinfo(L, "S", about)) file = (uintptr_t)about->source * 0x9E3779B1 / 64;
    counters[(file + (size_t)about->currentline) % COUNTERS] = 1;
    if (++lines_run % MAX_LINES == 0) luaL_error(L, "too slow");
}

/* The pool is quicker, but hides an overrun from the sanitizer, and the core writes to userdata. */
static void *resize(void *pool, void *block, size_t old_size, size_t size) {
    bool is_userdata = !block && old_size == LUA_TUSERDATA;
    return is_userdata ? malloc(size) : ms_pool_resize(pool, block, old_size, size);
}

/* Leaves the function that the script returns on the stack. */
static lua_State *start(void) {
    static const luaL_Reg libraries[] = {
        {"cjson", luaopen_cjson}, {"lfs", luaopen_lfs}, {"lpeg", luaopen_lpeg}, {NULL, NULL}};
    lua_State *L = luaL_newstate();
    static ms_pool pool;
    lua_setallocf(L, resize, &pool);
    luaL_openlibs(L);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    luaL_setfuncs(L, libraries, 0);
    ms_preload(L);
    lua_pushfstring(L, "package.path = 'tests/fuzz/?.lua'; return (require '%s')",
                    program_invocation_short_name);
    if (luaL_dostring(L, lua_tostring(L, -1))) fuzz_expect(false, lua_tostring(L, -1));
    lua_sethook(L, count_line, LUA_MASKLINE | LUA_MASKCALL | LUA_MASKRET, 0);
    return L;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static lua_State *L;
    if (!L) L = start();
    lines_run = 0;
    lua_pushvalue(L, -1);
    lua_pushlstring(L, (const char *)data, size);
    if (lua_pcall(L, 1, 0, 0) != LUA_OK) fuzz_expect(false, lua_tostring(L, -1));
    return 0;
}

static size_t pick(uint64_t *state, size_t count) {
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (*state >> 33) % count;
}

static bool is_in_word(uint8_t byte) {
    return isalnum(byte) || byte == '.' || byte == '_' || byte == '"' || byte == '-';
}

/* The end of the JSON value or the word at `at`. */
static size_t end_of_value(const uint8_t *data, size_t size, size_t at) {
    bool quoted = false;
    for (int depth = 0; at < size; at++) {
        quoted ^= data[at] == '"';
        if (quoted) continue;
        if (data[at] == '[' || data[at] == '{') {
            depth++;
        } else if (depth > 0) {
            depth -= data[at] == ']' || data[at] == '}';
        } else if (!is_in_word(data[at])) {
            break;
        }
    }
    return at;
}

/* Changing bytes at random mostly breaks the syntax, and the plugin never sees the rest. So most
 * changes replace a whole value, or drop a line. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    static const char *const values[] = {
        "",     "null",  "true",  "0",        "-1",       "1.5", "1e999",
        "NaN",  "\"x\"", "\"\"",  "\"%\"",    "[]",       "{}",  "9223372036854775807",
        "[[]]", "[1]",   "[{}]",  "[\"x\"]",  "[null,1]", "x",   "99999999999999999999",
        ".",    "1.2.3", "\"1\"", "{\"x\":1}"};
    uint64_t state = seed;
    size_t kind = pick(&state, 8);
    if (kind < 3 || size == 0) return LLVMFuzzerMutate(data, size, capacity);
    size_t from = pick(&state, size);
    size_t to = from;
    const char *value = "";
    if (kind == 3) {
        while (from > 0 && data[from - 1] != '\n') from--;
        while (to < size && data[to++] != '\n') continue;
    } else {
        const uint8_t *colon = kind < 6 ? memchr(data + from, ':', size - from) : NULL;
        if (colon) from = (size_t)(colon - data) + 1;
        while (from < size && data[from] == ' ') from++;
        while (from > 0 && is_in_word(data[from - 1])) from--;
        to = end_of_value(data, size, from);
        value = values[pick(&state, sizeof values / sizeof *values)];
    }
    ms_text text = ms_text_of(value);
    if (size - (to - from) + text.length > capacity) return size;
    memmove(data + from + text.length, data + to, size - to);
    memcpy(data + from, text.bytes, text.length);
    return size - (to - from) + text.length;
}
