/* Confidence intervals. Both ends are NaN where the samples are too few to give one. */
#ifndef MS_STATS_INTERVALS_H
#define MS_STATS_INTERVALS_H

#include "stats/tests.h"

#include <stdint.h>

typedef struct {
    double low;
    double high;
} ms_interval;

/* Student's interval. */
ms_interval ms_mean_interval(ms_sample sample, double confidence);

/* From the order statistics of a sorted sample, with no assumption on its distribution. */
ms_interval ms_median_interval(ms_sample sorted, double confidence);

/* The two middle positions of each resample of a sorted sample of `count`. */
typedef struct {
    size_t count;
    uint32_t *middles;
} ms_resamples;

/* Set the first three members and zero the rest. The draws depend only on the seed and on each
 * side's size, so they are kept from one call to the next. */
typedef struct {
    uint32_t seed;
    size_t resample_count;
    double confidence;
    ms_resamples base, candidate;
    double *ratios;
} ms_bootstrap;

/* The percentile interval of the candidate's median over the base's, for sorted samples. The base
 * has no zero and one sign. Fails only when out of memory. */
bool ms_bootstrap_ratio(ms_bootstrap *bootstrap, ms_sample base, ms_sample candidate,
                        ms_interval *interval);

void ms_bootstrap_release(ms_bootstrap *bootstrap);

#endif
