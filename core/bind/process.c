/* Programs that an experiment runs, and the signals that stop it. */
#include "process/process.h"
#include "base/digest.h"
#include "bind/bind.h"
#include "process/usage.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#define PROCESS_TYPE "moonstat.process"
#define SIGNALS_TYPE "moonstat.signals"

static const int STOP_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};
enum { STOP_SIGNAL_COUNT = sizeof STOP_SIGNALS / sizeof *STOP_SIGNALS, MAX_WAIT = 1 << 30 };

/* The plan is argument 1, and keeps the string alive. */
static const char *string_field(lua_State *L, const char *name) {
    const char *value = lua_getfield(L, 1, name) == LUA_TSTRING ? lua_tostring(L, -1) : NULL;
    lua_pop(L, 1);
    return value;
}

static void append_string(lua_State *L, ms_buffer *strings) {
    ms_text text = ms_check_text(L, -1);
    luaL_argcheck(L, !memchr(text.bytes, 0, text.length), 1, "a string holds a zero byte");
    ms_buffer_append(strings, text.bytes, text.length + 1);
    lua_pop(L, 1);
}

static size_t append_list(lua_State *L, const char *name, ms_buffer *strings) {
    luaL_argcheck(L, lua_getfield(L, 1, name) == LUA_TTABLE, 1, name);
    size_t count = lua_rawlen(L, -1);
    for (size_t i = 1; i <= count; i++) {
        lua_rawgeti(L, -1, (lua_Integer)i);
        append_string(L, strings);
    }
    lua_pop(L, 1);
    return count;
}

static void read_cpus(lua_State *L, cpu_set_t *cpus) {
    size_t count = lua_getfield(L, 1, "cpus") == LUA_TTABLE ? lua_rawlen(L, -1) : 0;
    for (size_t i = 1; i <= count; i++) {
        lua_rawgeti(L, -1, (lua_Integer)i);
        size_t cpu = ms_check_size(L, -1);
        luaL_argcheck(L, cpu < CPU_SETSIZE, 1, "no such CPU");
        CPU_SET(cpu, cpus);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
}

/* prepare(plan) returns a process that has not started, and the id of what will be its parent. */
static int prepare(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    ms_buffer *strings = ms_push_buffer(L);
    ms_launch launch;
    memset(&launch, 0, sizeof launch); /* its padding is sent too */
    launch.strings = strings;
    launch.input = string_field(L, "input");
    launch.output = string_field(L, "output");
    launch.errors = string_field(L, "errors");
    luaL_argcheck(L, launch.output && launch.errors, 1, "no output");
    lua_getfield(L, 1, "program");
    append_string(L, strings);
    lua_getfield(L, 1, "folder");
    append_string(L, strings);
    launch.request.argument_count = append_list(L, "arguments", strings);
    launch.request.variable_count = append_list(L, "environment", strings);
    launch.request.string_bytes = strings->length;
    ms_check_allocation(L, !strings->failed, 0);
    read_cpus(L, &launch.request.cpus);
    lua_getfield(L, 1, "timeout");
    launch.request.timeout = lua_tonumber(L, -1) < MAX_WAIT ? lua_tonumber(L, -1) : 0;
    lua_getfield(L, 1, "keeps_children");
    launch.request.keeps_children = lua_toboolean(L, -1);

    ms_process *process = ms_push_zeroed(L, PROCESS_TYPE, sizeof *process, 0);
    ms_error error;
    if (!ms_process_prepare(process, &launch, &error)) {
        ms_process_close(process);
        return ms_push_failure(L, &error);
    }
    lua_pushinteger(L, process->launcher);
    return 2;
}

static ms_process *check_process(lua_State *L) {
    ms_process *process = luaL_checkudata(L, 1, PROCESS_TYPE);
    luaL_argcheck(L, process->launcher, 1, "the process is closed");
    return process;
}

static int signal_process(lua_State *L) {
    ms_process_signal(check_process(L));
    return 0;
}

static int close_input(lua_State *L) {
    ms_process_close_input(check_process(L));
    return 0;
}

static int close_process(lua_State *L) {
    ms_process_close(luaL_checkudata(L, 1, PROCESS_TYPE));
    return 0;
}

static void set_number(lua_State *L, const char *name, double value) {
    lua_pushnumber(L, value);
    lua_setfield(L, -2, name);
}

static double check_seconds(lua_State *L, int index) {
    double seconds = luaL_checknumber(L, index);
    luaL_argcheck(L, seconds >= 0 && seconds < MAX_WAIT, index, "out of range");
    return seconds;
}

/* process:wait(seconds) returns the outcome, or false if the program still runs. */
static int wait_for_process(lua_State *L) {
    static const char *const KINDS[] = {"exited",     "signalled", "timed out", "stopped",
                                        "no program", "no folder", "no cpus"};
    bool ended;
    ms_outcome outcome;
    ms_error error;
    if (!ms_process_wait(check_process(L), check_seconds(L, 2), &ended, &outcome, &error)) {
        return ms_push_failure(L, &error);
    }
    lua_pushboolean(L, false);
    if (!ended) return 1;
    lua_newtable(L);
    lua_pushstring(L, KINDS[outcome.kind]);
    lua_setfield(L, -2, "kind");
    lua_pushinteger(L, outcome.code);
    lua_setfield(L, -2, "code");
    bool is_signal = outcome.kind == MS_SIGNALLED;
    lua_pushstring(L, is_signal ? strsignal(outcome.code) : strerror(outcome.code));
    lua_setfield(L, -2, "meaning");
    set_number(L, "time", outcome.wall);
    set_number(L, "user", outcome.user);
    set_number(L, "system", outcome.system);
    set_number(L, "max_rss", (double)outcome.peak_bytes);
    return 1;
}

/* usage(id) returns the count, the resident bytes and the CPU seconds of a process's
 * descendants. */
static int usage_of_tree(lua_State *L) {
    ms_usage usage;
    ms_error error;
    if (!ms_usage_of_tree((pid_t)luaL_checkinteger(L, 1), &usage, &error)) {
        return ms_push_failure(L, &error);
    }
    lua_pushinteger(L, usage.processes);
    lua_pushinteger(L, usage.resident_bytes);
    lua_pushnumber(L, usage.cpu_seconds);
    return 3;
}

/* environment() returns a list of NAME=VALUE. */
static int environment(lua_State *L) {
    lua_newtable(L);
    for (int i = 0; environ[i]; i++) {
        lua_pushstring(L, environ[i]);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

/* sleep(seconds) ends early at a signal. */
static int sleep_for(lua_State *L) {
    double seconds = check_seconds(L, 1);
    time_t whole = (time_t)seconds;
    nanosleep(&(struct timespec){whole, (long)((seconds - (double)whole) * 1e9)}, NULL);
    return 0;
}

/* punch_hole(path, offset, length) frees that part of a file, if its file system can. The part then
 * reads as zeros. */
static int punch_hole(lua_State *L) {
    off_t offset = luaL_checkinteger(L, 2), length = luaL_checkinteger(L, 3);
    int file = open(luaL_checkstring(L, 1), O_WRONLY | O_CLOEXEC);
    if (file < 0) return 0;
    fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, length);
    close(file);
    return 0;
}

/* free_bytes(path) returns the room on its file system, if that tells. */
static int free_bytes(lua_State *L) {
    struct statvfs disk;
    if (statvfs(luaL_checkstring(L, 1), &disk) != 0 || disk.f_blocks == 0) return 0;
    lua_pushnumber(L,
                   (double)(geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * (double)disk.f_frsize);
    return 1;
}

static int digest(lua_State *L) {
    ms_digest result = ms_digest_text(ms_check_text(L, 1));
    lua_pushstring(L, result.hexadecimal);
    return 1;
}

static int digest_file(lua_State *L) {
    ms_digest result;
    ms_error error;
    if (!ms_digest_file(luaL_checkstring(L, 1), &result, &error)) return ms_push_failure(L, &error);
    lua_pushstring(L, result.hexadecimal);
    return 1;
}

static volatile sig_atomic_t caught_signal;

typedef struct {
    bool active;
    struct sigaction before[STOP_SIGNAL_COUNT];
} signal_watch;

static void note_signal(int number) {
    caught_signal = number;
}

/* watch_signals() notes a request to stop, until its result is closed. A second one is fatal. */
static int watch_signals(lua_State *L) {
    signal_watch *watch = ms_push_zeroed(L, SIGNALS_TYPE, sizeof *watch, 0);
    struct sigaction noting = {.sa_handler = note_signal, .sa_flags = (int)SA_RESETHAND};
    caught_signal = 0;
    for (int i = 0; i < STOP_SIGNAL_COUNT; i++) {
        sigaction(STOP_SIGNALS[i], NULL, &watch->before[i]);
        bool under_nohup = STOP_SIGNALS[i] == SIGHUP && watch->before[i].sa_handler == SIG_IGN;
        if (!under_nohup) sigaction(STOP_SIGNALS[i], &noting, NULL);
    }
    watch->active = true;
    return 1;
}

static int unwatch_signals(lua_State *L) {
    signal_watch *watch = luaL_checkudata(L, 1, SIGNALS_TYPE);
    for (int i = 0; watch->active && i < STOP_SIGNAL_COUNT; i++) {
        sigaction(STOP_SIGNALS[i], &watch->before[i], NULL);
    }
    if (watch->active) caught_signal = 0;
    watch->active = false;
    return 0;
}

/* stop_signal() returns the signal that has been noted, if any. */
static int stop_signal(lua_State *L) {
    lua_pushinteger(L, caught_signal);
    return caught_signal ? 1 : 0;
}

void ms_bind_process(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"start", signal_process},    {"stop", signal_process}, {"wait", wait_for_process},
        {"close_input", close_input}, {"close", close_process}, {NULL, NULL},
    };
    static const luaL_Reg functions[] = {
        {"prepare", prepare},
        {"usage", usage_of_tree},
        {"environment", environment},
        {"sleep", sleep_for},
        {"punch_hole", punch_hole},
        {"free_bytes", free_bytes},
        {"digest", digest},
        {"digest_file", digest_file},
        {"watch_signals", watch_signals},
        {"stop_signal", stop_signal},
        {NULL, NULL},
    };
    ms_register_type(L, PROCESS_TYPE, methods, close_process);
    ms_register_type(L, SIGNALS_TYPE, NULL, unwatch_signals);
    luaL_setfuncs(L, functions, 0);
}
