/* Number conversion, clocks, files and process settings that plain Lua lacks. */
#include "base/cpu.h"
#include "base/decimal.h"
#include "base/threads.h"
#include "bind/bind.h"
#include "read/number.h"

#include <glob.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* format_number(number) returns the fewest digits that read back the same. */
static int format_number(lua_State *L) {
    char text[MS_NUMBER_TEXT_SIZE];
    size_t length = lua_isinteger(L, 1) ? ms_format_integer(lua_tointeger(L, 1), text)
                                        : ms_format_real(luaL_checknumber(L, 1), text);
    lua_pushlstring(L, text, length);
    return 1;
}

/* parse_number(text [, decimal_mark]) returns nil if the text is not a number. */
static int parse_number(lua_State *L) {
    char decimal_mark = *luaL_optstring(L, 2, ".");
    ms_number number;
    if (!ms_number_parse(ms_push_padded(L, 1), decimal_mark, &number)) {
        lua_pushnil(L);
    } else if (number.is_integer) {
        lua_pushinteger(L, number.integer);
    } else {
        lua_pushnumber(L, number.real);
    }
    return 1;
}

/* shift(number, places) moves the decimal point. */
static int shift(lua_State *L) {
    lua_Integer places = luaL_checkinteger(L, 2);
    luaL_argcheck(L, places >= -400 && places <= 400, 2, "out of range");
    lua_pushnumber(L, ms_decimal_shift(luaL_checknumber(L, 1), (int)places));
    return 1;
}

/* threads([count]) sets the count, where 0 is all cores, and returns the current one. */
static int threads(lua_State *L) {
    if (!lua_isnoneornil(L, 1)) ms_set_thread_count(ms_check_size(L, 1));
    lua_pushinteger(L, (lua_Integer)ms_thread_count());
    return 1;
}

/* kernels([portable]) turns forcing of the portable kernels on or off, and names those in use. */
static int kernels(lua_State *L) {
    if (!lua_isnoneornil(L, 1)) ms_cpu_force_portable(lua_toboolean(L, 1));
    lua_pushstring(L, ms_cpu_uses_avx2() ? "avx2" : "portable");
    return 1;
}

/* terminal_width(descriptor) returns nil if it is not a terminal, and 0 if its width is unknown. */
static int terminal_width(lua_State *L) {
    int descriptor = (int)luaL_checkinteger(L, 1);
    struct winsize size = {0};
    if (!isatty(descriptor)) {
        lua_pushnil(L);
    } else {
        lua_pushinteger(L, ioctl(descriptor, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0);
    }
    return 1;
}

/* Seconds on the monotonic clock. */
static int now(lua_State *L) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    lua_pushnumber(L, (double)time.tv_sec + (double)time.tv_nsec / 1e9);
    return 1;
}

/* parse_time(text, format) returns seconds since 1970, or nothing unless the strptime format
 * matches the whole text. Without %z, the time is in UTC. */
static int parse_time(lua_State *L) {
    ms_text text = ms_check_text(L, 1);
    struct tm time = {0};
    if (strptime(text.bytes, luaL_checkstring(L, 2), &time) != text.bytes + text.length) return 0;
    long offset = time.tm_gmtoff; /* timegm resets it */
    lua_pushinteger(L, timegm(&time) - offset);
    return 1;
}

/* inspect(path) returns "file", "directory" or "other", and its device and inode. */
static int inspect(lua_State *L) {
    struct stat status;
    if (stat(luaL_checkstring(L, 1), &status) != 0) return 0;
    mode_t mode = status.st_mode;
    lua_pushstring(L, S_ISREG(mode) ? "file" : S_ISDIR(mode) ? "directory" : "other");
    uint64_t identity[] = {status.st_dev, status.st_ino};
    lua_pushlstring(L, (const char *)identity, sizeof identity);
    return 2;
}

/* glob(pattern) returns the matching paths, unsorted. */
static int expand_glob(lua_State *L) {
    const char *pattern = luaL_checkstring(L, 1);
    ms_buffer *paths = ms_push_buffer(L);
    glob_t found = {0};
    int status = glob(pattern, GLOB_NOSORT | GLOB_BRACE | GLOB_TILDE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        ms_buffer_append(paths, found.gl_pathv[i], strlen(found.gl_pathv[i]) + 1);
    }
    globfree(&found);
    ms_check_allocation(L, status != GLOB_NOSPACE && !paths->failed, 0);
    lua_newtable(L);
    lua_Integer count = 0;
    for (size_t at = 0; at < paths->length; at += strlen(paths->bytes + at) + 1) {
        lua_pushstring(L, paths->bytes + at);
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

void ms_bind_system(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"format_number", format_number},
        {"parse_number", parse_number},
        {"shift", shift},
        {"threads", threads},
        {"kernels", kernels},
        {"terminal_width", terminal_width},
        {"now", now},
        {"parse_time", parse_time},
        {"inspect", inspect},
        {"glob", expand_glob},
        {NULL, NULL},
    };
    luaL_setfuncs(L, functions, 0);
}
