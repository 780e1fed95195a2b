/* Joins, pivots and trees in Lua. Each takes groups as their ids followed by their count. */
#include "frame/reshape.h"
#include "bind/bind.h"
#include "frame/outline.h"
#include "frame/stacks.h"
#include "frame/tree.h"

static const ms_column *check_column_of(lua_State *L, int index, size_t length) {
    const ms_column *column = ms_check_column(L, index);
    luaL_argcheck(L, column->length == length, index, "wrong length");
    return column;
}

static const ms_column *check_numbers(lua_State *L, int index, size_t length) {
    const ms_column *column = check_column_of(L, index, length);
    luaL_argcheck(L, column->type == MS_EMPTY || ms_type_is_number(column->type), index,
                  "not a numeric column");
    return column;
}

/* A row list whose items are places in itself. */
static const ms_rows *check_own_rows(lua_State *L, int index, bool gaps) {
    const ms_rows *rows = ms_check_rows(L, index);
    for (size_t i = 0; i < rows->length; i++) {
        bool fits = rows->items[i] < rows->length || (gaps && rows->items[i] == MS_NO_ROW);
        luaL_argcheck(L, fits, index, "a row is out of range");
    }
    return rows;
}

/* join(ids, count, left_length, kind) returns the left rows and the right rows. */
static int join(lua_State *L) {
    static const char *const kinds[] = {"inner", "left", "right", "full", NULL};
    ms_groups groups = ms_check_groups(L, 1);
    size_t left_length = ms_check_size(L, 3);
    luaL_argcheck(L, left_length <= groups.length, 3, "out of range");
    unsigned kept = (unsigned)luaL_checkoption(L, 4, NULL, kinds);
    ms_rows *left = ms_push_rows(L);
    ms_rows *right = ms_push_rows(L);
    bool joined = ms_join(left, right, &groups, left_length, kept);
    ms_check_allocation(L, joined, 2 * left->length * sizeof *left->items);
    return 2;
}

/* spread(down_ids, count, across_ids, count) returns a list of row lists, one for each group
 * across; or nil and the first row whose place is taken. */
static int spread(lua_State *L) {
    ms_groups down = ms_check_groups(L, 1);
    ms_groups across = ms_check_groups(L, 3);
    luaL_argcheck(L, down.length == across.length, 3, "wrong length");
    ms_rows *grid = ms_push_rows(L);
    uint32_t clash = MS_NO_ROW;
    ms_check_allocation(L, ms_spread(grid, &down, &across, &clash), 0);
    if (clash != MS_NO_ROW) {
        lua_pushnil(L);
        lua_pushinteger(L, (lua_Integer)clash + 1);
        return 2;
    }
    lua_newtable(L);
    for (size_t i = 0; i < across.count; i++) {
        ms_rows *rows = ms_push_rows(L);
        ms_check_allocation(L, ms_rows_allocate(rows, down.count), 0);
        memcpy(rows->items, grid->items + i * down.count, down.count * sizeof *rows->items);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    ms_rows_release(grid);
    return 1;
}

/* fill_down(ids, count, column) */
static int fill_down(lua_State *L) {
    ms_groups groups = ms_check_groups(L, 1);
    const ms_column *column = check_column_of(L, 3, groups.length);
    ms_check_allocation(L, ms_fill_down(ms_push_rows(L), column, &groups), 0);
    return 1;
}

/* positions(ids, count) */
static int positions(lua_State *L) {
    ms_groups groups = ms_check_groups(L, 1);
    ms_check_allocation(L, ms_group_positions(ms_push_rows(L), &groups), 0);
    return 1;
}

static void push_faults(lua_State *L, ms_tree_faults faults) {
    lua_createtable(L, 0, 2);
    lua_pushinteger(L, (lua_Integer)faults.count);
    lua_setfield(L, -2, "count");
    lua_pushinteger(L, (lua_Integer)faults.first_row + 1);
    lua_setfield(L, -2, "row");
}

/* link(keys, count, ids, parent_ids, groups, count) returns parents, orphans and repeated ids. */
static int link_rows(lua_State *L) {
    ms_tree_ids ids = {.keys = ms_check_groups(L, 1), .groups = ms_check_groups(L, 5)};
    luaL_argcheck(L, ids.keys.length == 2 * ids.groups.length, 5, "wrong length");
    ids.own = check_column_of(L, 3, ids.groups.length);
    ids.parent = check_column_of(L, 4, ids.groups.length);
    ms_tree_faults orphans = {0};
    ms_tree_faults repeats = {0};
    ms_check_allocation(L, ms_tree_link(ms_push_rows(L), &ids, &orphans, &repeats), 0);
    push_faults(L, orphans);
    push_faults(L, repeats);
    return 3;
}

/* nest(ids, count, order, starts, ends, tolerance) */
static int nest(lua_State *L) {
    ms_groups groups = ms_check_groups(L, 1);
    ms_rows order = *check_own_rows(L, 3, false); /* its ties are reordered in place */
    luaL_argcheck(L, order.length == groups.length, 3, "wrong length");
    const ms_column *starts = check_numbers(L, 4, groups.length);
    const ms_column *ends = check_numbers(L, 5, groups.length);
    double tolerance = luaL_checknumber(L, 6);
    ms_check_allocation(L, ms_tree_nest(ms_push_rows(L), &order, &groups, starts, ends, tolerance),
                        0);
    return 1;
}

static const ms_column *check_typed(lua_State *L, int index, size_t length, ms_type type) {
    const ms_column *column = check_column_of(L, index, length);
    luaL_argcheck(L, column->type == type || length == 0, index, "wrong type of column");
    return column;
}

/* pair(stack_ids, count, label_ids, count, opens, labels) */
static int pair(lua_State *L) {
    ms_tree_marks marks = {.stacks = ms_check_groups(L, 1), .same_label = ms_check_groups(L, 3)};
    luaL_argcheck(L, marks.stacks.length == marks.same_label.length, 3, "wrong length");
    marks.opens = check_typed(L, 5, marks.stacks.length, MS_BOOLEAN);
    marks.labels = check_column_of(L, 6, marks.stacks.length);
    ms_check_allocation(L, ms_tree_pair(ms_push_rows(L), &marks), 0);
    return 1;
}

/* The first two arguments: stacks, and perhaps their roots. */
static ms_weighted_stacks check_stacks(lua_State *L) {
    const ms_column *stacks = check_typed(L, 1, ms_check_column(L, 1)->length, MS_TEXT);
    for (size_t row = 0; row < stacks->length; row++) {
        luaL_argcheck(L, !ms_column_is_missing(stacks, row), 1, "a stack is missing");
    }
    return (ms_weighted_stacks){
        .stacks = stacks,
        .roots = lua_isnoneornil(L, 2) ? NULL : check_typed(L, 2, stacks->length, MS_TEXT)};
}

/* flatten(stacks, roots, weights, samples) returns names, and their samples, self and total. */
static int flatten(lua_State *L) {
    ms_weighted_stacks in = check_stacks(L);
    in.weights = check_column_of(L, 3, in.stacks->length);
    in.samples = check_column_of(L, 4, in.stacks->length);
    luaL_argcheck(L, ms_type_is_number(in.weights->type), 3, "not numbers");
    luaL_argcheck(L, ms_type_is_number(in.samples->type), 4, "not numbers");
    ms_column *names = ms_push_column(L);
    ms_column *sums[MS_FLAT_SUMS];
    for (size_t i = 0; i < MS_FLAT_SUMS; i++) sums[i] = ms_push_column(L);
    ms_check_allocation(L, ms_stacks_flatten(names, sums, &in), 0);
    return 1 + MS_FLAT_SUMS;
}

/* unfold(stacks, roots) returns the names and depths of an outline, and each stack's row in it. */
static int unfold(lua_State *L) {
    ms_weighted_stacks in = check_stacks(L);
    ms_unfolded out = {.names = ms_push_column(L)};
    out.depths = ms_push_column(L);
    out.leaves = ms_push_rows(L);
    ms_check_allocation(L, ms_stacks_unfold(&out, in.stacks, in.roots), 0);
    return 3;
}

/* The depths of an outline: the first is 0, and none is more than one above the one before. */
static const ms_column *check_depths(lua_State *L, int index) {
    const ms_column *depths = check_typed(L, index, ms_check_column(L, index)->length, MS_INTEGER);
    for (size_t row = 0; row < depths->length; row++) {
        int64_t depth = depths->integers[row];
        int64_t most = row == 0 ? 0 : depths->integers[row - 1] + 1;
        luaL_argcheck(L, depth >= 0 && depth <= most, index, "not the depths of a printed tree");
    }
    return depths;
}

/* outline_parents(depths) */
static int outline_parents(lua_State *L) {
    const ms_column *depths = check_depths(L, 1);
    ms_check_allocation(L, ms_outline_parents(ms_push_rows(L), depths), 0);
    return 1;
}

/* outline_totals(depths, amounts) */
static int outline_totals(lua_State *L) {
    const ms_column *depths = check_depths(L, 1);
    const ms_column *amounts = check_numbers(L, 2, depths->length);
    return ms_return_column(L, ms_outline_totals(ms_push_column(L), depths, amounts));
}

/* outline_outermost(depths, name_ids, count) */
static int outline_outermost(lua_State *L) {
    const ms_column *depths = check_depths(L, 1);
    ms_groups names = ms_check_groups(L, 2);
    luaL_argcheck(L, names.length == depths->length, 2, "wrong length");
    return ms_return_column(L, ms_outline_outermost(ms_push_column(L), depths, &names));
}

/* outline_prune(depths, kept) returns each row's nearest kept row, and the new depths. */
static int outline_prune(lua_State *L) {
    const ms_column *depths = check_depths(L, 1);
    const ms_column *kept = check_typed(L, 2, depths->length, MS_BOOLEAN);
    ms_rows *nearest_kept = ms_push_rows(L);
    ms_check_allocation(L, ms_outline_prune(nearest_kept, ms_push_column(L), depths, kept), 0);
    return 2;
}

/* self_amounts(parents, amounts) */
static int self_amounts(lua_State *L) {
    const ms_rows *parents = check_own_rows(L, 1, true);
    const ms_column *amounts = check_numbers(L, 2, parents->length);
    return ms_return_column(L, ms_tree_self(ms_push_column(L), parents, amounts));
}

/* paths(parents, names [, starts [, omit_texts]]) returns each row's path, and by path its text and
 * its depth. With `omit_texts`, the column of texts has no cells. */
static int paths(lua_State *L) {
    const ms_rows *parents = check_own_rows(L, 1, true);
    const ms_column *names = check_column_of(L, 2, parents->length);
    luaL_argcheck(L, names->type == MS_TEXT || names->length == 0, 2, "not a text column");
    const ms_column *starts = lua_isnoneornil(L, 3) ? NULL : check_numbers(L, 3, parents->length);
    bool omit_texts = lua_toboolean(L, 4);
    ms_tree_paths out;
    out.path_of_row = ms_push_rows(L);
    out.texts = ms_push_column(L);
    if (omit_texts) out.texts = NULL;
    out.depths = ms_push_column(L);
    ms_error error;
    return ms_tree_find_paths(&out, parents, names, starts, &error) ? 3
                                                                    : ms_push_failure(L, &error);
}

void ms_bind_reshape(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"join", join},
        {"spread", spread},
        {"fill_down", fill_down},
        {"positions", positions},
        {"link", link_rows},
        {"nest", nest},
        {"self_amounts", self_amounts},
        {"paths", paths},
        {"pair", pair},
        {"unfold", unfold},
        {"flatten", flatten},
        {"outline_parents", outline_parents},
        {"outline_totals", outline_totals},
        {"outline_outermost", outline_outermost},
        {"outline_prune", outline_prune},
        {NULL, NULL},
    };
    luaL_setfuncs(L, functions, 0);
}
