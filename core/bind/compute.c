/* Operators and statistics over whole columns. Lua checks the types first, for a better error
 * message. */
#include "frame/compute.h"
#include "bind/bind.h"
#include "frame/window.h"

static const ms_lazy_column *peek_operand(lua_State *L, int index, size_t length) {
    const ms_lazy_column *lazy = ms_peek_column(L, index);
    size_t own = lazy->column.length;
    luaL_argcheck(L, own == length || own == 1, index, "wrong length");
    return lazy;
}

static const ms_column *check_operand(lua_State *L, int index, size_t length) {
    peek_operand(L, index, length);
    return ms_check_column(L, index);
}

static const ms_column *stored_cells(const ms_lazy_column *lazy) {
    return lazy->source ? lazy->source : &lazy->column;
}

static const ms_column *numeric(lua_State *L, int index, const ms_column *column) {
    luaL_argcheck(L, column->type == MS_EMPTY || ms_type_is_number(column->type), index,
                  "not a numeric column");
    return column;
}

/* arithmetic(operator, left, right, length) */
static int arithmetic(lua_State *L) {
    static const char *const names[] = {"+",   "-",     "*", "//", "%",     "min",
                                        "max", "round", "/", "^",  "shift", NULL};
    ms_operator operation = (ms_operator)luaL_checkoption(L, 1, NULL, names);
    size_t length = ms_check_size(L, 4);
    const ms_column *left = numeric(L, 2, check_operand(L, 2, length));
    ms_column *out = ms_push_column(L);
    const ms_lazy_column *lazy = peek_operand(L, 3, length);
    const ms_column *right = numeric(L, 3, stored_cells(lazy));
    bool made = ms_compute_arithmetic(out, operation, left, right, lazy->index, length);
    return ms_return_column(L, made);
}

/* compare(operator, left, right, length) */
static int compare(lua_State *L) {
    static const char *const names[] = {"<", "==", "<=", ">", "~=", ">=", NULL};
    unsigned orders = (unsigned)luaL_checkoption(L, 1, NULL, names) + 1;
    size_t length = ms_check_size(L, 4);
    const ms_column *left = check_operand(L, 2, length);
    const ms_column *right = check_operand(L, 3, length);
    ms_type common = ms_type_join(left->type, right->type);
    bool alike = left->type == right->type || left->type == MS_EMPTY || right->type == MS_EMPTY;
    luaL_argcheck(L, alike || common == MS_REAL, 3, "the types differ");
    ms_column *out = ms_push_column(L);
    return ms_return_column(L, ms_compute_comparison(out, orders, left, right, length));
}

/* math(name, column) */
static int apply_function(lua_State *L) {
    static const char *const names[] = {"sqrt", "exp", "log", "log2", "log10", "floor", "ceil",
                                        "sin",  "cos", "tan", "asin", "acos",  "atan",  NULL};
    static double (*const functions[])(double) = {sqrt, exp, log, log2, log10, floor, ceil,
                                                  sin,  cos, tan, asin, acos,  atan};
    int which = luaL_checkoption(L, 1, NULL, names);
    const ms_column *column = numeric(L, 2, ms_check_column(L, 2));
    return ms_return_column(L, ms_compute_function(ms_push_column(L), functions[which], column));
}

static int narrow(lua_State *L) {
    const ms_column *column = ms_check_column(L, 1);
    return ms_return_column(L, ms_compute_narrowed(ms_push_column(L), column));
}

static int is_missing(lua_State *L) {
    const ms_column *column = ms_check_column(L, 1);
    return ms_return_column(L, ms_compute_is_missing(ms_push_column(L), column));
}

/* choose(condition, chosen, other, length) */
static int choose(lua_State *L) {
    size_t length = ms_check_size(L, 4);
    const ms_column *other = check_operand(L, 3, length);
    const ms_column *shape = &peek_operand(L, 2, length)->column;
    if (ms_type_join(shape->type, other->type) == shape->type && shape->length == length &&
        ms_compute_always_holds(stored_cells(peek_operand(L, 1, length)))) {
        lua_pushvalue(L, 2);
        return 1;
    }
    const ms_column *condition = ms_check_column(L, 1);
    const ms_column *chosen = ms_check_column(L, 2);
    ms_column *out = ms_push_column(L);
    return ms_return_column(L, ms_compute_choice(out, condition, chosen, other, length));
}

/* A statistic is given by its name, or as a number for that percentile. */
static ms_statistic check_statistic(lua_State *L, int index) {
    static const char *const names[] = {
        "n",     "missing", "first",   "last",          "sum",        "min", "max", "mean",
        "stdev", "cv",      "geomean", "harmonic_mean", "percentile", "iqr", "mad", NULL};
    if (lua_type(L, index) != LUA_TNUMBER) {
        return (ms_statistic){(ms_statistic_kind)luaL_checkoption(L, index, NULL, names), 0};
    }
    double percent = lua_tonumber(L, index);
    luaL_argcheck(L, percent >= 0 && percent <= 100, 4, "a percentile is out of range");
    return (ms_statistic){MS_PERCENTILE, percent};
}

/* The first three arguments: a column, group ids and their count. */
static ms_groups check_groups_of_column(lua_State *L) {
    ms_groups groups = ms_check_groups(L, 2);
    luaL_argcheck(L, groups.length == ms_peek_column(L, 1)->column.length, 2, "wrong length");
    return groups;
}

/* aggregate(column, ids, group_count, statistics) returns a list of columns. */
static int aggregate(lua_State *L) {
    const ms_column *column = ms_check_column(L, 1);
    ms_groups groups = check_groups_of_column(L);
    luaL_checktype(L, 4, LUA_TTABLE);
    size_t count = lua_rawlen(L, 4);
    ms_statistic *statistics = ms_push_zeroed(L, NULL, count * sizeof *statistics, 0);
    ms_column **outs = ms_push_zeroed(L, NULL, count * sizeof(void *), 0);
    lua_newtable(L);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, 4, (lua_Integer)i + 1);
        statistics[i] = check_statistic(L, -1);
        lua_pop(L, 1);
        if (statistics[i].kind >= MS_SUM) numeric(L, 1, column);
        outs[i] = ms_push_column(L);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    /* It needs a copy of the values, so garbage is collected first. */
    ms_check_allocation(L, true, column->length * sizeof(double));
    bool made = ms_aggregate(outs, statistics, count, column, &groups);
    ms_check_allocation(L, made, count * groups.count * sizeof(double));
    return 1;
}

/* shifted_rows(ids, group_count, distance) */
static int shifted_rows(lua_State *L) {
    ms_groups groups = ms_check_groups(L, 1);
    int64_t distance = luaL_checkinteger(L, 3);
    bool made = ms_window_shift(ms_push_rows(L), &groups, distance);
    ms_check_allocation(L, made, groups.length * sizeof(uint32_t));
    return 1;
}

/* cumsum(column, ids, group_count) */
static int cumsum(lua_State *L) {
    const ms_column *column = numeric(L, 1, ms_check_column(L, 1));
    ms_groups groups = check_groups_of_column(L);
    return ms_return_column(L, ms_window_cumsum(ms_push_column(L), column, &groups));
}

/* rank(column, ids, group_count, ties) */
static int rank(lua_State *L) {
    static const char *const names[] = {"average", "min", "max", "first", "dense", NULL};
    const ms_column *column = ms_check_column(L, 1);
    ms_groups groups = check_groups_of_column(L);
    ms_ties ties = (ms_ties)luaL_checkoption(L, 4, NULL, names);
    return ms_return_column(L, ms_window_rank(ms_push_column(L), column, &groups, ties));
}

/* rolling(column, ids, group_count, statistic, width, min_count) */
static int rolling(lua_State *L) {
    const ms_column *column = numeric(L, 1, ms_check_column(L, 1));
    ms_groups groups = check_groups_of_column(L);
    ms_rolling window = {check_statistic(L, 4), ms_check_size(L, 5), ms_check_size(L, 6)};
    ms_statistic_kind kind = window.statistic.kind;
    bool rolls = kind == MS_COUNT || kind == MS_PERCENTILE || (kind >= MS_SUM && kind <= MS_CV);
    luaL_argcheck(L, rolls, 4, "not a rolling statistic");
    luaL_argcheck(L, window.min_count >= 1 && window.min_count <= window.width, 6, "out of range");
    return ms_return_column(L, ms_window_rolling(ms_push_column(L), column, &groups, window));
}

void ms_bind_compute(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"arithmetic", arithmetic}, {"compare", compare},
        {"math", apply_function},   {"narrow", narrow},
        {"is_missing", is_missing}, {"choose", choose},
        {"aggregate", aggregate},   {"shifted_rows", shifted_rows},
        {"cumsum", cumsum},         {"rank", rank},
        {"rolling", rolling},       {NULL, NULL},
    };
    luaL_setfuncs(L, functions, 0);
}
