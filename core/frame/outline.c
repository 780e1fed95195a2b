#include "frame/outline.h"

bool ms_outline_parents(ms_rows *parents, const ms_column *depths) {
    if (!ms_rows_allocate(parents, depths->length)) return false;
    uint32_t open = MS_NO_ROW;
    for (uint32_t row = 0; row < depths->length; row++) {
        while (open != MS_NO_ROW && depths->integers[open] >= depths->integers[row]) {
            open = parents->items[open];
        }
        parents->items[row] = open;
        open = row;
    }
    return true;
}

static bool sums_fit_integers(const ms_column *amounts) {
    if (amounts->type != MS_INTEGER) return false;
    double size = 0;
    for (size_t row = 0; row < amounts->length; row++) size += fabs((double)amounts->integers[row]);
    return size < 0x1p62;
}

bool ms_outline_totals(ms_column *out, const ms_column *depths, const ms_column *amounts) {
    ms_rows parents = {0};
    bool whole = sums_fit_integers(amounts);
    bool done = ms_outline_parents(&parents, depths) &&
                ms_column_allocate(out, whole ? MS_INTEGER : MS_REAL, depths->length);
    if (done) memset(out->cells, 0, out->length * ms_type_size(out->type));
    for (size_t row = done ? parents.length : 0; row-- > 0;) {
        uint32_t parent = parents.items[row];
        if (whole) {
            out->integers[row] += amounts->integers[row];
            if (parent != MS_NO_ROW) out->integers[parent] += out->integers[row];
        } else {
            out->reals[row] +=
                ms_column_is_missing(amounts, row) ? 0 : ms_column_real(amounts, row);
            if (parent != MS_NO_ROW) out->reals[parent] += out->reals[row];
        }
    }
    ms_rows_release(&parents);
    return done;
}

bool ms_outline_outermost(ms_column *out, const ms_column *depths, const ms_groups *groups) {
    uint32_t *open_counts = ms_allocate_zeroed(groups->count, sizeof *open_counts);
    uint32_t *stack = ms_allocate_zeroed(depths->length, sizeof *stack);
    bool done = open_counts && stack && ms_column_allocate(out, MS_BOOLEAN, depths->length);
    for (size_t row = 0, height = 0; done && row < depths->length; row++) {
        while (height > (size_t)depths->integers[row]) open_counts[stack[--height]]--;
        stack[height++] = groups->ids[row];
        out->booleans[row] = open_counts[groups->ids[row]]++ == 0;
    }
    ms_free(open_counts);
    ms_free(stack);
    return done;
}

bool ms_outline_prune(ms_rows *nearest_kept, ms_column *new_depths, const ms_column *depths,
                      const ms_column *kept) {
    if (!ms_outline_parents(nearest_kept, depths) ||
        !ms_column_allocate(new_depths, MS_INTEGER, depths->length)) {
        return false;
    }
    /* Each parent is replaced by the nearest kept row, which is known by then for all the rows
     * above. */
    for (uint32_t row = 0; row < depths->length; row++) {
        uint32_t parent = nearest_kept->items[row];
        uint32_t above = parent == MS_NO_ROW ? MS_NO_ROW : nearest_kept->items[parent];
        new_depths->integers[row] = above == MS_NO_ROW ? 0 : new_depths->integers[above] + 1;
        nearest_kept->items[row] = kept->booleans[row] == 1 ? row : above;
    }
    return true;
}
