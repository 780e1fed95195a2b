#include "frame/aggregate.h"

#include "base/interrupt.h"
#include "base/threads.h"
#include "stats/describe.h"

#include <stdatomic.h>

__extension__ typedef __int128 int128;

enum { ROWS_PER_THREAD = 1 << 16, TASKS_PER_THREAD = 32 };

typedef union {
    int64_t integer;
    double real;
} sample;

/* The present values are first laid out group by group, in row order. The rows are cut into parts,
 * one per thread, and each part has its own cursor into each group. */
typedef struct {
    ms_column *const *outs;
    const ms_statistic *statistics;
    size_t statistic_count;
    const size_t *order; /* of the statistics that need the values, by kind */
    size_t order_length;
    const ms_column *column;
    const ms_groups *groups;
    size_t part_count;
    size_t cursor_stride; /* a part's cursors do not share a cache line with the next one's */
    uint32_t *cursors;
    uint32_t *starts; /* by group, with the total at the end */
    sample *samples;
    size_t groups_per_task;
    bool integer_sums;
    atomic_bool sum_overflowed;
} aggregation;

static void count_part(void *context, size_t part) {
    const aggregation *job = context;
    const ms_column column = *job->column;
    const uint32_t *ids = job->groups->ids;
    uint32_t *counts = job->cursors + part * job->cursor_stride;
    size_t end = column.length * (part + 1) / job->part_count;
    for (size_t row = column.length * part / job->part_count; row < end; row++) {
        counts[ids[row]] += !ms_column_is_missing(&column, row);
    }
}

static void scatter_part(void *context, size_t part) {
    const aggregation *job = context;
    const ms_column column = *job->column;
    const uint32_t *ids = job->groups->ids;
    const sample *cells = column.cells;
    sample *samples = job->samples;
    uint32_t *cursors = job->cursors + part * job->cursor_stride;
    size_t end = column.length * (part + 1) / job->part_count;
    for (size_t row = column.length * part / job->part_count; row < end; row++) {
        if (!ms_column_is_missing(&column, row)) samples[cursors[ids[row]]++] = cells[row];
    }
}

static bool count_present(aggregation *job, size_t threads) {
    size_t count = job->groups->count;
    job->part_count = count * threads <= job->column->length / 4 ? threads : 1;
    job->cursor_stride = count + 16;
    job->cursors = ms_allocate_zeroed(job->part_count * job->cursor_stride, sizeof *job->cursors);
    job->starts = ms_allocate(count + 1, sizeof *job->starts);
    if (!job->cursors || !job->starts) return false;
    ms_parallel_for(job->part_count, threads, count_part, job);
    uint32_t total = 0;
    for (size_t group = 0; group < count; group++) {
        job->starts[group] = total;
        for (size_t part = 0; part < job->part_count; part++) {
            uint32_t *cursor = &job->cursors[part * job->cursor_stride + group];
            uint32_t size = *cursor;
            *cursor = total;
            total += size;
        }
    }
    job->starts[count] = total;
    return true;
}

/* One group's values. Integers too large for doubles are held as distances from `origin`, so that
 * the spread of time stamps keeps its digits. */
typedef struct {
    double *values;
    size_t count;
    int64_t origin;
    int64_t least, greatest; /* these three for integers only */
    int128 sum;
    double mean;
} group_values;

static void convert_integers(group_values *group, sample *samples) {
    group->least = INT64_MAX;
    group->greatest = INT64_MIN;
    for (size_t i = 0; i < group->count; i++) {
        int64_t value = samples[i].integer;
        group->least = value < group->least ? value : group->least;
        group->greatest = value > group->greatest ? value : group->greatest;
        group->sum += value;
    }
    if (group->least > INT64_C(1) << 53) group->origin = group->least;
    if (group->greatest < -(INT64_C(1) << 53)) group->origin = group->greatest;
    for (size_t i = 0; i < group->count; i++) {
        samples[i].real = (double)(samples[i].integer - group->origin);
    }
    /* Either way it is one division of exact numbers, and the first is far quicker. */
    bool is_exact = group->sum > -(INT64_C(1) << 53) && group->sum < INT64_C(1) << 53;
    group->mean = is_exact ? (double)(int64_t)group->sum / (double)group->count
                           : (double)((long double)group->sum / group->count);
}

static double standard_deviation(const group_values *group) {
    double mean = group->origin ? ms_mean(group->values, group->count) : group->mean;
    return ms_stdev(group->values, group->count, mean);
}

static double real_statistic(const group_values *group, ms_statistic statistic, bool integers) {
    double *values = group->values;
    size_t count = group->count;
    double origin = (double)group->origin;
    switch (statistic.kind) {
    case MS_SUM: return integers ? (double)group->sum : ms_sum(values, count);
    case MS_MIN: return ms_min(values, count);
    case MS_MAX: return ms_max(values, count);
    case MS_MEAN: return group->mean;
    case MS_STDEV: return standard_deviation(group);
    case MS_CV: return group->mean == 0 ? NAN : standard_deviation(group) / fabs(group->mean);
    case MS_GEOMEAN: return ms_geomean(values, count, origin);
    case MS_HARMONIC_MEAN: return ms_harmonic_mean(values, count, origin);
    case MS_IQR: return ms_iqr(values, count);
    case MS_MAD: return ms_mad(values, count);
    default: {
        double percentile =
            count == 1 ? values[0] : ms_percentile(values, count, statistic.percent);
        return group->origin ? (double)((long double)group->origin + percentile) : percentile;
    }
    }
}

static void describe_group(aggregation *job, size_t index) {
    sample *samples = job->samples + job->starts[index];
    group_values group = {.values = &samples->real,
                          .count = job->starts[index + 1] - job->starts[index]};
    if (group.count == 0) return;
    bool integers = job->column->type == MS_INTEGER;
    if (integers) {
        convert_integers(&group, samples);
    } else {
        group.mean = ms_mean(group.values, group.count);
    }
    double deviation = NAN;
    for (size_t i = 0; i < job->order_length; i++) {
        ms_statistic statistic = job->statistics[job->order[i]];
        ms_column *out = job->outs[job->order[i]];
        if (statistic.kind == MS_MAD) {
            if (isnan(deviation)) deviation = real_statistic(&group, statistic, false);
            out->reals[index] = deviation;
        } else if (out->type == MS_REAL) {
            out->reals[index] = real_statistic(&group, statistic, integers);
        } else if (statistic.kind != MS_SUM) {
            out->integers[index] = statistic.kind == MS_MIN ? group.least : group.greatest;
        } else {
            out->integers[index] = (int64_t)group.sum;
            if (out->integers[index] != group.sum) atomic_store(&job->sum_overflowed, true);
        }
    }
}

static void describe_groups(void *context, size_t task) {
    aggregation *job = context;
    size_t first = task * job->groups_per_task;
    for (size_t i = first; i < first + job->groups_per_task && i < job->groups->count; i++) {
        if (ms_interrupted()) return;
        describe_group(job, i);
    }
}

static bool make_counts(ms_column *out, const aggregation *job, bool of_missing) {
    uint32_t *sizes = of_missing ? ms_group_sizes(job->groups) : NULL;
    bool made = (sizes || !of_missing) && ms_column_allocate(out, MS_INTEGER, job->groups->count);
    for (size_t group = 0; made && group < out->length; group++) {
        uint32_t present = job->starts[group + 1] - job->starts[group];
        out->integers[group] = sizes ? sizes[group] - present : present;
    }
    ms_free(sizes);
    return made;
}

static bool make_ends(ms_column *out, const aggregation *job, bool last) {
    ms_rows rows = {0};
    if (!ms_rows_allocate(&rows, job->groups->count)) return false;
    for (size_t group = 0; group < rows.length; group++) rows.items[group] = MS_NO_ROW;
    size_t length = job->column->length;
    for (size_t i = 0, found = 0; i < length && found < rows.length; i++) {
        size_t row = last ? length - 1 - i : i;
        uint32_t *chosen = &rows.items[job->groups->ids[row]];
        if (*chosen == MS_NO_ROW && !ms_column_is_missing(job->column, row)) {
            *chosen = (uint32_t)row;
            found++;
        }
    }
    bool made = ms_column_take(out, job->column, &rows);
    ms_rows_release(&rows);
    return made;
}

/* Makes a statistic that needs no values, or a column with only the empty groups filled in. */
static bool start_output(ms_column *out, const aggregation *job, ms_statistic_kind kind) {
    if (kind <= MS_MISSING) return make_counts(out, job, kind == MS_MISSING);
    if (kind <= MS_LAST) return make_ends(out, job, kind == MS_LAST);
    bool exact = job->column->type == MS_INTEGER &&
                 (kind == MS_MIN || kind == MS_MAX || (kind == MS_SUM && job->integer_sums));
    if (!ms_column_allocate(out, exact ? MS_INTEGER : MS_REAL, job->groups->count)) return false;
    for (size_t group = 0; group < out->length; group++) {
        bool empty = job->starts[group + 1] == job->starts[group];
        if (empty && !ms_column_set_missing(out, group)) return false;
    }
    return true;
}

static bool fill_outputs(aggregation *job) {
    size_t threads = job->column->length / ROWS_PER_THREAD + 1;
    if (threads > 1 && threads > ms_thread_count()) threads = ms_thread_count();
    bool needs_counts = false;
    for (size_t i = 0; i < job->statistic_count; i++) {
        needs_counts |= job->statistics[i].kind != MS_FIRST && job->statistics[i].kind != MS_LAST;
    }
    if (needs_counts && !count_present(job, threads)) return false;
    for (size_t i = 0; i < job->statistic_count; i++) {
        if (!start_output(job->outs[i], job, job->statistics[i].kind)) return false;
    }
    size_t present = needs_counts ? job->starts[job->groups->count] : 0;
    if (job->order_length == 0 || present == 0) return true;

    job->samples = ms_allocate(present, sizeof *job->samples);
    if (!job->samples) return false;
    ms_parallel_for(job->part_count, threads, scatter_part, job);
    job->groups_per_task = job->groups->count / (threads * TASKS_PER_THREAD) + 1;
    ms_parallel_for(job->groups->count / job->groups_per_task + 1, threads, describe_groups, job);
    return !ms_interrupted();
}

bool ms_aggregate(ms_column *const *outs, const ms_statistic *statistics, size_t statistic_count,
                  const ms_column *column, const ms_groups *groups) {
    size_t *order = ms_allocate(statistic_count, sizeof *order);
    if (!order) return false;
    /* By kind, because the later kinds reorder the values and the last overwrites them. */
    size_t order_length = 0;
    for (ms_statistic_kind kind = MS_SUM; kind <= MS_MAD; kind++) {
        for (size_t i = 0; i < statistic_count; i++) {
            if (statistics[i].kind == kind) order[order_length++] = i;
        }
    }
    /* A sum beyond 64 bits is rare enough to start again for. */
    for (bool integer_sums = true;; integer_sums = false) {
        aggregation job = {.outs = outs,
                           .statistics = statistics,
                           .statistic_count = statistic_count,
                           .order = order,
                           .order_length = order_length,
                           .column = column,
                           .groups = groups,
                           .integer_sums = integer_sums};
        bool filled = fill_outputs(&job);
        ms_free(job.cursors);
        ms_free(job.starts);
        ms_free(job.samples);
        if (!filled || !atomic_load(&job.sum_overflowed)) {
            ms_free(order);
            return filled;
        }
        for (size_t i = 0; i < statistic_count; i++) ms_column_release(outs[i]);
    }
}
