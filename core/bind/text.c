/* Text in Lua: encoding, compression, display width, wildcards and sort order. */
#include "bind/bind.h"

#include <fnmatch.h>
#include <isa-l/igzip_lib.h>
#include <utf8proc.h>

enum { EMOJI_SELECTOR = 0xFE0F };

static int as_utf8(lua_State *L) {
    ms_push_utf8(L, ms_check_text(L, 1));
    return 1;
}

/* Removes the first grapheme cluster from `text` and returns its width. A terminal draws a cluster,
 * such as a sequence of joined emoji, in two cells at most. An invalid byte takes one. */
static int take_grapheme(ms_text *text) {
    int width = 0;
    utf8proc_int32_t previous = -1;
    utf8proc_int32_t state = 0;
    while (text->length > 0) {
        utf8proc_int32_t point;
        utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text->bytes,
                                                   (utf8proc_ssize_t)text->length, &point);
        if (length < 0) {
            length = 1;
            point = 0xFFFD;
        }
        if (previous >= 0 && utf8proc_grapheme_break_stateful(previous, point, &state)) break;
        /* The selector widens a symbol or a keycap, and has no effect on a letter. */
        bool widens = point == EMOJI_SELECTOR && width > 0 &&
                      utf8proc_category(previous) > UTF8PROC_CATEGORY_LO;
        width += widens ? 1 : utf8proc_charwidth(point);
        previous = point;
        *text = (ms_text){text->bytes + length, text->length - (size_t)length};
    }
    return width < 2 ? width : 2;
}

/* text_width(text) returns the number of terminal cells that it takes. */
static int text_width(lua_State *L) {
    lua_Integer width = 0;
    for (ms_text rest = ms_check_text(L, 1); rest.length > 0;) width += take_grapheme(&rest);
    lua_pushinteger(L, width);
    return 1;
}

/* grapheme(text, position) returns the last byte of the cluster that starts there, and its width.
 */
static int grapheme(lua_State *L) {
    ms_text text = ms_check_text(L, 1);
    size_t position = ms_check_size(L, 2);
    luaL_argcheck(L, position >= 1 && position <= text.length, 2, "out of range");
    ms_text rest = {text.bytes + position - 1, text.length - position + 1};
    int width = take_grapheme(&rest);
    lua_pushinteger(L, rest.bytes - text.bytes);
    lua_pushinteger(L, width);
    return 2;
}

/* Pushes a C string for fnmatch, with a backslash before each byte of `escaped`. A zero byte
 * becomes 0xFF, which UTF-8 never uses. */
static const char *push_escaped(lua_State *L, ms_text text, const char *escaped) {
    luaL_Buffer result;
    luaL_buffinit(L, &result);
    for (const char *at = text.bytes; at < text.bytes + text.length; at++) {
        if (*at && strchr(escaped, *at)) luaL_addchar(&result, '\\');
        luaL_addchar(&result, *at ? *at : '\xFF');
    }
    luaL_pushresult(&result);
    return lua_tostring(L, -1);
}

/* matches_wildcard(name, pattern). Only `*` is special: names such as `operator[]` are common. */
static int matches_wildcard(lua_State *L) {
    ms_text name = ms_check_text(L, 1);
    const char *pattern = push_escaped(L, ms_check_text(L, 2), "[?\\");
    lua_pushboolean(L, fnmatch(pattern, push_escaped(L, name, ""), 0) == 0);
    return 1;
}

/* natural_key(text) returns text that sorts as it should if its runs of digits are numbers. */
static int natural_key(lua_State *L) {
    ms_text text = ms_check_text(L, 1);
    luaL_Buffer key;
    luaL_buffinit(L, &key);
    for (const char *at = text.bytes; at < text.bytes + text.length;) {
        size_t length = strspn(at, "0123456789");
        if (length == 0) luaL_addchar(&key, *at++);
        for (; length > 1 && *at == '0'; length--) at++;
        for (size_t place = 100; length > 0 && place > 0; place /= 10) {
            luaL_addchar(&key, (char)('0' + length / place % 10));
        }
        luaL_addlstring(&key, at, length);
        at += length;
    }
    luaL_pushresult(&key);
    return 1;
}

/* gzip(bytes) returns them compressed. */
static int gzip(lua_State *L) {
    enum { OVERHEAD = 1024 };
    ms_text bytes = ms_check_text(L, 1);
    luaL_argcheck(L, bytes.length < INT32_MAX, 1, "2 GiB is the most that can be compressed");
    size_t room = bytes.length + bytes.length / 8 + OVERHEAD;
    struct isal_zstream *stream = lua_newuserdatauv(L, sizeof *stream, 0);
    luaL_Buffer result;
    isal_deflate_stateless_init(stream);
    stream->next_in = (uint8_t *)bytes.bytes;
    stream->avail_in = (uint32_t)bytes.length;
    stream->next_out = (uint8_t *)luaL_buffinitsize(L, &result, room);
    stream->avail_out = (uint32_t)room;
    stream->end_of_stream = 1;
    stream->gzip_flag = IGZIP_GZIP;
    if (isal_deflate_stateless(stream) != COMP_OK) return luaL_error(L, "compression failed");
    luaL_pushresultsize(&result, stream->total_out);
    return 1;
}

void ms_bind_text(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"as_utf8", as_utf8},
        {"text_width", text_width},
        {"grapheme", grapheme},
        {"matches_wildcard", matches_wildcard},
        {"natural_key", natural_key},
        {"gzip", gzip},
        {NULL, NULL},
    };
    luaL_setfuncs(L, functions, 0);
}
