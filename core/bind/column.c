/* Columns in Lua: `#column`, `column[i]`, `column.type` and `column:values()`. */
#include "bind/bind.h"
#include "frame/builder.h"
#include "read/quantity.h"

#define COLUMN_TYPE "moonstat.column"
#define BUILDER_TYPE "moonstat.builder"
#define MARKS_NAN "moonstat.marks_nan"

ms_column *ms_push_column(lua_State *L) {
    return ms_push_zeroed(L, COLUMN_TYPE, sizeof(ms_lazy_column), 2);
}

ms_lazy_column *ms_peek_column(lua_State *L, int index) {
    return luaL_checkudata(L, index, COLUMN_TYPE);
}

int ms_return_column(lua_State *L, bool made) {
    const ms_column *column = ms_check_column(L, -1);
    ms_check_allocation(L, made, column->length * ms_type_size(column->type));
    return 1;
}

const ms_column **ms_check_columns(lua_State *L, int index, size_t length, size_t *count) {
    luaL_checktype(L, index, LUA_TTABLE);
    *count = lua_rawlen(L, index);
    const ms_column **columns = ms_push_zeroed(L, NULL, *count * sizeof(void *), 0);
    for (size_t i = 0; i < *count; i++) {
        lua_rawgeti(L, index, (lua_Integer)i + 1);
        columns[i] = ms_check_column(L, -1);
        luaL_argcheck(L, columns[i]->length == length, index, "the columns differ in length");
        lua_pop(L, 1);
    }
    return columns;
}

static void push_cell(lua_State *L, const ms_column *column, size_t row) {
    if (ms_column_is_missing(column, row)) {
        lua_pushnil(L);
    } else if (column->type == MS_INTEGER) {
        lua_pushinteger(L, column->integers[row]);
    } else if (column->type == MS_REAL) {
        lua_pushnumber(L, column->reals[row]);
    } else if (column->type == MS_TEXT) {
        ms_text text = ms_column_text(column, row);
        lua_pushlstring(L, text.bytes, text.length);
    } else {
        lua_pushboolean(L, column->booleans[row]);
    }
}

static int column_values(lua_State *L) {
    const ms_column *column = ms_check_column(L, 1);
    lua_createtable(L, column->length < INT32_MAX ? (int)column->length : 0, 0);
    for (size_t row = 0; row < column->length; row++) {
        push_cell(L, column, row);
        lua_rawseti(L, -2, (lua_Integer)row + 1);
    }
    return 1;
}

static int column_index(lua_State *L) {
    const ms_lazy_column *lazy = ms_peek_column(L, 1);
    const ms_column *column = &lazy->column;
    if (lua_type(L, 2) == LUA_TNUMBER) {
        lua_Unsigned row = (lua_Unsigned)lua_tointeger(L, 2) - 1;
        if (row >= column->length) return 0;
        if (lazy->source) row = lazy->index ? lazy->index->items[row] : 0;
        push_cell(L, lazy->source ? lazy->source : column, row);
        return 1;
    }
    const char *key = luaL_checkstring(L, 2);
    if (strcmp(key, "type") == 0) {
        lua_pushstring(L, ms_type_name(column->type));
    } else if (strcmp(key, "values") == 0) {
        lua_pushcfunction(L, column_values);
    } else {
        lua_pushnil(L);
    }
    return 1;
}

static int column_length(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)ms_peek_column(L, 1)->column.length);
    return 1;
}

static int column_to_string(lua_State *L) {
    const ms_column *column = ms_check_column(L, 1);
    lua_pushfstring(L, "column of %I cells (%s)", (LUAI_UACINT)column->length,
                    ms_type_name(column->type));
    return 1;
}

static int release_column(lua_State *L) {
    ms_lazy_column *lazy = ms_peek_column(L, 1);
    ms_column_release(&lazy->column);
    *lazy = (ms_lazy_column){0};
    return 0;
}

static int release_builder(lua_State *L) {
    ms_builder_release(luaL_checkudata(L, 1, BUILDER_TYPE));
    return 0;
}

static int is_column(lua_State *L) {
    lua_pushboolean(L, luaL_testudata(L, 1, COLUMN_TYPE) != NULL);
    return 1;
}

/* Adds the value on top of the stack; false if no cell can hold it. */
static bool add_value(lua_State *L, ms_builder *builder) {
    switch (lua_type(L, -1)) {
    case LUA_TNIL: ms_builder_pad(builder, builder->column.length + 1); return true;
    case LUA_TBOOLEAN: ms_builder_add_boolean(builder, lua_toboolean(L, -1)); return true;
    case LUA_TSTRING: ms_builder_add_text(builder, ms_check_text(L, -1)); return true;
    case LUA_TNUMBER:
        if (lua_isinteger(L, -1)) {
            ms_builder_add_integer(builder, lua_tointeger(L, -1));
        } else if (isnan(lua_tonumber(L, -1))) {
            lua_getfield(L, LUA_REGISTRYINDEX, MARKS_NAN);
            size_t length = builder->column.length;
            if (lua_toboolean(L, -1)) ms_number_add_nan(builder);
            ms_builder_pad(builder, length + 1);
            lua_pop(L, 1);
        } else {
            ms_builder_add_real(builder, lua_tonumber(L, -1));
        }
        return true;
    default: return false;
    }
}

/* column(values, length [, key]): with a key, the values are rows to look it up in.
 * Returns nil, the row and the type of a value that no cell can hold. */
static int column_from_values(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_Integer length = (lua_Integer)ms_check_size(L, 2);
    lua_settop(L, 3);
    ms_builder *builder = ms_push_zeroed(L, BUILDER_TYPE, sizeof *builder, 0);
    for (lua_Integer row = 1; row <= length; row++) {
        lua_geti(L, 1, row);
        if (!lua_isnil(L, 3)) {
            lua_pushvalue(L, 3);
            lua_gettable(L, -2);
        }
        if (!add_value(L, builder)) {
            const char *type = luaL_typename(L, -1);
            lua_pushnil(L);
            lua_pushinteger(L, row);
            lua_pushstring(L, type);
            return 3;
        }
        lua_settop(L, 4);
    }
    return ms_return_column(L, ms_builder_finish(builder, ms_push_column(L)));
}

static int empty_column(lua_State *L) {
    size_t length = ms_check_size(L, 1);
    return ms_return_column(L, ms_column_allocate(ms_push_column(L), MS_EMPTY, length));
}

/* concat(columns) */
static int concat(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    ms_builder *builder = ms_push_zeroed(L, BUILDER_TYPE, sizeof *builder, 0);
    ms_type type = MS_EMPTY;
    size_t length = 0;
    for (lua_Integer i = 1; lua_rawgeti(L, 1, i) != LUA_TNIL; i++, lua_pop(L, 1)) {
        type = ms_type_join(type, ms_peek_column(L, -1)->column.type);
        length += ms_peek_column(L, -1)->column.length;
    }
    for (lua_Integer i = 1; lua_rawgeti(L, 1, i) != LUA_TNIL; i++, lua_pop(L, 1)) {
        const ms_column *part = &ms_peek_column(L, -1)->column;
        if (part->length == length && part->type == type) return 1;
    }
    ms_builder_prepare(builder, type, length);
    for (lua_Integer i = 1; lua_rawgeti(L, 1, i) != LUA_TNIL; i++, lua_pop(L, 1)) {
        ms_builder_add_column(builder, ms_check_column(L, -1));
    }
    return ms_return_column(L, ms_builder_finish(builder, ms_push_column(L)));
}

/* numbers(column [, decimal_mark, units, all_or_none]) returns the parsed numbers, their units and
 * counts; nothing if there is not a number. */
static int numbers(lua_State *L) {
    const ms_column *column = ms_check_column(L, 1);
    luaL_argcheck(L, column->type == MS_TEXT, 1, "not a text column");
    ms_quantity_style style = {*luaL_optstring(L, 2, "."), NULL, lua_toboolean(L, 4)};
    if (!lua_isnoneornil(L, 3)) style.units = ms_check_column(L, 3);
    luaL_argcheck(L, !style.units || style.units->type == MS_TEXT, 3, "not a text column");
    lua_newtable(L);
    ms_column *values = ms_push_column(L);
    ms_column *units = ms_push_column(L);
    ms_quantity_counts counts;
    bool made = ms_quantities_of_text(values, units, column, style, &counts);
    ms_check_allocation(L, made, values->length * sizeof(double));
    if (counts.number_count == 0) return 0;
    lua_setfield(L, -3, "units");
    lua_setfield(L, -2, "numbers");
    ms_set_integer(L, "number_count", (int64_t)counts.number_count);
    ms_set_integer(L, "non_numeric_count", (int64_t)counts.non_numeric_count);
    ms_set_integer(L, "plain_count", (int64_t)counts.plain_count);
    ms_set_integer(L, "unitless_count", (int64_t)counts.unitless_count);
    if (counts.non_numeric_count)
        ms_set_integer(L, "non_numeric_row", (int64_t)counts.first_non_numeric_row + 1);
    if (counts.ambiguous_count)
        ms_set_integer(L, "ambiguous_row", (int64_t)counts.first_ambiguous_row + 1);
    ms_set_flag(L, "mark_is_certain", counts.mark_is_certain);
    return 1;
}

/* mark_nan(on) sets whether Lua's NaN is stored as one that the input spelled out, and returns the
 * setting before. */
static int mark_nan(lua_State *L) {
    lua_settop(L, 1);
    lua_getfield(L, LUA_REGISTRYINDEX, MARKS_NAN);
    lua_pushboolean(L, lua_toboolean(L, 1));
    lua_setfield(L, LUA_REGISTRYINDEX, MARKS_NAN);
    return 1;
}

enum { NO_FAULT, WRITTEN_NAN, INFINITE, NEGATIVE };

static inline int fault_at(const ms_column *column, size_t row) {
    if (column->type == MS_INTEGER) return column->integers[row] < 0 ? NEGATIVE : NO_FAULT;
    double value = column->reals[row];
    if (value >= 0 && value < INFINITY) return NO_FAULT;
    if (!isnan(value)) return isinf(value) ? INFINITE : NEGATIVE;
    return ms_load_word((const char *)&column->reals[row]) == MS_WRITTEN_NAN ? WRITTEN_NAN
                                                                             : NO_FAULT;
}

/* faults(column) returns a column with 1 for a NaN of the input, 2 for an infinity and 3 for
 * another negative number; or nothing if there are none. */
static int faults(lua_State *L) {
    const ms_column *column = ms_check_column(L, 1);
    if (!ms_type_is_number(column->type)) return 0;
    size_t row = 0;
    while (row < column->length && !fault_at(column, row)) row++;
    if (row == column->length) return 0;
    ms_column *result = ms_push_column(L);
    ms_builder builder = {0};
    for (; row < column->length; row++) {
        if (!fault_at(column, row)) continue;
        ms_builder_pad(&builder, row);
        ms_builder_add_integer(&builder, fault_at(column, row));
    }
    ms_builder_pad(&builder, column->length);
    return ms_return_column(L, ms_builder_finish(&builder, result));
}

void ms_bind_column(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"__index", column_index},
        {"__len", column_length},
        {"__tostring", column_to_string},
        {"__close", NULL}, /* frames share columns */
        {NULL, NULL},
    };
    static const luaL_Reg functions[] = {
        {"column", column_from_values}, {"empty_column", empty_column},
        {"is_column", is_column},       {"concat", concat},
        {"numbers", numbers},           {"faults", faults},
        {"mark_nan", mark_nan},         {NULL, NULL},
    };
    ms_register_type(L, COLUMN_TYPE, methods, release_column);
    ms_register_type(L, BUILDER_TYPE, NULL, release_builder);
    luaL_setfuncs(L, functions, 0);
}
