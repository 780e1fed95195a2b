#include "frame/window.h"

#include "frame/sort.h"

bool ms_window_order(ms_rows *out, const ms_groups *groups, const ms_column *key) {
    ms_rows rows = {0};
    uint32_t *ends = ms_group_sizes(groups);
    bool done =
        ends && ms_rows_allocate(&rows, groups->length) && ms_rows_allocate(out, groups->length);
    for (uint32_t row = 0; done && row < rows.length; row++) rows.items[row] = row;
    done = done && (!key || ms_sort(&rows, key, false));
    for (size_t group = 1; done && group < groups->count; group++) ends[group] += ends[group - 1];
    for (size_t i = rows.length; done && i-- > 0;) {
        out->items[--ends[groups->ids[rows.items[i]]]] = rows.items[i];
    }
    ms_rows_release(&rows);
    ms_free(ends);
    return done;
}

bool ms_window_shift(ms_rows *out, const ms_groups *groups, int64_t distance) {
    ms_rows order = {0};
    bool done = ms_window_order(&order, groups, NULL) && ms_rows_allocate(out, groups->length);
    for (size_t i = 0; done && i < order.length; i++) {
        uint32_t row = order.items[i];
        uint64_t place = i - (uint64_t)distance; /* before the start, it wraps to beyond the end */
        bool inside = place < order.length && groups->ids[order.items[place]] == groups->ids[row];
        out->items[row] = inside ? order.items[place] : MS_NO_ROW;
    }
    ms_rows_release(&order);
    return done;
}

/* On overflow, succeeds and leaves `out` empty. */
static bool sum_integers(ms_column *out, const ms_column *column, const ms_groups *groups) {
    int64_t *sums = ms_allocate_zeroed(groups->count, sizeof *sums);
    bool done = sums && ms_column_allocate(out, MS_INTEGER, column->length);
    for (size_t row = 0; done && row < column->length; row++) {
        int64_t *sum = &sums[groups->ids[row]];
        if (__builtin_add_overflow(*sum, column->integers[row], sum)) {
            ms_column_release(out);
            break;
        }
        out->integers[row] = *sum;
        if (ms_column_is_missing(column, row)) done = ms_column_set_missing(out, row);
    }
    ms_free(sums);
    return done;
}

/* Knuth's two-sum: `error` gathers exactly what rounding takes from `sum`. */
typedef struct {
    double sum, error;
} compensated_sum;

static double add_term(compensated_sum *running, double term) {
    double total = running->sum + term;
    double taken = total - running->sum;
    running->error += (running->sum - (total - taken)) + (term - taken);
    running->sum = total;
    return isfinite(total) ? total + running->error : total;
}

bool ms_window_cumsum(ms_column *out, const ms_column *column, const ms_groups *groups) {
    if (column->type == MS_INTEGER) {
        if (!sum_integers(out, column, groups)) return false;
        if (out->type == MS_INTEGER) return true;
    }
    compensated_sum *sums = ms_allocate_zeroed(groups->count, sizeof *sums);
    bool done = sums && ms_column_allocate(out, MS_REAL, column->length);
    for (size_t row = 0; done && row < column->length; row++) {
        double term = ms_column_real(column, row);
        out->reals[row] = isnan(term) ? NAN : add_term(&sums[groups->ids[row]], term);
    }
    ms_free(sums);
    return done;
}

static bool are_tied(const ms_column *column, uint32_t left, uint32_t right) {
    if (ms_column_is_missing(column, left) || ms_column_is_missing(column, right)) return false;
    switch (column->type) {
    case MS_BOOLEAN: return column->booleans[left] == column->booleans[right];
    case MS_INTEGER: return column->integers[left] == column->integers[right];
    case MS_REAL: return column->reals[left] == column->reals[right];
    default: return column->codes[left] == column->codes[right];
    }
}

/* Ranks `count` equal cells, which `below` cells of `distinct` values come before. */
static void rank_ties(ms_column *out, const uint32_t *rows, size_t count, size_t below,
                      size_t distinct, ms_ties ties) {
    for (size_t i = 0; i < count; i++) {
        switch (ties) {
        case MS_TIES_AVERAGE: out->reals[rows[i]] = (double)below + (double)(count + 1) / 2; break;
        case MS_TIES_MIN: out->integers[rows[i]] = (int64_t)(below + 1); break;
        case MS_TIES_MAX: out->integers[rows[i]] = (int64_t)(below + count); break;
        case MS_TIES_FIRST: out->integers[rows[i]] = (int64_t)(below + i + 1); break;
        case MS_TIES_DENSE: out->integers[rows[i]] = (int64_t)(distinct + 1); break;
        }
    }
}

bool ms_window_rank(ms_column *out, const ms_column *column, const ms_groups *groups,
                    ms_ties ties) {
    ms_rows order = {0};
    bool done =
        ms_window_order(&order, groups, column) &&
        ms_column_allocate(out, ties == MS_TIES_AVERAGE ? MS_REAL : MS_INTEGER, order.length);
    const uint32_t *rows = order.items;
    for (size_t i = 0, end = 0, start = 0, distinct = 0; done && i < order.length; i = end) {
        uint32_t group = groups->ids[rows[i]];
        if (group != groups->ids[rows[start]]) {
            start = i;
            distinct = 0;
        }
        end = i + 1;
        while (end < order.length && groups->ids[rows[end]] == group &&
               are_tied(column, rows[i], rows[end])) {
            end++;
        }
        if (ms_column_is_missing(column, rows[i])) {
            done = ms_column_set_missing(out, rows[i]);
        } else {
            rank_ties(out, rows + i, end - i, i - start, distinct++, ties);
        }
    }
    ms_rows_release(&order);
    return done;
}
