#include "frame/reshape.h"

/* The right table's rows by group: those of group g are rows[starts[g]] up to rows[starts[g + 1]].
 */
typedef struct {
    uint32_t *starts;
    uint32_t *rows;
    uint8_t *matched; /* by group: whether the left table has it */
} join_index;

static bool build_index(join_index *index, const ms_groups *groups, size_t left_length) {
    ms_groups right = {groups->ids + left_length, groups->length - left_length, groups->count};
    index->starts = ms_group_sizes(&right);
    index->rows = ms_allocate(right.length, sizeof *index->rows);
    index->matched = ms_allocate_zeroed(right.count, 1);
    if (!index->starts || !index->rows || !index->matched) return false;
    for (size_t group = 1; group <= right.count; group++) {
        index->starts[group] += index->starts[group - 1];
    }
    for (uint32_t row = (uint32_t)right.length; row-- > 0;) {
        index->rows[--index->starts[right.ids[row]]] = row;
    }
    for (size_t row = 0; row < left_length; row++) index->matched[groups->ids[row]] = 1;
    return true;
}

static size_t count_pairs(const join_index *index, const ms_groups *groups, size_t left_length,
                          unsigned kept) {
    size_t count = 0;
    for (size_t row = 0; row < left_length; row++) {
        uint32_t group = groups->ids[row];
        size_t matches = index->starts[group + 1] - index->starts[group];
        count += matches ? matches : (kept & MS_KEEP_LEFT) != 0;
    }
    for (size_t row = left_length; (kept & MS_KEEP_RIGHT) && row < groups->length; row++) {
        count += !index->matched[groups->ids[row]];
    }
    return count;
}

static void write_pairs(uint32_t *left, uint32_t *right, const join_index *index,
                        const ms_groups *groups, size_t left_length, unsigned kept) {
    for (uint32_t row = 0; row < left_length; row++) {
        const uint32_t *bounds = index->starts + groups->ids[row];
        if (bounds[0] == bounds[1] && (kept & MS_KEEP_LEFT)) {
            *left++ = row;
            *right++ = MS_NO_ROW;
        }
        for (uint32_t i = bounds[0]; i < bounds[1]; i++) {
            *left++ = row;
            *right++ = index->rows[i];
        }
    }
    for (size_t row = left_length; (kept & MS_KEEP_RIGHT) && row < groups->length; row++) {
        if (index->matched[groups->ids[row]]) continue;
        *left++ = MS_NO_ROW;
        *right++ = (uint32_t)(row - left_length);
    }
}

bool ms_join(ms_rows *left, ms_rows *right, const ms_groups *groups, size_t left_length,
             unsigned kept) {
    join_index index = {0};
    bool joined = build_index(&index, groups, left_length);
    size_t count = joined ? count_pairs(&index, groups, left_length, kept) : 0;
    joined = joined && ms_rows_allocate(left, count) && ms_rows_allocate(right, count);
    if (joined) write_pairs(left->items, right->items, &index, groups, left_length, kept);
    ms_free(index.starts);
    ms_free(index.rows);
    ms_free(index.matched);
    return joined;
}

static bool allocate_gaps(ms_rows *rows, size_t length) {
    if (!ms_rows_allocate(rows, length)) return false;
    for (size_t i = 0; i < length; i++) rows->items[i] = MS_NO_ROW;
    return true;
}

bool ms_spread(ms_rows *grid, const ms_groups *down, const ms_groups *across, uint32_t *clash) {
    *clash = MS_NO_ROW;
    if (!allocate_gaps(grid, down->count * across->count)) return false;
    for (uint32_t row = 0; row < down->length && *clash == MS_NO_ROW; row++) {
        uint32_t *place = &grid->items[across->ids[row] * down->count + down->ids[row]];
        if (*place != MS_NO_ROW) *clash = row;
        *place = row;
    }
    return true;
}

bool ms_fill_down(ms_rows *out, const ms_column *column, const ms_groups *groups) {
    ms_rows latest = {0};
    bool allocated = allocate_gaps(&latest, groups->count) && ms_rows_allocate(out, groups->length);
    for (uint32_t row = 0; allocated && row < groups->length; row++) {
        if (!ms_column_is_missing(column, row)) latest.items[groups->ids[row]] = row;
        out->items[row] = latest.items[groups->ids[row]];
    }
    ms_rows_release(&latest);
    return allocated;
}

bool ms_group_positions(ms_rows *out, const ms_groups *groups) {
    uint32_t *seen = ms_allocate_zeroed(groups->count, sizeof *seen);
    bool allocated = seen && ms_rows_allocate(out, groups->length);
    for (size_t row = 0; allocated && row < groups->length; row++) {
        out->items[row] = seen[groups->ids[row]]++;
    }
    ms_free(seen);
    return allocated;
}
