/* Taking rows from columns, and grouping them. Both wait where a short column is spread over many
 * rows, as the names of series are over their samples: the result is only that `source` and an
 * `index` into it, which its neighbours share. What is taken from it or grouped by it waits too.
 * ms_check_column and ms_check_rows fill in the cells, so no other binding needs to know. */
#include "bind/bind.h"

enum { LEAST_REPEATS = 4 };

/* The user values of columns and of row lists. They keep alive what the pointers refer to. */
enum { SOURCE = 1, INDEX, COMPOSED };

static void forget_source(lua_State *L, int index, size_t bytes) {
    index = lua_absindex(L, index);
    for (int value = SOURCE; value <= INDEX; value++) {
        lua_pushnil(L);
        lua_setiuservalue(L, index, value);
    }
    ms_check_allocation(L, true, bytes);
}

ms_column *ms_check_column(lua_State *L, int index) {
    ms_lazy_column *lazy = ms_peek_column(L, index);
    if (!lazy->source) return &lazy->column;
    ms_column filled = {0};
    ms_rows zeros = {.length = lazy->column.length};
    if (!lazy->index) zeros.items = ms_allocate_zeroed(zeros.length, sizeof *zeros.items);
    const ms_rows *rows = lazy->index ? lazy->index : &zeros;
    bool made = rows->items && ms_column_take(&filled, lazy->source, rows);
    ms_rows_release(&zeros);
    if (!made) ms_column_release(&filled);
    ms_check_allocation(L, made, 0);
    *lazy = (ms_lazy_column){.column = filled};
    forget_source(L, index, filled.length * ms_type_size(filled.type));
    return &lazy->column;
}

ms_rows *ms_check_rows(lua_State *L, int index) {
    ms_lazy_rows *lazy = ms_peek_rows(L, index);
    if (!lazy->source) return &lazy->rows;
    ms_rows filled = {0};
    ms_check_allocation(L, ms_rows_take(&filled, lazy->source, lazy->index), 0);
    *lazy = (ms_lazy_rows){.rows = filled};
    forget_source(L, index, filled.length * sizeof *filled.items);
    return &lazy->rows;
}

/* Pushes a column that waits. Without an index, which is 0, it repeats the source's one cell. */
static void push_waiting(lua_State *L, int source, int index, size_t length) {
    const ms_column *cells = ms_check_column(L, source);
    const ms_rows *rows = index && cells->length > 1 ? ms_check_rows(L, index) : NULL;
    ms_column *out = ms_push_column(L);
    if (cells->type == MS_EMPTY || length == 0) {
        ms_return_column(L, ms_column_take(out, cells, &(ms_rows){.length = length}));
        return;
    }
    *ms_peek_column(L, -1) = (ms_lazy_column){{.type = cells->type, .length = length}, cells, rows};
    lua_pushvalue(L, source);
    lua_setiuservalue(L, -2, SOURCE);
    if (!rows) return;
    lua_pushvalue(L, index);
    lua_setiuservalue(L, -2, INDEX);
}

static int push_part(lua_State *L, int index, int part) {
    lua_getiuservalue(L, index, part);
    return lua_gettop(L);
}

/* Pushes the `rows` of an `index`. They are remembered, so that columns go on sharing one. */
static int push_composed(lua_State *L, int index, int rows) {
    if (lua_getiuservalue(L, rows, COMPOSED) == LUA_TNIL) {
        lua_newtable(L);
        lua_pushvalue(L, -1);
        lua_setiuservalue(L, rows, COMPOSED);
    }
    int known = lua_gettop(L);
    lua_pushvalue(L, index);
    if (lua_rawget(L, known) != LUA_TNIL) return lua_gettop(L);
    ms_rows *out = ms_push_rows(L);
    bool made = ms_rows_take(out, ms_check_rows(L, index), ms_check_rows(L, rows));
    ms_check_allocation(L, made, out->length * sizeof *out->items);
    lua_pushvalue(L, index);
    lua_pushvalue(L, -2);
    lua_rawset(L, known);
    return lua_gettop(L);
}

static void measure(ms_lazy_rows *lazy) {
    uint32_t least = UINT32_MAX;
    uint32_t greatest = 0; /* both counted from 1, which makes MS_NO_ROW the least */
    for (size_t i = 0; i < lazy->rows.length; i++) {
        uint32_t row = lazy->rows.items[i] + 1;
        least = row < least ? row : least;
        greatest = row > greatest ? row : greatest;
    }
    lazy->greatest = greatest;
    lazy->has_gaps = least == 0;
}

/* Pushes the cells of a column at some rows that are filled in. */
static int push_taken(lua_State *L, int column, int rows) {
    ms_lazy_rows *picks = ms_peek_rows(L, rows);
    const ms_lazy_column *lazy = ms_peek_column(L, column);
    size_t length = picks->rows.length;
    if (picks->greatest == 0) measure(picks);
    luaL_argcheck(L, picks->greatest <= lazy->column.length, 2, "a row lies outside the column");
    /* A column that is short itself is filled in, so that all its neighbours get the same index. */
    bool is_short = lazy->column.length * LEAST_REPEATS <= length;
    if (lazy->source && (lazy->index ? !is_short : !picks->has_gaps)) {
        int source = push_part(L, column, SOURCE);
        if (lazy->index) rows = push_composed(L, push_part(L, column, INDEX), rows);
        column = source;
    }
    const ms_column *cells = ms_check_column(L, column);
    bool repeats = cells->length == 1 || cells->length * LEAST_REPEATS <= length;
    if (repeats && !picks->has_gaps) {
        push_waiting(L, column, rows, length);
    } else {
        const ms_rows *items = ms_check_rows(L, rows);
        ms_return_column(L, ms_column_take(ms_push_column(L), cells, items));
    }
    return lua_gettop(L);
}

/* take(column, rows) */
static int take(lua_State *L) {
    const ms_lazy_rows *rows = ms_peek_rows(L, 2);
    if (rows->source) {
        int index = push_part(L, 2, INDEX);
        push_waiting(L, push_taken(L, 1, push_part(L, 2, SOURCE)), index, rows->rows.length);
    } else {
        push_taken(L, 1, 2);
    }
    return 1;
}

/* broadcast(scalar, length) */
static int broadcast(lua_State *L) {
    size_t length = ms_check_size(L, 2);
    luaL_argcheck(L, ms_check_column(L, 1)->length == 1, 1, "not a scalar");
    ms_check_allocation(L, length <= MS_MAX_ROWS, 0);
    push_waiting(L, 1, 0, length);
    return 1;
}

/* source_of(column) returns the source and the index of a column that waits. */
static int source_of(lua_State *L) {
    ms_peek_column(L, 1);
    push_part(L, 1, SOURCE);
    push_part(L, 1, INDEX);
    return 2;
}

/* Groups by the sources of the keys in the list on top of the stack, which share an index. */
static int group_sources(lua_State *L, size_t count) {
    int list = lua_gettop(L);
    const ms_column **sources = ms_push_zeroed(L, NULL, count * sizeof(void *), 0);
    ms_rows *by_source = ms_push_rows(L);
    lua_rawgeti(L, list, 1);
    int index = push_part(L, -1, INDEX);
    const ms_rows *rows = ms_check_rows(L, index);
    ms_push_rows(L);
    ms_rows *firsts = ms_push_rows(L);
    for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, list, (lua_Integer)i + 1);
        sources[i] = ms_peek_column(L, -1)->source;
    }
    ms_check_allocation(L, ms_group_indexed(by_source, firsts, sources, count, rows), 0);
    if (ms_rows_are_all(by_source, by_source->length)) {
        lua_copy(L, index, -2);
        return 2;
    }
    *ms_peek_rows(L, -2) = (ms_lazy_rows){{.length = rows->length}, by_source, rows, 0, false};
    lua_pushvalue(L, list + 2);
    lua_setiuservalue(L, -3, SOURCE);
    lua_pushvalue(L, index);
    lua_setiuservalue(L, -3, INDEX);
    return 2;
}

/* group(keys, length) returns each row's group, and each group's first row. */
static int group(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    size_t length = ms_check_size(L, 2);
    lua_settop(L, 2);
    lua_newtable(L); /* the keys that may vary */
    const ms_lazy_column *first = NULL;
    bool share_index = true;
    size_t count = 0;
    for (size_t i = 0, total = lua_rawlen(L, 1); i < total; i++, lua_settop(L, 3)) {
        lua_rawgeti(L, 1, (lua_Integer)i + 1);
        const ms_lazy_column *key = ms_peek_column(L, -1);
        luaL_argcheck(L, key->column.length == length, 1, "the columns differ in length");
        if (key->column.type == MS_EMPTY || (key->source && !key->index)) continue;
        if (!first) first = key;
        share_index = share_index && key->source && first->source && key->index == first->index &&
                      key->source->length == first->source->length;
        lua_rawseti(L, 3, (lua_Integer)++count);
    }
    if (first && share_index) return group_sources(L, count);
    ms_check_allocation(L, true, length * sizeof(uint32_t)); /* collecting first lowers the peak */
    const ms_column **keys = ms_check_columns(L, 3, length, &count);
    ms_rows *ids = ms_push_rows(L);
    ms_rows *firsts = ms_push_rows(L);
    ms_check_allocation(L, ms_group(ids, firsts, keys, count, length), 0);
    return 2;
}

void ms_bind_take(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"take", take}, {"broadcast", broadcast}, {"group", group}, {"source_of", source_of},
        {NULL, NULL},
    };
    luaL_setfuncs(L, functions, 0);
}
