/* The tests and intervals of many pairs of samples, computed on all cores. Verdicts are the
 * caller's. */
#ifndef MS_STATS_COMPARE_H
#define MS_STATS_COMPARE_H

#include "stats/flags.h"
#include "stats/shift.h"

typedef struct {
    ms_sample sample; /* given, in the order of measurement; the rest is filled in */
    double median, least, greatest;
    ms_moments scaled; /* of the logarithms, if all values of both sides are positive */
    size_t outliers;   /* beyond three interquartile ranges */
    ms_drift drift;
} ms_side;

typedef struct {
    ms_side base, candidate;
    bool logarithmic;
    double u_p;
    double least_u_p;
    double welch_p;
    /* Of the ratio of the medians. Below five samples a side the bootstrap has too low a coverage,
     * so there it is Welch's interval, centred on that ratio. */
    ms_interval ratio;
    ms_shift shift; /* of the logarithms; NaN unless `logarithmic` */
} ms_pair;

/* `settings` is a bootstrap that has not been used. Fails only when out of memory. */
bool ms_compare_pairs(ms_pair *pairs, size_t count, const ms_bootstrap *settings);

#endif
