/* Window functions: for each row, a value from the rows of its group, taken in row order. */
#ifndef MS_FRAME_WINDOW_H
#define MS_FRAME_WINDOW_H

#include "frame/aggregate.h"

/* The rows group by group: in row order, or with a `key` in the order that ms_sort gives. */
bool ms_window_order(ms_rows *out, const ms_groups *groups, const ms_column *key);

/* For each row, the one `distance` places before it in its group, or MS_NO_ROW. */
bool ms_window_shift(ms_rows *out, const ms_groups *groups, int64_t distance);

/* Running sums of a numeric column. A missing cell stays missing, and the sum goes on after it.
 * Integers give integers, unless a sum overflows. */
bool ms_window_cumsum(ms_column *out, const ms_column *column, const ms_groups *groups);

typedef enum { MS_TIES_AVERAGE, MS_TIES_MIN, MS_TIES_MAX, MS_TIES_FIRST, MS_TIES_DENSE } ms_ties;

/* Ranks from 1 for the least cell. Missing cells have none. Only average ranks are reals. */
bool ms_window_rank(ms_column *out, const ms_column *column, const ms_groups *groups, ms_ties ties);

typedef struct {
    ms_statistic statistic; /* MS_COUNT, MS_SUM to MS_CV, or MS_PERCENTILE */
    size_t width;           /* in rows, ending at the row itself; at least 1 */
    size_t min_count;       /* at least 1: of cells that are present, or for MS_COUNT of rows */
} ms_rolling;

/* A statistic of each row's window of a numeric column. Whatever the width, it takes linear time,
 * or n log n for a percentile. */
bool ms_window_rolling(ms_column *out, const ms_column *column, const ms_groups *groups,
                       ms_rolling rolling);

#endif
