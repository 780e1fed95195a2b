/* The program: a Lua state with the engine and its libraries built in. The rest is moonstat.cli. */
#include "base/pool.h"
#include "bind/bind.h"
#include "write/output.h"

#include <lualib.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

enum { STATUS_BAD_INPUT = 2, STARTUP_KILOBYTES = 1536 };
enum { PAGE_BYTES = 4096, PREFAULTED_BYTES = 1 << 20 };

int luaopen_cjson(lua_State *L);
int luaopen_lfs(lua_State *L);
int luaopen_lpeg(lua_State *L);

static void end_by_signal(int number) {
    ms_output_discard_unfinished();
    raise(number);
}

static void handle_signals(void) {
    static const int fatal[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        struct sigaction action;
        if (sigaction(fatal[i], NULL, &action) != 0 || action.sa_handler == SIG_IGN) continue;
        action = (struct sigaction){.sa_handler = end_by_signal, .sa_flags = (int)SA_RESETHAND};
        sigaction(fatal[i], &action, NULL);
    }
    signal(SIGXFSZ, SIG_IGN); /* a write past `ulimit -f` then fails, and is reported */
}

/* Takes the argument count and vector, and gives the exit status. */
static int run(lua_State *L) {
    static const luaL_Reg libraries[] = {
        {"cjson", luaopen_cjson},
        {"lfs", luaopen_lfs},
        {"lpeg", luaopen_lpeg},
        {NULL, NULL},
    };
    int count = (int)lua_tointeger(L, 1);
    char **arguments = lua_touserdata(L, 2);
    luaL_openlibs(L);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    luaL_setfuncs(L, libraries, 0);
    ms_preload(L);

    lua_getglobal(L, "require");
    lua_pushliteral(L, "moonstat.cli");
    lua_call(L, 1, 1);
    lua_getfield(L, -1, "main");
    lua_createtable(L, count, 0);
    for (int i = 1; i < count; i++) {
        lua_pushstring(L, arguments[i]);
        lua_rawseti(L, -2, i);
    }
    lua_call(L, 1, 1);
    return 1;
}

int main(int count, char **arguments) {
    handle_signals();
    lua_State *L = luaL_newstate();
    if (!L) {
        fputs("moonstat: not enough memory\n", stderr);
        return STATUS_BAD_INPUT;
    }
    /* A sanitizer should see every block, and `make bench-allocator` compares the two. */
#if !defined(MS_CHECKED) && !defined(MS_NO_POOL)
    static _Alignas(PAGE_BYTES) ms_pool pool;
    /* One call costs less than a fault for each page. An old kernel refuses, harmlessly. */
    madvise(&pool, PREFAULTED_BYTES, MADV_POPULATE_WRITE);
    lua_setallocf(L, ms_pool_resize, &pool);
#endif
    /* What is loaded at the start is never garbage, so the collector gets credit for it. */
    lua_gc(L, LUA_GCSTEP, -STARTUP_KILOBYTES);
    lua_pushcfunction(L, run);
    lua_pushinteger(L, count);
    lua_pushlightuserdata(L, arguments);
    int status = STATUS_BAD_INPUT;
    if (lua_pcall(L, 2, 1, 0) == LUA_OK) {
        status = (int)lua_tointeger(L, -1);
    } else {
        fprintf(stderr, "moonstat: %s\n", lua_isstring(L, -1) ? lua_tostring(L, -1) : "failed");
    }
    lua_close(L);
    /* Lua's print does not report a full disk. */
    if ((fflush(stdout) != 0 || ferror(stdout)) && status != STATUS_BAD_INPUT) {
        fputs("moonstat: standard output: cannot write\n", stderr);
        return STATUS_BAD_INPUT;
    }
    return status;
}
