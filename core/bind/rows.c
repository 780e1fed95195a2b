/* Row lists in Lua, and the operations that make them. Lua counts rows and groups from 1. */
#include "bind/bind.h"
#include "frame/compute.h"
#include "frame/sort.h"

#define ROWS_TYPE "moonstat.rows"

ms_rows *ms_push_rows(lua_State *L) {
    return ms_push_zeroed(L, ROWS_TYPE, sizeof(ms_lazy_rows), 3);
}

ms_lazy_rows *ms_peek_rows(lua_State *L, int index) {
    return luaL_checkudata(L, index, ROWS_TYPE);
}

ms_groups ms_check_groups(lua_State *L, int index) {
    const ms_rows *ids = ms_check_rows(L, index);
    ms_groups groups = {ids->items, ids->length, ms_check_size(L, index + 1)};
    uint32_t greatest = 0;
    for (size_t i = 0; i < ids->length; i++) {
        greatest = ids->items[i] > greatest ? ids->items[i] : greatest;
    }
    luaL_argcheck(L, ids->length == 0 || greatest < groups.count, index, "too few groups");
    return groups;
}

static int return_rows(lua_State *L, bool made) {
    ms_check_allocation(L, made, ms_check_rows(L, -1)->length * sizeof(uint32_t));
    return 1;
}

static int rows_index(lua_State *L) {
    const ms_rows *rows = ms_check_rows(L, 1);
    lua_Unsigned place = (lua_Unsigned)luaL_checkinteger(L, 2) - 1;
    if (place >= rows->length || rows->items[place] == MS_NO_ROW) return 0;
    lua_pushinteger(L, (lua_Integer)rows->items[place] + 1);
    return 1;
}

static int rows_length(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)ms_peek_rows(L, 1)->rows.length);
    return 1;
}

static int release_rows(lua_State *L) {
    ms_lazy_rows *lazy = ms_peek_rows(L, 1);
    ms_rows_release(&lazy->rows);
    *lazy = (ms_lazy_rows){0};
    return 0;
}

static size_t size_in_list(lua_State *L, size_t place) {
    lua_rawgeti(L, 1, (lua_Integer)place + 1);
    size_t size = ms_check_size(L, -1);
    lua_pop(L, 1);
    return size;
}

/* runs({first, count, first, count, ...}, step): each run counts up by `step`, which is 1 or 0. */
static int runs(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    size_t step = ms_check_size(L, 2);
    size_t list_length = lua_rawlen(L, 1);
    size_t length = 0;
    for (size_t i = 0; i < list_length; i += 2) length += size_in_list(L, i + 1);
    ms_rows *rows = ms_push_rows(L);
    return_rows(L, ms_rows_allocate(rows, length));
    uint32_t *item = rows->items;
    for (size_t i = 0; i < list_length; i += 2) {
        size_t first = size_in_list(L, i) - 1;
        size_t count = size_in_list(L, i + 1);
        for (size_t j = 0; j < count; j++) *item++ = (uint32_t)(first + j * step);
    }
    return 1;
}

/* concat_rows(indexes, counts) joins indexes without gaps into columns of `counts` cells, to index
 * those columns joined. A number stands for the first row, that many times. */
static int concat_rows(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    luaL_checktype(L, 2, LUA_TTABLE);
    size_t length = 0;
    for (lua_Integer i = 1; lua_rawgeti(L, 1, i) != LUA_TNIL; i++, lua_pop(L, 1)) {
        length += lua_isinteger(L, -1) ? ms_check_size(L, -1) : ms_check_rows(L, -1)->length;
    }
    ms_rows *rows = ms_push_rows(L);
    return_rows(L, ms_rows_allocate(rows, length));
    uint32_t *item = rows->items;
    uint32_t offset = 0;
    for (lua_Integer i = 1; lua_rawgeti(L, 1, i) != LUA_TNIL; i++, lua_pop(L, 2)) {
        const ms_rows *part = lua_isinteger(L, -1) ? NULL : ms_check_rows(L, -1);
        size_t count = part ? part->length : ms_check_size(L, -1);
        for (size_t j = 0; j < count; j++) *item++ = offset + (part ? part->items[j] : 0);
        lua_rawgeti(L, 2, i);
        offset += (uint32_t)ms_check_size(L, -1);
    }
    lua_pop(L, 1);
    return 1;
}

/* row_numbers(rows) returns them as a column. */
static int row_numbers(lua_State *L) {
    const ms_rows *rows = ms_check_rows(L, 1);
    ms_column *column = ms_push_column(L);
    bool made = ms_column_allocate(column, MS_INTEGER, rows->length);
    for (size_t i = 0; made && i < rows->length; i++) {
        column->integers[i] = (int64_t)rows->items[i] + 1;
        if (rows->items[i] == MS_NO_ROW) made = ms_column_set_missing(column, i);
    }
    return ms_return_column(L, made);
}

/* numbered_rows(column) is the reverse, or nil unless every cell is missing or one of its rows. */
static int numbered_rows(lua_State *L) {
    const ms_column *numbers = ms_check_column(L, 1);
    if (numbers->type != MS_INTEGER) return 0;
    ms_rows *rows = ms_push_rows(L);
    bool made = ms_rows_allocate(rows, numbers->length);
    for (size_t i = 0; made && i < rows->length; i++) {
        bool is_missing = ms_column_is_missing(numbers, i);
        uint64_t row = (uint64_t)numbers->integers[i] - 1;
        if (!is_missing && row >= rows->length) return 0;
        rows->items[i] = is_missing ? MS_NO_ROW : (uint32_t)row;
    }
    return return_rows(L, made);
}

/* are_all(rows, length) tells whether they are the rows from 1 to `length`, in order. */
static int are_all(lua_State *L) {
    const ms_rows *rows = ms_check_rows(L, 1);
    lua_pushboolean(L, ms_rows_are_all(rows, ms_check_size(L, 2)));
    return 1;
}

/* where(condition) */
static int where(lua_State *L) {
    const ms_column *condition = ms_check_column(L, 1);
    return return_rows(L, ms_compute_rows_where(ms_push_rows(L), condition));
}

/* sort(keys, length, descending): `descending` is a list of booleans, one per key. */
static int sort(lua_State *L) {
    size_t length = ms_check_size(L, 2);
    luaL_checktype(L, 3, LUA_TTABLE);
    size_t count = 0;
    const ms_column **keys = ms_check_columns(L, 1, length, &count);
    ms_rows *rows = ms_push_rows(L);
    bool sorted = ms_rows_allocate(rows, length);
    for (uint32_t i = 0; i < rows->length; i++) rows->items[i] = i;
    for (; sorted && count > 0; count--) {
        lua_rawgeti(L, 3, (lua_Integer)count);
        sorted = ms_sort(rows, keys[count - 1], lua_toboolean(L, -1));
        lua_pop(L, 1);
    }
    return return_rows(L, sorted);
}

/* trim(ids, group_count, head, tail) */
static int trim(lua_State *L) {
    ms_groups groups = ms_check_groups(L, 1);
    size_t head = ms_check_size(L, 3);
    size_t tail = ms_check_size(L, 4);
    return return_rows(L, ms_group_trim(ms_push_rows(L), &groups, head, tail));
}

void ms_bind_rows(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"__index", rows_index},
        {"__len", rows_length},
        {"__close", NULL}, /* columns share row lists */
        {NULL, NULL},
    };
    static const luaL_Reg functions[] = {
        {"runs", runs},
        {"concat_rows", concat_rows},
        {"row_numbers", row_numbers},
        {"numbered_rows", numbered_rows},
        {"where", where},
        {"sort", sort},
        {"trim", trim},
        {"are_all", are_all},
        {NULL, NULL},
    };
    ms_register_type(L, ROWS_TYPE, methods, release_rows);
    luaL_setfuncs(L, functions, 0);
}
