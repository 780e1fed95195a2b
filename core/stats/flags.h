/* Diagnostics of a sample: outliers and drift. Nothing here drops anything. */
#ifndef MS_STATS_FLAGS_H
#define MS_STATS_FLAGS_H

#include "stats/intervals.h"

/* Tukey's fences: `multiplier` interquartile ranges outside the quartiles. Reorders the values. */
ms_interval ms_fences(double *values, size_t count, double multiplier);

typedef struct {
    double change; /* of the median, from the first third to the last, as a share of the first */
    double p;      /* of Mann and Whitney's test between those thirds */
} ms_drift;

/* For values in the order of measurement; both are NaN below six. `scratch` holds as many values.
 * Fails only when out of memory. */
bool ms_find_drift(ms_drift *drift, ms_sample sample, double *scratch);

#endif
