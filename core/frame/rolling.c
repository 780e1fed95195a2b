/* Rolling statistics. Nothing is ever subtracted from a running total, so an outlier or an infinity
 * leaves no trace once it is out of the window. */
#include "frame/window.h"

#include "base/interrupt.h"

/* Of the cells that are present. A long double holds every 64-bit integer. */
typedef struct {
    size_t count;
    long double total;   /* their sum, extreme or mean, as the statistic needs */
    long double squares; /* of their distances from the mean */
} summary;

typedef struct {
    ms_column *out;
    const ms_column *column;
    ms_rolling rolling;
    summary *suffixes; /* by place in a block */
    uint32_t *places;  /* by row: its place in its group's order of values */
    uint32_t *counts;  /* a Fenwick tree, from 1, over the places of the window's cells */
} rolling_job;

static inline long double value_at(const ms_column *column, uint32_t row) {
    return column->type == MS_INTEGER ? (long double)column->integers[row] : column->reals[row];
}

static inline summary summary_of(const ms_column *column, uint32_t row) {
    return ms_column_is_missing(column, row) ? (summary){0}
                                             : (summary){1, value_at(column, row), 0};
}

/* Moments are combined as in Chan, Golub and LeVeque (1983). */
static inline summary combine(summary left, summary right, ms_statistic_kind kind) {
    if (left.count == 0 || right.count == 0) return left.count ? left : right;
    summary both = {left.count + right.count, left.total + right.total, 0};
    if (kind == MS_MIN) both.total = left.total < right.total ? left.total : right.total;
    if (kind == MS_MAX) both.total = left.total > right.total ? left.total : right.total;
    if (kind == MS_STDEV || kind == MS_CV) {
        long double gap = right.total - left.total;
        long double step = gap * right.count / both.count;
        both.total = left.total + step;
        both.squares = left.squares + right.squares + gap * step * left.count;
    }
    return both;
}

static long double statistic_of(summary window, ms_statistic_kind kind) {
    if (kind == MS_COUNT) return window.count;
    if (kind == MS_MEAN) return window.total / window.count;
    if (kind != MS_STDEV && kind != MS_CV) return window.total;
    if (window.count < 2 || !isfinite(window.total)) return NAN;
    long double stdev = sqrtl(window.squares / (window.count - 1));
    return kind == MS_STDEV ? stdev : window.total == 0 ? NAN : stdev / fabsl(window.total);
}

/* With the rows cut into blocks as wide as the window, each window is the end of one block and the
 * start of the next (van Herk 1992). */
static bool roll_summaries(const rolling_job *job, const uint32_t *rows, size_t length) {
    ms_statistic_kind kind = job->rolling.statistic.kind;
    size_t width = job->rolling.width;
    summary prefix = {0};
    for (size_t i = 0, place = 0; i < length; i++, place++) {
        if (place == width) {
            summary suffix = {0};
            for (; place > 0; place--) {
                job->suffixes[place - 1] = suffix;
                suffix =
                    combine(summary_of(job->column, rows[i - width + place - 1]), suffix, kind);
            }
            prefix = (summary){0};
        }
        prefix = combine(prefix, summary_of(job->column, rows[i]), kind);
        summary window = i < width ? prefix : combine(job->suffixes[place], prefix, kind);
        if ((kind == MS_COUNT ? i + 1 : window.count) < job->rolling.min_count) {
            if (!ms_column_set_missing(job->out, rows[i])) return false;
        } else if (job->out->type == MS_INTEGER) {
            job->out->integers[rows[i]] = (int64_t)statistic_of(window, kind);
        } else {
            job->out->reals[rows[i]] = (double)statistic_of(window, kind);
        }
    }
    return true;
}

/* Adds `change` to the count of a row's place. Returns 1, or 0 if its cell is missing. */
static size_t count_row(const rolling_job *job, uint32_t row, size_t length, int change) {
    if (ms_column_is_missing(job->column, row)) return 0;
    for (size_t i = job->places[row] + 1; i <= length; i += i & -i) {
        job->counts[i] += (uint32_t)change;
    }
    return 1;
}

/* The place of the window's cell that has `rank` others below it. */
static size_t find_place(const uint32_t *counts, size_t length, size_t rank) {
    size_t place = 0;
    for (size_t step = (size_t)1 << (63 - __builtin_clzll(length)); step > 0; step /= 2) {
        if (place + step <= length && counts[place + step] <= rank) {
            place += step;
            rank -= counts[place];
        }
    }
    return place;
}

/* Interpolates as ms_percentile does. `sorted` has the same rows in the order of their values. */
static void roll_percentiles(const rolling_job *job, const uint32_t *rows, const uint32_t *sorted,
                             size_t length) {
    for (uint32_t place = 0; place < length; place++) job->places[sorted[place]] = place;
    memset(job->counts, 0, (length + 1) * sizeof *job->counts);
    size_t width = job->rolling.width;
    for (size_t i = 0, count = 0; i < length && !ms_interrupted(); i++) {
        count += count_row(job, rows[i], length, 1);
        if (i >= width) count -= count_row(job, rows[i - width], length, -1);
        job->out->reals[rows[i]] = NAN;
        if (count < job->rolling.min_count) continue;
        double position = (double)(count - 1) * job->rolling.statistic.percent / 100;
        size_t rank = (size_t)position;
        double fraction = position - (double)rank;
        long double low = value_at(job->column, sorted[find_place(job->counts, length, rank)]);
        if (fraction > 0 && rank + 1 < count) {
            size_t next = find_place(job->counts, length, rank + 1);
            long double high = value_at(job->column, sorted[next]);
            low += isinf(low) || isinf(high) ? high : fraction * (high - low);
        }
        job->out->reals[rows[i]] = (double)low;
    }
}

/* Counts are integers, and so are the extremes of integers, and their sums if none can overflow. */
static bool gives_integers(const ms_column *column, ms_rolling rolling) {
    ms_statistic_kind kind = rolling.statistic.kind;
    if (kind == MS_COUNT) return true;
    if (column->type != MS_INTEGER || kind > MS_MAX) return false;
    int64_t limit = INT64_MAX / (int64_t)rolling.width;
    for (size_t row = 0; kind == MS_SUM && row < column->length; row++) {
        if (column->integers[row] > limit || column->integers[row] < -limit) return false;
    }
    return true;
}

bool ms_window_rolling(ms_column *out, const ms_column *column, const ms_groups *groups,
                       ms_rolling rolling) {
    size_t length = column->length;
    if (rolling.width > length) rolling.width = length + 1;
    rolling_job job = {.out = out, .column = column, .rolling = rolling};
    ms_rows order = {0};
    ms_rows sorted = {0};
    ms_type type = gives_integers(column, rolling) ? MS_INTEGER : MS_REAL;
    bool done = ms_column_allocate(out, type, length) && ms_window_order(&order, groups, NULL);
    bool by_rank = rolling.statistic.kind == MS_PERCENTILE;
    if (by_rank) {
        job.places = ms_allocate(length, sizeof *job.places);
        job.counts = ms_allocate(length + 1, sizeof *job.counts);
        done = done && job.places && job.counts && ms_window_order(&sorted, groups, column);
    } else {
        job.suffixes = ms_allocate(rolling.width < length ? rolling.width : 0, sizeof(summary));
        done = done && job.suffixes;
    }
    for (size_t start = 0, end = 0; done && start < length; start = end) {
        uint32_t group = groups->ids[order.items[start]];
        while (end < length && groups->ids[order.items[end]] == group) end++;
        if (by_rank) {
            roll_percentiles(&job, order.items + start, sorted.items + start, end - start);
        } else {
            done = roll_summaries(&job, order.items + start, end - start);
        }
    }
    ms_rows_release(&order);
    ms_rows_release(&sorted);
    ms_free(job.suffixes);
    ms_free(job.places);
    ms_free(job.counts);
    return done && !ms_interrupted();
}
