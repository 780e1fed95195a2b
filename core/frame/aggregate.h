/* Statistics of a column, group by group. */
#ifndef MS_FRAME_AGGREGATE_H
#define MS_FRAME_AGGREGATE_H

#include "frame/group.h"

typedef enum {
    MS_COUNT,
    MS_MISSING,
    MS_FIRST,
    MS_LAST,
    MS_SUM, /* from here on, the column must be numeric or empty */
    MS_MIN,
    MS_MAX,
    MS_MEAN,
    MS_STDEV,
    MS_CV,
    MS_GEOMEAN,
    MS_HARMONIC_MEAN,
    MS_PERCENTILE,
    MS_IQR,
    MS_MAD,
} ms_statistic_kind;

typedef struct {
    ms_statistic_kind kind;
    double percent; /* for MS_PERCENTILE: 0 to 100 */
} ms_statistic;

/* Fills one column of `outs` per statistic, with a cell per group. Missing cells are left out, and
 * a statistic that the rest do not define is missing. Integers keep exact sums and extremes. */
bool ms_aggregate(ms_column *const *outs, const ms_statistic *statistics, size_t statistic_count,
                  const ms_column *column, const ms_groups *groups);

#endif
