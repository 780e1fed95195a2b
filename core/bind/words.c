/* Searches for many words at once: the signs of a crash, and the keywords of plugins. */
#include "bind/bind.h"

#define WORDS_TYPE "moonstat.words"

const ms_words *ms_check_words(lua_State *L, int index) {
    return luaL_checkudata(L, index, WORDS_TYPE);
}

/* words(list) prepares a search for any of these strings. */
static int new_words(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    ms_words *words = ms_push_zeroed(L, WORDS_TYPE, sizeof *words, 0);
    for (lua_Integer i = 1; lua_rawgeti(L, 1, i) != LUA_TNIL; i++, lua_pop(L, 1)) {
        luaL_argcheck(L, ms_words_add(words, ms_check_text(L, -1)), 1, "a word does not fit");
    }
    lua_pop(L, 1);
    return 1;
}

static int release_words(lua_State *L) {
    (void)L;
    return 0;
}

static int words_occur(lua_State *L) {
    const ms_words *words = ms_check_words(L, 1);
    lua_pushboolean(L, ms_words_occur(words, ms_push_padded(L, 2)));
    return 1;
}

enum { PAIR_COUNT = 1 << 12 };

static size_t pair_at(const char *bytes) {
    return ((size_t)(uint8_t)bytes[0] * 67 + (uint8_t)bytes[1]) % PAIR_COUNT;
}

/* find_keywords(keywords, text...) returns the set of the owners that have a keyword in a text.
 * `keywords` holds each keyword and then its owner, with a NUL after both. Most keywords have a
 * pair of bytes that the texts lack, and need no search. */
static int find_keywords(lua_State *L) {
    ms_text keywords = ms_check_text(L, 1);
    int last = lua_gettop(L) - lua_isnil(L, -1);
    bool has_pair[PAIR_COUNT] = {0}; /* by a hash of the pair */
    for (int index = 2; index <= last; index++) {
        ms_text text = ms_check_text(L, index);
        for (size_t i = 1; i < text.length; i++) has_pair[pair_at(text.bytes + i - 1)] = true;
    }
    lua_newtable(L);
    for (const char *next = keywords.bytes; next < keywords.bytes + keywords.length;) {
        ms_text keyword = ms_text_of(next);
        const char *owner = next + keyword.length + 1;
        luaL_argcheck(L, owner < keywords.bytes + keywords.length, 1, "a keyword has no owner");
        next = owner + strlen(owner) + 1;
        size_t known = 1;
        while (known < keyword.length && has_pair[pair_at(keyword.bytes + known - 1)]) known++;
        for (int index = 2; index <= last && known >= keyword.length; index++) {
            ms_text text = ms_check_text(L, index);
            if (memmem(text.bytes, text.length, keyword.bytes, keyword.length))
                ms_set_flag(L, owner, true);
        }
    }
    return 1;
}

void ms_bind_words(lua_State *L) {
    static const luaL_Reg methods[] = {{"occur", words_occur}, {NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"words", new_words},
        {"find_keywords", find_keywords},
        {NULL, NULL},
    };
    ms_register_type(L, WORDS_TYPE, methods, release_words);
    luaL_setfuncs(L, functions, 0);
}
