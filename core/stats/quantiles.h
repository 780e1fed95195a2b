/* Whether two samples differ in a quantile, by Mood's test at that quantile or, far out in a
 * tail, by the precedence test (Nelson 1963). */
#ifndef MS_STATS_QUANTILES_H
#define MS_STATS_QUANTILES_H

#include "stats/intervals.h"

typedef struct {
    double p;          /* two-sided; exact if the samples come from one distribution */
    ms_interval ratio; /* the factors on the first sample that the test would not reject */
} ms_quantile_test;

/* Counts how many values of each sorted sample lie beyond the percentile: above it from
 * the median up, and below it otherwise. The interval needs positive values. */
ms_quantile_test ms_compare_quantiles(ms_sample first, ms_sample second, double percent,
                                      double confidence);

#endif
