/* Ctrl-C as a Lua error that no `pcall` can swallow. */
#include "base/interrupt.h"
#include "bind/bind.h"

#include <signal.h>
#include <stdatomic.h>

/* Both count instructions of Lua's virtual machine. */
enum { COROUTINE_STRIDE = 1000, CLEAN_UP_BUDGET = 500 };

static _Atomic(lua_State *) running;
static int budget;

static bool is_bundled(lua_State *L, lua_Debug *frame) {
    static const char prefix[] = "@[moonstat] ";
    return lua_getinfo(L, "S", frame) && strncmp(frame->source, prefix, sizeof prefix - 1) == 0;
}

/* Raises at every instruction from now on, so that code which catches the error gets no further.
 * After each error the library has a moment to run its `__close` handlers. */
static void stop_if_interrupted(lua_State *L, lua_Debug *frame) {
    if (!ms_interrupted()) return;
    lua_sethook(L, stop_if_interrupted, LUA_MASKCOUNT, 1);
    if (is_bundled(L, frame) && budget-- > 0) return;
    budget = CLEAN_UP_BUDGET;
    lua_pushliteral(L, "interrupted");
    lua_error(L);
}

/* A hook slows Lua down, so it is set only now; Lua allows that in a signal handler. */
static void on_interrupt(int signal_number) {
    (void)signal_number;
    ms_set_interrupted(true);
    lua_State *L = atomic_load(&running);
    if (L) lua_sethook(L, stop_if_interrupted, LUA_MASKCOUNT, 1);
}

/* catch_interrupts() keeps Ctrl-C from ending the process. It makes a blocked system call fail. */
static int catch_interrupts(lua_State *L) {
    (void)L;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
    return 0;
}

/* interruptible(action, ...) is `pcall`, but returns false and "interrupted" after Ctrl-C. */
static int interruptible(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    budget = 0;
    ms_set_interrupted(false);
    atomic_store(&running, L);
    bool done = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0) == LUA_OK;
    atomic_store(&running, NULL);
    if (lua_gethook(L) == stop_if_interrupted) lua_sethook(L, NULL, 0, 0);
    if (ms_interrupted()) {
        ms_set_interrupted(false);
        clearerr(stdin);
        clearerr(stdout);
        done = false;
        lua_settop(L, 0);
        lua_pushliteral(L, "interrupted");
    }
    luaL_checkstack(L, 1, NULL);
    lua_pushboolean(L, done);
    lua_insert(L, 1);
    return lua_gettop(L);
}

/* watch_coroutine() lets Ctrl-C stop the running coroutine, which the handler cannot find. */
static int watch_coroutine(lua_State *L) {
    lua_sethook(L, stop_if_interrupted, LUA_MASKCOUNT, COROUTINE_STRIDE);
    return 0;
}

void ms_bind_interrupt(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"catch_interrupts", catch_interrupts},
        {"interruptible", interruptible},
        {"watch_coroutine", watch_coroutine},
        {NULL, NULL},
    };
    luaL_setfuncs(L, functions, 0);
}
